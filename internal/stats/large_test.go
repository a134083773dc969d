package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// ofSingles makes a task of each pair: so many wins, losses and ties.
func ofSingles(wins, losses, ties int, size float64) Sample {
	return slices.Concat(
		slices.Repeat(Sample{{{0, size}}}, wins), slices.Repeat(Sample{{{size, 0}}}, losses), slices.Repeat(Sample{{{size, size}}}, ties))
}

// signTest is the chance of at least so many wins in fair tosses.
func signTest(wins, losses int) (p float64) {
	for k := wins; k <= wins+losses; k++ {
		p += math.Exp(logChoose(wins+losses, k) - float64(wins+losses)*math.Ln2)
	}
	return p
}

func TestPassFailTestStaysExactOnFiftyThousandPairs(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]int{{5, 0}, {6, 0}, {7_620, 7_380}} {
		up, _ := Direction(ofSingles(c[0], c[1], 50_000-c[0]-c[1], 1))
		near(t, "p", up, signTest(c[0], c[1]), 1e-9)
	}
	// In one long task, four lone failures all fall to the baseline about one time in sixteen.
	task := slices.Repeat([]Pair{{1, 1}}, 50_000)
	copy(task, slices.Repeat([]Pair{{0, 1}}, 4))
	up, _ := Direction(Sample{task})
	near(t, "p in one task", up, 1.0/16, 1e-5)
}

func TestSaddlepointAgreesWithTheRecurrenceWhereTheyMeet(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 8))
	const n = 2048
	for name, draw := range map[string]func(i int) float64{
		"pass or fail":       func(int) float64 { return float64(random.IntN(3) - 1) },
		"scores":             func(int) float64 { return random.Float64() - random.Float64() },
		"all ties":           func(int) float64 { return 0 },
		"two losses":         func(i int) float64 { return -float64(min(1, i/(n-2))) },
		"five wins":          func(i int) float64 { return float64(min(1, i/(n-5))) },
		"near ties, one out": func(i int) float64 { return max(-1, 1e-4*random.NormFloat64()-float64(i/(n-1))) },
	} {
		values := make([]float64, n)
		for i := range values {
			values[i] = draw(i)
		}
		slices.Sort(values)
		for _, alpha := range []float64{Alpha, Alpha / 10} {
			exact := lowerBound(values, 1, alpha)
			near(t, name+": exact p at the bound", recurrence(values, 1, exact), alpha, 1e-8)
			near(t, name+": approximate p at the bound", saddlepoint(values, 1, exact), alpha, 0.05*alpha)
		}
	}
}

func TestIntervalIsRightWhenNearlyAllOfManyPairsTie(t *testing.T) {
	t.Parallel()
	const n = 50_000
	tied := 1 - math.Pow(Alpha, 1.0/n)
	near(t, "ties", Size(ofSingles(0, 0, n, 1), Alpha).Lower, -tied, 1e-9)

	// Noise too small to matter makes every value distinct, where a normal interval would shrink to nothing.
	random := rand.New(rand.NewPCG(9, 10))
	s := make(Sample, n)
	for i := range s {
		s[i] = []Pair{{0.5, 0.5 + 3e-4*random.NormFloat64()}}
	}
	e := Size(s, Alpha)
	near(t, "near ties", e.Upper-e.Lower, 2*tied, 0.02*tied)
}

func TestPartlyNormalShuffleAgreesWithTheExactTest(t *testing.T) {
	t.Parallel()
	// Scores of 0 and a half have the exact answer of passes and failures, and the coarsest grid there is.
	const chance = 0.004 // over three standard errors of 20,000 shuffles
	up, _ := shuffleTest(ofSingles(1043, 957, 100, 0.5), mostDealt)
	near(t, "one repeat", up, signTest(1043, 957), chance)

	s := newSuite([]float64{0.5, 0.7}, 50, 0.05)
	whole, halved := make(Sample, 50), make(Sample, 50)
	for task := range whole {
		for range 12 {
			p := s.draw(task)
			whole[task], halved[task] = append(whole[task], p), append(halved[task], Pair{p.Baseline / 2, p.Candidate / 2})
		}
	}
	exact, _ := Direction(whole)
	for _, limit := range []int{mostDealt, 100} {
		up, _ = shuffleTest(halved, limit)
		near(t, "twelve repeats", up, exact, chance+exact/20)
	}
}

func TestFourLargeGainsAmongManyNearTiesShowNoDirection(t *testing.T) {
	t.Parallel()
	// A normal approximation puts these two standard deviations out, and calls them significant.
	random := rand.New(rand.NewPCG(11, 12))
	s := ofSingles(4, 0, 0, 0.9)
	for range 2500 {
		noise := 1e-5 * random.Float64()
		s = append(s, []Pair{{0.5, 0.5 + noise}}, []Pair{{0.5 + noise, 0.5}})
	}
	up, _ := shuffleTest(s, 100)
	near(t, "p", up, 1.0/32, 0.004) // all four, and then the noise on the same side half the time
}
