package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
)

// A purse holds a run to its budget. A request is let through while what was spent, and what the requests in
// flight may cost, is under the budget. So however many trials run at once, the run passes it by about one request.
type purse struct {
	budget experiment.Budget
	ledger *evidence.Ledger

	mu      sync.Mutex
	spent   evidence.Tally
	flights map[*amount]bool
	largest *amount       // of one request; nil until the first is settled
	settled chan struct{} // closed, and replaced, whenever one is
}

type amount struct {
	tokens  int64
	dollars float64
}

func amountOf(c gateway.Charge) amount {
	if c.USD == nil {
		return amount{tokens: c.Tokens}
	}
	return amount{c.Tokens, *c.USD}
}

func (a amount) atLeast(b amount) amount {
	return amount{max(a.tokens, b.tokens), max(a.dollars, b.dollars)}
}

func exhausted(b experiment.Budget, spent evidence.Tally) bool {
	return b.Tokens > 0 && spent.Tokens >= b.Tokens || b.USD > 0 && spent.Dollars >= b.USD
}

func (p *purse) tally() evidence.Tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.spent
}

// check returns an error once the budget is spent.
func (p *purse) check() error {
	if spent := p.tally(); exhausted(p.budget, spent) {
		amount := fmt.Sprintf("%d tokens", spent.Tokens)
		if p.budget.USD > 0 {
			amount += fmt.Sprintf(", $%.2f", spent.Dollars)
		}
		return hint.With(fmt.Errorf("%w (%s)", gateway.ErrBudget, amount), "to go on, raise the budget in the experiment")
	}
	return nil
}

// hasRoom reports whether another request may join those in flight. The caller holds the lock.
func (p *purse) hasRoom() bool {
	if p.budget == (experiment.Budget{}) {
		return true
	}
	if len(p.flights) > 0 && p.largest == nil {
		return false // until one has been seen, an estimate may be far off
	}
	expected := p.spent
	for estimate := range p.flights {
		most := estimate.atLeast(*p.largest)
		expected.Tokens, expected.Dollars = expected.Tokens+most.tokens, expected.Dollars+most.dollars
	}
	return !exhausted(p.budget, expected)
}

// A Lease is one attempt's right to draw on the purse.
type Lease struct {
	*purse
	slot    evidence.Slot
	attempt int
}

// Reserve implements gateway.Budget.
func (l Lease) Reserve(ctx context.Context, estimate gateway.Charge) (func(gateway.Charge) error, error) {
	flight, err := l.board(ctx, estimate)
	if err != nil {
		return nil, err
	}
	entry, err := l.ledger.Reserve(evidence.LedgerEntry{Slot: &l.slot, Attempt: l.attempt, Reserved: &estimate})
	if err != nil {
		l.land(flight, gateway.Charge{})
		return nil, err
	}
	return func(actual gateway.Charge) error {
		defer l.land(flight, actual)
		return l.ledger.Settle(entry, actual)
	}, nil
}

// board waits until a request may join those in flight.
func (p *purse) board(ctx context.Context, estimate gateway.Charge) (*amount, error) {
	if p.budget.USD > 0 && estimate.USD == nil {
		return nil, hint.With(errors.New("the agent asked for a model that has no price, so the budget in dollars cannot be held"),
			"add that model, which the trial's events name, to prices; or set the budget in tokens")
	}
	flight := new(amountOf(estimate))
	for {
		if err := p.check(); err != nil {
			return nil, err
		}
		p.mu.Lock()
		room, settled := p.hasRoom(), p.settled
		if room {
			p.flights[flight] = true
		}
		idle := len(p.flights) == 0
		p.mu.Unlock()
		if room {
			return flight, nil
		}
		if idle {
			continue // it ran out just now
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *purse) land(flight *amount, actual gateway.Charge) {
	p.mu.Lock()
	if actual.Tokens > 0 {
		p.saw(actual)
	}
	p.mu.Unlock()
	p.abandon(flight, actual)
}

// saw learns what a request can cost. The caller holds the lock.
func (p *purse) saw(actual gateway.Charge) {
	p.largest = new(amountOf(actual).atLeast(*cmp.Or(p.largest, &amount{})))
}

// abandon ends a flight at a cost from which there is nothing to learn.
func (p *purse) abandon(flight *amount, cost gateway.Charge) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.flights, flight)
	p.spent.Add(cost)
	close(p.settled)
	p.settled = make(chan struct{})
}
