package audit

import "github.com/ablate/ablate/internal/stats"

func number[T int | float64](name string, v T) Figure {
	return Figure{Name: name, Value: new(float64(v))}
}

func share(name string, count, of int) Figure {
	f := Figure{Name: name}
	if of > 0 {
		lower, upper := stats.Wilson(count, of, stats.Alpha)
		f.Value, f.Count, f.Of, f.Lower, f.Upper = new(float64(count)/float64(of)), &count, of, &lower, &upper
	}
	return f
}

// resampled measures some items, with a bootstrap's interval.
func resampled[T any](name string, items []T, measure func([]T) (float64, bool)) Figure {
	f := Figure{Name: name}
	if v, ok := measure(items); ok {
		f.Value = &v
		if lower, upper, ok := stats.Bootstrap(items, measure, stats.Alpha); ok {
			f.Lower, f.Upper = &lower, &upper
		}
	}
	return f
}

func mean(values []float64) (float64, bool) { return stats.Mean(values), len(values) > 0 }

// A tally counts outcomes.
type tally map[string]int

func (t tally) commonest() (most int) {
	for _, n := range t {
		most = max(most, n)
	}
	return most
}
