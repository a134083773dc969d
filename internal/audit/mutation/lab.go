package mutation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/runner/plan"
)

// A Lab runs the last arm of an experiment, sound and broken, with one budget for all the runs. Each has a folder of its
// own beside the experiment's other runs, and is resumed like those.
type Lab struct {
	Experiment *experiment.Experiment
	Options    runner.Options
	Judge      evidence.Judge
	Spent      evidence.Spend
}

// Arm returns the one that is run.
func (l *Lab) Arm() experiment.Arm { return l.Experiment.Arms[len(l.Experiment.Arms)-1] }

// alone returns an experiment of that arm and some tasks, with the mutation's script if it has one.
func (l *Lab) alone(name string, takes func(task string) bool, m Mutation) (*experiment.Experiment, error) {
	e, arm := *l.Experiment, l.Arm()
	if arm.Baseline = ""; m.Script != "" {
		if arm.Model.Script == "" {
			return nil, hint.With(fmt.Errorf("the mutation %s has a script, and the arm %s a real model", m.ID, arm.Name), "edit its instructions in place of that")
		}
		arm.Model.Script = m.Script
	}
	e.Name, e.Arms, e.StopEarly, e.Subset = name, []experiment.Arm{arm}, false, true
	e.Tasks = slices.DeleteFunc(slices.Clone(e.Tasks), func(t experiment.Task) bool { return !takes(t.ID) })
	return &e, nil
}

// Fits returns an error if a mutation would not apply. It runs nothing.
func (l *Lab) Fits(ctx context.Context, m Mutation) error {
	e, err := l.alone(m.ID, m.Takes, m)
	if err != nil {
		return err
	}
	d, err := plan.Build(ctx, e, "", l.Options.Getenv)
	if err != nil {
		return err
	}
	return errors.Join(m.Apply(d), d.Close())
}

// Run runs some tasks under a mutation, which may be the zero one.
func (l *Lab) Run(ctx context.Context, name string, takes func(task string) bool, m Mutation) (*evidence.Table, error) {
	e, err := l.alone(name, takes, m)
	if err != nil {
		return nil, err
	}
	spentBudget := hint.With(fmt.Errorf("the budget ended the run %s", name), "raise it, and give the same command, which keeps the finished trials")
	if b := &e.Budget; b.Tokens > 0 {
		if b.Tokens -= l.Spent.Tokens; b.Tokens <= 0 {
			return nil, spentBudget
		}
	}
	if b := &e.Budget; b.USD > 0 && l.Spent.USD != nil {
		if b.USD -= *l.Spent.USD; b.USD <= 0 {
			return nil, spentBudget
		}
	}
	o := l.Options
	// A mutant is meant to be at fault, and the folder is named after the arm's hash.
	o.Progress, o.NoPreflight, o.NoVerify = runner.Silent{}, true, true
	o.Alter = func(d *plan.Draft) error {
		d.Arms[0].Hash = evidence.Hash(d.Arms[0].Hash, name)
		return m.Apply(d)
	}
	run, err := runner.Run(ctx, e, o)
	if run != nil && run.State == evidence.BudgetCut {
		return nil, spentBudget
	} else if err != nil {
		return nil, fmt.Errorf("the run %s: %w", name, err)
	}
	for _, p := range run.Plan.Schedule() {
		if t, _ := run.Trial(p); t != nil && m.Damage != nil {
			err = errors.Join(err, t.RewriteEvents(m.Damage))
		}
	}
	table, other := run.Table(l.Judge)
	if err = errors.Join(err, other); err != nil {
		return nil, err
	}
	if l.Spent.Tokens += table.Spend.Tokens; table.Spend.USD != nil {
		if l.Spent.USD == nil {
			l.Spent.USD = new(0.0)
		}
		*l.Spent.USD += *table.Spend.USD
	}
	return table, nil
}
