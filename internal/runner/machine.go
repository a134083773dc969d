package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/sandbox/view"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial"
	"github.com/ablate/ablate/internal/version"
)

// obstacles lists what the environment lacks for these arms: variables, and if wanted keys.
func obstacles(e *experiment.Experiment, draft *plan.Draft, arms []*evidence.Arm, keys bool) (errs []error) {
	getenv := draft.Getenv
	add := func(err error) {
		if err != nil && !slices.ContainsFunc(errs, func(known error) bool { return known.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	inSandbox := func(name string) string {
		if strings.HasPrefix(name, "ABLATE_") && trial.Reserved(name) {
			return name
		}
		return getenv(name)
	}
	for i, written := range e.Arms {
		arm := &draft.Arms[i]
		if !slices.Contains(arms, arm) {
			continue
		}
		templates, whole := written.Templates(), true
		for _, field := range slices.Sorted(maps.Keys(templates)) {
			if _, err := templates[field].Expand(getenv); err != nil {
				add(e.Doc.Errorf(e.Key(written, field), "%w", err))
				whole = false
			}
		}
		for _, t := range arm.ServerTemplates() {
			if _, err := t.Expand(inSandbox); err != nil {
				add(e.Doc.Errorf(e.Key(written, "mcp"), "for the servers of arm %s: %w", arm.Name, err))
			}
		}
		if _, err := trial.FindAccess(arm.Setting, getenv); whole && keys {
			add(err)
		}
	}
	return errs
}

// openBackend returns the sandbox that the options or the experiment choose, with the experiment and the run
// folder out of its sight. There may be no experiment.
func openBackend(ctx context.Context, e *experiment.Experiment, mounts []string, runDir string, o Options) (sandbox.Backend, error) {
	host, name, err := sightOf(e, mounts, runDir, o)
	if err != nil {
		return nil, err
	}
	return newBackend(ctx, name, host, o)
}

// sightOf returns what that sandbox shows and hides, and its name.
func sightOf(e *experiment.Experiment, mounts []string, runDir string, o Options) (sandbox.Host, string, error) {
	host, name := sandbox.Host{Getenv: o.Getenv, Mounts: mounts}, o.Sandbox
	if abs, err := filepath.Abs(runDir); err == nil && runDir != "" {
		host.Forbidden = []string{abs}
	}
	for _, other := range []*evidence.Run{o.Replay, o.Reuse} {
		if other != nil {
			dir, _ := filepath.Abs(other.Dir)
			host.Forbidden = append(host.Forbidden, dir)
		}
	}
	for _, mount := range mounts {
		host.Forbidden = append(host.Forbidden, runsIn(mount)...)
	}
	if e != nil {
		if name == "" && e.Sandbox.Backend == sandbox.None {
			// Or an experiment from elsewhere could run its commands on the host of whoever tries it.
			return host, "", hint.With(e.Doc.Errorf("sandbox.backend", "a file alone cannot switch isolation off"), "if you trust it, confirm with --sandbox none")
		}
		name, host.Programs = cmp.Or(name, e.Sandbox.Backend), agentBuilds(agentsOf(e), o)
		host.Hidden, host.Blank = slices.Concat(e.Private, []string{e.Dir()}), e.Answers
		host.Forbidden = append(host.Forbidden, filepath.Join(e.Home(), plan.StateDir))
		for _, path := range e.Private {
			if experiment.IsTask(path) {
				host.Forbidden = append(host.Forbidden, path)
			}
		}
		for _, task := range e.Involved() {
			// Through links, hidden files may lie anywhere.
			host.Forbidden = append(host.Forbidden, task.Hidden, filepath.Join(task.Dir, experiment.SolutionDir), filepath.Join(task.Dir, experiment.SolutionsDir))
			host.Hidden = append(host.Hidden, task.Workspace.Git) // it holds the commits that came after
		}
		host.Getenv = withoutRepositories(e, mounts, o)
		for _, arm := range e.Arms {
			host.Hidden = append(host.Hidden, arm.Context.Git)
			if arm.Stack != nil {
				host.Hidden = append(host.Hidden, arm.Stack.Pinned.Git)
			}
		}
		// The history of a repository around the experiment holds it all again.
		for dir := e.Dir(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			host.Forbidden = append(host.Forbidden, filepath.Join(dir, ".git"))
		}
	}
	var made *evidence.Run
	if runDir != "" {
		made, _ = evidence.Open(runDir) // it may be new
	}
	host.Image, host.StandIn = imageOf(e, made, o), standIn(made, o)
	return host, name, nil
}

func newBackend(ctx context.Context, name string, host sandbox.Host, o Options) (sandbox.Backend, error) {
	if o.Progress != nil {
		host.Note = o.Progress.Note
	}
	backend, err := sandbox.NewTasks(ctx, name, host)
	switch {
	case errors.Is(err, sandbox.ErrNoIsolation) && o.Trusted && o.Sandbox == "":
		o.Progress.Note("warning: " + err.Error() + ". This example runs nothing untrusted, so it goes on without; `ablate doctor` has the remedy")
		return sandbox.New(ctx, sandbox.None, host)
	case errors.Is(err, sandbox.ErrNoIsolation):
		return nil, hint.With(err, "or choose --sandbox none, which gives the agent all that you can reach, and is recorded in the evidence")
	case err == nil && !backend.Capabilities().Isolated:
		o.Progress.Note("warning: there is no sandbox, so agents and checks can read and change all that you can")
	}
	return backend, err
}

// runsIn finds other runs near the top of a mount. They hold hidden files and solutions too.
func runsIn(mount string) (dirs []string) {
	for _, depth := range []string{"*/", "*/*/", "*/*/*/"} {
		files, _ := fs.Glob(os.DirFS(mount), depth+evidence.ManifestFile)
		for _, file := range files {
			if run, err := evidence.Open(filepath.Join(mount, file)); err == nil {
				dirs = append(dirs, run.Dir)
			} else if version.IsNewer(err) {
				dirs = append(dirs, filepath.Join(mount, filepath.Dir(file)))
			}
		}
	}
	return dirs
}

// withoutRepositories returns the environment without the folders that lie in a task's repository, such as an activated
// .venv. They hold today's code, and a task is an earlier commit.
func withoutRepositories(e *experiment.Experiment, mounts []string, o Options) func(string) string {
	var repositories []string
	for _, task := range e.Involved() {
		if dir := tree.Real(task.Workspace.Git); filepath.IsAbs(task.Workspace.Git) && !tree.Within(tree.Real(o.Getenv("HOME")), dir) && !slices.Contains(repositories, dir) {
			repositories = append(repositories, dir)
		}
	}
	todays := func(dir string) bool {
		holds := func(top string) bool { return tree.Within(tree.Real(dir), tree.Real(top)) }
		return filepath.IsAbs(dir) && slices.ContainsFunc(repositories, holds) && !slices.ContainsFunc(mounts, holds)
	}
	for _, dir := range filepath.SplitList(o.Getenv("PATH")) {
		if todays(dir) && o.Progress != nil {
			o.Progress.Note(fmt.Sprintf("%s is left off the sandbox's PATH, since it lies in a task's repository; to show it, add it to sandbox.mounts", dir))
		}
	}
	return func(name string) string {
		return strings.Join(slices.DeleteFunc(filepath.SplitList(o.Getenv(name)), todays), string(filepath.ListSeparator))
	}
}

// warnOfPrograms says where an arm's agent gets more programs than its stack allows.
func (r *runner) warnOfPrograms(arm *evidence.Arm, backend string) {
	adapter, _ := agent.Lookup(arm.Agent.Name) // the plan has tried it
	switch {
	case arm.Stack == nil || arm.Stack.Programs == nil:
	case backend != sandbox.Namespace:
		r.warn("The stack %s allows only some programs, and the sandbox %s does not hold the agent to them.", arm.Stack.Name, backend)
	default:
		if with := view.Interpreter(adapter.Program(), r.Getenv); with != "" && !evidence.IsShell(with) {
			r.warn("The stack %s allows only some programs, and %s brings %s with it. The checks do not get that.", arm.Stack.Name, arm.Agent.Name, filepath.Base(with))
		}
	}
}
