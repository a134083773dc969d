package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/delivery"
)

// review looks at the i-th task as each arm will find it, for what would fail every trial or decide them unfairly.
func (r *runner) review(ctx context.Context, i int, arms []inspected) (warnings []string, err error) {
	task, doc := &r.draft.Tasks[i], r.exp.Tasks[i].Doc
	// Without the reference of the task that it starts from, nobody knows yet what an arm will find.
	if arms = slices.DeleteFunc(slices.Clone(arms), func(a inspected) bool { return task.Unfounded(a.arm.Stack) != nil }); len(arms) == 0 {
		return nil, nil
	}
	for _, a := range arms {
		if kind, ok := a.paths[path.Clean(task.Workdir)]; (!ok || kind == tree.File) && !a.throughLink(task.Workdir) {
			return nil, hint.With(doc.Errorf("workdir", "the workspace has no folder %s", task.Workdir), "write it relative to the workspace's top folder")
		}
		if err := errors.Join(r.canStart(ctx, task, a), a.setup.Clash(), a.sharesServers(arms)); err != nil {
			return nil, err
		}
		for n, c := range task.Checks {
			if tool := a.cannotCall(c); tool != "" {
				return nil, hint.With(doc.Errorf(fmt.Sprint("checks.", n), "this check decides the task, and %s has no tool %s to satisfy it with", a, tool),
					"give the check an outcome: NAME, which has a verdict of its own")
			}
		}
	}
	if warnings, err = r.reviewChecks(ctx, task, doc, arms); err != nil {
		return nil, err
	}
	more, err := r.headStarts(ctx, task, arms)
	return slices.Concat(warnings, more, unverifiable(arms), hidden(arms)), err
}

// sharesServers refuses to compare a context's .mcp.json with a workspace's. The gateway runs the one's servers, and
// the agent the other's, with no network and no variables, so even a server that both name would differ.
func (a inspected) sharesServers(arms []inspected) error {
	const file = ".mcp.json"
	for _, b := range rivals(a, arms) {
		_, ours := a.paths[file]
		if _, theirs := b.paths[file]; theirs && !ours && len(a.arm.Servers) > 0 {
			return hint.With(fmt.Errorf("the context of %s replaces the workspace's own %s, which %s keeps", a, file, b),
				"give %s a context that holds the old %s, or name only the new servers, under mcp", b, file)
		}
	}
	return nil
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
		if need == "" || task.Image != nil || need == script && !path.IsAbs(need) {
			continue
		}
		if found, err := r.site.Finds(ctx, need); err != nil || !found {
			return cmp.Or(err, hint.With(fmt.Errorf("the command of %s needs %s, which the sandbox does not have", a, need),
				"put the program on the PATH, or add its folder to sandbox.mounts; a script beside %s can be named by its relative path", path.Base(r.exp.Path)))
		}
	}
	return nil
}

// hidden warns of the instruction files that two arms have, and the agent reads in only one.
func hidden(arms []inspected) (warnings []string) {
	for _, a := range arms {
		for _, b := range rivals(a, arms) {
			warnings = append(warnings, a.setup.Hidden(b.setup)...)
		}
	}
	return slices.Compact(warnings)
}

// unverifiable warns of the contexts whose arrival at the model no request can show.
func unverifiable(arms []inspected) (warnings []string) {
	for _, a := range arms {
		adapter, _ := agent.Lookup(a.arm.Agent.Name) // the plan has tried it
		differs := slices.ContainsFunc(rivals(a, arms), func(b inspected) bool { return b.arm.Context != a.arm.Context })
		if a.arm.Context != "" && differs && !adapter.Opaque && !slices.ContainsFunc(a.pieces, func(p delivery.Piece) bool {
			return p.Imported || !p.Nested && p.Kind != delivery.Prompt && p.Kind != delivery.File
		}) {
			text := fmt.Sprintf("Nothing shows that the context of %s reaches the model at the start: "+
				"it has no instruction file, skill, sub-agent, hook or server where the agent starts.", a.arm.Name)
			if a.arm.Replaces {
				text = "The agent loads none of the changed files by itself at the start, so the run tests them only where it goes on to read or use them."
			}
			warnings = append(warnings, text)
		}
	}
	return warnings
}
