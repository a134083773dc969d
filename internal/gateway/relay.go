package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/ablate/ablate/internal/wire"
)

const (
	maxCapture   = wire.MaxReply // so that an exchange whose reply was too large to read is marked as cut
	maxErrorBody = 64 << 10
)

var errSilent = errors.New("it fell silent")

// An attempt is one sending of a request to the provider. With neither refusal nor err, the agent has a whole reply.
type attempt struct {
	sent    atomic.Bool // the provider may have the request
	header  http.Header // of the response, if there was one
	relayed bool        // the response has gone to the agent, as far as it went
	body    []byte      // of a response that has not

	outcome  wire.Outcome
	refusal  *wire.Error // the provider's own word that there is no reply
	err      error       // any other reason for none
	failedAt time.Time
	silence  time.Duration // of the last wait for the provider
}

// A watch times each wait for the provider. The time that the agent takes to read is not silence.
type watch struct {
	c     *call
	a     *attempt
	limit time.Duration
	alarm *time.Timer
	body  io.Reader
}

func (w *watch) during(wait func()) {
	w.c.g.meter.await(&w.c.flight, true)
	w.alarm.Reset(w.limit)
	wait()
	w.alarm.Stop()
	w.a.silence = w.c.g.meter.await(&w.c.flight, false)
}

func (w *watch) Read(p []byte) (n int, err error) {
	w.during(func() { n, err = w.body.Read(p) })
	return n, err
}

// attempt sends the request once. It passes a response with a good status to the agent as it arrives, and keeps any
// other for the caller to judge.
func (c *call) attempt() *attempt {
	a := &attempt{outcome: wire.Outcome{Err: wire.ErrCut}}
	ctx, cancel := context.WithCancelCause(c.r.Context())
	defer cancel(nil)
	limit := c.g.around.silence
	if !c.x.Parsed.Stream {
		limit *= 3
	}
	w := &watch{c: c, a: a, limit: limit, alarm: time.AfterFunc(limit, func() { cancel(fmt.Errorf("%w for %v", errSilent, limit)) })}
	defer w.alarm.Stop()

	err := c.exchange(ctx, a, w)
	// Whatever broke once the request had been called off, broke because of that.
	if err != nil && ctx.Err() != nil {
		if err = context.Cause(ctx); !errors.Is(err, errSilent) {
			err = errHungUp
		}
	}
	if a.err == nil && a.refusal == nil {
		a.err = err
	}
	if a.failedAt.IsZero() {
		a.failedAt = time.Now()
	}
	return a
}

// exchange returns the error of a connection that broke. What the response itself has wrong, it notes in a.
func (c *call) exchange(ctx context.Context, a *attempt, w *watch) error {
	transport := c.g.around.transport
	if c.route.Handler != nil {
		transport = inProcess{c.route.Handler}
		ctx = wire.WithClaim(ctx, wire.Claim{Thread: c.x.Thread, Side: c.x.Side})
		a.sent.Store(true)
	}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { a.sent.Store(true) }})
	request, err := c.route.request(ctx, c.protocol, c.r, c.x.Request)
	if err != nil {
		return err
	}
	var response *http.Response
	w.during(func() { response, err = transport.RoundTrip(request) }) //nolint:bodyclose // closed below
	secret := newRedactor(c.route.Key, shortestInError)
	if err != nil {
		// The transport quotes a response that is not HTTP.
		if text := secret.text(err.Error()); text != err.Error() {
			return errors.New(text)
		}
		return err
	}
	defer response.Body.Close()

	a.header, w.body = response.Header, response.Body
	for _, values := range a.header {
		for i, v := range values {
			values[i] = secret.text(v)
		}
	}
	body, err := plain(a.header, w)
	if response.StatusCode/100 != 2 {
		// The status says enough, should the body be lost.
		if err == nil {
			a.body, err = io.ReadAll(io.LimitReader(body, maxErrorBody))
		}
		a.body = secret.next(a.body, err == nil && len(a.body) < maxErrorBody)
		a.refusal = wire.ParseError(response.StatusCode, a.body)
		return nil
	}
	if err != nil {
		a.outcome.Err = fmt.Errorf("%w: %w", wire.ErrMalformed, err)
		return a.outcome.Err
	}
	a.relayed = true
	c.begin(response.StatusCode, a.header)
	return c.relay(a, body)
}

// relay passes a response on and reads it on the way.
func (c *call) relay(a *attempt, body io.Reader) error {
	reader := wire.NewReader(c.protocol, c.x.Parsed.Stream)
	broke := c.pass(a, body, reader)
	if c.endpoint == wire.Count {
		c.sever = broke != nil
		return broke
	}
	known := reader.Failed()
	a.outcome = reader.End()
	// When OpenAI routes a request to another model, it may say so only here.
	if served := a.header.Get("Openai-Model"); served != "" && c.protocol.Name() == wire.Responses {
		a.outcome.Reply.Model = served
	}
	err := a.outcome.Err
	switch {
	case err == nil && (broke == nil || reader.Ended() || !c.x.Parsed.Stream || c.r.Context().Err() != nil):
		// Nothing that matters was lost: only the connection's own farewell, or what the agent chose not to wait for.
		return nil
	case errors.As(err, &a.refusal):
		a.refusal.Message = newRedactor(c.route.Key, shortestInError).text(a.refusal.Message)
	case known || broke == nil:
		a.err = err
	}
	if c.sever = broke != nil; broke == nil || errors.Is(broke, errHungUp) {
		return broke
	}
	return fmt.Errorf("%w: %w", wire.ErrCut, broke)
}

// pass copies the body to the agent, the reader and the exchange, and returns an error unless it saw the body's end.
func (c *call) pass(a *attempt, body io.Reader, reader *wire.Reader) error {
	control := http.NewResponseController(c.w)
	if control.Flush() != nil {
		return errHungUp
	}
	secret := newRedactor(c.route.Key, shortestInReply)
	defer c.g.meter.await(&c.flight, false)
	buf := make([]byte, 16<<10)
	for size := int64(0); size < c.g.around.maxResponse; {
		n, err := body.Read(buf)
		size += int64(n)
		piece := secret.next(buf[:n], err == io.EOF)

		// The reader goes first, so that a failure is dated before the agent can answer it with a retry.
		_, _ = reader.Write(piece) // it never fails
		if reader.Idle() {
			c.g.meter.stillSilent(&c.flight, a.silence)
		}
		if reader.Failed() && a.failedAt.IsZero() {
			a.failedAt = time.Now()
		}
		room := min(len(piece), maxCapture-len(c.x.Response))
		c.x.Response, c.x.Cut = append(c.x.Response, piece[:room]...), c.x.Cut || room < len(piece)

		if len(piece) > 0 {
			if _, gone := c.w.Write(piece); gone != nil || control.Flush() != nil {
				return errHungUp
			}
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("it had not ended after %d MiB", c.g.around.maxResponse>>20)
}
