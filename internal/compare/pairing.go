package compare

import (
	"iter"
	"math"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// A pairing holds the trials that a baseline and a candidate have in common.
type pairing struct {
	baseline, candidate *side
	tasks               [][][2]*evidence.Row // the baseline's trial, then the candidate's
	chains              [][]unit             // the same trials, as they are compared

	pairs, units            int
	graded, passed, limited int // trials, over both arms
	noOutcome               int
}

func pair(baseline, candidate *side) *pairing {
	p := &pairing{baseline: baseline, candidate: candidate}
	var task string
	for a, b := baseline.counted, candidate.counted; len(a) > 0 && len(b) > 0; {
		order := BySlot(a[0], b[0])
		if order == 0 {
			if p.pairs == 0 || a[0].Task != task {
				task, p.tasks = a[0].Task, append(p.tasks, nil)
			}
			last := &p.tasks[len(p.tasks)-1]
			*last = append(*last, [2]*evidence.Row{a[0], b[0]})
			p.pairs++
		}
		if order <= 0 {
			a = a[1:]
		}
		if order >= 0 {
			b = b[1:]
		}
	}
	p.chains = unitsOf(p.tasks)
	for _, chain := range p.chains {
		p.units += len(chain)
	}
	for row := range trials(p.tasks...) {
		if row.Status.Graded() {
			p.graded++
		}
		if row.Status == evidence.Passed {
			p.passed++
		}
		if row.Status == evidence.NoOutcome {
			p.noOutcome++
		}
		if Limited(row) {
			p.limited++
		}
	}
	return p
}

func trials(tasks ...[][2]*evidence.Row) iter.Seq[*evidence.Row] {
	return func(yield func(*evidence.Row) bool) {
		for _, task := range tasks {
			for _, rows := range task {
				if !yield(rows[0]) || !yield(rows[1]) {
					return
				}
			}
		}
	}
}

func (p *pairing) invalid() []*evidence.Row {
	return slices.Concat(p.baseline.invalid, p.candidate.invalid)
}

func (p *pairing) allLimited() bool { return p.graded > 0 && p.limited == p.graded }

// dead reports whether nothing passed and no task's score varies. Scores are compared within a task, since an agent
// that does nothing can earn a different share of each task's checks.
func (p *pairing) dead() bool { return p.graded > 0 && p.passed == 0 && !p.scoresVary() }

func (p *pairing) scoresVary() bool {
	for _, task := range p.tasks {
		var first *float64
		for row := range trials(task) {
			switch {
			case !row.Status.Graded() || row.Score == nil:
			case first == nil:
				first = row.Score
			case *row.Score != *first:
				return true
			}
		}
	}
	return false
}

// outcomes lists the named outcomes and the tallies that any paired trial has.
func (p *pairing) outcomes() []string {
	var names []string
	for row := range trials(p.tasks...) {
		for name := range row.Outcomes {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		for name := range row.Metrics {
			// That of all the assertions is judged as the score.
			if name != experiment.MetricAssertionsPassed && !slices.Contains(names, name) && tallies(row, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// tallies reports whether a trial has a metric as a count of passes, beside their total. It is judged as that share.
func tallies(row *evidence.Row, metric string) bool {
	total := experiment.TotalOf(metric)
	passed, ok := row.Metrics[metric]
	return ok && total != "" && row.Metrics[total] > 0 && passed >= 0 && passed <= row.Metrics[total]
}

// graduated reports whether a trial may have any share of a metric, and not only all or none.
func graduated(metric string) bool {
	return metric == experiment.MetricScore || experiment.TotalOf(metric) != ""
}

// A reading takes a metric from a trial, and gives NaN where it is not known.
type reading func(row *evidence.Row, metric string) float64

func asGraded(row *evidence.Row, metric string) float64 {
	var v *float64
	switch {
	case !row.Status.Measured(), row.Status == evidence.NoOutcome && !experiment.IsCost(metric):
	case metric == experiment.MetricPassed && row.Status == evidence.Passed:
		return 1
	case metric == experiment.MetricPassed:
		return 0
	case metric == experiment.MetricScore:
		v = row.Score
	case experiment.IsCost(metric):
		if cost, ok := row.Metrics[metric]; ok {
			return cost
		}
	case tallies(row, metric):
		return row.Metrics[metric] / row.Metrics[experiment.TotalOf(metric)]
	case row.Reason == evidence.ReasonWorkspaceLimit && experiment.TotalOf(metric) != "":
		return 0 // every check has failed, with nothing counted
	default:
		v = row.Outcomes[metric]
	}
	if v == nil {
		return math.NaN()
	}
	return *v
}

// limitsFail is the other rule that a study might have fixed: whatever a limit stops has failed.
func limitsFail(row *evidence.Row, metric string) float64 {
	if Limited(row) {
		return 0
	}
	return asGraded(row, metric)
}

// measures reports whether a pair's task has a metric.
func measures(metric string, rows [2]*evidence.Row) bool {
	_, a := rows[0].Outcomes[metric]
	_, b := rows[1].Outcomes[metric]
	return a || b || tallies(rows[0], metric) || tallies(rows[1], metric) ||
		metric == experiment.MetricPassed || metric == experiment.MetricScore || experiment.IsCost(metric)
}

// sample reads a metric from every unit. A named outcome or a tally is read only from the tasks that have it.
func (p *pairing) sample(metric string, read reading) stats.Sample {
	s := make(stats.Sample, 0, len(p.chains))
	for _, chain := range p.chains {
		have := parts(chain, metric)
		if have == nil {
			continue
		}
		pairs := make([]stats.Pair, len(chain))
		for i, u := range chain {
			pairs[i] = u.read(have, metric, read)
		}
		s = append(s, pairs)
	}
	return s
}
