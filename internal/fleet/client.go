package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/hint"
)

const (
	// greetingWait is how long a client waits for the first sign of a worker, if the queue knows of none.
	greetingWait = 10 * time.Second
	// knownWait is that if it knows of one. The call may first be offered, more than once, to a client that has just died.
	knownWait = time.Minute
	// A call that is no trial is handed out again if its worker is lost.
	attempts = 3
)

// A Client is a [runner.Fleet]. Call Greet first, and Close last.
type Client struct {
	Queue   Queue
	Store   Store
	Version string // of ablate
	// Silence is how long a worker may be out of touch before it counts as lost.
	Silence     time.Duration
	Environment func(string) string
	Note        func(string)

	offered map[string]string // the marks of the workers' variables
	workers int               // as many as the queue has seen of late
	ferry   ferry
	bank    bank
	told    sync.Map
	heard   atomic.Int64 // when a worker was last seen at a trial, in Unix seconds
}

// Greet sees that a worker answers, and learns which variables it offers. It returns about how many trials the fleet can
// run at once.
func (c *Client) Greet(ctx context.Context) (jobs int, _ error) {
	c.ferry.store, c.bank.queue = c.Store, c.Queue
	patience := min(greetingWait, c.Silence)
	// A fault of the queue is for the call to report.
	if seen, err := c.Queue.Servers(ctx, quickLane); err == nil && seen > 0 {
		patience = knownWait
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	q := request{ID: newID(), Op: opHello}
	a, err := c.call(waiting, quickLane, &q, &letter{Body: encode(q)}, nil)
	if err != nil && ctx.Err() == nil && waiting.Err() != nil {
		return 0, hint.With(errors.New("no worker answers"), "start one with `ablate-fleet worker`, on the same --temporal, --namespace and --queue")
	} else if err != nil {
		return 0, err
	}
	c.offered = a.Marks
	c.workers, err = c.Queue.Servers(ctx, quickLane)
	return max(c.workers, 1) * max(a.Jobs, 1), err
}

// Close stops answering for the budget.
func (c *Client) Close() { c.bank.close() }

func (c *Client) noteOnce(text string) {
	if _, told := c.told.LoadOrStore(text, true); !told {
		c.Note(text)
	}
}

// call has one worker answer a request that is free to repeat.
func (c *Client) call(ctx context.Context, lane string, q *request, l *letter, notary *attest.Notary) (*answer, error) {
	digest, err := putBytes(ctx, c.Store, encode(l))
	if err != nil {
		return nil, err
	}
	if err := c.Queue.Start(ctx, Call{ID: q.ID, Lane: lane, Input: digest, Silence: c.Silence, Attempts: attempts, Lifetime: 24 * time.Hour}); err != nil {
		return nil, err
	}
	result, err := c.Queue.Wait(ctx, q.ID)
	switch {
	case ctx.Err() != nil:
		cancelCall(ctx, c.Queue, q.ID)
		return nil, ctx.Err()
	case errors.Is(err, ErrNoResult):
		return nil, hint.With(err, seeWorkers)
	case err != nil:
		return nil, err
	}
	data, err := getBytes(ctx, c.Store, result)
	if err != nil {
		return nil, err
	}
	return readAnswer(data, digest, notary)
}

// cancelCall spares a worker what nobody waits for. If it fails, that work is done in vain.
func cancelCall(ctx context.Context, queue Queue, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	_ = queue.Cancel(ctx, id)
}

// readAnswer takes an answer to the request with a digest. In a signed run, all but a refusal must be a trusted worker's.
func readAnswer(data []byte, request string, notary *attest.Notary) (*answer, error) {
	a := &answer{}
	l, err := readLetter(data, a)
	if err != nil {
		return nil, fmt.Errorf("a worker's answer: %w", err)
	}
	if a.Declined != nil {
		return &answer{Worker: a.Worker, Declined: a.Declined}, nil
	}
	if a.letter = l; notary != nil {
		if a.signer, err = notary.CheckAnswer(l.Signature, request, l.Body); err != nil {
			return nil, hint.With(fmt.Errorf("the answer of worker %.80s: %w", a.Worker, unsound("%w", err)), trustIt)
		}
	}
	return a, nil
}

const (
	trustIt    = "start each worker with --sign KEY, and name its public key to the run with --trusted-observer-key"
	seeWorkers = "see that the workers stay up, and that they reach the same --store as the client"
)

// refusal words why a worker did nothing.
func (a *answer) refusal() error {
	return fmt.Errorf("worker %s takes no part in this run: %w", a.Worker, a.Declined.err())
}
