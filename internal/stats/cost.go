package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// FewestCostPairs is the smallest sample for which a ratio has an interval.
const FewestCostPairs = 6

// A Ratio is the candidate's cost over the baseline's.
type Ratio struct {
	Typical float64 // the geometric mean over pairs, with every task given the same weight
	Totals  float64 // the bill, in which a rare runaway counts in full
	Spread  float64 // the standard deviation of the pairs' log ratios

	// Bounded is false for too few pairs, or for pairs that all have one ratio. The rest then says nothing.
	Bounded      bool
	Lower, Upper float64
	PUp, PDown   float64
}

// CostRatio compares costs by a t interval on logarithms. The sample must have a pair, and only positive costs.
func CostRatio(s Sample, alpha float64) Ratio {
	r, n := describeRatio(s)
	if !r.Bounded {
		return r
	}
	return r.student(n-1, r.Spread/math.Sqrt(n), alpha)
}

func (r Ratio) student(df, stderr, alpha float64) Ratio {
	t := math.Log(r.Typical) / stderr
	quantile := math.Sqrt(df * (1/mathext.InvRegIncBeta(df/2, 0.5, 2*alpha) - 1))
	return r.within(quantile*stderr, mathext.RegIncBeta(df/2, 0.5, df/(df+t*t))/2)
}

// effectPrecision tunes the anytime interval for costs to be narrowest near an effect of half a standard deviation.
// Any value keeps it valid.
const effectPrecision = 4

// AnytimeCostRatio is [CostRatio] for a sample whose size may have depended on its results. The e-value is the t
// statistic's likelihood ratio, averaged over a normal distribution of effect sizes.
func AnytimeCostRatio(s Sample, alpha float64) Ratio {
	r, n := describeRatio(s)
	radius := r.Spread * anytimeRadius(n, alpha)
	if r.Bounded = r.Bounded && !math.IsInf(math.Exp(radius), 1); !r.Bounded {
		return r
	}
	const c = effectPrecision
	variance, square := r.Spread*r.Spread*(n-1)/n, math.Pow(math.Log(r.Typical), 2)
	logE := math.Log(c/(n+c))/2 + n/2*math.Log((n+c)*(variance+square)/((n+c)*variance+c*square))
	return r.within(radius, min(1, math.Exp(-logE))/2)
}

// anytimeRadius is the distance from the mean, in standard deviations, at which the e-value reaches 1/(2·alpha).
func anytimeRadius(n, alpha float64) float64 {
	const c = effectPrecision
	a := math.Pow(4*alpha*alpha*c/(n+c), 1/n)
	if a*(n+c) <= c {
		return math.Inf(1)
	}
	return math.Sqrt((n - 1) / n * (n + c) * (1 - a) / (a*(n+c) - c))
}

func describeRatio(s Sample) (r Ratio, pairs float64) {
	logs, _ := s.weighted(func(p Pair) float64 { return math.Log(p.Candidate) - math.Log(p.Baseline) })
	centre, pairs := Mean(logs), float64(len(logs))
	var squares float64
	for _, y := range logs {
		squares += (y - centre) * (y - centre)
	}
	var total Pair
	for _, task := range s {
		for _, p := range task {
			total.Baseline += p.Baseline
			total.Candidate += p.Candidate
		}
	}
	spread := math.Sqrt(squares / max(1, pairs-1))
	return Ratio{
		Typical: math.Exp(centre), Totals: total.Candidate / total.Baseline, Spread: spread,
		Bounded: pairs >= FewestCostPairs && spread > tie, PUp: 1, PDown: 1,
	}, pairs
}

// within sets the interval from its radius in logarithms, and the p-values from the one on the side observed.
func (r Ratio) within(radius, p float64) Ratio {
	r.Lower, r.Upper = r.Typical*math.Exp(-radius), r.Typical*math.Exp(radius)
	r.PUp, r.PDown = max(smallestP, p), 1-p
	if r.Typical < 1 {
		r.PUp, r.PDown = r.PDown, r.PUp
	}
	return r
}
