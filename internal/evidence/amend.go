package evidence

import (
	"fmt"
	"time"
)

// Amend makes plan the manifest's own, and records how it differs from the one before. It returns the changes.
// lost counts the trials of a finished run that have since gone or been damaged, and will be run again.
func (m *Manifest) Amend(plan Plan, lost int) []string {
	old := m.Plan
	m.Plan = plan
	a := Amendment{Time: time.Now().UTC(), Previous: old}
	// A change that is made with the verdict in view can steer it, so the report must show that one.
	note := func(changed, steers bool, format string, args ...any) {
		if !changed {
			return
		}
		a.Changes = append(a.Changes, fmt.Sprintf(format, args...))
		if steers && m.Judged {
			a.Chosen = append(a.Chosen, a.Changes[len(a.Changes)-1])
		}
	}
	// These steer without a verdict too, since the progress shows results, and they leave no trial behind to tell of it.
	setAside := func(changed bool) {
		if changed && len(m.Starts) > 0 {
			a.SetAside = append(a.SetAside, a.Changes[len(a.Changes)-1])
		}
	}
	replace := func(changed bool, format string, args ...any) {
		note(changed, true, format, args...)
		setAside(changed)
	}
	resize := func(changed bool, format string, args ...any) {
		note(changed, false, format, args...)
		m.Extended = m.Extended || changed && len(m.Starts) > 0 // its progress shows results before any verdict does
	}

	note(!old.StopEarly && plan.StopEarly, false, "it may now stop early")
	note(old.StopEarly && !plan.StopEarly, false, "it may no longer stop early")
	m.Extended = m.Extended || old.StopEarly && !plan.StopEarly // the rule has looked at it, if nobody else has
	resize(old.Repeats != plan.Repeats, "repeats went from %d to %d", old.Repeats, plan.Repeats)
	replace(lost > 0, "%d missing or damaged trials were run again", lost)
	replace(old.Goal != plan.Goal, "the goal changed")
	note(old.Seed != plan.Seed, plan.StopEarly, "the seed changed")
	setAside(old.Seed != plan.Seed && plan.StopEarly)
	note(Hash(old.Contract) != Hash(plan.Contract), true, "the contract changed")
	note(old.Budget != plan.Budget, false, "the budget changed")
	note(Hash(old.Prices) != Hash(plan.Prices) && len(old.Prices)+len(plan.Prices) > 0, false, "the prices changed")
	for _, task := range plan.Tasks {
		was := old.Task(task.ID)
		resize(was == nil, "task %s was added", task.ID)
		if was != nil {
			note(was.Hash != task.Hash, true, "task %s changed", task.ID)
			note(was.Hash == task.Hash && Hash(was.Case) != Hash(task.Case), true, "the workflow of task %s changed", task.ID)
			note(was.Hash == task.Hash && was.ChecksHash != task.ChecksHash, true, "the checks of task %s changed", task.ID)
		}
	}
	for _, task := range old.Tasks {
		resize(plan.Task(task.ID) == nil, "task %s was dropped", task.ID)
	}
	for _, arm := range plan.Arms {
		was := old.Arm(arm.ID)
		switch {
		case was == nil || was.Skipped() && !arm.Skipped():
			note(true, true, "arm %s was added", arm.ID)
		case arm.Skipped():
			note(!was.Skipped(), true, "arm %s is now skipped", arm.ID)
		default:
			note(was.Hash != arm.Hash, true, "arm %s changed", arm.ID)
			note(was.Hash == arm.Hash && Hash(was.StackGrading) != Hash(arm.StackGrading), true, "the checks of the stack of arm %s changed", arm.ID)
			replace(was.Baseline != arm.Baseline, "the baseline of arm %s changed", arm.ID)
		}
	}
	for _, arm := range old.Arms {
		note(plan.Arm(arm.ID) == nil, true, "arm %s was dropped", arm.ID)
	}
	if len(a.Changes) > 0 {
		m.Amendments = append(m.Amendments, a)
	}
	return a.Changes
}
