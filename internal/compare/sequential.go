package compare

import (
	"cmp"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// latch goes through the pairs in scheduled order, as the stopping rule does. A run finishes the round in which an
// e-value reaches its threshold, and what was shown then stands, though the rest of the round may lower it again.
func (j *judge) latch(f *finding, p *pairing, read reading, e *stats.Estimate) {
	rule := stats.Rule{Alpha: j.alpha, Margin: f.Margin, Round: len(f.sample)}
	if f.Margin == 0 {
		rule.Gain = j.goal.Gain
	}
	stop, _ := rule.Stop(p.scheduled(j.table, f.Metric, read))
	switch f.SettledAfter, f.futile = stop.Pairs, stop.Futile; stop.Verdict {
	case stats.Improved:
		e.PUp = min(e.PUp, stop.P)
	case stats.Regressed:
		e.PDown = min(e.PDown, stop.P)
	}
}

// scheduled reads a metric from the units, in the order of their first rows in the table.
func (p *pairing) scheduled(t *evidence.Table, metric string, read reading) (pairs []stats.Pair) {
	byCandidate := make(map[*evidence.Row]*stats.Pair, p.pairs)
	for _, chain := range p.chains {
		if have := parts(chain, metric); have != nil {
			for _, u := range chain {
				pair := u.read(have, metric, read)
				for _, rows := range u {
					byCandidate[rows[1]] = &pair
				}
			}
		}
	}
	taken := make(map[*stats.Pair]bool, p.units)
	for i := range t.Rows {
		if pair := byCandidate[&t.Rows[i]]; pair != nil && !taken[pair] {
			pairs, taken[pair] = append(pairs, *pair), true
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
