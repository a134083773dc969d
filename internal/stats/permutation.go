package stats

import (
	"math"
	"slices"
)

// Direction tests whether the candidate is higher, and whether it is lower, by dealing each task's outcomes to the
// arms again in every way. The statistic is the sum of the candidate's outcomes.
func Direction(s Sample) (up, down float64) {
	if s.Complete() {
		return permute(s)
	}
	up, _ = permute(s.Filled(Pessimistic))
	_, down = permute(s.Filled(Optimistic))
	return up, down
}

func permute(s Sample) (up, down float64) {
	// A task whose outcomes are all equal adds the same to every arrangement.
	varied := make(Sample, 0, len(s))
	binary := true
	for _, task := range s {
		first := task[0].Baseline
		if slices.ContainsFunc(task, func(p Pair) bool { return p != Pair{first, first} }) {
			varied = append(varied, task)
			binary = binary && !slices.ContainsFunc(task, fractional)
		}
	}
	switch {
	case len(varied) == 0:
		return 1, 1
	case binary:
		return convolveTest(varied)
	case logArrangements(varied) <= math.Log(arrangements):
		return enumerateTest(varied)
	}
	return shuffleTest(varied, mostDealt)
}

func fractional(p Pair) bool {
	return p.Baseline != 0 && p.Baseline != 1 || p.Candidate != 0 && p.Candidate != 1
}

func logChoose(n, k int) float64 {
	all, _ := math.Lgamma(float64(n + 1))
	in, _ := math.Lgamma(float64(k + 1))
	out, _ := math.Lgamma(float64(n - k + 1))
	return all - in - out
}

func logArrangements(s Sample) float64 {
	var sum float64
	for _, task := range s {
		sum += logChoose(2*len(task), len(task))
	}
	return sum
}

// A count is a distribution over the whole numbers from first on.
type count struct {
	first int
	p     []float64
}

// Dropping the tails under negligible keeps a distribution's width near the square root of the number of pairs, so
// the exact test is quick at any size. All that is dropped stays under smallestP, the least p-value reported.
const (
	negligible = 1e-30
	smallestP  = 1e-20
)

func (c count) trimmed() count {
	for c.p[0] < negligible {
		c.first, c.p = c.first+1, c.p[1:]
	}
	for c.p[len(c.p)-1] < negligible {
		c.p = c.p[:len(c.p)-1]
	}
	return c
}

// hypergeometric is the number of a task's passes that fall to the candidate.
func hypergeometric(pairs, passes int) count {
	first := max(0, passes-pairs)
	p := make([]float64, min(pairs, passes)-first+1)
	// The distribution is symmetric, and working outwards from its peak cannot overflow.
	middle := len(p) / 2
	p[middle] = 1
	for i := middle; i+1 < len(p); i++ {
		k := first + i
		p[i+1] = p[i] * float64(passes-k) * float64(pairs-k) / (float64(k+1) * float64(pairs-passes+k+1))
	}
	for i := range middle {
		p[i] = p[len(p)-1-i]
	}
	total := Mean(p) * float64(len(p))
	for i := range p {
		p[i] /= total
	}
	return count{first, p}.trimmed()
}

// convolve is the distribution of the sum. Halving keeps both operands narrow.
func convolve(counts []count) count {
	if len(counts) == 1 {
		return counts[0]
	}
	a, b := convolve(counts[:len(counts)/2]), convolve(counts[len(counts)/2:])
	sum := make([]float64, len(a.p)+len(b.p)-1)
	for i, x := range a.p {
		row := sum[i : i+len(b.p)]
		for j, y := range b.p {
			row[j] += x * y
		}
	}
	return count{a.first + b.first, sum}.trimmed()
}

// convolveTest is the exact test for outcomes of 0 and 1.
func convolveTest(s Sample) (up, down float64) {
	counts := make([]count, len(s))
	observed := 0
	for t, task := range s {
		passes := 0
		for _, p := range task {
			passes += int(p.Baseline + p.Candidate)
			observed += int(p.Candidate)
		}
		counts[t] = hypergeometric(len(task), passes)
	}
	null := convolve(counts)
	for i, p := range null.p {
		if null.first+i >= observed {
			up += p
		}
		if null.first+i <= observed {
			down += p
		}
	}
	return min(1, max(smallestP, up)), min(1, max(smallestP, down))
}
