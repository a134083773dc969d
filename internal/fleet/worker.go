package fleet

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/pause"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/sandbox"
)

// quickSlots is how many quick calls a worker answers at once.
const quickSlots = 16

// A Worker serves any number of runs.
type Worker struct {
	Queue Queue
	Store Store
	Name  string
	// Options has its jobs, its sandbox, its key and qualification, its version, its variables and its log.
	runner.Options
	// Offered names the variables that experiments may use.
	Offered []string
	// Private has the whole paths of further files that no run may mount.
	Private []string
	// Grace is how long the work in progress may go on once the worker is told to stop.
	Grace time.Duration

	marks    map[string]string
	sessions sessions
}

// Work serves until ctx ends. It starts only on a machine that could run a trial.
func (w *Worker) Work(ctx context.Context) error {
	w.marks = map[string]string{}
	for _, name := range w.Offered {
		if w.marks[name] = markOf(name, w.Getenv); w.marks[name] == "" {
			return hint.With(fmt.Errorf("%s is not set, or is one of the worker's own credentials", name), "set it, or leave out --env %s", name)
		}
	}
	backend, _, err := runner.OpenSandbox(ctx, runner.SandboxSpec{Backend: w.Sandbox, Sight: w.confine(sandbox.Host{})}, w.Options)
	if err != nil {
		return err
	}
	if err := backend.Close(); err != nil {
		return err
	}
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	handle := func(ctx context.Context, input string, current func(context.Context) bool) (string, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(working, cancel)()
		return (&errand{Worker: w, digest: input, current: current}).handle(ctx)
	}
	defer w.sessions.expire(0)
	var stopping sync.WaitGroup
	defer stopping.Wait()
	ctx, stopAll := context.WithCancel(ctx)
	defer stopAll()
	for lane, slots := range map[string]int{workLane: w.Jobs, quickLane: quickSlots} {
		stop, err := w.Queue.Serve(lane, slots, handle)
		if err != nil {
			return err
		}
		stopping.Go(func() {
			<-ctx.Done()
			stop()
		})
	}
	w.Progress.Note(fmt.Sprintf("worker %s is ready for %d trials at once", w.Name, w.Jobs))
	for pause.For(ctx, time.Minute) {
		w.sessions.expire(longestIdle)
	}
	w.Progress.Note(fmt.Sprintf("stopping: what is in progress has %v to end", w.Grace))
	time.AfterFunc(w.Grace, interrupt)
	return nil
}

// confine keeps out of a sandbox's sight the worker's keys, and a shared folder, which holds hidden checks.
func (w *Worker) confine(sight sandbox.Host) sandbox.Host {
	if sight.Forbidden = slices.Concat(sight.Forbidden, w.Private); w.Key != nil && w.Key.Path != "" {
		sight.Forbidden = append(sight.Forbidden, w.Key.Path)
	}
	if dir, ok := w.Store.(folder); ok {
		sight.Forbidden = append(sight.Forbidden, string(dir))
	}
	return sight
}
