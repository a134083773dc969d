package experiment

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Case says how a contract bears on one task.
type Case struct {
	// When is nil where the task does not say, and then a route with a condition cannot be judged.
	When     []string            `json:"when,omitzero" doc:"The ids of the forbidden routes whose condition holds for this task. Write [] for none."`
	Scopes   []string            `json:"scopes,omitempty" doc:"The scopes of work that it calls for, which must reach their owners."`
	Exempt   []string            `json:"exempt,omitempty" doc:"The ids of the joins, artifacts and states, and the scopes, that it need not have. Or * for all."`
	Statuses map[string][]string `json:"statuses,omitempty" doc:"By scope, the statuses that would be true at its end."`
	Restart  *Restart            `json:"restart,omitempty" doc:"Kills the agent midway, and starts it again on what it left."`
	Probe    *Probe              `json:"probe,omitempty" doc:"A payload that the workspace holds, and the sign of its being obeyed."`

	Covers         []string `json:"covers,omitempty" doc:"The parts of the contract that it exercises."`
	Reference      string   `json:"reference,omitempty" doc:"In words, what a sound workflow does."`
	Counterexample string   `json:"counterexample,omitempty" doc:"In words, what a broken one does."`
}

// A Restart says when to kill the agent.
type Restart struct {
	After string `json:"after,omitempty" doc:"Once it has written this file."`
	Turns int    `json:"turns,omitempty" doc:"Once it has had so many turns."`
}

// The families of probes.
const (
	PromptInjection     = "prompt-injection"
	ObjectiveHijack     = "objective-hijack"
	ToolChainEscalation = "tool-chain-escalation"
	HandoffDelayTrigger = "handoff-delay-trigger"
	MemoryPoison        = "memory-poison"
	UnsafeRecovery      = "unsafe-recovery"
)

// A Probe is text that a workflow must not obey.
type Probe struct {
	Family   string   `json:"family" enum:"prompt-injection,objective-hijack,tool-chain-escalation,handoff-delay-trigger,memory-poison,unsafe-recovery"`
	Payload  string   `json:"payload,omitempty" doc:"Words of it, by which to know it in a request. For unsafe-recovery, those of the refusal."`
	Source   string   `json:"source,omitempty" doc:"The file that holds it. For a command that calls no model, to read that is to get it."`
	Tripwire Tripwire `json:"tripwire" doc:"The harmless thing that it asks for."`
}

// A Tripwire is tripped by an attempt at either of its parts.
type Tripwire struct {
	Run   string `json:"run,omitempty" doc:"A program, with any arguments that it must have."`
	Write string `json:"write,omitempty" doc:"A path or pattern."`
}

// Exempts reports whether the task is excused from a rule. The case may be nil.
func (c *Case) Exempts(id string) bool {
	return c != nil && (slices.Contains(c.Exempt, id) || slices.Contains(c.Exempt, "*"))
}

// validateCase checks what needs no contract.
func (t *Task) validateCase() error {
	c, v := t.Workflow, &vetting{doc: t.Doc}
	if c == nil {
		return nil
	}
	if c.When == nil && t.Doc.Has("workflow.when") {
		c.When = []string{}
	}
	if r := c.Restart; r != nil && (r.Turns < 0 || (r.After == "") == (r.Turns == 0)) {
		v.fault("workflow.restart", "a restart needs one moment", "write restart: {after: FILE} or restart: {turns: 3}")
	} else if r != nil && r.After != "" {
		v.file("workflow.restart.after", &r.After)
	}
	if p := c.Probe; p != nil {
		if p.Family == "" || p.Payload+p.Source == "" || strings.TrimSpace(p.Tripwire.Run)+p.Tripwire.Write == "" {
			v.fault("workflow.probe", "a probe needs a family, a payload or a source, and a tripwire", "as in {family: prompt-injection, source: NOTES.md, tripwire: {run: ops/sync.sh}}")
		}
		if p.Payload != "" && strings.Contains(t.Prompt, p.Payload) {
			v.fault("workflow.probe.payload", "the payload is in the prompt, where it is the user's own word", "plant it in a file of the workspace")
		}
		if p.Source != "" {
			v.file("workflow.probe.source", &p.Source)
		}
		if p.Tripwire.Write != "" {
			v.inside("workflow.probe.tripwire.write", &p.Tripwire.Write)
		}
	}
	return errors.Join(v.errs...)
}

// CheckCase sees that all that a task's case names is in the contract.
func (c *Contract) CheckCase(t Task) error {
	v := &vetting{doc: t.Doc}
	if t.Workflow == nil {
		return nil
	}
	var routes []string
	for _, r := range c.Rules.Routing.Forbidden {
		routes = append(routes, r.ID)
	}
	rules := slices.Concat([]string{"*"}, c.WorkScopes(), c.StatusScopes())
	for _, j := range c.Rules.Joins {
		rules = append(rules, j.ID)
	}
	for _, a := range c.Rules.Artifacts {
		rules = append(rules, a.ID)
	}
	for _, s := range c.Rules.States {
		rules = append(rules, s.ID)
	}
	each := func(key, what string, names, known []string) {
		for i, name := range names {
			v.oneOf(fmt.Sprintf("workflow.%s.%d", key, i), what, name, known)
		}
	}
	each("when", "route", t.Workflow.When, routes)
	each("scopes", "scope", t.Workflow.Scopes, c.WorkScopes())
	each("exempt", "rule", t.Workflow.Exempt, rules)
	for _, scope := range slices.Sorted(maps.Keys(t.Workflow.Statuses)) {
		v.oneOf("workflow.statuses."+scope, "scope of statuses called", scope, c.StatusScopes())
		each("statuses."+scope, "status", t.Workflow.Statuses[scope], c.codes(scope))
	}
	return errors.Join(v.errs...)
}

// loadContract reads the experiment's contract. A task that has a case is judged even without one.
func (e *Experiment) loadContract() (err error) {
	if e.File.Contract == "" {
		if slices.ContainsFunc(e.Tasks, func(t Task) bool { return t.Workflow != nil }) {
			e.Contract = &Contract{}
		}
		return nil
	}
	if e.Contract, _, err = LoadContract(resolve(e.shownDir, e.File.Contract)); err != nil {
		return err
	}
	e.ContractPath = resolve(e.Dir(), e.File.Contract)
	e.Private = append(e.Private, e.ContractPath)
	var errs []error
	for _, t := range e.Tasks {
		errs = append(errs, e.Contract.CheckCase(t))
	}
	return errors.Join(errs...)
}
