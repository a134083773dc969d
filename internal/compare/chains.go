package compare

import (
	"math"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// chains maps each task whose trials start from another's to that task. Such a trial is not independent of its parent, so
// a chain is scheduled, cut and compared as one.
type chains map[string]string

func (c chains) note(row *evidence.Row) {
	if row.From != "" {
		c[row.Task] = row.From
	}
}

// first returns the task with which a task's chain begins.
func (c chains) first(task string) string {
	for range len(c) { // which ends a cycle too
		parent, ok := c[task]
		if !ok {
			break
		}
		task = parent
	}
	return task
}

// A unit is one repeat of a chain, or of a task that is in none. It has a pair for each task, or nils where there is none.
type unit [][2]*evidence.Row

// unitsOf groups the pairs of each task by chain, and then by repeat.
func unitsOf(tasks [][][2]*evidence.Row) (all [][]unit) {
	c := chains{}
	for row := range trials(tasks...) {
		c.note(row)
	}
	var firsts []string
	members := map[string][][][2]*evidence.Row{}
	for _, task := range tasks {
		first := c.first(task[0][0].Task)
		if members[first] == nil {
			firsts = append(firsts, first)
		}
		members[first] = append(members[first], task)
	}
	for _, first := range firsts {
		var repeats []int
		for _, rows := range slices.Concat(members[first]...) {
			repeats = append(repeats, rows[0].Repeat)
		}
		repeats = slices.Compact(slices.Sorted(slices.Values(repeats)))
		units := slices.Collect(slices.Chunk(make(unit, len(repeats)*len(members[first])), len(members[first])))
		for part, task := range members[first] {
			for _, rows := range task {
				i, _ := slices.BinarySearch(repeats, rows[0].Repeat)
				units[i][part] = rows
			}
		}
		all = append(all, units)
	}
	return all
}

// parts lists the tasks of a chain that have a metric.
func parts(chain []unit, metric string) (have []int) {
	for part := range chain[0] {
		var measured, graded bool
		for _, u := range chain {
			if rows := u[part]; rows[0] != nil {
				measured, graded = measured || measures(metric, rows), graded || rows[0].Status.Graded() || rows[1].Status.Graded()
			}
		}
		// Only a grade shows that a task has no such tally.
		if measured || !graded && experiment.TotalOf(metric) != "" {
			have = append(have, part)
		}
	}
	return have
}

// read sums a cost over some parts, or averages an outcome. It is not known if that of any part is not.
func (u unit) read(parts []int, metric string, read reading) (pair stats.Pair) {
	join := func(a, b float64) float64 { return a + b }
	if metric == experiment.MetricComplexityMax {
		join = math.Max
	}
	for _, part := range parts {
		if u[part][0] == nil {
			return stats.Pair{Baseline: math.NaN(), Candidate: math.NaN()}
		}
		pair.Baseline, pair.Candidate = join(pair.Baseline, read(u[part][0], metric)), join(pair.Candidate, read(u[part][1], metric))
	}
	if len(parts) > 1 && !experiment.IsCost(metric) {
		pair.Baseline, pair.Candidate = pair.Baseline/float64(len(parts)), pair.Candidate/float64(len(parts))
	}
	return pair
}

// chained reports whether any of the pairing's units has more than one task.
func (p *pairing) chained() bool { return len(p.chains) < len(p.tasks) }
