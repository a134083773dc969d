package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/delivery"
)

// A Spec is all that decides a trial. It survives JSON, and holds no secret and no path of any machine.
type Spec struct {
	Run     string                      `json:"run"`
	Slot    evidence.Slot               `json:"slot"`
	Attempt int                         `json:"attempt"`
	Task    evidence.Task               `json:"task"`
	Arm     evidence.Arm                `json:"arm"`
	Layers  []evidence.Placed           `json:"layers,omitempty"` // from Preparer.Start
	Pieces  []delivery.Piece            `json:"pieces,omitempty"`
	Prices  map[string]experiment.Price `json:"prices,omitempty"`
}

// Past these limits on what it changes in the workspace, the agent has failed.
const (
	maxChangedPaths = 500_000
	maxChangedBytes = 8 << 30
)

// Run runs a trial and returns its bundle. Stop is set when what ended the trial must end the run too. There is no
// bundle, and an error, only when the evidence could not be written or the spec cannot run on this host.
func (h *Host) Run(ctx context.Context, spec Spec, budget gateway.Budget) (_ *evidence.Trial, stop *gateway.Stop, err error) {
	a := &attempt{Host: h, Spec: spec, budget: budget}
	a.seal = evidence.Seal{
		Run: spec.Run, Slot: spec.Slot, Attempt: spec.Attempt, TaskHash: spec.Task.Hash, ArmHash: spec.Arm.Hash,
		Layers: spec.Layers, Started: time.Now().UTC(),
	}
	if a.seal.Conditions, err = h.Conditions(ctx, &spec.Arm); err != nil {
		return nil, nil, err
	}
	if a.record, err = evidence.NewRecorder(h.Staging, h.Secrets); err != nil {
		return nil, nil, err
	}
	defer func() {
		if a.env != nil {
			a.env.Close()
		}
	}()

	err = a.work(ctx)
	if err == nil && a.seal.Gradable() {
		// The agent is done and paid for, so its work is kept even if the run is being interrupted.
		err = a.collect(context.WithoutCancel(ctx))
	}
	switch {
	case err == nil:
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		a.halt(&gateway.Stop{Kind: gateway.Fatal, Err: fmt.Errorf("the sandbox's disk: %w", err)})
	case ctx.Err() != nil:
		a.seal.Ending = evidence.Ending{Status: evidence.NotRun, Reason: evidence.ReasonInterrupted}
	default:
		a.seal.Ending = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonSandbox, Detail: err.Error()}
	}
	a.record.Event(evidence.Event{Source: evidence.FromHarness, Type: evidence.EventEnd, Detail: a.seal.Reason})
	t, err := a.record.Seal(a.seal)
	if err != nil || !t.Gradable() {
		return t, a.stop, err
	}
	if err = Search(t, &spec.Arm, spec.Pieces); err == nil {
		err = h.grade(ctx, &spec.Task, spec.Arm.Limits, t, a.left)
	}
	if err != nil && ctx.Err() == nil {
		a.stop = &gateway.Stop{Kind: gateway.Fatal, Err: err} // the bundle stands, and a resume grades it
	}
	return t, a.stop, nil
}

// An attempt is a trial in progress.
type attempt struct {
	*Host
	Spec
	budget gateway.Budget
	record *evidence.Recorder
	seal   evidence.Seal
	stop   *gateway.Stop
	env    sandbox.Env
	left   workspace
	// diskFull is set if the disk was full while the agent ran.
	diskFull bool
}

func (a *attempt) halt(stop *gateway.Stop) {
	a.stop = stop
	a.seal.Ending = evidence.Ending{Status: evidence.NotRun, Reason: cmp.Or(stop.Reason, evidence.ReasonAborted), Detail: stop.Err.Error()}
}

// work runs the agent, and sets how it ended. An error is the sandbox's.
func (a *attempt) work(ctx context.Context) error {
	adapter, _ := agent.Lookup(a.Arm.Agent.Name) // Conditions has tried both
	access, _ := a.accessOf(&a.Arm)
	x := expander{getenv: a.Getenv}
	prompt, allow := a.Task.Prompt, x.list(a.Arm.Allow)
	if extra := x.text(a.Arm.Prompt); extra != "" {
		prompt = strings.TrimRight(prompt, "\n") + "\n\n" + extra
	}
	command, armEnv := x.text(a.Arm.Agent.Command), x.environ(a.Arm.Env)
	hosts, err := gateway.Allowlist(allow)
	if err = errors.Join(x.err, err); err != nil {
		return err
	}
	a.record.Text(evidence.PromptFile, prompt, false)

	env, filled, err := a.open(ctx, a.Arm.Limits, a.Layers)
	if err != nil {
		return err
	}
	a.env, a.left = env, workspace{start: filled[sandbox.Workspace], root: env.Path(sandbox.Workspace)}
	seen := newObserver(a.record)
	g := gateway.New(gateway.Config{
		Routes: access.Routes, Prices: a.prices(access.Model), ProviderTools: a.Arm.ProviderTools, Allow: hosts,
		Limits: gateway.Limits{Turns: a.Arm.Limits.Turns, Tokens: a.Arm.Limits.Tokens, Time: time.Duration(a.Arm.Limits.Time)},
		Budget: a.budget, Throttle: a.Throttle, OnExchange: seen.exchange, OnProxy: seen.proxy,
	})
	defer g.Close()
	d, err := serve(ctx, env, g, allow)
	if err != nil {
		return err
	}

	launch := agent.Launch{
		Command: command, Model: access.Model, Protocol: access.Protocol, Subscription: access.Subscription(),
		Gateway: d.url, Token: g.Token(), Self: env.Self(), Prompt: prompt,
	}
	start, err := adapter.Start(launch)
	if err != nil {
		return err
	}
	transcript, stderr := adapter.Read(), capped.NewBuffer(0, 512, a.Secrets)
	cmd := sandbox.Cmd{
		Args: start.Args, Dir: a.Task.Workdir, Stdin: strings.NewReader(start.Stdin),
		Env:    []string{"ABLATE_TASK=" + a.Slot.Task, "ABLATE_REPEAT=" + strconv.Itoa(a.Slot.Repeat), "ABLATE_WORKSPACE=" + a.left.root},
		Stdout: io.MultiWriter(transcript, a.record.Log(evidence.TranscriptFile, evidence.MaxTranscript)),
		Stderr: io.MultiWriter(stderr, a.record.Log(evidence.StderrFile, evidence.MaxStderr)),
	}
	for _, more := range [][]string{d.env, launch.Environ(), start.Env, armEnv} {
		cmd.Env = append(cmd.Env, more...)
	}
	a.record.Event(evidence.Event{Source: evidence.FromHarness, Type: evidence.EventStart})
	end, err := a.supervise(ctx, cmd, g, transcript)
	end.stderr = stderr.Text()
	a.diskFull = end.exit.DiskFull
	a.record.Text(evidence.AnswerFile, end.outcome.Answer, end.outcome.Cut)
	seen.fill(&a.seal, end)
	if err != nil {
		return err
	}
	a.judge(end)
	return nil
}

// prices returns them under the names that requests use. The plan has a marker for a name that a variable holds.
func (a *attempt) prices(model string) map[string]experiment.Price {
	prices := maps.Clone(a.Prices)
	if price, ok := prices[a.Secrets.Text(model)]; ok {
		prices[model] = price
	}
	return prices
}

// collect stores what the agent did to the workspace.
func (a *attempt) collect(ctx context.Context) (err error) {
	var changes []tree.Entry
	if a.left.folder, err = a.env.Snapshot(ctx, sandbox.Workspace); err == nil {
		changes, err = a.left.start.Changes(a.left.folder, ".", maxChangedPaths)
	}
	var size int64
	for _, e := range changes {
		if size += e.Size; size > maxChangedBytes || e.Size > maxChangedBytes {
			err = fmt.Errorf("%w: more than %d GiB changed", tree.ErrTooLarge, maxChangedBytes>>30)
		}
	}
	switch {
	case errors.Is(err, tree.ErrTooLarge):
		a.seal.Reason, a.seal.Detail = evidence.ReasonWorkspaceLimit, "the workspace is "+err.Error()
		return nil
	case err == nil && a.diskFull:
		return syscall.ENOSPC // the agent kept within its limit, and may have failed for want of room
	case err == nil:
		a.record.Changes(changes)
	}
	return err
}
