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
	"github.com/ablate/ablate/internal/report/prose"
)

// mostFindings is how many a summary lists of each sort.
const mostFindings = 6

func conformance(v *float64) string {
	if v == nil {
		return "unknown"
	}
	return figures(*v, 3)
}

// conduct adds to a comparison's section how the arms kept to the contract. A hard failure outranks any figure.
func (s *section) conduct(c *compare.Conduct) {
	if c == nil {
		return
	}
	if c.HardFailures > 0 {
		s.headline += "; HARD FAILURE in " + plural(c.HardFailures, "trial")
	}
	if c.Baseline != nil || c.Candidate != nil {
		s.measures = append(s.measures, measure{name: experiment.MetricConformance, values: conformance(c.Baseline) + " -> " + conformance(c.Candidate)})
	}
	var labels []string
	for _, label := range []string{compare.CaseHardFailure, compare.CaseRegressed, compare.CaseImproved, compare.CaseUnchanged, compare.CaseIncomparable} {
		if n := len(slices.DeleteFunc(slices.Clone(c.Cases), func(one compare.Case) bool { return one.Label != label })); n > 0 {
			labels = append(labels, fmt.Sprint(n, " ", strings.ReplaceAll(label, "_", " ")))
		}
	}
	sorts := map[string][]note{}
	for _, one := range c.Cases {
		for _, f := range one.Findings {
			label := map[bool]string{true: "new", false: "as before"}[f.New]
			sorts[label] = append(sorts[label], findingNote(label, one.Task, f))
		}
		for _, f := range one.Resolved {
			sorts["resolved"] = append(sorts["resolved"], findingNote("resolved", one.Task, f))
		}
		for _, f := range one.Unknown {
			sorts["unknown"] = append(sorts["unknown"], findingNote("unknown", one.Task, f))
		}
	}
	s.notes = slices.Concat([]note{{"cases", strings.Join(labels, ", ")}}, few(sorts["new"]), few(sorts["as before"]), few(sorts["resolved"]), few(sorts["unknown"]), s.notes)
}

// armConduct is conduct for an arm that is in no comparison.
func (s *section) armConduct(run Run, id string) {
	if v, ok := run.Result.Arms[id].Means[experiment.MetricConformance]; ok {
		s.measures = append(s.measures, measure{name: experiment.MetricConformance, values: conformance(&v)})
	}
	findings, unknown, failures := map[string][]compare.Seen{}, map[string][]compare.Seen{}, 0
	for _, row := range run.Table.Rows {
		if row.Arm == id && row.Conduct != nil {
			findings[row.Task] = compare.Gather(findings[row.Task], row.Conduct.Findings, row.Repeat)
			unknown[row.Task] = compare.Gather(unknown[row.Task], row.Conduct.Unknown, row.Repeat)
			failures += min(1, len(row.Findings))
		}
	}
	if failures > 0 {
		s.headline += "; HARD FAILURE in " + plural(failures, "trial")
	}
	list := func(label string, byTask map[string][]compare.Seen) (notes []note) {
		for _, task := range slices.Sorted(maps.Keys(byTask)) {
			for _, f := range byTask[task] {
				notes = append(notes, findingNote(label, task, f))
			}
		}
		return few(notes)
	}
	s.notes = slices.Concat(list("finding", findings), list("unknown", unknown), s.notes)
}

func findingNote(label, task string, f compare.Seen) note {
	return note{label, strings.TrimSuffix(fmt.Sprintf("%s in %s of %s: %s", prose.Rule(f.Code, f.Rule), plural(f.Trials, "trial"), task, brief(f.Detail)), ": ")}
}

func few(notes []note) []note {
	if extra := len(notes) - mostFindings; extra > 1 {
		return append(notes[:mostFindings], note{notes[0].label, fmt.Sprintf("and %d more, listed in the report", extra)})
	}
	return notes
}

// caseSheets list each comparison's labels.
func caseSheets(run Run) (sheets []prose.Sheet) {
	for _, c := range run.Result.Comparisons {
		if c.Conduct == nil {
			continue
		}
		var rows [][]string
		for _, one := range c.Conduct.Cases {
			var codes []string
			for _, f := range one.Findings {
				codes = append(codes, f.Code+map[bool]string{true: " (new)"}[f.New])
			}
			rows = append(rows, []string{one.Task, strings.ReplaceAll(one.Label, "_", " "), conformance(one.Baseline) + " -> " + conformance(one.Candidate), strings.Join(codes, ", ")})
		}
		sheets = append(sheets, prose.Sheet{
			Title: "Cases: " + c.Candidate + " vs " + c.Baseline, Header: []string{"Task", "Label", "Conformance", "The candidate's findings"}, Rows: rows,
		})
	}
	return sheets
}

// findingSheet lists every finding with the events that it cites.
func findingSheet(run Run) prose.Sheet {
	s := prose.Sheet{Title: "Findings", Header: []string{"Trial", "Severity", "Rule", "Role", "What happened", "Events"}}
	for _, row := range run.Table.Rows {
		for _, f := range cmp.Or(row.Conduct, &evidence.Conduct{}).Findings {
			s.Rows = append(s.Rows, []string{row.Slot().String(), f.Severity, prose.Rule(f.Code, f.Rule), f.Role, f.Detail, strings.Trim(fmt.Sprint(f.Events), "[]")})
		}
	}
	return s
}

func unknownSheet(run Run) prose.Sheet {
	s := prose.Sheet{Title: "Rules with no evidence", Header: []string{"Trial", "Rule", "Why"}}
	for _, row := range run.Table.Rows {
		for _, f := range cmp.Or(row.Conduct, &evidence.Conduct{}).Unknown {
			s.Rows = append(s.Rows, []string{row.Slot().String(), prose.Rule(f.Code, f.Rule), f.Detail})
		}
	}
	return s
}
