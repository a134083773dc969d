package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// An entry is a trial with all that its CSV row draws on.
type entry struct {
	*evidence.Row
	table    *evidence.Table
	arm      evidence.TableArm
	baseline string // by name
	run      string
}

type column struct {
	name string
	cell func(entry) string
}

// runNames tells apart those that have one name: by their folders, or else by their paths, or else by number.
func runNames(runs []Run) (names []string) {
	for _, run := range runs {
		names = append(names, run.Table.Name)
	}
	for _, of := range []func(string) string{filepath.Base, filepath.ToSlash} {
		before := slices.Clone(names)
		for i, run := range runs {
			if shared := slices.Contains(before[:i], before[i]) || slices.Contains(before[i+1:], before[i]); shared && run.Table.Path != "" {
				names[i] = of(filepath.Clean(strings.TrimSuffix(run.Table.Path, "/"+evidence.ManifestFile)))
			}
		}
	}
	seen := map[string]int{}
	for i, name := range names {
		if seen[name]++; seen[name] > 1 {
			names[i] = fmt.Sprintf("%s (%d)", name, seen[name])
		}
	}
	return names
}

func writeCSV(w io.Writer, runs []Run) error {
	var entries []entry
	var tables []*evidence.Table
	for i, name := range runNames(runs) {
		entries, tables = append(entries, entriesOf(runs[i].Table, name)...), append(tables, runs[i].Table)
	}
	columns := slices.Concat(fixedColumns(), furtherColumns(tables, entries), settingColumns(entries))
	if len(runs) > 1 {
		columns = append(columns, column{"run", func(e entry) string { return inert(e.run) }})
	}

	out := csv.NewWriter(w)
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = inert(c.name)
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	for _, e := range entries {
		for i, c := range columns {
			cells[i] = c.cell(e)
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// entriesOf keeps the scheduled order of the blocks, on which the verdict after a budget cut depends. Within each it
// puts the arms in the experiment's order, since a reader takes the first arm for the baseline.
func entriesOf(t *evidence.Table, run string) []entry {
	index := map[string]int{}
	for i, arm := range t.Arms {
		index[arm.ID] = i
	}
	blocks, order := compare.Blocks(t), make([]int, len(t.Rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(blocks[a]-blocks[b], index[t.Rows[a].Arm]-index[t.Rows[b].Arm])
	})
	entries := make([]entry, len(order))
	for i, n := range order {
		e := entry{Row: &t.Rows[n], table: t, arm: t.Arms[index[t.Rows[n].Arm]], run: run}
		if e.arm.Baseline != "" {
			e.baseline = t.Arms[index[e.arm.Baseline]].Name
		}
		entries[i] = e
	}
	return entries
}

// inert keeps a spreadsheet from running text as a formula.
func inert(text string) string {
	text = strings.TrimSpace(plain(text))
	if text != "" && strings.IndexByte("=+-@", text[0]) >= 0 || len(text) > 1 && text[0] == '\'' && strings.IndexByte("=+-@'", text[1]) >= 0 {
		return "'" + text
	}
	return text
}

// joined makes each item inert, since a spreadsheet that takes semicolons for the delimiter makes a cell of each.
func joined(items []string) string {
	cells := make([]string, len(items))
	for i, item := range items {
		cells[i] = inert(item)
	}
	return strings.Join(cells, ";")
}

func exact(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

func optional(v *float64) string {
	if v == nil {
		return ""
	}
	return exact(*v)
}

func metricColumn(name string) column {
	return column{name, func(e entry) string {
		if v, ok := e.Metrics[name]; ok {
			return exact(v)
		}
		return ""
	}}
}

func fixedColumns() []column {
	return []column{
		{"task", func(e entry) string { return inert(e.Task) }},
		{"arm", func(e entry) string { return inert(e.arm.Name) }},
		{"trial", func(e entry) string { return strconv.Itoa(e.Repeat) }},
		{"status", func(e entry) string { return string(e.Status) }},
		{"reason", func(e entry) string { return inert(e.Reason) }},
		{experiment.MetricPassed, func(e entry) string {
			switch e.Status {
			case evidence.Passed:
				return "1"
			case evidence.Failed:
				return "0"
			}
			return ""
		}},
		{experiment.MetricScore, func(e entry) string { return optional(e.Score) }},
		metricColumn(experiment.MetricTurns),
		metricColumn(experiment.MetricToolCalls),
		{"unique_tools", func(e entry) string { return joined(e.Tools) }},
		metricColumn(experiment.MetricTokensIn),
		metricColumn(experiment.MetricTokensOut),
		metricColumn(experiment.MetricCacheCreation),
		metricColumn(experiment.MetricCacheRead),
		metricColumn(experiment.MetricWallSeconds),
		metricColumn(experiment.MetricFirstCorrectFile),
		{"findings", func(e entry) string { return joined(e.Findings) }},
		metricColumn(experiment.MetricTokens),
		metricColumn(experiment.MetricCost),
	}
}

// measured names the outcomes and the metrics that any trial has.
func measured(tables ...*evidence.Table) (outcomes, metrics []string) {
	hasOutcome, hasMetric := map[string]bool{}, map[string]bool{}
	for _, t := range tables {
		for _, row := range t.Rows {
			for name := range row.Outcomes {
				hasOutcome[name] = true
			}
			for name := range row.Metrics {
				hasMetric[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(hasOutcome)), slices.Sorted(maps.Keys(hasMetric))
}

// identityColumn gives an arm's value on an axis, or else its stack, model or agent. It is empty in a run where that
// differs between an arm's cells, since a reader would take it for an axis.
func identityColumn(tables []*evidence.Table, name string) column {
	values := map[*evidence.Table]map[string]string{} // by arm ID
	for _, t := range tables {
		byID, byName, axis := map[string]string{}, map[string]string{}, slices.Index(t.Axes, name)
		for _, arm := range t.Arms {
			value := map[string]string{"stack": arm.Stack, "model": arm.Model, "agent": arm.Agent}[name]
			if axis >= 0 {
				value = arm.Cell[axis]
			} else if other, seen := byName[arm.Name]; seen && other != value {
				clear(byID)
				break
			}
			byID[arm.ID], byName[arm.Name] = inert(value), value
		}
		values[t] = byID
	}
	return column{name, func(e entry) string { return values[e.table][e.arm.ID] }}
}

// furtherColumns are the axes, what else tells arms apart, the named outcomes and the named metrics.
func furtherColumns(tables []*evidence.Table, entries []entry) []column {
	var columns []column
	taken := fixedColumns()
	add := func(c column) {
		if !slices.ContainsFunc(taken, func(other column) bool { return other.name == c.name }) {
			columns, taken = append(columns, c), append(taken, c)
		}
	}
	for _, t := range tables {
		for _, axis := range t.Axes {
			add(identityColumn(tables, axis))
		}
	}
	for _, name := range []string{"stack", "model", "agent"} {
		if c := identityColumn(tables, name); slices.ContainsFunc(entries, func(e entry) bool { return c.cell(e) != "" }) {
			add(c)
		}
	}
	outcomes, metrics := measured(tables...)
	for _, name := range outcomes {
		add(column{name, func(e entry) string { return optional(e.Outcomes[name]) }})
	}
	for _, name := range append([]string{experiment.MetricAgentCost}, experiment.CodeMetrics...) {
		if slices.Contains(metrics, name) {
			add(metricColumn(name))
		}
	}
	for _, name := range metrics {
		c := metricColumn(name)
		// A column of 1 and 0 reads as an outcome, in which more is better. One of 1.0 and 0.0 does not.
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.Metrics[name] != 0 && e.Metrics[name] != 1 }) {
			whole := c.cell
			c.cell = func(e entry) string {
				if text := whole(e); text != "" {
					return text + ".0"
				}
				return ""
			}
		}
		add(c)
	}
	return columns
}

// settingColumns carry what a verdict depends on besides the trials. Each is written only where it is not the default.
func settingColumns(entries []entry) []column {
	unless := func(value, usual string) string {
		if value == usual {
			return ""
		}
		return inert(value)
	}
	mark := map[bool]string{true: "1"}
	columns := []column{
		{"from_task", func(e entry) string { return inert(e.From) }},
		{"goal_metric", func(e entry) string { return unless(e.table.Goal.Metric, experiment.MetricPassed) }},
		{"goal_margin", func(e entry) string {
			if e.table.Goal.Gain > 0 {
				return ""
			}
			return unless(exact(cmp.Or(e.table.Goal.Margin, experiment.DefaultMargin)), exact(experiment.DefaultMargin))
		}},
		{"goal_gain", func(e entry) string { return unless(exact(e.table.Goal.Gain), "0") }},
		{"run_state", func(e entry) string { return unless(string(e.table.State), string(evidence.Finished)) }},
		{"run_extended", func(e entry) string { return mark[e.table.Extended] }},
		{"run_stop_early", func(e entry) string { return mark[e.table.StopEarly] }},
		{"run_reused", func(e entry) string { return unless(strconv.Itoa(e.table.Reused), "0") }},
		{"run_origin", func(e entry) string {
			if e.table.Origin == evidence.Simulated || e.table.Origin == evidence.Replayed {
				return string(e.table.Origin)
			}
			return ""
		}},
	}
	columns = slices.DeleteFunc(columns, func(c column) bool {
		return !slices.ContainsFunc(entries, func(e entry) bool { return c.cell(e) != "" })
	})
	first := map[string]string{}
	for _, e := range entries {
		first[e.run] = cmp.Or(first[e.run], e.arm.Name)
		misnamed := e.arm.Name != first[e.run] && evidence.IsCalledBaseline(e.arm.Name)
		if misnamed || cmp.Or(e.baseline, e.arm.Name) != first[e.run] || e.baseline != "" && e.arm.Name == first[e.run] {
			return append([]column{{"baseline_arm", func(e entry) string { return inert(e.baseline) }}}, columns...)
		}
	}
	return columns
}
