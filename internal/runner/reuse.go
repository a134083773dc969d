package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// DefaultReuseWithin is the age past which a model's name no longer vouches for the same model.
const DefaultReuseWithin = 7 * 24 * time.Hour

// reusable returns the trials of the run to reuse that can fill this one's empty baseline slots. Before the sandbox is
// open, it cannot tell whether the agent's version and the way of paying are the same.
func (r *runner) reusable() (trials map[evidence.Slot]*evidence.Trial, _ error) {
	from := r.Reuse
	if from == nil {
		return nil, nil
	}
	if r.run != nil && r.run.ID == from.ID {
		return nil, hint.With(errors.New("a run cannot reuse its own trials"), "leave out --reuse, and it resumes")
	}
	cut := firstCut(from)
	trials = map[evidence.Slot]*evidence.Trial{}
	var why string
	var refused int
	for _, j := range r.work.todo {
		if j.free() || j.Arm.Baseline != "" {
			continue
		}
		t, reason := r.counterpart(j.Planned)
		if reason == "" && cut[j.Slot] {
			reason = "that run was cut off before it, and a cut spares the quick trials"
		}
		if reason == "" && j.Parent != nil && !t.ChildOf(r.parentOf(j, trials)) {
			reason = "the trial that it started from is not reused"
		}
		if reason == "" {
			trials[j.Slot] = t
		} else {
			why, refused = cmp.Or(why, fmt.Sprintf("for %s, %s", j.Slot, reason)), refused+1
		}
	}
	// To run them all instead would cost twice what the user has agreed to.
	if len(trials) == 0 && refused > 0 && r.work.kept == 0 {
		return nil, hint.With(fmt.Errorf("no trial of %s can be reused: %s", from.Dir, why), "leave out --reuse, and the baseline is run afresh")
	}
	if refused > 0 {
		r.warn("%d of the baseline's trials could not be reused, and are run afresh: %s.", refused, why)
	}
	return trials, nil
}

// parentOf returns the trial that will stand in the slot of a job's parent, or nil if that is still to be run.
func (r *runner) parentOf(j job, reused map[evidence.Slot]*evidence.Trial) *evidence.Trial {
	if t := reused[j.Parent.Slot]; t != nil || r.run == nil {
		return t
	}
	t, _ := r.run.Trial(*j.Parent) // one that cannot be read is not there
	return t
}

// firstCut marks the slots of a run from the first that it left empty. What finished past that is no fair sample.
func firstCut(run *evidence.Run) map[evidence.Slot]bool {
	cut, arms := map[evidence.Slot]bool{}, map[string]bool{}
	for _, p := range run.Plan.Schedule() {
		if run.State != evidence.Finished && !arms[p.Slot.Arm] {
			t, _ := run.Trial(p) // one that cannot be read is not there
			arms[p.Slot.Arm] = t == nil
		}
		cut[p.Slot] = arms[p.Slot.Arm]
	}
	return cut
}

// counterpart returns the trial that can stand for p, or why there is none.
func (r *runner) counterpart(p evidence.Planned) (_ *evidence.Trial, reason string) {
	task, arm := r.Reuse.Plan.Task(p.Slot.Task), r.Reuse.Plan.Arm(p.Slot.Arm)
	switch {
	case arm == nil || arm.Baseline != "":
		return nil, "that run has no baseline of this name"
	case arm.Model != p.Arm.Model:
		return nil, "the model differs"
	case arm.Hash != p.Arm.Hash:
		return nil, "the baseline's set-up or limits differ"
	case task == nil:
		return nil, "that run lacks the task"
	case task.Hash != p.Task.Hash:
		return nil, "the task has changed"
	}
	t, err := r.Reuse.Trial(p)
	if t != nil {
		err = t.Verify()
	}
	now, known := r.conditions[p.Slot.Arm]
	within := cmp.Or(r.ReuseWithin, DefaultReuseWithin)
	switch {
	case err != nil:
		return nil, err.Error()
	case t == nil || !t.Gradable():
		return nil, "that run has no result"
	case time.Since(t.Started) > within:
		return nil, fmt.Sprintf("the trial is from %s, which is further back than --reuse-within allows", t.Started.Format(time.DateOnly))
	case !known:
	case t.Conditions.AgentVersion != now.AgentVersion:
		return nil, fmt.Sprintf("the agent was %s and is now %s", t.Conditions.AgentVersion, now.AgentVersion)
	case !r.sameProgram(p.Arm, t.Conditions):
		return nil, "the agent's program differs"
	case t.Conditions.Auth != now.Auth || !slices.Equal(t.Conditions.Upstreams, now.Upstreams):
		return nil, "the upstream or the way of paying differs"
	case r.Reuse.Image() != now.Sandbox.Image || task.ImageDigest != p.Task.ImageDigest:
		return nil, "it ran in another image"
	case t.Conditions.Sandbox.Backend != now.Sandbox.Backend && task.Image == nil:
		return nil, "the sandbox differs"
	}
	return t, ""
}

// reuse puts the trials in the run. They are then searched among its arms, and graded by its checks, as its own are.
func (r *runner) reuse(trials map[evidence.Slot]*evidence.Trial) error {
	if len(trials) == 0 {
		return nil
	}
	if err := r.run.Save(); err != nil { // so that a crash loses none that is signed
		return err
	}
	for _, t := range trials {
		if err := r.run.Take(r.Reuse, t); err != nil {
			return fmt.Errorf("reusing trial %s: %w", t.Slot, err)
		}
	}
	lost := r.work.lost
	var err error
	r.work, err = survey(r.run, &r.draft.Plan)
	r.work.lost = lost
	return err
}
