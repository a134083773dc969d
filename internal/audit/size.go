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
	"github.com/ablate/ablate/internal/stats"
)

// size gives a policy the repeats with which a change that does nothing is shown to be no worse four times in five. It
// widens the margin only if that would take too many, and only as far as it may.
func size(r *Report, policy *gate.Policy, f Fitting) error {
	attempts, differ, pairs := f.Attempts, 0, 0
	for _, a := range attempts {
		switch metric := a.comparison().Metric; {
		case !a.aa():
			return a.requireAA()
		case a.Table.Origin != evidence.Live:
			return hint.With(fmt.Errorf("%s is %s, so it has not the noise of real runs", a.Name(), a.Table.Origin), "name live runs, or leave out --aa")
		case a.Applies("floor"):
			return hint.With(fmt.Errorf("in %s nothing succeeded, or a limit stopped every trial, so it shows no noise", a.Name()), "`ablate gate` says how to mend that")
		case a.comparison().Margin == 0:
			return hint.With(fmt.Errorf("%s passes only with a gain, and a fitted margin would let a decline pass", a.Name()), "leave out --aa, and write repeats in the previous policy")
		case a.Table.State != evidence.Finished:
			return hint.With(fmt.Errorf("%s is unfinished", a.Name()), "resume it, or leave it out")
		case metric != experiment.MetricPassed:
			return hint.With(fmt.Errorf("%s is judged on %s, and a margin is fitted only for the pass rate", a.Name(), metric), "leave out --aa, and write margin and repeats in the previous policy")
		}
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
	asked := attempts[0].comparison().Margin
	r.Figures = append(r.Figures, noise)
	repeatsFor := func(margin float64) int {
		needed := stats.Plan{Noise: *noise.Upper, Margin: margin, Alpha: stats.Alpha, Power: stats.DefaultPower}.Pairs()
		return (cmp.Or(needed, math.MaxInt32) + tasks - 1) / max(1, tasks)
	}
	widest := max(asked, f.WidestMargin)
	for margin := asked; margin <= widest; margin = math.Floor(margin*100+1.5) / 100 {
		if repeats := repeatsFor(margin); repeats <= max(f.MostRepeats, policy.Repeats) {
			policy.Margin, policy.Repeats = &margin, max(repeats, policy.Repeats)
			r.Figures = append(r.Figures, number("margin", margin), number("repeats", policy.Repeats))
			r.add("size", Held, "With %s, a margin of %v takes %s", hint.Plural(tasks, "task"), margin, hint.Plural(repeats, "repeat"))
			if margin > asked {
				r.note("The margin is widened from %v to %v, so larger declines pass. To keep it, add tasks or raise --max-repeats.", asked, margin)
			}
			return nil
		}
	}
	r.add("size", Failed, "With %s, a margin of %v takes %s: add tasks or A/A runs, or raise --max-repeats or --max-margin", hint.Plural(tasks, "task"), widest, hint.Plural(repeatsFor(widest), "repeat"))
	return nil
}
