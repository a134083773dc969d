package importer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
)

// imported stands for each hash of inputs, of which nothing is known.
const imported = "imported"

// A writer seals trials into a new run. The folder is no run until finish has written its manifest.
type writer struct {
	run       *evidence.Run
	made      bool // the folder itself
	outcomes  *outcomes
	tasks     map[string]int               // indexes into the plan
	repeats   map[evidence.Slot]int        // the highest, by a slot with none
	folders   map[string]placed            // by their names in lower case, which some file systems go by
	copies    map[string]placed            // by identity
	layouts   map[string]evidence.TableArm // of the arms that a table describes
	subjects  map[string][]string          // by arm, each agent and model
	checksums map[string][]string          // by task
	sessions  map[string]int
	retold    []string
	doubled   []string
}

// placed says where a trial came from and went.
type placed struct {
	slot evidence.Slot
	path string
}

func newWriter(o Options, name string) (*writer, error) {
	w := &writer{
		run:   &evidence.Run{Dir: o.Out, Manifest: evidence.NewManifest(evidence.Plan{Name: name})},
		tasks: map[string]int{}, repeats: map[evidence.Slot]int{}, folders: map[string]placed{}, sessions: map[string]int{}, copies: map[string]placed{},
		layouts: map[string]evidence.TableArm{}, subjects: map[string][]string{}, checksums: map[string][]string{},
	}
	w.run.Import, w.run.State, w.run.Warnings = &evidence.Import{}, evidence.Finished, map[string][]string{}
	var err error
	if w.outcomes, err = readOutcomes(o); err != nil {
		return nil, err
	}
	if o.Out == "" {
		words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
		w.run.Dir = filepath.Join(o.Runs, fmt.Sprintf("%.50s-%.8s", strings.Join(append([]string{"import"}, words...), "-"), w.run.ID))
	}
	const mend = "give --out a new or empty folder"
	entries, err := os.ReadDir(w.run.Dir)
	switch w.made = err != nil; {
	case len(entries) > 0:
		return nil, hint.With(fmt.Errorf("%s is not empty, and an import replaces nothing", w.run.Dir), mend)
	case evidence.Holds(w.run.Dir):
		return nil, hint.With(fmt.Errorf("%s is part of a run's evidence", w.run.Dir), mend)
	}
	if err := os.MkdirAll(w.run.Dir, 0o755); err != nil {
		return nil, hint.With(err, mend)
	}
	return w, hint.With(os.Mkdir(w.run.Staging(), 0o755), mend) // which only one process can do
}

// undo removes what has been written.
func (w *writer) undo() {
	os.RemoveAll(w.run.Staging())
	os.RemoveAll(filepath.Join(w.run.Dir, strings.Split(evidence.Slot{}.Folder(), "/")[0]))
	if w.made {
		os.Remove(w.run.Dir)
	}
}

// warn adds a sentence that every report of the run prints.
func (w *writer) warn(format string, args ...any) {
	if text := secret.Mask(fmt.Sprintf(format, args...)); !slices.Contains(w.run.Warnings[""], text) {
		w.run.Warnings[""] = append(w.run.Warnings[""], text)
	}
}

// printable gives a name the form in which it comes back from the manifest, a report's CSV and the terminal.
func printable(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return '?'
		}
		return r
	}, strings.ToValidUTF8(name, "?"))
}

// place finds a trial's slot. It returns none for a copy of a trial that the arm has.
func (w *writer) place(t *Trial, path string) (*evidence.Slot, error) {
	group := evidence.Slot{Task: printable(t.Task), Arm: printable(t.Arm)}
	here := placed{group, path}
	here.slot.Repeat = cmp.Or(t.Repeat, w.repeats[group]+1)
	identity := evidence.Hash(tree.Real(path), t.Task, t.Repeat, t.Started)
	if t.ID != "" {
		identity = evidence.Hash(t.ID, t.Started, len(t.Messages))
	}
	if first, ok := w.copies[identity]; ok && (t.ID != "" || len(t.Messages) > 0) {
		if first.slot.Arm != group.Arm {
			return nil, hint.With(fmt.Errorf("%s and %s are the same trial, which cannot be of both %s and %s", first.path, path, first.slot.Arm, group.Arm),
				"give each arm files of its own")
		}
		w.doubled = append(w.doubled, path)
		return nil, nil
	}
	folder := strings.ToLower(here.slot.Folder())
	switch other, ok := w.folders[folder]; {
	case ok && other.slot == here.slot:
		return nil, hint.With(fmt.Errorf("%s and %s both have the trial %s", other.path, path, here.slot), "give each its own arm, as in old=PATH new=PATH")
	case ok:
		return nil, hint.With(fmt.Errorf("the trials %s and %s would share a folder", other.slot, here.slot), "give their tasks and arms names that differ in more than case")
	case len(w.folders) == experiment.MaxTrials:
		return nil, hint.With(fmt.Errorf("there are more than %d trials", experiment.MaxTrials), "import fewer at a time")
	}
	w.copies[identity], w.folders[folder], w.repeats[group] = here, here, max(w.repeats[group], here.slot.Repeat)
	return &here.slot, nil
}

// write seals a trial. source is the path of the command line that led to it.
func (w *writer) write(t *Trial, from evidence.Provenance, source string) error {
	slot, err := w.place(t, from.Path)
	if slot == nil {
		return err
	}
	if w.sessions[t.Session]++; t.Session != "" && w.sessions[t.Session] == 2 {
		w.retold = append(w.retold, from.Path)
	}
	w.outcomes.give(t, *slot)
	w.enter(t, *slot, evidence.ImportInput{Path: source, Format: from.Format, Arm: slot.Arm})

	record, err := evidence.NewRecorder(w.run.Staging(), nil)
	if err != nil {
		return err
	}
	record.Text(evidence.PromptFile, t.Prompt, false)
	record.Text(evidence.AnswerFile, t.Answer, false)
	record.Conversation(t.Messages, t.Cut)
	t.events(record.Event)
	from.Agent, from.From, from.Findings = t.Agent, t.From, t.Findings
	seal := evidence.Seal{
		Run: w.run.ID, Slot: *slot, Attempt: 1, TaskHash: imported, ArmHash: imported, Imported: &from,
		Conditions: evidence.Conditions{AgentVersion: t.Version}, Started: t.Started, Ending: t.Ending, Warnings: t.Warnings,
	}
	if seal.Metrics, seal.Usage, seal.Tools = t.measure(); t.Model != "" {
		seal.Models = []string{t.Model}
	}
	if t.Grade == nil && t.Status == "" {
		seal.Status = evidence.NoOutcome
	}
	sealed, err := record.Seal(seal)
	if err == nil && t.Grade != nil {
		grade := *t.Grade
		grade.ChecksHash, grade.Checks = imported, append([]evidence.CheckResult{}, grade.Checks...)
		err = sealed.AddGrade(grade, nil)
	}
	if err != nil {
		return err
	}
	return w.run.Commit(sealed)
}

func addTo(lists map[string][]string, key, value string) {
	if value != "" && !slices.Contains(lists[key], value) {
		lists[key] = append(lists[key], value)
	}
}

// enter puts a trial in the manifest.
func (w *writer) enter(t *Trial, slot evidence.Slot, input evidence.ImportInput) {
	plan := &w.run.Plan
	plan.Slots, plan.Repeats = append(plan.Slots, slot), max(plan.Repeats, slot.Repeat)
	if _, ok := w.tasks[slot.Task]; !ok {
		w.tasks[slot.Task] = len(plan.Tasks)
		plan.Tasks = append(plan.Tasks, evidence.Task{ID: slot.Task, Hash: imported, Grading: evidence.Grading{ChecksHash: imported, Checks: []experiment.Check{}}})
	}
	task := &plan.Tasks[w.tasks[slot.Task]]
	task.Prompt = cmp.Or(task.Prompt, fmt.Sprintf("%.10000s", t.Prompt)) // each trial has its own, whole
	for _, name := range t.Outcomes {
		if !slices.ContainsFunc(task.Checks, func(c experiment.Check) bool { return c.Outcome == name }) {
			task.Checks = append(task.Checks, experiment.Check{Outcome: name})
		}
	}
	if plan.Arm(slot.Arm) == nil {
		plan.Arms = append(plan.Arms, evidence.Arm{ID: slot.Arm, Name: slot.Arm, Hash: imported})
	}
	arm := plan.Arm(slot.Arm)
	arm.Agent.Name, arm.Model = cmp.Or(arm.Agent.Name, t.Agent), cmp.Or(arm.Model, experiment.Template(t.Model))
	if t.Agent != "" && t.Agent != arm.Agent.Name {
		w.warn("The trials of %s are not all of one agent: some are not of %s.", arm.ID, arm.Agent.Name)
	}
	addTo(w.subjects, arm.ID, strings.Join(strings.Fields(t.Agent+" "+t.Version+" "+t.Model), " "))
	addTo(w.checksums, slot.Task, t.Checksum)

	inputs := &w.run.Import.Inputs
	i := slices.IndexFunc(*inputs, func(other evidence.ImportInput) bool { other.Trials = 0; return other == input })
	if i < 0 {
		i, *inputs = len(*inputs), append(*inputs, input)
	}
	(*inputs)[i].Trials++
}

// finish says which arm is compared with which, and writes the manifest.
func (w *writer) finish(o Options) error {
	if err := errors.Join(w.arrange(o.Baseline), w.outcomes.finish(w)); err != nil {
		return err
	}
	if len(w.doubled) > 0 {
		w.warn("%d of the trials were there twice, and count once: %s.", len(w.doubled), hint.Some(w.doubled, 3))
	}
	if len(w.retold) > 0 {
		w.warn("%d of the sessions are in several files, as stored and as printed or in parts, and each file counts as a trial: %s.", len(w.retold), hint.Some(w.retold, 3))
	}
	var changed []string
	for _, task := range w.run.Plan.Tasks {
		if len(w.checksums[task.ID]) > 1 {
			changed = append(changed, task.ID)
		}
	}
	if changed != nil {
		w.warn("The files of %d of the tasks were not the same in all their trials, so see that they differ only by the change: %s.", len(changed), hint.Some(changed, 3))
	}
	w.run.Judged = true
	w.run.Starts = []evidence.Start{{Time: time.Now().UTC(), Ablate: o.Version, Conditions: map[string]evidence.Conditions{}}}
	return errors.Join(os.Remove(w.run.Staging()), w.run.Finish())
}

// arrange gives each arm its baseline: the one that is asked for, or the one that its table says, or the one of that name, or the first.
func (w *writer) arrange(baseline string) error {
	plan := &w.run.Plan
	var names []string
	for i := range plan.Arms {
		arm := &plan.Arms[i]
		if layout, ok := w.layouts[arm.ID]; ok {
			arm.Name, arm.Cell, arm.Baseline = layout.Name, layout.Cell, layout.Baseline
			if layout.Stack != "" {
				arm.Stack = &evidence.Stack{Label: layout.Stack}
			}
		}
		if names = append(names, arm.Name); len(arm.Cell) != len(plan.Axes) {
			return hint.With(fmt.Errorf("the arm %s is in no cell of the matrix of %s", arm.ID, strings.Join(plan.Axes, " and ")), "import a table with a matrix by itself")
		}
	}
	if baseline != "" && !slices.Contains(names, baseline) {
		return hint.With(fmt.Errorf("there is no arm %q", baseline), "%s", hint.Choices(baseline, names))
	}
	for i := range plan.Arms {
		arm := &plan.Arms[i]
		if _, laid := w.layouts[arm.ID]; !laid || baseline != "" || len(w.layouts) < len(plan.Arms) {
			arm.Baseline = evidence.ArmID(cmp.Or(baseline, names[max(0, slices.IndexFunc(names, evidence.IsCalledBaseline))]), arm.Cell)
		}
		if arm.Baseline == arm.ID || plan.Arm(arm.Baseline) == nil {
			arm.Baseline = ""
		}
		ours, theirs := w.subjects[arm.ID], w.subjects[arm.Baseline]
		if len(w.layouts) == 0 && ours != nil && theirs != nil && !slices.ContainsFunc(ours, func(s string) bool { return slices.Contains(theirs, s) }) {
			w.warn("%s ran on %s, and %s on %s, which counts as part of the change.", arm.ID, ours[0], arm.Baseline, theirs[0])
		}
		if arm.Candidate = arm.Baseline != ""; arm.Candidate && len(w.layouts) < len(plan.Arms) {
			w.warn("Nothing shows that the imported arms were interleaved, so any drift between them counts as an effect of the change.")
		}
	}
	return nil
}
