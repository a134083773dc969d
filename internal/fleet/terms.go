package fleet

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/trial"
)

// A machine is what all the workers of a start have in common.
type machine struct {
	Platform   string           `json:"platform"`
	Binary     string           `json:"binary"` // its digest, since two builds may give the same version
	Sandbox    evidence.Sandbox `json:"sandbox"`
	Toolchains string           `json:"toolchains"`
}

func machineOf(ctx context.Context, h *trial.Host) (m machine, err error) {
	m.Platform, m.Sandbox = runtime.GOOS+"/"+runtime.GOARCH, evidence.Sandbox(h.Backend.Capabilities())
	if m.Binary, err = attest.Binary(); err == nil {
		m.Toolchains, err = h.ToolchainVersions(ctx)
	}
	return m, err
}

// admit returns why this worker must not answer. A difference between workers would pass for one between arms, and what
// one lacks for the agent's failure.
func (e *errand) admit(ctx context.Context) error {
	if e.unfit != nil {
		return e.unfit
	}
	// A worker that fails each trial at once is always free, so it would get most of them, and their retries.
	if e.doubtful.Load() {
		if _, err := e.host.ToolchainVersions(ctx); err != nil {
			return fmt.Errorf("its sandbox has stopped working: %w", err)
		}
		e.doubtful.Store(false)
	}
	if ours, theirs := e.machine, e.q.Machine; theirs != nil {
		if err := cmp.Or(
			differ("platform", ours.Platform, theirs.Platform), differ("build of ablate-fleet", ours.Binary, theirs.Binary),
			differ("sandbox", ours.Sandbox, theirs.Sandbox), differ("set of toolchains", ours.Toolchains, theirs.Toolchains),
		); err != nil {
			return err
		}
	}
	ctx = context.WithoutCancel(ctx) // the host remembers what it finds
	for _, name := range e.q.Programs {
		if found, err := e.finds(ctx, name); err != nil || !found {
			return cmp.Or(err, fmt.Errorf("its sandbox lacks %s", name))
		}
	}
	if task := e.q.task(); task != nil && task.Image != nil {
		var err error
		if e.a.Image, err = e.images.find(ctx, task, e.Getenv, e.Progress.Note); err != nil {
			return err
		}
	}
	switch q := &e.q; q.Op {
	case opRun:
		return e.meets(ctx, &q.Spec.Arm, q.Spec.Probe)
	case opConditions:
		return e.meets(ctx, q.Arm, q.Probe)
	}
	return nil
}

func (e *errand) finds(ctx context.Context, name string) (bool, error) {
	name, err := restore(name, e.brief.Variables, e.host.Secrets)
	if err != nil {
		return false, err
	}
	return e.host.Finds(ctx, name)
}

// meets puts in the answer what an arm's trials would run under here, and holds that against the request.
func (e *errand) meets(ctx context.Context, arm *evidence.Arm, probe trial.Probe) (err error) {
	ours, theirs := &e.a.Conditions, e.q.Conditions
	*ours, err = e.host.ConditionsOf(ctx, cmp.Or(e.q.task(), &evidence.Task{}), arm, probe)
	if err != nil && arm.Provider != nil && arm.Provider.KeyEnv != "" && e.host.Getenv(arm.Provider.KeyEnv) == "" {
		return hint.With(err, "a worker has to offer it, with --env %s", arm.Provider.KeyEnv)
	} else if err != nil || theirs == nil {
		return err
	}
	err = cmp.Or(differ("version of "+arm.Agent.Name, ours.AgentVersion, theirs.AgentVersion), differ("copy of the agent's program", ours.AgentProgram, theirs.AgentProgram))
	if e.q.Op == opRun { // otherwise they are another arm's
		err = cmp.Or(err, differ("sandbox", ours.Sandbox, theirs.Sandbox), differ("upstream", ours.Upstreams, theirs.Upstreams), differ("way of paying", ours.Auth, theirs.Auth))
	}
	return err
}

func differ(what string, ours, theirs any) error {
	if evidence.Hash(ours) == evidence.Hash(theirs) {
		return nil
	}
	return fmt.Errorf("its %s is %s, and the run's is %s", what, encode(ours), encode(theirs))
}
