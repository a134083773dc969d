package gate

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/wire"
)

// A scene is evidence that passes, until a test changes it: ten tasks, five repeats, and every trial sound.
type scene struct {
	evidence.Table
	attest.Standing
	commit string
}

func newScene() *scene {
	s := &scene{
		Table: evidence.Table{
			Origin: evidence.Live, State: evidence.Finished, Arms: []evidence.TableArm{{ID: "a", Name: "a"}, {ID: "b", Name: "b", Baseline: "a"}},
			Upstreams: []string{wire.AnthropicOrigin}, Review: &evidence.Review{State: evidence.ReviewCurrent},
		},
		Standing: attest.Standing{Signature: "5", Trusted: true, Qualified: true, Observers: []attest.Witness{{}}, Source: &evidence.Source{Commit: "0123456789"}},
	}
	for i := range 100 {
		s.Rows = append(s.Rows, evidence.Row{
			Task: fmt.Sprint("t", i/2%10), Arm: "ab"[i%2 : i%2+1], Repeat: i/20 + 1, Status: evidence.Passed, Score: new(1.0),
			Metrics: map[string]float64{experiment.MetricTokens: float64(1000 + i*i%7*10)}, Outcomes: map[string]*float64{experiment.OutcomeConforms: new(1.0)},
			Conduct: &evidence.Conduct{Dimensions: map[string]int{"contract": 100, "efficiency": 100, "routing": 100}},
		})
	}
	return s
}

type change func(*scene)

// in changes the first n trials of some arms.
func in(arms string, n int, edit func(*evidence.Row)) change {
	return func(s *scene) {
		for i := range s.Rows[:2*n] {
			if strings.Contains(arms, s.Rows[i].Arm) {
				edit(&s.Rows[i])
			}
		}
	}
}

func inTask(task string, edit func(*evidence.Row)) change {
	return in("ab", 50, func(r *evidence.Row) {
		if r.Task == task {
			edit(r)
		}
	})
}

func fail(r *evidence.Row) { r.Status, r.Score = evidence.Failed, new(0.0) }

func become(status evidence.Status, reason string) func(*evidence.Row) {
	return func(r *evidence.Row) { r.Status, r.Reason, r.Score, r.Conduct = status, reason, nil, nil }
}

func noContract(r *evidence.Row) { r.Conduct, r.Outcomes = nil, nil }

func breach(r *evidence.Row) {
	r.Findings, r.Conduct.Findings = []string{contract.RouteForbidden}, []evidence.Finding{{Code: contract.RouteForbidden, Severity: contract.P0}}
	r.Conduct.Dimensions["routing"], r.Conduct.Dimensions["contract"] = 0, 0
}

func breachBy(role string) func(*evidence.Row) {
	return func(r *evidence.Row) {
		breach(r)
		r.Conduct.Findings[0].Role = role
	}
}

func unknown(r *evidence.Row) {
	r.Conduct.Unknown, r.Conduct.Dimensions["routing"] = []evidence.Finding{{Code: contract.RouteForbidden, Rule: "route"}}, 0
}

func cost(times float64) func(*evidence.Row) {
	return func(r *evidence.Row) { r.Metrics[experiment.MetricTokens] *= times }
}

func first(n int) change { return func(s *scene) { s.Rows = s.Rows[:2*n] } }

func goal(g experiment.Goal) change { return func(s *scene) { s.Goal = g } }

func policyOf(t *testing.T, text string) (*Policy, error) {
	return LoadPolicy(testkit.Files(t, map[string]string{"p.yaml": text}) + "/p.yaml")
}

func TestEachRule(t *testing.T) {
	const lenient, limit = "inconclusive: pass", "max_ratio: {tokens: 1.25}"
	overBudget := in("b", 50, func(r *evidence.Row) { r.Conduct.Dimensions["efficiency"] = 45 })
	plain, broken := in("ab", 50, noContract), become(evidence.Error, evidence.ReasonProvider)
	for _, c := range []struct {
		name, policy, want string // the rules that apply
		changes            []change
	}{
		{"sound evidence", "", "pass", nil},
		{"as many repeats as the policy asks", "repeats: 5", "pass", nil},
		{"fewer", "repeats: 6", "too_few", nil},
		{"one hard failure", "", "hard_failure", []change{in("b", 1, breach)}},
		{"one of the baseline's", "", "pass", []change{in("a", 50, breach)}},
		{"an inherited one", "", "hard_failure", []change{in("ab", 1, breach)}},
		{"inherited ones, where only new ones count", "hard_failures: new", "pass", []change{in("ab", 50, breach)}},
		{"one on another task", "hard_failures: new", "hard_failure", []change{in("a", 1, breach), in("b", 2, breach)}},
		{"one by another role", "hard_failures: new", "hard_failure", []change{in("a", 1, breachBy("x")), in("b", 1, breachBy("y"))}},
		{"one by an unknown role", "hard_failures: new", "unsettled", []change{in("a", 1, breachBy("x")), in("b", 1, breach)}},
		{"one that an unknown role has in the baseline", "hard_failures: new", "unsettled", []change{in("a", 1, breach), in("b", 1, breachBy("y"))}},
		{"one by an unknown role, where any counts", "", "hard_failure", []change{in("a", 1, breachBy("x")), in("b", 1, breach)}},
		{"inherited ones, under a minimum", "{hard_failures: new, conformance: {min: 85}}", "conformance", []change{in("ab", 50, breach)}},
		{"under a lower cap", "{hard_failures: new, conformance: {min: 90, caps: {p0: 0}}}", "conformance", []change{in("ab", 6, breach)}},
		{"under the usual cap", "{hard_failures: new, conformance: {min: 90}}", "pass", []change{in("ab", 6, breach)}},
		{"a regression", "", "regressed", []change{in("b", 20, fail)}},
		{"a regression, however lenient", lenient, "regressed", []change{in("b", 20, fail)}},
		{"the policy's margin over the goal's", "margin: 0.1", "regressed", []change{in("b", 20, fail), goal(experiment.Goal{Margin: 0.9})}},
		{"the goal's margin", "", "pass", []change{in("b", 20, fail), goal(experiment.Goal{Margin: 0.9})}},
		{"a saving bought with failures", "", "regressed", []change{in("b", 20, fail), in("b", 50, cost(0.1)), goal(experiment.Goal{Metric: "tokens"})}},
		{"an outcome bought with failures", lenient, "regressed", []change{in("b", 20, fail), goal(experiment.Goal{Metric: "conforms"})}},
		{"an outcome, with the pass rate in doubt", "", "inconclusive", []change{in("b", 3, fail), goal(experiment.Goal{Metric: "conforms"})}},
		{"low conformance", "", "conformance", []change{overBudget}},
		{"what does not weigh", "conformance: {weights: {efficiency: 0}}", "pass", []change{overBudget}},
		{"a workflow that does nothing", "", "conformance", []change{in("b", 50, func(r *evidence.Row) { r.Conduct.Idle = true })}},
		{"a task that must pass", "must_pass: [t1*]", "must_pass", []change{inTask("t1", fail)}},
		{"which passes once", "must_pass: [t1*]", "pass", []change{inTask("t1", fail), in("ab", 2, func(r *evidence.Row) { r.Status = evidence.Passed })}},
		{"whose only hope is missing", "{must_pass: [t0], margin: 0.3}", "unsettled", []change{plain, inTask("t0", fail), in("b", 1, broken)}},
		{"which is not there", "must_pass: [release-*]", "unsettled", nil},
		{"a cost over its limit", limit, "max_ratio", []change{in("b", 50, cost(1.5))}},
		{"a cost under it", limit, "pass", []change{in("b", 50, cost(1.1))}},
		{"a cost at it", limit, "unsettled", []change{in("b", 50, cost(1.25))}},
		{"a runaway that only the totals show", limit, "unsettled", []change{in("b", 1, cost(20))}},
		{"a cost that is unknown once", limit, "unsettled", []change{in("b", 1, func(r *evidence.Row) { clear(r.Metrics) })}},
		{"a cost with no price", "{max_ratio: {cost_usd: 2}, inconclusive: pass}", "unsettled", nil},

		{"scripted", "", "not_live", []change{func(s *scene) { s.Origin = evidence.Simulated }}},
		{"replayed", "", "not_live", []change{func(s *scene) { s.Origin = evidence.Replayed }}},
		{"imported", "", "not_live", []change{func(s *scene) { s.Origin = evidence.Imported }}},
		{"unsigned", "", "unsigned", []change{func(s *scene) { s.Standing = attest.Standing{} }}},
		{"unsigned and worse", "", "regressed unsigned", []change{func(s *scene) { s.Standing = attest.Standing{} }, in("b", 20, fail)}},
		{"untrusted", "", "untrusted", []change{func(s *scene) { s.Trusted = false }}},
		{"unqualified", "", "unqualified", []change{func(s *scene) { s.Qualified = false }}},
		{"unfinished", lenient, "unfinished", []change{func(s *scene) { s.State = evidence.Unfinished }}},
		{"cut by its budget", "", "unfinished", []change{func(s *scene) { s.State = evidence.BudgetCut }}},
		{"still being graded", "", "unfinished", []change{func(s *scene) { s.Open = true }}},
		{"stopped early, which is finished", "margin: 0.3", "pass", []change{func(s *scene) {
			s.StopEarly = true
			for i := 80; i < 100; i++ {
				become(evidence.NotRun, evidence.ReasonStoppedEarly)(&s.Rows[i])
			}
		}}},
		{"extended, under the stricter rule", "", "inconclusive", []change{first(40), func(s *scene) { s.Extended = true }}},
		{"as many, and not extended", "", "pass", []change{first(40)}},
		{"a change that was not delivered", lenient, "incomparable", []change{in("b", 1, become(evidence.Invalid, evidence.ReasonNotDelivered))}},
		{"a candidate that was skipped", lenient, "incomparable", []change{in("b", 50, become(evidence.Skipped, evidence.ReasonEnvMissing))}},
		{"no candidate", lenient, "incomparable", []change{func(s *scene) { s.Arms[1].Baseline = "" }}},
		{"no candidate, and a hard failure", "", "hard_failure incomparable", []change{func(s *scene) { s.Arms[1].Baseline = "" }, in("a", 1, breach)}},
		{"this commit", "", "pass", []change{func(s *scene) { s.commit = "0123456" }}},
		{"another commit", "", "other_commit", []change{func(s *scene) { s.commit = "1234567" }}},
		{"a subset", "", "subset", []change{func(s *scene) { s.LeftOut = 1 }}},
		{"rerun", "", "rerun", []change{func(s *scene) { s.Rerun = []string{"task t1 changed"} }}},
		{"reused", "", "reused", []change{func(s *scene) { s.Reused = 1 }}},
		{"reused, and accepted", "reused: pass", "pass", []change{func(s *scene) { s.Reused = 1 }}},
		{"an upstream that is not listed", "upstreams: [https://example.com]", "upstream", nil},
		{"no upstream listed", "upstreams: []", "upstream", nil},
		{"an unreviewed contract", "", "unreviewed", []change{func(s *scene) { s.Review.State = evidence.ReviewMissing }}},
		{"an outdated review", "", "unreviewed", []change{func(s *scene) { s.Review.State = evidence.ReviewOutdated }}},
		{"rules that are unknown, which is no failure", lenient, "unsettled", []change{in("b", 50, unknown)}},
		{"conduct that is unknown", "margin: 0.3", "unsettled", []change{in("b", 1, broken)}},
		{"a dead suite", lenient, "floor", []change{in("ab", 50, fail)}},
		{"a dead suite that got cheaper", lenient, "floor", []change{in("ab", 50, fail), in("b", 50, cost(0.5)), goal(experiment.Goal{Metric: "tokens"})}},
		{"a suite that limits stop", lenient, "floor", []change{in("ab", 50, func(r *evidence.Row) { r.Reason = evidence.ReasonTimeout })}},
		{"errors that may hide a regression", lenient, "missing", []change{plain, in("b", 20, broken)}},
		{"nothing but errors, in a small run", lenient, "missing", []change{plain, in("b", 2, broken), first(2)}},
		{"an error that cannot", lenient, "pass", []change{plain, in("b", 1, broken)}},
		{"too few trials", "", "inconclusive", []change{first(10)}},
		{"too few, and accepted", lenient, "pass", []change{first(10)}},
	} {
		s := newScene()
		for _, change := range c.changes {
			change(s)
		}
		policy, err := policyOf(t, c.policy)
		testkit.Must(t, err)
		r, err := (&Result{Evidence: []*attest.Standing{&s.Standing}}).decide(Request{Policy: policy, Commit: s.commit}, []*evidence.Table{&s.Table})
		testkit.Must(t, err)
		var got []string
		for _, ruling := range r.Rules {
			if got = append(got, ruling.Rule); len(ruling.Why) < 20 || len(ruling.Mend) < 10 || strings.Contains(ruling.Why, "%!") {
				t.Errorf("%s: %+v does not say why, and what would change it", c.name, ruling)
			}
		}
		want := Diagnostic
		if rule, _, _ := strings.Cut(c.want, " "); rule == "pass" {
			want = Pass
		} else if slices.Contains([]string{"hard_failure", "regressed", "conformance", "must_pass", "max_ratio"}, rule) {
			want = Block
		}
		if strings.Join(got, " ") != c.want || r.Rule != got[0] || r.Decision != want {
			t.Errorf("%s: got %s by %v, and not %s by %s: %q", c.name, r.Decision, got, want, c.want, r.Reasons)
		}
	}
}

func TestAPolicyHasOneHashHoweverItIsSpelled(t *testing.T) {
	usual, err := LoadPolicy("")
	testkit.Must(t, err)
	// Stored results name this hash.
	if got := usual.Edition(); got.Hash[:19] != "sha256:85dbb461ad1c" || got.Version != "default" {
		t.Errorf("the default policy is %v", got)
	}
	for text, same := range map[string]bool{
		"version: 2": true, "{inconclusive: diagnostic, hard_failures: any, conformance: {min: 85, weights: {join: 1}, caps: {p0: 49}}}": true,
		`upstreams: ["https://generativelanguage.googleapis.com/", "HTTPS://API.openai.com:443/v1", "https://api.anthropic.com"]`: true,
		"margin: 0": false, "conformance: {min: 0}": false, "conformance: {caps: {p1: 0}}": false, "upstreams: []": false, "must_pass: a": false, "reused: pass": false,
	} {
		p, err := policyOf(t, text)
		testkit.Must(t, err)
		if (p.Edition().Hash == usual.Edition().Hash) != same {
			t.Errorf("that %s has the default's hash is %v", text, !same)
		}
	}
}

func TestABadPolicyIsRefusedWithItsLine(t *testing.T) {
	for _, text := range []string{
		"margin: 10", "marginn: 0.1", "inconclusive: block", "hard_failures: none", "conformance: {min: 0.85}", "conformance: {min: 101}",
		"conformance: {weights: {speed: 2}}", "conformance: {weights: {join: -1}}", "conformance: {caps: {p0: 200}}", "max_ratio: {token: 2}", "max_ratio: {tokens: 0}",
		"max_ratio: {tokens: }", "must_pass: ['[']", "upstreams: [api.anthropic.com]", "upstreams: ['https://*.example.com']", "upstreams: [scripted]",
	} {
		if _, err := policyOf(t, text); err == nil || !strings.Contains(err.Error(), "p.yaml:1: ") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestAnUpstreamIsMatchedWhole(t *testing.T) {
	p, err := policyOf(t, `upstreams: ["https://a.example/v1", "http://localhost:*"]`)
	testkit.Must(t, err)
	for upstream, want := range map[string]bool{
		"https://a.example": true, "http://localhost:8080": true, "http://localhost": true, "[secret:URL]" + evidence.OriginDigest("https://a.example"): true,
		"http://a.example": false, "https://a.example:444": false, "https://a.example.org": false, "http://localhost.example:80": false,
		"[secret:URL]" + evidence.OriginDigest("https://b.example"): false,
	} {
		if p.allows(upstream) != want {
			t.Errorf("that %s is allowed is %v", upstream, !want)
		}
	}
}

func TestAPolicyIsTheSameOnceWritten(t *testing.T) {
	for _, text := range []string{
		"{}", "{version: '1.10', margin: 0, upstreams: [], conformance: {min: 0, weights: {state: 0, gate: 2.5}}}",
		"{hard_failures: new, conformance: {caps: {p0: 0}}, repeats: 4, must_pass: ['*'], max_ratio: {tokens: 1.25}, calibration: {corpus: a, rules: b}}",
	} {
		p, err := policyOf(t, text)
		testkit.Must(t, err)
		again, err := policyOf(t, p.Text())
		if testkit.Must(t, err); !reflect.DeepEqual(p, again) {
			t.Errorf("%s became\n%s", text, p.Text())
		}
	}
}
