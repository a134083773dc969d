package runner

import (
	"errors"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
)

// work is what a run folder lacks of a plan.
type work struct {
	total int // the trials of the arms that are not skipped
	kept  int // those whose agent need not run again
	lost  int // those that a finished run had, and has no more
	todo  []job
}

// A job is a trial to run, or only to grade.
type job struct {
	evidence.Planned
	gradeOnly bool
}

// survey compares a plan with a run, which may be nil.
func survey(run *evidence.Run, p *evidence.Plan) (w work, _ error) {
	for _, planned := range p.Schedule() {
		if planned.Arm.Skipped() {
			continue
		}
		w.total++
		var t *evidence.Trial
		var err error
		if run != nil {
			t, err = run.Trial(planned)
		}
		if t != nil {
			err = t.Verify()
		}
		if err != nil && !errors.Is(err, evidence.ErrDamaged) {
			return w, err
		}
		switch {
		case t == nil || err != nil:
			if run != nil && run.State == evidence.Finished && had(&run.Plan, planned) {
				w.lost++
			}
			fallthrough
		case !t.Gradable():
			// A missing trial was filled against every claim, so to run it after all can steer nothing.
			w.todo = append(w.todo, job{Planned: planned})
		default:
			w.kept++
			if grade := t.Grade(planned.Task.ChecksHash); grade == nil || grade.Status == evidence.Error {
				w.todo = append(w.todo, job{Planned: planned, gradeOnly: true})
			}
		}
	}
	return w, nil
}

// had reports whether a plan has this very trial.
func had(p *evidence.Plan, trial evidence.Planned) bool {
	task, arm := p.Task(trial.Slot.Task), p.Arm(trial.Slot.Arm)
	return task != nil && arm != nil && task.Hash == trial.Task.Hash && arm.Hash == trial.Arm.Hash && trial.Slot.Repeat <= p.Repeats
}

// arms lists those whose agent has to run.
func (w work) arms() (arms []*evidence.Arm) {
	for _, j := range w.todo {
		if !j.gradeOnly && !slices.Contains(arms, j.Arm) {
			arms = append(arms, j.Arm)
		}
	}
	return arms
}
