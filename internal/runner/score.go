package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/trial"
)

// Score grades each trial of a run again, from its evidence. It takes the checks as the experiment has them now, or
// with asRun, or where the experiment has gone, as the run stored them.
func Score(ctx context.Context, dir string, asRun bool, o Options) (*evidence.Run, error) {
	signing, err := newSigning(o)
	if err != nil {
		return nil, err
	}
	run, err := evidence.Lock(dir, signing.notary)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	if err := noneOut(run); err != nil {
		return nil, err
	}
	e, err := experimentOf(run, o.Getenv)
	if e != nil {
		defer e.Close()
	}
	if err == nil && e != nil && !asRun {
		before := evidence.Hash(run.Plan, run.Review)
		if err = takeChecks(ctx, run, e, o); run.Source != nil && evidence.Hash(run.Plan, run.Review) != before {
			run.Source = also(run.Source, source(ctx, e, run.Dir))
		}
	}
	if err != nil && !asRun {
		return nil, hint.With(err, "with --as-run, the checks that the run stored are used")
	}
	secrets := plan.Secrets(&run.Plan, o.Getenv)
	mounts, err := plan.Mounts(&run.Plan, secrets)
	if err != nil {
		return nil, err
	}
	backend, err := openBackend(ctx, e, mounts, run.Dir, o)
	if err != nil {
		return nil, err
	}
	host := &trial.Host{Backend: backend, Inputs: run.Inputs(), Getenv: o.Getenv, Secrets: secrets}
	defer host.Close()
	if err := keepsImage(run, backend.Capabilities().Image); err != nil && o.Sandbox+o.Image == "" { // a grade records where it was made
		return nil, err
	}
	if err := signing.keepsKey(&run.Plan, run.Inputs(), run.Dir, secrets, o.Getenv); err != nil {
		return nil, err
	}
	if _, err := signing.tryCanaries(ctx, backend); err != nil {
		return nil, err
	}

	var jobs []evidence.Planned
	for _, p := range run.Plan.Schedule() {
		t, err := run.Trial(p)
		if err != nil {
			return nil, err
		}
		if t != nil && t.Gradable() {
			jobs = append(jobs, p)
		}
	}
	if err := run.Save(); err != nil {
		return nil, err
	}
	o.Progress.Begin(len(jobs), 0, func() Status { return Status{} })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.Jobs)
	for _, p := range jobs {
		group.Go(func() error {
			_, err := revisit(run, p, o.Progress, func(t *evidence.Trial) error { return host.Regrade(ctx, p.Task, p.Arm, t) })
			return err
		})
	}
	return run, errors.Join(group.Wait(), run.Finish())
}

// revisit does something to the trial in a slot, and returns the row that it then has.
func revisit(run *evidence.Run, p evidence.Planned, progress Progress, do func(*evidence.Trial) error) (evidence.Row, error) {
	progress.Started(p.Slot)
	t, err := run.Trial(p)
	if err == nil && t == nil {
		err = fmt.Errorf("trial %s has gone", p.Slot)
	}
	if err == nil {
		err = do(t)
	}
	row := run.Row(p, t)
	progress.Finished(row, err == nil)
	return row, err
}

// experimentOf loads the experiment that a run was made from. It returns nil if that has gone.
func experimentOf(run *evidence.Run, getenv func(string) string) (*experiment.Experiment, error) {
	abs, err := filepath.Abs(run.Dir)
	if err != nil || run.Experiment == "" {
		return nil, err
	}
	file := filepath.Join(abs, run.Experiment)
	if _, err := os.Stat(file); errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	was := choiceOf(run)
	choice := experiment.Choice{Suite: was.Suite, Fixture: was.Fixture, Stack: was.Stack, Against: was.Against, Armless: true}
	if was.Fixture != "" {
		choice.Tasks, choice.Tags = was.Tasks, was.Tags // the others may not fit it
	}
	return experiment.Load(file, choice, getenv)
}

// takeChecks amends the run's plan with the experiment's present checks, for the tasks that are otherwise unchanged.
func takeChecks(ctx context.Context, run *evidence.Run, e *experiment.Experiment, o Options) error {
	tasks := *e
	tasks.Tasks = slices.DeleteFunc(slices.Clone(e.Tasks), func(t experiment.Task) bool { return run.Plan.Task(t.ID) == nil })
	draft, err := plan.BuildTasks(ctx, &tasks, o.Getenv)
	if err != nil {
		return err
	}
	defer draft.Close()
	amended := run.Plan
	amended.Tasks, amended.Mounts = slices.Clone(amended.Tasks), draft.Mounts
	amended.Variables = slices.Compact(slices.Sorted(slices.Values(slices.Concat(amended.Variables, draft.Variables))))
	// A contract that needs more watched than the trials had is for a new run.
	judgeable := !slices.ContainsFunc(draft.Tasks, func(now evidence.Task) bool {
		return evidence.Hash(now.Watch) != evidence.Hash(run.Plan.Task(now.ID).Watch)
	})
	if judgeable {
		amended.Contract, run.Review = draft.Contract, reviewOf(e)
	} else {
		o.Progress.Note("the run keeps its stored contract: the new one has other roles or files to watch, so it needs a new run")
	}
	for i, task := range amended.Tasks {
		now := draft.Task(task.ID)
		if now != nil && judgeable {
			amended.Tasks[i].Case = now.Case
		}
		switch {
		case now == nil || now.ChecksHash == task.ChecksHash:
		case now.Hash != task.Hash:
			o.Progress.Note(fmt.Sprintf("task %s keeps its stored checks: its prompt or workspace has changed too, so the new ones need a new run", task.ID))
		default:
			amended.Tasks[i].Grading = now.Grading
			if err := run.Inputs().Import(draft.Store, now.Hidden); err != nil {
				return err
			}
		}
	}
	amended.Arms = slices.Clone(amended.Arms)
	for i := range amended.Arms {
		if err := takeStackChecks(ctx, &amended.Arms[i], e, draft, o); err != nil {
			return err
		}
	}
	for _, change := range run.Amend(amended, 0) {
		o.Progress.Note("the plan is amended: " + change)
	}
	return nil
}

// takeStackChecks gives an arm its stack's present checks, if the stack is otherwise unchanged.
func takeStackChecks(ctx context.Context, arm *evidence.Arm, e *experiment.Experiment, draft *plan.Draft, o Options) error {
	if arm.Stack == nil {
		return nil
	}
	stacks, err := e.StacksOf(&e.Tasks[0])
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(e.Arms, func(a experiment.Arm) bool { return evidence.ArmID(a.Name, a.Cell) == arm.ID }); i >= 0 {
		stacks = []*experiment.Stack{e.Arms[i].Stack}
	}
	i := slices.IndexFunc(stacks, func(s *experiment.Stack) bool { return s != nil && s.Label == arm.Stack.Label })
	if i < 0 || evidence.Hash(stacks[i].StackGrading) == evidence.Hash(arm.StackGrading) {
		return nil
	}
	var now evidence.Arm
	if err := draft.GiveStack(ctx, &now, stacks[i]); err != nil {
		return err
	}
	if evidence.Hash(now.Stack) == evidence.Hash(arm.Stack) {
		arm.StackGrading = now.StackGrading
	} else {
		o.Progress.Note(fmt.Sprintf("arm %s keeps its stack's stored checks: the rest of the stack has changed too, so the new ones need a new run", arm.ID))
	}
	return nil
}
