package runner

import (
	"cmp"
	"context"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/trial"
)

// A Preview says what a run would do.
type Preview struct {
	Plan    evidence.Plan
	Out     string
	Trials  int // of the arms that are not skipped
	ToRun   int
	ToGrade int // again, with no model call
	// Changes are the amendments that it would make to the run that is there.
	Changes  []string
	Warnings []string
	// Obstacles would stop it: unset variables and missing keys.
	Obstacles []error
}

// DryRun reads an experiment as Run does. It starts no sandbox and writes nothing.
func DryRun(ctx context.Context, e *experiment.Experiment, o Options) (*Preview, error) {
	draft, err := plan.Build(ctx, e, o.replayID(), o.Getenv)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	p := &Preview{Plan: draft.Plan, Out: cmp.Or(o.Out, defaultDir(e, &draft.Plan)), Warnings: draft.Warnings}
	run, err := evidence.Peek(p.Out)
	if err != nil {
		return nil, err
	}
	w, err := survey(run, &draft.Plan)
	if err != nil {
		return nil, err
	}
	p.Trials = w.total
	for _, j := range w.todo {
		if j.free() {
			p.ToGrade++
		} else {
			p.ToRun++
		}
	}
	if run != nil {
		if p.Changes = run.Amend(draft.Plan, w.lost); run.Extended && w.kept > 0 {
			p.Warnings = append(p.Warnings, extendedWarning)
		}
	}
	p.Obstacles = obstacles(e, draft, w.arms(), trial.NoProbe)
	return p, nil
}
