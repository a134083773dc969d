package compare

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
)

// marks spell a trial in one character.
var marks = map[rune]evidence.Row{
	'1': {Status: evidence.Passed, Score: new(1.0)},
	'0': {Status: evidence.Failed, Score: new(0.0)},
	'h': {Status: evidence.Failed, Score: new(0.5)},
	'T': {Status: evidence.Passed, Score: new(1.0), Reason: evidence.ReasonTimeout},
	't': {Status: evidence.Failed, Score: new(0.0), Reason: evidence.ReasonTimeout},
	'e': {Status: evidence.Error, Reason: evidence.ReasonProvider},
	'x': {Status: evidence.Invalid, Reason: evidence.ReasonNotDelivered, Detail: "AGENTS.md never reached the model"},
	's': {Status: evidence.Skipped, Reason: evidence.ReasonEnvMissing},
	'n': {Status: evidence.NotRun, Reason: evidence.ReasonBudget},
}

// table makes a run of arms a, b, c and so on. Each is a word for each task, with a mark for each repeat.
func table(arms ...string) *evidence.Table {
	t := &evidence.Table{Name: "run", Origin: evidence.Live, State: evidence.Finished}
	for i, trials := range arms {
		arm := evidence.TableArm{ID: string(rune('a' + i)), Name: string(rune('a' + i))}
		if i > 0 {
			arm.Baseline = "a"
		}
		t.Arms = append(t.Arms, arm)
		for task, word := range strings.Fields(trials) {
			for repeat, mark := range word {
				row := marks[mark]
				row.Task, row.Arm, row.Repeat = fmt.Sprintf("task%02d", task), arm.ID, repeat+1
				t.Rows = append(t.Rows, row)
			}
		}
	}
	slices.SortStableFunc(t.Rows, func(a, b evidence.Row) int {
		if a.Repeat != b.Repeat {
			return a.Repeat - b.Repeat
		}
		return strings.Compare(a.Task, b.Task)
	})
	return t
}

func times(n int, word string) string { return strings.Repeat(word+" ", n) }

// withTokens gives every graded trial a cost, which in arm b is about ratio times that in the others.
func withTokens(t *evidence.Table, ratio float64) *evidence.Table {
	for i := range t.Rows {
		if row := &t.Rows[i]; row.Status.Graded() {
			row.Metrics = map[string]float64{"tokens": 1000 + 40*math.Sin(float64(i*i))}
			if row.Arm == "b" {
				row.Metrics["tokens"] *= ratio
			}
		}
	}
	return t
}

func result(t *testing.T, table *evidence.Table, o Options) *Result {
	t.Helper()
	r, err := Compare(table, o)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(r); err != nil {
		t.Fatal(err)
	}
	return r
}

func first(t *testing.T, table *evidence.Table) Comparison {
	t.Helper()
	return result(t, table, Options{}).Comparisons[0]
}

func expect(t *testing.T, e Effect, verdict Verdict, reasons ...string) {
	t.Helper()
	if e.Verdict != verdict || !slices.Equal(slices.Sorted(slices.Values(e.Reasons)), slices.Sorted(slices.Values(reasons))) {
		t.Errorf("%s is %s %v, want %s %v", e.Metric, e.Verdict, e.Reasons, verdict, reasons)
	}
}

func says(t *testing.T, sentences []string, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(sentences, "\n"), want) {
		t.Errorf("nothing says %q in %q", want, sentences)
	}
}

func about(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is unknown, want %v", what, want)
	} else if math.Abs(*got-want) > 1e-7 {
		t.Errorf("%s = %v, want %v", what, *got, want)
	}
}
