package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// noneOut refuses a run that has attempts out with a fleet. To go on without them would lose their spend, and let the
// user choose between two results.
func noneOut(run *evidence.Run) error {
	tickets, err := run.Tickets()
	if err == nil && len(tickets) > 0 {
		err = hint.With(fmt.Errorf("%s has %d trials out with a fleet", run.Dir, len(tickets)), "resume it with the `ablate-fleet run` that began it")
	}
	return err
}

// redeem waits for the attempts that the last process left with the fleet, and commits them as it would have.
func (r *runner) redeem(ctx context.Context) error {
	if r.Fleet == nil {
		return noneOut(r.run)
	}
	tickets, err := r.run.Tickets()
	if err != nil || len(tickets) == 0 {
		return err
	}
	r.Progress.Note(fmt.Sprintf("collecting %d trials that were left with the fleet", len(tickets)))
	if r.Key != nil {
		defer r.signing.signer.Continue()()
	}
	if err := r.run.Save(); err != nil { // so that a crash loses none that is signed
		return err
	}
	p, tabs, err := openPurse(r.run, r.draft.Budget, tickets)
	if err != nil {
		return err
	}
	defer p.ledger.Close()
	errs := make([]error, len(tickets))
	var all sync.WaitGroup
	for i, ticket := range tickets {
		all.Go(func() {
			t, err := r.Fleet.Redeem(ctx, Redemption{ticket, r.run, tabs[ticket.ID], r.signing.signer})
			if errs[i] = err; t != nil {
				errs[i] = errors.Join(err, r.run.Commit(t))
			}
		})
	}
	all.Wait()
	for _, err := range errs {
		if err != nil {
			return err // the others are mostly the same
		}
	}
	return errors.Join(r.run.Save(), ctx.Err())
}
