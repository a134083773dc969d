package stats

import "math"

// MostFactors is how many a design can have.
const MostFactors = 32

// Design returns subsets of k factors, the whole set first. Each is to be paired with its complement. Every pair then
// differs in every factor, and any two factors side with each other in just half the pairs, so that neither another
// factor nor an interaction of two can pass for a factor's effect.
func Design(k int) (subsets [][]bool) {
	switch k {
	case 1:
		return [][]bool{{true}}
	case 2:
		return [][]bool{{true, true}, {true, false}}
	}
	// Paley's Hadamard matrix, for a prime of the form 4n+3.
	prime := 31
	for _, p := range []int{23, 19, 11, 7, 3} {
		if k <= p+1 {
			prime = p
		}
	}
	square := make([]bool, prime)
	for i := 1; i < prime; i++ {
		square[i*i%prime] = true
	}
	for row := -1; row < prime; row++ {
		subset := make([]bool, k)
		for column := range subset {
			subset[column] = row < 0 || column == prime || square[(row+column)%prime]
		}
		subsets = append(subsets, subset)
	}
	return subsets
}

// FactorCostRatios is [CostRatio] for each factor of a [Design]. The samples hold the same pairs of whole blocks, each
// turned so that its candidate has the factor. What the other factors explain is not counted as noise, or one large
// factor would hide all the small ones.
func FactorCostRatios(factors []Sample, alpha float64) []Ratio {
	ratios := make([]Ratio, len(factors))
	var n, unexplained float64
	for i, s := range factors {
		ratios[i], n = describeRatio(s)
		if i == 0 {
			unexplained = (n - 1) * ratios[i].Spread * ratios[i].Spread
		} else {
			unexplained -= n * math.Pow(math.Log(ratios[i].Typical), 2)
		}
	}
	df := n - float64(len(factors))
	for i, s := range factors {
		if df < FewestCostPairs-1 || unexplained <= tie {
			ratios[i] = CostRatio(s, alpha)
		} else {
			ratios[i] = ratios[i].student(df, math.Sqrt(unexplained/df/n), alpha)
		}
	}
	return ratios
}
