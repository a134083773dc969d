package web

import (
	"fmt"
	"math"
	"slices"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/report/prose"
)

// A scatter sets each arm's pass rate against its cost. Places are from 0 to 1, and from the top left.
type scatter struct {
	Cost          string
	Ticks, Levels []tick
	Points        []*point
}

type tick struct {
	At    float64
	Label string
}

type point struct {
	Mark, Arm, Rate, Cost string
	X, Y, Top, Bottom     float64
	Baseline              *point
	Shift                 int // in pixels, of a mark that would hide another
}

// newScatter takes the first cost that all the trials have. It returns nil if there is none.
func newScatter(t *evidence.Table, r *compare.Result) *scatter {
	arms := slices.DeleteFunc(slices.Clone(t.Arms), func(a evidence.TableArm) bool { return r.Arms[a.ID].Trials == 0 })
	for _, cost := range [][2]string{
		{experiment.MetricCost, "Dollars a trial"}, {experiment.MetricTokens, "Tokens a trial"}, {experiment.MetricWallSeconds, "Seconds a trial"},
	} {
		metric, most := cost[0], 0.0
		lacks := slices.ContainsFunc(arms, func(a evidence.TableArm) bool {
			mean, known := r.Arms[a.ID].Means[metric]
			most = max(most, mean)
			return !known || r.Arms[a.ID].Partial[metric] > 0
		})
		if lacks || most < 1e-9 {
			continue
		}
		step := roundStep(most * 1.1 / 4)
		steps := math.Ceil(most * 1.1 / step)
		s, byID := &scatter{Cost: cost[1]}, map[string]*point{}
		for n := 0.0; n <= steps; n++ {
			s.Ticks = append(s.Ticks, tick{n / steps, prose.Amount(metric, n*step)})
		}
		for rate := 0.0; rate <= 1; rate += 0.25 {
			s.Levels = append(s.Levels, tick{1 - rate, prose.Percent(rate)})
		}
		for i, arm := range arms {
			a := r.Arms[arm.ID]
			rate := float64(a.Passed) / float64(a.Trials)
			byID[arm.ID] = &point{
				Mark: mark(i), Arm: arm.ID, Cost: prose.Amount(metric, a.Means[metric]),
				Rate: fmt.Sprintf("%s [%s, %s]", prose.Percent(rate), prose.Percent(a.Lower), prose.Percent(a.Upper)),
				X:    a.Means[metric] / (steps * step), Y: 1 - rate, Top: 1 - a.Upper, Bottom: 1 - a.Lower,
			}
			s.add(byID[arm.ID])
		}
		for _, c := range r.Comparisons {
			if p := byID[c.Candidate]; p != nil {
				p.Baseline = byID[c.Baseline]
			}
		}
		return s
	}
	return nil
}

func (s *scatter) add(p *point) {
	const near, width = 0.025, 17
	for _, other := range s.Points {
		if math.Abs(other.X-p.X) < near && math.Abs(other.Y-p.Y) < near {
			p.Shift = other.Shift - width
		}
	}
	s.Points = append(s.Points, p)
}

func mark(i int) string {
	if i < 26 {
		return string(rune('A' + i))
	}
	return fmt.Sprint(i + 1)
}

// roundStep returns the first of 1, 2 and 5 times a power of ten that is no less than v.
func roundStep(v float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(v))))
	for _, n := range []float64{1, 2, 5} {
		if n*power >= v {
			return n * power
		}
	}
	return 10 * power
}
