package compare

import (
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

func joined(t *testing.T, a, b *evidence.Table, o Options) *Result {
	t.Helper()
	table, o, err := Join(a, b, o)
	if err != nil {
		t.Fatal(err)
	}
	return result(t, table, o)
}

func TestJoinChoosesTheArms(t *testing.T) {
	cells := func() *evidence.Table { return inCells(table("0000"), table("1111")) }
	for _, c := range []struct {
		a, b *evidence.Table
		o    Options
		want string
	}{
		{table("0000"), table("1111"), Options{}, "a (first run) a (second run) improved"},
		{table("0000"), table("0000", "1111"), Options{Candidate: "b"}, "a b improved"},
		{table("0000", "1111"), table("1111", "0000"), Options{Candidate: "b"}, "b (first run) b (second run) regressed"},
		{table("0000"), table("0000", "1111", "0000"), Options{Candidate: "b"}, "a b inconclusive"}, // c was tried too
		{cells(), inCells(table("1111"), table("0000")), Options{},
			"a (first run)@x a (second run)@x improved; a (first run)@y a (second run)@y regressed"},
		{cells(), cells(), Options{Baseline: "a@x", Candidate: "a@y"}, "a@x a@y improved"},
	} {
		r := joined(t, c.a, c.b, c.o)
		if got := verdicts(r); got != c.want {
			t.Errorf("%s, want %s", got, c.want)
		}
		says(t, r.Warnings, "not interleaved")
	}
}

func TestJoinAsksRatherThanGuesses(t *testing.T) {
	_, _, err := Join(table("1", "1"), table("1"), Options{})
	says(t, hint.Of(err), "--baseline: a, b")
	_, _, err = Join(table("1"), table("1", "1"), Options{})
	says(t, hint.Of(err), "--candidate: a, b")
	_, _, err = Join(table("1"), inCells(table("1"), table("1")), Options{})
	says(t, hint.Of(err), "--baseline a --candidate a@x")
}

func TestATaskThatDiffersMakesRunsIncomparable(t *testing.T) {
	a, b := table("0000 0000"), table("1111 1111")
	says(t, joined(t, a, b, Options{}).Warnings, "matched by name alone")

	a.Tasks, b.Tasks = map[string]string{"task00": "1", "task01": "2"}, map[string]string{"task00": "1", "task01": "2"}
	expect(t, joined(t, a, b, Options{}).Comparisons[0].Effect, Improved)

	b.Tasks["task01"] = "3"
	c := joined(t, a, b, Options{}).Comparisons[0]
	expect(t, c.Effect, Incomparable, ReasonInvalid, evidence.ReasonTaskChanged)
	says(t, c.Warnings, "task task01 is not the same")
	if b.Rows[1].Status != evidence.Passed {
		t.Error("the run itself was changed")
	}
}

func TestAJoinIsAsWeakAsItsWeakerRun(t *testing.T) {
	a, b := table("0000"), table("1111")
	a.Origin, a.State = evidence.Simulated, evidence.Unfinished
	r := joined(t, a, b, Options{})
	expect(t, r.Comparisons[0].Effect, Inconclusive, ReasonUnfinished)
	if r.Origin != evidence.Simulated {
		t.Errorf("origin %s", r.Origin)
	}
	a.State, a.Extended = evidence.Finished, true
	expect(t, joined(t, a, b, Options{}).Comparisons[0].Effect, Inconclusive, ReasonExtended, ReasonTooFew)
}

func TestAJoinKeepsEachRunsOwnPrefix(t *testing.T) {
	a, b := table("000 000"), table("11n 111")
	b.State = evidence.BudgetCut
	a.Rows[0], a.Rows[4] = a.Rows[4], a.Rows[0] // the first run began with the trial that the second never reached
	if c := joined(t, a, b, Options{}).Comparisons[0]; c.Pairs != 4 || !c.Has(ReasonBudgetCut) {
		t.Errorf("%d pairs, reasons %v", c.Pairs, c.Reasons)
	}
}
