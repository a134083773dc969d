package contract

import (
	"math"
	"slices"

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

// score weighs each dimension that has a rule alike. One with a broken rule scores nothing.
func (t *trace) score(waste map[string]float64) *evidence.Conduct {
	c := &evidence.Conduct{
		Dimensions: map[string]int{whole: 100}, Findings: append([]evidence.Finding{}, t.findings...), Unknown: append([]evidence.Finding{}, t.unknowns...),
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
	most := 100
	if len(c.Unknown) > 0 {
		most = Passing - 1
	}
	if len(c.Findings) > 0 {
		c.Dimensions[whole], most = 0, CapP1
	}
	if slices.ContainsFunc(c.Findings, func(f evidence.Finding) bool { return f.Severity == P0 }) {
		most = CapP0
	}
	var sum float64
	for _, score := range c.Dimensions {
		sum += float64(score)
	}
	c.Conformance = min(most, int(math.Round(sum/float64(len(c.Dimensions)))))
	if t.idle {
		c.Conformance = 0
	}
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
