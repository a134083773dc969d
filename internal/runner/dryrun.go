package runner

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
)

// A Preview says what a run would do.
type Preview struct {
	Plan     evidence.Plan
	Out      string
	Trials   int // of the arms that are not skipped
	ToRun    int
	ToGrade  int // again, with no model call
	Forecast *Forecast
	// Changes are the amendments that it would make to the run that is there.
	Changes  []string
	Warnings []string
	// Obstacles would stop it: unset variables, missing keys, and programs that a stack lacks.
	Obstacles []error
}

// DryRun reads an experiment as Run does. It starts no sandbox and writes nothing.
func DryRun(ctx context.Context, e *experiment.Experiment, o Options) (*Preview, error) {
	r, err := newRunner(ctx, e, o)
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.Out = cmp.Or(o.Out, r.defaultDir())
	if r.run, err = evidence.Peek(r.Out); err != nil {
		return nil, err
	}
	if r.work, err = survey(r.run, &r.draft.Plan); err != nil {
		return nil, err
	}
	reusable, err := r.reusable()
	if err != nil {
		return nil, err
	}
	draft, run, w := r.draft, r.run, r.work
	p := &Preview{Plan: draft.Plan, Out: r.Out, Warnings: r.warnings[""]}
	p.Trials = w.total
	for _, j := range w.todo {
		if j.free() {
			p.ToGrade++
		} else if reusable[j.Slot] == nil {
			p.ToRun++
		}
	}
	if run != nil {
		if p.Changes = run.Amend(draft.Plan, w.lost); run.Extended && w.kept > 0 {
			p.Warnings = append(p.Warnings, extendedWarning)
		}
	}
	p.Forecast = r.forecast(reusable)
	p.Obstacles = obstacles(e, draft, w.arms(), r.Fleet == nil)
	for i := range draft.Tasks {
		if err := fleetTakes(&draft.Tasks[i]); err != nil && r.Fleet != nil {
			p.Obstacles = append(p.Obstacles, err)
		}
	}
	sought := map[string]bool{}
	for _, arm := range draft.Arms {
		for _, program := range cmp.Or(arm.Stack, &evidence.Stack{}).Needs {
			if _, err := exec.LookPath(program); err != nil && !sought[program] && r.Fleet == nil {
				p.Obstacles = append(p.Obstacles, hint.With(fmt.Errorf("the stack %s needs the program %s", arm.Stack.Name, program), "install it, and put it on the PATH"))
			}
			sought[program] = true
		}
	}
	return p, nil
}
