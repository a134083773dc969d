package stats

import (
	"math/rand/v2"
	"slices"
)

const resamples = 2000

// Bootstrap returns a percentile interval for a measure of some items, which is the same each time. It leaves out the
// resamples for which the measure is undefined, and gives none if those are most.
func Bootstrap[T any](items []T, measure func([]T) (float64, bool), alpha float64) (lower, upper float64, ok bool) {
	random, drawn := rand.New(rand.NewPCG(1, uint64(len(items)))), make([]T, len(items))
	var values []float64
	for range resamples {
		for i := range drawn {
			drawn[i] = items[random.IntN(len(items))]
		}
		if v, ok := measure(drawn); ok {
			values = append(values, v)
		}
	}
	if len(items) < 2 || len(values) < resamples/2 {
		return 0, 0, false
	}
	slices.Sort(values)
	tail := int(alpha * float64(len(values)))
	return values[tail], values[len(values)-1-tail], true
}
