package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/trial"
)

const (
	// lookEvery is how often a client reads the account of an attempt in progress.
	lookEvery = 5 * time.Second
	// After so many workers have failed to begin a trial, none will.
	falseStarts = 10
)

// An attempt is a trial that is out with the fleet.
type attempt struct {
	*Client
	evidence.Ticket
	tab     *runner.Tab
	notary  *attest.Notary
	inputs  evidence.Store
	staging string
}

// Run implements [runner.Site]. The queue hands a trial out once: to try it again is for the runner, which keeps each
// attempt.
func (s *site) Run(ctx context.Context, spec trial.Spec, budget gateway.Budget) (*evidence.Trial, *gateway.Stop, error) {
	conditions, err := s.conditionsOf(ctx, &spec.Task, &spec.Arm, spec.Probe)
	if err != nil {
		return nil, nil, err
	}
	q := request{Op: opRun, Spec: &spec, Conditions: &conditions}
	if spec.Probe != trial.NoProbe {
		a, err := s.ask(ctx, q)
		if err != nil {
			return nil, nil, err
		}
		t, err := getTrial(ctx, s.Store, a.Trial, s.Host.Scratch)
		return t, a.Stop.stop(), err
	}
	if spec.Arm.Replay != "" {
		// Without a recording the trial departs, as it would here.
		if recording, err := s.Host.Recording(spec.Slot); err == nil && recording != nil {
			if q.Trial, err = putTrial(ctx, s.Store, recording, s.Host.Scratch); err != nil {
				return nil, nil, err
			}
		}
	}
	for sent, failed := 1, 0; ; sent++ {
		t, stop, err := s.send(ctx, q, budget.(runner.Lease))
		if errors.Is(err, ErrNoResult) {
			if failed++; failed == falseStarts {
				return nil, nil, hint.With(err, seeWorkers)
			}
			if ctx.Err() == nil {
				s.noteOnce("warning: a trial has not begun, and is sent again: " + err.Error())
			}
		} else if t != nil || err != nil {
			return t, stop, err
		}
		if !backOff(ctx, sent) {
			return nil, nil, ctx.Err()
		}
	}
}

func (s *site) send(ctx context.Context, q request, lease runner.Lease) (*evidence.Trial, *gateway.Stop, error) {
	l, err := s.write(ctx, &q)
	if err != nil {
		return nil, nil, err
	}
	spec := q.Spec
	x := &attempt{Client: s.Client, tab: lease.Tab(q.ID), notary: s.Notary, inputs: s.Host.Inputs, staging: s.Host.Staging}
	x.ID, x.Seal = q.ID, evidence.Seal{
		Run: spec.Run, Slot: spec.Slot, Attempt: spec.Attempt, TaskHash: spec.Task.In(&spec.Arm).Hash, ArmHash: spec.Arm.Hash,
		Parent: cmp.Or(spec.Inheritance, &trial.Inheritance{}).Parent, Conditions: *q.Conditions, Started: time.Now().UTC(),
	}
	if x.Request, err = putBytes(ctx, s.Store, encode(l)); err != nil {
		return nil, nil, err
	}
	if err := x.Keep(x.staging); err != nil {
		return nil, nil, err
	}
	// Once there is a ticket, an interruption has to find the call there to be cancelled.
	if err := s.Queue.Start(context.WithoutCancel(ctx), Call{ID: x.ID, Lane: workLane, Input: x.Request, Silence: s.Silence, Attempts: 1}); err != nil {
		return nil, nil, err
	}
	return x.collect(ctx, true)
}

// Redeem implements [runner.Fleet].
func (c *Client) Redeem(ctx context.Context, r runner.Redemption) (*evidence.Trial, error) {
	x := &attempt{c, r.Ticket, r.Tab, r.Notary, r.Run.Inputs(), r.Run.Staging()}
	// In another store, all would look lost and be paid for again.
	if has, err := c.Store.Has(ctx, blobName(x.Request)); err != nil || !has {
		return nil, cmp.Or(err, hint.With(fmt.Errorf("the store %s is not the one to which the run's trials went", c.Store),
			"give the same --store; if that is gone, remove %s, and those trials are run again", r.Run.TicketFolder()))
	}
	// The last process may have died between taking the bundle and tearing up the ticket.
	t, stop, err := x.collect(ctx, r.Run.Attempts(x.Seal.Slot)+1 == x.Seal.Attempt)
	switch {
	case errors.Is(err, ErrNoResult):
		return nil, nil
	case err == nil && stop != nil && errors.Is(stop.Err, errUnsound): // any other cause shows again, if it lasts
		return t, stop.Err
	}
	return t, err
}

// collect waits for the attempt and enters its spend. If it is wanted and has begun, it returns a trial: the worker's, or
// one that says why there is none. An error that wraps ErrNoResult says that it never began. The ticket stays only
// where a resume might learn more.
func (x *attempt) collect(ctx context.Context, wanted bool) (t *evidence.Trial, stop *gateway.Stop, err error) {
	defer x.tab.Close()
	leave, err := x.bank.admit(x)
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	a, err := x.await(ctx)
	// It is paid for, so it is fetched even if the run is being interrupted.
	if ctx = context.WithoutCancel(ctx); err == nil && a.Done && a.Failed == nil && wanted {
		t, err = x.take(ctx, a)
	}
	switch {
	case err != nil && !errors.Is(err, errUnsound) && !errors.Is(err, ErrNoResult):
		return nil, nil, err
	case !wanted:
		err = nil
	case errors.Is(err, errUnsound):
		stop = &gateway.Stop{Kind: gateway.Fatal, Err: fmt.Errorf("trial %s: %w", x.Seal.Slot, err)}
		t, err = x.writeOff(err)
	case err != nil && a != nil:
		t, err = x.writeOff(fmt.Errorf("worker %s was lost: %w", a.Worker, err))
	case err != nil: // it never began
	case a.Declined != nil:
		x.noteOnce("warning: " + a.refusal().Error())
	case a.Failed != nil:
		err = fmt.Errorf("on worker %s: %w", a.Worker, a.Failed.err())
	default:
		if stop = a.Stop.stop(); stop != nil && stop.Kind == gateway.Fatal { // such as a key that only it has
			stop.Err = fmt.Errorf("on worker %s: %w", a.Worker, stop.Err)
		}
	}
	return t, stop, cmp.Or(x.Tear(x.staging), err)
}

// await returns the attempt's answer. With an error that wraps ErrNoResult, it returns the account, if there is one.
func (x *attempt) await(ctx context.Context) (*answer, error) {
	interrupted := ctx.Done()
	ctx, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	var result string
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = x.Queue.Wait(ctx, x.ID)
		ended <- err
	}()
	for ticks, sent := time.Tick(lookEvery), time.Now().Unix(); ; {
		select {
		case <-interrupted:
			interrupted = nil
			cancelCall(ctx, x.Queue, x.ID)
			defer time.AfterFunc(x.Silence+lookEvery, giveUp).Stop()
		case <-ticks:
			switch a, _ := x.look(ctx); { // an error shows at the end, if it lasts
			case a != nil && a.Done:
				return a, nil
			case a != nil:
				x.heard.Store(time.Now().Unix())
			case time.Since(time.Unix(max(sent, x.heard.Load()), 0)) > x.Silence+lookEvery:
				x.noteOnce("waiting for a free worker")
			}
		case err := <-ended:
			x.heard.Store(time.Now().Unix())
			return x.conclude(ctx, result, err)
		}
	}
}

func (x *attempt) conclude(ctx context.Context, result string, failure error) (*answer, error) {
	if failure != nil && !errors.Is(failure, ErrNoResult) {
		return nil, failure
	}
	if failure != nil {
		// The worker may have finished, and been lost before the queue heard of it.
		a, err := x.look(ctx)
		if err != nil || a != nil && a.Done {
			return a, err
		}
		return a, failure
	}
	data, err := getBytes(ctx, x.Store, result)
	if err != nil {
		return nil, err
	}
	a, err := x.enter(data)
	if err == nil && !a.Done && a.Declined == nil {
		err = unsound("the answer of worker %s is unfinished", a.Worker)
	}
	if err == nil && a.Declined != nil {
		// A refusal is not signed, so it must not stand in for a trial that has begun.
		if begun, err := x.look(ctx); err != nil || begun != nil {
			return nil, cmp.Or(err, unsound("it was declined after worker %s had begun it", cmp.Or(begun, a).Worker))
		}
	}
	return a, err
}

// look enters what the attempt's account shows. It returns nil if there is none.
func (x *attempt) look(ctx context.Context) (*answer, error) {
	data, err := getNamed(ctx, x.Store, accountName(x.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return x.enter(data)
}

func (x *attempt) enter(data []byte) (*answer, error) {
	a, err := readAnswer(data, x.Request, x.notary)
	if err != nil {
		return nil, err
	}
	for i, s := range a.Requests {
		if !plausible(s.Estimate) || s.Actual != nil && !plausible(*s.Actual) {
			return nil, unsound("the account of worker %s has a cost below nothing", a.Worker)
		}
		if !s.Cleared && s.Actual == nil {
			continue
		}
		if err := x.tab.Enter(i+1, s.Estimate, s.Actual); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func plausible(c gateway.Charge) bool { return c.Tokens >= 0 && (c.USD == nil || *c.USD >= 0) }

// take puts a worker's bundle in the staging folder. A resume would adopt it from there, so it is checked first.
func (x *attempt) take(ctx context.Context, a *answer) (*evidence.Trial, error) {
	t, err := getTrial(ctx, x.Store, a.Trial, filepath.Join(x.staging, "incoming"))
	if err != nil {
		return nil, fmt.Errorf("the bundle of worker %s: %w", a.Worker, err)
	}
	defer os.RemoveAll(t.Dir) // unless it has moved
	if err := x.check(ctx, t, a); err != nil {
		return nil, fmt.Errorf("the bundle of worker %s: %w", a.Worker, err)
	}
	staged := filepath.Join(x.staging, x.ID)
	if err := errors.Join(os.RemoveAll(staged), os.Rename(t.Dir, staged)); err != nil {
		return nil, err
	}
	t.Dir = staged
	return t, nil
}

func (x *attempt) check(ctx context.Context, t *evidence.Trial, a *answer) error {
	identity := func(s *evidence.Seal) string {
		return evidence.Hash(s.Run, s.Slot, s.Attempt, s.TaskHash, s.ArmHash, s.Parent, s.Imported, s.Conditions)
	}
	if identity(&t.Seal) != identity(&x.Seal) {
		return unsound("it is not the trial that was asked for")
	}
	for _, layer := range t.AllLayers() {
		size, sent := a.letter.Layers[layer]
		if !sent {
			return unsound("it names the layer %.80q, which did not come with it", layer)
		}
		if err := x.ferry.fetch(ctx, layer, size, x.inputs); err != nil {
			return err
		}
	}
	if x.notary != nil {
		if err := x.notary.Accept(t, a.signer); err != nil {
			return unsound("%w", err)
		}
	}
	return nil
}

// writeOff records an attempt of which nothing is left but its spend.
func (x *attempt) writeOff(cause error) (*evidence.Trial, error) {
	record, err := evidence.NewRecorder(x.staging, nil)
	if err != nil {
		return nil, err
	}
	seal, p := x.Seal, problemOf(cause, nil)
	seal.Ending = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonWorker, Detail: p.Text, Hints: p.Hints}
	record.Event(evidence.Event{Source: evidence.FromHarness, Type: evidence.EventEnd, Detail: seal.Reason})
	t, err := record.Seal(seal)
	if err == nil && x.notary != nil {
		err = t.SignWith(x.notary)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}
