package runner

import (
	"context"
	"errors"
	"os"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/trial"
)

// A Regrader says what Score would find, and writes nothing to the run. It is safe for concurrent use.
type Regrader struct {
	backend sandbox.Backend
	scratch *scratch.Dir
	host    *trial.Host
	run     *evidence.Run
}

// NewRegrader opens a sandbox for a run's stored checks. Close it after use.
func NewRegrader(ctx context.Context, run *evidence.Run, o Options) (*Regrader, error) {
	secrets := plan.Secrets(&run.Plan, o.Getenv)
	mounts, err := plan.Mounts(&run.Plan, secrets)
	if err != nil {
		return nil, err
	}
	r := &Regrader{run: run}
	if r.backend, err = openBackend(ctx, nil, mounts, run.Dir, o); err != nil {
		return nil, err
	}
	if r.scratch, err = scratch.New(); err != nil {
		return nil, errors.Join(err, r.backend.Close())
	}
	r.host = &trial.Host{Backend: r.backend, Inputs: run.Inputs(), Getenv: o.Getenv, Secrets: secrets}
	return r, nil
}

// Close removes the sandbox.
func (r *Regrader) Close() error { return errors.Join(r.host.Close(), r.scratch.Close()) }

// Grade grades a copy of the trial in a slot.
func (r *Regrader) Grade(ctx context.Context, s evidence.Slot) (*evidence.Grade, error) {
	dir := r.scratch.Next()
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, os.DirFS(r.run.Dir+"/"+s.Folder())); err != nil {
		return nil, err
	}
	t, err := evidence.OpenTrial(dir)
	if err == nil {
		err = r.host.Regrade(ctx, r.run.Plan.Task(s.Task), r.run.Plan.Arm(s.Arm), t)
	}
	if err != nil {
		return nil, err
	}
	return &t.Grades[len(t.Grades)-1], nil
}
