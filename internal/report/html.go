package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/report/web"
)

const byStack = "By stack and context: "

func writeHTML(w io.Writer, runs []Run) error {
	var p web.Page
	if len(runs) > 1 && slices.ContainsFunc(runs, hasStacks) {
		p.Sheets = stackSheets(runs, byStack, describesOnly)
	}
	for _, run := range runs {
		p.Runs = append(p.Runs, ForWeb(run))
	}
	return web.Write(w, p)
}

// ForWeb gives a run the words that its other reports have.
func ForWeb(run Run) web.Run {
	r := web.Run{Table: run.Table, Result: run.Result, Notes: webNotes(runNotes(run))}
	for i, s := range sections(run) {
		v := web.Verdict{Subject: s.subject, Headline: s.headline, Size: s.size, Measures: webMeasures(s.measures)}
		if i < len(run.Result.Comparisons) {
			v.Comparison = &run.Result.Comparisons[i]
			v.Further, s.notes = webMeasures(otherCosts(v.Comparison)), append(s.notes, generality(v.Comparison)...)
			v.Sentence, v.Delivery = sentence(run.Table, v.Comparison), webNotes(changeNotes(v.Comparison))
		}
		v.Notes = slices.DeleteFunc(webNotes(s.notes), func(n web.Note) bool { return slices.Contains(v.Delivery, n) })
		r.Verdicts = append(r.Verdicts, v)
	}
	if hasStacks(run) {
		r.Sheets = stackSheets([]Run{run}, byStack, describesOnly)
	}
	for _, t := range slices.Concat(caseSheets(run), []prose.Sheet{unknownSheet(run), armSheet(run), metricSheet(run)}) {
		if len(t.Rows) > 0 {
			r.Sheets = append(r.Sheets, t)
		}
	}
	return r
}

func webMeasures(measures []measure) (all []web.Measure) {
	for _, m := range measures {
		all = append(all, web.Measure{Name: m.name, Values: m.values, Change: m.change, Interval: m.interval, Remark: m.remark, Span: m.span})
	}
	return all
}

func webNotes(notes []note) (all []web.Note) {
	for _, n := range notes {
		all = append(all, web.Note{Label: n.label, Text: n.text})
	}
	return all
}

// sentence says what a verdict means, for a reader who has met none before.
func sentence(t *evidence.Table, c *compare.Comparison) string {
	if t.State == evidence.Unfinished {
		return "These figures are of the trials so far. They can still change, and support no claim."
	}
	e, margin := &c.Effect, figures(100*c.Margin, 4)+" points"
	if c.Guardrail != nil {
		if margin = figures(100*c.Margin, 4) + "%"; c.Verdict != compare.NoWorse && c.Has(compare.ReasonGuardrail) {
			e = c.Guardrail
		}
	}
	what := cmp.Or(map[string]string{experiment.MetricPassed: "pass rate", experiment.MetricCost: "cost"}[e.Metric], e.Metric)
	text := map[compare.Verdict]string{
		compare.Improved:     "%[1]s beats %[2]s on %[3]s, by more than chance would explain.",
		compare.NoWorse:      "%[1]s is no worse than %[2]s on %[3]s: the trials rule out that it is worse by more than %[4]s.",
		compare.Regressed:    "%[1]s is worse than %[2]s on %[3]s, by more than chance would explain.",
		compare.Inconclusive: "The trials support no claim about %[1]s against %[2]s on %[3]s. That is no evidence that they are equal.",
		compare.Incomparable: "%[1]s and %[2]s did not run as the experiment says, so their figures cannot be compared.",
	}[c.Verdict]
	if e == c.Guardrail && e.Verdict == compare.NoWorse {
		text = "%[1]s is shown to be a little worse than %[2]s on %[3]s, so the trials support no claim that it is the better one."
	}
	parts := []string{fmt.Sprintf(text, c.Candidate, c.Baseline, what, margin)}
	if c.Conduct != nil && c.Conduct.HardFailures > 0 {
		parts = slices.Insert(parts, 0, fmt.Sprintf("%s broke the contract in %s, which outranks any figure.", c.Candidate, plural(c.Conduct.HardFailures, "trial")))
	}
	for _, cost := range [][4]string{{experiment.MetricCost, "cost", "less", "more"}, {experiment.MetricTokens, "took", "fewer tokens", "more tokens"}} {
		if r := c.Ratios[cost[0]]; r.Claim != "" && r.Ratio != nil && c.Verdict != compare.Incomparable {
			parts = append(parts, fmt.Sprintf("A typical trial of %s %s %s %s.", c.Candidate, cost[1], percent(math.Abs(*r.Ratio-1)), map[bool]string{true: cost[2], false: cost[3]}[r.Claim == compare.Lower]))
			break
		}
	}
	return strings.Join(parts, " ")
}
