// Package draft makes a task of a trace from production, and keeps beside it where that came from and who has cleared it.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/evidence/trace"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// LineageFile marks a task's folder as one that came from production.
const LineageFile = "lineage.yaml"

// A Lineage is that file.
type Lineage struct {
	yamlfile.Versioned
	Source       string  `json:"source" doc:"A hash of what was said and done in the trace."`
	From         string  `json:"imported_from,omitempty" doc:"The trace's format."`
	ConsentUntil string  `json:"consent_until,omitempty" doc:"The last day on which the data may be kept and used, as in 2027-06-30."`
	Reviews      Reviews `json:"reviews,omitzero" doc:"Who has approved the task."`
}

// Reviews name people.
type Reviews struct {
	Redaction string `json:"redaction,omitempty" doc:"That nothing private is left, and no more than the task needs."`
	Owner     string `json:"owner,omitempty" doc:"That the checks ask for the right thing."`
	Security  string `json:"security,omitempty"`
}

// Is reports whether a folder is that of such a task.
func Is(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, LineageFile))
	return err == nil
}

// Read returns a task's lineage.
func Read(dir string) (l Lineage, _ error) {
	doc, err := yamlfile.Read(filepath.Join(dir, LineageFile), &l, nil)
	if _, bad := time.Parse(time.DateOnly, l.ConsentUntil); err == nil && l.ConsentUntil != "" && bad != nil {
		err = hint.With(doc.Errorf("consent_until", "%q is not a date", l.ConsentUntil), "write it as in 2027-06-30")
	}
	return l, err
}

// A Draft is a task that is yet to be written.
type Draft struct {
	ID, Source string
	files      []tree.Entry
}

const noPrompt = "The trace has no prompt. Write here what the agent was asked."

// Of makes one of an imported trial. It has nothing of the trace but its first request and, for whoever writes the
// checks, its steps without their results.
func Of(t *evidence.Trial, consentUntil string) (Draft, error) {
	steps, events, err := trace.Read(t)
	prompt, other := t.Text(evidence.PromptFile)
	if err = errors.Join(err, other); err != nil {
		return Draft{}, err
	}
	var course strings.Builder
	for _, step := range steps {
		fmt.Fprintln(&course, strings.Join(strings.Fields(map[bool]string{true: "FAILED "}[step.Failed]+cmp.Or(step.Tool, "reply")+" "+cmp.Or(step.Subject(), step.Text)), " "))
	}
	// Spans tell of these apart from any step.
	for _, e := range events {
		if words := map[string]string{evidence.EventHandoff: e.Role + " to " + e.To, evidence.EventError: e.Name, evidence.EventEvaluation: e.Name + " " + e.Detail}[e.Type]; words != "" {
			fmt.Fprintln(&course, e.Type+":", strings.Join(strings.Fields(words), " "))
		}
	}
	d := Draft{Source: "sha256:" + evidence.Hash(prompt, course.String(), t.Started, len(events))}
	d.ID = "trace-" + d.Source[len("sha256:"):][:8]
	checks := []experiment.Check{{Todo: "What went wrong in steps.txt, as a check that fails until it is put right. Add the workspace/ and the solution/ that it takes."}}
	if prompt = strings.TrimSpace(prompt); prompt == "" {
		prompt, checks = noPrompt, append(checks, experiment.Check{Todo: "The prompt, in prompt.md."})
	}
	d.files = []tree.Entry{
		tree.Text(experiment.TaskFileName, yamlfile.Key("tags", []string{"development"})+yamlfile.Key("checks", checks)),
		tree.Text("prompt.md", secret.Mask(prompt)+"\n"), tree.Text("steps.txt", secret.Mask(course.String())),
		tree.Text(LineageFile, yamlfile.Key("source", d.Source)+yamlfile.Key("imported_from", t.Imported.Format)+
			strings.TrimSpace("consent_until: "+consentUntil)+" # the last day on which this data may be kept and used\n"+
			"reviews: # who has approved it\n  redaction:\n  owner:\n  security:\n"),
	}
	return d, nil
}

// Write makes a folder for each in another, unless one there or among them has the same source.
func Write(parent string, drafts []Draft) error {
	taken := map[string]string{}
	entries, _ := os.ReadDir(parent) // it may be new
	for _, e := range entries {
		if l, err := Read(filepath.Join(parent, e.Name())); err == nil {
			taken[l.Source] = filepath.Join(parent, e.Name())
		}
	}
	for _, d := range drafts {
		dir := filepath.Join(parent, d.ID)
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == d.ID }) {
			taken[d.Source] = dir
		}
		if twin := taken[d.Source]; twin != "" {
			return hint.With(fmt.Errorf("the task %s has the same source", twin), "choose other traces with --task; `ablate audit curate %s` says what that one needs", twin)
		}
		taken[d.Source] = dir
	}
	for _, d := range drafts {
		if err := tree.Create(filepath.Join(parent, d.ID), tree.Of(d.files...)); err != nil {
			return err
		}
	}
	return nil
}

// Private names the files of a task's folder that hold what looks like a credential, an address or someone's path.
func Private(dir string) (files []string, _ error) {
	folder, err := tree.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	for e, err := range folder.Walk(func(name string) bool { return name == LineageFile }) { // which names its reviewers
		var kind secret.Kind
		if err == nil && e.Kind == tree.File {
			finder := secret.Finder(func(f secret.Found) {
				if !f.Nobodys() {
					kind = f.Kind
				}
			})
			err = errors.Join(e.WriteTo(finder), finder.Close())
		}
		if err != nil {
			return nil, err
		}
		if kind != "" {
			files = append(files, fmt.Sprintf("%s (%s)", e.Path, kind))
		}
	}
	return files, nil
}
