package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
)

type sentences []string

func (s *sentences) add(format string, args ...any) { *s = append(*s, fmt.Sprintf(format, args...)) }

func points(share float64) string {
	if text := fmt.Sprintf("%.3g", 100*share); text != "1" {
		return text + " points"
	}
	return "1 point"
}

// tableWarnings are those that hold for every comparison.
func tableWarnings(t *evidence.Table, goal experiment.Goal, compared bool) []string {
	s := append(sentences{}, t.Warnings...)
	if t.State == evidence.BudgetCut {
		s.add("The budget ended this run. Only the trials scheduled before the first unfinished one count, since a budget cuts long trials first.")
	}
	if !compared || t.State == evidence.Unfinished {
		return s
	}
	if t.StopEarly {
		s.add("This run could stop early, so it is judged by the anytime-valid rule. An estimate tends to be too large at the point where a run stops.")
	} else if t.Extended {
		s.add("This run was extended after its results could be seen, so it is judged by the anytime-valid rule, whose intervals are wider.")
	}
	if own, _ := settle(t.Goal, nil); t.Origin != evidence.Imported && goal.Margin > own.Margin {
		s.add("The margin of %s is wider than the one fixed before the run. The error rates hold only if it was not chosen to suit the results.", points(goal.Margin))
	}
	return s
}

// warnings puts a comparison's reasons into words. Otherwise is its verdict if trials stopped by a limit had failed.
func warnings(c *Comparison, p *pairing, otherwise Verdict) []string {
	s := sentences{}
	s.evidence(c, p)
	s.tasks(c, p)
	if c.Has(ReasonLimitsDecide) {
		s.add("A limit stopped %s, graded as they stood. Had they counted as failures, the verdict would be %s.",
			hint.Plural(p.limited, "trial"), strings.ReplaceAll(string(otherwise), "_", " "))
	}
	if c.Has(ReasonWithinMargin) {
		s.add("%s is shown to be worse on %s, though by less than the margin.", c.Candidate, c.Metric)
	}
	if c.Has(ReasonGainRuledOut) {
		s.add("Any gain is shown to be smaller than the one sought, so more trials are unlikely to find it.")
	}
	if c.Has(ReasonFutile) {
		s.add("Any gain is probably smaller than the one sought, so the run gave up on it.")
	}
	if c.Verdict == Improved && (graduated(c.Metric) || p.chained() && !experiment.IsCost(c.Metric)) && *c.Lower <= 0 {
		s.add("Scores are higher, but the interval for their mean includes zero: a run of this size could miss a rare collapse.")
	}
	s.costs(c, p)
	return s
}

// evidence warns of trials that are invalid, missing or without a partner.
func (s *sentences) evidence(c *Comparison, p *pairing) {
	for _, side := range []*side{p.baseline, p.candidate} {
		if len(side.invalid) > 0 {
			first := side.invalid[0]
			lead := ": "
			if slices.ContainsFunc(side.invalid, func(row *evidence.Row) bool { return row.Detail != first.Detail }) {
				lead = ". The first: "
			}
			s.add("%s has %s, so the arms cannot be compared%s%s.", side.id, hint.Plural(len(side.invalid), "invalid trial"), lead,
				strings.TrimSuffix(cmp.Or(first.Detail, first.Reason, "no cause was given"), "."))
		}
	}
	if c.Has(ReasonInvalid) || c.Has(ReasonUnfinished) {
		return
	}
	if p.chained() {
		s.add("A task that starts from another's work is not independent of it, so each such chain counts as one task, with its outcomes averaged and its costs summed.")
	}
	switch {
	case p.pairs == 0:
		s.add("No repeat of any task ran in both %s and %s, so there is nothing to compare.", c.Baseline, c.Candidate)
	case c.Has(ReasonNoOutcome):
		s.add("No trial says whether it succeeded, so only costs are compared, and the cheaper arm may be the one that gave up. Import them again with --outcomes FILE.")
	case c.Has(ReasonNoPairs):
		s.add("No task that ran in both arms has the outcome %q, which is the goal's metric.", c.Metric)
	case !c.Has(ReasonSequential): // or else the baseline may have gone on for another candidate
		for _, side := range []*side{p.baseline, p.candidate} {
			if extra := len(side.counted) - p.pairs; extra > 0 {
				s.add("The comparison leaves out %s of %s for want of the same task and repeat in the other arm.", hint.Plural(extra, "trial"), side.id)
			}
		}
	}
	if c.Has(ReasonMissing) {
		metric := c.Metric
		if c.Guardrail != nil {
			metric = c.Guardrail.Metric
		}
		var missing [2]int
		for _, task := range p.sample(metric, asGraded) {
			for _, pair := range task {
				for i, v := range [...]float64{pair.Baseline, pair.Candidate} {
					if finite(v) == nil {
						missing[i]++
					}
				}
			}
		}
		s.add("Results are missing for %s of %s and %d of %s. Each is counted against whichever claim is tested, which widens the interval.",
			hint.Plural(missing[0], "trial"), c.Baseline, missing[1], c.Candidate)
	}
	if c.Has(ReasonMayHideRegression) {
		s.add("The missing trials could hide a regression.")
	}
}

// tasks warns of a suite that could not have shown a difference.
func (s *sentences) tasks(c *Comparison, p *pairing) {
	switch {
	case c.Has(ReasonAllLimited) && c.Verdict == Inconclusive:
		s.add("A limit stopped every trial, so these tasks cannot tell the arms apart. Raise the limits, or use shorter tasks.")
	case c.Has(ReasonAllLimited):
		s.add("A limit stopped every trial, so this compares unfinished attempts.")
	case c.Has(ReasonFloor) && p.dead():
		s.add("Nothing passed in either arm, so these tasks cannot tell the arms apart. Check that they can be solved, or use easier ones.")
	case c.Has(ReasonFloor):
		s.add("No trial in either arm achieved %s, so these tasks cannot tell the arms apart.", c.Metric)
	case c.Has(ReasonCeiling) && p.passed == p.graded:
		s.add("Every trial passed in both arms, so these tasks cannot tell the arms apart. Harder ones might.")
	case c.Has(ReasonCeiling):
		s.add("Every trial in both arms achieved %s, so these tasks cannot tell the arms apart.", c.Metric)
	}
	if c.Has(ReasonJudgedOnScore) {
		s.add("Nothing passed in either arm, so the score is judged in place of the pass rate.")
	}
}

func (s *sentences) costs(c *Comparison, p *pairing) {
	if c.Has(ReasonGuardrail) && c.Guardrail == nil {
		s.add("The goal for %s is met, but %s fails the tasks more often.", c.Metric, c.Candidate)
	} else if c.Has(ReasonGuardrail) {
		switch c.Guardrail.Verdict {
		case Regressed:
			s.add("%s fails more often, whatever it costs.", c.Candidate)
		case Inconclusive:
			s.add("The goal for %s is met, but %s is not shown to succeed as often, and failing is cheap.", c.Metric, c.Candidate)
		default:
			s.add("%s costs less but fails more often, though by less than the margin, so it is not called improved.", c.Candidate)
		}
	}
	if c.Has(ReasonCostConstant) {
		s.add("Every pair has the same ratio of %s, from which no interval can be made.", c.Metric)
	}
	if c.Has(ReasonInvalid) || c.Has(ReasonUnfinished) {
		return
	}
	// The other costs go missing with these, and would only repeat the warning.
	for _, metric := range experiment.CostMetrics {
		r, ok := c.Ratios[metric]
		if !ok || !slices.Contains([]string{c.Metric, experiment.MetricTokens, experiment.MetricCost}, metric) {
			continue
		}
		switch {
		case r.Unknown > 0:
			s.add("The figure for %s is unknown in %d of %s, so nothing is claimed about it.", metric, r.Unknown, hint.Plural(2*p.units, "trial"))
		case r.Zero > 0 && (r.Zero < 2*p.units || metric == c.Metric):
			s.add("The figure for %s is zero in %d of %s, so its ratio has no interval.", metric, r.Zero, hint.Plural(2*p.units, "trial"))
		case r.Upper != nil && (*r.Upper < 1 && *r.Totals >= 1 || metric == c.Metric && c.Has(ReasonRunaway)):
			s.add("The ratio of %s is x%.2f for a typical pair but x%.2f in total: a few trials cost far more than the rest.", metric, *r.Ratio, *r.Totals)
		}
	}
}
