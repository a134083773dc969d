package stats

import "math"

// Alpha is the chance of a false claim in one direction, which makes intervals 95%.
const Alpha = 0.025

// tie is the distance within which two sums of outcomes count as equal.
const tie = 1e-9

func normalCDF(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

func normalQuantile(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }

// root returns where f, which rises from below zero at lo to above it at hi, crosses zero. It never evaluates the
// ends, and f may be infinite. The Illinois rule takes about a quarter of the evaluations that bisection would.
func root(f func(float64) float64, lo, hi float64) float64 {
	const precision = 1e-11
	below, above := math.Inf(-1), math.Inf(1)
	var previous float64
	for step := 0; step < 200 && hi-lo > precision; step++ {
		x := lo + (hi-lo)*below/(below-above)
		if !(x > lo && x < hi) || step > 40 {
			x = lo + (hi-lo)/2
		}
		y := f(x)
		switch {
		case math.Abs(y) < precision:
			return x
		case y < 0:
			lo, below = x, y
			if previous < 0 {
				above /= 2
			}
		default:
			hi, above = x, y
			if previous > 0 {
				below /= 2
			}
		}
		previous = y
	}
	return lo
}

// Mean is NaN for no values.
func Mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func negated(values []float64) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = -v
	}
	return out
}

func clip(v float64) float64 { return max(-1, min(1, v)) }
