package stats

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

const (
	// arrangements is how many the test for scores looks at: all there are, or the observed one and a random draw.
	arrangements = 20_000
	// mostDealt is how many scores a shuffle deals one by one.
	mostDealt = 1000
)

// pooled returns a task's outcomes in both arms, sorted, and the sum of the candidate's.
func pooled(task []Pair) (values []float64, candidate float64) {
	values = make([]float64, 0, 2*len(task))
	for _, p := range task {
		values = append(values, p.Baseline, p.Candidate)
		candidate += p.Candidate
	}
	slices.Sort(values)
	return values, candidate
}

// enumerateTest is the exact test for scores with few arrangements.
func enumerateTest(s Sample) (up, down float64) {
	excess := []float64{0} // of each arrangement's sum over the observed one
	for _, task := range s {
		values, observed := pooled(task)
		var next []float64
		for chosen := range uint(1) << len(values) {
			if bits.OnesCount(chosen) != len(task) {
				continue
			}
			sum := -observed
			for i, v := range values {
				sum += v * float64(chosen>>i&1)
			}
			for _, earlier := range excess {
				next = append(next, earlier+sum)
			}
		}
		excess = next
	}
	return tails(excess, tie)
}

func tails(excess []float64, slack float64) (up, down float64) {
	for _, e := range excess {
		if e >= -slack {
			up++
		}
		if e <= slack {
			down++
		}
	}
	return up / float64(len(excess)), down / float64(len(excess))
}

// A deck is a task's outcomes, less their median: those to deal one by one, and a summary of the rest.
type deck struct {
	pairs          int
	dealt          []float64
	mean, variance float64 // of the rest; the variance is the sample variance
}

// restSum gives the mean and variance of the sum of n values drawn from the rest without replacement.
func (d *deck) restSum(n int) (mean, variance float64) {
	rest := 2*d.pairs - len(d.dealt)
	return float64(n) * d.mean, float64(n) * float64(rest-n) / float64(rest) * d.variance
}

// shuffleTest is the test for scores with too many arrangements to list. Its seed is fixed, so that anyone can
// recompute a verdict.
//
// A score that equals its task's median need not be dealt. If more than limit others remain, only the furthest from
// their medians are, and the sum of the rest is drawn from a normal distribution with its exact mean and variance.
// A normal for the whole sum would be wrong whenever a few large differences stand among many ties or near ties.
func shuffleTest(s Sample, limit int) (up, down float64) {
	decks, observed, step := split(s, limit)
	var active []deck
	var fixedMean, fixedVariance float64
	for _, d := range decks {
		if len(d.dealt) > 0 {
			active = append(active, d)
			continue
		}
		m, v := d.restSum(d.pairs)
		fixedMean, fixedVariance = fixedMean+m, fixedVariance+v
	}
	source := rand.NewPCG(1, 2)
	random := rand.New(source)
	excess := make([]float64, arrangements) // the first is the observed arrangement
	for i := 1; i < arrangements; i++ {
		sum, variance := fixedMean, fixedVariance
		for t := range active {
			d := &active[t]
			open, left := uint64(d.pairs), uint64(2*d.pairs)
			for _, v := range d.dealt {
				place, _ := bits.Mul64(source.Uint64(), left)
				_, taken := bits.Sub64(place, open, 0) // 1 if place < open, without a branch to mispredict
				sum += v * float64(int(taken))
				open, left = open-taken, left-1
			}
			if d.mean != 0 || d.variance != 0 {
				m, v := d.restSum(int(open))
				sum, variance = sum+m, variance+v
			}
		}
		excess[i] = sum + math.Sqrt(variance)*random.NormFloat64() - observed
	}
	// Scores often lie on a grid, where a normal draw never ties. Half a step gives the ties back.
	return tails(excess, max(tie, step/2))
}

// split makes a deck of each task, with at most limit values to deal in all. It also returns the observed statistic
// on the decks' scale, and the smallest size of any value left to the normal draw, which is 0 if none is.
func split(s Sample, limit int) (decks []deck, observed, step float64) {
	type card struct {
		task  int
		value float64
	}
	var cards []card
	decks = make([]deck, len(s))
	for t, task := range s {
		values, candidate := pooled(task)
		median := values[len(task)]
		observed += candidate - median*float64(len(task))
		decks[t].pairs = len(task)
		for _, v := range values {
			if v != median {
				cards = append(cards, card{t, v - median})
			}
		}
	}
	slices.SortFunc(cards, func(a, b card) int {
		return cmp.Or(cmp.Compare(math.Abs(b.value), math.Abs(a.value)), a.task-b.task, cmp.Compare(a.value, b.value))
	})
	sums, squares := make([]float64, len(s)), make([]float64, len(s))
	for i, c := range cards {
		if i < limit {
			decks[c.task].dealt = append(decks[c.task].dealt, c.value)
			continue
		}
		sums[c.task] += c.value
		squares[c.task] += c.value * c.value
		step = math.Abs(c.value)
	}
	for t := range decks {
		d := &decks[t]
		if rest := float64(2*d.pairs - len(d.dealt)); rest > 1 {
			d.mean = sums[t] / rest
			d.variance = max(0, squares[t]-sums[t]*d.mean) / (rest - 1)
		}
	}
	return decks, observed, step
}
