package compare

import (
	"cmp"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// latch goes through the pairs in scheduled order, as the stopping rule does. A run finishes the round in which an
// e-value reaches its threshold, and what was shown then stands, though the rest of the round may lower it again.
func (j *judge) latch(f *finding, p *pairing, read reading, e *stats.Estimate) {
	var pairs []stats.Pair
	for _, rows := range p.scheduled(j.table) {
		if measures(f.Metric, rows) {
			pairs = append(pairs, stats.Pair{Baseline: read(rows[0], f.Metric), Candidate: read(rows[1], f.Metric)})
		}
	}
	rule := stats.Rule{Alpha: j.alpha, Margin: f.Margin, Round: len(f.sample)}
	if f.Margin == 0 {
		rule.Gain = j.goal.Gain
	}
	stop, _ := rule.Stop(pairs)
	switch f.SettledAfter, f.futile = stop.Pairs, stop.Futile; stop.Verdict {
	case stats.Improved:
		e.PUp = min(e.PUp, stop.P)
	case stats.Regressed:
		e.PDown = min(e.PDown, stop.P)
	}
}

// scheduled returns the pairs in the order of the table's rows.
func (p *pairing) scheduled(t *evidence.Table) (pairs [][2]*evidence.Row) {
	byCandidate := make(map[*evidence.Row][2]*evidence.Row, p.pairs)
	for _, rows := range slices.Concat(p.tasks...) {
		byCandidate[rows[1]] = rows
	}
	for i := range t.Rows {
		if rows, ok := byCandidate[&t.Rows[i]]; ok {
			pairs = append(pairs, rows)
		}
	}
	return pairs
}

// Settled reports whether a run that may stop early has no use for another round of this comparison.
func (c *Comparison) Settled() bool {
	// An arm can reach an outcome by giving up on the task, and that must have its chance to show.
	if passing, ok := c.Outcomes[experiment.MetricPassed]; ok && (c.Verdict == Improved || c.Verdict == NoWorse) {
		return passing.Lower != nil && *passing.Lower > -cmp.Or(c.Margin, experiment.DefaultMargin)
	}
	switch {
	case c.Has(ReasonGuardrail) && c.Guardrail == nil, c.Has(ReasonNotReached):
		return true
	case c.Verdict != Inconclusive, c.Has(ReasonGainRuledOut), c.Has(ReasonFutile), c.Has(ReasonCostUnknown):
		return true
	case c.Has(ReasonFloor), c.Has(ReasonAllLimited):
		// The next task may yet pass. After as many ties as would settle a live suite, it is a dead one.
		return c.SettledAfter > 0 || c.Guardrail != nil && c.Guardrail.SettledAfter > 0
	}
	return false
}
