package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/sandbox"
)

// lives is the transcript of an agent's latest start.
type lives struct {
	adapter agent.Adapter
	current atomic.Pointer[agent.Transcript]
	starts  atomic.Int32
}

func newLives(adapter agent.Adapter) *lives {
	l := &lives{adapter: adapter}
	l.next()
	return l
}

func (l *lives) next()                       { l.starts.Add(1); l.current.Store(new(l.adapter.Read())) }
func (l *lives) Write(p []byte) (int, error) { return (*l.current.Load()).Write(p) }
func (l *lives) Progress() agent.Progress    { return (*l.current.Load()).Progress() }

func (l *lives) Outcome() agent.Outcome {
	o := (*l.current.Load()).Outcome()
	if l.starts.Load() > 1 {
		o.Cost = 0 // the one that was killed never gave its own
	}
	return o
}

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
