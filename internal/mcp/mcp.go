// Package mcp stands between an agent and an MCP server. It holds the one session with the server, and with it the
// credentials; serves that to the agent over streamable HTTP; logs each call; and says when the server is at fault.
//
// It uses the SDK's transports but not its sessions, which validate, fill in defaults and reorder keys. An experiment
// is about what the server gives the agent, so messages pass as raw JSON.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// The transports.
const (
	Stdio = "stdio"
	HTTP  = "http"
	SSE   = "sse"
)

// maxMessage bounds one message, either way, in bytes.
const maxMessage = 16 << 20

// An Upstream says how to reach a server. Its callbacks are made one at a time, and must not call Close.
type Upstream struct {
	Name string
	// Pipe is a stdio server, whose reads end when it dies. Close closes it, and so does a Connect that fails.
	Pipe io.ReadWriteCloser
	// URL is used without a Pipe. Transport is HTTP, SSE, or empty to find out.
	URL, Transport string
	Headers        map[string]string // sent to the URL's origin alone
	// Dial, if set, reaches a server that is starting, and is tried until that listens.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
	Root string // the workspace's path, for a server that asks

	StartTimeout time.Duration // a minute by default
	CallTimeout  time.Duration // without progress, and ten times that in all; two minutes by default

	Redact  func(string) string // applied to every string from the server, and to errors
	OnCall  func(Call)          // for each tool call, resource read or prompt get, as it ends
	OnFault func(error)         // once, before the agent learns of it: the server died, hung or answered nonsense

	direct bool // never through a proxy, which in a sandbox is for the agent's commands
}

// Info is what a server said of itself as it started.
type Info struct {
	Name, Version       string
	Protocol, Transport string
	Instructions        string
	Tools               []Tool
	Resources           bool // it offers resources or prompts
}

// A Tool is one that a server offers. Its schema is as the server gave it, or nil.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	ReadOnly          bool
}

// A Call is a tool call, a resource read or a prompt get.
type Call struct {
	Method, Name  string          // Name is a resource's URI
	Input, Output json.RawMessage // the arguments, if any; the result, or the JSON-RPC error
	IsError       bool
	Start         time.Time
	Seconds       float64
}

// A Server is a session with an upstream, and the handler that serves it to an agent.
type Server struct {
	up       Upstream
	peer     *peer
	info     Info
	greeting json.RawMessage // the result of initialize
	sessions sessions
	slots    chan struct{} // one for each of the agent's messages in hand

	mu     sync.Mutex // held during a callback
	closed bool
	calls  sync.WaitGroup
}

var errClosed = errors.New("the connection to the server was closed")

// Connect initialises a server and lists its tools. ctx bounds only that, and its cause is the error if it ends.
// Errors, here and in OnFault, leave it to the caller to name the server.
func Connect(ctx context.Context, u Upstream) (*Server, error) {
	u.StartTimeout, u.CallTimeout = cmp.Or(u.StartTimeout, time.Minute), cmp.Or(u.CallTimeout, 2*time.Minute)
	if u.Redact == nil {
		u.Redact = func(s string) string { return s }
	}
	s := &Server{up: u, slots: make(chan struct{}, maxInHand)}
	if err := s.start(ctx); err != nil {
		return nil, redactError(err, u.Redact)
	}
	return s, nil
}

// Info returns what the server said as it started.
func (s *Server) Info() Info { return s.info }

// Settle is for when the agent has ended. If it gave up on a call, or was stopped during one, the server may be hung
// and its time not yet up. Settle then waits until the server answers or OnFault is called, or ctx ends.
func (s *Server) Settle(ctx context.Context) {
	if !s.peer.abandoned.Load() && !s.peer.busy() {
		return
	}
	checked := make(chan error, 1)
	go func() { checked <- s.peer.check() }()
	select {
	case <-checked:
	case <-ctx.Done():
	}
}

// Close ends the session, and logs the calls that it cuts short. No callback is made after it returns. Call it
// before the server is stopped, or that is taken for a fault.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.peer.close()
	s.calls.Wait()
	return nil
}

func (s *Server) fault(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && s.up.OnFault != nil {
		s.up.OnFault(redactError(err, s.up.Redact))
	}
}
