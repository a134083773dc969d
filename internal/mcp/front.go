package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	maxInHand = 64
	// maxRequest is what servers on the official SDKs take. A larger request would be the agent's way to break one.
	maxRequest = 4 << 20
	keepAlive  = 5 * time.Second
)

// ServeHTTP serves streamable HTTP on any path, to any number of the agent's sessions.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id := r.Header.Get(sessionHeader)
	id = id[:min(len(id), 128)]
	switch {
	case r.Method == http.MethodPost:
		s.post(w, r, id)
	case r.Method == http.MethodGet && id != "":
		s.listen(w, r, s.sessions.get(id))
	case r.Method == http.MethodDelete:
		s.sessions.end(id)
	default:
		w.Header().Set("Allow", "POST, DELETE")
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

func (s *Server) post(w http.ResponseWriter, r *http.Request, sessionID string) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-r.Context().Done():
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("A request may have %d MiB at most", maxRequest>>20))
		return
	}
	m, err := decode(body)
	request, _ := m.(*jsonrpc.Request)
	out := &reply{w: w}
	switch {
	case err != nil:
		refuse(w, http.StatusBadRequest, "The body is not one JSON-RPC message")
	case request == nil || !request.IsCall():
		// Other notifications are about a session with the server, which is ours.
		if request != nil && request.Method == "notifications/cancelled" {
			if id, err := jsonrpc.MakeID(gjson.GetBytes(request.Params, "requestId").Value()); err == nil {
				s.sessions.get(sessionID).cancel(id)
			}
		}
		w.WriteHeader(http.StatusAccepted)
	case request.Method == "initialize":
		w.Header().Set(sessionHeader, s.sessions.open().id)
		out.send(&jsonrpc.Response{ID: request.ID, Result: s.greet(gjson.GetBytes(request.Params, "protocolVersion").String())})
	case request.Method == "ping":
		out.send(&jsonrpc.Response{ID: request.ID, Result: json.RawMessage("{}")})
	// A client that is refused server/discover goes on to initialize. A server may ignore a method that it does not
	// know, or a request that it cannot parse, and would then be blamed for hanging.
	case !relayed(request.Method):
		out.send(&jsonrpc.Response{ID: request.ID, Error: errNoMethod})
	case len(request.Params) > 0 && string(request.Params) != "null" && !gjson.ParseBytes(request.Params).IsObject():
		out.send(&jsonrpc.Response{ID: request.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "The params are not an object"}})
	default:
		s.relay(out, r, s.sessions.get(sessionID), request)
	}
}

func relayed(method string) bool {
	family, _, _ := strings.Cut(method, "/")
	return slices.Contains([]string{"tools", "resources", "prompts", "completion", "logging", "tasks", "skills"}, family)
}

// greet returns the server's own greeting, in a version that the client knows.
func (s *Server) greet(asked string) json.RawMessage {
	version := min(s.info.Protocol, protocol)
	if slices.Contains(sdk.SupportedProtocolVersions(), asked) {
		version = min(version, asked)
	}
	if version == s.info.Protocol {
		return s.greeting
	}
	return with(s.greeting, version, "protocolVersion")
}

func (s *Server) relay(out *reply, r *http.Request, from *session, request *jsonrpc.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	from.cancels.Store(request.ID, cancel)
	defer from.cancels.Delete(request.ID)

	progress, done := make(chan *jsonrpc.Request, backlog), make(chan *jsonrpc.Response, 1)
	go func() { done <- s.forward(ctx, request, progress) }()
	if !strings.Contains(r.Header.Get("Accept"), eventStream) {
		out.send(<-done)
		return
	}
	var notes chan *jsonrpc.Request
	if from.listeners.Load() == 0 {
		notes = from.notes // it has no other way to hear them
	}
	for tick := time.Tick(keepAlive); ; {
		select {
		case note := <-progress:
			out.event(note)
		case note := <-notes:
			out.event(note)
		case <-tick:
			out.event(nil)
		case response := <-done:
			if ctx.Err() != nil {
				out.event(nil) // clients take an answer to a request that they cancelled for a broken server
				return
			}
			out.drain(progress)
			out.drain(notes)
			out.send(response)
			return
		}
	}
}

func (s *Server) listen(w http.ResponseWriter, r *http.Request, to *session) {
	to.listeners.Add(1)
	defer to.listeners.Add(-1)
	out := &reply{w: w}
	out.event(nil)
	for tick := time.Tick(keepAlive); ; {
		select {
		case note := <-to.notes:
			out.event(note)
		case <-tick:
			out.event(nil)
		case <-r.Context().Done():
			return
		case <-s.peer.life.Done():
			return
		}
	}
}
