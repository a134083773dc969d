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

// A grid has a line for each task and a cell for each arm, with the tasks that flipped first.
type grid struct {
	Arms    []string
	Lines   []*line
	Flipped int

	run     int
	table   *evidence.Table
	columns map[string]int
	// A candidate is shown beside its baseline, and a baseline beside one of its candidates.
	baselines  map[int]int
	candidates map[int][]int
	tasks      map[string]*line
	linked     []int // the rows that links outside the grid open
}

type line struct {
	Task    string
	Cells   []cell
	Flipped bool

	worst, spread, trouble float64
}

type cell struct {
	Passes, Fails, Others string // a mark for each trial
	Count, Aside          string
	Flip, Link            string

	rows                   []int // of the table, by repeat
	passed, graded, costed int
	score, tokens          float64 // summed
	scored, measured       int
	pastCut                int    // which count in none of those
	pair                   [2]int // the rows that its link opens; -1 for none
}

// mostMarks is the most trials of a cell that each get a mark.
const mostMarks = 10

func newGrid(run int, t *evidence.Table, comparisons []compare.Comparison) *grid {
	g := &grid{run: run, table: t, columns: map[string]int{}, baselines: map[int]int{}, candidates: map[int][]int{}, tasks: map[string]*line{}}
	for i, arm := range t.Arms {
		g.Arms, g.columns[arm.ID] = append(g.Arms, arm.ID), i
	}
	for _, c := range comparisons {
		baseline, candidate := g.columns[c.Baseline], g.columns[c.Candidate]
		g.baselines[candidate], g.candidates[baseline] = baseline, append(g.candidates[baseline], candidate)
	}
	for i, pastCut := range compare.PastCut(t) {
		row := &t.Rows[i]
		if g.tasks[row.Task] == nil {
			g.tasks[row.Task] = &line{Task: row.Task, Cells: make([]cell, len(t.Arms))}
			g.Lines = append(g.Lines, g.tasks[row.Task])
		}
		g.tasks[row.Task].Cells[g.columns[row.Arm]].add(i, row, pastCut)
	}
	for _, l := range g.Lines {
		for arm := range l.Cells {
			slices.SortFunc(l.Cells[arm].rows, func(a, b int) int { return t.Rows[a].Repeat - t.Rows[b].Repeat })
		}
		for arm := range l.Cells {
			g.finish(l, arm)
		}
		if l.Flipped {
			g.Flipped++
		}
	}
	slices.SortFunc(g.Lines, func(a, b *line) int {
		return cmp.Or(cmp.Compare(math.Abs(b.worst), math.Abs(a.worst)), cmp.Compare(a.worst, b.worst), cmp.Compare(b.spread, a.spread),
			cmp.Compare(b.trouble, a.trouble), cmp.Compare(a.Task, b.Task))
	})
	return g
}

func ran(row *evidence.Row) bool {
	return row.Status != evidence.NotRun && row.Status != evidence.Skipped
}

func (c *cell) add(i int, row *evidence.Row, pastCut bool) {
	if !ran(row) {
		return
	}
	if c.rows = append(c.rows, i); pastCut {
		c.pastCut++
		return
	}
	if row.Status.Graded() {
		c.graded++
	}
	if row.Status.Measured() {
		c.costed++
	}
	if row.Status == evidence.Passed {
		c.passed++
	}
	if row.Score != nil {
		c.score, c.scored = c.score+*row.Score, c.scored+1
	}
	if tokens, known := row.Metrics[experiment.MetricTokens]; known && row.Status.Measured() {
		c.tokens, c.measured = c.tokens+tokens, c.measured+1
	}
}

func (c *cell) rate() float64 { return float64(c.passed) / float64(c.graded) }

// metered reports whether the tokens of all its trials are known.
func (c *cell) metered() bool { return c.measured == c.costed && c.tokens > 0 }

// change is the difference in pass rate from another cell, or 0 if either has none.
func (c *cell) change(from *cell) float64 {
	if c.graded == 0 || from.graded == 0 {
		return 0
	}
	return float64(c.passed*from.graded-from.passed*c.graded) / float64(c.graded*from.graded) // so that equal changes tie
}

func (g *grid) finish(l *line, arm int) {
	c := &l.Cells[arm]
	if len(c.rows) == 0 {
		return
	}
	c.describe(g.table)
	l.trouble += float64(len(c.rows)-c.passed-c.pastCut) / float64(len(c.rows))
	if b, ok := g.baselines[arm]; ok {
		baseline := &l.Cells[b]
		change := c.change(baseline)
		if change != 0 {
			l.Flipped, c.Flip = true, map[bool]string{true: "up", false: "down"}[change > 0]
		}
		if math.Abs(change) > math.Abs(l.worst) || change == -math.Abs(l.worst) {
			l.worst = change
		}
		if c.scored > 0 && baseline.scored > 0 {
			l.spread = max(l.spread, math.Abs(c.score/float64(c.scored)-baseline.score/float64(baseline.scored)))
		}
	}
	left, right := g.sides(l, arm)
	c.pair = g.telling(left, right)
	c.Link = g.link(c.pair, nil)
}

func (c *cell) describe(t *evidence.Table) {
	others := len(c.rows) - c.graded - c.pastCut
	if len(c.rows) <= mostMarks {
		c.Passes, c.Fails, c.Others = strings.Repeat("✓", c.passed), strings.Repeat("✗", c.graded-c.passed), strings.Repeat("?", others)
	}
	var asides []string
	if c.graded > 0 {
		c.Count = fmt.Sprintf("%d/%d", c.passed, c.graded)
	}
	if c.scored > 0 && math.Abs(c.score/float64(c.scored)-c.rate()) > 1e-9 {
		asides = append(asides, "score "+prose.Percent(c.score/float64(c.scored)))
	}
	if c.metered() {
		asides = append(asides, prose.Amount(experiment.MetricTokens, c.tokens/float64(c.measured))+" tokens")
	}
	if others > 0 {
		asides = append(asides, fmt.Sprint(others, " with no outcome"))
	}
	if c.pastCut > 0 {
		asides = append(asides, fmt.Sprint(c.pastCut, " past the budget's cut"))
	}
	if slices.ContainsFunc(c.rows, func(i int) bool { return len(t.Rows[i].Findings) > 0 }) {
		asides = append(asides, "findings")
	}
	c.Aside = strings.Join(asides, " · ")
}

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

// Long reports whether the n-th line waits until it is asked for, which lets a large page open at once.
func (g *grid) Long(n int) bool { return n >= 20 }

// Cut reports whether any line does.
func (g *grid) Cut() bool { return g.Long(len(g.Lines) - 1) }
