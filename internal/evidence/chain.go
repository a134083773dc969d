package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/hint"
)

// From names the task on whose work another starts.
type From struct {
	Task      string `json:"task"`
	Reference bool   `json:"reference,omitempty" doc:"It starts from that task's reference, and not from its trials."`
	Hash      string `json:"hash" doc:"That task's; for a reference, with its solutions."`
}

// A Parent names the trial, of the same arm and repeat, from whose work another started.
type Parent struct {
	Task    string    `json:"task"`
	Run     string    `json:"run"`
	Attempt int       `json:"attempt"`
	Started time.Time `json:"started"`
}

// AsParent returns the name by which a later trial knows this one.
func (s *Seal) AsParent() *Parent { return &Parent{s.Task, s.Run, s.Attempt, s.Started} }

// ChildOf reports whether the trial started from another, which may be nil.
func (t *Trial) ChildOf(parent *Trial) bool {
	return parent != nil && t.Parent != nil && Hash(t.Parent) == Hash(parent.AsParent())
}

// Chained reports whether the task's trials start from those of another.
func (t *Task) Chained() bool { return t.From != nil && !t.From.Reference }

// HasReference reports whether a task, as an arm has it, has a reference solution.
func (t *Task) HasReference() bool { return t.Solution != nil || t.SolutionFiles != "" }

// Unfounded returns an error if the task starts from one that has no reference for a stack, which may be nil.
func (t *Task) Unfounded(stack *Stack) error {
	for e := t.Earlier; e != nil; e = e.Earlier {
		if e.In(&Arm{Setting: Setting{Stack: stack}}).HasReference() {
			continue
		}
		in, folder := "", "solution/"
		if stack != nil {
			in, folder = " in the stack "+stack.Name, "solutions/"+stack.Name+"/"
		}
		return hint.With(fmt.Errorf("task %s starts from %s, which has no reference%s", t.ID, e.ID, in),
			"give %s a %s; or run both tasks, without reference: true, so that each trial starts from an earlier one", e.ID, folder)
	}
	return nil
}

// Chain returns the tasks from whose trials one's start, the first of them first, and then that one.
func (p *Plan) Chain(t *Task) []*Task {
	chain := []*Task{t}
	for t.Chained() && len(chain) <= len(p.Tasks) { // a manifest from elsewhere may hold a cycle
		if t = p.Task(t.From.Task); t == nil {
			break
		}
		chain = slices.Insert(chain, 0, t)
	}
	return chain
}

// Units counts the tasks that are independent of each other. A chain is one.
func (p *Plan) Units() (n int) {
	for _, t := range p.Tasks {
		if !t.Chained() {
			n++
		}
	}
	return n
}

// At returns what is planned for a slot, or nil.
func (p *Plan) At(s Slot) (planned *Planned) {
	task, arm := p.Task(s.Task), p.Arm(s.Arm)
	if task == nil || arm == nil {
		return nil
	}
	for _, t := range p.Chain(task) {
		planned = &Planned{Slot{t.ID, s.Arm, s.Repeat}, t.In(arm), arm, planned}
	}
	return planned
}

// Inheritance returns the trial from which one is to start. Where there is none, it returns the reason why there can be
// none, or "" if the parent is still to be run or graded.
func (r *Run) Inheritance(p Planned) (parent *Trial, barred string, _ error) {
	t, err := r.Trial(*p.Parent)
	if err != nil {
		return nil, "", err
	}
	switch row := r.Row(*p.Parent, t); {
	case row.Status == NotRun:
		return nil, "", nil
	case !row.Status.Graded():
		return nil, orphaned(&row), nil
	case t.Reason == ReasonWorkspaceLimit || slices.Contains(t.Cut, ChangesFile):
		return nil, fmt.Sprintf("it starts from %s, whose changes were too large to keep", row.Task), nil
	}
	return t, "", nil
}

func orphaned(parent *Row) string {
	return fmt.Sprintf("it starts from %s, which has no result (%s)", parent.Task, cmp.Or(parent.Reason, string(parent.Status)))
}

// disinherit takes the result from each row whose parent has lost its own, as by a later grading.
func disinherit(schedule []Planned, rows []Row) {
	lost := map[Slot]*Row{}
	for i, p := range schedule {
		row := &rows[i]
		if p.Parent != nil && lost[p.Parent.Slot] != nil && row.Status.Graded() {
			row.Status, row.Reason, row.Detail, row.Score = Error, ReasonParent, orphaned(lost[p.Parent.Slot]), nil
			for name := range row.Outcomes {
				row.Outcomes[name] = nil
			}
		}
		if row.Status == Error || row.Status == Invalid {
			lost[p.Slot] = row
		}
	}
}
