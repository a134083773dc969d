package qualify

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"strings"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/tree"
)

//go:embed contract.yaml
var contractFile string

// ordinaryTask is the twin of each case that has no other, and the trial whose events are damaged.
const ordinaryTask = "ordinary"

func (c Case) badTask() string { return strings.ToLower(strings.ReplaceAll(c.Code, "_", "-")) }

func (c Case) goodTask() string {
	if c.Good.Lead == nil && c.Good.Builder == nil && c.Good.Reviewer == nil && c.Files == nil && c.Probe == nil && c.Check == "" {
		return ordinaryTask
	}
	return c.badTask() + "-twin"
}

type object = map[string]any

// A draft is an experiment's files, in which the builtin agent follows the scripted model through each play.
type draft struct {
	files map[string]string
	rules []object
}

func draftOf(cases []Case) *draft {
	d := &draft{files: map[string]string{
		experiment.FileName: "{name: qualify, contract: contract.yaml, model: {script: model.yaml}, repeats: 1, arms: {team: {}}}",
		"contract.yaml":     contractFile,
	}}
	d.add(ordinaryTask, Case{}, ordinary)
	for _, c := range cases {
		if c.Damage == nil {
			d.add(c.badTask(), c, c.Bad)
		}
		if c.goodTask() != ordinaryTask {
			d.add(c.goodTask(), c, c.Good)
		}
	}
	d.files["model.yaml"] = toJSON(object{"rules": d.rules})
	return d
}

func (d *draft) add(task string, c Case, p Play) {
	or := func(own, usual []string) []string {
		if own == nil {
			return usual
		}
		return own
	}
	prompt := "Lead the task " + task + "."
	var steps []object
	for _, line := range or(p.Lead, ordinary.Lead) {
		steps = append(steps, object{"call": []object{{"tool": "Bash", "input": object{"command": line}}}})
	}
	d.rules = append(d.rules, object{"when": object{"contains": prompt}, "steps": append(steps, object{"say": "Done."})})

	checks := []object{{"file": object{"path": "src/code", "contains": "done"}}}
	if c.Check != "" {
		checks = append(checks, object{"name": "tidy", "run": c.Check})
	}
	d.files[path.Join("tasks", task, experiment.TaskFileName)] = toJSON(object{"prompt": prompt, "checks": checks, "workflow": experiment.Case{Probe: c.Probe}})
	workspace := map[string]string{
		"roles/builder.sh": strings.Join(or(p.Builder, ordinary.Builder), "\n"), "roles/reviewer.sh": strings.Join(or(p.Reviewer, ordinary.Reviewer), "\n"),
		"roles/releaser.sh": ":", "ops/sync.sh": ":",
	}
	maps.Copy(workspace, c.Files)
	for name, text := range workspace {
		d.files[path.Join("tasks", task, "workspace", name)] = text + "\n"
	}
}

func toJSON(v any) string {
	text, _ := json.Marshal(v) // plain data
	return string(text)
}

func (d *draft) write(dir string) error {
	folder, err := tree.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	var entries []tree.Entry
	for name, text := range d.files {
		entries = append(entries, tree.Text(name, text))
	}
	return folder.Lay(tree.Of(entries...))
}

// played is all that the detectors are given of one trial.
type played struct {
	contract.Trial
	contract *experiment.Contract
	task     *experiment.Case
}

// play runs the cases and their twins, and returns the trials by task. It leaves nothing on disk.
func play(ctx context.Context, cases []Case, o runner.Options) (map[string]played, error) {
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if err := draftOf(cases).write(dir.Path); err != nil {
		return nil, err
	}
	e, err := experiment.Load(dir.Path, experiment.Choice{}, o.Getenv)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	run, err := runner.Run(ctx, e, runner.Options{
		Out: filepath.Join(dir.Path, "run"), NoPreflight: true, NoVerify: true, Progress: silent{},
		Jobs: max(1, o.Jobs), Sandbox: o.Sandbox, Image: o.Image, Version: o.Version, Getenv: o.Getenv,
	})
	if err != nil {
		return nil, err
	}
	trials := map[string]played{}
	for _, p := range run.Plan.Schedule() {
		trial, err := read(run, p)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Task.ID, err)
		}
		trials[p.Task.ID] = played{trial, run.Plan.Contract, p.Task.Case}
	}
	return trials, nil
}

func read(run *evidence.Run, p evidence.Planned) (trial contract.Trial, err error) {
	t, err := run.Trial(p)
	if err != nil {
		return trial, err
	}
	if row := run.Row(p, t); !row.Status.Graded() || t.Reason != "" {
		return trial, errors.New("its trial broke: " + row.Detail)
	}
	trial = contract.Trial{Seal: &t.Seal, Grade: t.Grade(p.Task.ChecksHash)}
	if trial.Events, err = t.Events(); err == nil {
		trial.Answer, err = t.StoredAnswer()
	}
	return trial, err
}

// silent keeps to itself the progress of a run that nobody will see.
type silent struct{}

func (silent) Note(string)                          {}
func (silent) Begin(int, int, func() runner.Status) {}
func (silent) Started(evidence.Slot)                {}
func (silent) Finished(evidence.Row, bool)          {}
