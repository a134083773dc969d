package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/trial"
)

// Why a task does not hold.
const (
	SetupFails      = "setup_fails"
	CheckBroken     = "check_broken"
	PassesUntouched = "passes_untouched"
	ReferenceFails  = "reference_fails"
	Flaky           = "flaky"
)

const (
	// DefaultVerifications is how often each side of a task is graded.
	DefaultVerifications = 3
	// A wrong result is sought so often again before it is called steady.
	confirmations = 6
)

// A Verification says whether a task can tell work from no work.
type Verification struct {
	Task    string `json:"task"`
	Stack   string `json:"stack,omitempty" doc:"A task is verified once in each."`
	Holds   bool   `json:"holds"`
	Reason  string `json:"reason,omitempty" enum:"setup_fails,check_broken,passes_untouched,reference_fails,flaky"`
	Detail  string `json:"detail,omitempty"`
	Mend    string `json:"mend,omitempty"`
	Warning string `json:"warning,omitempty" doc:"What could not be verified."`
	// The grades of doing nothing and of the reference solution.
	Nothing   []evidence.Grade `json:"-"`
	Reference []evidence.Grade `json:"-"`
}

// Name returns the task's, with its stack if it has one.
func (v Verification) Name() string { return strings.TrimSuffix(v.Task+" in "+v.Stack, " in ") }

// Err returns why the task does not hold, or nil.
func (v Verification) Err() error {
	if v.Holds {
		return nil
	}
	return hint.With(fmt.Errorf("task %s does not hold (%s): %s", v.Name(), v.Reason, v.Detail), "%s", v.Mend)
}

// Verify grades each task's reference solution, and doing nothing, with no agent and no model.
func Verify(ctx context.Context, e *experiment.Experiment, o Options) ([]Verification, error) {
	var v Verifier
	defer v.Close()
	return v.Verify(ctx, e, o)
}

// A Verifier verifies drafts of the same tasks in turn, and sets each workspace up only once. Close it after use.
type Verifier struct{ r *runner }

// Close removes what was set up.
func (v *Verifier) Close() {
	if v.r != nil {
		v.r.close()
	}
}

// open returns each task in each of its stacks, ready to be set up.
func (v *Verifier) open(ctx context.Context, e *experiment.Experiment, o Options) ([]*evidence.Task, error) {
	draft, err := plan.BuildTasks(ctx, e, o.Getenv)
	if err != nil {
		return nil, err
	}
	if err := bindImages(ctx, draft, e, nil, &o); err != nil {
		return nil, errors.Join(err, draft.Close())
	}
	var tasks []*evidence.Task
	unasked := map[*evidence.Stack]bool{}
	for i := range e.Tasks {
		stacks, err := e.StacksOf(&e.Tasks[i])
		for _, stack := range stacks {
			var arm evidence.Arm
			err = errors.Join(err, draft.GiveStack(ctx, &arm, stack))
			tasks = append(tasks, draft.Tasks[i].In(&arm))
			unasked[arm.Stack] = stack != nil && stack.Unasked
			draft.Arms = append(draft.Arms, arm) // whose layers are wanted too
		}
		if err != nil {
			return nil, errors.Join(err, draft.Close())
		}
	}
	if v.r == nil {
		v.r = &runner{Options: o, exp: e, draft: draft}
		err = v.r.openHost(ctx, trial.NoProbe)
	} else {
		defer draft.Close()
		err = v.r.draft.Store.Import(draft.Store, draft.Layers()...)
	}
	if err != nil {
		return nil, err
	}
	// Few machines have every stack's programs, and a task is none the worse for that.
	return slices.DeleteFunc(tasks, func(task *evidence.Task) bool {
		return unasked[task.Stack] && slices.ContainsFunc(task.Stack.Needs, func(program string) bool {
			found, err := v.r.site.Finds(ctx, program)
			if err == nil && !found {
				v.r.noteOnce(fmt.Sprintf("warning: the references in the stack %s are not tried, since it needs %s", task.Stack.Name, program))
			}
			return err == nil && !found
		})
	}), nil
}

// Verify is as the function. All but the tasks must be as in the first call.
func (v *Verifier) Verify(ctx context.Context, e *experiment.Experiment, o Options) ([]Verification, error) {
	tasks, err := v.open(ctx, e, o)
	if err != nil {
		return nil, err
	}
	r := v.r
	all := make([]Verification, len(tasks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.Jobs)
	for i, task := range tasks {
		group.Go(func() (err error) {
			if all[i], err = r.verify(ctx, task, cmp.Or(o.Verifications, DefaultVerifications)); err == nil && o.Verified != nil {
				o.Verified(all[i])
			}
			return err
		})
	}
	return all, group.Wait()
}

func verificationOf(task *evidence.Task) Verification {
	return Verification{Task: task.ID, Stack: cmp.Or(task.Stack, &evidence.Stack{}).Label}
}

// withoutToolChecks returns the part of a task that can be graded with no agent. needsAgent reports whether doing
// nothing fails the rest, as it has no tool calls.
func withoutToolChecks(task *evidence.Task) (_ *evidence.Task, needsAgent bool) {
	part := *task
	part.Checks = slices.DeleteFunc(slices.Clone(task.Checks), func(c experiment.Check) bool {
		needsAgent = needsAgent || c.Decides() && c.Tool != nil && c.Tool.NeedsCall()
		return c.Tool != nil || !c.Decides()
	})
	return &part, needsAgent
}

// withOwnReference returns the checks that a reference must pass. One that is written for a stack must also be a sound use
// of it, or the stack's rules would be ones that nothing has been seen to meet.
func withOwnReference(part, whole *evidence.Task) *evidence.Task {
	if whole.Stack == nil || whole.Solutions[whole.Stack.Name] == "" {
		return part
	}
	strict := *part
	for _, c := range whole.Checks {
		if c.Outcome == experiment.OutcomeDesignedUse && c.Tool == nil {
			c.Name, c.Outcome = cmp.Or(c.Name, c.Outcome), ""
			strict.Checks = append(slices.Clip(strict.Checks), c)
		}
	}
	return &strict
}

// idle reports whether a task says, by an empty solution, that to do nothing is right.
func idle(task *evidence.Task) bool {
	return task.Solution != nil && *task.Solution == experiment.Solution{} && task.SolutionFiles == ""
}

// bareStart sets a task up with no arm.
func (r *runner) bareStart(ctx context.Context, task *evidence.Task) (trial.Start, experiment.Limits, error) {
	limits := cmp.Or(r.exp.Limits, experiment.DefaultLimits)
	start, err := r.site.Start(ctx, task, &evidence.Arm{
		Setting: evidence.Setting{Limits: limits, Stack: task.Stack}, StackGrading: experiment.StackGrading{Reinstall: task.Reinstall},
	})
	return start, limits, err
}

const noReference = "has no reference solution, so nothing shows that it can be passed"

func (r *runner) verify(ctx context.Context, whole *evidence.Task, times int) (v Verification, _ error) {
	v = verificationOf(whole)
	if whole.Unfounded(whole.Stack) != nil && (whole.Chained() || !whole.HasReference()) {
		v.Holds, v.Warning = true, "starts from a task that has no reference solution, so nothing shows that it can be passed"
		return v, nil
	}
	start, limits, err := r.bareStart(ctx, whole)
	if err != nil {
		v.Reason, v.Detail = SetupFails, err.Error()
		if hints := hint.Of(err); len(hints) > 0 {
			v.Mend = hints[0]
		}
		return v, ctx.Err()
	}
	task, needsAgent := withoutToolChecks(whole)
	// Checks that run nothing always agree with themselves.
	steady := !slices.ContainsFunc(task.Checks, func(c experiment.Check) bool { return c.Answer == nil && c.File == nil && c.Created == nil }) &&
		(task.Solution == nil || task.Solution.Run == "")
	repeat := func(want evidence.Status, grade func() (evidence.Grade, error)) (grades []evidence.Grade, _ error) {
		for n := 0; n < times || times > 1 && n < confirmations && grades[0].Status != want; n++ {
			g, err := grade()
			if grades = append(grades, g); err != nil || steady || g.Status != grades[0].Status || g.Status == evidence.Error {
				return grades, err
			}
		}
		return grades, nil
	}
	if !needsAgent && !idle(task) && len(task.Checks) > 0 {
		if v.Nothing, err = repeat(evidence.Failed, func() (evidence.Grade, error) {
			return r.site.GradeUntouched(ctx, task, start.Layers, new(""))
		}); err != nil {
			return v, err
		}
	}
	switch {
	case !task.HasReference():
		v.Warning = noReference
	case len(task.Checks) == 0:
		v.Warning = "has only tool checks, which take an agent to try"
	default:
		if v.Reference, err = repeat(evidence.Passed, func() (evidence.Grade, error) {
			return r.site.GradeReference(ctx, withOwnReference(task, whole), limits, start.Layers)
		}); err != nil {
			return v, err
		}
	}
	if v.judge(task); v.Holds && (times > 1 || steady) {
		r.remember(r.verificationKey(whole))
	}
	return v, nil
}

func (v *Verification) judge(task *evidence.Task) {
	find := func(grades []evidence.Grade, status evidence.Status) *evidence.Grade {
		if i := slices.IndexFunc(grades, func(g evidence.Grade) bool { return g.Status == status }); i >= 0 {
			return &grades[i]
		}
		return nil
	}
	broken, passed, failed := find(slices.Concat(v.Nothing, v.Reference), evidence.Error), find(v.Nothing, evidence.Passed), find(v.Reference, evidence.Failed)
	const steadier = "make the checks independent of time, order and chance, or leave out the test that wavers"
	switch {
	case broken != nil:
		v.Reason, v.Detail, v.Mend = CheckBroken, broken.Detail, "mend the check; `ablate score --workspace DIR --task T` tries it"
	case failed != nil && find(v.Reference, evidence.Passed) != nil:
		v.Reason, v.Detail, v.Mend = Flaky, "repeats disagree: the reference solution both passed and failed, with "+failed.Detail, steadier
	case passed != nil && find(v.Nothing, evidence.Failed) != nil:
		v.Reason, v.Detail, v.Mend = Flaky, "repeats disagree: doing nothing both passed and failed", steadier
	case passed != nil:
		v.Reason, v.Detail = PassesUntouched, "its checks pass when nothing is done"
		v.Mend = "add a check that only the work can pass; if to do nothing is right, say so with solution: {}"
	case failed != nil:
		v.Reason, v.Detail = ReferenceFails, "the reference solution fails "+failed.Detail
		v.Mend = "mend the solution or the check; checks have no network, so what they need belongs in the task's setup"
		if task.Verifier != nil {
			v.Mend = "mend the solution or the script; the one reaches only the hosts of sandbox.allow, and the other only those of install.allow"
		}
	default:
		v.Holds = true
	}
}
