package compare

import (
	"math"
	"slices"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// A ratio is a Ratio with what it was made from.
type ratio struct {
	Ratio
	sample   stats.Sample
	estimate stats.Ratio // with corrected p-values, which mean something only if Lower is set
}

// ratios compares one cost for every candidate.
func (j *judge) ratios(metric string) []ratio {
	n := len(j.pairings)
	ratios := make([]ratio, n)
	up, down := slices.Repeat([]float64{1}, n), slices.Repeat([]float64{1}, n)
	for i, p := range j.pairings {
		r := j.describeCost(metric, p.sample(metric, asGraded))
		// A cost has no bounds, so a gap cannot be filled against the claim: one unknown cost could be any runaway.
		if j.admits(p) && r.Unknown+r.Zero == 0 && r.estimate.Bounded {
			r.Lower, r.Upper = new(r.estimate.Lower), new(r.estimate.Upper)
			up[i], down[i] = r.estimate.PUp, r.estimate.PDown
			r.claim(p)
		}
		ratios[i] = r
	}
	up, down = j.correct(up), j.correct(down)
	for i := range ratios {
		ratios[i].estimate.PUp, ratios[i].estimate.PDown = up[i], down[i]
	}
	return ratios
}

// claim says what the interval and the totals agree on.
func (r *Ratio) claim(p *pairing) {
	switch r.Claim = ""; {
	case p.dead() || p.allLimited(): // the cost of not doing the work
	case *r.Upper < 1 && *r.Totals < 1:
		r.Claim = Lower
	case *r.Lower > 1 && *r.Totals > 1:
		r.Claim = Higher
	}
}

// idle reports whether neither trial of a pair has any of a code metric, as on a task that asks for an answer.
func idle(metric string, p stats.Pair) bool {
	return p.Baseline == 0 && p.Candidate == 0 && slices.Contains(experiment.CodeMetrics, metric)
}

func (j *judge) describeCost(metric string, s stats.Sample) ratio {
	// An idle pair says nothing of a ratio. To leave it out favours neither arm.
	pairs := s.Pairs()
	if busy := s.Where(func(p stats.Pair) bool { return !idle(metric, p) }); len(busy) > 0 {
		s = busy
	}
	r := ratio{sample: s}
	r.Idle = pairs - s.Pairs()
	var total stats.Pair
	for _, task := range s {
		for _, p := range task {
			for _, cost := range [...]float64{p.Baseline, p.Candidate} {
				if math.IsNaN(cost) {
					r.Unknown++
				} else if cost <= 0 {
					r.Zero++
				}
			}
			if p.Complete() {
				r.Pairs++
				total.Baseline += p.Baseline
				total.Candidate += p.Candidate
			}
		}
	}
	if r.Pairs == 0 {
		return r
	}
	r.BaselineMean, r.CandidateMean = new(total.Baseline/float64(r.Pairs+r.Idle)), new(total.Candidate/float64(r.Pairs+r.Idle))
	r.Totals = finite(total.Candidate / total.Baseline)
	if r.Unknown+r.Zero > 0 {
		s = s.Where(func(p stats.Pair) bool { return p.Baseline > 0 && p.Candidate > 0 })
	}
	if len(s) == 0 {
		return r
	}
	if j.table.Anytime() {
		r.estimate = stats.AnytimeCostRatio(s, j.alpha)
	} else {
		r.estimate = stats.CostRatio(s, j.alpha)
	}
	r.Ratio.Ratio = finite(r.estimate.Typical)
	r.estimate.Bounded = r.estimate.Bounded && r.Totals != nil && finite(r.estimate.Upper) != nil
	return r
}

// finite returns nil for what JSON cannot hold.
func finite(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}

// costGoal judges a goal that is a cost. The cheapest trial is one that gives up at once, so a good verdict also
// needs the guardrail to be shown no worse.
func (j *judge) costGoal(p *pairing, r ratio, guardrail *finding) Effect {
	e, ok := j.open(p, j.goal.Metric, j.goal.Margin, r.sample)
	e.BaselineMean, e.CandidateMean = r.BaselineMean, r.CandidateMean
	if r.Ratio.Ratio != nil {
		e.Delta = new(*r.Ratio.Ratio - 1)
	}
	if !ok {
		return e
	}
	if r.Lower != nil {
		e.Lower, e.Upper = new(*r.Lower-1), new(*r.Upper-1)
		e.PUp, e.PDown = &r.estimate.PUp, &r.estimate.PDown
	}
	verdict, reason := j.costVerdict(r)
	e.Verdict = verdict
	if reason != "" {
		e.because(reason)
	}

	switch good := verdict == Improved || verdict == NoWorse; {
	case guardrail.Verdict == Regressed:
		e.withhold(ReasonGuardrail)
		e.Verdict = Regressed
	case guardrail.Has(ReasonFloor):
		e.withhold(ReasonFloor)
	case p.allLimited():
		e.withhold(ReasonAllLimited)
	case good && guardrail.Verdict == Inconclusive:
		e.withhold(ReasonGuardrail)
		if guardrail.Has(ReasonTooFew) {
			e.because(ReasonTooFew)
		}
	case verdict == Improved && guardrail.fell:
		// The saving was bought with failures, though with fewer than the margin allows.
		e.withhold(ReasonGuardrail)
		if e.Margin > 0 {
			e.Verdict = NoWorse
		}
	}
	for _, reason := range []string{ReasonMissing, ReasonMayHideRegression, ReasonJudgedOnScore} {
		if guardrail.Has(reason) {
			e.because(reason)
		}
	}
	return e
}

// costVerdict judges the ratio alone. The typical ratio understates a rare runaway, so the totals must agree with it.
func (j *judge) costVerdict(r ratio) (verdict Verdict, reason string) {
	switch {
	case r.Unknown+r.Zero > 0:
		return Inconclusive, ReasonCostUnknown
	case r.Lower == nil && r.Pairs >= stats.FewestCostPairs && r.estimate.Spread < 1e-9:
		return Inconclusive, ReasonCostConstant
	case r.Lower == nil:
		return Inconclusive, ReasonTooFew
	}
	allowed := 1 + j.goal.Margin
	fell, rose := r.estimate.PDown < stats.Alpha, r.estimate.PUp < stats.Alpha
	within := j.goal.Margin > 0 && *r.Upper < allowed
	switch {
	case fell && *r.Totals < 1:
		return Improved, ""
	case within && *r.Totals < allowed && rose:
		return NoWorse, ReasonWithinMargin
	case within && *r.Totals < allowed:
		return NoWorse, ""
	case rose:
		return Regressed, ""
	case fell || within:
		return Inconclusive, ReasonRunaway
	case j.goal.Gain > 0 && *r.Lower > 1-j.goal.Gain:
		return Inconclusive, ReasonGainRuledOut
	}
	return Inconclusive, ReasonTooFew
}
