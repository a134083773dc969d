package web

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/report/prose"
)

// sides returns the rows of the baseline and of the candidate, one of which is this arm.
func (g *grid) sides(l *line, arm int) (left, right []int) {
	own := &l.Cells[arm]
	if b, ok := g.baselines[arm]; ok {
		return l.Cells[b].rows, own.rows
	}
	if others := g.candidates[arm]; others != nil {
		return own.rows, l.Cells[slices.MaxFunc(others, func(a, b int) int {
			return cmp.Compare(math.Abs(l.Cells[a].change(own)), math.Abs(l.Cells[b].change(own)))
		})].rows
	}
	// An arm that is in no comparison has its passes set against its failures.
	for _, i := range own.rows {
		if g.table.Rows[i].Status == evidence.Passed {
			left = append(left, i)
		} else {
			right = append(right, i)
		}
	}
	return left, right
}

// telling picks the two trials that say most: a pass and a failure the way that the cells differ, or else the worst of each.
func (g *grid) telling(left, right []int) [2]int {
	merit := func(i int) float64 {
		row := &g.table.Rows[i]
		if !row.Status.Graded() {
			return 0.999 // after every failure
		}
		if row.Status == evidence.Passed {
			return 1 - 0.0001*float64(min(1, len(row.Findings)))
		}
		return 0.99 * *cmp.Or(row.Score, new(0.0))
	}
	byMerit := func(a, b int) int { return cmp.Compare(merit(a), merit(b)) }
	mean := func(rows []int) (total float64) {
		for _, i := range rows {
			total += merit(i) / float64(len(rows))
		}
		return total
	}
	pick := func(rows, others []int) int {
		switch {
		case len(rows) == 0:
			return -1
		case len(others) > 0 && mean(rows) > mean(others)+1e-9:
			return slices.MaxFunc(rows, byMerit)
		}
		return slices.MinFunc(rows, byMerit)
	}
	return [2]int{pick(left, right), pick(right, left)}
}

// link is the address that opens two trials. It names them by arm and repeat, so that it outlasts a run's growth.
func (g *grid) link(pair [2]int, more url.Values) string {
	values := url.Values{"task": {g.table.Rows[max(pair[0], pair[1])].Task}}
	for side, name := range []string{"a", "b"} {
		if i := pair[side]; i >= 0 {
			values.Set(name, g.table.Rows[i].Arm+"/"+strconv.Itoa(g.table.Rows[i].Repeat))
		}
	}
	if g.run > 0 {
		values.Set("run", strconv.Itoa(g.run))
	}
	return strings.TrimSuffix("#"+values.Encode()+"&"+more.Encode(), "&")
}

// beside returns a row on its own side of a pair, and that side's name.
func (g *grid) beside(i int) (pair [2]int, side string) {
	row := &g.table.Rows[i]
	l, arm := g.tasks[row.Task], g.columns[row.Arm]
	left, right := g.sides(l, arm)
	if slices.Contains(right, i) {
		return [2]int{g.telling(left, []int{i})[0], i}, "b"
	}
	return [2]int{i, g.telling([]int{i}, right)[1]}, "a"
}

// lead finds the task that moved most in the direction of the whole, or else the one whose tokens did.
func (g *grid) lead(c *compare.Comparison) *lead {
	if c == nil || len(g.Lines) == 0 {
		return nil
	}
	cells := func(l *line) (baseline, candidate *cell) {
		return &l.Cells[g.columns[c.Baseline]], &l.Cells[g.columns[c.Candidate]]
	}
	direction := math.Copysign(1, *cmp.Or(cmp.Or(c.Guardrail, &c.Effect).Delta, new(0.0))-1e-9)
	weight := func(l *line) (passes, tokens float64) {
		a, b := cells(l)
		if passes = b.change(a) * direction; passes < 0 {
			passes /= -1000
		}
		if a.metered() && b.metered() {
			tokens = math.Abs(b.tokens/float64(b.measured) - a.tokens/float64(a.measured))
		}
		return passes, tokens
	}
	l := slices.MaxFunc(g.Lines, func(x, y *line) int {
		xp, xt := weight(x)
		yp, yt := weight(y)
		return cmp.Or(cmp.Compare(xp, yp), cmp.Compare(xt, yt))
	})
	a, b := cells(l)
	if b.Link != "" {
		g.linked = append(g.linked, b.pair[:]...)
	}
	switch {
	case b.change(a) != 0:
		return &lead{l.Task, fmt.Sprintf("%s → %s passed", a.Count, b.Count), b.Link}
	case a.metered() && b.metered():
		mean := func(c *cell) string { return prose.Amount(experiment.MetricTokens, c.tokens/float64(c.measured)) }
		return &lead{l.Task, fmt.Sprintf("%s → %s tokens", mean(a), mean(b)), b.Link}
	}
	return nil
}
