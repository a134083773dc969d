package trial

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mcp"
	"github.com/ablate/ablate/internal/sandbox"
)

// loaded is what an arm's prepare left behind, for the trials that follow it to start from.
type loaded struct {
	On        string // the workspace that it ran on
	Workspace []evidence.Placed
	Homes     map[string][]evidence.Placed
	Warnings  []string
}

// Prepare runs an arm's prepare, unless that is for each trial or has run already. What it leaves in the local
// servers' home folders and in the workspace joins the start, so that each trial has a copy of its own.
func (p *Preparer) Prepare(ctx context.Context, task *evidence.Task, arm *evidence.Arm, start Start) (Start, error) {
	if arm.Prepare == nil || arm.Prepare.Per == experiment.PerTrial {
		return start, nil
	}
	ctx, err := p.enter(ctx, task)
	if err != nil {
		return start, err
	}
	key, workspace := evidence.Hash(arm.Name), evidence.Hash(only(sandbox.Workspace, start.Layers))
	if arm.Prepare.Per == experiment.PerWorkspace {
		key += workspace
	}
	l, err := p.loads.get(key, func() (loaded, error) {
		return once(p.Arbiter, loadPrefix+key, func() (loaded, error) {
			if p.Running != nil {
				p.Running(fmt.Sprintf("the prepare of arm %s", arm.Name))
			}
			l, err := p.load(ctx, arm, start)
			l.On = workspace
			return l, err
		})
	})
	if err != nil {
		return start, fmt.Errorf("arm %s: %w", arm.Name, err)
	}
	start.Servers, start.Warnings = maps.Clone(start.Servers), l.Warnings
	for name, layers := range l.Homes {
		start.Servers[name] = slices.Concat(start.Servers[name], layers)
	}
	if l.On != workspace || len(l.Workspace) == 0 {
		return start, nil
	}
	start.Layers = slices.Concat(start.Layers, l.Workspace)
	if task.Git == evidence.OneCommit {
		folded, err := p.run(ctx, start.Layers, step{what: "committing what prepare made for task " + task.ID, line: gitFold}, arm.Limits)
		start.Layers = append(start.Layers, folded...)
		return start, err
	}
	return start, nil
}

func (p *Preparer) load(ctx context.Context, arm *evidence.Arm, start Start) (l loaded, _ error) {
	env, filled, err := p.open(ctx, arm.Limits, only(sandbox.Workspace, start.Layers))
	if err != nil {
		return l, err
	}
	defer env.Close()
	var called atomic.Pointer[server] // a local one
	all, err := p.startServers(ctx, env, arm, start, nil, witness{log: io.Discard, call: func(s *server, c mcp.Call) {
		if !s.Remote() && s.mayWrite(c) {
			called.Store(s)
		}
	}})
	if err != nil {
		return l, err
	}
	defer all.close()
	if _, l.Warnings, err = p.runPrepare(ctx, env, arm, start, all, nil); err != nil {
		return l, err
	}
	if err := all.stop(ctx, farewell); err != nil {
		return l, err
	}
	l.Homes = map[string][]evidence.Placed{}
	for _, s := range all.list {
		if s.Remote() {
			continue
		}
		if l.Homes[s.Name], err = p.keep(ctx, s.Env, sandbox.Home, s.filled); err != nil {
			return l, err
		}
	}
	l.Workspace, err = p.keep(ctx, env, sandbox.Workspace, filled)
	if s := called.Load(); err == nil && s != nil && len(l.Workspace)+len(l.Homes[s.Name]) == 0 {
		err = hint.With(fmt.Errorf("prepare called the MCP server %s, which saved nothing, so each trial would find it empty", s.Name),
			"have it keep its state in its home folder or the workspace, or write per: trial")
	}
	return l, err
}

// A prepareFault is the failure of a prepare that is not optional.
type prepareFault struct{ error }

func (f prepareFault) Unwrap() error { return f.error }

// runPrepare runs an arm's prepare beside its servers. It reaches them through a front, and the remote ones' hosts.
func (h *Host) runPrepare(ctx context.Context, main sandbox.Env, arm *evidence.Arm, start Start, all *servers, env []string) (output string, warnings []string, _ error) {
	program := arm.Prepare.Program
	program.Allow, program.Env = slices.Concat(program.Allow, arm.Allow), map[string]experiment.Template{}
	maps.Copy(program.Env, arm.Env)
	maps.Copy(program.Env, arm.Prepare.Env)
	for _, s := range arm.Servers {
		if s.Remote() {
			program.Allow = append(program.Allow, s.URL)
		}
	}
	s, err := h.openSidecar(ctx, main, arm.Limits, program, homeOf(program, start.Layers), all.handlers())
	if err != nil {
		return "", nil, err
	}
	defer s.close()
	servers := agent.Launch{Gateway: s.hatch.url, Token: s.hatch.Token()}.ServerURL("")
	s.cmd.Args[2] = `PATH="$PATH:` + path.Dir(s.Self()) + `"; ` + s.cmd.Args[2]
	s.cmd.Env = slices.Concat(s.cmd.Env, env, []string{agent.ServersVariable + "=" + strings.TrimSuffix(servers, "/")})
	output, failure, err := h.runToEnd(ctx, s.Env, s.cmd)
	if err = cmp.Or(err, all.err()); err != nil || failure == nil {
		return output, nil, err
	}
	if refused := s.hatch.refusals(); refused != "" {
		failure = hint.With(failure, "it was refused %s: add that to prepare.allow", refused)
	}
	if strings.Contains(strings.ToLower(output), "read-only file system") {
		failure = hint.With(failure, "a server can write only in its home folder and the workspace: point it there, by its env or its arguments")
	}
	if arm.Prepare.Optional {
		return output, []string{"its optional prepare failed, so its servers may lack what it loads (" + lastWords(failure, output) + ")"}, nil
	}
	return output, nil, prepareFault{hint.With(fmt.Errorf("prepare failed: %w", failure), "with optional: true, the run goes on without it")}
}
