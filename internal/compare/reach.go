package compare

import (
	"math"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// fewestEarlierPairs is how many it takes for their noise to be a better guess than the usual one.
const fewestEarlierPairs = 20

// A Size is a run that has yet to be made.
type Size struct {
	Tasks, Repeats int
	Questions      int // that share the error rate, as the candidates of one baseline do
	Anytime        bool
	Goal           experiment.Goal
	Earlier        []*evidence.Table // runs like it
}

// A Reach is what a run of some size settles four times in five.
type Reach struct {
	Effect     *float64 `json:"effect" doc:"The smallest true gain that it shows. Null if it can show none."`
	Margin     *float64 `json:"margin" doc:"The smallest margin within which it shows an unchanged candidate. Null if there is none."`
	Noise      float64  `json:"noise" doc:"The mean squared difference of a pair that those assume."`
	NoisePairs int      `json:"noise_pairs" doc:"The earlier pairs that it comes from; 0 for the usual noise."`
	CostMetric string   `json:"cost_metric"`
	CostRatio  *float64 `json:"cost_ratio" doc:"The smallest rise in that cost that it shows. Null without earlier pairs to go by."`
}

// Reach works out what the run can settle. It returns nil for one that compares nothing.
func (s Size) Reach() *Reach {
	if s.Questions == 0 || s.Tasks == 0 {
		return nil
	}
	metric, r := s.Goal.Metric, &Reach{Noise: stats.DefaultNoise, CostMetric: experiment.MetricTokens}
	if experiment.IsCost(metric) {
		metric, r.CostMetric = experiment.MetricPassed, metric
	}
	if earlier := s.earlier(metric, stats.Pair.Complete); earlier.Pairs() >= fewestEarlierPairs {
		r.Noise, r.NoisePairs = earlier.MeanSquare(), earlier.Pairs()
	}
	alpha := stats.Alpha / float64(s.Questions)
	if s.Repeats >= stats.FewestRepeats(s.Tasks, alpha) {
		r.Effect = s.smallest(100, func(gain float64) planner {
			plan := stats.Plan{Noise: r.Noise, Delta: gain, Alpha: alpha, Power: stats.DefaultPower}
			if metric != experiment.MetricScore {
				plan.Noise = max(plan.Noise, gain) // pairs that tie today could not all tie if the gain were real
			}
			return plan
		})
	}
	r.Margin = s.smallest(99, func(margin float64) planner {
		return stats.Plan{Noise: r.Noise, Margin: margin, Alpha: alpha, Power: stats.DefaultPower}
	})
	if costs := s.earlier(r.CostMetric, func(p stats.Pair) bool { return p.Baseline > 0 && p.Candidate > 0 }); costs.Pairs() >= fewestEarlierPairs {
		spread := stats.CostRatio(costs, alpha).Spread
		if rise := s.smallest(900, func(rise float64) planner {
			return stats.CostPlan{Spread: spread, Distance: math.Log1p(rise), Alpha: alpha, Power: stats.DefaultPower}
		}); rise != nil {
			r.CostRatio = new(1 + *rise)
		}
	}
	return r
}

// smallest returns the least share, in whole points, for which the run is large enough.
func (s Size) smallest(most int, plan func(share float64) planner) *float64 {
	for points := 1; points <= most; points++ {
		share := float64(points) / 100
		needed := plan(share).Pairs()
		if s.Anytime && needed > 0 && needed <= s.Tasks*s.Repeats {
			needed = plan(share).AnytimePairs()
		}
		if needed > 0 && needed <= s.Tasks*s.Repeats {
			return &share
		}
	}
	return nil
}

// earlier pools the pairs of the earlier runs, each with the same weight.
func (s Size) earlier(metric string, keep func(stats.Pair) bool) (pooled stats.Sample) {
	for _, t := range s.Earlier {
		sides, err := sortTrials(t)
		for _, arm := range t.Arms {
			if err != nil || arm.Baseline == "" {
				continue
			}
			for _, task := range pair(sides[arm.Baseline], sides[arm.ID]).sample(metric, asGraded).Where(keep) {
				for i := range task {
					pooled = append(pooled, task[i:i+1])
				}
			}
		}
	}
	return pooled
}
