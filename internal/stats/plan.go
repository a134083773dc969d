package stats

import "math"

// The assumptions of a plan that has no earlier run to go by.
const (
	DefaultNoise = 0.3 // at the noisy end of what reruns of one agent show on public benchmarks
	DefaultPower = 0.8
)

// mostPairs is where a plan gives up: nobody runs more.
const mostPairs = 10_000_000

// A Plan holds the assumptions from which a run is sized. To size one for a decline, turn its sign.
type Plan struct {
	Noise  float64 // the mean squared difference of a pair
	Delta  float64 // the true difference
	Margin float64 // 0 when a gain is sought
	Alpha  float64
	Power  float64
}

// Pairs is how many a fixed design needs, or 0 if no number would do.
func (p Plan) Pairs() int {
	h := p.Delta + p.Margin
	if h <= 0 {
		return 0
	}
	z := normalQuantile(1-p.Alpha) + normalQuantile(p.Power)
	n := z*z*max(0, p.Noise-p.Delta*p.Delta)/(h*h) + 2/h
	if p.Margin > 0 {
		n = max(n, float64(FewestPairs(p.Margin, p.Alpha)))
	}
	return whole(n)
}

// AnytimePairs is about how many pairs [Anytime] needs, or 0 if no number would do. That happens for a difference
// so small beside the noise that even the lowest stake loses.
func (p Plan) AnytimePairs() int {
	// Differences of 0 and ±step, in the shares that give the assumed mean and mean square.
	noise, step := max(p.Noise, p.Delta*p.Delta), 1.0
	if noise < math.Abs(p.Delta) {
		step = noise / math.Abs(p.Delta)
	}
	moved := noise / (step * step)
	shares := [...]float64{(moved - p.Delta/step) / 2, 1 - moved, (moved + p.Delta/step) / 2}

	needed := math.Log(float64(len(stakes)) / p.Alpha) // by one gambler alone
	fewest := math.Inf(1)
	for _, stake := range stakes {
		var growth, square float64
		for i, share := range shares {
			g := math.Log1p(stake * (float64(i-1)*step + p.Margin) / (1 - p.Margin))
			growth, square = growth+share*g, square+share*g*g
		}
		if growth > 0 {
			// The least n with n·growth - z·sd·√n ≥ needed.
			slack := normalQuantile(p.Power) * math.Sqrt(max(0, square-growth*growth))
			fewest = min(fewest, math.Pow((slack+math.Sqrt(slack*slack+4*growth*needed))/(2*growth), 2))
		}
	}
	return whole(fewest)
}

// A CostPlan holds the assumptions from which a run about a cost is sized.
type CostPlan struct {
	Spread   float64 // the standard deviation of a pair's log ratio
	Distance float64 // between the true log ratio and the one to rule out
	Alpha    float64
	Power    float64
}

// Pairs is how many [CostRatio] needs, or 0 if no number would do.
func (p CostPlan) Pairs() int {
	if p.Distance <= 0 {
		return 0
	}
	z := normalQuantile(1 - p.Alpha)
	// The last term makes up for estimating the spread.
	return whole(max(FewestCostPairs, math.Pow((z+normalQuantile(p.Power))*p.Spread/p.Distance, 2)+z*z/2))
}

// AnytimePairs is about how many pairs [AnytimeCostRatio] needs, or 0 if no number would do.
func (p CostPlan) AnytimePairs() int {
	for n := float64(FewestCostPairs); n <= mostPairs; n = math.Ceil(n * 1.02) {
		if p.Spread*(anytimeRadius(n, p.Alpha)+normalQuantile(p.Power)/math.Sqrt(n)) <= p.Distance {
			return int(n)
		}
	}
	return 0
}

func whole(pairs float64) int {
	if pairs > mostPairs {
		return 0
	}
	return int(math.Ceil(pairs - tie))
}

// FewestPairs is how many it takes to show a margin when every pair ties.
func FewestPairs(margin, alpha float64) int {
	return int(math.Ceil(min(math.MaxInt32, math.Log(alpha)/math.Log1p(-margin))))
}

// FewestRepeats is how many it takes for so many tasks to show a direction when one arm wins every trial.
func FewestRepeats(tasks int, alpha float64) int {
	repeats := 1
	for !significant(math.Exp(-float64(max(1, tasks))*logChoose(2*repeats, repeats)), alpha) {
		repeats++
	}
	return repeats
}
