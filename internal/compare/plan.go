package compare

import (
	"fmt"
	"math"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/stats"
)

// Outlook warns of what a run of this size could not show, before anything is spent on it. Candidates is the most
// that share one baseline.
func Outlook(tasks, repeats, candidates int, goal experiment.Goal) []string {
	goal, err := settle(goal, nil)
	if err != nil || tasks < 1 || repeats < 1 || candidates < 1 {
		return nil
	}
	alpha := stats.Alpha / float64(candidates)
	size := hint.Plural(tasks, "task") + " x " + hint.Plural(repeats, "repeat")
	if candidates > 1 {
		size += fmt.Sprintf(" with %d candidates", candidates)
	}
	var warnings []string
	warn := func(pairs int, format string, args ...any) {
		if needed := rounds(pairs, tasks); needed > repeats {
			warnings = append(warnings, fmt.Sprintf("%s %s; that takes %d repeats, or more tasks.", size, fmt.Sprintf(format, args...), needed))
		}
	}
	margin := goal.Margin
	if experiment.IsCost(goal.Metric) {
		warn(stats.FewestCostPairs, "can never give an interval for %s", goal.Metric)
		if margin == 0 {
			margin = experiment.DefaultMargin
		}
	} else {
		warn(tasks*stats.FewestRepeats(tasks, alpha), "can never show a direction, even if one arm wins every trial")
	}
	if margin > 0 {
		warn(stats.FewestPairs(margin, alpha), "cannot show that the candidate is within %s of the baseline, even if every pair ties", points(margin))
	} else {
		plan := stats.Plan{Noise: stats.DefaultNoise, Delta: goal.Gain, Alpha: alpha, Power: stats.DefaultPower}
		warn(plan.Pairs(), "is too small to find a gain of %s four times in five, at the usual noise", points(goal.Gain))
	}
	return warnings
}

func rounds(pairs, tasks int) int { return (pairs + tasks - 1) / tasks }

// A planner sizes one question. Its methods give 0 where no number of pairs would do.
type planner interface {
	Pairs() int
	AnytimePairs() int
}

// needs sizes the run that would settle pairing i. It returns nil if none would.
func (j *judge) needs(quality finding, costs []ratio, i int) *Needs {
	var plans []planner
	if quality.Has(ReasonTooFew) {
		plans = append(plans, j.qualityPlan(quality))
	}
	if experiment.IsCost(j.goal.Metric) {
		if _, reason := j.costVerdict(costs[i]); reason == ReasonTooFew {
			plans = append(plans, j.costPlan(costs[i].estimate))
		}
	}
	tasks := quality.Tasks
	// The planning formula can ask for less than a run that was merely unlucky has had.
	fresh := max(rounds(quality.Pairs, tasks)+1, stats.FewestRepeats(tasks, j.alpha))
	extended, extensible := 0, true
	for _, plan := range plans {
		fixed, anytime := plan.Pairs(), plan.AnytimePairs()
		if fixed == 0 {
			return nil
		}
		fresh, extended = max(fresh, rounds(fixed, tasks)), max(extended, rounds(anytime, tasks))
		extensible = extensible && anytime > 0
	}
	// A chain is one task to the estimate, and several to run.
	trials := func(pairs int) int { return 2 * pairs * len(j.pairings[i].tasks) / len(j.pairings[i].chains) }
	n := &Needs{FreshRepeats: fresh, FreshTrials: trials(tasks * fresh)}
	if extensible {
		n.Repeats = max(extended, fresh)
		n.MoreTrials = trials(tasks*n.Repeats - quality.Pairs)
	}
	return n
}

// qualityPlan aims at whichever claim is nearest, if the true difference is the one seen.
func (j *judge) qualityPlan(f finding) stats.Plan {
	known := f.sample.Where(stats.Pair.Complete)
	baseline, candidate, _ := known.Means()
	direction := stats.Plan{Noise: known.MeanSquare(), Delta: math.Abs(candidate - baseline), Alpha: j.alpha, Power: stats.DefaultPower}
	if f.Margin == 0 {
		direction.Delta = max(direction.Delta, j.goal.Gain)
		// Pairs that tie today could not all tie if the gain were real.
		if !graduated(f.Metric) {
			direction.Noise = max(direction.Noise, direction.Delta)
		}
		return direction
	}
	within := direction
	within.Delta, within.Margin = candidate-baseline, f.Margin
	if d, w := direction.Pairs(), within.Pairs(); w == 0 || d > 0 && d < w {
		return direction
	}
	return within
}

func (j *judge) costPlan(r stats.Ratio) stats.CostPlan {
	seen := math.Log(r.Typical)
	distance := max(math.Abs(seen), -math.Log1p(-j.goal.Gain))
	if j.goal.Margin > 0 {
		distance = max(seen, math.Log1p(j.goal.Margin)-seen)
	}
	return stats.CostPlan{Spread: r.Spread, Distance: distance, Alpha: j.alpha, Power: stats.DefaultPower}
}
