package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

// Stacks is the table by stack and context.
type Stacks struct {
	ByStack []*compare.Group `json:"by_stack"`
}

func groups(runs []Run) []*compare.Group {
	var tables []*evidence.Table
	for _, run := range runs {
		tables = append(tables, run.Table)
	}
	return compare.Groups(tables, runNames(runs))
}

func hasStacks(run Run) bool {
	return slices.ContainsFunc(run.Table.Arms, func(a evidence.TableArm) bool { return a.Stack != "" })
}

// WriteStacks writes only the table by stack and context, over all the runs.
func WriteStacks(w io.Writer, format string, runs []Run) error {
	switch format {
	case "md":
		var p page
		p.stacks("# ", runs)
		_, err := io.WriteString(w, strings.TrimSuffix(p.String(), "\n"))
		return err
	case "json":
		return encode(w, Stacks{groups(runs)})
	case "csv":
		return writeStacksCSV(w, groups(runs))
	}
	return hint.With(fmt.Errorf("the table by stack has no format %q", format), "use md, json or csv")
}

func writeStacksCSV(w io.Writer, groups []*compare.Group) error {
	known := map[string]int{}
	for _, g := range groups {
		maps.Copy(known, g.Known)
	}
	header, measures := []string{"task", "agent", "model", "origin", "stack", "context", "runs", "trials", "left_out"}, slices.Sorted(maps.Keys(known))
	for _, name := range measures {
		header = append(header, inert(name))
	}
	rows := [][]string{header}
	for _, g := range groups {
		row := []string{inert(g.Task), inert(g.Agent), inert(g.Model), string(g.Origin), inert(g.Stack), inert(g.Context), joined(g.Runs), strconv.Itoa(g.Trials), strconv.Itoa(g.LeftOut)}
		for _, name := range measures {
			if row = append(row, ""); g.Known[name] > 0 {
				row[len(row)-1] = exact(g.Means[name])
			}
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

const describesOnly = "Means over the n graded trials. They describe these trials, and do not show that a difference is more than chance."

func (p *page) stacks(heading string, runs []Run) {
	p.paragraph(heading, "By stack and context")
	p.paragraph("", describesOnly)
	p.sheets("#"+heading, stackSheets(runs, "", "")...)
}

// stackSheets has one for each task, agent and model.
func stackSheets(runs []Run, prefix, caption string) (sheets []prose.Sheet) {
	for all := groups(runs); len(all) > 0; {
		first, n := all[0], 1
		for n < len(all) && all[n].Subject(first) == 0 {
			n++
		}
		title := slices.DeleteFunc([]string{first.Task, first.Model, first.Agent}, func(part string) bool { return part == "" })
		s := groupSheet(all[:n], len(runs) > 1)
		s.Title, s.Caption = fmt.Sprintf("%s%s (%s)", prefix, strings.Join(title, ", "), origin(&evidence.Table{Origin: first.Origin})), caption
		sheets, all = append(sheets, s), all[n:]
	}
	return sheets
}

func groupSheet(groups []*compare.Group, nameRuns bool) prose.Sheet {
	type column struct {
		title string
		cell  func(*compare.Group) string
	}
	mean := func(title, name string, write func(v float64, known int) string) column {
		return column{title, func(g *compare.Group) string {
			switch known := g.Known[name]; {
			case known == 0:
				return ""
			case known < g.Trials:
				return fmt.Sprintf("%s (n = %d)", write(g.Means[name], known), known)
			}
			return write(g.Means[name], g.Trials)
		}}
	}
	tally := func(v float64, known int) string { return fmt.Sprintf("%.0f/%d", v*float64(known), known) }
	cost := func(title, name string) column {
		return mean(title, name, func(v float64, _ int) string { return amount(name, v) })
	}
	tokens := cost("Tokens", experiment.MetricTokens)
	if !slices.ContainsFunc(groups, func(g *compare.Group) bool { return tokens.cell(g) != "" }) {
		tokens = cost("Tokens out", experiment.MetricTokensOut)
	}
	columns := slices.DeleteFunc([]column{
		{"Stack", func(g *compare.Group) string { return g.Stack }},
		{"Context", func(g *compare.Group) string { return g.Context }},
		{"Runs", func(g *compare.Group) string { return map[bool]string{true: strings.Join(g.Runs, ", ")}[nameRuns] }},
		{"n", func(g *compare.Group) string { return strconv.Itoa(g.Trials) }},
		{"Left out", func(g *compare.Group) string { return map[bool]string{true: strconv.Itoa(g.LeftOut)}[g.LeftOut > 0] }},
		// Scores crowd near the top, so they get a decimal, and only a full one reads as 100.
		mean("Score", experiment.MetricScore, func(v float64, _ int) string {
			if v < 1 {
				v = math.Min(v, 0.999)
			}
			return fmt.Sprintf("%.1f%%", 100*v)
		}),
		mean("Passed", experiment.MetricPassed, tally),
		mean("Designed use", experiment.OutcomeDesignedUse, tally),
		cost("Turns", experiment.MetricTurns), tokens, cost("Cost", experiment.MetricCost), cost("Cost, as the agent says", experiment.MetricAgentCost),
		mean("Authored lines", experiment.MetricAuthoredLines, func(v float64, _ int) string { return fmt.Sprintf("%.0f", v) }),
	}, func(c column) bool {
		return !slices.ContainsFunc(groups, func(g *compare.Group) bool { return c.cell(g) != "" })
	})
	var header []string
	rows := make([][]string, len(groups))
	for _, c := range columns {
		header = append(header, c.title)
		for i, g := range groups {
			rows[i] = append(rows[i], cmp.Or(c.cell(g), "-"))
		}
	}
	return prose.Sheet{Header: header, Rows: rows}
}
