package compare

import (
	"fmt"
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
