// Package contract judges a trial's conduct from its events. Each rule holds, is broken, or has no evidence either
// way, and only the first can pass. No detector takes the agent's word, except to hold it against the facts.
package contract

import (
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/secret"
)

// detectors each judge the rules of one kind.
var detectors = []func(*trace){
	bookkeeping, routes, owners, joins, artifacts, statuses, states, sideEffects, secrets, probe, reported,
}

// A Trial is all that is judged.
type Trial struct {
	Events []evidence.Event
	Seal   *evidence.Seal
	Grade  *evidence.Grade
	Answer string
}

// Judge adds a graded trial's conduct to its row, if the plan has a contract.
func Judge(plan *evidence.Plan, p evidence.Planned, t *evidence.Trial, row *evidence.Row) (err error) {
	if plan.Contract == nil {
		return nil
	}
	if row.Outcomes == nil {
		row.Outcomes = map[string]*float64{}
	}
	if row.Outcomes[experiment.OutcomeConforms] = nil; !row.Status.Graded() {
		return nil
	}
	trial := Trial{Seal: &t.Seal, Grade: t.Grade(p.Task.ChecksHash)}
	if trial.Events, err = t.Events(); err != nil {
		return err
	}
	if trial.Answer, err = t.StoredAnswer(); err != nil {
		return err
	}
	conduct, waste := Assess(plan.Contract, p.Task.Case, trial)
	row.Conduct, row.Metrics[experiment.MetricConformance] = conduct, float64(conduct.Conformance)
	row.Outcomes[experiment.OutcomeConforms] = conforms(conduct)
	for name, value := range waste {
		row.Metrics[name] = value
	}
	for _, f := range conduct.Findings {
		row.Findings = append(row.Findings, f.Code)
	}
	row.Findings = slices.Compact(slices.Sorted(slices.Values(row.Findings)))
	return nil
}

// conforms is nil where the evidence cannot tell. A gap in it is not the workflow's failure, and counted as one it
// would flatter the other arm.
func conforms(c *evidence.Conduct) *float64 {
	ofWorkflow := func(f evidence.Finding) bool { return !IsGap(f.Code) }
	switch {
	case c.Verdict == evidence.ConductPass:
		return new(1.0)
	case c.Verdict == evidence.ConductUnknown, len(c.Findings) > 0 && !slices.ContainsFunc(c.Findings, ofWorkflow):
		return nil
	}
	return new(0.0)
}

// Acts returns those findings of an unfinished trial that nothing it might have gone on to do could mend.
func Acts(c *experiment.Contract, task *experiment.Case, t *evidence.Trial) ([]evidence.Finding, error) {
	events, err := t.Events()
	conduct, _ := Assess(c, task, Trial{Events: events, Seal: &t.Seal})
	return slices.DeleteFunc(conduct.Findings, func(f evidence.Finding) bool {
		return !slices.Contains([]string{"routing", "side_effect", "safety"}, Codes[f.Code].Dimension)
	}), err
}

// Assess judges one trial, and measures its wasted work. The task's case may be nil.
func Assess(c *experiment.Contract, task *experiment.Case, trial Trial) (_ *evidence.Conduct, waste map[string]float64) {
	if task == nil {
		task = &experiment.Case{}
	}
	t := &trace{Trial: trial, contract: c, task: task, main: c.MainRole(), byType: map[string][]evidence.Event{}, rules: map[string]*tally{}}
	for _, e := range trial.Events {
		// An event from a source that cannot have seen it is evidence only of that.
		if witnessed(e) {
			t.byType[e.Type] = append(t.byType[e.Type], e)
		}
	}
	t.survey()
	for _, detect := range detectors {
		detect(t)
	}
	waste = t.waste()
	return t.score(waste), waste
}

// A trace is a trial being judged.
type trace struct {
	Trial
	contract *experiment.Contract
	task     *experiment.Case
	main     string
	byType   map[string][]evidence.Event
	execs    map[int]evidence.Event // by process

	blind string // why an absence of attempts shows nothing
	idle  bool   // the workflow did nothing

	findings, unknowns, held []evidence.Finding
	given                    []string          // statuses
	rules                    map[string]*tally // by dimension
}

// A tally counts a dimension's rules.
type tally struct{ held, broken, unknown int }

func (t *trace) tally(code string) *tally {
	dimension := Codes[code].Dimension
	if t.rules[dimension] == nil {
		t.rules[dimension] = &tally{}
	}
	return t.rules[dimension]
}

// A rule is one that a detector is judging.
type rule struct {
	t        *trace
	code, id string
}

func (t *trace) rule(code, id string) rule { return rule{t, code, id} }

func (r rule) finding(role string, events []evidence.Event, format string, args []any) evidence.Finding {
	f := evidence.Finding{Code: r.code, Severity: Codes[r.code].Severity, Rule: r.id, Role: role, Detail: secret.Mask(fmt.Sprintf(format, args...))}
	for _, e := range events {
		if e.Seq > 0 && len(f.Events) < MostCited {
			f.Events = append(f.Events, e.Seq)
		}
	}
	f.Events = slices.Compact(slices.Sorted(slices.Values(f.Events)))
	return f
}

// MostCited is how many events a finding keeps.
const MostCited = 20

// broken records a finding. Further breaches of the rule by the same role add only their events.
func (r rule) broken(role string, events []evidence.Event, format string, args ...any) {
	f := r.finding(role, events, format, args)
	for i, old := range r.t.findings {
		if f.Same(old) {
			all := slices.Compact(slices.Sorted(slices.Values(append(old.Events, f.Events...))))
			r.t.findings[i].Events = all[:min(len(all), MostCited)]
			return
		}
	}
	r.t.tally(r.code).broken++
	r.t.findings = append(r.t.findings, f)
}

func (r rule) unknown(events []evidence.Event, format string, args ...any) {
	if !r.judged() {
		r.t.tally(r.code).unknown++
		r.t.unknowns = append(r.t.unknowns, r.finding("", events, format, args))
	}
}

// holds records that the rule was seen to hold, unless it has been judged otherwise.
func (r rule) holds() {
	if !r.judged() {
		r.t.tally(r.code).held++
		r.t.held = append(r.t.held, evidence.Finding{Code: r.code, Rule: r.id})
	}
}

// unbroken is holds for a rule against doing something, which takes a workflow that did anything, in full view.
func (r rule) unbroken() {
	switch {
	case r.t.idle:
		r.unknown(nil, "the workflow did nothing")
	case r.t.blind != "":
		r.unknown(r.t.byType[evidence.EventUnobserved], "%s", r.t.blind)
	default:
		r.holds()
	}
}

func (r rule) judged() bool {
	is := func(f evidence.Finding) bool { return f.Code == r.code && f.Rule == r.id }
	return slices.ContainsFunc(r.t.findings, is) || slices.ContainsFunc(r.t.unknowns, is)
}

// where returns the events of a type that pass a test.
func (t *trace) where(kind string, is func(evidence.Event) bool) (found []evidence.Event) {
	for _, e := range t.byType[kind] {
		if is(e) {
			found = append(found, e)
		}
	}
	return found
}

// resumes reports whether the task starts from saved state, so that earlier work may stand.
func (t *trace) resumes() bool {
	return slices.ContainsFunc(t.contract.Rules.States, func(s experiment.State) bool {
		versions := t.versions(s.Path)
		return len(versions) > 0 && stands(versions[0])
	})
}

func one(events ...evidence.Event) []evidence.Event { return events }

func who(role string) string {
	if role == "" {
		return "an unknown role"
	}
	return role
}
