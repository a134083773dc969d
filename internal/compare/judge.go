package compare

import (
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// A judge gives the verdicts of one family. Its methods return an element for each pairing.
type judge struct {
	table      *evidence.Table
	goal       experiment.Goal // settled
	pairings   []*pairing
	candidates int     // those that ran, and so had a chance of a false claim
	alpha      float64 // for intervals
}

func newJudge(t *evidence.Table, goal experiment.Goal, pairings []*pairing) *judge {
	j := &judge{table: t, goal: goal, pairings: pairings}
	for _, p := range pairings {
		if p.tried() {
			j.candidates++
		}
	}
	j.candidates = max(1, j.candidates)
	j.alpha = stats.Alpha / float64(j.candidates)
	return j
}

func (p *pairing) tried() bool { return len(p.candidate.counted)+len(p.candidate.invalid) > 0 }

// A finding is an effect with what it was made from.
type finding struct {
	Effect
	sample stats.Sample
	futile bool // the stopping rule has given up on the gain
	fell   bool // a decline is shown, if only one within the margin
}

func (j *judge) comparisons() []Comparison {
	ratios := map[string][]ratio{}
	for _, metric := range experiment.CostMetrics {
		ratios[metric] = j.ratios(metric)
	}
	goals, qualities := j.goals(asGraded, ratios[j.goal.Metric])
	otherwise := goals
	if slices.ContainsFunc(j.pairings, func(p *pairing) bool { return p.limited > 0 }) {
		otherwise, _ = j.goals(limitsFail, ratios[j.goal.Metric])
	}

	outcomes := map[string][]finding{}
	comparisons := make([]Comparison, len(j.pairings))
	for i, p := range j.pairings {
		c := Comparison{
			Baseline: p.baseline.id, Candidate: p.candidate.id, Effect: goals[i],
			Candidates: j.candidates, Anytime: j.table.Anytime(), Reused: j.table.Reused,
			Outcomes: map[string]Effect{}, Ratios: map[string]Ratio{},
		}
		if experiment.IsCost(j.goal.Metric) {
			c.Guardrail = &qualities[i].Effect
		}
		names := p.outcomes()
		if j.seeksOutcome() {
			names = append(names, experiment.MetricPassed)
		}
		for _, name := range names {
			if outcomes[name] == nil {
				outcomes[name] = j.findings(func(*pairing) string { return name }, asGraded, j.goal.Margin)
			}
			c.Outcomes[name] = outcomes[name][i].Effect
		}
		for metric, all := range ratios {
			// A run should have counted tokens, so there their absence is worth stating.
			expected := metric == j.goal.Metric || metric == experiment.MetricTokens && j.table.Origin != evidence.Imported
			r := all[i].Ratio
			blank := r.Unknown == 2*p.units || slices.Contains(experiment.CodeMetrics, metric) && r.Unknown+r.Zero == 2*(p.units-r.Idle)
			if !blank || expected {
				c.Ratios[metric] = r
			}
		}
		// When a limit stopped every trial, that has a warning of its own.
		if otherwise[i].Verdict != c.Verdict && !p.allLimited() {
			c.because(ReasonLimitsDecide)
		}
		if j.table.Extended {
			c.because(ReasonExtended)
		}
		if j.table.StopEarly {
			c.because(ReasonSequential)
		}
		if j.table.Reused > 0 {
			c.because(ReasonReused)
		}
		if j.table.State == evidence.BudgetCut {
			c.because(ReasonBudgetCut)
		}
		if c.Has(ReasonTooFew) {
			c.Needs = j.needs(qualities[i], ratios[j.goal.Metric], i)
		}
		c.Warnings = warnings(&c, p, otherwise[i].Verdict)
		comparisons[i] = c
	}
	return comparisons
}

// goals judges the goal's metric. It also returns the findings on quality behind that: the goal's own, or for a cost
// the guardrail's.
func (j *judge) goals(read reading, costs []ratio) ([]Effect, []finding) {
	metric, margin := j.goal.Metric, j.goal.Margin
	if experiment.IsCost(metric) {
		metric = experiment.MetricPassed
		if margin == 0 {
			margin = experiment.DefaultMargin
		}
	}
	qualities := j.findings(func(p *pairing) string {
		// Where nothing passes, pass rates are equal however far the scores have fallen.
		if metric == experiment.MetricPassed && p.passed == 0 && p.scoresVary() {
			return experiment.MetricScore
		}
		return metric
	}, read, margin)

	var passing []finding
	if j.seeksOutcome() {
		passing = j.findings(func(*pairing) string { return experiment.MetricPassed }, read, margin)
	}
	effects := make([]Effect, len(qualities))
	for i, p := range j.pairings {
		q := &qualities[i]
		if q.Metric != metric {
			q.because(ReasonJudgedOnScore)
		}
		if j.admits(p) && p.dead() {
			q.withhold(ReasonFloor)
		}
		// An arm can reach an outcome by giving up on the task.
		if passing != nil && passing[i].Verdict == Regressed && (q.Verdict == Improved || q.Verdict == NoWorse) {
			q.withhold(ReasonGuardrail)
		}
		effects[i] = q.Effect
		if experiment.IsCost(j.goal.Metric) {
			effects[i] = j.costGoal(p, costs[i], q)
		}
	}
	return effects, qualities
}

// seeksOutcome reports whether the goal is a named outcome.
func (j *judge) seeksOutcome() bool {
	return !experiment.IsCost(j.goal.Metric) && j.goal.Metric != experiment.MetricPassed && j.goal.Metric != experiment.MetricScore
}

// admits reports whether a pairing may be tested at all. Testing a run in progress would invite stopping it at a
// lucky moment.
func (j *judge) admits(p *pairing) bool {
	return j.table.State != evidence.Unfinished && len(p.baseline.invalid)+len(p.candidate.invalid) == 0
}

// open starts an effect with no claim, and reports whether one may be sought.
func (j *judge) open(p *pairing, metric string, margin float64, s stats.Sample) (Effect, bool) {
	e := Effect{Metric: metric, Verdict: Inconclusive, Reasons: []string{}, Margin: margin, Pairs: s.Pairs(), Tasks: len(s)}
	for _, row := range p.invalid() {
		e.Verdict = Incomparable
		e.because(ReasonInvalid)
		switch row.Reason {
		case evidence.ReasonNotDelivered, evidence.ReasonLeaked, evidence.ReasonConditions, evidence.ReasonTaskChanged:
			e.because(row.Reason)
		}
	}
	if j.table.State == evidence.Unfinished {
		e.because(ReasonUnfinished)
	}
	if j.admits(p) && len(s) == 0 {
		e.because(ReasonNoPairs)
	}
	if p.graded == 0 && p.noOutcome > 0 {
		e.because(ReasonNoOutcome)
	}
	return e, len(e.Reasons) == 0
}

func (j *judge) estimate(s stats.Sample) stats.Estimate {
	if j.table.Anytime() {
		return stats.Anytime(s, j.alpha)
	}
	return stats.Fixed(s, j.alpha)
}

// correct adjusts the family's p-values for the number of candidates.
func (j *judge) correct(p []float64) []float64 {
	var tried []float64
	for i, pairing := range j.pairings {
		if pairing.tried() {
			tried = append(tried, p[i])
		}
	}
	holm := stats.Holm(tried)
	corrected := slices.Clone(p)
	for i, pairing := range j.pairings {
		switch {
		case !pairing.tried():
		case j.table.Anytime():
			corrected[i] = j.bonferroni(p[i]) // the threshold of the stopping rule
		default:
			corrected[i], holm = holm[0], holm[1:]
		}
	}
	return corrected
}

func (j *judge) bonferroni(p float64) float64 { return min(1, p*float64(j.candidates)) }

// findings judges an outcome in [0, 1] for every candidate.
func (j *judge) findings(metric func(*pairing) string, read reading, margin float64) []finding {
	n := len(j.pairings)
	findings, estimates, tested := make([]finding, n), make([]stats.Estimate, n), make([]bool, n)
	up, down := slices.Repeat([]float64{1}, n), slices.Repeat([]float64{1}, n)
	for i, p := range j.pairings {
		f, name := &findings[i], metric(p)
		f.sample = p.sample(name, read)
		f.Effect, tested[i] = j.open(p, name, margin, f.sample)
		if baseline, candidate, ok := f.sample.Means(); ok {
			f.BaselineMean, f.CandidateMean, f.Delta = &baseline, &candidate, new(candidate-baseline)
		}
		if tested[i] {
			estimates[i] = j.estimate(f.sample)
			if j.table.StopEarly {
				j.latch(f, p, read, &estimates[i])
			}
			up[i], down[i] = estimates[i].PUp, estimates[i].PDown
		}
	}
	up, down = j.correct(up), j.correct(down)
	for i, p := range j.pairings {
		if tested[i] {
			estimates[i].PUp, estimates[i].PDown = up[i], down[i]
			j.decide(&findings[i], p, estimates[i])
		}
	}
	return findings
}

// decide gives the verdict of a corrected estimate, unless the tasks could not have told the arms apart.
func (j *judge) decide(f *finding, p *pairing, e stats.Estimate) {
	f.Verdict, f.fell = Verdict(e.Verdict(f.Margin)), e.Fell()
	f.Lower, f.Upper, f.PUp, f.PDown = &e.Lower, &e.Upper, &e.PUp, &e.PDown
	if !j.table.Anytime() {
		lower, upper := stats.AcrossTasks(f.sample, j.alpha)
		f.AcrossTasks = &Interval{lower, upper}
	}
	if !f.sample.Complete() {
		f.Pessimistic, f.Optimistic = &e.Pessimistic, &e.Optimistic
		f.because(ReasonMissing)
		if f.Verdict == Inconclusive && j.alone(f.sample.Filled(stats.Pessimistic), f.Margin) == Regressed {
			f.because(ReasonMayHideRegression)
		}
	}
	if f.Verdict == NoWorse && f.fell {
		f.because(ReasonWithinMargin)
	}
	if f.Verdict == Inconclusive {
		known := f.sample.Where(stats.Pair.Complete)
		switch {
		case f.Margin == 0 && e.Upper < j.goal.Gain:
			f.because(ReasonGainRuledOut)
		case f.futile:
			f.because(ReasonFutile)
		case len(known) > 0 && (f.sample.Complete() || j.alone(known, f.Margin) == Inconclusive):
			f.because(ReasonTooFew)
		}
	}

	if f.Delta != nil {
		switch sum := *f.BaselineMean + *f.CandidateMean; sum {
		case 0:
			f.withhold(ReasonFloor)
		case 2:
			f.because(ReasonCeiling)
		}
	}
	if p.allLimited() {
		if f.Verdict == Improved || f.Verdict == Regressed {
			f.because(ReasonAllLimited)
		} else {
			f.withhold(ReasonAllLimited)
		}
	}
}

// alone judges a sample that is not part of the family's own evidence, such as another filling of its gaps.
func (j *judge) alone(s stats.Sample, margin float64) Verdict {
	e := j.estimate(s)
	e.PUp, e.PDown = j.bonferroni(e.PUp), j.bonferroni(e.PDown)
	return Verdict(e.Verdict(margin))
}

// withhold takes back the verdict, for a reason that more of the same trials would not mend.
func (e *Effect) withhold(reason string) {
	e.Verdict = Inconclusive
	e.Reasons = slices.DeleteFunc(e.Reasons, func(r string) bool {
		return r == ReasonTooFew || r == ReasonGainRuledOut || r == ReasonFutile || r == ReasonWithinMargin
	})
	e.because(reason)
}
