package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/trial"
)

// longestIdle is how long a worker keeps the sandbox and the layers of a run that sends it nothing.
const longestIdle = 10 * time.Minute

// A session is what a worker keeps for one start of a run.
type session struct {
	brief    brief
	host     *trial.Host
	deputy   *attest.Deputy // nil unless the run is signed
	machine  machine
	canaries []evidence.Canary
	// unfit says why the worker cannot serve the run.
	unfit error

	scratch    *scratch.Dir
	ferry      ferry
	recordings sync.Map // by slot
	images     images
	told       sync.Map
	// doubtful is set from when the sandbox has failed a trial until it is seen to work.
	doubtful atomic.Bool

	opened sync.Once
	users  int       // guarded by the lock of sessions,
	used   time.Time // as this is
}

type sessions struct {
	mu  sync.Mutex
	all map[string]*session // by the digest of the brief
}

// session returns the one for a brief. It lasts at least until release is called.
func (w *Worker) session(ctx context.Context, digest string) (s *session, release func(), _ error) {
	all := &w.sessions
	all.mu.Lock()
	s = all.all[digest]
	all.mu.Unlock()
	fresh := &session{}
	if s != nil {
		fresh.brief = s.brief
	} else if data, err := getBytes(ctx, w.Store, digest); err != nil {
		return nil, nil, err
	} else if err := json.Unmarshal(data, &fresh.brief); err != nil {
		return nil, nil, err
	}
	all.mu.Lock()
	if all.all == nil {
		all.all = map[string]*session{}
	}
	s = cmp.Or(all.all[digest], fresh)
	all.all[digest], s.users = s, s.users+1
	all.mu.Unlock()
	s.opened.Do(func() { s.unfit = s.open(context.WithoutCancel(ctx), w) })
	return s, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		s.users, s.used = s.users-1, time.Now()
	}, nil
}

// expire closes the sessions that have been idle for so long.
func (all *sessions) expire(idle time.Duration) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for digest, s := range all.all {
		if s.users > 0 || time.Since(s.used) < idle {
			continue
		}
		// What cannot be removed now goes at the next start.
		if delete(all.all, digest); s.host.Backend != nil {
			_ = s.host.Close()
		}
		if s.scratch != nil {
			_ = s.scratch.Close()
		}
	}
}

func (s *session) open(ctx context.Context, w *Worker) (err error) {
	b, o := &s.brief, w.Options
	offered := func(name string) string {
		if w.marks[name] == "" && !slices.Contains(trial.KeyVariables(), name) {
			return ""
		}
		return w.Getenv(name)
	}
	s.ferry.store, s.host = w.Store, &trial.Host{
		Secrets: plan.Secrets(&evidence.Plan{Variables: b.Variables, Keys: b.Keys}, offered), Throttle: gateway.NewThrottle(), Recording: s.recording,
		Getenv: func(name string) string {
			if _, expanded := b.Marks[name]; expanded || slices.Contains(b.Keys, name) {
				return offered(name)
			}
			return w.Getenv(name)
		},
	}
	s.host.Program = func(a experiment.Agent) string { return plan.HostProgram(a, s.host.Getenv) }
	if b.Version != w.Version {
		return hint.With(fmt.Errorf("it is ablate %s, and the client is %s", w.Version, b.Version), "run the same version everywhere")
	}
	if o.Sandbox, err = chooseSandbox(w.Sandbox, b.Sandbox.Backend); err != nil {
		return err
	}
	if err := cmp.Or(agrees(w.marks, b.Marks), s.deputise(w)); err != nil {
		return err
	}
	if s.deputy == nil {
		o.Key = nil
	}
	spec := b.Sandbox
	spec.Backend = o.Sandbox
	if spec.Sight, err = s.sight(w); err != nil {
		return err
	}
	if s.scratch, err = scratch.New(); err != nil {
		return err
	}
	s.host.Inputs, s.host.Staging, s.host.Scratch = evidence.Store(s.scratch.Next()), s.scratch.Next(), s.scratch.Next()
	if s.host.Backend, s.canaries, err = runner.OpenSandbox(ctx, spec, o); err != nil {
		return err
	}
	s.machine, err = machineOf(ctx, s.host)
	return err
}

// chooseSandbox lets a run choose where the worker has not, but never to go without.
func chooseSandbox(own, asked string) (string, error) {
	switch {
	case asked == "" || asked == sandbox.Auto || asked == own:
		return own, nil
	case asked != sandbox.None && (own == "" || own == sandbox.Auto):
		return asked, nil
	}
	return "", hint.With(fmt.Errorf("the run asks for the sandbox %s, and it was started with %s", asked, cmp.Or(own, sandbox.Auto)), "give both the same --sandbox")
}

func (s *session) deputise(w *Worker) error {
	if s.brief.Signing == "" {
		return nil
	}
	if w.Key == nil {
		return hint.With(errors.New("the run is signed, and it has no key"), trustIt)
	}
	observer, err := attest.ObserverOf(w.Key, w.Version)
	if err != nil {
		return err
	}
	if !slices.Contains(s.brief.Trusted, observer.Key) {
		return hint.With(fmt.Errorf("the run does not trust its key, %s", w.Key.Public().Fingerprint()), trustIt)
	}
	s.deputy = &attest.Deputy{Observer: observer, Key: w.Key, Signing: s.brief.Signing}
	s.host.Notary = s.deputy
	return nil
}

// sight returns what the run's sandbox shows of this machine. What the client hides is hidden here too, since the two may
// share a disk.
func (s *session) sight(w *Worker) (sandbox.Host, error) {
	sight := s.brief.Sandbox.Sight
	for _, paths := range pathsOf(&sight) {
		var here []string
		for _, path := range *paths {
			if path, err := restore(path, s.brief.Variables, s.host.Secrets); err == nil {
				here = append(here, path)
			} else if paths == &sight.Mounts {
				return sight, err
			}
		}
		*paths = here
	}
	return w.confine(sight), nil
}

func (s *session) recording(slot evidence.Slot) (*evidence.Trial, error) {
	if t, ok := s.recordings.Load(slot); ok {
		return t.(*evidence.Trial), nil
	}
	return nil, nil
}
