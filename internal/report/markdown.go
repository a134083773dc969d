package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/report/prose"
)

type page struct{ prose.Page }

func writeMarkdown(w io.Writer, runs []Run) error {
	var p page
	if len(runs) > 1 && slices.ContainsFunc(runs, hasStacks) {
		p.stacks("# ", runs)
	}
	for _, run := range runs {
		p.run(run, len(runs) == 1)
	}
	_, err := io.WriteString(w, strings.TrimSuffix(p.String(), "\n"))
	return err
}

func (p *page) paragraph(markup, text string) { p.Paragraph(markup, text) }

func (p *page) table(header []string, rows [][]string) {
	p.Table(header, rows, "The CSV report has every trial.")
}

func (p *page) sheets(heading string, sheets ...prose.Sheet) {
	for _, s := range sheets {
		if len(s.Rows) == 0 {
			continue
		}
		if p.paragraph(heading, s.Title); s.Caption != "" {
			p.paragraph("", s.Caption)
		}
		p.table(s.Header, s.Rows)
	}
}

func (p *page) notes(notes []note) {
	for _, n := range notes {
		fmt.Fprintf(p, "- **%s%s:** %s\n", strings.ToUpper(n.label[:1]), n.label[1:], prose.Escape(n.text))
	}
	if len(notes) > 0 {
		p.WriteString("\n")
	}
}

func (p *page) run(run Run, alone bool) {
	p.paragraph("# ", run.Table.Name)
	if run.Table.Origin == evidence.Simulated {
		p.WriteString("> **" + simulated + "**\n\n")
	}
	p.notes(runNotes(run))
	if alone && hasStacks(run) {
		p.stacks("## ", []Run{run})
	}
	for i, s := range sections(run) {
		p.paragraph("## ", s.title())
		p.paragraph("Evidence: ", s.size+".")
		header := []string{"Metric", "Mean", "Change", "95% interval", "Note"}
		if i < len(run.Result.Comparisons) {
			c := &run.Result.Comparisons[i]
			header[1] = "Baseline -> candidate"
			s.measures, s.notes = append(s.measures, otherCosts(c)...), append(s.notes, generality(c)...)
		}
		var rows [][]string
		for _, m := range s.measures {
			rows = append(rows, m.cells())
		}
		p.table(header, rows)
		p.notes(s.notes)
	}
	p.sheets("## ", append(caseSheets(run), findingSheet(run), unknownSheet(run), armSheet(run), metricSheet(run))...)
	p.tasks(run.Table)
	p.failures(run.Table)
}

func armSheet(run Run) prose.Sheet {
	var rows [][]string
	for _, arm := range run.Table.Arms {
		a := run.Result.Arms[arm.ID]
		var rate, anyOf, allOf string
		if k := len(a.PassAtK); k > 0 {
			rate = fmt.Sprintf("%s (%s to %s)", passRate(a), percent(a.Lower), percent(a.Upper))
			anyOf = fmt.Sprintf("%s at k = %d", percent(a.PassAtK[k-1]), k)
			allOf = percent(a.PassHatK[k-1])
		}
		rows = append(rows, []string{arm.ID, arm.Agent, arm.Model, fmt.Sprintf("%d/%d", a.Passed, a.Trials), rate, anyOf, allOf})
	}
	return prose.Sheet{Title: "Arms", Header: []string{"Arm", "Agent", "Model", "Passed", "Rate", "pass@k", "pass^k"}, Rows: rows}
}

// tasks lists the passes of each task in each arm, with the tasks on which the arms differ most at the top.
func (p *page) tasks(t *evidence.Table) {
	type tally struct{ passed, graded int }
	header, columns := []string{"Task"}, map[string]int{}
	for i, arm := range t.Arms {
		header, columns[arm.ID] = append(header, arm.ID), i
	}
	tallies := map[string][]tally{}
	for _, row := range t.Rows {
		if !row.Status.Graded() {
			continue
		}
		if tallies[row.Task] == nil {
			tallies[row.Task] = make([]tally, len(t.Arms))
		}
		cell := &tallies[row.Task][columns[row.Arm]]
		cell.graded++
		if row.Status == evidence.Passed {
			cell.passed++
		}
	}
	if len(tallies) == 0 {
		return
	}
	var rows [][]string
	spread := map[string]float64{}
	for _, task := range slices.Sorted(maps.Keys(tallies)) {
		cells, lowest, highest := []string{task}, 1.0, 0.0
		for _, n := range tallies[task] {
			cells = append(cells, fmt.Sprintf("%d/%d", n.passed, n.graded))
			if n.graded > 0 {
				rate := float64(n.passed) / float64(n.graded)
				lowest, highest = min(lowest, rate), max(highest, rate)
			}
		}
		rows, spread[task] = append(rows, cells), highest-lowest
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return cmp.Compare(spread[b[0]], spread[a[0]]) })
	p.paragraph("## ", "Tasks")
	p.paragraph("", "Passes among the graded trials, largest difference first. One task's figures are too few for a verdict.")
	p.table(header, rows)
}

func (p *page) failures(t *evidence.Table) {
	var rows [][]string
	for _, row := range t.Rows {
		ran := row.Status != evidence.Skipped && row.Status != evidence.NotRun
		if ran && row.Status != evidence.Passed && row.Reason+row.Detail != "" {
			rows = append(rows, []string{row.Task, row.Arm, fmt.Sprint(row.Repeat), string(row.Status), brief(row.Reason), brief(row.Detail) + row.LogNote()})
		}
	}
	if len(rows) > 0 {
		p.paragraph("## ", "Why trials did not pass")
		p.table([]string{"Task", "Arm", "Trial", "Status", "Reason", "Detail"}, rows)
	}
}
