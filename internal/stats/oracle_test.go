package stats

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"
)

// The reference values were computed with scipy, statsmodels and exact enumeration.
type oracleInput struct {
	Baseline, Candidate, Passes, Trials json.RawMessage
	Values, Differences, P              []float64
	Table                               [][]int
	K                                   int

	Margin, Bound, Confidence, Alpha, Q, Delta, Power float64
	PlannedGain                                       float64 `json:"planned_gain"`
}

func decode[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

type answers = map[string]any

var oracleMethods = map[string]func(*testing.T, oracleInput) answers{
	"compare":         oracleCompare,
	"compare_missing": oracleCompare,
	"e_process":       oracleEProcess,
	"wilson": func(t *testing.T, in oracleInput) answers {
		lower, upper := Wilson(decode[int](t, in.Passes), decode[int](t, in.Trials), (1-in.Confidence)/2)
		return answers{"lower": lower, "upper": upper}
	},
	"bounded_mean": func(_ *testing.T, in oracleInput) answers {
		var s Sample
		for _, d := range in.Values {
			s = append(s, []Pair{differing(d / in.Bound)})
		}
		lower, upper := AcrossTasks(s, Alpha)
		return answers{"lower": lower, "upper": upper}
	},
	"cost_ratio": func(t *testing.T, in oracleInput) answers {
		var pairs []Pair
		candidate := decode[[]float64](t, in.Candidate)
		for i, cost := range decode[[]float64](t, in.Baseline) {
			pairs = append(pairs, Pair{cost, candidate[i]})
		}
		r := CostRatio(Sample{pairs}, Alpha)
		return answers{"ratio": r.Typical, "lower": r.Lower, "upper": r.Upper, "p_two_sided": 2 * min(r.PUp, r.PDown), "ratio_of_totals": r.Totals}
	},
	"pass_k": func(t *testing.T, in oracleInput) answers {
		var tasks []Tally
		passes := decode[[]int](t, in.Passes)
		for i, n := range decode[[]int](t, in.Trials) {
			tasks = append(tasks, Tally{n, passes[i]})
		}
		anyOf, allOf := PassK(tasks, 100)
		return answers{"pass_at_k": anyOf[in.K-1], "pass_hat_k": allOf[in.K-1]}
	},
	"holm": func(_ *testing.T, in oracleInput) answers {
		var adjusted, reject []any
		for _, p := range Holm(in.P) {
			adjusted, reject = append(adjusted, p), append(reject, significant(p, in.Alpha))
		}
		return answers{"adjusted": adjusted, "reject": reject}
	},
	"cohen_kappa": func(_ *testing.T, in oracleInput) answers {
		if kappa, ok := Kappa(in.Table); ok {
			return answers{"kappa": kappa}
		}
		return answers{"kappa": nil}
	},
	"plan": func(_ *testing.T, in oracleInput) answers {
		return answers{"pairs": float64(Plan{Noise: in.Q, Delta: in.Delta, Margin: in.Margin, Alpha: Alpha, Power: in.Power}.Pairs())}
	},
}

func differing(d float64) Pair { return Pair{max(0, -d), max(0, d)} }

func oracleCompare(t *testing.T, in oracleInput) answers {
	value := func(v *float64) float64 {
		if v == nil {
			return math.NaN()
		}
		return *v
	}
	baseline, candidate := decode[[][]*float64](t, in.Baseline), decode[[][]*float64](t, in.Candidate)
	s := make(Sample, len(baseline))
	for task := range s {
		for r := range baseline[task] {
			s[task] = append(s[task], Pair{value(baseline[task][r]), value(candidate[task][r])})
		}
	}
	e := Fixed(s, Alpha)
	a, b, _ := s.Means()
	values, bound := s.differences(Pessimistic)
	slices.Sort(values)
	return answers{
		"delta": b - a, "delta_pessimistic": e.Pessimistic, "delta_optimistic": e.Optimistic,
		"p_up": e.PUp, "p_down": e.PDown, "lower": e.Lower, "upper": e.Upper,
		"p_margin": meanAtMost(values, bound, -in.Margin), "verdict": string(e.Verdict(in.Margin)),
	}
}

func oracleEProcess(_ *testing.T, in oracleInput) answers {
	var pairs []Pair
	for _, d := range in.Differences {
		pairs = append(pairs, differing(d))
	}
	var first any
	if stop, ok := (Rule{Alpha: Alpha, Round: 1}).Stop(pairs); ok && stop.Verdict == Improved {
		first = float64(stop.Pairs)
	}
	e, up, down := Anytime(Sample{pairs}, Alpha), in.Differences, negated(in.Differences)
	return answers{
		"up_at_zero": math.Exp(logE(up, 1, 0)), "up_at_minus_margin": math.Exp(logE(up, 1, -in.Margin)),
		"down_at_zero": math.Exp(logE(down, 1, 0)), "down_at_planned_gain": math.Exp(logE(down, 1, -in.PlannedGain)),
		"first_pair_up_reaches_40": first, "lower": e.Lower, "upper": e.Upper,
	}
}

func agrees(got, want any) bool {
	switch want := want.(type) {
	case float64:
		got, ok := got.(float64)
		return ok && math.Abs(got-want) <= 1e-7*max(1, math.Abs(want))
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(got, want, agrees)
	}
	return got == want
}

func TestAgreesWithIndependentReferenceValues(t *testing.T) {
	data, err := os.ReadFile("testdata/stats-oracle.json")
	if err != nil {
		t.Fatal(err)
	}
	oracle := decode[struct {
		Cases []struct {
			ID, Method string
			Input      oracleInput
			Expected   answers
		}
	}](t, data)
	if len(oracle.Cases) == 0 {
		t.Fatal("the file has no cases")
	}
	for _, c := range oracle.Cases {
		t.Run(c.ID, func(t *testing.T) {
			got := oracleMethods[c.Method](t, c.Input)
			for name, want := range c.Expected {
				if value, ok := got[name]; !ok || !agrees(value, want) {
					t.Errorf("%s = %v, want %v", name, value, want)
				}
			}
		})
	}
}
