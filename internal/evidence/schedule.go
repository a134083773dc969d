package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
)

// A Slot is a trial's place in a run.
type Slot struct {
	Task   string `json:"task"`
	Arm    string `json:"arm"`
	Repeat int    `json:"repeat"`
}

func (s Slot) String() string { return fmt.Sprintf("%s/%s/%d", s.Task, s.Arm, s.Repeat) }

// A Planned trial is a slot with its arm, and its task as that arm has it.
type Planned struct {
	Slot Slot
	Task *Task
	Arm  *Arm
	// Parent is the trial from whose work it starts, or nil.
	Parent *Planned
}

// listed is the schedule of a plan that names its slots.
func (p *Plan) listed() (trials []Planned) {
	tasks := make(map[string]*Task, len(p.Tasks))
	for i := range p.Tasks {
		tasks[p.Tasks[i].ID] = &p.Tasks[i]
	}
	for _, s := range p.Slots {
		if task, arm := tasks[s.Task], p.Arm(s.Arm); task != nil && arm != nil {
			trials = append(trials, Planned{Slot: s, Task: task, Arm: arm})
		}
	}
	return trials
}

// Schedule lists the trials in the order in which they start. Each round has every task once in each cell, in
// random order, and the arms of a task follow each other, in random order too. So neither drift nor a warm prompt
// cache favours an arm. Adding repeats, tasks or arms leaves the order of the others as it was. The tasks of a
// chain follow each other, each after its parent.
func (p *Plan) Schedule() []Planned {
	if len(p.Slots) > 0 {
		return p.listed()
	}
	type ranked struct {
		Planned
		chain, block, place uint64
		depth               int
	}
	rank := func(parts ...any) uint64 {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %q", p.Seed, parts))
		return binary.BigEndian.Uint64(sum[:])
	}
	trials := make([]Planned, 0, p.Repeats*len(p.Tasks)*len(p.Arms))
	tasks := make([][]*Task, len(p.Tasks))
	chains := make([][]*Task, len(p.Tasks))
	for t := range p.Tasks {
		chains[t] = p.Chain(&p.Tasks[t])
		for a := range p.Arms {
			tasks[t] = append(tasks[t], p.Tasks[t].In(&p.Arms[a]))
		}
	}
	for repeat := 1; repeat <= p.Repeats; repeat++ {
		var round []ranked
		for t, task := range p.Tasks {
			for a, arm := range p.Arms {
				n := fmt.Sprint(repeat)
				block := rank(n, task.ID, ArmID("", arm.Cell))
				r := ranked{Planned{Slot{task.ID, arm.ID, repeat}, tasks[t][a], &p.Arms[a], nil}, block, block, rank(n, task.ID, arm.ID), len(chains[t])}
				if r.depth > 1 {
					r.Parent, r.chain = p.At(r.Slot).Parent, rank(n, chains[t][0].ID, ArmID("", arm.Cell))
				}
				round = append(round, r)
			}
		}
		slices.SortFunc(round, func(a, b ranked) int {
			return cmp.Or(cmp.Compare(a.chain, b.chain), a.depth-b.depth, cmp.Compare(a.block, b.block), cmp.Compare(a.place, b.place))
		})
		for _, r := range round {
			trials = append(trials, r.Planned)
		}
	}
	return trials
}
