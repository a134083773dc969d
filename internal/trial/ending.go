package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/sandbox"
)

// grace is how long an agent that has given its result may take to exit.
const grace = 3 * time.Second

// lastWord is how long a probed agent is left to print what it has loaded.
const lastWord = 300 * time.Millisecond

// Why an agent that had not exited was killed.
var (
	errStopped   = errors.New("the gateway stopped it")
	errStalled   = errors.New("it stalled")
	errLingering = errors.New("it was done")
)

// An end is all that is known of how an agent ended.
type end struct {
	exit    sandbox.Exit
	killed  error // nil if it exited by itself
	done    bool  // it had given its result
	wall    time.Duration
	gateway gateway.Summary
	outcome agent.Outcome
	stderr  string // the last of it
	server  error  // the fault of an MCP server
}

// supervise runs the agent until it exits or has to be killed. Then nothing in the sandbox is alive, and the
// gateway is closed.
func (a *attempt) supervise(ctx context.Context, cmd sandbox.Cmd, g *gateway.Gateway, transcript *lives, seen *observer) (e end, err error) {
	running, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	defer context.AfterFunc(a.running.broken, func() { kill(errStopped) })()
	if a.Probe != NoProbe {
		defer context.AfterFunc(seen.firstTurn, func() { time.AfterFunc(lastWord, func() { kill(errLingering) }) })()
	}
	go func() {
		ticker := time.NewTicker(200 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-running.Done():
				return
			case <-g.Stopped():
				a.running.outwait(running)
				kill(errStopped)
			case <-ticker.C:
				p := transcript.Progress()
				switch quiet := min(time.Since(p.Since), g.Idle()); {
				case a.record.Err() != nil:
					kill(a.record.Err())
				case p.Done && (quiet > grace && !p.MayResume || quiet > time.Duration(a.Arm.Limits.Stall)):
					kill(errLingering)
				case !p.Done && !p.Working && a.Arm.Limits.Stall > 0 && quiet > time.Duration(a.Arm.Limits.Stall):
					kill(errStalled)
				}
			}
		}
	}()
	e.exit, err = a.execute(running, cmd, transcript)
	ended := time.Now()
	e.killed, e.wall = context.Cause(running), g.Elapsed()
	if err != nil && errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = nil // a limit came before the agent had even started
	}
	err = errors.Join(err, a.env.Sweep(context.WithoutCancel(ctx)))
	e.gateway, e.outcome = g.Close(), transcript.Outcome()
	e.server = a.running.settle(ctx)
	err = errors.Join(err, a.running.stop(context.WithoutCancel(ctx), 0))
	if p := transcript.Progress(); p.Done {
		// What it does after its result is not work on the task.
		if e.done = true; e.killed != nil {
			e.wall = max(0, e.wall-ended.Sub(p.Since))
		}
	}
	if ctx.Err() != nil && errors.Is(e.killed, context.Cause(ctx)) && !e.done {
		err = ctx.Err()
	}
	return e, err
}

// judge says whose doing the end was. The agent's own is graded as it stands, and anyone else's is not graded.
func (a *attempt) judge(e end) {
	stop, ending := e.gateway.Stop, &a.seal.Ending
	if e.killed == nil {
		a.seal.ExitCode = &e.exit.Code
	}
	if stop != nil && stop.Reason == evidence.ReasonTimeout && e.done {
		stop = nil
	}
	switch {
	case e.server != nil && (stop == nil || stop.Kind == gateway.Limit || stop.Kind == gateway.Fault):
		*ending = broke(e.server)
	case a.departed.Load() != nil && (stop == nil || stop.Kind == gateway.Limit || stop.Kind == gateway.Fault):
		*ending = broke(*a.departed.Load())
	case e.exit.OverDisk && (stop == nil || stop.Kind == gateway.Limit):
		ending.Reason = evidence.ReasonWorkspaceLimit
		ending.Detail = fmt.Sprintf("the agent wrote more than %v, which is limits.disk", cmp.Or(a.Arm.Limits.Disk, experiment.DefaultDisk))
	case stop != nil && stop.Kind == gateway.Limit:
		ending.Reason, ending.Detail = stop.Reason, stop.Err.Error()
	case stop != nil && stop.Kind == gateway.Fault:
		*ending = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonProvider, Detail: stop.Err.Error()}
	case stop != nil:
		a.halt(stop)
	case errors.Is(e.killed, errStalled):
		ending.Reason, ending.Detail = evidence.ReasonStalled, fmt.Sprintf("the agent was silent for %v, with no request or tool in progress", a.Arm.Limits.Stall)
	case e.exit.OutOfMemory && !e.done && e.exit.Code != 0:
		ending.Reason, ending.Detail = evidence.ReasonMemoryLimit, fmt.Sprintf("the agent used more than %v of memory", a.Arm.Limits.Memory)
	case e.outcome.Claim == agent.ContextOverflow:
		ending.Reason, ending.Detail = evidence.ReasonContextOverflow, lastLine(e.outcome.Trouble)
	case e.outcome.Claim == agent.Refused && e.gateway.Turns > 0:
		ending.Reason, ending.Detail = evidence.ReasonRefused, lastLine(e.outcome.Trouble)
	case e.outcome.Claim == agent.Looped && e.gateway.Turns > 0:
		ending.Reason, ending.Detail = evidence.ReasonLoop, e.lastWords("the agent gave up")
	case e.outcome.Claim == agent.APIFailure && e.gateway.Turns == 0:
		// Once a model has answered, the gateway knows better, or an agent could print its way to a retry.
		*ending = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonProvider, Detail: "the agent reports: " + lastLine(e.outcome.Trouble)}
	case e.gateway.Turns == 0 && (e.outcome.Claim != agent.NoTrouble || !e.outcome.Given):
		// No model saw the task, so this says nothing of how well the set-up guides one.
		*ending = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonAgent, Detail: e.lastWords("the agent ended before it asked the model")}
	case e.killed == nil && e.exit.Code != 0 && (e.exit.Code != 1 || !e.outcome.Recovered):
		ending.Reason, ending.Detail = evidence.ReasonCrashed, e.lastWords(fmt.Sprint("the agent exited with status ", e.exit.Code))
	case e.outcome.Claim != agent.NoTrouble && e.outcome.Claim != agent.NeverAsked:
		ending.Reason, ending.Detail = evidence.ReasonCrashed, e.lastWords("the agent says that it failed")
	}
}

func (e end) lastWords(what string) string {
	words := strings.Join(strings.Fields(e.outcome.Trouble), " ")
	return strings.TrimSuffix(what+": "+lastLine(cmp.Or(words, e.stderr)), ": ")
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	if text = text[strings.LastIndexByte(text, '\n')+1:]; len(text) > 2000 {
		return "see the transcript"
	}
	return text
}
