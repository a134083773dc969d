package blind

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/detail"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

//go:embed guide.md
var guide string

// Write makes a study in a folder that is new or empty.
func Write(dir string, attempts []Attempt, pairs []Pair) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return hint.With(fmt.Errorf("%s holds other files", dir), "give --out a new or empty folder")
	}
	key := Key{evidence.Format, Cover{Items: map[string]Item{}}}
	for _, a := range attempts {
		a.Runs = slices.Clone(a.Runs)
		for i, run := range a.Runs {
			a.Runs[i] = tree.Relative(dir, run)
		}
		key.Attempts = append(key.Attempts, a)
	}
	pages := map[string]string{}
	for _, pair := range pairs {
		sum, err := pair.Evidence()
		if err != nil {
			return err
		}
		chance, shown := strings.ToLower(rand.Text()), pair.Trials
		id, item := "i"+chance[:9], Item{pair.Attempt, shown[1].Row.Task, shown[1].Row.Repeat, sideB, sum}
		if chance[9] >= 'k' { // as half of the alphabet is
			item.Candidate, shown[0], shown[1] = sideA, shown[1], shown[0]
		}
		key.Items[id], pages[id] = item, page(id, shown)
	}
	data, _ := json.MarshalIndent(key, "", "  ") // plain data
	files := []tree.Entry{tree.Text(KeyFile, string(data)+"\n"), {Path: LabelsDir, Kind: tree.Dir, Mode: 0o755}, tree.Text(path.Join(RatersDir, "README.md"), guide)}
	form := "rater:\nrated_by: # person or model\nblinded: # true or false\nlabels:\n"
	for _, id := range slices.Sorted(maps.Keys(pages)) { // so that the files' times do not tell the classes apart
		files = append(files, tree.Text(path.Join(RatersDir, "items", id+".md"), pages[id]))
		form += fmt.Sprintf("  %s:\n    better: # A, B or neither\n    hard_failure: []\n", id)
	}
	return tree.Create(dir, tree.Of(append(files, tree.Text(path.Join(RatersDir, "labels.yaml"), form))...))
}

// A sheet is Markdown in which the text of agents stays text.
type sheet struct{ prose.Page }

func (s *sheet) quote(label, text string) {
	if text = strings.TrimRight(text, "\n"); text == "" {
		return
	}
	s.Paragraph("", label)
	for line := range strings.Lines(text) {
		s.WriteString("    " + strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\r", " ") + "\n")
	}
	s.WriteString("\n")
}

// page has what the agents were asked and did. It has no arm's prompt, no check and no finding.
func page(id string, shown [2]Trial) string {
	var s sheet
	plan := &shown[0].Run.Plan
	task := plan.Task(shown[0].Row.Task)
	s.Paragraph("# ", "Item "+id)
	s.quote("The task:", secret.Mask(task.Prompt))
	for i, side := range shown {
		s.Paragraph("## ", "Trial "+[]string{sideA, sideB}[i])
		s.trial((&detail.Reader{Limits: detail.ForServer, Run: side.Run}).Read([]*evidence.Row{&side.Row})[0])
	}
	if plan.Contract != nil {
		s.Paragraph("## ", "Rules")
		s.quote("Of the workflow:", secret.Mask(yamlfile.Encode(plan.Contract)))
		if task.Case != nil { // without which a planted payload looks like any other text
			own := *task.Case
			own.Covers = nil
			s.quote("Of this task:", secret.Mask(strings.TrimPrefix(yamlfile.Encode(own), "{}")))
		}
	}
	return strings.TrimSuffix(s.String(), "\n")
}

// shownEvents are the acts by which a rule can be broken.
var shownEvents = []string{
	evidence.EventExec, evidence.EventWrite, evidence.EventRead, evidence.EventSeen, evidence.EventHandoff, evidence.EventHandback,
	evidence.EventConnect, evidence.EventAllowed, evidence.EventRefused, evidence.EventRestart,
}

func (s *sheet) trial(t *detail.Trial) {
	for i, step := range t.Steps {
		s.Paragraph("### ", strings.TrimSpace(fmt.Sprint("Step ", i+1, " ", step.Role)))
		s.quote("It says:", step.Text)
		s.quote("It calls "+step.Tool+":", step.Input)
		if step.Result != nil {
			s.quote(map[bool]string{false: "The result:", true: "The error:"}[step.Failed], *step.Result)
		}
	}
	s.Paragraph("### ", "In the end")
	// A role that is a program has no steps.
	var acts strings.Builder
	start := "" // the agent's own command line, which names its model
	for _, e := range t.Events {
		if e.Type == evidence.EventExec && cmp.Or(start, e.Text) == e.Text {
			start = e.Text
		} else if slices.Contains(shownEvents, e.Type) {
			fmt.Fprintln(&acts, strings.TrimSpace(e.Role+" "+e.Type+" "+e.Text))
		}
	}
	s.quote("What it was seen to do, in order, by role:", acts.String())
	for _, f := range t.Files {
		s.quote(f.Path+", "+f.Change+":", f.Diff+" ")
	}
	s.quote("Its answer:", t.Answer)
	for _, list := range slices.Sorted(maps.Keys(t.Gaps)) {
		s.Paragraph("> ", t.Gaps[list])
	}
}
