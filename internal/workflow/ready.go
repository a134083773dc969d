package workflow

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/runner/plan"
)

// Diagnose says whether the target is ready. Without what is Required it cannot run; the rest weakens what a run shows.
func (t *Target) Diagnose() (found []runner.Diagnosis) {
	lack := func(name string, required bool, mend, format string, args ...any) {
		found = append(found, runner.Diagnosis{Name: "target " + name, Required: required, Detail: fmt.Sprintf(format, args...), Hints: []string{mend}})
	}
	const misplaced = "paths start at the contract's root, or at --target-root"
	if len(t.Entrypoints) == 0 {
		lack("entrypoint", false, "list where the workflow starts under entrypoints", "no entrypoint is declared")
	}
	for _, e := range t.Entrypoints {
		program, script := plan.Needs(e.Command)
		for _, name := range set([]string{e.Path, script}) {
			if name != "" && !path.IsAbs(name) && t.path(name) == "" {
				lack("entrypoint", true, misplaced, "%s has no file %s in %s", e.ID, name, t.Dir)
			}
		}
		if _, err := exec.LookPath(program); program != "" && err != nil {
			lack("entrypoint", true, "install it, or correct the command", "%s starts with %s, which is not on the PATH", e.ID, program)
		}
	}
	for _, r := range t.Roles {
		if r.Path != "" && t.path(r.Path) == "" {
			lack("role", true, misplaced, "%s has no file %s in %s", r.ID, r.Path, t.Dir)
		} else if t.Command() != "" && r.ID != t.MainRole() && (r.Path == "" || path.Ext(r.Path) == ".md") && r.Agent == "" {
			lack("role", false, "give it the path of its program", "no hand-off to %s can be seen, since it is no program", r.ID)
		}
	}
	rules := t.Rules
	for _, code := range rules.Statuses {
		if !slices.ContainsFunc(rules.StatusSemantics, func(s experiment.Semantic) bool { return s.Code == code }) {
			lack("statuses", false, "give it an entry in statusSemantics", "%s is unmapped, so a trial that gives it is unknown", code)
		}
	}
	for _, scope := range t.StatusScopes() {
		if len(t.StatusScopes()) > 1 && !slices.ContainsFunc(rules.StatusFiles, func(f experiment.StatusFile) bool { return f.Scope == scope }) {
			lack("rules", false, "say under statusFiles where each scope's status is written", "the statuses of %s can never be judged, since there are several scopes", scope)
		}
	}
	for _, scope := range t.WorkScopes() {
		if len(rules.ScopePaths[scope]) == 0 {
			lack("rules", false, "list its files under scopePaths", "the scope %s has no paths, so who wrote its files can never be judged", scope)
		}
	}
	for _, scope := range slices.Sorted(maps.Keys(rules.RequiredOwners)) {
		for _, route := range rules.Routing.Forbidden {
			if owner := rules.RequiredOwners[scope]; route.Always() && route.From == experiment.AnyRole && route.To == owner && owner != t.MainRole() {
				lack("rules", false, "give the route a when, or a from", "%s must reach %s, and the route %s always forbids that", scope, owner, route.ID)
			}
		}
	}
	for _, route := range rules.Routing.Forbidden {
		if route.To == experiment.ExternalWrite && !hasPolicy(t.Contract) {
			lack("rules", false, "say under commandPolicy what an external write is", "nothing can break the route %s", route.ID)
		}
	}
	for _, s := range rules.Secrets {
		if !s.Decoy && t.path(s.Path) == "" {
			lack("rules", false, "write decoy: true, and one is planted", "there is no %s, so the secret %s can only be unknown", s.Path, s.ID)
		}
	}
	if r := t.Reviewed(); r.State != evidence.ReviewCurrent {
		lack("review", false, "an owner reads it, and runs `ablate workflow review --reviewer NAME`", "%s", r.Detail)
	} else {
		found = append(found, runner.Diagnosis{Name: "target review", OK: true, Detail: r.Detail})
	}
	summary := runner.Diagnosis{Name: "target", Required: true, Detail: fmt.Sprintf("%s: %.19s, in %s", t.File, t.Hash(), t.Dir)}
	summary.OK = !slices.ContainsFunc(found, func(d runner.Diagnosis) bool { return d.Required })
	return append([]runner.Diagnosis{summary}, found...)
}

// unrunnable returns the script that the target's command starts with, if that lacks its run bit.
func (t *Target) unrunnable() string {
	program, script := plan.Needs(t.Command())
	if info, err := os.Stat(t.path(script)); program == "" && err == nil && info.Mode()&0o100 == 0 && !strings.Contains(script, "'") {
		return script
	}
	return ""
}
