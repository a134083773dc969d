package compare

import (
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

func TestACostGoalNeedsItsGuardrail(t *testing.T) {
	passing := times(20, "111")
	for _, c := range []struct {
		name, a, b string
		ratio      float64
		verdict    Verdict
		reasons    []string
	}{
		{"cheaper and as good", passing, passing, 0.7, Improved, nil},
		{"the same", passing, passing, 1, NoWorse, nil},
		{"a little dearer", passing, passing, 1.05, NoWorse, []string{ReasonWithinMargin}},
		{"dearer", passing, passing, 1.5, Regressed, nil},
		{"cheaper because it fails", passing, times(20, "100"), 0.3, Regressed, []string{ReasonGuardrail}},
		{"cheaper, failing within the margin", times(40, "1111"), "0000 " + times(39, "1111"), 0.7, NoWorse, []string{ReasonGuardrail}},
		{"cheaper, on too few trials to rule out failing", "111 111", "110 100", 0.3, Inconclusive, []string{ReasonGuardrail, ReasonTooFew}},
		{"cheaper where nothing passes", times(20, "000"), times(20, "000"), 0.3, Inconclusive, []string{ReasonFloor}},
		{"cheaper where all time out", times(20, "TTT"), times(20, "TTT"), 0.3, Inconclusive, []string{ReasonAllLimited}},
		{"a lost trial might have been a runaway", passing, "11e " + times(19, "111"), 0.7, Inconclusive, []string{ReasonCostUnknown, ReasonMissing}},
		{"five pairs", "11111", "11111", 0.5, Inconclusive, []string{ReasonTooFew}},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := withTokens(table(c.a, c.b), c.ratio)
			run.Goal.Metric = experiment.MetricTokens
			got := first(t, run)
			expect(t, got.Effect, c.verdict, c.reasons...)
			if got.Has(ReasonTooFew) != (got.Needs != nil) {
				t.Errorf("needs %+v", got.Needs)
			}
		})
	}
}

func lastOf(t *evidence.Table) *evidence.Row { return &t.Rows[len(t.Rows)-1] }

func TestARunawayVoidsATypicalSaving(t *testing.T) {
	run := withTokens(table(times(20, "111"), times(20, "111")), 0.6)
	if r := first(t, run).Ratios["tokens"]; r.Claim != Lower {
		t.Errorf("without the runaway: %+v", r)
	}
	lastOf(run).Metrics["tokens"] *= 100
	c := first(t, run)
	if r := c.Ratios["tokens"]; *r.Upper >= 1 || r.Claim != "" {
		t.Errorf("upper %v, claim %q", *r.Upper, r.Claim)
	}
	says(t, c.Warnings, "a few trials cost far more")
	run.Goal.Metric = experiment.MetricTokens
	expect(t, first(t, run).Effect, Inconclusive, ReasonRunaway)
}

func TestAnUnknownCostIsCountedAndNeverZero(t *testing.T) {
	run := withTokens(table(times(4, "111"), times(4, "111")), 0.5)
	lastOf(run).Metrics = nil
	c := first(t, run)
	if r := c.Ratios["tokens"]; r.Unknown != 1 || r.Pairs != 11 || r.Upper != nil || r.Claim != "" || *r.CandidateMean < 480 {
		t.Errorf("%+v", r)
	}
	says(t, c.Warnings, "tokens is unknown in 1 of 24 trials")

	c = first(t, table("111", "111"))
	if r := c.Ratios["tokens"]; r.Unknown != 6 || r.BaselineMean != nil || r.Ratio != nil || len(c.Ratios) != 1 {
		t.Errorf("with no usage at all: %+v", c.Ratios)
	}
}

func TestPairsWithNoCodeAreLeftOutOfItsRatio(t *testing.T) {
	run := withTokens(table(times(20, "111"), times(20, "111")), 0.5)
	run.Goal.Metric = experiment.MetricAuthoredLines
	for i, row := range run.Rows {
		row.Metrics["authored_lines"], row.Metrics["config_keys"] = row.Metrics["tokens"], 0
		if row.Task == run.Rows[0].Task {
			run.Rows[i].Metrics["authored_lines"] = 0
		}
	}
	c := first(t, run)
	expect(t, c.Effect, Improved)
	if r := c.Ratios["authored_lines"]; r.Idle != 3 || r.Pairs != 57 || r.Claim != Lower || len(c.Ratios) != 2 {
		t.Errorf("%+v", c.Ratios)
	}
	lastOf(run).Metrics["authored_lines"] = 0 // to write nothing where the baseline wrote is no tie
	expect(t, first(t, run).Effect, Inconclusive, ReasonCostUnknown)
}
