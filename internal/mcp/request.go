package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/pause"
)

// longest bounds a call that keeps reporting progress, in CallTimeouts.
const longest = 10

// A pending request waits for its answer.
type pending struct {
	id       int64
	method   string
	answer   chan *jsonrpc.Response
	unsent   chan error
	alive    chan struct{}
	noise    chan time.Duration // how long the answer may now take; zero when progress has followed the noise
	noisy    bool               // guarded by the peer's mutex
	progress func(params json.RawMessage)
}

// request returns the server's redacted result. Its error is an answerError, the cause of ctx, or what ended the peer.
// progress, if not nil, asks for reports and is given them; it must not block.
func (p *peer) request(ctx context.Context, method string, params json.RawMessage, progress func(json.RawMessage)) (json.RawMessage, error) {
	if p.life.Err() != nil {
		return nil, context.Cause(p.life)
	}
	c := &pending{
		method: method, progress: func(json.RawMessage) {},
		answer: make(chan *jsonrpc.Response, 1), unsent: make(chan error, 1), alive: make(chan struct{}, 1), noise: make(chan time.Duration, 16),
	}
	if progress != nil {
		c.progress = progress
	}
	p.mu.Lock()
	p.lastID++
	c.id = p.lastID
	p.pending[c.id] = c
	p.mu.Unlock()
	if progress != nil {
		params = with(params, c.id, "_meta", "progressToken") // the agent's sessions may choose the same tokens
	}
	for key, value := range p.meta {
		params = with(params, value, "_meta", key)
	}

	sending, stop := context.WithCancel(context.WithValue(p.life, wantsAnswer{}, true))
	if method == "tools/call" && p.mirrors() {
		sending = context.WithValue(sending, mirrored{}, p.remote.mirrors.headers(params))
	}
	defer func() {
		p.mu.Lock()
		delete(p.pending, c.id)
		p.mu.Unlock()
		time.AfterFunc(time.Second, stop) // a stream that ends by itself leaves its connection fit for reuse
	}()
	id, _ := jsonrpc.MakeID(float64(c.id))
	go func() {
		if err := p.link.Write(sending, &jsonrpc.Request{ID: id, Method: method, Params: params}); err != nil {
			c.unsent <- err
		}
	}()
	return p.await(ctx, c)
}

// mirrors reports whether the server may want arguments repeated in headers.
func (p *peer) mirrors() bool { return p.meta != nil && p.remote != nil }

// maxRounds bounds how often a server may put off one request.
const maxRounds = 100

// complete is request, made again for as long as a server without sessions hands back its state in place of a result.
// The agent's protocol has no such answer, and it would see an empty one.
func (p *peer) complete(ctx context.Context, method string, params json.RawMessage, progress func(json.RawMessage)) (json.RawMessage, error) {
	for round := range maxRounds {
		result, err := p.request(ctx, method, params, progress)
		if err != nil || p.meta == nil || gjson.GetBytes(result, "resultType").Str != "input_required" {
			return result, err
		}
		state := gjson.GetBytes(result, "requestState")
		if len(gjson.GetBytes(result, "inputRequests").Map()) > 0 || !state.Exists() {
			return nil, answerError{&jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "The server asked for input that this client does not give"}}
		}
		params = with(params, json.RawMessage(state.Raw), "requestState")
		if !pause.For(ctx, min(time.Duration(round)*10*time.Millisecond, retryPause)) {
			return nil, context.Cause(ctx)
		}
	}
	return nil, p.fail(fmt.Errorf("it put off %s %d times and did not finish", method, maxRounds))
}

func (p *peer) await(ctx context.Context, c *pending) (json.RawMessage, error) {
	limit := p.up.CallTimeout
	silent, overdue, garbled := time.NewTimer(limit), time.NewTimer(longest*limit), time.NewTimer(limit)
	garbled.Stop()
	if !p.started() { // StartTimeout, in ctx, is the limit
		silent.Stop()
		overdue.Stop()
	}
	for {
		select {
		case r := <-c.answer:
			return p.accept(c, r)
		case err := <-c.unsent:
			return nil, p.rejected(ctx, c, err)
		case <-c.alive:
			if p.started() {
				silent.Reset(limit)
			}
		case patience := <-c.noise:
			if garbled.Stop(); patience > 0 {
				garbled.Reset(patience)
			}
		case <-garbled.C:
			return nil, p.fail(hint.With(nonsense("it printed %s in place of an answer to %s", p.lastNoise(), c.method), logHint))
		case <-silent.C:
			return nil, p.fail(fmt.Errorf("it did not answer %s within %s%s", c.method, limit, p.noiseNote()))
		case <-overdue.C:
			return nil, p.fail(fmt.Errorf("it reported progress on %s for %s and did not finish", c.method, longest*limit))
		case <-ctx.Done():
			if p.started() {
				p.abandoned.Store(true)
				go p.abandon(c.id)
			}
			return nil, context.Cause(ctx)
		case <-p.life.Done():
			select {
			case r := <-c.answer: // its last words
				return p.accept(c, r)
			default:
				return nil, context.Cause(p.life)
			}
		}
	}
}

func (p *peer) accept(c *pending, r *jsonrpc.Response) (json.RawMessage, error) {
	p.mu.Lock()
	p.logs = p.logs || c.noisy
	p.mu.Unlock()
	refusal, refused := r.Error.(*jsonrpc.Error) //nolint:errorlint // one that is wrapped is the transport's own
	switch {
	case refused:
		return nil, p.answerError(refusal)
	case r.Error != nil:
		return nil, p.fail(fmt.Errorf("its reply to %s ended without an answer", c.method))
	case len(r.Result) == 0:
		return nil, p.fail(nonsense("its answer to %s has neither a result nor an error", c.method))
	}
	result := redactJSON(r.Result, p.up.Redact)
	if !wellShaped(c.method, result) {
		return nil, p.fail(nonsense("its answer to %s was %s", c.method, excerpt(result, p.up.Redact)))
	}
	if c.method == "tools/list" && p.mirrors() {
		p.remote.mirrors.learn(result)
	}
	return result, nil
}

func (p *peer) answerError(e *jsonrpc.Error) error {
	return answerError{&jsonrpc.Error{Code: e.Code, Message: p.up.Redact(e.Message), Data: redactJSON(e.Data, p.up.Redact)}}
}

// rejected decides whose fault it is that a request was not taken. Servers give HTTP 400 both for a request that they
// dislike, which is the agent's doing, and for a session that they have lost; another request tells which.
func (p *peer) rejected(ctx context.Context, c *pending, err error) error {
	status, ok := errors.AsType[*statusError](err)
	switch {
	case !ok || !status.blamesRequest():
	case !p.started():
		return p.explain(err) // the connection may yet serve for the other handshake
	case ctx.Value(isProbe{}) == nil:
		if err := p.check(); err != nil {
			return err
		}
		if status.wire != nil {
			return p.answerError(status.wire)
		}
		return answerError{&jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf("The server refused %s with HTTP %d", c.method, status.code)}}
	}
	return p.fail(p.explain(err))
}

type isProbe struct{}

// check asks the server something harmless, which faults it if it is gone or hung.
func (p *peer) check() error {
	_, err := p.request(context.WithValue(context.Background(), isProbe{}, true), p.probe, nil, nil)
	if _, answered := asAnswer(err); answered {
		return nil
	}
	return err
}

func (p *peer) busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.pending) > 0
}

// abandon cancels a request. That is no fault, but an agent may give up on a hung server sooner than we would, so
// the server must then show that it is still there.
func (p *peer) abandon(id int64) {
	ctx, cancel := context.WithTimeout(p.life, p.up.CallTimeout)
	defer cancel()
	_ = p.link.Write(ctx, &jsonrpc.Request{Method: "notifications/cancelled", Params: encode(object{"requestId": id})}) // the check tells
	if p.probing.CompareAndSwap(false, true) {
		_ = p.check() // it reports by itself
		p.probing.Store(false)
	}
}
