package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

// smallSamples draws samples of passes, or of scores, with unequal repeats.
func smallSamples(seed uint64, n int) []Sample {
	random := rand.New(rand.NewPCG(seed, 0))
	samples := make([]Sample, n)
	for i := range samples {
		steps := []int{1, 1, 4, 97}[i%4]
		outcome := func() float64 { return float64(random.IntN(steps+1)) / float64(steps) }
		samples[i] = make(Sample, 1+random.IntN(3))
		for t := range samples[i] {
			for range 1 + random.IntN(3) {
				samples[i][t] = append(samples[i][t], Pair{outcome(), outcome()})
			}
		}
	}
	return samples
}

var methods = map[string]func(Sample, float64) Estimate{"fixed": Fixed, "anytime": Anytime}

func TestSwappingTheArmsMirrorsTheEstimate(t *testing.T) {
	for _, s := range smallSamples(1, 200) {
		swapped := s.Filled(Pessimistic)
		for _, task := range swapped {
			for r, p := range task {
				task[r] = Pair{p.Candidate, p.Baseline}
			}
		}
		for name, method := range methods {
			a, b := method(s, Alpha), method(swapped, Alpha)
			if !(math.Abs(a.Lower+b.Upper)+math.Abs(a.PUp-b.PDown) < 1e-8 && a.Lower <= a.Pessimistic+tie && a.Optimistic <= a.Upper+tie) {
				t.Errorf("%s on %v: %+v, and swapped %+v", name, s, a, b)
			}
		}
	}
}

func TestLosingATrialNeverStrengthensAClaim(t *testing.T) {
	for i, s := range smallSamples(2, 200) {
		holed := s.Filled(Pessimistic)
		if i%3 == 0 {
			holed[0][0].Baseline = math.NaN()
		} else {
			holed[0][0].Candidate = math.NaN()
		}
		for name, method := range methods {
			a, b := method(s, Alpha), method(holed, Alpha)
			if !(b.Lower <= a.Lower+tie && b.Upper >= a.Upper-tie && b.PUp >= a.PUp-tie && b.PDown >= a.PDown-tie) {
				t.Errorf("%s on %v: %+v, and with a gap %+v", name, s, a, b)
			}
		}
	}
}

func TestShufflingAgreesWithEnumeration(t *testing.T) {
	for _, s := range smallSamples(3, 24) {
		up, down := enumerateTest(s)
		if u, d := shuffleTest(s, mostDealt); math.Abs(u-up) > 0.012 || math.Abs(d-down) > 0.012 {
			t.Errorf("on %v: %v and %v, want %v and %v", s, u, d, up, down)
		}
	}
}

func TestNoPairsAreInconclusive(t *testing.T) {
	for name, method := range methods {
		if got := method(nil, Alpha).Verdict(0.5); got != Inconclusive {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAPValueOfExactlyAlphaMakesNoClaim(t *testing.T) {
	e := Fixed(Sample{{{0, 1}, {0, 1}, {0, 1}}, {{0, 1}, {0, 0}, {0, 0}}}, Alpha)
	near(t, "p", e.PUp, Alpha, 1e-15)
	if e.Rose() {
		t.Error("a rise is claimed")
	}
}

func TestCostHasNoIntervalFromFewPairsOrOneRatio(t *testing.T) {
	for _, s := range []Sample{
		{{{1, 2}, {1, 3}, {2, 1}, {5, 4}, {1, 9}}},
		{{{1, 3}, {2, 6}, {7, 21}, {5, 15}, {11, 33}, {13, 39}}},
	} {
		if r := CostRatio(s, Alpha); r.Bounded || r.PUp != 1 {
			t.Errorf("%v gives %+v", s, r)
		}
	}
}

func TestAnytimeCostIntervalEndsWhereItsTestTurns(t *testing.T) {
	s := costs(rand.New(rand.NewPCG(1, 1)), 10, 3, 0)
	lower := AnytimeCostRatio(s, Alpha).Lower
	for _, task := range s {
		for r := range task {
			task[r].Candidate /= lower
		}
	}
	near(t, "p", AnytimeCostRatio(s, Alpha).PUp, Alpha, 1e-9)
}

func TestSmallestRunsThatCanShowAnything(t *testing.T) {
	for _, c := range [][2]int{
		{FewestRepeats(1, Alpha), 4}, {FewestRepeats(5, Alpha), 2}, {FewestRepeats(6, Alpha), 1},
		{FewestPairs(0.1, Alpha), 36}, {Plan{Margin: 0.1, Alpha: Alpha, Power: DefaultPower}.Pairs(), 36},
		{Cap(200, 20), 320}, {Cap(160, 20), 260},
	} {
		if c[0] != c[1] {
			t.Errorf("got %d, want %d", c[0], c[1])
		}
	}
}

func TestAnytimePlanDeliversItsPower(t *testing.T) {
	s := newSuite([]float64{0.5}, 1, 0.2)
	pairs := make([]Pair, Plan{Noise: 0.5, Delta: 0.2, Alpha: Alpha, Power: DefaultPower}.AnytimePairs())
	power := percentOf(make([]int, 400), func(int) bool {
		for i := range pairs {
			pairs[i] = s.draw(0)
		}
		return Anytime(Sample{pairs}, Alpha).Rose()
	})
	near(t, "power", power, 82, 6)
	if n := (Plan{Noise: 0.5, Delta: 0.02, Alpha: Alpha, Power: DefaultPower}).AnytimePairs(); n != 0 {
		t.Errorf("a difference on which every stake loses is planned at %d pairs", n)
	}
}
