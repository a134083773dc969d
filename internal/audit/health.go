package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/audit/corpus"
	"github.com/ablate/ablate/internal/audit/probe"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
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
	if !c.Corpus.Builtin() { // one's own may exempt any code
		part("corpus:builtin", Pass, builtinCorpus)
	}
	part("holdout", Pass, func() (*Report, error) { return Holdout(c.Corpus, q.Policy) })
	part("mutations", Pass, func() (*Report, error) {
		quiet := o
		quiet.Progress = runner.Silent{}
		return BuiltinMutations(ctx, nil, q.Policy, quiet)
	})
	part("qualification", Pass, func() (*Report, error) { return qualification(ctx, o) })
	for _, s := range c.Subjects {
		name := "conformance:" + s.Arm.Agent.Name
		if slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Name == name }) {
			name += ":" + s.Arm.Name
		}
		part(name, Pass, func() (*Report, error) { return Conformance(ctx, s, o) })
	}
	if q.Runs == nil {
		r.add("reliability", Open, "It takes %d live A/A runs that this version has made and signed: name them with --aa", fewestLive)
	} else {
		part("reliability", Reliable, func() (*Report, error) { return c.reliability(ctx, o.Version) })
	}
	if c.Charter == nil {
		r.add("governance", Absent, "No experiment is named, so nothing is said of any tasks")
	} else {
		if c.Charter.Runs == nil {
			c.Charter.Runs = q.Runs
		}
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

func builtinCorpus() (*Report, error) {
	policy, err := gate.LoadPolicy("")
	if err != nil {
		return nil, err
	}
	c, err := corpus.Open("")
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return Corpus(c, policy)
}

// reliability takes only runs that can show a false alarm of this version's, with the agent and the tasks under audit.
func (c Checkup) reliability(ctx context.Context, version string) (*Report, error) {
	attempts, err := Attempts(c.Request)
	if err != nil {
		return nil, err
	}
	for _, a := range attempts {
		if err := a.requireAA(); err != nil {
			return nil, err
		}
		for _, arm := range a.arms() {
			if run, _ := arm.Footing.Place(); slices.ContainsFunc(run.Starts, func(s evidence.Start) bool { return s.Ablate != version }) {
				return nil, hint.With(fmt.Errorf("%s was made by another version of ablate", run.Dir), "make the A/A runs afresh")
			}
		}
	}
	// Any that differ from the first are caught as drift.
	run, arm := attempts[0].arms()[0].Footing.Place()
	if c.Charter != nil {
		d, err := c.Charter.plan(ctx)
		if err != nil {
			return nil, err
		}
		defer d.Close()
		if what := c.Charter.foreign(&d.Plan, &run.Plan, arm); what != "" {
			return nil, hint.With(fmt.Errorf("%s has not the experiment's %s", run.Dir, what), "make the A/A runs afresh, from a copy of the experiment that differs only in its arms")
		}
	} else if !slices.ContainsFunc(c.Subjects, func(s probe.Subject) bool { return s.Arm.Agent == arm.Agent }) {
		return nil, hint.With(fmt.Errorf("%s is of the agent %s, which is not under audit", run.Dir, arm.Agent.Name), "name its EXPERIMENT, or the agent with --agent")
	}
	return Reliability(attempts, c.Request.Policy)
}

// foreign says in what a run's plan is not that of the experiment as it now is, or returns "".
func (c Charter) foreign(now, then *evidence.Plan, arm *evidence.Arm) string {
	tasks := func(p *evidence.Plan) map[string]string {
		all := map[string]string{}
		for _, task := range p.Tasks {
			all[task.ID] = evidence.Hash(task.Hash, task.ChecksHash, task.Case)
		}
		return all
	}
	switch {
	case !maps.Equal(tasks(now), tasks(then)):
		return "tasks and checks"
	case evidence.Hash(now.Contract) != evidence.Hash(then.Contract):
		return "contract"
	case now.Goal != then.Goal:
		return "goal"
	case now.Repeats != then.Repeats:
		return "repeats"
	case !c.tests(arm):
		return "agent and model"
	}
	return ""
}
