package stats

import (
	"math"
	"slices"
)

// A Pair is one repeat of one task in both arms. Outcomes lie in [0, 1], and NaN stands for a missing trial.
type Pair struct{ Baseline, Candidate float64 }

// Complete reports whether neither trial is missing.
func (p Pair) Complete() bool { return !math.IsNaN(p.Baseline) && !math.IsNaN(p.Candidate) }

// A Filling gives each missing trial a value.
type Filling float64

// A claim is judged on the filling that is worst for it. Dropping the gaps would favour an arm whose failures
// go missing.
const (
	Pessimistic Filling = 0 // the candidate failed and the baseline passed
	Optimistic  Filling = 1 // the reverse
)

func (p Pair) filled(f Filling) Pair {
	if math.IsNaN(p.Baseline) {
		p.Baseline = 1 - float64(f)
	}
	if math.IsNaN(p.Candidate) {
		p.Candidate = float64(f)
	}
	return p
}

func (p Pair) difference() float64 { return p.Candidate - p.Baseline }

// A Sample holds the pairs of each task. No task may be empty.
type Sample [][]Pair

// Pairs counts the pairs.
func (s Sample) Pairs() int {
	n := 0
	for _, task := range s {
		n += len(task)
	}
	return n
}

// Complete reports whether no trial is missing.
func (s Sample) Complete() bool {
	for _, task := range s {
		for _, p := range task {
			if !p.Complete() {
				return false
			}
		}
	}
	return true
}

// Filled returns the sample with a value for each missing trial.
func (s Sample) Filled(f Filling) Sample {
	out := make(Sample, len(s))
	for t, task := range s {
		out[t] = make([]Pair, len(task))
		for r, p := range task {
			out[t][r] = p.filled(f)
		}
	}
	return out
}

// Where returns the pairs that keep accepts, without the tasks that are left with none.
func (s Sample) Where(keep func(Pair) bool) Sample {
	var out Sample
	for _, task := range s {
		if kept := slices.DeleteFunc(slices.Clone(task), func(p Pair) bool { return !keep(p) }); len(kept) > 0 {
			out = append(out, kept)
		}
	}
	return out
}

// Means averages each arm's known trials, giving every task the same weight. A task counts only if both arms have
// a known trial of it, and ok is false if none does.
func (s Sample) Means() (baseline, candidate float64, ok bool) {
	var tasks float64
	for _, task := range s {
		var sum, count Pair
		for _, p := range task {
			if !math.IsNaN(p.Baseline) {
				sum.Baseline += p.Baseline
				count.Baseline++
			}
			if !math.IsNaN(p.Candidate) {
				sum.Candidate += p.Candidate
				count.Candidate++
			}
		}
		if count.Baseline > 0 && count.Candidate > 0 {
			baseline += sum.Baseline / count.Baseline
			candidate += sum.Candidate / count.Candidate
			tasks++
		}
	}
	if tasks == 0 {
		return 0, 0, false
	}
	return baseline / tasks, candidate / tasks, true
}

// MeanSquare is the mean squared difference of a complete sample, which measures its noise for a [Plan].
func (s Sample) MeanSquare() float64 {
	squares, _ := s.weighted(func(p Pair) float64 { return p.difference() * p.difference() })
	return Mean(squares)
}

// weighted returns a value for each pair, scaled so that their plain mean gives every task the same weight, and the
// largest scale.
func (s Sample) weighted(value func(Pair) float64) (values []float64, bound float64) {
	n := s.Pairs()
	values = make([]float64, 0, n)
	for _, task := range s {
		weight := float64(n) / float64(len(s)*len(task))
		bound = max(bound, weight)
		for _, p := range task {
			values = append(values, weight*value(p))
		}
	}
	return values, bound
}

// differences returns the weighted differences under a filling, and the bound on their size.
func (s Sample) differences(f Filling) (values []float64, bound float64) {
	return s.weighted(func(p Pair) float64 { return p.filled(f).difference() })
}
