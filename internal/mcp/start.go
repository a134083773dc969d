package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/hint"
)

const (
	// protocol is the last version with sessions, which all agents speak; sessionless is the first without.
	protocol    = "2025-11-25"
	sessionless = "2026-07-28"
	maxPages    = 1000
)

// sseTrial bounds a first guess of SSE, since a streamable server may hold that stream open and say nothing.
var sseTrial = 5 * time.Second

var (
	errSlow   = errors.New("slow")
	errNotSSE = errors.New("no endpoint")
	ourselves = object{"name": "ablate", "version": "1"}
)

func (s *Server) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.up.StartTimeout, errSlow)
	defer cancel()
	path, _, _ := strings.Cut(s.up.URL, "?")
	switch t := s.up.Transport; {
	case s.up.Pipe != nil:
		return s.try(ctx, ctx, Stdio)
	case t == HTTP || t == SSE:
		return s.try(ctx, ctx, t)
	case t != "":
		return hint.With(fmt.Errorf("there is no transport %q", t), "%s", hint.Choices(t, []string{HTTP, SSE}))
	case !strings.HasSuffix(strings.TrimRight(path, "/"), "/sse"):
		return s.fallBack(ctx, s.try(ctx, ctx, HTTP), SSE)
	}
	brief, cancel := context.WithTimeoutCause(ctx, sseTrial, errNotSSE)
	defer cancel()
	err := s.try(ctx, brief, SSE)
	if errors.Is(err, errNotSSE) { // or only slow
		return s.fallBack(ctx, s.try(ctx, ctx, HTTP), SSE)
	}
	return s.fallBack(ctx, err, HTTP)
}

// fallBack tries the other transport if the first error may mean that the guess was wrong.
func (s *Server) fallBack(ctx context.Context, first error, other string) error {
	if !wrongTransport(first) {
		return first
	}
	if err := s.try(ctx, ctx, other); !wrongTransport(err) {
		return err
	}
	return first
}

func wrongTransport(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code/100 == 4 && !status.refusesCredentials() && status.code != http.StatusTooManyRequests
	}
	_, ok := errors.AsType[nonsenseError](err)
	return ok
}

// try starts the server over one transport, which must open within dialing.
func (s *Server) try(ctx, dialing context.Context, transport string) (err error) {
	p := newPeer(&s.up, s.sessions.broadcast)
	if transport == Stdio {
		p.link = newPipe(s.up.Pipe, p.overhear)
	} else if err = dialRemote(dialing, p, transport); err != nil && dialing.Err() != nil {
		err = context.Cause(dialing)
	}
	if err == nil {
		go p.read()
		s.info = Info{Transport: transport}
		err = s.handshake(ctx, p)
	}
	if err == nil {
		if err = p.markStarted(s.fault); err == nil {
			s.peer = p
			return nil
		}
	}
	defer p.close()
	_, isNonsense := errors.AsType[nonsenseError](err)
	switch {
	case errors.Is(err, errSlow) && p.remote != nil && s.up.Dial != nil && !p.remote.listened.Load():
		return hint.With(fmt.Errorf("it did not listen within %s", s.up.StartTimeout), "check that the URL has the port that the server listens on")
	case errors.Is(err, errSlow):
		return hint.With(fmt.Errorf("it did not start within %s%s", s.up.StartTimeout, p.noiseNote()), "check that it is an MCP server, and give it longer if it is only slow")
	case isNonsense && transport != Stdio:
		return hint.With(fmt.Errorf("it is not an MCP server: %w", err), pathHint)
	case isNonsense:
		return fmt.Errorf("it is not an MCP server: %w", err)
	}
	return err
}

func (s *Server) handshake(ctx context.Context, p *peer) error {
	capabilities := object{}
	if s.up.Root != "" {
		capabilities["roots"] = object{}
	}
	greeting, err := p.request(ctx, "initialize", encode(object{"protocolVersion": protocol, "capabilities": capabilities, "clientInfo": ourselves}), nil)
	if err == nil {
		err = p.begin(ctx, greeting)
	} else if greeting = p.discover(ctx, err); greeting != nil {
		err = nil
	}
	if _, refused := asAnswer(err); refused {
		return fmt.Errorf("it refused to initialise: %w", err)
	}
	if err != nil {
		return err
	}
	said := gjson.ParseBytes(greeting)
	s.greeting, s.info.Protocol, s.info.Instructions = greeting, said.Get("protocolVersion").String(), said.Get("instructions").String()
	s.info.Name, s.info.Version = said.Get("serverInfo.name").String(), said.Get("serverInfo.version").String()
	s.info.Resources = said.Get("capabilities.resources").Exists() || said.Get("capabilities.prompts").Exists()
	if !said.Get("capabilities.tools").Exists() {
		return nil // and agents do not ask
	}
	p.probe = "tools/list"
	// Some servers add tools once they know their client.
	for range 3 {
		p.toolsChanged.Store(false)
		if s.info.Tools, err = p.listTools(ctx); err != nil || !p.toolsChanged.Load() {
			break
		}
	}
	return err
}

// begin opens the session that initialize has agreed on.
func (p *peer) begin(ctx context.Context, greeting json.RawMessage) error {
	version := gjson.GetBytes(greeting, "protocolVersion")
	if version.Type != gjson.String {
		return nonsense("its answer to initialize was %s", excerpt(greeting, p.up.Redact))
	}
	if p.remote != nil {
		p.remote.version.Store(version.Str)
	}
	sent := make(chan error, 1) // a write to a pipe does not heed its context
	go func() { sent <- p.link.Write(p.life, &jsonrpc.Request{Method: "notifications/initialized"}) }()
	select {
	case err := <-sent:
		if err != nil {
			return p.explain(err)
		}
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if p.remote != nil && !p.remote.sse {
		opened := make(chan struct{})
		go p.remote.listen(sync.OnceFunc(func() { close(opened) }))
		select {
		case <-opened:
		case <-time.After(time.Second): // some send no header before their first event
		}
	}
	return nil
}

// discover greets a server that has refused initialize, in case it speaks only the protocol without sessions. It
// returns what initialize would have, or nil.
func (p *peer) discover(ctx context.Context, refusal error) json.RawMessage {
	status, _ := errors.AsType[*statusError](refusal)
	if _, answered := asAnswer(refusal); !answered && (status == nil || status.wire == nil) || p.life.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // an older server may ignore it
	defer cancel()
	p.meta = object{sdk.MetaKeyProtocolVersion: sessionless, sdk.MetaKeyClientInfo: ourselves, sdk.MetaKeyClientCapabilities: object{}}
	raw, err := p.request(ctx, "server/discover", nil, nil)
	found := gjson.ParseBytes(raw)
	if err != nil || !found.Get("capabilities").IsObject() {
		return nil
	}
	p.probe = "server/discover"
	greeting := object{"protocolVersion": sessionless, "serverInfo": object{"name": p.up.Name, "version": ""}}
	for key, path := range map[string]string{"capabilities": "capabilities", "instructions": "instructions", "serverInfo": "_meta." + gjson.Escape(sdk.MetaKeyServerInfo)} {
		if value := found.Get(path); value.Exists() {
			greeting[key] = json.RawMessage(value.Raw)
		}
	}
	return encode(greeting)
}

func (p *peer) listTools(ctx context.Context) (tools []Tool, err error) {
	var params json.RawMessage
	doubted := false // the last cursor was empty, which many servers send for none
	for pages, size := 0, 0; pages < maxPages && size < maxMessage; pages++ {
		page, err := p.request(ctx, "tools/list", params, nil)
		_, refused := asAnswer(err)
		first := gjson.GetBytes(page, "tools.0.name")
		if doubted && (refused || err == nil && (!first.Exists() || slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == first.Str }))) {
			return tools, nil
		}
		if refused {
			return nil, fmt.Errorf("it refused to list its tools: %w", err)
		}
		if err != nil {
			return nil, err
		}
		size += len(page)
		for _, t := range gjson.GetBytes(page, "tools").Array() {
			tool := Tool{Name: t.Get("name").String(), Description: t.Get("description").String(), ReadOnly: t.Get("annotations.readOnlyHint").Bool()}
			if schema := t.Get("inputSchema"); schema.Exists() {
				tool.Schema = json.RawMessage(schema.Raw)
			}
			tools = append(tools, tool)
		}
		cursor := gjson.GetBytes(page, "nextCursor")
		// In the protocol without sessions, an empty cursor is a cursor.
		if doubted = cursor.String() == ""; cursor.Type == gjson.Null || doubted && p.meta == nil {
			return tools, nil
		}
		params = encode(object{"cursor": json.RawMessage(cursor.Raw)})
	}
	return nil, errors.New("its list of tools has no end")
}
