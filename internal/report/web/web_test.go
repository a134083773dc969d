package web

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/wire"
)

func TestFlippedTasksComeFirstAndOpenTheTrialsThatShowIt(t *testing.T) {
	table := &evidence.Table{Arms: []evidence.TableArm{{ID: "a"}, {ID: "b", Baseline: "a"}}}
	statuses := map[rune]evidence.Status{'1': evidence.Passed, '0': evidence.Failed, 'e': evidence.Error, '-': evidence.NotRun}
	for _, task := range []string{"alike 111 111", "better 101 111", "broken 111 eee", "flaky 110 101", "half 111 ---", "lost 111 000", "worse 011 100"} {
		fields := strings.Fields(task)
		for arm, marks := range fields[1:] {
			for i, mark := range marks {
				table.Rows = append(table.Rows, evidence.Row{Task: fields[0], Arm: table.Arms[arm].ID, Repeat: i + 1, Status: statuses[mark]})
			}
		}
	}
	g := newGrid(0, table, []compare.Comparison{{Baseline: "a", Candidate: "b"}})
	var got []string
	for _, l := range g.Lines {
		got = append(got, fmt.Sprintf("%s|%s|%s", l.Cells[1].Count, l.Cells[1].Flip, strings.ReplaceAll(l.Cells[0].Link, "%2F", "/")))
	}
	if diff := cmp.Diff([]string{
		"0/3|down|#a=a/1&b=b/1&task=lost",
		"1/3|down|#a=a/2&b=b/2&task=worse",
		"3/3|up|#a=a/2&b=b/1&task=better",
		"||#a=a/1&b=b/1&task=broken",
		"2/3||#a=a/3&b=b/2&task=flaky",
		"3/3||#a=a/1&b=b/1&task=alike",
		"||#a=a/1&task=half",
	}, got); diff != "" || g.Flipped != 3 {
		t.Error(g.Flipped, diff)
	}
	if order := g.byInterest(); len(order) != 39 || table.Rows[order[2]].Slot().String() != "worse/a/2" {
		t.Errorf("the trials are stored in the order %v", order)
	}
}

func TestAPageOfSeveralRunsListsThemAndSaysWhatEachLacks(t *testing.T) {
	table := &evidence.Table{Origin: evidence.Imported, State: evidence.Unfinished, Arms: []evidence.TableArm{{ID: "a"}}}
	for i, status := range []evidence.Status{evidence.Error, evidence.Invalid, evidence.NoOutcome} {
		table.Rows = append(table.Rows, evidence.Row{Task: "t", Arm: "a", Repeat: i + 1, Status: status})
	}
	result, err := compare.Compare(table, compare.Options{})
	testkit.Must(t, err)
	var page strings.Builder
	testkit.Must(t, Write(&page, Page{Runs: []Run{{Table: table, Result: result}, {Table: table, Result: result}}}))
	for text, want := range map[string]bool{`href="#run-1"`: true, `id="run-1"`: true, "1 missing · 1 invalid · 1 with no outcome": true, "3 of 3 trials done": false} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("the page has %s: %v", text, !want)
		}
	}
}

func TestAPlotKeepsItsIntervalOnTheRightSideOfTheMargin(t *testing.T) {
	all := effects([]Measure{
		{Span: &Span{Value: 0.02, Lower: -0.099, Upper: 0.14, Margin: -0.1}},
		{Span: &Span{Value: -0.5, Lower: -1, Upper: -0.101, Margin: -0.1}},
		{Span: &Span{Ratio: true, Value: 1, Lower: 0.5, Upper: 2, Margin: 1.1}},
		{},
	})
	within, past, ratio := all[0].Plot, all[1].Plot, all[2].Plot
	if within.Lower <= within.Margin || within.Value <= 0.5 || past.Upper >= past.Margin || past.Lower < 0 || past.Beyond != 0 || past.Width != within.Margin {
		t.Errorf("%+v\n%+v", within, past)
	}
	if ratio.Value != 0.5 || math.Abs(ratio.Lower+ratio.Upper-1) > 1e-9 || ratio.Beyond <= 0.5 || ratio.Beyond+ratio.Width != 1 || all[3].Plot != nil {
		t.Errorf("%+v", ratio)
	}
}

func TestTokensAreSplitWithoutLossAndUnknownIsNotZero(t *testing.T) {
	request := func(kind, thread string, usage wire.Usage) evidence.Event {
		return evidence.Event{Type: kind, Thread: thread, Usage: &usage}
	}
	got := split([]evidence.Event{
		request(evidence.EventSideCall, "", wire.Usage{Input: 7, Output: 1}),
		request(evidence.EventTurn, "", wire.Usage{Input: 10, CacheWrite: 90, Output: 2}),
		request(evidence.EventTurn, "x", wire.Usage{Input: 40, Output: 4}),
		request(evidence.EventTurn, "", wire.Usage{Input: 30, CacheRead: 100, Output: 3}),
		request(evidence.EventTurn, "", wire.Usage{Input: 60}), // after a compaction
	})
	if want := []float64{260, 30, 5, 44, 8}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	known := map[string]float64{kinds[0]: 10, kinds[1]: 0, kinds[2]: 0, kinds[3]: 2}
	stacks := tokenStacks(&evidence.Table{Arms: []evidence.TableArm{{ID: "a"}, {ID: "b"}}, Rows: []evidence.Row{
		{Arm: "a", Status: evidence.Passed, Metrics: known}, {Arm: "a", Status: evidence.Failed}, {Arm: "b", Status: evidence.Failed},
	}})
	if len(stacks) != 1 {
		t.Fatal(stacks)
	}
	if a, b := stacks[0].Bars[0], stacks[0].Bars[1]; a.Total != "12" || a.Known != "known in 1 of 2 trials" || b.Total != "unknown" || b.Pieces[0].Amount != "unknown" {
		t.Errorf("%+v", stacks)
	}
}

func TestThePageCountsWhatTheVerdictCounts(t *testing.T) {
	row := func(arm string, repeat int, status evidence.Status, n float64) evidence.Row {
		return evidence.Row{Task: "t", Arm: arm, Repeat: repeat, Status: status, Metrics: map[string]float64{"tokens": n, kinds[0]: n, kinds[1]: 0, kinds[2]: 0, kinds[3]: 0, "cost_usd": 5e-324}}
	}
	table := &evidence.Table{State: evidence.BudgetCut, Arms: []evidence.TableArm{{ID: "a"}, {ID: "b", Baseline: "a"}}, Rows: []evidence.Row{
		row("a", 1, evidence.Passed, 10), row("b", 1, evidence.Passed, 10),
		{Task: "t", Arm: "a", Repeat: 2, Status: evidence.NotRun, Reason: evidence.ReasonBudget}, row("b", 2, evidence.Failed, 90),
	}}
	gathered := func() *article {
		result, err := compare.Compare(table, compare.Options{})
		testkit.Must(t, err)
		a := newArticle(0, Run{Table: table, Result: result})
		testkit.Must(t, a.gather(false, 1))
		return a
	}
	a := gathered()
	if c := a.Grid.Lines[0].Cells[1]; c.Count != "1/1" || c.Flip != "" || c.Aside != "10 tokens · 1 past the budget's cut" || a.Stacks[0].Bars[1].Total != "10" || a.Scatter.Points[1].Cost != "10" {
		t.Errorf("%+v\n%+v", c, a.Stacks)
	}
	table.State, table.Rows[3].Metrics = evidence.Finished, nil
	if s := gathered().Scatter; s != nil {
		t.Errorf("a cost that some trials lack is drawn: %+v", s)
	}
}
