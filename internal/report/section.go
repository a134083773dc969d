package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/report/web"
)

// A section says what a run shows about one comparison or one arm, in words that each format then lays out.
type section struct {
	subject, headline, size string
	measures                []measure
	notes                   []note
}

func (s section) title() string { return s.subject + ": " + s.headline }

// A measure is a row of figures. Any but its name may be empty.
type measure struct {
	name, values, change, interval, remark string
	span                                   *web.Span // the interval in numbers
}

// A note is a sentence under a label.
type note struct{ label, text string }

// sections has one for each comparison, and one for each arm that is in none.
func sections(run Run) []section {
	var all []section
	compared := map[string]bool{}
	for i := range run.Result.Comparisons {
		c := &run.Result.Comparisons[i]
		all = append(all, comparisonSection(run, c))
		compared[c.Baseline], compared[c.Candidate] = true, true
	}
	for _, arm := range run.Table.Arms {
		// An arm that has a baseline and no comparison was not asked for.
		if !compared[arm.ID] && (len(compared) == 0 || arm.Baseline == "" && !isBaseline(run.Table, arm.ID)) {
			all = append(all, armSection(run, arm.ID))
		}
	}
	return all
}

func isBaseline(t *evidence.Table, id string) bool {
	return slices.ContainsFunc(t.Arms, func(a evidence.TableArm) bool { return a.Baseline == id })
}

func origin(t *evidence.Table) string {
	if t.Origin == evidence.Simulated || t.Origin == evidence.Replayed {
		return strings.ToUpper(string(t.Origin))
	}
	return string(t.Origin)
}

func words(v compare.Verdict) string { return strings.ReplaceAll(string(v), "_", " ") }

func comparisonSection(run Run, c *compare.Comparison) section {
	s := section{
		subject: c.Candidate + " vs " + c.Baseline, headline: headline(run.Table, c),
		size: origin(run.Table) + ", " + plural(c.Pairs, "pair"),
	}
	judged := run.Table.State != evidence.Unfinished && c.Verdict != compare.Incomparable
	quality := cmp.Or(c.Guardrail, &c.Effect)
	if c.Guardrail != nil {
		s.measures = append(s.measures, costMeasure(c, c.Metric))
	}
	if c.Pairs > 0 {
		s.measures = append(s.measures, effectMeasure(quality, judged && c.Guardrail != nil))
	}
	s.measures = append(s.measures, otherQuality(run.Result, c, quality.Metric)...)
	for _, name := range slices.Sorted(maps.Keys(c.Outcomes)) {
		if e := c.Outcomes[name]; name != c.Metric {
			s.measures = append(s.measures, effectMeasure(&e, judged))
		}
	}
	for _, metric := range mainCosts(c) {
		if r, ok := c.Ratios[metric]; ok && metric != c.Metric && c.Pairs > 0 && r.Zero < 2*c.Pairs {
			s.measures = append(s.measures, costMeasure(c, metric))
		}
	}

	s.notes = slices.Concat(changeNotes(c), gapNotes(run, c.Baseline), gapNotes(run, c.Candidate))
	if spared, _ := commonest(run.Table, c.Candidate, func(row *evidence.Row) bool { return row.Reason == evidence.ReasonStoppedEarly && row.From == "" }); spared > 0 {
		s.notes = append(s.notes, note{"stopped", fmt.Sprintf("early, after %d of at most %d pairs", c.Pairs, c.Pairs+spared)})
	}
	if c.Has(compare.ReasonTooFew) {
		s.notes = append(s.notes, advice(c.Needs)...)
	}
	for _, w := range c.Warnings {
		if !slices.Contains(run.Result.Warnings, w) {
			s.notes = append(s.notes, note{"warning", w})
		}
	}
	s.conduct(c.Conduct)
	return s
}

// mainCosts are those that a summary has room for.
func mainCosts(c *compare.Comparison) []string {
	costs := []string{experiment.MetricTokens, experiment.MetricCost}
	if c.Ratios[experiment.MetricAuthoredLines].Claim != "" {
		costs = append(costs, experiment.MetricAuthoredLines)
	}
	return costs
}

func headline(t *evidence.Table, c *compare.Comparison) string {
	if t.State == evidence.Unfinished {
		return "unfinished, no verdict yet"
	}
	text := strings.ToUpper(words(c.Verdict))
	if c.Metric != experiment.MetricPassed && c.Verdict != compare.Incomparable {
		if c.Guardrail != nil && c.Guardrail.Verdict == compare.Regressed {
			return text + " on " + c.Guardrail.Metric
		}
		text += " on " + c.Metric
	}
	if c.Guardrail != nil {
		return text
	}
	claim, less, more := c.Ratios[experiment.MetricCost].Claim, "cheaper", "costlier"
	if _, priced := c.Ratios[experiment.MetricCost]; !priced {
		claim = c.Ratios[experiment.MetricTokens].Claim
		// One model's tokens are not priced like another's.
		if armOf(t, c.Baseline).Model != armOf(t, c.Candidate).Model {
			less, more = "on fewer tokens", "on more tokens"
		}
	}
	good := c.Verdict == compare.Improved || c.Verdict == compare.NoWorse
	switch {
	case claim == compare.Lower && good:
		return text + ", and " + less
	case claim == compare.Lower:
		return text + ", but " + less
	case claim == compare.Higher && good:
		return text + ", but " + more
	case claim == compare.Higher:
		return text + ", and " + more
	}
	return text
}

func armOf(t *evidence.Table, id string) evidence.TableArm {
	for _, arm := range t.Arms {
		if arm.ID == id {
			return arm
		}
	}
	return evidence.TableArm{}
}

func effectMeasure(e *compare.Effect, withVerdict bool) measure {
	m := measure{name: e.Metric, values: "unknown"}
	if e.Delta != nil {
		m.values = percent(*e.BaselineMean) + " -> " + percent(*e.CandidateMean)
		if m.change = points(*e.Delta, 0); m.change[1:] == "1" {
			m.change += " point"
		} else {
			m.change += " points"
		}
	}
	if e.Lower == nil {
		return m
	}
	m.interval = fmt.Sprintf("[%s, %s]", points(*e.Lower, 0, -100*e.Margin), points(*e.Upper, 0))
	m.span = &web.Span{Value: *cmp.Or(e.Delta, new((*e.Lower+*e.Upper)/2)), Lower: *e.Lower, Upper: *e.Upper, Margin: -e.Margin}
	var remarks []string
	if withVerdict {
		remarks = append(remarks, words(e.Verdict))
	}
	// The test can show a direction while the more cautious interval still includes zero.
	switch {
	case e.Verdict == compare.Improved:
		remarks = append(remarks, pValue(*e.PUp))
	case e.Verdict == compare.Regressed:
		remarks = append(remarks, pValue(*e.PDown))
	case e.Margin > 0:
		remarks = append(remarks, "margin "+figures(100*e.Margin, 4))
	}
	m.remark = strings.Join(remarks, ", ")
	return m
}

// otherQuality gives the pass rates when the verdict is about something else, and anything passed.
func otherQuality(r *compare.Result, c *compare.Comparison, judged string) []measure {
	a, b := r.Arms[c.Baseline], r.Arms[c.Candidate]
	if _, shown := c.Outcomes[experiment.MetricPassed]; shown || judged == experiment.MetricPassed || a.Trials == 0 || b.Trials == 0 || a.Passed+b.Passed == 0 {
		return nil
	}
	if max(a.Trials, b.Trials) > c.Pairs && !c.Has(compare.ReasonSequential) {
		return nil // the rates may be of different tasks
	}
	return []measure{{name: experiment.MetricPassed, values: passRate(a) + " -> " + passRate(b)}}
}

func passRate(a compare.Arm) string { return percent(float64(a.Passed) / float64(a.Trials)) }

func costMeasure(c *compare.Comparison, metric string) measure {
	m, r := measure{name: metric, values: "unknown"}, c.Ratios[metric]
	if r.BaselineMean != nil {
		m.values = amount(metric, *r.BaselineMean) + " -> " + amount(metric, *r.CandidateMean)
	}
	if r.Ratio == nil {
		return m
	}
	m.change = "x" + factor(*r.Ratio)
	lines := []float64{1}
	var remarks []string
	if metric == c.Metric && c.Margin > 0 && r.Lower != nil {
		lines, remarks = append(lines, 1+c.Margin), append(remarks, "margin x"+figures(1+c.Margin, 4))
	}
	if r.Lower != nil {
		m.interval = fmt.Sprintf("[%s, %s]", factor(*r.Lower, 1), factor(*r.Upper, lines...))
		if m.span = (&web.Span{Ratio: true, Value: *r.Ratio, Lower: *r.Lower, Upper: *r.Upper}); len(lines) > 1 {
			m.span.Margin = lines[1]
		}
	}
	if r.Totals != nil && factor(*r.Totals) != factor(*r.Ratio) {
		remarks = append(remarks, "x"+factor(*r.Totals)+" in total")
	}
	m.remark = strings.Join(remarks, ", ")
	return m
}

func advice(n *compare.Needs) []note {
	if n == nil {
		return []note{{"next", "too few trials to tell, and at the difference seen no run of a practical size would settle it"}}
	}
	const start, proviso = "too few trials to tell: ", " should settle it, if results go on like these"
	fresh := fmt.Sprintf("a fresh run of %s (%s)", plural(n.FreshTrials, "trial"), plural(n.FreshRepeats, "repeat"))
	if n.MoreTrials == 0 {
		return []note{{"next", start + fresh + proviso}, {"but", "more trials in this run would not: an extended run is judged by the stricter anytime rule"}}
	}
	return []note{
		{"next", fmt.Sprintf("%sabout %s (%d repeats in all)%s", start, plural(n.MoreTrials, "more trial"), n.Repeats, proviso)},
		{"or", fresh + ", which is spared the stricter anytime rule that judges an extended run"},
	}
}

func armSection(run Run, id string) section {
	a := run.Result.Arms[id]
	s := section{
		subject: id, headline: fmt.Sprintf("%d of %d passed", a.Passed, a.Trials),
		size:  origin(run.Table) + ", " + plural(a.Trials+a.NoOutcome, "trial"),
		notes: gapNotes(run, id),
	}
	if run.Table.State == evidence.Unfinished {
		s.headline += " so far"
	}
	switch {
	case a.Trials > 0:
		s.measures = []measure{{
			name: experiment.MetricPassed, values: passRate(a), interval: fmt.Sprintf("[%s, %s]", percent(a.Lower), percent(a.Upper)),
		}}
	case a.NoOutcome > 0:
		s.headline = "only the costs are known"
	default:
		return s
	}
	if k := len(a.PassAtK); k > 1 {
		s.notes = append([]note{{"repeats", fmt.Sprintf("of %d tries at a task, some pass %s of the time (pass@%d) and all pass %s (pass^%d)",
			k, percent(a.PassAtK[k-1]), k, percent(a.PassHatK[k-1]), k)}}, s.notes...)
	}
	outcomes, _ := measured(run.Table)
	for _, name := range append([]string{experiment.MetricScore}, outcomes...) {
		if v, ok := a.Means[name]; ok && (name != experiment.MetricScore || percent(v) != passRate(a)) {
			s.measures = append(s.measures, measure{name: name, values: percent(v)})
		}
	}
	for _, metric := range []string{experiment.MetricTokens, experiment.MetricCost} {
		if v, ok := a.Means[metric]; v > 0 {
			s.measures = append(s.measures, measure{name: metric, values: amount(metric, v) + " a trial" + partial(a, metric)})
		} else if !ok && metric == experiment.MetricTokens && run.Table.Origin != evidence.Imported {
			s.measures = append(s.measures, measure{name: metric, values: "unknown"})
		}
	}
	s.armConduct(run, id)
	return s
}

// partial says of how many trials a mean cost is, if not of all.
func partial(a compare.Arm, metric string) string {
	if known, ok := a.Partial[metric]; ok {
		return fmt.Sprintf(" (n = %d)", known)
	}
	return ""
}

// otherCosts are those that the summary has no room for.
func otherCosts(c *compare.Comparison) []measure {
	var measures []measure
	for _, metric := range experiment.CostMetrics {
		shown := metric == c.Metric || slices.Contains(mainCosts(c), metric)
		if c.Ratios[metric].Ratio != nil && !shown {
			measures = append(measures, costMeasure(c, metric))
		}
	}
	return measures
}

func generality(c *compare.Comparison) []note {
	e := cmp.Or(c.Guardrail, &c.Effect)
	if e.AcrossTasks == nil {
		return nil
	}
	return []note{{"other tasks", fmt.Sprintf("the verdict is about this suite of %s. On other tasks like them, the change in %s is between %s and %s points",
		plural(e.Tasks, "task"), e.Metric, points(e.AcrossTasks.Lower, 0), points(e.AcrossTasks.Upper, 0))}}
}
