package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/pause"
)

// claimSilence is how soon a claim goes to the next client, if the one that had it has died.
const claimSilence = 5 * time.Second

// An account is an attempt's budget on its worker. Each request is in the store before it is sent, so whoever dies,
// the run learns what was spent.
type account struct {
	*errand
	mu       sync.Mutex // for the answer, and so that the store gets its versions in order
	settling sync.WaitGroup
}

// change writes the account after a change to it.
func (a *account) change(ctx context.Context, change func()) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	data, err := a.seal(ctx)
	if err != nil {
		return err
	}
	return putNamed(ctx, a.Store, accountName(a.q.ID), data)
}

// Reserve implements [gateway.Budget].
func (a *account) Reserve(ctx context.Context, estimate gateway.Charge) (func(gateway.Charge) error, error) {
	a.mu.Lock()
	a.a.Requests = append(a.a.Requests, spending{Estimate: estimate})
	n := len(a.a.Requests)
	a.mu.Unlock()
	settle := func(actual gateway.Charge) error {
		ctx := context.WithoutCancel(ctx)
		// The trial's clock is running, and a slow store must not use up the agent's time.
		a.settling.Go(func() {
			// If either fails, the next version of the account has it, and until then the estimate stands.
			if a.change(ctx, func() { a.a.Requests[n-1].Actual = &actual }) == nil && a.brief.Budgeted {
				go a.Queue.Start(ctx, a.call(claim{Ticket: a.q.ID}, attempts, time.Minute)) //nolint:errcheck // as above
			}
		})
		return nil
	}
	err := a.claim(ctx, n, estimate)
	if err == nil {
		err = a.change(ctx, func() { a.a.Requests[n-1].Cleared = true })
	}
	// The client reads the account for the last time once the attempt counts as lost, so this comes after the writing.
	if err == nil && !a.current(ctx) {
		pause.For(ctx, claimSilence) // for the trial to be ended
		err = errors.New("the attempt has been given up")
	}
	if err != nil {
		_ = settle(gateway.Charge{USD: new(0.0)})
		return nil, cmp.Or(ctx.Err(), err)
	}
	return settle, nil
}

func (a *account) call(c claim, attempts int, lifetime time.Duration) Call {
	return Call{ID: newID(), Lane: budgetLane(a.q.Spec.Run), Input: string(encode(c)), Silence: claimSilence, Attempts: attempts, Lifetime: lifetime}
}

// claim waits until the run's client lets a request through, if the run has a budget.
func (a *account) claim(ctx context.Context, request int, estimate gateway.Charge) error {
	if !a.brief.Budgeted {
		return nil
	}
	call := a.call(claim{a.q.ID, request, estimate}, 0, 24*time.Hour)
	if err := a.Queue.Start(ctx, call); err != nil {
		return err
	}
	refusal, err := a.Queue.Wait(ctx, call.ID)
	if err != nil {
		cancelCall(ctx, a.Queue, call.ID)
	}
	if err != nil || refusal == "" {
		return err
	}
	var p problem
	if err := json.Unmarshal([]byte(refusal), &p); err != nil {
		return err
	}
	return p.err()
}
