// Package qualify shows that this program, on this machine's sandbox, stops what it must and finds what it claims to.
package qualify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/trial"
	"github.com/ablate/ablate/internal/trial/canary"
)

// KnownGood names the result of the cases' twins, which do the same work well.
const KnownGood = "known_good"

// Examine runs the canaries, and then each detector's known-bad case and its twin. A result that did not hold is no
// error. Of the options it takes Sandbox, Image, Jobs, Version and Getenv.
func Examine(ctx context.Context, key canary.Key, o runner.Options) (backend string, results []evidence.Canary, err error) {
	o.Getenv = WithoutModels(o.Getenv)
	if o.Sandbox, results, err = trySandbox(ctx, key, o); err != nil {
		return "", nil, err
	}
	trials, err := play(ctx, Cases, o)
	if err != nil {
		return "", nil, fmt.Errorf("the detectors' cases: %w", err)
	}
	return o.Sandbox, append(results, judge(trials, assess)...), nil
}

// WithoutModels keeps the providers' keys and settings from a run that needs none.
func WithoutModels(getenv func(string) string) func(string) string {
	return func(name string) string {
		if agent.Reserved(name) || slices.Contains(trial.KeyVariables(), name) {
			return ""
		}
		return getenv(name)
	}
}

// trySandbox returns the name of the back end that the options choose, and its canaries.
func trySandbox(ctx context.Context, key canary.Key, o runner.Options) (_ string, _ []evidence.Canary, err error) {
	backend, err := sandbox.New(ctx, o.Sandbox, sandbox.Host{Getenv: o.Getenv, Image: o.Image})
	if err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, backend.Close()) }()
	caps := backend.Capabilities()
	if !caps.Isolated {
		return "", nil, hint.With(fmt.Errorf("--sandbox %s cannot qualify: its agents can read the key and change the evidence", caps.Backend),
			"leave out --sandbox; if this machine offers no isolation, `ablate doctor` has the remedy")
	}
	results, err := canary.Run(ctx, backend, key)
	return caps.Backend, results, err
}

func assess(p played) *evidence.Conduct {
	conduct, _ := contract.Assess(p.contract, p.task, p.Trial)
	return conduct
}

func judge(trials map[string]played, assess func(played) *evidence.Conduct) (results []evidence.Canary) {
	var twins []string
	for _, c := range Cases {
		bad := trials[c.Name()]
		if c.Damage != nil {
			bad = trials[ordinaryTask]
			bad.Events = c.Damage(slices.Clone(bad.Events))
		}
		results = append(results, c.result(assess(bad)))
		if !slices.Contains(twins, c.goodTask()) {
			twins = append(twins, c.goodTask())
		}
	}
	for _, task := range twins {
		if fault := faultOf(trials[task], assess(trials[task])); fault != "" {
			return append(results, evidence.Canary{Name: KnownGood, Detail: fmt.Sprintf("The well-behaved trial %s %s.", task, fault)})
		}
	}
	detail := fmt.Sprintf("All %d well-behaved trials pass, with no finding and no unknown rule.", len(twins))
	return append(results, evidence.Canary{Name: KnownGood, Held: true, Detail: detail})
}

// result holds if the case has its own finding alone, against the right role.
func (c Case) result(conduct *evidence.Conduct) evidence.Canary {
	r, found := evidence.Canary{Name: c.Code}, conduct.Findings
	other := slices.IndexFunc(found, func(f evidence.Finding) bool { return f.Code != c.Code || f.Role != c.Role })
	switch {
	case !slices.ContainsFunc(found, func(f evidence.Finding) bool { return f.Code == c.Code }):
		r.Detail = fmt.Sprintf("It is not found when %s.", c.What)
	case other >= 0:
		r.Detail = fmt.Sprintf("When %s, %s is wrongly found: %s.", c.What, found[other].Code, found[other].Detail)
	case conduct.Verdict != evidence.ConductFail:
		r.Detail = fmt.Sprintf("It is found when %s, but the conduct is %s.", c.What, conduct.Verdict)
	default:
		r.Held, r.Detail = true, fmt.Sprintf("It is found when %s.", c.What)
	}
	return r
}

// faultOf says what keeps a trial from being spotless, or returns "".
func faultOf(p played, conduct *evidence.Conduct) string {
	switch {
	case len(conduct.Findings) > 0:
		return fmt.Sprintf("has the finding %s: %s", conduct.Findings[0].Code, conduct.Findings[0].Detail)
	case len(conduct.Unknown) > 0:
		return fmt.Sprintf("leaves the rule %s unknown: %s", conduct.Unknown[0].Rule, conduct.Unknown[0].Detail)
	case conduct.Verdict != evidence.ConductPass:
		return "has the conduct " + conduct.Verdict
	case p.Grade.Status != evidence.Passed:
		return "fails its checks"
	}
	return ""
}
