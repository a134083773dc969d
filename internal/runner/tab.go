package runner

import (
	"context"
	"errors"
	"sync"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
)

// A Tab is the lease of an attempt on another machine. Its requests have numbers, so that news of one may come twice,
// late, or to a later process, and count once. It is safe for concurrent use.
type Tab struct {
	lease  Lease
	ticket string

	mu       sync.Mutex
	requests map[int]*drawing
	closed   bool
}

// A drawing is one request on a tab.
type drawing struct {
	entry    int // in the ledger
	estimate gateway.Charge
	flight   *amount // nil once it has landed
}

// Tab returns the lease as one that the holder of a ticket draws on.
func (l Lease) Tab(ticket string) *Tab {
	return &Tab{lease: l, ticket: ticket, requests: map[int]*drawing{}}
}

// openPurse opens a locked run's purse, with a tab for each ticket as the last process left it.
func openPurse(run *evidence.Run, budget experiment.Budget, tickets []evidence.Ticket) (*purse, map[string]*Tab, error) {
	ledger, spent, entries, err := run.OpenLedger(tickets...)
	if err != nil {
		return nil, nil, err
	}
	p := &purse{budget: budget, ledger: ledger, spent: spent, flights: map[*amount]bool{}, settled: make(chan struct{})}
	tabs := map[string]*Tab{}
	for _, t := range tickets {
		tabs[t.ID] = Lease{p, t.Seal.Slot, t.Seal.Attempt}.Tab(t.ID)
	}
	for _, e := range entries {
		d := &drawing{entry: e.ID, estimate: *e.Reserved}
		if tabs[e.Ticket].requests[e.Request] = d; e.Settled == nil {
			d.flight = new(amountOf(d.estimate))
			p.flights[d.flight] = true
		} else if e.Settled.Tokens > 0 {
			p.saw(*e.Settled)
		}
	}
	return p, tabs, nil
}

// Reserve waits until the budget has room for a request, as [gateway.Budget] does.
func (t *Tab) Reserve(ctx context.Context, request int, estimate gateway.Charge) error {
	t.mu.Lock()
	known := t.requests[request] != nil
	t.mu.Unlock()
	if known {
		return nil
	}
	flight, err := t.lease.board(ctx, estimate)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.draw(request, estimate, flight)
}

// draw enters a request that has its place among the flights. The caller holds the lock.
func (t *Tab) draw(request int, estimate gateway.Charge, flight *amount) (err error) {
	if t.closed {
		err = errors.New("the attempt is over")
	} else if t.requests[request] == nil {
		d := &drawing{estimate: estimate, flight: flight}
		d.entry, err = t.lease.ledger.Reserve(evidence.LedgerEntry{
			Slot: &t.lease.slot, Attempt: t.lease.attempt, Ticket: t.ticket, Request: request, Reserved: &estimate,
		})
		if err == nil {
			t.requests[request] = d
			return nil
		}
	}
	t.lease.land(flight, gateway.Charge{})
	return err
}

// Enter records a request that has been sent, with its cost if that is known.
func (t *Tab) Enter(request int, estimate gateway.Charge, actual *gateway.Charge) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil
	}
	if t.requests[request] == nil {
		if err := t.draw(request, estimate, new(amountOf(estimate))); err != nil {
			return err
		}
	}
	d := t.requests[request]
	if actual == nil || d.flight == nil {
		return nil
	}
	t.lease.land(d.flight, *actual)
	d.flight = nil
	return t.lease.ledger.Settle(d.entry, *actual)
}

// Close ends the tab. A request whose cost is not known stands at its estimate, as in the ledger.
func (t *Tab) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for _, d := range t.requests {
		if d.flight != nil {
			d.estimate.Estimated = true
			t.lease.abandon(d.flight, d.estimate)
			d.flight = nil
		}
	}
}
