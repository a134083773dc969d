package audit

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/stats"
)

// How often the gate is wrong, as A/A runs show it.

const (
	mostAlarms     = 0.05 // of each kind, which is twice what the statistics allow
	largestDecline = 0.5
)

// tellAlarms counts the runs in which a change that does nothing is blocked, for whatever reason, or is called a gain.
func (r *Report) tellAlarms(attempts []Attempt) {
	var blocks []string
	for _, a := range attempts {
		if a.Decision == gate.Block {
			blocks = append(blocks, a.Name()+" ("+a.Rule+")")
		}
	}
	gains := those(attempts, func(a Attempt) bool { return a.comparison().Verdict == compare.Improved })
	r.within(share("aa_blocks", len(blocks), len(attempts)), mostAlarms, blocks, "A/A runs that the gate blocks")
	r.within(share("aa_gains", len(gains), len(attempts)), mostAlarms, gains, "A/A runs that show an improvement")
}

// tellPower sees that the gate decides at all: that it passes a change that does nothing, and blocks one that does harm.
func (r *Report) tellPower(attempts []Attempt, policy *gate.Policy) error {
	c, stopped := attempts[0].comparison(), tally{}
	for _, a := range attempts {
		if a.Decision != gate.Pass {
			stopped[a.Rule]++
		}
	}
	passed := share("aa_passes", len(those(attempts, func(a Attempt) bool { return a.Decision == gate.Pass })), len(attempts))
	switch r.Figures = append(r.Figures, passed); {
	case c.Margin == 0:
		r.add(passed.Name, Absent, "Only a gain passes, so no A/A run should")
	case *passed.Upper < stats.DefaultPower:
		commonest := slices.MaxFunc(slices.Sorted(maps.Keys(stopped)), func(a, b string) int { return stopped[a] - stopped[b] })
		r.add(passed.Name, Open, "The share of A/A runs that pass is %s, which is too far under %v; most often the rule %s stops them", passed.text(), stats.DefaultPower, commonest)
	default:
		r.add(passed.Name, Held, "The share of A/A runs that pass is %s, and the aim is %v", passed.text(), stats.DefaultPower)
	}

	margin := c.Margin
	if experiment.IsCost(c.Metric) && c.Guardrail != nil {
		margin = c.Guardrail.Margin
	}
	decline, caught := min(2*cmp.Or(margin, experiment.DefaultMargin), largestDecline), 0
	for _, a := range attempts {
		result, err := gate.Weigh(policy, worsened(a, decline))
		if err != nil {
			return err
		}
		if result.Applies("regressed") {
			caught++
		}
	}
	detection := share("detection", caught, len(attempts))
	r.Figures = append(r.Figures, detection, number("planted_decline", decline))
	const words = "With the candidate's pass rate lowered by %v, the share of runs that the gate blocks as regressed is %s, and must be at least %v"
	if *detection.Value < stats.DefaultPower {
		r.add(detection.Name, Open, words+": add tasks or repeats, or narrow the margin", decimal(decline), detection.text(), stats.DefaultPower)
	} else {
		r.add(detection.Name, Held, words, decimal(decline), detection.text(), stats.DefaultPower)
	}
	return nil
}

// worsened returns an attempt's table with a share of the candidate's trials turned from passes into failures, by lot.
func worsened(a Attempt, decline float64) *evidence.Table {
	t, arms, sides := *a.Table, a.arms(), a.rows()
	arms[0].Baseline, arms[1].Baseline = "", arms[0].ID
	t.Arms, t.Rows = arms[:], nil
	lots := map[evidence.Slot]string{}
	for _, row := range slices.Concat(sides[0], sides[1]) {
		if t.Rows = append(t.Rows, *row); row.Arm == arms[1].ID && row.Status == evidence.Passed {
			lots[row.Slot()] = evidence.Hash(a.Evidence[0].Run, row.Slot())
		}
	}
	drawn := slices.SortedFunc(maps.Keys(lots), func(a, b evidence.Slot) int { return cmp.Compare(lots[a], lots[b]) })
	for _, slot := range drawn[min(len(drawn), int(math.Round(decline*float64(len(sides[1]))))):] {
		delete(lots, slot)
	}
	for i := range t.Rows {
		if row := &t.Rows[i]; lots[row.Slot()] != "" {
			row.Status, row.Score = evidence.Failed, new(0.0)
		}
	}
	return &t
}
