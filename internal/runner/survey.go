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
	*lookout
}

// A job is a trial to run, or one whose evidence is only to be looked at again.
type job struct {
	evidence.Planned
	grade, search bool
}

// free reports whether the job runs no agent.
func (j job) free() bool { return j.grade || j.search }

// first returns the first trial of the job's chain, which may be its own.
func (j job) first() evidence.Planned {
	p := j.Planned
	for p.Parent != nil {
		p = *p.Parent
	}
	return p
}

// survey compares a plan with a run, which may be nil.
func survey(run *evidence.Run, p *evidence.Plan) (w work, err error) {
	if w.lookout, err = newLookout(p); err != nil {
		return w, err
	}
	due := map[evidence.Slot]job{}
	add := func(j job) { w.todo, due[j.Slot] = append(w.todo, j), j }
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
		if err != nil || t != nil && t.Run == run.ID {
			w.reached[planned.Slot.Arm] = planned.Slot.Repeat
		}
		excused := false // it may never have been run, for want of its parent
		if planned.Parent != nil {
			parent, waits := due[planned.Parent.Slot]
			switch {
			case waits && !parent.free():
				t, excused = nil, true
			case t == nil && err == nil:
				from, barred, err := run.Inheritance(planned)
				if err != nil {
					return w, err
				}
				if barred != "" && !waits {
					continue // and nothing that is to be done will change that
				}
				excused = barred != "" || from != nil && slices.ContainsFunc(from.Grades, func(g evidence.Grade) bool { return g.Status == evidence.Error })
			}
		}
		switch {
		case t == nil || err != nil:
			if run != nil && run.State == evidence.Finished && had(&run.Plan, planned) && !run.Stopped(planned.Slot) && !excused {
				w.lost++
			}
			fallthrough
		case !t.Gradable():
			// A missing trial was filled against every claim, so to run it after all can steer nothing.
			add(job{Planned: planned})
		default:
			w.kept++
			grade := t.Grade(planned.Task.ChecksHash)
			if j := (job{planned, grade == nil || grade.Status == evidence.Error, t.Search(planned.Arm.RivalsHash) == nil}); j.free() {
				add(j)
			}
		}
	}
	if run == nil {
		return w, nil
	}
	all := len(w.todo)
	w.table = roundsOf(run)
	w.todo, err = w.prune(w.todo)
	w.total -= all - len(w.todo)
	return w, err
}

// had reports whether a plan has this very trial.
func had(p *evidence.Plan, trial evidence.Planned) bool {
	task, arm := p.Task(trial.Slot.Task), p.Arm(trial.Slot.Arm)
	return task != nil && arm != nil && task.Hash == trial.Task.Hash && arm.Hash == trial.Arm.Hash && trial.Slot.Repeat <= p.Repeats
}

// arms lists those whose agent has to run.
func (w work) arms() (arms []*evidence.Arm) {
	for _, j := range w.todo {
		if !j.free() && !slices.Contains(arms, j.Arm) {
			arms = append(arms, j.Arm)
		}
	}
	return arms
}
