package qualify

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/scratch"
)

// ordinaryTask is the twin of each case that has no other, and the trial whose events are damaged.
const ordinaryTask = "ordinary"

// Name is the case's code as a task or a mutation is named.
func (c Case) Name() string { return strings.ToLower(strings.ReplaceAll(c.Code, "_", "-")) }

func (c Case) goodTask() string {
	if c.Good.Lead == nil && c.Good.Builder == nil && c.Good.Reviewer == nil && c.Files == nil && c.Probe == nil && c.Check == "" {
		return ordinaryTask
	}
	return c.Name() + "-twin"
}

func scenesOf(cases []Case) []Scene {
	scenes := []Scene{{Task: ordinaryTask}}
	for _, c := range cases {
		if c.Damage == nil {
			scenes = append(scenes, Scene{c.Name(), c, c.Bad})
		}
		if c.goodTask() != ordinaryTask {
			scenes = append(scenes, Scene{c.goodTask(), c, c.Good})
		}
	}
	return scenes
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
	e, err := Stage(dir.Path, scenesOf(cases), o.Getenv)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	run, err := runner.Run(ctx, e, runner.Options{
		Out: filepath.Join(dir.Path, "run"), NoPreflight: true, NoVerify: true, Progress: runner.Silent{},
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
