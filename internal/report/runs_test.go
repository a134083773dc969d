package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// marks spell a trial in one character.
var marks = map[byte]evidence.Row{
	'1': {Status: evidence.Passed, Score: new(1.0)},
	'0': {Status: evidence.Failed, Score: new(0.5), Detail: "go test ./... exited with 1"},
	'T': {Status: evidence.Passed, Score: new(1.0), Reason: evidence.ReasonTimeout},
	'c': {Status: evidence.Failed, Score: new(0.0), Reason: evidence.ReasonCrashed, Detail: "the agent exited with 127"},
	'e': {Status: evidence.Error, Reason: evidence.ReasonProvider, Detail: "529 overloaded"},
	'x': {Status: evidence.Invalid, Reason: evidence.ReasonNotDelivered, Detail: "AGENTS.md never reached the model"},
	's': {Status: evidence.Skipped, Reason: evidence.ReasonEnvMissing, Detail: "GRAPH_KEY is not set"},
	'n': {Status: evidence.NotRun, Reason: evidence.ReasonBudget},
	'q': {Status: evidence.NotRun, Reason: evidence.ReasonQuota},
}

// table makes a run in which each arm is a word for each task, with a mark for each repeat. The guide arm costs a
// quarter less, and as in a real schedule the baseline is not always first.
func table(arms ...string) *evidence.Table {
	t := &evidence.Table{Name: "guide-check", Origin: evidence.Live, State: evidence.Finished, Sandbox: "linux"}
	for _, name := range []string{"baseline", "guide", "graph"}[:len(arms)] {
		t.Arms = append(t.Arms, evidence.TableArm{ID: name, Name: name, Baseline: "baseline", Agent: "builtin", Model: "small"})
	}
	t.Arms[0].Baseline = ""
	tasks := strings.Fields(arms[0])
	for repeat := range len(tasks[0]) {
		for task := range tasks {
			for turn := range arms {
				a := (turn + task + 1) % len(arms)
				row := marks[strings.Fields(arms[a])[task][repeat]]
				row.Task, row.Arm, row.Repeat = fmt.Sprintf("task-%02d", task+1), t.Arms[a].ID, repeat+1
				if row.Status.Graded() || row.Status == evidence.Invalid {
					tokens := math.Round(400_000 + 90_000*math.Sin(float64(len(t.Rows)*len(t.Rows))))
					piece := evidence.Piece{Name: "AGENTS.md", Arm: "guide", Delivery: evidence.Missing}
					if a == 1 && row.Status.Graded() {
						tokens, piece.Delivery = math.Round(0.75*tokens), evidence.Delivered
					}
					row.Metrics = map[string]float64{"tokens": tokens, "turns": math.Round(tokens / 30_000)}
					row.Tools, row.Pieces = []string{"Bash", "Read"}, []evidence.Piece{piece}
				}
				t.Rows = append(t.Rows, row)
			}
		}
	}
	return t
}

func times(n int, word string) string { return strings.Repeat(word+" ", n) }

func with(t *evidence.Table, change func(*evidence.Table)) *evidence.Table {
	change(t)
	return t
}

// full has a matrix, a named outcome that one task lacks, and a metric of its own that is only ever 0 or 1.
func full() *evidence.Table {
	t := table("1")
	t.Axes, t.Arms, t.Rows = []string{"model"}, nil, nil
	for _, model := range []string{"small", "large"} {
		cell := table("01 00", "1e 11")
		for _, arm := range cell.Arms {
			arm.ID, arm.Cell, arm.Model = arm.ID+"@"+model, []string{model}, model
			if arm.Baseline != "" {
				arm.Baseline += "@" + model
			}
			t.Arms = append(t.Arms, arm)
		}
		for _, row := range cell.Rows {
			if row.Task == "task-01" {
				row.Outcomes = map[string]*float64{"used_graph": nil}
			}
			if row.Status.Graded() {
				row.Metrics["restarts"], row.Metrics["cost_usd"] = float64(row.Repeat-1), row.Metrics["tokens"]/1e6
				if row.Outcomes != nil {
					row.Outcomes["used_graph"] = new(float64(strings.Count(row.Arm, "guide")))
				}
			}
			row.Arm, row.Pieces = row.Arm+"@"+model, nil
			t.Rows = append(t.Rows, row)
		}
	}
	return t
}

type example struct {
	name  string
	table *evidence.Table
}

func examples() []example {
	steady := func() *evidence.Table { return table(times(17, "111")+times(3, "100"), times(17, "111")+"110 100 100") }
	return []example{
		{"no worse", with(steady(), func(t *evidence.Table) {
			t.Spend = &evidence.Spend{Requests: 1412, Tokens: 42_150_000, USD: new(18.4), Estimated: 2}
		})},
		{"simulated", with(table("000 010 001", "111 111 111"), func(t *evidence.Table) { t.Origin, t.Sandbox = evidence.Simulated, "none" })},
		{"regressed", table("111 111 111", "c0c 0c1 c00")},
		{"too small", table(times(7, "11111"), times(7, "11111"))},
		{"gaps", table("101 110 e11", "1Te 11T e11", "sss sss sss")},
		{"not delivered", table("101 110", "1xx 111")},
		{"dead suite", table("000 000", "000 000")},
		{"budget cut", with(table("001 000 00n", "11n 111 111"), func(t *evidence.Table) { t.State = evidence.BudgetCut })},
		{"unfinished", with(table("000q 000q", "111q 111q"), func(t *evidence.Table) { t.State = evidence.Unfinished })},
		{"extended", with(steady(), func(t *evidence.Table) { t.Extended = true })},
		{"cost goal", with(steady(), func(t *evidence.Table) { t.Goal = experiment.Goal{Metric: "tokens", Margin: 0.15} })},
		{"gain sought", with(steady(), func(t *evidence.Table) { t.Goal = experiment.Goal{Metric: "score", Gain: 0.2} })},
		{"a baseline of its own", with(table("0000", "1111", "0000"), func(t *evidence.Table) { t.Arms[2].Baseline = "guide" })},
		{"one arm", table("111 101 00e")},
		{"no usage", with(table("1111", "0000"), func(t *evidence.Table) {
			for i := range t.Rows {
				t.Rows[i].Metrics, t.Rows[i].Pieces = nil, nil
			}
		})},
		{"matrix", full()},
	}
}

func named(name string) *evidence.Table {
	all := examples()
	return all[slices.IndexFunc(all, func(e example) bool { return e.name == name })].table
}

func compared(t *testing.T, table *evidence.Table) Run {
	t.Helper()
	r, err := compare.Compare(table, compare.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Run{table, r}
}

func written(t *testing.T, format string, tables ...*evidence.Table) string {
	t.Helper()
	var runs []Run
	for _, table := range tables {
		runs = append(runs, compared(t, table))
	}
	var b strings.Builder
	var err error
	if format == "summary" {
		err = Summary(&b, runs[0].Table, runs[0].Result)
	} else {
		err = WriteAll(&b, format, runs)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b.String()
}
