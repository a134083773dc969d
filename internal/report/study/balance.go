package study

import (
	"math"
	"slices"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

type ledgers map[*Source]map[evidence.Account]*evidence.Tally

// audit says if a trial's tokens are not all known from the provider's own counts.
func (l ledgers) audit(a *arm, row *evidence.Row, r *reasons) {
	tokens, counted := row.Metrics[experiment.MetricTokens]
	slot := a.slot(row)
	switch account := l[a.source][evidence.Account{Slot: slot, Attempt: a.source.stamps[slot].attempt}]; {
	case account != nil && account.Estimated > 0:
		r.add("tokens_estimated", "Some usage of %s was never reported, and the ledger has an estimate", row.Slot())
	case !counted:
		r.add("tokens_unknown", "The tokens of %s are not known", row.Slot())
	case account == nil || float64(account.Tokens) != tokens:
		r.add("tokens_unmetered", "The run's ledger does not bear out the tokens of %s", row.Slot())
	}
}

// A scale weighs one candidate against its baseline.
type scale struct {
	ledgers ledgers
	arms    [2]*arm
	metrics []string
	drift   reasons
}

// value gives NaN for what is not known.
func value(row *evidence.Row, metric string) float64 {
	v, ok := row.Metrics[metric]
	switch {
	case row.Status == evidence.Error:
	case metric == experiment.MetricPassed && row.Status.Graded():
		return map[bool]float64{true: 1}[row.Status == evidence.Passed]
	case metric == experiment.MetricScore && row.Score != nil:
		return *row.Score
	case metric == hardFailures && (row.Conduct != nil || row.Findings != nil):
		return float64(len(row.Findings))
	case row.Outcomes[metric] != nil:
		return *row.Outcomes[metric]
	case ok:
		return v
	}
	return math.NaN()
}

func (s scale) task(pairs [][2]*evidence.Row) TaskBalance {
	t := TaskBalance{Task: pairs[0][0].Task, SideEffects: []Citation{}}
	t.Balance = Balance{Pairs: len(pairs), Reasons: slices.Clone(s.drift), Metrics: map[string]Means{}}
	for _, rows := range pairs {
		for side, row := range rows {
			if !row.Status.Graded() {
				t.Reasons.add("missing", "The trial %s has no outcome", row.Slot())
			} else {
				s.ledgers.audit(s.arms[side], row, &t.Reasons)
			}
			for _, f := range findings(row) {
				if f.Code == contract.SideEffect {
					t.SideEffects = append(t.SideEffects, Citation{row.Slot().String(), f.Events})
				}
			}
		}
	}
	for _, metric := range slices.Concat(s.metrics, waste) {
		var values [][2]float64
		for _, rows := range pairs {
			values = append(values, [2]float64{value(rows[0], metric), value(rows[1], metric)})
		}
		t.measure(metric, values)
	}
	s.weigh(&t.Balance)
	return t
}

func (s scale) overall(tasks []TaskBalance) Balance {
	b := Balance{Reasons: slices.Clone(s.drift), Metrics: map[string]Means{}}
	if len(tasks) == 0 {
		b.Reasons.add("no_pairs", "No task has a result in both arms")
	}
	for _, t := range tasks {
		b.Pairs += t.Pairs
		for _, r := range t.Reasons {
			if r.Code != compare.ReasonFloor {
				b.Reasons.add(r.Code, "%s", r.Detail)
			}
		}
	}
	orNaN := func(v *float64) float64 {
		if v == nil {
			return math.NaN()
		}
		return *v
	}
	for _, metric := range slices.Concat(s.metrics, waste) {
		var values [][2]float64
		for _, t := range tasks {
			// Only a named outcome may belong to some of the tasks alone.
			if m, ok := t.Metrics[metric]; ok || experiment.IsCost(metric) || slices.Contains(weighed, metric) || slices.Contains(waste, metric) {
				values = append(values, [2]float64{orNaN(m.Baseline), orNaN(m.Candidate)})
			}
		}
		b.measure(metric, values)
	}
	s.weigh(&b)
	return b
}

// measure enters the means of a metric, if any of its values is known.
func (b *Balance) measure(metric string, values [][2]float64) {
	var sums [2]float64
	for _, v := range values {
		if sums[0], sums[1] = sums[0]+v[0], sums[1]+v[1]; !math.IsNaN(v[0]) || !math.IsNaN(v[1]) {
			b.Metrics[metric] = Means{}
		}
	}
	mean := func(sum float64) *float64 {
		if math.IsNaN(sum) || math.IsInf(sum, 0) {
			return nil
		}
		return new(sum / float64(len(values)))
	}
	if _, ok := b.Metrics[metric]; ok {
		b.Metrics[metric] = Means{mean(sums[0]), mean(sums[1]), mean(sums[1] - sums[0])}
	}
}

func (s scale) weigh(b *Balance) {
	b.Better, b.Worse = []string{}, []string{}
	for _, metric := range s.metrics {
		m, has := b.Metrics[metric]
		if m.Delta == nil {
			if len(b.Reasons) == 0 && (has || metric == experiment.MetricWallSeconds) {
				b.Reasons.add("metric_unknown", "Some trials lack %s", metric)
			}
			continue
		}
		gain, slack := *m.Delta, 1e-9
		if experiment.IsCost(metric) || metric == hardFailures {
			gain = -gain
		}
		if metric == experiment.MetricWallSeconds { // no two trials take the same time
			slack = max(1, 0.1*max(*m.Baseline, *m.Candidate))
		}
		if gain > slack {
			b.Better = append(b.Better, metric)
		} else if gain < -slack {
			b.Worse = append(b.Worse, metric)
		}
	}
	passed := b.Metrics[experiment.MetricPassed]
	if passed.Delta != nil && *passed.Baseline+*passed.Candidate == 0 && !slices.Contains(slices.Concat(b.Better, b.Worse), experiment.MetricScore) {
		b.Reasons.add(compare.ReasonFloor, "Neither arm passed, and to give up sooner is no saving")
	}
	switch {
	case len(b.Reasons) > 0:
		b.Dominance = Incomparable
	case len(b.Better) > 0 && len(b.Worse) == 0:
		b.Dominance = CandidateDominates
	case len(b.Worse) > 0 && len(b.Better) == 0:
		b.Dominance = BaselineDominates
	default:
		b.Dominance = Tradeoff
	}
}
