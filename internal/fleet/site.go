package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/pause"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/trial"
)

// A site is the fleet as one start of a run has it. The first worker that answers sets the terms, and those that
// differ from it take no part.
type site struct {
	*Client
	runner.Commission
	brief   string
	machine *machine

	conditions sync.Map // by setting
	turns      sync.Map // by image, a lock under which its conditions are asked for
	images     sync.Map // by name and wanted digest, a function that asks once
	programs   sync.Map // the names that a worker has found, and so all must
	found      sync.Map // by name, a function that asks once
	made       sync.Map // by the key of a set-up step, a function that has it made once
}

// Open implements [runner.Fleet].
func (c *Client) Open(ctx context.Context, order runner.Commission) (runner.FleetSite, []evidence.Canary, error) {
	p := order.Plan
	b := brief{
		ID: newID(), Version: c.Version, Sandbox: order.Sandbox,
		Install: p.Install, Variables: p.Variables, Keys: p.Keys, Budgeted: p.Budget != experiment.Budget{},
	}
	for _, paths := range pathsOf(&b.Sandbox.Sight) {
		*paths = slices.Clone(*paths)
		for i, path := range *paths {
			(*paths)[i] = order.Host.Secrets.Text(path)
		}
	}
	if order.Notary != nil {
		b.Signing, b.Trusted = order.Notary.Signing(), order.Notary.Workers()
	}
	var err error
	if b.Marks, err = c.marks(p); err != nil {
		return nil, nil, err
	}
	s := &site{Client: c, Commission: order}
	if s.brief, err = putBytes(ctx, c.Store, encode(b)); err != nil {
		return nil, nil, err
	}
	a, err := s.ask(ctx, request{Op: opOpen})
	if err != nil {
		return nil, nil, err
	}
	if s.machine = &a.Machine; !a.Machine.Sandbox.Isolated {
		c.Note("warning: the workers have no sandbox, so agents and checks can read and change all that they can")
	}
	return s, a.Canaries, nil
}

func pathsOf(h *sandbox.Host) []*[]string { return []*[]string{&h.Mounts, &h.Hidden, &h.Forbidden} }

// write gives a request an ID and the terms of the start, and puts its layers in the store.
func (s *site) write(ctx context.Context, q *request) (*letter, error) {
	q.ID, q.Brief, q.Machine, q.Programs = newID(), s.brief, s.machine, nil
	for name := range s.programs.Range {
		q.Programs = append(q.Programs, name.(string))
	}
	l := &letter{Body: encode(q)}
	return l, s.ferry.send(ctx, l, s.Host.Inputs)
}

// backOff waits before a request that has been declined so often is sent again.
func backOff(ctx context.Context, declined int) bool {
	return pause.For(ctx, min(time.Duration(declined)*30*time.Millisecond, 2*time.Second))
}

// turnsEach is how many requests for each worker it takes until all have had one: each waits for several at once.
const turnsEach = 12

// ask has some worker answer a request, and fetches the layers that it has made.
func (s *site) ask(ctx context.Context, q request) (*answer, error) {
	lane, opening := workLane, q.Op == opOpen || q.Op == opImage || q.Op == opConditions
	if opening || q.Op == opFinds {
		lane = quickLane
	}
	// Until a worker has agreed to the terms, there may be none that will. The queue does not go round them in turn.
	unwilling, reasons := map[string]bool{}, map[string]error{}
	lastNew, repeated := time.Now(), 0
	for declined := 1; ; declined++ {
		l, err := s.write(ctx, &q)
		if err != nil {
			return nil, err
		}
		a, err := s.call(ctx, lane, &q, l, s.Notary)
		if err == nil && q.Op == opOpen && a.Declined == nil { // an image's name may stand for another on some worker
			a.Declined = problemOf(s.KeepsImage(a.Machine.Sandbox.Image), nil)
		}
		switch {
		case err != nil:
			return nil, err
		case a.Declined == nil && a.Failed != nil:
			return nil, a.Failed.err()
		case a.Declined == nil:
			return a, s.ferry.receive(ctx, &a.letter, s.Host.Inputs)
		case !opening:
			if s.noteOnce("warning: " + a.refusal().Error()); !backOff(ctx, declined) {
				return nil, ctx.Err()
			}
			continue
		case !unwilling[a.Worker]:
			unwilling[a.Worker], reasons[a.Declined.Text] = true, a.refusal()
			lastNew, repeated = time.Now(), 0
		}
		// Some of them may have gone. Time alone does not show that, since a busy queue is slow.
		repeated++
		if len(unwilling) >= s.workers || repeated > turnsEach*s.workers && time.Since(lastNew) > min(greetingWait, s.Silence) {
			return nil, errors.Join(slices.Collect(maps.Values(reasons))...)
		}
		if !backOff(ctx, 1) {
			return nil, ctx.Err()
		}
	}
}

// Image asks once for each name, so that the tasks which share one share a digest.
func (s *site) Image(ctx context.Context, task *evidence.Task) (string, error) {
	ask, _ := s.images.LoadOrStore([2]string{task.Image.Name, task.ImageDigest}, sync.OnceValues(func() (*answer, error) {
		return s.ask(ctx, request{Op: opImage, Task: task})
	}))
	a, err := ask.(func() (*answer, error))()
	if err != nil {
		return "", err
	}
	return a.Image, nil
}

// A setting is what conditions depend on.
type setting struct {
	arm   string
	probe trial.Probe
	image string // a hash of the task's, or empty
}

func (s *site) Conditions(ctx context.Context, arm *evidence.Arm, probe trial.Probe) (evidence.Conditions, error) {
	return s.conditionsOf(ctx, &evidence.Task{}, arm, probe)
}

func (s *site) conditionsOf(ctx context.Context, task *evidence.Task, arm *evidence.Arm, probe trial.Probe) (evidence.Conditions, error) {
	key, q := setting{arm: arm.ID, probe: probe}, request{Op: opConditions, Arm: arm, Probe: probe}
	if task.Image != nil {
		key.image, q.Task = evidence.Hash(task.Image, task.ImageDigest), task
	}
	if c, ok := s.conditions.Load(key); ok {
		return c.(evidence.Conditions), nil
	}
	// Arms with the same agent must have the same version of it, though two workers were to answer for them.
	turn, _ := s.turns.LoadOrStore(key.image, &sync.Mutex{})
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	for other, c := range s.conditions.Range {
		if other := other.(setting); other == key {
			return c.(evidence.Conditions), nil
		} else if other.image == key.image && s.Plan.Arm(other.arm).Agent == arm.Agent {
			q.Conditions = new(c.(evidence.Conditions))
		}
	}
	a, err := s.ask(ctx, q)
	if err != nil {
		return evidence.Conditions{}, err
	}
	s.conditions.Store(key, a.Conditions)
	return a.Conditions, nil
}

func (s *site) Finds(ctx context.Context, name string) (bool, error) {
	name = s.Host.Secrets.Text(name)
	ask, _ := s.found.LoadOrStore(name, sync.OnceValues(func() (*answer, error) { return s.ask(ctx, request{Op: opFinds, Name: name}) }))
	a, err := ask.(func() (*answer, error))()
	if err != nil || !a.Found {
		return false, err
	}
	s.programs.Store(name, true)
	return true, nil
}

func (s *site) Toolchains() []string {
	return []string{s.machine.Platform, s.machine.Sandbox.Image, s.machine.Toolchains}
}

func (s *site) Scaffold(ctx context.Context, arm *evidence.Arm) ([]evidence.Placed, error) {
	if arm.Stack == nil {
		return nil, nil
	}
	for _, program := range arm.Stack.Needs {
		if _, err := s.Finds(ctx, program); err != nil { // the scaffold reports one that is missing
			return nil, err
		}
	}
	start, err := s.setUp(ctx, request{Op: opScaffold, Arm: arm})
	return start.Layers, err
}

func (s *site) Start(ctx context.Context, task *evidence.Task, arm *evidence.Arm) (trial.Start, error) {
	return s.setUp(ctx, request{Op: opStart, Task: task, Arm: arm})
}

func (s *site) Prepare(ctx context.Context, task *evidence.Task, arm *evidence.Arm, start trial.Start) (trial.Start, error) {
	if arm.Prepare == nil {
		return start, nil
	}
	return s.setUp(ctx, request{Op: opPrepare, Task: task, Arm: arm, Start: start})
}

// setUp has workers go through the steps of a set-up. A worker stops at the first whose result it has not been given,
// so each step runs once in the whole fleet, and all arms start from the same result of it.
func (s *site) setUp(ctx context.Context, q request) (trial.Start, error) {
	for q.Made = map[string]json.RawMessage{}; ; {
		a, err := s.ask(ctx, q)
		if err != nil {
			return trial.Start{}, err
		}
		if a.Needs == "" {
			return a.Start, nil
		}
		if q.Made[a.Needs] != nil || trial.Lasts(a.Needs) && !isDigest(a.Needs) {
			return trial.Start{}, fmt.Errorf("worker %s asks for a step that there cannot be", a.Worker)
		}
		step, _ := s.made.LoadOrStore(a.Needs, sync.OnceValues(func() (json.RawMessage, error) { return s.step(ctx, q, a.Needs) }))
		made, err := step.(func() (json.RawMessage, error))()
		if q.Made[a.Needs] = made; err != nil {
			return trial.Start{}, err
		}
	}
}

// step returns the result of a step from the run's inputs, or else from a worker.
func (s *site) step(ctx context.Context, q request, key string) (json.RawMessage, error) {
	if kept, ok := s.Host.Inputs.Prepared(key); ok && trial.Lasts(key) {
		return encode(kept), nil
	}
	q.Make = key
	a, err := s.ask(ctx, q)
	if err != nil {
		return nil, err
	}
	for _, what := range a.Ran {
		s.Note(fmt.Sprintf("%s ran %s", a.Worker, what))
	}
	var made evidence.Prepared
	if json.Unmarshal(a.Made, &made) != nil {
		return nil, errors.New("two workers do not agree on the steps of a set-up")
	}
	if !trial.Lasts(key) {
		return a.Made, nil
	}
	return encode(made), s.Host.Inputs.KeepPrepared(key, made)
}

func (s *site) GradeUntouched(ctx context.Context, task *evidence.Task, layers []evidence.Placed, text *string) (evidence.Grade, error) {
	return s.grade(ctx, request{Op: opUntouched, Task: task, Start: trial.Start{Layers: layers}, Answer: text})
}

func (s *site) GradeReference(ctx context.Context, task *evidence.Task, limits experiment.Limits, layers []evidence.Placed) (evidence.Grade, error) {
	return s.grade(ctx, request{Op: opReference, Task: task, Start: trial.Start{Layers: layers}, Limits: limits})
}

func (s *site) grade(ctx context.Context, q request) (evidence.Grade, error) {
	a, err := s.ask(ctx, q)
	if err != nil {
		return evidence.Grade{}, err
	}
	return a.Grade, nil
}

// Regrade adds a worker's grade to a trial. In a signed run the client then signs it, and names that worker too: a worker
// signs no bundle that it has not made.
func (s *site) Regrade(ctx context.Context, task *evidence.Task, arm *evidence.Arm, t *evidence.Trial) error {
	b, err := putTrial(ctx, s.Store, t, s.Host.Scratch)
	if err != nil {
		return err
	}
	a, err := s.ask(ctx, request{Op: opRegrade, Task: task, Arm: arm, Trial: b, Start: trial.Start{Layers: t.Layers}})
	if err != nil {
		return err
	}
	if s.Notary != nil && !slices.Contains(t.Observers, a.signer) {
		t.Observers = append(slices.Clip(t.Observers), a.signer)
	}
	return t.AddGrade(a.Grade, s.Host.Secrets)
}

func (s *site) Close() error { return nil }
