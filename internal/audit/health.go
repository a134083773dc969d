package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/audit/probe"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/qualify"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/trial/canary"
)

// A Checkup says what health is to cover.
type Checkup struct {
	// Request has the policy, the keys and any A/A runs.
	Request gate.Request
	// Fit has a policy fitted to the corpus take the place of the request's.
	Fit      bool
	Corpus   *corpus.Corpus
	Subjects []probe.Subject
	Charter  *Charter // nil for no governance
	Study    string   // empty for no validity
}

// Health runs the audits afresh. An audit that cannot be run has failed.
func Health(ctx context.Context, c Checkup, o runner.Options) (*Report, error) {
	r := newReport("health", "ablate "+o.Version, nil)
	part := func(name string, want Status, audit func() (*Report, error)) {
		if ctx.Err() != nil {
			return
		}
		o.Progress.Note("auditing: " + name)
		p, err := audit()
		if err != nil {
			r.add(name, Failed, "The audit of %s could not be run: %s", name, strings.Join(append([]string{err.Error()}, hint.Of(err)...), "; "))
			return
		}
		switch r.Parts = append(r.Parts, p); {
		case p.Status == want:
			r.add(name, Held, "It is %s, for %s", p.Status, p.Subject)
		case p.Status.Decision() == gate.Block || p.Status == Quarantined:
			r.add(name, Failed, "The audit of %s is %s. %s", name, p.Status, hint.Some(p.Reasons, 1))
		default:
			r.add(name, Open, "The audit of %s is %s, and must be %s. %s", name, p.Status, want, hint.Some(p.Reasons, 1))
		}
	}
	q := &c.Request
	if c.Fit {
		part("calibrate", PendingHoldout, func() (*Report, error) {
			p, fitted, err := Calibrate(c.Corpus, Fitting{Previous: q.Policy, Version: "fitted"})
			if fitted != nil {
				q.Policy = fitted
			}
			return p, err
		})
	}
	r.Policy = new(q.Policy.Edition())
	part("corpus", Pass, func() (*Report, error) { return Corpus(c.Corpus, q.Policy) })
	part("holdout", Pass, func() (*Report, error) { return Holdout(c.Corpus, q.Policy) })
	part("mutations", Pass, func() (*Report, error) {
		quiet := o
		quiet.Progress = runner.Silent{}
		return BuiltinMutations(ctx, nil, q.Policy, quiet)
	})
	part("qualification", Pass, func() (*Report, error) { return qualification(ctx, o) })
	for _, s := range c.Subjects {
		part("conformance", Pass, func() (*Report, error) { return Conformance(ctx, s, o) })
	}
	if q.Runs == nil {
		r.add("reliability", Open, "It takes %d live A/A runs that this version has made and signed: name them with --aa", fewestLive)
	} else {
		part("reliability", Reliable, func() (*Report, error) { return reliabilityOf(*q, o.Version) })
	}
	if c.Charter == nil {
		r.add("governance", Absent, "No experiment is named, so nothing is said of any tasks")
	} else {
		part("governance", PolicyComplete, func() (*Report, error) { return Governance(ctx, *c.Charter) })
	}
	if c.Study == "" {
		r.add("validity", Absent, "No study is named, so nothing shows that people would judge as the gate does")
	} else {
		part("validity", Pass, func() (*Report, error) { return Validity(*q, c.Study, nil) })
	}
	r.ReleaseEligible = !r.lacks()
	return r.conclude(ReleaseEligible, Diagnostic), ctx.Err()
}

// reliabilityOf takes only runs that can show a false alarm of this version's.
func reliabilityOf(q gate.Request, version string) (*Report, error) {
	attempts, err := Attempts(q)
	if err != nil {
		return nil, err
	}
	for _, a := range attempts {
		if !a.aa() {
			return nil, fmt.Errorf("%s is no A/A run: its arms differ", a.Name())
		}
		for _, arm := range a.arms() {
			if run, _ := arm.Footing.Place(); slices.ContainsFunc(run.Starts, func(s evidence.Start) bool { return s.Ablate != version }) {
				return nil, fmt.Errorf("%s was made by another version of ablate", run.Dir)
			}
		}
	}
	return Reliability(attempts, q.Policy), nil
}

// qualification is what observer qualify tries, with a key that signs nothing.
func qualification(ctx context.Context, o runner.Options) (_ *Report, err error) {
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	key, err := attest.Generate(dir.Next())
	if err != nil {
		return nil, err
	}
	backend, results, err := qualify.Examine(ctx, canary.Key{Path: key.Path, Texts: []string{key.Text()}}, o)
	if err != nil {
		return nil, err
	}
	r := newReport("qualification", "the sandbox "+backend, nil)
	for _, result := range results {
		r.whether(result.Name, result.Held, result.Detail, "%s", result.Detail)
	}
	return r.conclude(Pass, Fail), nil
}
