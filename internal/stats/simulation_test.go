package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// Error rates and coverage are held to half a point, and power to two.
const (
	errorRuns, errorSlack = 20_000, 0.5
	powerRuns, powerSlack = 6_000, 2
)

var mixed = []float64{0.5, 0.9, 0.05, 0.99, 0.01}

// A suite draws the trials of tasks whose baseline pass rates go round a cycle.
type suite struct {
	chances []Pair
	source  *rand.PCG
}

// newSuite moves the candidate's mean by delta, taking a share of each task's failures or of its passes.
func newSuite(cycle []float64, tasks int, delta float64) *suite {
	rates := make([]float64, tasks)
	for t := range rates {
		rates[t] = cycle[t%len(cycle)]
	}
	s := &suite{source: rand.NewPCG(uint64(tasks), math.Float64bits(delta))}
	for _, p := range rates {
		q := p * (1 + delta/Mean(rates))
		if delta > 0 {
			q = p + delta*(1-p)/(1-Mean(rates))
		}
		s.chances = append(s.chances, Pair{p, q})
	}
	return s
}

func (s *suite) draw(task int) (p Pair) {
	bits, chance := s.source.Uint64(), s.chances[task]
	if float64(uint32(bits)) < chance.Baseline*(1<<32) {
		p.Baseline = 1
	}
	if float64(uint32(bits>>32)) < chance.Candidate*(1<<32) {
		p.Candidate = 1
	}
	return p
}

// estimates runs a fixed design many times. Samples that cannot differ in a result share one call: the interval
// depends only on the wins and losses, and the test only on their difference and on how split each task was.
func (s *suite) estimates(repeats, runs int) []Estimate {
	type split struct {
		tasks [11]int16 // by the count of the rarer outcome
		net   int
	}
	sizes, directions := map[[2]int]Estimate{}, map[split][2]float64{}
	sample := make(Sample, len(s.chances))
	for t := range sample {
		sample[t] = make([]Pair, repeats)
	}
	estimates := make([]Estimate, runs)
	for run := range estimates {
		var wins, losses int
		var key split
		for t, task := range sample {
			passes := 0
			for r := range task {
				p := s.draw(t)
				task[r] = p
				passes += int(p.Baseline + p.Candidate)
				wins += int(p.Candidate * (1 - p.Baseline))
				losses += int(p.Baseline * (1 - p.Candidate))
			}
			key.tasks[min(passes, 2*repeats-passes)]++
		}
		key.net = wins - losses
		e, ok := sizes[[2]int{wins, losses}]
		if !ok {
			e = Size(sample, Alpha)
			sizes[[2]int{wins, losses}] = e
		}
		p, ok := directions[key]
		if !ok {
			p[0], p[1] = Direction(sample)
			directions[key] = p
		}
		e.PUp, e.PDown = p[0], p[1]
		estimates[run] = e
	}
	return estimates
}

func percentOf[T any](runs []T, is func(T) bool) float64 {
	var n float64
	for _, run := range runs {
		if is(run) {
			n++
		}
	}
	return 100 * n / float64(len(runs))
}

func near(t *testing.T, what string, got, want, slack float64) {
	t.Helper()
	t.Logf("%s = %.4g", what, got)
	if !(math.Abs(got-want) <= slack) {
		t.Errorf("%s = %.6g, want %.6g ± %.2g", what, got, want, slack)
	}
}

func improved(e Estimate) bool { return e.Verdict(0.1) == Improved }

func TestFixedDesignHasItsStatedErrorCoverageAndPower(t *testing.T) {
	for _, c := range []struct {
		tasks, repeats  int
		wrong, coverage float64
		power           [3]float64
	}{
		{100, 3, 1.9, 96.1, [3]float64{95, 100, 100}},
		{50, 3, 1.5, 96.9, [3]float64{69, 100, 100}},
		{100, 1, 1.5, 97.0, [3]float64{47, 97, 100}},
		{20, 3, 1.2, 97.8, [3]float64{27, 82, 100}},
		{5, 3, 0.2, 100, [3]float64{3, 15, 73}},
		{1, 10, 0.7, 99.1, [3]float64{2, 6, 29}},
		{1, 3, 0, 100, [3]float64{0, 0, 0}},
	} {
		t.Run(fmt.Sprintf("%dx%d", c.tasks, c.repeats), func(t *testing.T) {
			t.Parallel()
			unchanged := newSuite(mixed, c.tasks, 0).estimates(c.repeats, errorRuns)
			near(t, "false improved", percentOf(unchanged, improved), c.wrong, errorSlack)
			near(t, "coverage", percentOf(unchanged, func(e Estimate) bool { return e.Lower <= 0 && 0 <= e.Upper }), c.coverage, errorSlack)
			for i, gain := range []float64{0.1, 0.2, 0.4} {
				// A rate near 0 or 100 is known as closely from fewer runs.
				runs := max(400, int(powerRuns*c.power[i]*(100-c.power[i])/2500))
				better := newSuite(mixed, c.tasks, gain).estimates(c.repeats, runs)
				near(t, fmt.Sprint("power at +", gain), percentOf(better, improved), c.power[i], powerSlack)
			}
		})
	}
}

func TestTwentyTasksByThreeCertifyTheStatedMargins(t *testing.T) {
	for _, c := range []struct {
		name                   string
		cycle                  []float64
		passes, reached, wrong float64
	}{
		{"always passes", []float64{1}, 100, 6, 1.4},
		{"all 0.95", []float64{0.95}, 49, 14, 1.3},
		{"mixed", mixed, 35, 17, 1.4},
		{"all 0.5", []float64{0.5}, 15, 27, 1.6},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			passes := func(margin float64) func(Estimate) bool {
				return func(e Estimate) bool { return e.Verdict(margin) == NoWorse || e.Verdict(margin) == Improved }
			}
			unchanged := newSuite(c.cycle, 20, 0).estimates(3, powerRuns)
			near(t, "passes at 0.1", percentOf(unchanged, passes(0.1)), c.passes, powerSlack)
			reached := 1.0
			for percentOf(unchanged, passes(reached/100)) < 80 {
				reached++
			}
			near(t, "margin reached in 80% of runs", reached, c.reached, 1)
			near(t, "false pass", percentOf(newSuite(c.cycle, 20, -0.1).estimates(3, errorRuns/2), passes(0.1)), c.wrong, errorSlack)
		})
	}
}

// costs draws lognormal costs with a true ratio of 1.2, of which a share of the candidate's run away tenfold.
func costs(random *rand.Rand, tasks, repeats int, runaways float64) Sample {
	s := make(Sample, tasks)
	for t := range s {
		s[t] = make([]Pair, repeats)
		for r := range s[t] {
			p := Pair{math.Exp(0.35 * random.NormFloat64()), 1.2 * math.Exp(0.35*random.NormFloat64())}
			if random.Float64() < runaways {
				p.Candidate *= 10
			}
			s[t][r] = p
		}
	}
	return s
}

func TestCostIntervalHasItsStatedCoverageAndPower(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	ratios := func(tasks, runs int, runaways float64) []Ratio {
		all := make([]Ratio, runs)
		for i := range all {
			all[i] = CostRatio(costs(random, tasks, 3, runaways), Alpha)
		}
		return all
	}
	covers := func(truth float64) func(Ratio) bool {
		return func(r Ratio) bool { return r.Lower <= truth && truth <= r.Upper }
	}
	for tasks, power := range []float64{2: 0, 5: 26, 20: 80} {
		if tasks != 2 && power == 0 {
			continue
		}
		plain := ratios(tasks, errorRuns, 0)
		near(t, fmt.Sprintf("coverage at %dx3", tasks), percentOf(plain, covers(1.2)), 95, errorSlack)
		if power > 0 {
			near(t, fmt.Sprintf("power at %dx3", tasks), percentOf(plain, func(r Ratio) bool { return r.Lower > 1 }), power, powerSlack)
		}
		near(t, fmt.Sprintf("coverage with runaways at %dx3", tasks),
			percentOf(ratios(tasks, powerRuns, 0.05), covers(1.2*math.Pow(10, 0.05))), 94, 1+errorSlack)
	}
}

func TestAnytimeCostIntervalSurvivesALookAfterEveryRound(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	samples := make([]Sample, 1000)
	for i := range samples {
		samples[i] = costs(random, 12, 6, 0)
	}
	everMisses := func(method func(Sample, float64) Ratio) float64 {
		return percentOf(samples, func(s Sample) bool {
			for round := range s {
				if r := method(s[:round+1], Alpha); r.Bounded && (r.Lower > 1.2 || r.Upper < 1.2) {
					return true
				}
			}
			return false
		})
	}
	if fixed, anytime := everMisses(CostRatio), everMisses(AnytimeCostRatio); fixed < 15 || anytime > 5 {
		t.Errorf("missed the truth in %.1f%% of runs, and the fixed interval in %.1f%%; want at most 5 and over 15", anytime, fixed)
	}
}

func TestStoppingRuleHasItsStatedErrorPowerAndLength(t *testing.T) {
	gain := Rule{Alpha: Alpha, Gain: 0.1, Round: 20, Cap: Cap(200, 20)}
	margin := Rule{Alpha: Alpha, Margin: 0.1, Round: 20, Cap: Cap(160, 20)}
	for _, c := range []struct {
		rule                  Rule
		delta, claims, trials float64
	}{
		{gain, 0.1, 82, 315}, {gain, 0.2, 100, 116}, {gain, 0, 1.4, 185},
		{margin, 0, 84, 312}, {margin, -0.1, 0.6, 319}, {margin, -0.2, 0, 115},
	} {
		t.Run(fmt.Sprintf("margin %v, true difference %v", c.rule.Margin, c.delta), func(t *testing.T) {
			t.Parallel()
			s := newSuite(mixed, 20, c.delta)
			random := rand.New(s.source)
			stops, pairs, order := make([]Stop, powerRuns), make([]Pair, c.rule.Cap), random.Perm(20)
			var trials float64
			for run := range stops {
				// Every round of a run has one order, which spares shuffles and leaves the rounds' sums as they are.
				random.Shuffle(20, func(i, j int) { order[i], order[j] = order[j], order[i] })
				for i := range pairs {
					pairs[i] = s.draw(order[i%20])
				}
				stops[run], _ = c.rule.Stop(pairs)
				trials += 2 * float64(stops[run].Pairs) / float64(len(stops))
			}
			slack := float64(powerSlack)
			if c.claims < 5 {
				slack = errorSlack
			}
			near(t, "claims", percentOf(stops, func(s Stop) bool { return s.Verdict == Improved || s.Verdict == NoWorse }), c.claims, slack)
			near(t, "mean trials", trials, c.trials, 0.03*c.trials)
		})
	}
}

func TestFillingKeepsLostFailuresFromLookingLikeAGain(t *testing.T) {
	t.Parallel()
	s := newSuite(mixed, 50, 0)
	random := rand.New(s.source)
	samples := make([]Sample, 1500)
	for i := range samples {
		samples[i] = make(Sample, 50)
		for task := range 150 {
			p := s.draw(task / 3)
			if p.Candidate == 0 && random.Float64() < 0.3 {
				p.Candidate = math.NaN()
			}
			samples[i][task/3] = append(samples[i][task/3], p)
		}
	}
	rose := func(s Sample) bool { up, _ := Direction(s); return up <= Alpha }
	dropped := percentOf(samples, func(s Sample) bool { return rose(s.Where(Pair.Complete)) })
	if filled := percentOf(samples, rose); filled > 100*Alpha || dropped < 5 {
		t.Errorf("false gains in %.1f%% of runs, and %.1f%% if the pairs are dropped; want at most 2.5 and over 5", filled, dropped)
	}
}
