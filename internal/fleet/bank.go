package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/pause"
)

// mostClaims bounds the requests that wait for a run's budget at once.
const mostClaims = 10_000

// A bank answers the workers' claims on the budget of one run.
type bank struct {
	queue    Queue
	attempts sync.Map // by ticket

	mu     sync.Mutex
	stop   func()
	cancel func()
}

// admit lets an attempt draw on the budget, until leave is called.
func (b *bank) admit(x *attempt) (leave func(), err error) {
	b.attempts.Store(x.ID, x)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stop == nil {
		open, cancel := context.WithCancel(context.Background())
		b.cancel = cancel
		b.stop, err = b.queue.Serve(budgetLane(x.Seal.Run), mostClaims, func(ctx context.Context, input string, _ func(context.Context) bool) (string, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(open, cancel)()
			return b.answer(ctx, input)
		})
	}
	return func() { b.attempts.Delete(x.ID) }, err
}

// answer returns an error where the claim is to be made again, to this process or the next.
func (b *bank) answer(ctx context.Context, input string) (refusal string, _ error) {
	var c claim
	if err := json.Unmarshal([]byte(input), &c); err != nil || !plausible(c.Estimate) {
		return refuse(errors.New("the claim cannot be read")), nil
	}
	// A claim can come before its attempt is admitted.
	found, ok := b.attempts.Load(c.Ticket)
	for tries := 0; !ok && c.Request > 0 && tries < 500 && pause.For(ctx, 20*time.Millisecond); tries++ {
		found, ok = b.attempts.Load(c.Ticket)
	}
	if !ok {
		return refuse(errors.New("the run no longer waits for this attempt")), ctx.Err()
	}
	x := found.(*attempt)
	if c.Request == 0 {
		_, err := x.look(ctx)
		return "", err
	}
	return refuse(x.tab.Reserve(ctx, c.Request, c.Estimate)), ctx.Err()
}

func refuse(err error) string {
	if err == nil {
		return ""
	}
	return string(encode(problemOf(err, nil)))
}

func (b *bank) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stop != nil {
		b.cancel()
		b.stop()
	}
}
