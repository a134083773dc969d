package report

import (
	"cmp"
	"fmt"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// gapNotes counts an arm's trials that did not end in the ordinary way.
func gapNotes(run Run, id string) []note {
	a := run.Result.Arms[id]
	has := func(s evidence.Status) func(*evidence.Row) bool {
		return func(row *evidence.Row) bool { return row.Status == s }
	}
	var notes []note
	for _, gap := range []struct {
		label string
		count int
		is    func(*evidence.Row) bool
	}{
		{"stopped", a.Limited, compare.Limited},
		{"crashed", -1, func(row *evidence.Row) bool { return row.Status.Graded() && row.Reason == evidence.ReasonCrashed }},
		{"missing", a.Missing, has(evidence.Error)},
		{"invalid", a.Invalid, has(evidence.Invalid)},
		{"skipped", a.Skipped, has(evidence.Skipped)},
		{"not run", -1, (*evidence.Row).Cut},
	} {
		if gap.count == 0 {
			continue
		}
		found, cause := commonest(run.Table, id, gap.is)
		if gap.count > 0 {
			found = gap.count // which leaves out those past a budget cut
		}
		if found > 0 {
			notes = append(notes, note{gap.label, fmt.Sprintf("%s of %s%s", plural(found, "trial"), id, cause)})
		}
	}
	if a.PastCut > 0 {
		notes = append(notes, note{"left out", fmt.Sprintf("%s of %s, finished past the budget's cut", plural(a.PastCut, "trial"), id)})
	}
	return notes
}

// commonest counts an arm's trials of some kind, and words their commonest reason with its first detail.
func commonest(t *evidence.Table, arm string, is func(*evidence.Row) bool) (found int, cause string) {
	counts, details, varied := map[string]int{}, map[string]string{}, map[string]bool{}
	var reason string
	for i := range t.Rows {
		if row := &t.Rows[i]; row.Arm == arm && is(row) {
			found++
			counts[row.Reason]++
			details[row.Reason] = cmp.Or(details[row.Reason], row.Detail)
			varied[row.Reason] = varied[row.Reason] || row.Detail != "" && row.Detail != details[row.Reason]
			if counts[row.Reason] > counts[reason] {
				reason = row.Reason
			}
		}
	}
	switch detail := brief(details[reason]); {
	case reason == "" && detail == "":
		return found, ""
	case reason == "" || detail == "":
		cause = brief(reason) + detail
	case varied[reason]:
		cause = brief(reason) + ", the first: " + detail
	default:
		cause = brief(reason) + ": " + detail
	}
	if counts[reason] < found {
		cause = fmt.Sprintf("%d for %s", counts[reason], cause)
	}
	return found, " (" + cause + ")"
}

// runNotes are about the run as a whole.
func runNotes(run Run) []note {
	var notes []note
	if s := run.Table.Spend; s != nil && s.Requests > 0 {
		text := fmt.Sprintf("%s tokens in %s", amount(experiment.MetricTokens, float64(s.Tokens)), plural(s.Requests, "request"))
		if s.USD != nil {
			text = amount(experiment.MetricCost, *s.USD) + " for " + text
		}
		if s.Estimated > 0 {
			text += fmt.Sprintf(", %d of them estimated since no usage was reported", s.Estimated)
		}
		notes = append(notes, note{"spent", text})
	}
	if run.Table.Sandbox == "none" {
		notes = append(notes, note{"warning", "The trials ran with no sandbox, so an agent could have read the hidden checks or another trial's work."})
	}
	for _, w := range run.Result.Warnings {
		notes = append(notes, note{"warning", w})
	}
	return notes
}
