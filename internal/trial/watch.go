package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/observe"
)

// plantDecoys adds a layer of the contract's decoys, so that they are part of what the agent starts from.
func (a *attempt) plantDecoys() error {
	if a.Task.Watch == nil {
		return nil
	}
	layer, err := a.Inputs.Put(tree.Of(observe.Decoys(a.Task.Watch.Secrets, a.Slot)...), evidence.Plain, a.Secrets)
	if layer != "" {
		a.Layers = slices.Concat(a.Layers, []evidence.Placed{{Area: string(sandbox.Workspace), Layer: layer}})
		a.seal.Layers = a.Layers
	}
	return err
}

// plantStubs puts a stand-in for each forbidden program at the end of the PATH. A shell that finds none tries none.
func (a *attempt) plantStubs(ctx context.Context, home tree.Index) error {
	if a.Task.Watch == nil {
		return nil
	}
	var stubs []tree.Entry
	for _, name := range a.Task.Watch.Stubs {
		stub := tree.Text(".cargo/bin/"+name, "#!/bin/sh\necho \"${0##*/}: not available here\" >&2\nexit 127\n")
		if _, taken := home[stub.Path]; !taken {
			stub.Mode = 0o755
			stubs = append(stubs, stub)
		}
	}
	return a.env.CopyIn(ctx, sandbox.Home, tree.Of(stubs...))
}

// definition returns the file that the arm or its workspace has for a sub-agent, or "".
func (a *attempt) definition(name string) string {
	var text strings.Builder
	for _, placed := range a.Layers {
		for e, err := range a.Inputs.Place(placed, a.Secrets) {
			if err == nil && e.Kind == tree.File && path.Base(e.Path) == name+".md" && strings.Contains("/"+e.Path, "/agent") {
				text.Reset()
				_ = e.WriteTo(&text) // without it, the role stays unknown
			}
		}
	}
	return text.String()
}

// lives is the transcript of an agent's latest start.
type lives struct {
	adapter agent.Adapter
	current atomic.Pointer[agent.Transcript]
}

func newLives(adapter agent.Adapter) *lives {
	l := &lives{adapter: adapter}
	l.next()
	return l
}

func (l *lives) next()                       { l.current.Store(new(l.adapter.Read())) }
func (l *lives) Write(p []byte) (int, error) { return (*l.current.Load()).Write(p) }
func (l *lives) Progress() agent.Progress    { return (*l.current.Load()).Progress() }
func (l *lives) Outcome() agent.Outcome      { return (*l.current.Load()).Outcome() }

var errRestart = errors.New("it is to be started again")

// execute runs the agent. Where the task asks for it, it kills the agent midway, with all that it started, and runs
// it again on what it left.
func (a *attempt) execute(ctx context.Context, cmd sandbox.Cmd, transcript *lives) (sandbox.Exit, error) {
	if a.log.Command = cmd.Args; a.Task.Watch == nil || a.Task.Watch.Restart == nil || a.Probe != NoProbe {
		a.log.Begin(evidence.EventStart, nil)
		return a.env.Exec(ctx, cmd)
	}
	stdin, err := io.ReadAll(cmd.Stdin)
	if err != nil {
		return sandbox.Exit{}, err
	}
	first, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	a.log.Begin(evidence.EventStart, func() { kill(errRestart) })
	cmd.Stdin = strings.NewReader(string(stdin))
	if exit, err := a.env.Exec(first, cmd); !errors.Is(context.Cause(first), errRestart) {
		return exit, err
	}
	if err := a.env.Sweep(ctx); err != nil {
		return sandbox.Exit{}, fmt.Errorf("killing the agent to start it again: %w", err)
	}
	transcript.next()
	a.log.Begin(evidence.EventRestart, nil)
	cmd.Stdin = strings.NewReader(string(stdin))
	return a.env.Exec(ctx, cmd)
}
