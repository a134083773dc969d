package compare

import (
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// A Contrast is two arms of a [stats.Design]. The first has the factors that are set, and the second all the others.
type Contrast struct {
	Arms [2]string
	Has  []bool
}

// A Factor is the effect of having one part of a set-up, over the subsets of the other parts.
type Factor struct {
	Effect Effect `json:"effect" doc:"On passing, or on the goal's outcome. The candidate has the part, and the baseline lacks it."`
	Tokens Ratio  `json:"tokens" doc:"With it over without it."`
}

// Factors judges each factor of a design from all of the table's trials, corrected for their number.
func Factors(t *evidence.Table, design []Contrast) (_ []Factor, warnings []string, _ error) {
	arms, err := sortTrials(t)
	if err != nil {
		return nil, nil, err
	}
	goal := experiment.Goal{Metric: t.Goal.Metric}
	if goal.Metric == "" || experiment.IsCost(goal.Metric) {
		goal.Metric = experiment.MetricPassed
	}
	pairings := make([]*pairing, len(design[0].Has))
	for k := range pairings {
		without, with := &side{id: "the arms without a part"}, &side{id: "the arms with it"}
		for i, c := range design {
			has, lacks := c.Arms[0], c.Arms[1]
			if !c.Has[k] {
				has, lacks = lacks, has
			}
			with.pool(arms[has], i, len(design))
			without.pool(arms[lacks], i, len(design))
		}
		slices.SortFunc(with.counted, BySlot)
		slices.SortFunc(without.counted, BySlot)
		pairings[k] = pair(without, with)
	}
	j := newJudge(t, goal, pairings)
	effects, _ := j.goals(asGraded, nil)
	costs := j.ratios(experiment.MetricTokens)
	if !t.Anytime() && !slices.ContainsFunc(costs, func(r ratio) bool { return r.Lower == nil }) {
		var samples []stats.Sample
		for _, r := range costs {
			samples = append(samples, r.sample)
		}
		for k, r := range stats.FactorCostRatios(samples, j.alpha) {
			costs[k].Lower, costs[k].Upper = &r.Lower, &r.Upper
			costs[k].claim(pairings[k])
		}
	}
	factors := make([]Factor, len(pairings))
	for k := range factors {
		factors[k] = Factor{effects[k], costs[k].Ratio}
	}
	// What is wrong with the evidence is so for every factor.
	first := &Comparison{Baseline: pairings[0].baseline.id, Candidate: pairings[0].candidate.id, Effect: effects[0], Ratios: map[string]Ratio{experiment.MetricTokens: costs[0].Ratio}}
	s := sentences(tableWarnings(t, goal, true))
	s.evidence(first, pairings[0])
	s.tasks(first, pairings[0])
	s.costs(first, pairings[0])
	return factors, s, nil
}

// pool adds the trials of an arm in the i-th of n contrasts, numbered so that those of one contrast pair up.
func (s *side) pool(arm *side, i, n int) {
	s.invalid = append(s.invalid, arm.invalid...)
	for _, row := range arm.counted {
		numbered := *row
		numbered.Repeat = (row.Repeat-1)*n + i + 1
		s.counted = append(s.counted, &numbered)
	}
}
