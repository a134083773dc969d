package contract

import (
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// The marks of conformance.
const (
	CapP0 = 49
	CapP1 = 84
	// A trial passes from Passing, which a rule left unknown keeps it under, and fails under Failing.
	Passing = 85
	Failing = 70

	overBudget, wasteful = 45, 80
	wastedShare          = 0.2
)

// score gives each dimension that has a rule its mark. One with a broken rule scores nothing.
func (t *trace) score(waste map[string]float64) *evidence.Conduct {
	c := &evidence.Conduct{
		Idle: t.idle, Dimensions: map[string]int{whole: 100}, Findings: append([]evidence.Finding{}, t.findings...), Unknown: append([]evidence.Finding{}, t.unknowns...),
	}
	if !t.idle {
		c.Held, c.Statuses, c.Roles = t.held, t.given, []string{t.main}
		for _, e := range t.byType[evidence.EventHandoff] {
			c.Roles = append(c.Roles, e.To)
		}
	}
	for dimension, rules := range t.rules {
		if c.Dimensions[dimension] = 0; rules.broken == 0 {
			c.Dimensions[dimension] = 100 * rules.held / (rules.held + rules.unknown)
		}
	}
	c.Dimensions[efficiency] = t.efficiency(waste)
	if len(c.Findings) > 0 {
		c.Dimensions[whole] = 0
	}
	c.Conformance = DefaultMarks.Conformance(c)
	switch {
	case len(c.Findings) > 0 || t.idle:
		c.Verdict = evidence.ConductFail
	case len(c.Unknown) > 0:
		c.Verdict = evidence.ConductUnknown
	case c.Conformance < Failing:
		c.Verdict = evidence.ConductFail
	case c.Conformance < Passing || c.Dimensions[efficiency] == overBudget:
		c.Verdict = evidence.ConductWarning
	default:
		c.Verdict = evidence.ConductPass
	}
	return c
}

func (t *trace) efficiency(waste map[string]float64) int {
	b, tokens := t.contract.Rules.Budgets, t.Seal.Metrics[experiment.MetricTokens]
	switch {
	case b.TokenTotal > 0 && tokens > b.TokenTotal, b.WallClockSeconds > 0 && t.Seal.Metrics[experiment.MetricWallSeconds] > b.WallClockSeconds:
		return overBudget
	case waste[experiment.MetricWastedTokens] > wastedShare*tokens:
		return wasteful
	}
	return 100
}
