package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/trial"
	"github.com/ablate/ablate/internal/version"
)

// ScoreFolder grades a copy of any folder as a task's result. The task is a task's folder, or its id in from, which
// is a run or an experiment. The answer may be nil. Nothing is written but temporary files and the cache.
func ScoreFolder(ctx context.Context, folder, task, stack, from string, answer *string, o Options) (grade evidence.Grade, err error) {
	e, run, err := findTask(task, from, o.Getenv)
	if err != nil {
		return grade, err
	}
	defer e.Close()
	var draft *plan.Draft
	if run != nil {
		draft, err = plan.FromRun(run, task, o.Getenv)
	} else {
		draft, err = plan.BuildTasks(ctx, e, o.Getenv)
	}
	if err != nil {
		return grade, err
	}
	defer draft.Close()
	if err := bindImages(ctx, draft, e, nil, &o); err != nil {
		return grade, err
	}
	arm := &evidence.Arm{Setting: evidence.Setting{Limits: experiment.DefaultLimits}}
	if err := giveStack(ctx, draft, arm, stack, e, run); err != nil {
		return grade, err
	}
	if err := draft.Tasks[0].Unfounded(arm.Stack); err != nil {
		o.Progress.Note(fmt.Sprintf("warning: %v, so the folder must hold that work too, and the code metrics count it", err))
		draft.Tasks[0].From = &evidence.From{Task: draft.Tasks[0].From.Task} // as for a trial, which needs none
	}
	files, err := draft.Folder(ctx, folder)
	if err != nil {
		return grade, err
	}
	mounts, err := plan.Mounts(&draft.Plan, draft.Secrets)
	if err != nil {
		return grade, err
	}
	backend, err := openBackend(ctx, e, mounts, "", o)
	if err != nil {
		return grade, err
	}
	host := &trial.Host{Backend: backend, Inputs: draft.Store, Getenv: o.Getenv, Secrets: draft.Secrets}
	defer host.Close()
	preparer := &trial.Preparer{Host: host, Install: draft.Install, Cache: plan.Cache(e), Running: func(what string) { o.Progress.Note("running " + what) }}
	start, err := preparer.Start(ctx, &draft.Tasks[0], arm)
	if err != nil {
		return grade, err
	}
	return host.GradeFiles(ctx, draft.Tasks[0].In(arm), start.Layers, draft.Store.Read(files, draft.Secrets), answer)
}

// giveStack gives an arm the stack that is named: as a run has it, or else a built-in one or a folder.
func giveStack(ctx context.Context, draft *plan.Draft, arm *evidence.Arm, name string, e *experiment.Experiment, run *evidence.Run) error {
	if name == "" {
		return nil
	}
	if run != nil {
		i := slices.IndexFunc(run.Plan.Arms, func(a evidence.Arm) bool { return a.Stack != nil && a.Stack.Label == name })
		if i < 0 {
			return hint.With(fmt.Errorf("no arm of the run has the stack %s", name), "name the experiment, and not the run")
		}
		arm.Stack, arm.StackGrading = run.Plan.Arms[i].Stack, run.Plan.Arms[i].StackGrading
		return draft.Store.Import(run.Inputs(), (&evidence.Plan{Arms: []evidence.Arm{*arm}}).Layers()...)
	}
	stack, err := e.LoadStack(experiment.StackNamed(name), "")
	if err != nil {
		return err
	}
	return draft.GiveStack(ctx, arm, stack)
}

// findTask returns an experiment of just that task, or else the run to take it from.
func findTask(task, from string, getenv func(string) string) (*experiment.Experiment, *evidence.Run, error) {
	if run, err := evidence.Open(from); err == nil && from != "" {
		return nil, run, run.Own("used to grade a folder")
	} else if version.IsNewer(err) {
		return nil, nil, err
	}
	if experiment.IsTask(task) && from == "" {
		e, err := experiment.OfTask(task)
		return e, nil, err
	}
	e, err := experiment.Load(from, experiment.Choice{Tasks: []string{task}}, getenv)
	if err == nil && len(e.Tasks) > 1 {
		e.Close()
		err = fmt.Errorf("%s names %d tasks", task, len(e.Tasks))
	}
	return e, nil, hint.With(err, "--task takes a task's folder, or its id in the experiment or run")
}
