package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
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

	rows                      []int // of the table, by repeat
	passed, graded, costed    int
	score, tokens             float64 // summed
	scored, measured, invalid int
	pastCut                   int    // which count in none of those
	pair                      [2]int // the rows that its link opens; -1 for none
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
	if row.Status == evidence.Invalid {
		c.invalid++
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
	for i, n := range []int{others - c.invalid - (c.costed - c.graded), c.invalid, c.costed - c.graded} {
		if n > 0 {
			asides = append(asides, fmt.Sprint(n, []string{" missing", " invalid", " with no outcome"}[i]))
		}
	}
	if c.pastCut > 0 {
		asides = append(asides, fmt.Sprint(c.pastCut, " past the budget's cut"))
	}
	if slices.ContainsFunc(c.rows, func(i int) bool { return len(t.Rows[i].Findings) > 0 }) {
		asides = append(asides, "findings")
	}
	c.Aside = strings.Join(asides, " · ")
}

// Long reports whether the n-th line waits until it is asked for, which lets a large page open at once.
func (g *grid) Long(n int) bool { return n >= 20 }

// Cut reports whether any line does.
func (g *grid) Cut() bool { return g.Long(len(g.Lines) - 1) }
