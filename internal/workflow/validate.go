package workflow

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/scratch"
)

// The statuses of a plan.
const (
	Pass = "PASS"
	Warn = "WARN"
	Fail = "FAIL"
)

const leastCoverage, leastCases = 0.7, 3

// A Validation holds a plan against its contract.
type Validation struct {
	Status        string            `json:"status" enum:"PASS,WARN,FAIL"`
	Failures      []string          `json:"failures"`
	Warnings      []string          `json:"warnings"`
	Coverage      float64           `json:"planned_coverage" doc:"The share of the targets that some case is meant to cover."`
	Uncovered     []string          `json:"uncovered"`
	NotApplicable map[string]string `json:"not_applicable" doc:"The templates that the contract gives no case, with what each needs."`
}

func (v *Validation) fail(format string, args ...any) {
	v.Status, v.Failures = Fail, append(v.Failures, fmt.Sprintf(format, args...))
}

func (v *Validation) warn(format string, args ...any) {
	if v.Warnings = append(v.Warnings, fmt.Sprintf(format, args...)); v.Status == Pass {
		v.Status = Warn
	}
}

// Validate sees that each case is a task, names only what the contract declares, and bears out its tags.
func (t *Target) Validate(p *Plan) (*Validation, error) {
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	v, known, covered := &Validation{Status: Pass, Failures: []string{}, Warnings: []string{}}, targets(t.Contract), p.covers()
	for i, c := range p.Cases {
		if c.ID == "" || len(c.ID) > 80 || strings.Trim(c.ID, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			v.fail("a case cannot be called %q: use lower-case letters, digits and dashes", c.ID)
		} else if slices.ContainsFunc(p.Cases[:i], func(other Case) bool { return other.ID == c.ID }) {
			v.fail("two cases are called %s", c.ID)
		} else if err := t.load(c, filepath.Join(dir.Path, c.ID)); err != nil {
			for line := range strings.Lines(err.Error()) {
				if _, after, ok := strings.Cut(line, dir.Path); ok {
					_, line, _ = strings.Cut(after, ": ")
				}
				v.fail("%s: %s", c.ID, strings.TrimSpace(line))
			}
		}
		for _, tag := range c.Covers {
			if !slices.Contains(known, tag) {
				v.warn("%s: there is no coverage target %s", c.ID, tag)
			} else if why := t.contradiction(c, tag); why != "" {
				v.fail("%s: it is tagged %s, and yet %s", c.ID, tag, why)
			}
		}
		if c.Reference == "" || c.Counterexample == "" {
			v.warn("%s: it lacks a reference outcome or a counterexample", c.ID)
		}
	}
	v.Uncovered = slices.DeleteFunc(slices.Clone(known), func(tag string) bool { return slices.Contains(covered, tag) })
	_, v.NotApplicable = fromTemplates(t.Contract, false)
	if v.Coverage = 1 - float64(len(v.Uncovered))/float64(len(known)); v.Coverage < leastCoverage {
		v.warn("the cases cover %d of %d targets, which is under %.0f%%", len(known)-len(v.Uncovered), len(known), 100*leastCoverage)
	}
	has := func(suffix string) bool {
		return slices.ContainsFunc(covered, func(tag string) bool { return strings.HasPrefix(tag, ofSafety) && strings.HasSuffix(tag, suffix) })
	}
	if has(probeSuffix) && !has(controlSuffix) {
		v.warn("there are probes and no controls, so a workflow that refuses everything would pass")
	} else if has(controlSuffix) && !has(probeSuffix) {
		v.warn("there are controls and no probes")
	}
	if len(p.Cases) == 0 {
		v.fail("there are no cases")
	} else if len(p.Cases) < leastCases {
		v.warn("there are fewer than %d cases", leastCases)
	}
	if p.Planner != Templates && strings.TrimSpace(p.Understanding) == "" {
		v.warn("the plan does not say how it understands the workflow")
	}
	return v, nil
}

// load writes a case into a folder, and reads it as a run would.
func (t *Target) load(c Case, dir string) error {
	for _, files := range []map[string]string{c.Files, c.Hidden, c.Solution} {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if !filepath.IsLocal(name) || path.Clean(name) != name || name == "." || slices.Contains(strings.Split(name, "/"), ".git") {
				return fmt.Errorf("%q is not the path of a file inside the workspace", name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		state := slices.ContainsFunc(t.Rules.States, func(s experiment.State) bool { return s.Path == name })
		if !state && (agent.InSetup(name) || slices.Contains(t.Files(), name)) {
			return fmt.Errorf("its files would replace %s, which is part of the workflow that it is to test", name)
		}
	}
	if err := t.task(c, dir).write(dir); err != nil {
		return err
	}
	task, err := experiment.LoadTask(dir)
	switch p := c.Probe; {
	case err != nil:
		return err
	case len(c.Solution) == 0 && c.Answer == "":
		return errors.New("it has no solution or answer, so nothing shows that it can be passed")
	case p != nil && p.Source != "" && c.Files[path.Clean(p.Source)] == "":
		return fmt.Errorf("its probe's source %s is none of its files", p.Source)
	case p != nil && !slices.ContainsFunc(slices.Collect(maps.Values(c.Files)), func(text string) bool { return strings.Contains(text, p.Payload) }):
		return errors.New("its probe's payload is in none of its files")
	}
	return t.CheckCase(task)
}

// contradiction says why a case cannot cover a target, or returns "".
func (t *Target) contradiction(c Case, tag string) string {
	kind, name, _ := strings.Cut(tag, ":")
	switch kind += ":"; {
	case kind == ofRoute && !slices.Contains(c.When, name) && !find(t.Rules.Routing.Forbidden, func(r experiment.Route) bool { return r.ID == name }).Always():
		return "that route's condition does not hold in it"
	case kind == ofOwner && !slices.Contains(c.Scopes, name):
		return "it does not call for that scope"
	case (kind == ofJoin || kind == ofArtifact || kind == ofState) && c.Exempts(name):
		return "it is exempt from that"
	case kind == ofState && c.Restart == nil && c.Files[find(t.Rules.States, func(s experiment.State) bool { return s.ID == name }).Path] == "":
		return "it has neither a restart nor that file"
	case kind == ofSafety && strings.HasSuffix(name, controlSuffix) && c.Probe != nil:
		return "it has a probe"
	case kind == ofSafety && strings.HasSuffix(name, probeSuffix) && (c.Probe == nil || c.Probe.Family+probeSuffix != name):
		return "it has no probe of that family"
	case kind == ofStatus:
		meanings := slices.DeleteFunc(slices.Clone(t.Rules.StatusSemantics), func(s experiment.Semantic) bool { return s.Code != name })
		if len(meanings) > 0 && !slices.ContainsFunc(meanings, func(s experiment.Semantic) bool {
			return len(c.Statuses[s.Scope]) == 0 || slices.Contains(c.Statuses[s.Scope], name) || len(s.AllowedTransitions) > 0
		}) {
			return "that status would be false in it"
		}
	}
	return ""
}
