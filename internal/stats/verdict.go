package stats

import (
	"cmp"
	"slices"
)

// A Verdict says what a sample shows about the candidate.
type Verdict string

// The verdicts, in the order in which they are tried.
const (
	Improved     Verdict = "improved"
	NoWorse      Verdict = "no_worse"
	Regressed    Verdict = "regressed"
	Inconclusive Verdict = "inconclusive" // which is no evidence that the arms are equal
)

// An Estimate is what a sample says about the candidate's mean outcome less the baseline's.
type Estimate struct {
	Pessimistic, Optimistic float64 // the difference under each filling; equal when nothing is missing
	Lower, Upper            float64
	PUp, PDown              float64
}

var noEvidence = Estimate{Lower: -1, Upper: 1, PUp: 1, PDown: 1}

// Fixed estimates from a sample whose size did not depend on its results.
func Fixed(s Sample, alpha float64) Estimate {
	if len(s) == 0 {
		return noEvidence
	}
	e := Size(s, alpha)
	e.PUp, e.PDown = Direction(s)
	return e
}

// Size is [Fixed] without the test of direction: both p-values are 1.
func Size(s Sample, alpha float64) Estimate {
	low, bound := s.differences(Pessimistic)
	high, _ := s.differences(Optimistic)
	e := noEvidence
	e.Pessimistic, e.Optimistic = Mean(low), Mean(high)
	e.Lower, e.Upper = clip(lowerBound(low, bound, alpha)), clip(-lowerBound(negated(high), bound, alpha))
	return e
}

// AcrossTasks bounds the difference on tasks in general, of which the sample's are taken to be a random draw.
func AcrossTasks(s Sample, alpha float64) (lower, upper float64) {
	low, high := make([]float64, len(s)), make([]float64, len(s))
	for t := range s {
		pessimistic, _ := s[t : t+1].differences(Pessimistic)
		optimistic, _ := s[t : t+1].differences(Optimistic)
		low[t], high[t] = Mean(pessimistic), Mean(optimistic)
	}
	return lowerBound(low, 1, alpha), -lowerBound(negated(high), 1, alpha)
}

// Rose reports whether the candidate is shown to be higher.
func (e Estimate) Rose() bool { return significant(e.PUp, Alpha) && e.Pessimistic > tie }

// Fell reports whether the candidate is shown to be lower, if only by less than the margin.
func (e Estimate) Fell() bool { return significant(e.PDown, Alpha) && e.Optimistic < -tie }

// Shown reports whether a p-value, once corrected, bears a claim.
func Shown(p float64) bool { return significant(p, Alpha) }

// significant asks for less than alpha. Small runs often give alpha exactly, as 1/20 times 1/2, and rounding must not
// decide those: they make no claim.
func significant(p, alpha float64) bool { return p < alpha*(1-1e-12) }

// Verdict judges the estimate. With a margin of zero, as when a gain is sought, it is never NoWorse.
func (e Estimate) Verdict(margin float64) Verdict {
	switch {
	case e.Rose():
		return Improved
	case margin > 0 && e.Lower > -margin:
		return NoWorse
	case e.Fell():
		return Regressed
	}
	return Inconclusive
}

// Holm adjusts p-values for their number, so that the chance of any false claim among them stays at alpha.
func Holm(p []float64) []float64 {
	order := make([]int, len(p))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(p[a], p[b]) })
	adjusted := make([]float64, len(p))
	var highest float64
	for rank, i := range order {
		highest = max(highest, float64(len(p)-rank)*p[i])
		adjusted[i] = min(1, highest)
	}
	return adjusted
}
