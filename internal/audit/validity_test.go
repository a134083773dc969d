package audit

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/testkit"
)

func TestAMissStandsForThePairsThatWereNotDrawn(t *testing.T) {
	items, truth := map[string]specimen{}, map[string]string{}
	for i := range 80 {
		class := []string{compare.CaseHardFailure, compare.CaseUnchanged}[i%2]
		items[fmt.Sprint(i)], truth[fmt.Sprint(i)] = specimen{class: class}, class
	}
	undrawn := slices.Repeat([]specimen{{class: compare.CaseUnchanged}}, 1560)
	if f := recall(items, truth, undrawn); *f.Value != 1 || *f.Lower > 0.3 {
		t.Errorf("with no miss in 40 of 1600, recall is %v from %v", *f.Value, *f.Lower)
	}
	truth["1"] = compare.CaseHardFailure
	if f := recall(items, truth, undrawn); *f.Value != 0.5 {
		t.Errorf("with one, it is %v", *f.Value)
	}
}

func TestAPointOfConformanceIsNoDifferenceToARater(t *testing.T) {
	policy, err := gate.LoadPolicy("")
	testkit.Must(t, err)
	row := func(conformance float64) *evidence.Row {
		return &evidence.Row{Task: "t", Arm: "a", Repeat: 1, Status: evidence.Passed, Metrics: map[string]float64{experiment.MetricConformance: conformance}}
	}
	for score, want := range map[float64]string{98: compare.CaseUnchanged, 60: compare.CaseHardFailure} {
		if got, err := classOf(policy, [2]*evidence.Row{row(100), row(score)}); got != want || err != nil {
			t.Errorf("100 against %v is %s (%v)", score, got, err)
		}
	}
}
