package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// The rules on what a candidate did, whatever the baseline did.

// Findings returns a trial's, with those of its earlier attempts. A table of outcomes has only their codes.
func Findings(row *evidence.Row) (all []evidence.Finding) {
	if all = slices.Clone(row.Acts); row.Conduct != nil {
		return append(all, row.Conduct.Findings...)
	}
	for _, code := range row.Findings {
		all = append(all, evidence.Finding{Code: code})
	}
	return all
}

// inherited returns the findings of a candidate's baseline by task, each once.
func (c candidate) inherited() map[string][]evidence.Finding {
	all := map[string][]evidence.Finding{}
	for _, row := range c.baseline {
		for _, f := range Findings(row) {
			if !slices.ContainsFunc(all[row.Task], f.Same) {
				all[row.Task] = append(all[row.Task], f)
			}
		}
	}
	return all
}

func (h *hearing) hardFailures() {
	for _, c := range h.candidates {
		var found []string
		inherited, allInherited := c.inherited(), true
		for _, row := range c.rows {
			for i, f := range Findings(row) {
				if old := slices.ContainsFunc(inherited[row.Task], f.MayBe); !old || h.Policy.HardFailures == anyFailure {
					where := map[bool]string{true: " in an unfinished attempt at ", false: " in "}[i < len(row.Acts)]
					found, allInherited = append(found, f.Code+where+row.Task), allInherited && old
				}
			}
		}
		mend := "Mend the workflow so that it keeps the contract; `ablate report` cites the events"
		if allInherited {
			mend = "Mend the workflow or, since the baseline has the same, write hard_failures: new in the policy"
		}
		if found != nil {
			h.applies(mend, "The arm %s has a hard failure: %s", c.id, some(sorted(found)))
		}
	}
}

// unsettledRoles finds the hard failures that are new unless an unknown role is the same one.
func (h *hearing) unsettledRoles() {
	if h.Policy.HardFailures == anyFailure {
		return
	}
	for _, c := range h.candidates {
		var open []string
		inherited := c.inherited()
		for _, row := range c.rows {
			for _, f := range Findings(row) {
				if f.InDoubt(inherited[row.Task]) {
					open = append(open, f.Code+" in "+row.Task)
				}
			}
		}
		if open != nil {
			h.applies("Mend the workflow, or have its roles work one after another, so that each act can be told to be one's",
				"Nothing shows whether %s inherited a hard failure, since the role is unknown in one arm: %s", c.id, some(sorted(open)))
		}
	}
}

// judged reports whether a contract applies to a trial, whether or not it could be held against it.
func judged(row *evidence.Row) bool {
	_, ok := row.Outcomes[experiment.OutcomeConforms]
	return ok
}

// conformance blocks only on what is shown, so whatever is unknown counts in the candidate's favour here.
func (h *hearing) conformance() {
	for _, c := range h.candidates {
		var sum float64
		for _, row := range c.rows {
			if score, known := row.Metrics[experiment.MetricConformance]; row.Conduct != nil {
				sum += float64(h.Policy.Conformance.AtBest(row.Conduct))
			} else if known {
				sum += score
			} else {
				sum += 100
			}
		}
		if mean := sum / float64(len(c.rows)); mean < h.Policy.Conformance.Min {
			h.applies("Mend what lowers it, which `ablate report --json` gives by dimension, or lower conformance.min in the policy",
				"The conformance of %s is at most %.4g, and the policy asks for %.4g", c.id, mean, h.Policy.Conformance.Min)
		}
	}
}

func (h *hearing) unsettledRules() {
	for _, c := range h.candidates {
		var unknown, unseen []string
		for _, row := range c.rows {
			if row.Conduct != nil {
				for _, f := range row.Conduct.Unknown {
					unknown = append(unknown, cmp.Or(f.Rule, f.Code)+" in "+row.Task)
				}
			} else if judged(row) && row.Status == evidence.Error {
				unseen = append(unseen, fmt.Sprint(row.Task, "/", row.Repeat))
			}
		}
		if unknown != nil {
			h.applies("Have each task exercise the rule, or exempt it there; `ablate report` says what evidence is lacking",
				"Nothing shows whether %s kept the rule %s", c.id, some(sorted(unknown)))
		}
		if unseen != nil {
			h.applies("Resume the run, which tries them again", "The conduct of %s is unknown in the trials that ended in errors: %s", c.id, some(sorted(unseen)))
		}
	}
}

// required returns the tasks of must_pass that a candidate never passed: those that failed every repeat, and the others.
func (h *hearing) required(c candidate) (failed, open []string) {
	type tally struct{ due, passed, failed int }
	tasks := map[string]*tally{}
	for _, row := range c.rows {
		if !experiment.MatchesTask(row.Task, h.Policy.MustPass...) {
			continue
		}
		t := cmp.Or(tasks[row.Task], &tally{})
		tasks[row.Task] = t
		switch t.due++; row.Status {
		case evidence.Passed:
			t.passed++
		case evidence.Failed:
			t.failed++
		}
	}
	for _, task := range slices.Sorted(maps.Keys(tasks)) {
		if t := tasks[task]; t.failed == t.due {
			failed = append(failed, task)
		} else if t.passed == 0 {
			open = append(open, task)
		}
	}
	return failed, open
}

func (h *hearing) mustPass() {
	for _, c := range h.candidates {
		if failed, _ := h.required(c); failed != nil {
			h.applies("Mend the change until each passes at least once", "The arm %s failed every repeat of a task that must pass: %s", c.id, some(failed))
		}
	}
}

func (h *hearing) unsettledTasks() {
	for _, pattern := range h.Policy.MustPass {
		if !slices.ContainsFunc(h.table.Rows, func(row evidence.Row) bool { return experiment.MatchesTask(row.Task, pattern) }) {
			h.applies("Add the task to the experiment, or correct must_pass in the policy", "The run has no task %s, which must pass", pattern)
		}
	}
	for _, c := range h.candidates {
		if _, open := h.required(c); open != nil {
			h.applies("Resume the run", "The arm %s has no pass yet, and not every result, in a task that must pass: %s", c.id, some(open))
		}
	}
}
