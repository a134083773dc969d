package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

// A link carries messages to and from a server. The SDK's connections are links.
type link interface {
	Read(context.Context) (jsonrpc.Message, error)
	Write(context.Context, jsonrpc.Message) error
	Close() error
}

// A peer is our end of one connection to a server: it numbers requests, and routes what comes back.
type peer struct {
	up     *Upstream
	link   link
	remote *remote // nil for stdio
	notify func(*jsonrpc.Request)
	probe  string // a method that the server is known to answer
	meta   object // for each request, where the protocol has no sessions

	life         context.Context // its cause is the fault, or errClosed
	end          context.CancelCauseFunc
	failing      sync.Mutex
	closing      sync.Once
	onFault      atomic.Pointer[func(error)] // nil until the server has started
	toolsChanged atomic.Bool
	probing      atomic.Bool
	abandoned    atomic.Bool
	replying     chan struct{} // bounds our replies on their way to the server

	mu      sync.Mutex
	lastID  int64
	pending map[int64]*pending
	noise   []byte // the last line that was no message
	greets  bool   // it made noise as it started
	logs    bool   // noise during a call has been followed by its answer
}

func newPeer(u *Upstream, notify func(*jsonrpc.Request)) *peer {
	p := &peer{up: u, notify: notify, probe: "ping", pending: map[int64]*pending{}, replying: make(chan struct{}, 16)}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

func (p *peer) started() bool { return p.onFault.Load() != nil }

// markStarted returns any fault so far, and has a later one reported.
func (p *peer) markStarted(report func(error)) error {
	p.failing.Lock()
	defer p.failing.Unlock()
	p.onFault.Store(&report)
	return context.Cause(p.life)
}

// fail ends the connection on the server's fault, and returns what ended it first.
func (p *peer) fail(err error) error {
	p.failing.Lock()
	defer p.failing.Unlock()
	if report := p.onFault.Load(); report != nil && p.life.Err() == nil {
		(*report)(err)
	}
	p.end(err)
	return context.Cause(p.life)
}

func (p *peer) close() {
	p.closing.Do(func() {
		p.end(errClosed)
		if p.link != nil {
			_ = p.link.Close() // nothing more is wanted of the server
		}
		if p.remote != nil {
			p.remote.transport.CloseIdleConnections()
		}
	})
}

func (p *peer) read() {
	for {
		m, err := p.link.Read(p.life)
		if err != nil {
			_ = p.fail(p.explain(err))
			return
		}
		p.receive(m)
	}
}

func (p *peer) receive(m jsonrpc.Message) {
	switch m := m.(type) {
	case *jsonrpc.Response:
		// An answer to a request that was cancelled may still come.
		if c, issued := p.hear(fmt.Sprint(m.ID.Raw())); c != nil {
			offer(c.answer, m)
		} else if !issued {
			_ = p.fail(nonsense("it answered a request that was never made"))
		}
	case *jsonrpc.Request:
		m.Params = redactJSON(m.Params, p.up.Redact)
		switch {
		case m.IsCall():
			p.serve(m)
		case m.Method == "notifications/progress":
			if c, _ := p.hear(gjson.GetBytes(m.Params, "progressToken").String()); c != nil {
				offer(c.noise, 0)
				c.progress(m.Params)
			}
		case m.Method != "notifications/cancelled": // of a request to us, which the agent never saw
			if m.Method == "notifications/tools/list_changed" {
				p.toolsChanged.Store(true)
			}
			p.notify(m)
		}
	}
}

// hear notes word of a request, and returns it if it still waits, and whether there ever was one. Later requests get
// their time afresh too, since a server may take them in turn.
func (p *peer) hear(id string) (c *pending, issued bool) {
	n, _ := strconv.ParseInt(id, 10, 64)
	p.mu.Lock()
	defer p.mu.Unlock()
	if n < 1 || n > p.lastID {
		return nil, false
	}
	for _, later := range p.pending {
		if later.id >= n {
			offer(later.alive, struct{}{})
		}
	}
	return p.pending[n], true
}

// serve answers a request from the server. Sampling would be a way to a model past the gateway, and nobody is there
// to answer an elicitation, so neither is offered.
func (p *peer) serve(r *jsonrpc.Request) {
	reply := &jsonrpc.Response{ID: r.ID}
	switch {
	case r.Method == "ping":
		reply.Result = json.RawMessage("{}")
	case r.Method == "roots/list" && p.up.Root != "":
		uri := url.URL{Scheme: "file", Path: p.up.Root}
		reply.Result = encode(object{"roots": []object{{"uri": uri.String(), "name": path.Base(p.up.Root)}}})
	default:
		reply.Error = errNoMethod
	}
	select {
	case p.replying <- struct{}{}:
		go func() {
			_ = p.link.Write(p.life, reply) // if the server is gone, reading or the next call tells
			<-p.replying
		}()
	case <-p.life.Done():
	}
}

var errNoMethod = &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Method not found"}

// asAnswer returns the JSON-RPC error that err is, if the server gave one in the ordinary way.
func asAnswer(err error) (*jsonrpc.Error, bool) {
	a, ok := errors.AsType[answerError](err)
	return a.wire, ok
}

// An answerError is a JSON-RPC error from the server. The SDK uses that type for its own troubles too.
type answerError struct{ wire *jsonrpc.Error }

func (a answerError) Error() string {
	return fmt.Sprintf("%.300s (code %d)", a.wire.Message, a.wire.Code)
}

// offer sends without waiting.
func offer[T any](c chan<- T, v T) {
	select {
	case c <- v:
	default:
	}
}
