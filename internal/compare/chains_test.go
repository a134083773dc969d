package compare

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// chainTable has chains of four tasks in two arms that do not differ. Every task of a chain has its first's result.
func chainTable(random *rand.Rand, repeats int, declared bool) *evidence.Table {
	t := &evidence.Table{State: evidence.Finished, Arms: []evidence.TableArm{{ID: "a", Name: "a"}, {ID: "b", Name: "b", Baseline: "a"}}}
	for repeat := 1; repeat <= repeats; repeat++ {
		for chain := range 2 {
			status := func() evidence.Status { return []evidence.Status{evidence.Passed, evidence.Failed}[random.IntN(2)] }
			results := []evidence.Status{status(), status()}
			for part := range 4 {
				for i, arm := range t.Arms {
					row := evidence.Row{Task: fmt.Sprint(chain, "-", part), Arm: arm.ID, Repeat: repeat, Status: results[i]}
					if part > 0 && declared {
						row.From = fmt.Sprint(chain, "-", part-1)
					}
					t.Rows = append(t.Rows, row)
				}
			}
		}
	}
	return t
}

func TestChainsKeepTheRateOfFalseClaims(t *testing.T) {
	const runs = 400
	for _, early := range []bool{false, true} {
		rates := map[bool]float64{}
		for _, declared := range []bool{false, true} {
			random := rand.New(rand.NewPCG(7, 7))
			for range runs {
				table := chainTable(random, 12, declared)
				table.StopEarly = early
				r, err := Compare(table, Options{Margin: new(0.0)})
				if err != nil {
					t.Fatal(err)
				}
				if v := r.Comparisons[0].Verdict; v == Improved || v == Regressed {
					rates[declared] += 1.0 / runs
				}
			}
		}
		t.Logf("stop early %v: %.1f%% false claims as chains, %.1f%% as tasks apart", early, 100*rates[true], 100*rates[false])
		if rates[true] > 0.05 || rates[false] < 0.1 {
			t.Errorf("stop early %v: the rate is %v as chains, and %v apart", early, rates[true], rates[false])
		}
	}
}

func TestChainIsOneUnit(t *testing.T) {
	table := &evidence.Table{State: evidence.Finished, Arms: []evidence.TableArm{{ID: "a", Name: "a"}, {ID: "b", Name: "b", Baseline: "a"}}}
	add := func(repeat int, task, from string, a, b evidence.Status) {
		for arm, status := range map[string]evidence.Status{"a": a, "b": b} {
			table.Rows = append(table.Rows, evidence.Row{
				Task: task, From: from, Arm: arm, Repeat: repeat, Status: status, Metrics: map[string]float64{experiment.MetricTokens: 10},
			})
		}
	}
	add(1, "z", "", evidence.Passed, evidence.Passed)
	add(1, "y", "z", evidence.Failed, evidence.Passed)
	add(2, "z", "", evidence.Passed, evidence.Passed)
	add(2, "y", "z", evidence.Passed, evidence.Error)
	add(3, "z", "", evidence.Passed, evidence.Passed)
	add(3, "y", "z", evidence.NotRun, evidence.NotRun)
	for state, want := range map[evidence.State][2]string{
		evidence.Finished:  {"[[{0.5 1} {1 NaN} {NaN NaN}]]", "[[{20 20} {20 NaN} {NaN NaN}]]"},
		evidence.BudgetCut: {"[[{0.5 1} {1 NaN}]]", "[[{20 20} {20 NaN}]]"},
	} {
		table.State = state
		sides, err := sortTrials(table)
		if err != nil {
			t.Fatal(err)
		}
		p := pair(sides["a"], sides["b"])
		if got := [2]string{fmt.Sprint(p.sample(experiment.MetricPassed, asGraded)), fmt.Sprint(p.sample(experiment.MetricTokens, asGraded))}; got != want {
			t.Errorf("%s: got %v, want %v", state, got, want)
		}
	}
}

func TestAChainsGreatestComplexityIsNoSum(t *testing.T) {
	row := func(v float64) *evidence.Row {
		return &evidence.Row{Status: evidence.Passed, Metrics: map[string]float64{experiment.MetricComplexity: v, experiment.MetricComplexityMax: v}}
	}
	u := unit{{row(7), row(2)}, {row(3), row(5)}}
	for metric, want := range map[string]string{experiment.MetricComplexity: "{10 7}", experiment.MetricComplexityMax: "{7 5}"} {
		if got := fmt.Sprint(u.read([]int{0, 1}, metric, asGraded)); got != want {
			t.Errorf("%s: got %s, want %s", metric, got, want)
		}
	}
}

func TestWhatSomeTasksMeasureIsJudgedOverThose(t *testing.T) {
	table := &evidence.Table{State: evidence.Finished, Arms: []evidence.TableArm{{ID: "a", Name: "a"}, {ID: "b", Name: "b", Baseline: "a"}}}
	for repeat := 1; repeat <= 10; repeat++ {
		for i, arm := range []string{"a", "b"} {
			row := evidence.Row{Arm: arm, Repeat: repeat, Status: evidence.Failed, Score: new(0.5 + float64(i)/10)}
			for _, row.Task = range []string{"apart", "first"} {
				table.Rows = append(table.Rows, row)
			}
			row.Task, row.From, row.Outcomes = "second", "first", map[string]*float64{"tidy": new(float64(i))}
			row.Metrics = map[string]float64{
				"regression_passed": 8 - 4*float64(i), "regression_total": 8, "change_passed": 1 + 2*float64(i), "change_total": 4,
				experiment.MetricAssertionsPassed: 9, experiment.MetricAssertionsTotal: 12,
			}
			table.Rows = append(table.Rows, row)
		}
	}
	expect := func(want map[string]string) {
		t.Helper()
		r, err := Compare(table, Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		for name, e := range r.Comparisons[0].Outcomes {
			got[name] = fmt.Sprintf("%s %+.2f in %d, missing %v", e.Verdict, *e.Delta, e.Pairs, e.Has(ReasonMissing))
		}
		if !maps.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	}
	expect(map[string]string{
		"tidy": "improved +1.00 in 10, missing false", "regression_passed": "regressed -0.50 in 10, missing false", "change_passed": "improved +0.50 in 10, missing false",
	})
	// Work that was too large to grade has passed no assertion.
	last := &table.Rows[len(table.Rows)-1]
	last.Reason, last.Metrics = evidence.ReasonWorkspaceLimit, nil
	if got := asGraded(last, "change_passed"); got != 0 {
		t.Errorf("past the workspace's limit: %v", got)
	}
	// A task with no result at all may be one that has the tally, so it is missing and not left out.
	for i := range table.Rows {
		if row := &table.Rows[i]; row.Task == "apart" {
			row.Status = evidence.Error
		}
	}
	sides, _ := sortTrials(table)
	if s := pair(sides["a"], sides["b"]).sample("change_passed", asGraded); len(s) != 2 || s.Complete() {
		t.Errorf("with a task lost: %v", s)
	}
}
