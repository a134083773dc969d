package stats

import (
	"math"
	"slices"
)

// stakes are the shares of its wealth that each of four gamblers bets on every pair.
var stakes = [...]float64{0.2, 0.4, 0.6, 0.8}

// A wealth is what the gamblers have won by betting that the mean exceeds some value, as logarithms. If it does not,
// their average, the e-value, ever reaches 1/alpha with a chance of at most alpha.
type wealth [len(stakes)]float64

// bet settles n equal differences x, which lie in [-bound, bound], against a mean of m.
func (w *wealth) bet(x, m, bound, n float64) {
	if x == m {
		return
	}
	for i, stake := range stakes {
		w[i] += n * math.Log1p(stake*(x-m)/(bound+m))
	}
}

func (w *wealth) logE() float64 {
	most := slices.Max(w[:])
	var sum float64
	for _, v := range w {
		sum += math.Exp(v - most)
	}
	return most + math.Log(sum/float64(len(w)))
}

// logE is the logarithm of the e-value against a mean of at most m. Equal neighbours are settled together.
func logE(values []float64, bound, m float64) float64 {
	var w wealth
	for start, end := 0, 0; start < len(values); start = end {
		for end++; end < len(values) && values[end] == values[start]; {
			end++
		}
		w.bet(values[start], m, bound, float64(end-start))
	}
	return w.logE()
}

// Anytime estimates from a sample whose size may have depended on its results. It pays for that with a wider
// interval than [Fixed]. The p-values are the reciprocals of the e-values.
func Anytime(s Sample, alpha float64) Estimate {
	if len(s) == 0 {
		return noEvidence
	}
	low, bound := s.differences(Pessimistic)
	high, _ := s.differences(Optimistic)
	side := func(values []float64) (p, lower float64) {
		slices.Sort(values)
		lower = root(func(m float64) float64 { return -math.Log(alpha) - logE(values, bound, m) }, -bound, bound)
		return max(smallestP, min(1, math.Exp(-logE(values, bound, 0)))), clip(lower)
	}
	e := Estimate{Pessimistic: Mean(low), Optimistic: Mean(high)}
	e.PUp, e.Lower = side(low)
	e.PDown, e.Upper = side(negated(high))
	e.Upper = -e.Upper
	return e
}

// A Rule says when a sequential run may stop. The run goes in rounds, each with every task once.
type Rule struct {
	Alpha  float64 // divided by the number of candidates
	Margin float64 // 0 when a gain is sought
	Gain   float64 // 0 when a margin is set
	Round  int     // pairs in a round
	Cap    int     // the most pairs, as [Cap] gives it
}

// A Stop is where and why a sequential run ends.
type Stop struct {
	Pairs   int
	Verdict Verdict
	P       float64 // the reciprocal of the e-value, for Improved and Regressed
	Futile  bool    // the verdict is Inconclusive, and the gain is probably less than was sought
}

// futility is the e-value at which a gain is given up. It can be low, since giving up claims nothing.
const futility = 10

// Stop finds the first pair at which the rule ends the run, and reports false if the run must go on. The pairs must
// be in scheduled order: quick trials finish first, so the order of completion depends on the outcomes.
func (r Rule) Stop(pairs []Pair) (Stop, bool) {
	var up, noWorse, down, futile wealth
	enough := -math.Log(r.Alpha)
	// An average is at most its largest term, which saves the exponentials at nearly every pair.
	reached := func(w *wealth, level float64) bool { return max(w[0], w[1], w[2], w[3]) >= level && w.logE() >= level }
	for i, p := range pairs {
		low, high := p.filled(Pessimistic).difference(), p.filled(Optimistic).difference()
		up.bet(low, 0, 1, 1)
		down.bet(-high, 0, 1, 1)
		if r.Margin > 0 {
			noWorse.bet(low, -r.Margin, 1, 1)
		}
		if r.Gain > 0 {
			futile.bet(-high, -r.Gain, 1, 1)
		}
		switch n := i + 1; {
		case reached(&up, enough):
			return Stop{Pairs: n, Verdict: Improved, P: math.Exp(-up.logE())}, true
		case n%r.Round == 0 && reached(&noWorse, enough):
			return Stop{Pairs: n, Verdict: NoWorse}, true
		case reached(&down, enough):
			return Stop{Pairs: n, Verdict: Regressed, P: math.Exp(-down.logE())}, true
		case reached(&futile, math.Log(futility)):
			return Stop{Pairs: n, Verdict: Inconclusive, Futile: true}, true
		case n == r.Cap:
			return Stop{Pairs: n, Verdict: Inconclusive}, true
		}
	}
	return Stop{}, false
}

// Cap is the most pairs for a sequential run, in whole rounds: 1.6 times the fixed design's, which keeps its power.
func Cap(fixedPairs, round int) int {
	return (8*fixedPairs + 5*round - 1) / (5 * round) * round
}
