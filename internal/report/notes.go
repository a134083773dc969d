package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// A reach counts what became of a piece in the trials of one arm.
type reach struct {
	trials int
	by     map[evidence.Delivery]int
}

func (r *reach) add(d evidence.Delivery) {
	if r.by == nil {
		r.by = map[evidence.Delivery]int{}
	}
	r.trials++
	r.by[d]++
}

// changeNotes says whether each piece of the two arms' set-ups reached the model, in its own arm and in the other.
func changeNotes(t *evidence.Table, c *compare.Comparison) []note {
	type piece struct{ name, arm string }
	type reaches struct{ own, other reach }
	var order []piece
	counts := map[piece]*reaches{}
	involved := func(arm string) bool { return arm == c.Baseline || arm == c.Candidate }
	for _, row := range t.Rows {
		if !involved(row.Arm) || !row.Status.Graded() && row.Status != evidence.Invalid {
			continue
		}
		for _, p := range row.Pieces {
			if !involved(p.Arm) {
				continue
			}
			id := piece{p.Name, p.Arm}
			if counts[id] == nil {
				order, counts[id] = append(order, id), &reaches{}
			}
			if p.Arm == row.Arm {
				counts[id].own.add(p.Delivery)
			} else {
				counts[id].other.add(p.Delivery)
			}
		}
	}
	var notes []note
	for _, owner := range []string{c.Candidate, c.Baseline} {
		prefix, other := "", "the baseline's"
		if owner == c.Baseline {
			prefix, other = "the baseline's ", "the candidate's"
		}
		for _, id := range order {
			if n := counts[id]; id.arm == owner && n.own.trials > 0 {
				notes = append(notes, note{"change", prefix + id.name + delivery(n.own, n.other, other)})
			}
		}
	}
	const most = 8
	if extra := len(notes) - most; extra > 1 {
		notes = append(notes[:most], note{"change", fmt.Sprintf("and %d more pieces, listed for each trial in the JSON report", extra)})
	}
	return notes
}

func delivery(own, other reach, whose string) string {
	if own.by[evidence.Unobserved] == own.trials {
		return " was in place, but the model's requests cannot show whether it was used"
	}
	text := fmt.Sprintf(" reached the model in %d/%d trials", own.by[evidence.Delivered], own.trials)
	var rest []string
	for _, kind := range []struct {
		delivery evidence.Delivery
		words    string
	}{{evidence.Partial, "only in part"}, {evidence.OnDemand, "not called for"}, {evidence.Unobserved, "not observed"}} {
		if n := own.by[kind.delivery]; n > 0 {
			rest = append(rest, fmt.Sprintf("%s in %d", kind.words, n))
		}
	}
	if len(rest) > 0 {
		text += " (" + strings.Join(rest, ", ") + ")"
	}
	if observed := other.trials - other.by[evidence.Unobserved]; observed > 0 {
		text += fmt.Sprintf(", and in %d/%d of %s", other.by[evidence.Delivered]+other.by[evidence.Partial], observed, whose)
	}
	return text
}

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
		{"not run", a.NotRun, has(evidence.NotRun)},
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
	counts, details := map[string]int{}, map[string]string{}
	var reason string
	for i := range t.Rows {
		if row := &t.Rows[i]; row.Arm == arm && is(row) {
			found++
			counts[row.Reason]++
			details[row.Reason] = cmp.Or(details[row.Reason], row.Detail)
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
	default:
		cause = brief(reason) + ": " + detail
	}
	if counts[reason] < found {
		cause = fmt.Sprintf("%d for %s", counts[reason], cause)
	}
	return found, " (" + cause + ")"
}

const simulated = "SIMULATED: a scripted model gave the replies, so these figures say nothing about a real one."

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
