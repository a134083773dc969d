package runner

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/trial/delivery"
)

// verifyFirst verifies the tasks that a live run is about to spend on, unless that has been done before.
func (r *runner) verifyFirst(ctx context.Context) error {
	var tasks []*evidence.Task
	spends := false
	for _, j := range r.work.todo {
		if !j.free() && j.Arm.Script == nil && j.Arm.Replay == "" && !r.NoVerify {
			adapter, _ := agent.Lookup(j.Arm.Agent.Name) // the plan has tried it
			if spends = spends || !adapter.Opaque || len(r.conditions[j.Arm.ID].Upstreams) > 0; !slices.ContainsFunc(tasks, func(t *evidence.Task) bool { return t.ID == j.Task.ID && sameStack(t.Stack, j.Task.Stack) }) {
				tasks = append(tasks, j.Task)
			}
		}
	}
	if slices.ContainsFunc(tasks, func(t *evidence.Task) bool { return !r.remembers(r.verificationKey(t)) }) {
		r.Progress.Note("verifying the new tasks")
	}
	all := make([]Verification, len(tasks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.Jobs)
	for i, task := range tasks {
		group.Go(func() (err error) {
			all[i] = verificationOf(task)
			if all[i].Holds = true; !r.remembers(r.verificationKey(task)) {
				all[i], err = r.verify(ctx, task, 2)
			}
			if err == nil && all[i].Holds {
				err = r.verifyArms(ctx, task, &all[i])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var errs []error
	var unproven []string
	ids, what := map[string]bool{}, "tasks"
	for i, v := range all {
		if !tasks[i].HasReference() || tasks[i].Unfounded(tasks[i].Stack) != nil {
			if unproven = append(unproven, v.Name()); ids[v.Task] {
				what = "pairs of a task and a stack"
			}
			ids[v.Task] = true
		}
		if v.Holds {
			continue
		}
		// A command that has no model to call costs nothing, and its task may be meant only to try something out.
		if spends || tasks[i].HasReference() {
			errs = append(errs, v.Err())
		} else {
			r.warnings[v.Task] = append(r.warnings[v.Task], fmt.Sprintf("Task %s does not hold: %s.", v.Name(), v.Detail))
		}
	}
	if slices.Sort(unproven); len(unproven) == 1 {
		r.noteOnce(fmt.Sprintf("warning: task %s %s", unproven[0], noReference))
	} else if len(unproven) > 1 {
		r.noteOnce(fmt.Sprintf("warning: each of %d %s, such as %s, %s", len(unproven), what, unproven[0], noReference))
	}
	if errs != nil {
		errs = append(errs, hint.With(errors.New("nothing was spent"), "`ablate tasks verify` tries the tasks alone; with --no-verify the run starts all the same"))
	}
	return errors.Join(errs...)
}

// verifyArms tries doing nothing in the arms that bring more than agent files, and so might bring the solution.
func (r *runner) verifyArms(ctx context.Context, whole *evidence.Task, v *Verification) error {
	task, needsAgent := withoutToolChecks(whole)
	if needsAgent || idle(task) || len(task.Checks) == 0 || task.Unfounded(task.Stack) != nil {
		return nil
	}
	for _, arm := range r.draft.Arms {
		s := r.starts[startKey{task.ID, arm.ID}]
		key := r.verificationKey(whole, s.Layers)
		brings := slices.ContainsFunc(s.pieces, func(p delivery.Piece) bool { return p.Arm == arm.ID && p.Kind == delivery.File })
		if arm.Skipped() || !sameStack(arm.Stack, whole.Stack) || !brings && arm.Setup == "" || r.remembers(key) {
			continue
		}
		grade, err := r.site.GradeUntouched(ctx, task, s.Layers, new(""))
		if err != nil {
			return err
		}
		if grade.Status == evidence.Passed {
			v.Holds, v.Reason, v.Detail = false, PassesUntouched, fmt.Sprintf("its checks pass in arm %s when nothing is done", arm.ID)
			v.Mend = "the arm's context or setup holds the solution, or what a check looks for"
			return nil
		}
		r.remember(key)
	}
	return nil
}

func sameStack(a, b *evidence.Stack) bool {
	return a == b || a != nil && b != nil && reflect.DeepEqual(a, b)
}
