package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/pause"
	"github.com/ablate/ablate/internal/wire"
)

// The most attempts at one request. Without advice from the provider, they take four seconds when it is broken and
// two minutes when it is limiting the rate, which outlasts any limit by the minute.
const (
	attemptsWhenBroken  = 5
	attemptsWhenLimited = 8
)

// generate gets the agent a reply, trying again for as long as the agent has seen nothing and there is hope.
func (c *call) generate(waiting context.Context) result {
	for n := 1; ; n++ {
		settle, r := c.clear(waiting)
		if settle == nil {
			return r
		}
		mark := c.g.meter.clock.elapsed()
		a := c.attempt()
		r = c.assess(a)
		if r.failure != nil && r.failure.Kind != Limit {
			c.x.Waited += c.g.meter.clock.rewind(mark).Seconds()
		}
		usage, estimated := a.cost(c.x)
		if r.failure == nil {
			r.tokens = usage.Total()
		}
		if err := settle(c.g.charge(c.x.Model, usage, estimated)); err != nil {
			c.g.meter.halt(unrecorded(fmt.Errorf("cannot record what a request cost: %w", err)))
		}

		if wait, most := c.backOff(a, r, n); n < most {
			if !c.offClock(func() bool { return pause.For(waiting, wait) }) {
				return c.interrupted()
			}
			continue
		} else if most > 0 {
			r.failure, r.final = fault("gave up after %d attempts: %w", n, r.failure.Err), true
		}
		c.conclude(a, r)
		return r
	}
}

// clear waits until the throttle and the budget let a request go. Without a way to settle, the request is over.
func (c *call) clear(waiting context.Context) (settle func(Charge) error, r result) {
	g := c.g
	for {
		wait := g.config.Throttle.take(c.route.name)
		if wait == 0 {
			break
		}
		if !c.offClock(func() bool { return pause.For(waiting, wait) }) {
			return nil, c.interrupted()
		}
	}
	if g.config.Budget == nil {
		return func(Charge) error { return nil }, result{}
	}
	var err error
	if c.offClock(func() bool {
		settle, err = g.config.Budget.Reserve(waiting, g.charge(c.x.Model, ceiling(c.x), true))
		return err == nil
	}) {
		return settle, result{}
	}
	switch {
	case errors.Is(err, ErrBudget):
		g.meter.halt(&Stop{Kind: OutOfBudget, Reason: evidence.ReasonBudget, Err: err})
	case waiting.Err() != nil && errors.Is(err, waiting.Err()):
		return nil, c.interrupted()
	default:
		g.meter.halt(unrecorded(fmt.Errorf("cannot reserve budget for a request to the model %q: %w", c.x.Model, err)))
	}
	c.turnAway()
	return nil, result{}
}

func (c *call) offClock(wait func() bool) bool {
	defer c.g.meter.clock.pause()()
	start := time.Now()
	ok := wait()
	c.x.Waited += time.Since(start).Seconds()
	return ok
}

// interrupted ends a request that was still being held back. An agent whose own timeout ran out here is not to blame.
func (c *call) interrupted() result {
	c.turnAway()
	return result{failure: fault("the agent gave up while its request to %s was held back", c.route.name), failedAt: time.Now()}
}

// assess says what an attempt would mean if it were the last.
func (c *call) assess(a *attempt) result {
	r := result{failedAt: a.failedAt}
	var untrusted *tls.CertificateVerificationError
	switch name := c.route.name; {
	case a.refusal != nil:
		r.failure = c.route.judge(a.refusal, a.header, c.x.Model)
		r.final = r.failure.Kind == Quota || r.failure.Kind == Fatal
	case a.err == nil:
		r.answered = true
	case errors.Is(a.err, errHungUp) && a.silence < c.g.around.patience:
	case errors.Is(a.err, errHungUp):
		r.failure = fault("the agent gave up after %s had been silent for %v", name, a.silence.Round(time.Second))
	case errors.As(a.err, &untrusted):
		err := fmt.Errorf("cannot trust %s: %w", name, a.err)
		r.failure, r.final = fatal(hint.With(err, "if it has a private certificate authority, name that in SSL_CERT_FILE")), true
	default:
		r.failure = fault("%s failed: %w", name, a.err)
	}
	return r
}

// backOff slows the run after a rate limit. For a failure that another attempt might get past, it says how long to
// wait beyond what the throttle will, and how many attempts are allowed; for anything else, none are.
func (c *call) backOff(a *attempt, r result, n int) (wait time.Duration, most int) {
	if r.answered {
		c.g.config.Throttle.ease(c.route.name)
	}
	if r.failure == nil || r.failure.Kind != Fault {
		return 0, 0
	}
	wait, advised := retryAfter(a.refusal, a.header)
	backoff := c.g.around.backoff << (n - 1)
	if !advised {
		wait = backoff
	}
	most = attemptsWhenBroken
	if a.refusal != nil && isRateLimit(a.refusal) {
		if !advised {
			wait = min(4*backoff, time.Minute)
		}
		c.g.config.Throttle.slow(c.route.name, min(wait, longestWait))
		wait, most = 0, attemptsWhenLimited
	}
	if !a.repeatable() {
		return 0, 0
	}
	return wait, most
}

// conclude gives the agent the last attempt's answer, unless it has had it, and notes the outcome in the exchange.
func (c *call) conclude(a *attempt, r result) {
	switch {
	case a.relayed:
	case a.refusal != nil:
		if r.final {
			a.header.Set("X-Should-Retry", "false")
		}
		c.respond(a.refusal.Status, a.header, a.body)
	case errors.Is(a.err, errHungUp):
		c.x.Status, c.sever = statusHungUp, true
	default:
		c.refuse(http.StatusBadGateway, "%s failed: %v", c.route.name, a.err)
	}
	c.x.Reply = a.outcome.Reply
	if r.answered {
		return
	}
	// The usage of what was not answered is the run's to pay, and must not be summed as the trial's.
	c.x.Reply.Usage = nil
	switch {
	case r.failure != nil:
		c.x.Failure = r.failure.Err.Error()
	case a.refusal != nil:
		c.x.Failure = a.refusal.Error()
	case a.err != nil:
		c.x.Failure = a.err.Error()
	}
}

// count passes on a request that is free and no turn. Its failure is nobody's: many servers lack the endpoint, and
// agents fall back on an estimate of their own.
func (c *call) count() {
	mark := c.g.meter.clock.elapsed()
	a := c.attempt()
	if a.refusal != nil || a.err != nil && !errors.Is(a.err, errHungUp) {
		c.x.Waited += c.g.meter.clock.rewind(mark).Seconds()
	}
	c.conclude(a, result{})
}

// repeatable reports whether the agent has seen nothing yet, is still there, and has not already waited minutes.
func (a *attempt) repeatable() bool {
	if a.refusal != nil {
		return isTransient(a.refusal.Status)
	}
	return !a.relayed && !errors.Is(a.err, errHungUp) && !errors.Is(a.err, errSilent) && !errors.Is(a.err, wire.ErrMalformed)
}

// cost says what the provider may bill for an attempt.
func (a *attempt) cost(x *wire.Exchange) (usage wire.Usage, estimated bool) {
	switch o := a.outcome; {
	case o.Reply.Usage != nil:
		return *o.Reply.Usage, false
	case a.refusal != nil && o.Floor.Total() == 0 && o.Generated == 0, !a.sent.Load() && a.header == nil:
		return wire.Usage{}, false
	case a.repeatable():
		// The connection broke after the request had gone, perhaps before anyone read it.
		return wire.Usage{Input: ceiling(x).Input}, true
	}
	return guess(x, a.outcome), true
}
