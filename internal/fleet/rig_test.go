package fleet

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/agent/builtin"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/trial/canary"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == agent.BuiltinCommand {
		syscall.Exit(builtin.Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	if len(os.Args) > 1 && os.Args[1] == canary.Command {
		syscall.Exit(canary.Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

// A rig is a queue in memory, with a hand on what passes through it. The real one is tried in e2e.
type rig struct {
	*testing.T
	dir   string
	store Store
	// answered may replace a worker's result. With givenUp, no call is current.
	answered func(request, result string) (string, error)
	givenUp  atomic.Bool

	lanes, calls sync.Map
	mu           sync.Mutex
	notes        []string
}

type pending struct {
	Call
	ctx    context.Context
	cancel func()
	done   chan struct{}
	result string
	err    error
}

func newRig(t *testing.T, files map[string]string) *rig {
	t.Parallel()
	backend, err := sandbox.New(t.Context(), sandbox.Namespace, sandbox.Host{Getenv: testkit.Getenv()})
	if err != nil {
		testkit.Skip(t, "needs user namespaces: %v", err)
	}
	testkit.Must(t, backend.Close())
	r := &rig{T: t, dir: testkit.Files(t, files), store: folder(t.TempDir())}
	testkit.Write(t, r.dir, map[string]string{"tasks/t/task.yaml": "{prompt: Say ok., checks: [{answer: {equals: ok}}]}"})
	return r
}

func (r *rig) lane(name string) chan *pending {
	lane, _ := r.lanes.LoadOrStore(name, make(chan *pending, 100))
	return lane.(chan *pending)
}

func (r *rig) Start(_ context.Context, call Call) error {
	p := &pending{Call: call, done: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	r.calls.Store(call.ID, p)
	r.lane(call.Lane) <- p
	return nil
}

func (r *rig) Wait(ctx context.Context, id string) (string, error) {
	p, _ := r.calls.Load(id)
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-p.(*pending).done:
		return p.(*pending).result, p.(*pending).err
	}
}

func (r *rig) Cancel(_ context.Context, id string) error {
	p, _ := r.calls.Load(id)
	p.(*pending).cancel()
	return nil
}

func (r *rig) Serve(lane string, slots int, handle Handler) (func(), error) {
	stopped := make(chan struct{})
	var all sync.WaitGroup
	for range min(slots, 16) {
		all.Go(func() {
			for {
				select {
				case <-stopped:
					return
				case p := <-r.lane(lane):
					p.result, p.err = handle(p.ctx, p.Input, func(context.Context) bool {
						if r.givenUp.Load() {
							p.cancel()
						}
						return p.ctx.Err() == nil
					})
					if p.err != nil {
						p.err = fmt.Errorf("%w: %s", ErrNoResult, p.err.Error())
					} else if r.answered != nil && lane == workLane {
						p.result, p.err = r.answered(p.Input, p.result)
					}
					close(p.done)
				}
			}
		})
	}
	return func() { close(stopped); all.Wait() }, nil
}

func (r *rig) Servers(context.Context, string) (int, error) { return 1, nil }
func (r *rig) Close()                                       {}

func (r *rig) Note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, text)
}

func (r *rig) said(text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Contains(strings.Join(r.notes, "\n"), text)
}

func (r *rig) Begin(int, int, func() runner.Status) {}
func (r *rig) Started(evidence.Slot)                {}
func (r *rig) Finished(evidence.Row, bool)          {}

// hire starts a worker, and waits until it is ready.
func (r *rig) hire(name string, change func(*Worker)) (stop func()) {
	w := &Worker{Queue: r, Store: r.store, Name: name, Options: runner.Options{Jobs: 2, Getenv: testkit.Getenv(), Progress: r}}
	change(w)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- w.Work(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		testkit.Must(r, <-ended)
	})
	r.Cleanup(stop)
	testkit.Eventually(r, "the worker is ready", func() bool { return len(ended) > 0 || r.said("worker "+name+" is ready") })
	return stop
}

// begin starts a run, and returns the function that waits for it to end well.
func (r *rig) begin(o runner.Options) func() *evidence.Run {
	var run *evidence.Run
	ended := make(chan error, 1)
	go func() {
		var err error
		run, err = r.run(r.Context(), o)
		ended <- err
	}()
	return func() *evidence.Run {
		testkit.Must(r, <-ended)
		return run
	}
}

func (r *rig) run(ctx context.Context, o runner.Options) (*evidence.Run, error) {
	c := &Client{Queue: r, Store: r.store, Silence: time.Minute, Environment: testkit.Getenv(), Note: r.Note}
	defer c.Close()
	if _, err := c.Greet(ctx); err != nil {
		return nil, err
	}
	e, err := experiment.Load(r.dir, experiment.Choice{}, c.Getenv)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	if o.Progress == nil {
		o.Progress = r
	}
	o.Out, o.Jobs, o.Fleet, o.Getenv, o.NoVerify = r.dir+"/run", max(o.Jobs, 1), c, c.Getenv, true
	return runner.Run(ctx, e, o)
}

// statuses lists those of a run's trials.
func (r *rig) statuses(run *evidence.Run) (all string) {
	table, err := run.Table(nil)
	testkit.Must(r, err)
	for _, row := range table.Rows {
		all += fmt.Sprintf("%s;", strings.TrimSpace(string(row.Status)+" "+row.Reason))
	}
	return all
}
