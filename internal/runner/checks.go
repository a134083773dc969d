package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/check"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// reviewChecks finds the checks whose result would not depend on the agent, since they name the wrong file or cannot
// run at all. Left alone, they would give every arm the same result, and that reads as no worse.
func (r *runner) reviewChecks(ctx context.Context, task *evidence.Task, doc *yamlfile.Doc, arms []inspected) (warnings []string, _ error) {
	k := checkReview{runner: r, task: task, arms: arms, hidden: tree.Index{}}
	if err := k.hidden.Add(r.host.Inputs.Read(task.Hidden, r.host.Secrets)); err != nil {
		return nil, err
	}
	for n, c := range task.Checks {
		var warning string
		var err error
		switch {
		case c.File != nil:
			warning, err = k.file(c.File)
		case c.Run != "":
			warning, err = k.command(ctx, c.Run)
		case c.Tests != nil:
			warning, err = k.command(ctx, c.Tests.Run)
		}
		if err != nil {
			return nil, doc.Errorf(fmt.Sprint("checks.", n), "%w", err)
		}
		if warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings, nil
}

type checkReview struct {
	*runner
	task   *evidence.Task
	arms   []inspected
	hidden tree.Index
}

// given reports whether any arm starts with a path.
func (k checkReview) given(name string) bool {
	return slices.ContainsFunc(k.arms, func(a inspected) bool {
		_, ok := a.paths[name]
		return ok || a.throughLink(name)
	})
}

func (k checkReview) file(f *experiment.FileCheck) (warning string, _ error) {
	switch _, isHidden := k.hidden[f.Path]; {
	case f.Unchanged != nil && *f.Unchanged && !k.given(f.Path):
		return "", hint.With(fmt.Errorf("the workspace has no %s to leave unchanged", f.Path),
			"the path is from the workspace's top folder; for a file that must not be made, write exists: false")
	case isHidden && (f.Exists != nil || !f.IsZero()):
		return fmt.Sprintf("The check on %s reads the hidden file of that name, and not the agent's.", f.Path), nil
	}
	return "", nil
}

func (k checkReview) command(ctx context.Context, line string) (warning string, _ error) {
	program, script := plan.Needs(line)
	installs := k.task.Setup+k.task.Shared.Run != "" || slices.ContainsFunc(k.arms, func(a inspected) bool { return a.arm.Setup != "" || a.arm.Stack != nil })
	if program != "" && !installs && k.task.Image == nil {
		if found, err := k.site.Finds(ctx, program); err != nil || !found {
			return "", cmp.Or(err, hint.With(fmt.Errorf("the check needs the program %s, which the sandbox does not have", program),
				"put it on the PATH, or install it in the task's setup; the line is run by sh, and not by bash"))
		}
	}
	name := path.Join(k.task.Workdir, script)
	stamp, isHidden := k.hidden[name]
	switch {
	case script == "" || path.IsAbs(script):
		return "", nil
	case isHidden && program == "" && stamp.Kind == tree.File && stamp.Mode&0o100 == 0:
		return "", hint.With(fmt.Errorf("hidden/%s is not executable", name), "chmod +x it, or write sh %s", script)
	case isHidden && strings.HasSuffix(cmp.Or(program, script), "sh"):
		return "", k.shellScript(name, program)
	case isHidden || len(k.hidden) == 0 || k.given(name) || strings.Contains(k.task.Prompt, path.Base(name)):
		return "", nil // the agent may be meant to write it
	}
	for _, other := range slices.Sorted(maps.Keys(k.hidden)) {
		if path.Base(other) == path.Base(name) {
			return "", hint.With(fmt.Errorf("the check runs %s, and the hidden file will be at %s", name, other),
				"hidden/ is laid over the workspace's top folder, and the check starts in the workdir")
		}
	}
	return fmt.Sprintf("A check of task %s runs %s, which is not among its hidden files, nor in its workspace or prompt.", k.task.ID, name), nil
}

func (k checkReview) shellScript(name, shell string) error {
	for e, err := range k.host.Inputs.Read(k.task.Hidden, k.host.Secrets) {
		var text strings.Builder
		if err == nil && e.Path == name && e.Kind == tree.File && e.Size < 1<<20 {
			if err = e.WriteTo(&text); err == nil {
				err = plan.Unrunnable(text.String(), shell)
			}
		}
		if err != nil {
			return fmt.Errorf("hidden/%s: %w", name, err)
		}
	}
	return nil
}

// cannotCall returns a tool that a deciding check requires and that the arm is known to lack, or "".
func (a inspected) cannotCall(c experiment.Check) string {
	if c.Tool == nil || !c.Decides() {
		return ""
	}
	adapter, _ := agent.Lookup(a.arm.Agent.Name) // the plan has tried it
	_, hasServers := a.paths[".mcp.json"]
	for _, call := range c.Tool.Required() {
		pattern := call.Name
		rest, isServers := strings.CutPrefix(pattern, "mcp__")
		server, _, _ := strings.Cut(rest, "__")
		can := adapter.Tools == nil || slices.ContainsFunc(adapter.Tools, func(tool string) bool { return check.Matches(tool, pattern) })
		if isServers {
			can = hasServers && adapter.Tools == nil || slices.ContainsFunc(a.arm.Servers, func(s evidence.Server) bool { return check.Matches(s.Name, server) })
		}
		if !can && (isServers || len(a.arm.Servers) == 0 || !strings.HasPrefix(pattern, "*")) {
			return pattern
		}
	}
	return ""
}

// headStarts warns of the file checks that some arm passes before its agent has done anything, and another does not.
func (r *runner) headStarts(ctx context.Context, task *evidence.Task, arms []inspected) (warnings []string, _ error) {
	files := *task
	files.Checks = slices.DeleteFunc(slices.Clone(task.Checks), func(c experiment.Check) bool { return c.File == nil || !c.Decides() })
	if len(files.Checks) == 0 || !slices.ContainsFunc(arms, func(a inspected) bool { return !slices.Equal(a.Layers, arms[0].Layers) }) {
		return nil, nil
	}
	passing := make([][]string, len(files.Checks))
	for _, a := range arms {
		grade, err := r.site.GradeUntouched(ctx, &files, a.Layers, nil)
		if err != nil {
			return nil, err
		}
		for i, result := range grade.Checks {
			if result.Passed != nil && *result.Passed {
				passing[i] = append(passing[i], a.arm.ID)
			}
		}
	}
	for i, ids := range passing {
		if len(ids) > 0 && len(ids) < len(arms) {
			warnings = append(warnings, fmt.Sprintf("The check on %s passes in %s alone before the agent has done anything, so it measures the set-up and not the work.",
				files.Checks[i].File.Path, strings.Join(ids, " and ")))
		}
	}
	return warnings, nil
}
