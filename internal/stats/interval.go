package stats

import (
	"math"
	"slices"
)

// mostSteps is the longest recurrence that is run, a few milliseconds' worth. Up to 2,000 pairs it is always enough.
const mostSteps = 1 << 20

// lowerBound is Gaffke's lower confidence bound for the mean of values in [-bound, bound].
func lowerBound(values []float64, bound, alpha float64) float64 {
	if len(values) == 0 {
		return -bound
	}
	sorted := slices.Sorted(slices.Values(values))
	// On the normal scale the p-value is close to a straight line in m, which suits the search.
	target := normalQuantile(alpha)
	return root(func(m float64) float64 {
		return normalQuantile(meanAtMost(sorted, bound, m)) - target
	}, -bound, sorted[len(sorted)-1])
}

// meanAtMost is the p-value for a mean of at most m: the chance that an average of the sorted values and one more at
// -bound, with weights drawn uniformly from all that sum to one, is at most m.
func meanAtMost(sorted []float64, bound, m float64) float64 {
	below, _ := slices.BinarySearch(sorted, m)
	if (len(sorted)-below)*below > mostSteps {
		return saddlepoint(sorted, bound, m)
	}
	return recurrence(sorted, bound, m)
}

// recurrence computes the p-value exactly. The weights are exponential variables over their sum, so the question is
// whether the values below m outlast those above it, and an exponential's lack of memory settles that one by one.
func recurrence(sorted []float64, bound, m float64) float64 {
	if m <= -bound {
		return 0
	}
	split, _ := slices.BinarySearch(sorted, m)
	below := make([]float64, 0, split+1)
	for _, x := range sorted[:split] {
		below = append(below, m-x)
	}
	below = append(below, m+bound)
	row := slices.Repeat([]float64{1}, len(below))
	for _, x := range sorted[split:] {
		if x == m {
			continue
		}
		above, left := x-m, 0.0
		for j, b := range below {
			share := b / (above + b)
			left = share*row[j] + (1-share)*left
			if left < 1e-200 {
				left = 0 // subnormal numbers are a hundred times slower
			}
			row[j] = left
		}
	}
	return min(1, row[len(row)-1])
}

// saddlepoint is Lugannani and Rice's approximation to the same p-value. Unlike a normal approximation it follows
// the skew of a few large values among many ties, and keeps the pull of the extra value.
func saddlepoint(sorted []float64, bound, m float64) float64 {
	type term struct{ size, count float64 }
	terms := []term{{-bound - m, 1}}
	for _, x := range sorted {
		if last := &terms[len(terms)-1]; last.size == x-m {
			last.count++
		} else {
			terms = append(terms, term{x - m, 1})
		}
	}
	// The sum of size times an exponential has the cumulant function -Σ count·ln(1 - s·size).
	derivatives := func(s float64) (slope, curve float64) {
		for _, t := range terms {
			d := t.size / (1 - s*t.size)
			slope, curve = slope+t.count*d, curve+t.count*d*d
		}
		return slope, curve
	}
	s := root(func(s float64) float64 {
		slope, curve := derivatives(s)
		return slope / math.Sqrt(curve)
	}, 1/terms[0].size, 1/terms[len(terms)-1].size)
	var cumulant float64
	for _, t := range terms {
		cumulant -= t.count * math.Log1p(-s*t.size)
	}
	_, curve := derivatives(s)
	w, u := math.Copysign(math.Sqrt(max(0, -2*cumulant)), s), s*math.Sqrt(curve)
	if math.Abs(w) < 1e-3 {
		return normalCDF(w) // the correction is 0/0 at the centre, far from any bound
	}
	return max(0, min(1, normalCDF(w)+math.Exp(-w*w/2)/math.Sqrt(2*math.Pi)*(1/w-1/u)))
}
