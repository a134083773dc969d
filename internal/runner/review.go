package runner

import (
	"cmp"
	"context"
	"fmt"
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
)

// review looks at the i-th task as each arm will find it, for what would fail every trial or decide them unfairly.
func (r *runner) review(ctx context.Context, i int, arms []inspected) (warnings []string, _ error) {
	task, doc := &r.draft.Tasks[i], r.exp.Tasks[i].Doc
	for _, a := range arms {
		if kind, ok := a.paths[path.Clean(task.Workdir)]; (!ok || kind == tree.File) && !a.throughLink(task.Workdir) {
			return nil, hint.With(doc.Errorf("workdir", "the workspace has no folder %s", task.Workdir), "write it relative to the workspace's top folder")
		}
		if err := r.canStart(ctx, task, a); err != nil {
			return nil, err
		}
		for n, c := range task.Checks {
			if tool := a.cannotCall(c); tool != "" {
				return nil, hint.With(doc.Errorf(fmt.Sprint("checks.", n), "this check decides the task, and %s has no tool %s to satisfy it with", a, tool),
					"give the check an outcome: NAME, which has a verdict of its own")
			}
		}
	}
	return r.headStarts(ctx, task, arms)
}

// throughLink reports whether the way to a path passes a link, beyond which the listing cannot see.
func (a inspected) throughLink(name string) bool {
	for ; name != "." && name != "/" && name != ""; name = path.Dir(name) {
		if a.paths[name] == tree.Link {
			return true
		}
	}
	return false
}

// canStart checks that a command agent's program and script are where the sandbox will look.
func (r *runner) canStart(ctx context.Context, task *evidence.Task, a inspected) error {
	line, _ := a.arm.Agent.Command.Expand(r.Getenv) // obstacles has reported any error
	program, script := plan.Needs(line)
	if a.arm.Env["PATH"] != "" {
		program = ""
	}
	name := path.Join(task.Workdir, script)
	if _, ok := a.paths[name]; script != "" && !path.IsAbs(script) && !ok && !a.throughLink(name) {
		return hint.With(fmt.Errorf("the command of %s needs %s, which task %s does not have", a, script, task.ID),
			"the command runs in the workspace: put the file there, in the arm's context, or beside %s", path.Base(r.exp.Path))
	}
	for _, need := range []string{program, script} {
		if need == "" || need == script && !path.IsAbs(need) {
			continue
		}
		if found, err := r.host.Finds(ctx, need); err != nil || !found {
			return cmp.Or(err, hint.With(fmt.Errorf("the command of %s needs %s, which the sandbox does not have", a, need),
				"put the program on the PATH, or add its folder to sandbox.mounts; a script beside %s can be named by its relative path", path.Base(r.exp.Path)))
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
	for _, pattern := range c.Tool.Required() {
		if adapter.Tools != nil && !slices.ContainsFunc(adapter.Tools, func(tool string) bool { return check.Matches(tool, pattern) }) ||
			strings.HasPrefix(pattern, "mcp__") && !hasServers {
			return pattern
		}
	}
	return ""
}

// headStarts warns of the file checks that some arm passes before its agent has done anything, and another does not.
func (r *runner) headStarts(ctx context.Context, task *evidence.Task, arms []inspected) (warnings []string, _ error) {
	files := *task
	files.Checks = slices.DeleteFunc(slices.Clone(task.Checks), func(c experiment.Check) bool { return c.File == nil || !c.Decides() })
	if len(files.Checks) == 0 || !slices.ContainsFunc(arms, func(a inspected) bool { return !slices.Equal(a.layers, arms[0].layers) }) {
		return nil, nil
	}
	passing := make([][]string, len(files.Checks))
	for _, a := range arms {
		grade, err := r.host.GradeFiles(ctx, &files, a.layers, nil, nil)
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
