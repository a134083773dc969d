package compare

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
)

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name, a, b string
		verdict    Verdict
		reasons    []string
		warning    string
	}{
		{"four flips improve", "0000", "1111", Improved, nil, ""},
		{"three flips are too few", "000", "111", Inconclusive, []string{ReasonTooFew}, ""},
		{"a broken task regresses", times(20, "1111"), "0000 " + times(19, "1111"), Regressed, nil, ""},
		{"a decline within the margin is mentioned", times(40, "1111"), "0000 " + times(39, "1111"),
			NoWorse, []string{ReasonWithinMargin}, "by less than the margin"},
		{"36 passing pairs are no worse", times(12, "111"), times(12, "111"), NoWorse, []string{ReasonCeiling}, "cannot tell the arms apart"},
		{"35 are not enough", times(7, "11111"), times(7, "11111"),
			Inconclusive, []string{ReasonCeiling, ReasonTooFew}, "cannot tell the arms apart"},
		{"a dead suite says nothing", times(20, "000"), times(20, "000"), Inconclusive, []string{ReasonFloor}, "Nothing passed"},
		{"nor does one where doing nothing earns half of some tasks", times(10, "000 hhh"), times(10, "000 hhh"),
			Inconclusive, []string{ReasonFloor}, "Nothing passed"},
		{"scores that collapse under a pass rate of zero regress", times(20, "hhh"), times(20, "000"),
			Regressed, []string{ReasonJudgedOnScore}, "in place of the pass rate"},
		{"timeouts everywhere do not show equality", times(20, "TTt"), times(20, "TTt"),
			Inconclusive, []string{ReasonAllLimited}, "cannot tell the arms apart"},
		{"a direction among timeouts is qualified", "tttt", "TTTT", Improved, []string{ReasonAllLimited}, "unfinished attempts"},
		{"solving and then hanging passes, and the other rule is given", times(12, "111"), times(12, "1TT"),
			NoWorse, []string{ReasonCeiling, ReasonLimitsDecide}, "the verdict would be regressed"},
		{"a timeout that decides nothing is no matter", "00000000", "1111111T", Improved, nil, ""},
		{"provider faults are not failures", times(10, "11111"), times(10, "1111e"),
			Inconclusive, []string{ReasonMissing, ReasonMayHideRegression, ReasonCeiling}, "0 trials of a and 10 of b"},
		{"lost failures are not a gain", times(10, "1000"), times(10, "1eee"),
			NoWorse, []string{ReasonMissing}, "counted against"},
		{"a lost baseline is not a gain", "eeeeeeee", "11111111", Inconclusive, []string{ReasonMissing}, "8 trials of a"},
		{"one invalid trial voids a clear win", times(9, "000"), times(8, "111") + "11x",
			Incomparable, []string{ReasonInvalid, evidence.ReasonNotDelivered}, "AGENTS.md never reached"},
		{"so does one in the baseline", "0000x", "11111", Incomparable, []string{ReasonInvalid, evidence.ReasonNotDelivered}, ""},
		{"a skipped arm has nothing to show", "111", "sss", Inconclusive, []string{ReasonNoPairs}, "nothing to compare"},
		{"surplus trials stay out", "0000", "111100000", Improved, nil, "leaves out 5 trials of b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := first(t, table(c.a, c.b))
			expect(t, got.Effect, c.verdict, c.reasons...)
			says(t, got.Warnings, c.warning)
		})
	}
}

func TestMissingTrialsAreFilledAgainstEachClaim(t *testing.T) {
	r := result(t, table("01e 000 100 001", "111 1e1 111 111"), Options{})
	c := r.Comparisons[0]
	expect(t, c.Effect, Improved, ReasonMissing)
	about(t, "pessimistic", c.Pessimistic, 7.0/12)
	about(t, "optimistic", c.Optimistic, 0.75)
	about(t, "p_up", c.PUp, 0.004)
	about(t, "lower", c.Lower, 0.101798279863)
	about(t, "upper", c.Upper, 0.945139355472)
	if a := r.Arms["a"]; c.Pairs != 12 || a.Trials != 11 || a.Missing != 1 || a.Passed != 3 {
		t.Errorf("%d pairs, and a is %+v", c.Pairs, a)
	}
}

func TestEveryTaskHasTheSameWeight(t *testing.T) {
	c := first(t, table("00 0100 101", "11 1101 111"))
	about(t, "delta", c.Delta, 0.611111111111)
	about(t, "lower", c.Lower, -0.154878854508)
}

func TestRepeatsDoNotNarrowTheIntervalAcrossTasks(t *testing.T) {
	long := strings.Repeat("0", 50)
	few, many := first(t, table("0 0", "1 1")), first(t, table(times(2, long), times(2, strings.ReplaceAll(long, "0", "1"))))
	if *many.Lower < 0.9 || *many.AcrossTasks != *few.AcrossTasks || many.AcrossTasks.Lower > 0 {
		t.Errorf("on the suite %v; across tasks %v, and with one repeat %v", *many.Lower, many.AcrossTasks, few.AcrossTasks)
	}
}

func TestOnlyTheCompletePrefixCountsAfterABudgetCut(t *testing.T) {
	// The candidate's slow failures were cut, and its quick passes past them would make a win.
	run := table(times(8, "100"), "1n1 "+times(7, "111"), times(8, "sss"))
	run.State = evidence.BudgetCut
	r := result(t, run, Options{})
	c := r.Comparisons[0]
	expect(t, c.Effect, Inconclusive, ReasonBudgetCut, ReasonCeiling, ReasonTooFew)
	if a, b := r.Arms["a"], r.Arms["b"]; c.Pairs != 8 || a.PastCut != 16 || b.PastCut != 15 || b.NotRun != 1 || c.Candidates != 1 {
		t.Errorf("%d pairs, %d candidates, a is %+v, b is %+v", c.Pairs, c.Candidates, a, b)
	}
	says(t, r.Warnings, "The budget ended this run")
}

func TestAnUnfinishedRunIsOnlyDescribed(t *testing.T) {
	run := withTokens(table(times(10, "00n"), times(10, "11n")), 0.5)
	run.State = evidence.Unfinished
	c := first(t, run)
	expect(t, c.Effect, Inconclusive, ReasonUnfinished)
	about(t, "delta", c.Delta, 1)
	if r := c.Ratios["tokens"]; c.PUp != nil || c.Lower != nil || c.Needs != nil || r.Ratio == nil || r.Upper != nil || r.Claim != "" {
		t.Errorf("claims are made: %+v", c)
	}
}

func TestAnExtendedRunIsJudgedByTheAnytimeRule(t *testing.T) {
	extended := func(a, b string) Comparison {
		run := withTokens(table(a, b), 0.5)
		run.Extended = true
		return first(t, run)
	}
	expect(t, extended("0000000", "1111111").Effect, NoWorse, ReasonExtended)
	c := extended("000000000", "111111111")
	expect(t, c.Effect, Improved, ReasonExtended)
	about(t, "p_up", c.PUp, 1/73.22489856)
	about(t, "lower", c.Lower, 0.086112088901)
	says(t, c.Warnings, "anytime-valid")
	fixed := first(t, withTokens(table("000000000", "111111111"), 0.5))
	if !c.Anytime || c.AcrossTasks != nil || *c.Ratios["tokens"].Upper <= *fixed.Ratios["tokens"].Upper {
		t.Errorf("fixed-size results remain: %+v", c)
	}
}

func TestPickingOneCandidateDoesNotDodgeTheCorrection(t *testing.T) {
	run := table("0000", "1111", "0000")
	alone := first(t, table("0000", "1111"))
	for _, o := range []Options{{}, {Candidate: "b"}, {Baseline: "a"}, {Baseline: "a", Candidate: "b"}} {
		r := result(t, run, o)
		c := r.Comparisons[0]
		expect(t, c.Effect, Inconclusive, ReasonTooFew)
		about(t, "p_up", c.PUp, 2.0/70)
		if *c.Lower >= *alone.Lower || (len(r.Comparisons) == 1) != (o.Candidate != "") {
			t.Errorf("%+v: %d comparisons, lower %v", o, len(r.Comparisons), *c.Lower)
		}
	}
	// Holm steps down: once the stronger is shown, the weaker is judged alone.
	r := result(t, table("0000 00", "1111 11", "1111 00"), Options{})
	expect(t, r.Comparisons[1].Effect, Improved)
}

// inCells merges runs into one with a matrix, in which each is a cell.
func inCells(cells ...*evidence.Table) *evidence.Table {
	merged := table()
	merged.Axes = []string{"model"}
	for i, t := range cells {
		cell := []string{string(rune('x' + i))}
		for _, arm := range t.Arms {
			arm.ID, arm.Cell = evidence.ArmID(arm.Name, cell), cell
			if arm.Baseline != "" {
				arm.Baseline = evidence.ArmID(arm.Baseline, cell)
			}
			merged.Arms = append(merged.Arms, arm)
		}
		for _, row := range t.Rows {
			row.Arm = evidence.ArmID(row.Arm, cell)
			merged.Rows = append(merged.Rows, row)
		}
	}
	return merged
}

func verdicts(r *Result) string {
	var lines []string
	for _, c := range r.Comparisons {
		lines = append(lines, c.Baseline+" "+c.Candidate+" "+string(c.Verdict))
	}
	return strings.Join(lines, "; ")
}

func TestArmsAreComparedWithinEachCell(t *testing.T) {
	run := inCells(table("0000", "1111"), table("1111", "0000"))
	for o, want := range map[Options]string{
		{}:                 "a@x b@x improved; a@y b@y regressed",
		{Candidate: "b@y"}: "a@y b@y regressed",
		{Baseline: "b"}:    "b@x a@x regressed; b@y a@y improved",
		{Candidate: "a"}:   "b@x a@x regressed; b@y a@y improved",
	} {
		if got := verdicts(result(t, run, o)); got != want {
			t.Errorf("%+v: %s, want %s", o, got, want)
		}
	}
}

func TestBadOptionsAreRefusedWithTheMend(t *testing.T) {
	for o, want := range map[Options]string{
		{Candidate: "bb"}:               `did you mean "b"`,
		{Baseline: "z"}:                 "a, b, c",
		{Baseline: "b", Candidate: "b"}: "--baseline",
		{Candidate: "a"}:                "--baseline",
		{Margin: new(10.0)}:             "0.1 is ten points",
		{Margin: new(math.NaN())}:       "0.1 is ten points",
	} {
		_, err := Compare(table("1", "1", "1"), o)
		says(t, hint.Of(err), want)
	}
}

func TestAGainSoughtIsNeverNoWorse(t *testing.T) {
	run := table(times(20, "110"), times(20, "110"))
	run.Goal.Gain = 0.1
	expect(t, first(t, run).Effect, Inconclusive, ReasonGainRuledOut)

	c := result(t, run, Options{Margin: new(0.2)}).Comparisons[0]
	expect(t, c.Effect, NoWorse)
	says(t, c.Warnings, "wider than the one fixed before the run")
}

func TestANamedOutcomeHasItsOwnVerdictOnTheTasksThatHaveIt(t *testing.T) {
	run := table("11111 11111", "11111 11111")
	for i := range run.Rows {
		if row := &run.Rows[i]; row.Task == "task00" {
			row.Outcomes = map[string]*float64{"used": new(0.0), "never": new(0.0), "unseen": nil}
			if row.Arm == "b" {
				row.Outcomes["used"] = new(1.0)
			}
		}
	}
	c := first(t, run)
	expect(t, c.Effect, Inconclusive, ReasonCeiling, ReasonTooFew)
	expect(t, c.Outcomes["used"], Improved)
	expect(t, c.Outcomes["never"], Inconclusive, ReasonFloor)
	expect(t, c.Outcomes["unseen"], Inconclusive, ReasonMissing, ReasonMayHideRegression)
	about(t, "delta", c.Outcomes["used"].Delta, 1)

	run.Goal.Metric = "used"
	expect(t, first(t, run).Effect, Improved)
	run.Goal.Metric = "absent"
	expect(t, first(t, run).Effect, Inconclusive, ReasonNoPairs)
}

func TestOneArmIsDescribed(t *testing.T) {
	r := result(t, table("0000 1000 1110 1111"), Options{})
	a := r.Arms["a"]
	about(t, "pass@2", &a.PassAtK[1], 0.625)
	about(t, "pass^2", &a.PassHatK[1], 0.375)
	if data, _ := json.Marshal(r); !strings.Contains(string(data), `"comparisons":[]`) || len(a.PassAtK) != 4 {
		t.Errorf("%s", data)
	}
}

func TestFollowingTheAdviceSettlesARunThatGoesOnAsItBegan(t *testing.T) {
	for _, c := range [][2]string{{"111", "111"}, {"000", "111"}, {"1111", "1010"}, {"10", "11"}, {"1", "0"}} {
		run := func(repeats int, extended bool) Comparison {
			arm := func(word string) string { return times(2, strings.Repeat(word, repeats)[:repeats]) }
			tb := table(arm(c[0]), arm(c[1]))
			tb.Extended = extended
			return first(t, tb)
		}
		start := min(len(c[0]), 2)
		n := run(start, false).Needs
		if n == nil || n.MoreTrials != 4*(n.Repeats-start) || n.FreshTrials != 4*n.FreshRepeats || n.Repeats < n.FreshRepeats {
			t.Fatalf("%v needs %+v", c, n)
		}
		if fresh, longer := run(n.FreshRepeats, false), run(n.Repeats, true); fresh.Verdict == Inconclusive || longer.Verdict == Inconclusive {
			t.Errorf("%v needs %+v, yet a fresh run is %s and an extended one %s", c, n, fresh.Verdict, longer.Verdict)
		}
	}
}

func TestAdviceAimsAtTheNearestClaim(t *testing.T) {
	if n := first(t, table("000", "111")).Needs; n.FreshRepeats != 4 {
		t.Errorf("one more flip would show a direction, but the advice is %+v", n)
	}
	if n := first(t, table("1010", "0101")).Needs; n.FreshTrials < 1000 || n.MoreTrials != 0 {
		t.Errorf("the anytime rule could never settle so much noise, but the advice is %+v", n)
	}
}

func TestOutlookWarnsOfWhatARunCannotShow(t *testing.T) {
	says(t, Outlook(1, 3, 1, experiment.Goal{}), "1 task x 3 repeats can never show a direction")
	says(t, Outlook(1, 4, 2, experiment.Goal{}), "with 2 candidates can never show a direction")
	says(t, Outlook(7, 5, 1, experiment.Goal{}), "within 10 points of the baseline, even if every pair ties; that takes 6 repeats")
	says(t, Outlook(5, 1, 1, experiment.Goal{Metric: "tokens"}), "never give an interval for tokens")
	says(t, Outlook(12, 3, 1, experiment.Goal{Gain: 0.1}), "too small to find a gain of 10 points")
	if w := Outlook(12, 3, 1, experiment.Goal{}); len(w) > 0 {
		t.Errorf("a run that is large enough: %q", w)
	}
}

func TestAnyTableGivesWholeJSONWhateverTheOrderOfItsRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		alphabet := []string{"10", "10hTtesn", "1", "0e", "10x"}[random.IntN(5)]
		arms := make([]string, 1+random.IntN(3))
		for i := range arms {
			for range random.IntN(16) {
				arms[i] += string((alphabet + " ")[random.IntN(len(alphabet)+1)])
			}
		}
		run := withTokens(table(arms...), []float64{0, 0.5, 1e90}[random.IntN(3)])
		run.Extended = random.IntN(3) == 0
		run.Goal = []experiment.Goal{{}, {Gain: 0.2}, {Metric: "tokens"}, {Metric: "tokens", Gain: 0.2}, {Metric: "turns"}}[random.IntN(5)]
		before := result(t, run, Options{})
		data, _ := json.Marshal(before)
		for _, name := range []string{"reasons", "warnings", "outcomes", "ratios", "pass_at_k", "pass_hat_k", "comparisons", "means"} {
			if strings.Contains(string(data), `"`+name+`":null`) {
				t.Fatalf("%q: %s is null", arms, name)
			}
		}
		for _, c := range before.Comparisons {
			if c.Verdict == Inconclusive && len(c.Reasons) == 0 {
				t.Errorf("%q: inconclusive for no reason", arms)
			}
		}
		random.Shuffle(len(run.Rows), func(i, j int) { run.Rows[i], run.Rows[j] = run.Rows[j], run.Rows[i] })
		if diff := cmp.Diff(before, result(t, run, Options{})); diff != "" {
			t.Fatalf("%q: %s", arms, diff)
		}
	}
}
