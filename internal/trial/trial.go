package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/service"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/delivery"
	"github.com/ablate/ablate/internal/trial/observe"
)

// A Spec is all that decides a trial. It survives JSON, and holds no secret and no path of any machine.
type Spec struct {
	Run     string        `json:"run"`
	Slot    evidence.Slot `json:"slot"`
	Attempt int           `json:"attempt"`
	Task    evidence.Task `json:"task"`
	Arm     evidence.Arm  `json:"arm"`
	Start
	// Inheritance is set for a trial that starts from another's work. Its layers are then those that the other had.
	Inheritance *Inheritance                `json:"inheritance,omitempty"`
	Probe       Probe                       `json:"probe,omitempty"`
	Pieces      []delivery.Piece            `json:"pieces,omitempty"`
	Prices      map[string]experiment.Price `json:"prices,omitempty"`
}

// A Probe makes a trial a free look at how it would begin. It has no prepare and no grade.
type Probe string

// The probes.
const (
	NoProbe      Probe = ""
	ProbeServers Probe = "servers" // start the MCP servers, and no agent
	ProbeAgent   Probe = "agent"   // also run the agent against the scripted model, up to its first turn
)

// Past these limits on what it changes in the workspace, the agent has failed.
const (
	maxChangedPaths = 500_000
	maxChangedBytes = 8 << 30
)

// Run runs a trial and returns its bundle. Stop is set when what ended the trial must end the run too. There is no
// bundle, and an error, only when the evidence could not be written or the spec cannot run on this host.
func (h *Host) Run(ctx context.Context, spec Spec, budget gateway.Budget) (_ *evidence.Trial, stop *gateway.Stop, err error) {
	spec.Task = *spec.Task.In(&spec.Arm)
	spec.Arm.Limits = ownLimits(spec.Arm.Limits, &spec.Task, spec.Probe)
	if ctx, err = h.enter(ctx, &spec.Task); err != nil {
		return nil, nil, err
	}
	a := &attempt{Host: h, Spec: spec, budget: budget}
	a.seal = evidence.Seal{
		Run: spec.Run, Slot: spec.Slot, Attempt: spec.Attempt, TaskHash: spec.Task.Hash, ArmHash: spec.Arm.Hash,
		Layers: spec.Layers, ServerLayers: spec.Servers, Warnings: slices.Clone(spec.Warnings), Started: time.Now().UTC(),
	}
	if spec.Inheritance != nil {
		a.seal.Parent = spec.Inheritance.Parent
	}
	if a.seal.Conditions, err = h.Conditions(ctx, &spec.Arm, spec.Probe); err != nil {
		return nil, nil, err
	}
	staging := h.Staging
	if spec.Probe != NoProbe {
		staging = h.Scratch
	}
	if a.record, err = evidence.NewRecorder(staging, h.Secrets); err != nil {
		return nil, nil, err
	}
	defer func() {
		if a.running != nil {
			a.running.close()
		}
		if a.env != nil {
			a.env.Close()
		}
	}()

	err = a.work(ctx)
	if err == nil && a.seal.Gradable() && a.Probe == NoProbe {
		// The agent is done and paid for, so its work is kept even if the run is being interrupted.
		if err = a.collect(context.WithoutCancel(ctx)); err == nil {
			err = a.verify(ctx)
		}
	}
	switch {
	case err == nil:
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		a.halt(&gateway.Stop{Kind: gateway.Fatal, Err: fmt.Errorf("the sandbox's disk: %w", err)})
	case ctx.Err() != nil:
		a.seal.Ending = evidence.Ending{Status: evidence.NotRun, Reason: evidence.ReasonInterrupted}
	default:
		a.seal.Ending = broke(err)
	}
	if a.log != nil {
		a.record.Arrange(a.log.Arrange)
	}
	a.record.Event(evidence.Event{Source: evidence.FromHarness, Type: evidence.EventEnd, Detail: a.seal.Reason})
	t, err := a.record.Seal(a.seal)
	if err == nil && a.Probe == NoProbe {
		err = t.SignWith(h.Notary)
	}
	if err != nil || !t.Gradable() {
		return t, a.stop, err
	}
	switch err = Search(t, &spec.Arm, spec.Pieces); {
	case err != nil || a.Probe != NoProbe:
	case a.thinned: // so that it is graded as a later grading would find it
		err = h.Regrade(ctx, &spec.Task, &spec.Arm, t)
	default:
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
	budget   gateway.Budget
	record   *evidence.Recorder
	seal     evidence.Seal
	stop     *gateway.Stop
	env      sandbox.Env
	machine  *machine // nil unless the task has a reward check
	running  *servers
	services *service.Set
	departed atomic.Pointer[departure]
	log      *observe.Log
	answer   string
	left     workspace
	// diskFull is set if the disk was full while the agent ran.
	diskFull bool
	// thinned is set if the evidence leaves out generated files.
	thinned bool
}

func (a *attempt) halt(stop *gateway.Stop) {
	a.stop = stop
	a.seal.Ending = evidence.Ending{Status: evidence.NotRun, Reason: cmp.Or(stop.Reason, evidence.ReasonAborted), Detail: stop.Err.Error()}
}

// broke returns the ending of a trial that something other than its agent or its provider has failed.
func broke(err error) evidence.Ending {
	ending := evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonSandbox, Detail: err.Error(), Hints: hint.Of(err)}
	switch {
	case errors.As(err, &serverFault{}):
		ending.Reason = evidence.ReasonServer
	case errors.As(err, &prepareFault{}):
		ending.Reason = evidence.ReasonPrepare
	case errors.As(err, &service.Fault{}):
		ending.Reason = evidence.ReasonService
	case errors.As(err, &inheritanceFault{}):
		ending.Reason = evidence.ReasonParent
	case errors.As(err, &departure{}):
		ending.Reason = evidence.ReasonDeparted
	}
	return ending
}

// collect stores what the agent did to the workspace.
func (a *attempt) collect(ctx context.Context) (err error) {
	var changes []tree.Entry
	if a.log.Over(); a.seal.Reason == evidence.ReasonWorkspaceLimit {
		return nil
	}
	if a.left.folder, err = a.env.Snapshot(ctx, sandbox.Workspace); err == nil {
		changes, err = a.left.start.Changes(a.left.folder, ".", maxChangedPaths)
	}
	all := len(changes)
	changes = authored(&a.Task, changes)
	a.thinned = len(changes) < all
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
		a.left.changes = append([]tree.Entry{}, changes...)
		a.log.Finish(changes, a.answer)
	}
	return err
}
