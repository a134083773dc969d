package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// The rules on what the comparisons show.

// effects returns those that a candidate is held to: the goal's, and the pass rate where the goal could be met by
// giving up on the tasks.
func effects(c *compare.Comparison) []*compare.Effect {
	if passing, ok := c.Outcomes[experiment.MetricPassed]; ok {
		return []*compare.Effect{&c.Effect, &passing}
	}
	if c.Guardrail != nil {
		return []*compare.Effect{c.Guardrail, &c.Effect}
	}
	return []*compare.Effect{&c.Effect}
}

// each calls rule for each comparison with the first of its effects that passes the test, if one does.
func (h *hearing) each(test func(*compare.Effect) bool, rule func(*compare.Comparison, *compare.Effect)) {
	for i := range h.comparisons {
		all := effects(&h.comparisons[i])
		if j := slices.IndexFunc(all, test); j >= 0 {
			rule(&h.comparisons[i], all[j])
		}
	}
}

// measured words an effect, as in "passed moves by -40 points, between -55 and -21, with a margin of 10".
func measured(e *compare.Effect) string {
	unit := "points"
	if experiment.IsCost(e.Metric) {
		unit = "percent"
	}
	if e.Delta == nil {
		return e.Metric + " is not known"
	}
	text := fmt.Sprintf("%s moves by %+.1f %s", e.Metric, *e.Delta*100, unit)
	if e.Lower != nil {
		text += fmt.Sprintf(", between %+.1f and %+.1f", *e.Lower*100, *e.Upper*100)
	}
	return text + fmt.Sprintf(", with a margin of %.4g", e.Margin*100)
}

func (h *hearing) regressed() {
	h.each(func(e *compare.Effect) bool { return e.Verdict == compare.Regressed }, func(c *compare.Comparison, e *compare.Effect) {
		shown := ""
		if p := map[bool]*float64{true: e.PUp, false: e.PDown}[experiment.IsCost(e.Metric)]; p != nil {
			shown = fmt.Sprintf("; that it is worse is shown at p = %.2g", *p)
		}
		h.applies("Mend or drop the change; `ablate report` lists the tasks on which the arms differ most",
			"The arm %s has regressed from %s: %s%s", c.Candidate, c.Baseline, measured(e), shown)
	})
}

func (h *hearing) incomparable() {
	if len(h.comparisons) == 0 {
		h.applies("Give the experiment a baseline and a candidate, or name a baseline's run before this one", "There is nothing to compare")
	}
	for _, c := range h.comparisons {
		skipped := slices.IndexFunc(h.table.Rows, func(row evidence.Row) bool {
			return row.Status == evidence.Skipped && (row.Arm == c.Baseline || row.Arm == c.Candidate)
		})
		switch {
		case skipped >= 0 && c.Has(compare.ReasonNoPairs):
			h.applies("Set what it requires, or name with --candidate the arm to judge", "The arm %s was skipped: it %s",
				h.table.Rows[skipped].Arm, cmp.Or(h.table.Rows[skipped].Detail, "could not run"))
		case c.Verdict == compare.Incomparable:
			i := slices.IndexFunc(h.table.Rows, func(row evidence.Row) bool {
				return row.Status == evidence.Invalid && (row.Arm == c.Baseline || row.Arm == c.Candidate)
			})
			h.applies("Mend that, and run both arms afresh; `ablate preflight` shows at no cost what reaches the model",
				"The arms %s and %s are incomparable: %s", c.Candidate, c.Baseline, cmp.Or(h.table.Rows[i].Detail, h.table.Rows[i].Reason, "a trial is invalid"))
		case c.Has(compare.ReasonNoPairs):
			h.applies("Run both on the same tasks", "No task has a result in both %s and %s", c.Candidate, c.Baseline)
		}
	}
}

// dead reports whether the tasks could not have shown a regression. No policy accepts that.
func dead(e *compare.Effect) bool {
	return e.Has(compare.ReasonFloor) || e.Verdict == compare.Inconclusive && e.Has(compare.ReasonAllLimited)
}

func (h *hearing) floor() {
	h.each(dead, func(c *compare.Comparison, e *compare.Effect) {
		if e.Has(compare.ReasonFloor) {
			h.applies("See that the tasks can be solved, with `ablate tasks verify`, or use easier ones",
				"No trial of %s or %s succeeded, so the tasks cannot tell them apart", c.Candidate, c.Baseline)
		} else {
			h.applies("Raise the limits, or use shorter tasks", "A limit stopped every trial of %s and %s, so the tasks cannot tell them apart", c.Candidate, c.Baseline)
		}
	})
}

// hidden reports whether a regression could lie in what is missing. No policy accepts that either.
func hidden(e *compare.Effect) bool {
	return e.Has(compare.ReasonMayHideRegression) || e.Has(compare.ReasonMissing) && e.Delta == nil || e.Has(compare.ReasonCostUnknown)
}

func (h *hearing) missing() {
	h.each(hidden, func(c *compare.Comparison, e *compare.Effect) {
		h.applies("Resume the run, which tries the trials that ended in errors again; `ablate report` says what is missing",
			"The results that are missing for %s could hide a regression of %s", e.Metric, c.Candidate)
	})
}

func (h *hearing) inconclusive() {
	if h.Policy.Inconclusive == accepted {
		return
	}
	h.each(func(e *compare.Effect) bool { return e.Verdict == compare.Inconclusive }, func(c *compare.Comparison, e *compare.Effect) {
		if slices.ContainsFunc(effects(c), func(e *compare.Effect) bool {
			return dead(e) || hidden(e) || e.Has(compare.ReasonUnfinished) || e.Has(compare.ReasonNoPairs)
		}) {
			return // an earlier rule has said why
		}
		mend := "See the comparison's warnings"
		if c.Needs != nil {
			mend = fmt.Sprintf("Run afresh with --repeats %d, which would probably settle it", c.Needs.FreshRepeats)
		}
		h.applies(mend+", or write inconclusive: pass in the policy to block only on a regression that is shown",
			"The comparison of %s with %s is inconclusive (%s): %s", c.Candidate, c.Baseline, strings.ReplaceAll(strings.Join(e.Reasons, ", "), "_", " "), measured(e))
	})
}

// limits calls rule for each cost limit in each comparison.
func (h *hearing) limits(rule func(c *compare.Comparison, metric string, r compare.Ratio, limit float64)) {
	for i, c := range h.comparisons {
		for _, metric := range slices.Sorted(maps.Keys(h.Policy.MaxRatio)) {
			rule(&h.comparisons[i], metric, c.Ratios[metric], h.Policy.MaxRatio[metric])
		}
	}
}

func (h *hearing) costs() {
	h.limits(func(c *compare.Comparison, metric string, r compare.Ratio, limit float64) {
		if r.Lower != nil && *r.Lower > limit {
			h.applies("Make the change cheaper, or raise max_ratio in the policy",
				"The arm %s costs x%.2f in %s, between %.2f and %.2f, and the policy allows x%.4g", c.Candidate, *r.Ratio, metric, *r.Lower, *r.Upper, limit)
		}
	})
}

func (h *hearing) unsettledCosts() {
	h.limits(func(c *compare.Comparison, metric string, r compare.Ratio, limit float64) {
		const why = "The limit of x%.4g on %s is unsettled for %s: "
		switch {
		case c.Verdict == compare.Incomparable || c.Has(compare.ReasonUnfinished):
		case r.Pairs == 0 || r.Unknown > 0:
			h.applies("Resume the run if trials ended in errors, give the experiment prices for cost_usd, or take the limit out of the policy",
				why+"that cost is unknown in some trials", limit, metric, c.Candidate)
		case r.Zero > 0:
			h.applies("Limit a cost that every trial has, such as tokens", why+"that cost is zero in some trials, which leaves no ratio", limit, metric, c.Candidate)
		case r.Lower == nil && r.Pairs >= stats.FewestCostPairs && !c.Anytime:
			h.applies("Limit a cost that varies, such as tokens", why+"every pair has the same ratio, from which no interval can be made", limit, metric, c.Candidate)
		case r.Lower == nil:
			h.applies("Run afresh with more repeats", why+"its %d pairs are too few, or too alike, for an interval", limit, metric, c.Candidate, r.Pairs)
		case *r.Lower > limit:
		case *r.Upper >= limit || *r.Totals >= limit:
			h.applies("Make the change cheaper, or run afresh with more repeats",
				why+"the ratio is between %.2f and %.2f, and that of the totals is %.2f", limit, metric, c.Candidate, *r.Lower, *r.Upper, *r.Totals)
		}
	})
}

// pass is the ruling where no other applies.
func (h *hearing) pass() Ruling {
	words := map[compare.Verdict]string{compare.Improved: "improves on", compare.NoWorse: "is no worse than", compare.Inconclusive: "is not shown to be worse than"}
	var shown []string
	for _, c := range h.comparisons {
		shown = append(shown, fmt.Sprintf("%s %s %s (%s)", c.Candidate, words[c.Verdict], c.Baseline, measured(&c.Effect)))
	}
	why := "On signed evidence from a qualified observer, " + strings.Join(shown, ", and ")
	if !slices.ContainsFunc(h.table.Rows, func(row evidence.Row) bool { return judged(&row) }) {
		why += "; with no contract, conduct is not judged"
	}
	return Ruling{"pass", Pass, why + ".", "Any further change to the set-up needs a new run."}
}
