package study

import (
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/stats"
)

// Trials says how reliably each arm passes.
type Trials struct {
	Head
	K    []int       `json:"k" doc:"The numbers of trials that the lists are for."`
	Arms []ArmTrials `json:"arms"`
}

// ArmTrials has the means over an arm's tasks.
type ArmTrials struct {
	Arm string `json:"arm"`
	Chances
	Tasks []TaskTrials `json:"tasks"`
}

// TaskTrials has one task's figures.
type TaskTrials struct {
	Task string `json:"task"`
	Chances
}

// Chances are those of passing in several trials.
type Chances struct {
	Trials   int        `json:"trials" doc:"Graded trials."`
	Passed   int        `json:"passed"`
	Missing  int        `json:"missing" doc:"Trials lost to an error, or with no outcome. They are left out."`
	PassAtK  []*float64 `json:"pass_at_k" doc:"For each k, the chance that any of k trials passes. Null where a task has fewer."`
	PassHatK []*float64 `json:"pass_hat_k" doc:"The chance that all of them do."`
}

// NewTrials works out pass@k and pass^k. By default k runs from 1 to the number of repeats, or to 10.
func NewTrials(s *Source, ks []int) (*Trials, error) {
	counted, err := compare.Counted(s.Table)
	if err != nil {
		return nil, err
	}
	d, most := &Trials{Head: newHead("trials", s)}, 0
	for _, a := range s.Table.Arms {
		arm := tallyTasks(a.ID, counted[a.ID])
		for _, task := range arm.Tasks {
			if most = max(most, task.Trials); task.Trials == 0 && task.Missing > 0 {
				d.warn("Some tasks have no graded trial of %s, and its means are over the others.", a.ID)
			}
		}
		d.Arms = append(d.Arms, arm)
	}
	for _, row := range s.Table.Rows {
		if row.Status == evidence.Invalid {
			d.warn("Some trials of %s are invalid, and are left out.", row.Arm)
		}
	}
	if most == 0 {
		return nil, hint.With(fmt.Errorf("%s has no graded trial", s.Table.Name), "`ablate report` says what became of its trials")
	}
	for k := 1; len(ks) == 0 && k <= min(most, 10); k++ {
		d.K = append(d.K, k)
	}
	d.K = slices.Compact(slices.Sorted(slices.Values(append(d.K, ks...))))
	if d.K[0] < 1 || slices.Max(d.K) > most {
		return nil, hint.With(fmt.Errorf("k must be from 1 to %d, the most graded trials that a task has", most), "for a larger k, run with more --repeats")
	}
	for i := range d.Arms {
		arm := &d.Arms[i]
		var tallies []stats.Tally
		for j, task := range arm.Tasks {
			tally := stats.Tally{Trials: task.Trials, Passes: task.Passed}
			if arm.Tasks[j].fill(d.K, tally); tally.Trials > 0 {
				tallies = append(tallies, tally)
			}
		}
		arm.fill(d.K, tallies...)
	}
	return d, nil
}

// tallyTasks counts rows that are in order of task.
func tallyTasks(id string, rows []*evidence.Row) ArmTrials {
	arm := ArmTrials{Arm: id, Tasks: []TaskTrials{}}
	for i, row := range rows {
		if i == 0 || rows[i-1].Task != row.Task {
			arm.Tasks = append(arm.Tasks, TaskTrials{Task: row.Task})
		}
		arm.add(row)
		arm.Tasks[len(arm.Tasks)-1].add(row)
	}
	return arm
}

func (c *Chances) add(row *evidence.Row) {
	switch row.Status {
	case evidence.Passed:
		c.Trials, c.Passed = c.Trials+1, c.Passed+1
	case evidence.Failed:
		c.Trials++
	case evidence.Error, evidence.NoOutcome:
		c.Missing++
	}
}

func (c *Chances) fill(ks []int, tasks ...stats.Tally) {
	anyOf, allOf := stats.PassK(tasks, slices.Max(ks))
	c.PassAtK, c.PassHatK = make([]*float64, len(ks)), make([]*float64, len(ks))
	for i, k := range ks {
		if k <= len(anyOf) {
			c.PassAtK[i], c.PassHatK[i] = &anyOf[k-1], &allOf[k-1]
		}
	}
}

// Markdown implements [Document].
func (d *Trials) Markdown() string {
	p := d.begin("Trials")
	p.say("Each cell has pass@k, the chance that any of k trials passes, and then pass^k, the chance that all do. They describe these trials; ablate compare says which differences are more than chance.")
	header := "|Passed|Missing"
	for _, k := range d.K {
		header += fmt.Sprint("|k = ", k)
	}
	cells := func(name string, c Chances) []string {
		row := []string{name, fmt.Sprintf("%d/%d", c.Passed, c.Trials), fmt.Sprint(c.Missing)}
		for i, anyOf := range c.PassAtK {
			row = append(row, known(anyOf, func(v float64) string { return prose.Percent(v) + " / " + prose.Percent(*c.PassHatK[i]) }))
		}
		return row
	}
	var rows [][]string
	for _, arm := range d.Arms {
		rows = append(rows, cells(arm.Arm, arm.Chances))
	}
	p.table("Arm"+header, rows)
	for _, arm := range d.Arms {
		rows = nil
		for _, task := range arm.Tasks {
			rows = append(rows, cells(task.Task, task.Chances))
		}
		if rows != nil {
			p.Paragraph("## ", "The tasks of "+arm.Arm)
			p.table("Task"+header, rows)
		}
	}
	return d.end(p)
}
