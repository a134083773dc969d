package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/stats"
)

func TestEachDesignIsBalanced(t *testing.T) {
	for k := 1; k <= stats.MostFactors; k++ {
		design, seen := stats.Design(k), map[string]bool{}
		for _, subset := range design {
			agrees := make([]bool, k)
			for i := range subset {
				agrees[i] = subset[i] == subset[0]
			}
			seen[fmt.Sprint(agrees)] = true
		}
		if len(seen) != len(design) || slices.Contains(design[0], false) {
			t.Errorf("the design of %d repeats an arm, or does not start with the whole", k)
		}
		for a := range k {
			for b := range a {
				if n := len(slices.DeleteFunc(slices.Clone(design), func(s []bool) bool { return s[a] != s[b] })); 2*n != len(design) {
					t.Errorf("of %d factors, %d and %d go together in %d of %d subsets", k, a, b, n, len(design))
				}
			}
		}
	}
}

// Factor 0 helps and doubles the cost, factor 1 hurts, and factor 2 adds a tenth to the cost. Five do nothing.
func TestFactorsFindsWhatMattersAndSeldomAnythingElse(t *testing.T) {
	t.Parallel()
	const runs = 200
	random := rand.New(rand.NewPCG(1, 2))
	var found, falseEffect, falseCost int
	for range runs {
		table := &evidence.Table{State: evidence.Finished}
		var design []Contrast
		for i, subset := range stats.Design(8) {
			c := Contrast{[2]string{fmt.Sprint("a", i), fmt.Sprint("b", i)}, subset}
			design = append(design, c)
			for side, arm := range c.Arms {
				has := func(k int) float64 { return map[bool]float64{true: 1}[subset[k] == (side == 0)] }
				table.Arms = append(table.Arms, evidence.TableArm{ID: arm})
				for task := range 20 {
					row := evidence.Row{Task: fmt.Sprint(task), Arm: arm, Repeat: 1, Status: evidence.Failed}
					if random.Float64() < 0.3+0.02*float64(task)+0.3*(has(0)-has(1)) {
						row.Status = evidence.Passed
					}
					row.Metrics = map[string]float64{"tokens": float64(1+task) * (1 + has(0)) * (1 + has(2)/10) * math.Exp(0.2*random.NormFloat64())}
					table.Rows = append(table.Rows, row)
				}
			}
		}
		factors, _, err := Factors(table, design)
		if err != nil {
			t.Fatal(err)
		}
		if factors[0].Effect.Verdict == Improved && factors[1].Effect.Verdict == Regressed && factors[2].Tokens.Claim == Higher {
			found++
		}
		if slices.ContainsFunc(factors[2:], func(f Factor) bool { return f.Effect.Verdict != Inconclusive }) {
			falseEffect++
		}
		if slices.ContainsFunc(factors[3:], func(f Factor) bool { return f.Tokens.Claim != "" }) {
			falseCost++
		}
	}
	t.Logf("of %d runs, %d find all three, %d a false effect and %d a false cost", runs, found, falseEffect, falseCost)
	if found < runs*8/10 || max(falseEffect, falseCost) > runs/20 {
		t.Fail()
	}
}
