package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// mostK is where the lists of pass@k and pass^k end.
const mostK = 100

// A side is one arm's trials, sorted by whether they count.
type side struct {
	id string
	// counted holds the graded and the missing trials by task and repeat, so that no figure depends on the rows' order.
	counted []*evidence.Row
	invalid []*evidence.Row

	skipped, notRun, pastCut int
}

// BySlot orders the trials of one arm by task and repeat.
func BySlot(a, b *evidence.Row) int {
	return cmp.Or(strings.Compare(a.Task, b.Task), a.Repeat-b.Repeat)
}

func sortTrials(t *evidence.Table) (map[string]*side, error) {
	sides := make(map[string]*side, len(t.Arms))
	for _, arm := range t.Arms {
		sides[arm.ID] = &side{id: arm.ID}
	}
	for _, arm := range t.Arms {
		if arm.Baseline != "" && (sides[arm.Baseline] == nil || arm.Baseline == arm.ID) {
			return nil, fmt.Errorf("%s: the baseline of arm %q, %q, is not another of its arms", t.Name, arm.ID, arm.Baseline)
		}
	}
	cut := PastCut(t)
	for i := range t.Rows {
		row := &t.Rows[i]
		s := sides[row.Arm]
		switch {
		case s == nil:
			return nil, fmt.Errorf("%s: task %q has a trial of %q, which is not one of its arms", t.Name, row.Task, row.Arm)
		case row.Status == evidence.Skipped:
			s.skipped++
		case row.Status == evidence.NotRun:
			s.notRun++
		case row.Status == evidence.Invalid:
			s.invalid = append(s.invalid, row)
		case cut[i]:
			s.pastCut++
		default:
			s.counted = append(s.counted, row)
		}
	}
	for _, arm := range t.Arms {
		rows := sides[arm.ID].counted
		slices.SortFunc(rows, BySlot)
		for i := 1; i < len(rows); i++ {
			if BySlot(rows[i-1], rows[i]) == 0 {
				return nil, fmt.Errorf("%s: arm %q has trial %d of task %q twice", t.Name, arm.ID, rows[i].Repeat, rows[i].Task)
			}
		}
	}
	return sides, nil
}

// Blocks numbers each row by its block, the trials of one task or chain and repeat in one cell, in scheduled order.
func Blocks(t *evidence.Table) []int {
	type block struct {
		task, cell string
		repeat     int
	}
	cells := make(map[string]string, len(t.Arms))
	for _, arm := range t.Arms {
		cells[arm.ID] = strings.Join(arm.Cell, "\x00")
	}
	seen, c := map[block]int{}, chains{}
	for i := range t.Rows {
		c.note(&t.Rows[i])
	}
	numbers := make([]int, len(t.Rows))
	for i, row := range t.Rows {
		b := block{c.first(row.Task), cells[row.Arm], row.Repeat}
		n, ok := seen[b]
		if !ok {
			n, seen[b] = len(seen), len(seen)
		}
		numbers[i] = n
	}
	return numbers
}

// PastCut marks the rows from the first block that a budget left incomplete. A budget cuts long trials first, so the
// trials that finished beyond that point are not a fair sample.
func PastCut(t *evidence.Table) []bool {
	cut := make([]bool, len(t.Rows))
	if t.State != evidence.BudgetCut {
		return cut
	}
	blocks, first := Blocks(t), len(t.Rows)
	for i, row := range t.Rows {
		if row.Cut() {
			first = min(first, blocks[i])
		}
	}
	for i := range cut {
		cut[i] = blocks[i] >= first
	}
	return cut
}

var limits = []string{
	evidence.ReasonTimeout, evidence.ReasonTurnLimit, evidence.ReasonTokenLimit,
	evidence.ReasonMemoryLimit, evidence.ReasonWorkspaceLimit, evidence.ReasonStalled,
}

// Limited reports whether a limit stopped the trial, which was then graded as it stood.
func Limited(row *evidence.Row) bool {
	return row.Status.Graded() && slices.Contains(limits, row.Reason)
}

func (s *side) describe() Arm {
	a := Arm{Invalid: len(s.invalid), Skipped: s.skipped, NotRun: s.notRun, PastCut: s.pastCut, Means: map[string]float64{}, Partial: map[string]int{}}
	var tasks []stats.Tally
	var task string
	counts := map[string]float64{}
	add := func(name string, v *float64) {
		if v != nil {
			a.Means[name] += *v
			counts[name]++
		}
	}
	for _, row := range s.counted {
		if !row.Status.Measured() {
			a.Missing++
			continue
		}
		for name, v := range row.Metrics {
			add(name, &v)
		}
		if row.Status == evidence.NoOutcome {
			a.NoOutcome++
			continue
		}
		if a.Trials == 0 || row.Task != task {
			task, tasks = row.Task, append(tasks, stats.Tally{})
		}
		tally := &tasks[len(tasks)-1]
		a.Trials++
		tally.Trials++
		if row.Status == evidence.Passed {
			a.Passed++
			tally.Passes++
		}
		if Limited(row) {
			a.Limited++
		}
		add(experiment.MetricScore, row.Score)
		for name, v := range row.Outcomes {
			add(name, v)
		}
	}
	if read := a.Means[experiment.MetricCacheRead]; counts[experiment.MetricCacheRead] > 0 && counts[experiment.MetricCacheRead] == counts[experiment.MetricTokensIn] {
		a.CacheHitRate = finite(read / (read + a.Means[experiment.MetricTokensIn] + a.Means[experiment.MetricCacheCreation]))
	}
	for name, n := range counts {
		if a.Means[name] /= n; int(n) < a.Trials+a.NoOutcome && experiment.IsCost(name) {
			a.Partial[name] = int(n)
		}
	}
	a.Lower, a.Upper = stats.Wilson(a.Passed, a.Trials, stats.Alpha)
	a.PassAtK, a.PassHatK = stats.PassK(tasks, mostK)
	return a
}
