package bundle

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/git"
)

// stack writes an arm's stack, unless another arm has the same, and returns what names it. A built-in one is written too,
// since another version of ablate may have changed it.
func (a *author) stack(ctx context.Context, arm evidence.Arm) (_ any, err error) {
	s := arm.Stack
	if s == nil {
		return nil, nil
	}
	dir := a.stackDir(arm)
	if a.written["stack "+dir] == "" {
		a.written["stack "+dir] = dir
		file := experiment.StackFile{
			Prompt: s.Prompt, Needs: s.Needs, Programs: s.Programs, Env: s.Env, Setup: s.Setup, Registries: s.Registries, Allow: s.Allow, Generated: s.Generated,
			Untested: arm.StackUntested, StackGrading: arm.StackGrading,
		}
		for _, other := range a.plan.Arms { // only a pinned one has the line
			if other.Stack != nil && other.Stack.Framework != nil && a.stackDir(other) == dir {
				file.FrameworkSetup = other.Stack.Framework.Setup
			}
		}
		if err = a.file(path.Join(dir, experiment.StackFileName), file); s.Scaffold != "" {
			err = errors.Join(err, a.lay(path.Join(dir, experiment.ScaffoldDir), a.entries(ctx, s.Scaffold)))
		}
	}
	if s.Framework == nil || err != nil {
		return dir, err
	}
	framework, err := a.framework(ctx, s)
	return experiment.StackChoice{Name: dir, Framework: framework}, err
}

// stackDir returns the folder of an arm's stack, whose name must be the stack's, although two that differ may share one.
func (a *author) stackDir(arm evidence.Arm) string {
	identity := func(arm evidence.Arm) string {
		s := *arm.Stack
		s.Label, s.Framework = "", nil
		return evidence.Hash(s, arm.StackGrading)
	}
	var namesakes []string
	for _, other := range a.plan.Arms {
		if other.Stack != nil && other.Stack.Name == arm.Stack.Name && !slices.Contains(namesakes, identity(other)) {
			namesakes = append(namesakes, identity(other))
		}
	}
	if n := slices.Index(namesakes, identity(arm)); n > 0 {
		return path.Join(fmt.Sprint("stacks-", n+1), arm.Stack.Name)
	}
	return path.Join("stacks", arm.Stack.Name)
}

// framework writes a pinned commit as a repository of its own, under the ref that gives the stack its label.
func (a *author) framework(ctx context.Context, s *evidence.Stack) (f experiment.Framework, err error) {
	f.Git = fmt.Sprintf("frameworks/%.12s.git", evidence.Hash(s.Label, s.Framework.Files))
	f.Ref = strings.TrimPrefix(s.Label, s.Name+"+")
	branch := f.Ref
	if _, err := git.Output(ctx, "/", "check-ref-format", "refs/heads/"+branch); err != nil || branch == "HEAD" {
		f.Ref, branch = "", "pinned"
	}
	if a.written[f.Git] == "" {
		a.written[f.Git] = branch
		if err = a.commit(ctx, f.Git, branch, "", a.entries(ctx, s.Framework.Files)); err == nil {
			_, err = inBare(ctx, filepath.Join(a.dir, f.Git), nil, "symbolic-ref", "HEAD", "refs/heads/"+branch)
		}
	}
	return f, err
}

// context writes an arm's, and returns what names it. One that differs from stack to stack is each stack's own.
func (a *author) context(ctx context.Context, arm evidence.Arm) (name string, err error) {
	cells := slices.DeleteFunc(slices.Clone(a.plan.Arms), func(b evidence.Arm) bool {
		return b.Name != arm.Name || b.Agent.Name != arm.Agent.Name || b.Stack == nil
	})
	if !slices.ContainsFunc(cells, func(b evidence.Arm) bool { return b.Context != arm.Context }) {
		if arm.Context == "" {
			return "", nil
		}
		name = path.Join("contexts", arm.Name)
		return name, a.layContext(ctx, name, arm.Context)
	}
	for _, b := range cells {
		err = errors.Join(err, a.layContext(ctx, path.Join(a.stackDir(b), "contexts", arm.Name), b.Context))
	}
	return "stack:" + arm.Name, err
}
