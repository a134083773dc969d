package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/stats"
)

const widestMargin = 0.5

// size gives a policy the repeats with which a change that does nothing is shown to be no worse four times in five. It
// widens the margin only if that would take too many.
func size(r *Report, policy *gate.Policy, attempts []Attempt, mostRepeats int) error {
	var differ, pairs int
	for _, a := range attempts {
		switch metric := a.comparison().Metric; {
		case !a.aa():
			return hint.With(fmt.Errorf("%s is no A/A run: its arms differ", a.Name()), "give both arms the same settings, or run one arm twice with --arm")
		case a.Table.State != evidence.Finished:
			return hint.With(fmt.Errorf("%s is unfinished", a.Name()), "resume it, or leave it out")
		case metric != experiment.MetricPassed:
			return hint.With(fmt.Errorf("%s is judged on %s, and a margin is fitted only for the pass rate", a.Name(), metric), "leave out --aa, and write margin and repeats in the previous policy")
		}
		r.note("%s", prose.Caution(a.Table.Origin))
		for _, pair := range a.pairs() {
			if pairs++; pair[0].Status != pair[1].Status {
				differ++
			}
		}
	}
	if faults := slices.Concat(drift(attempts), duplicates(attempts)); faults != nil || pairs == 0 {
		return hint.With(fmt.Errorf("the A/A runs are not separate repeats of one experiment, with outcomes: %s", hint.Some(faults, 3)), "name each once, and only those of the same tasks and conditions")
	}
	// A few pairs that happen to agree must not make for a run that is too small.
	noise, tasks := share("aa_disagreement", differ, pairs), attempts[0].comparison().Tasks
	asked := *cmp.Or(policy.Margin, new(cmp.Or(attempts[0].comparison().Margin, experiment.DefaultMargin)))
	r.Figures = append(r.Figures, noise)
	for margin := asked; margin <= max(asked, widestMargin); margin = math.Floor(margin*100+1.5) / 100 {
		needed := stats.Plan{Noise: *noise.Upper, Margin: margin, Alpha: stats.Alpha, Power: stats.DefaultPower}.Pairs()
		if repeats := (needed + tasks - 1) / max(1, tasks); needed > 0 && repeats <= mostRepeats {
			policy.Margin, policy.Repeats = &margin, repeats
			r.Figures = append(r.Figures, number("margin", margin), number("repeats", repeats))
			r.add("size", Held, "With %s, %s settle a margin of %v", prose.Plural(tasks, "task"), prose.Plural(repeats, "repeat"), margin)
			if margin > asked {
				r.note("The margin is widened from %v to %v, so larger declines pass. To keep it, add tasks or raise --max-repeats.", asked, margin)
			}
			return nil
		}
	}
	r.add("size", Failed, "With %s and %s, no margin up to %v can be settled: add tasks, or raise --max-repeats", prose.Plural(tasks, "task"), prose.Plural(mostRepeats, "repeat"), widestMargin)
	return nil
}
