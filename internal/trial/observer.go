package trial

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/check"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/mcp"
	"github.com/ablate/ablate/internal/wire"
)

// An agent can ask the proxy without end, so only this many requests are events.
const maxProxyEvents = 1000

const maxTools = 10_000

// An observer turns what passes the gateway into evidence.
type observer struct {
	record  *evidence.Recorder
	adapter agent.Adapter
	// firstTurn ends when the model has answered the main conversation.
	firstTurn context.Context
	answered  context.CancelFunc

	mu      sync.Mutex
	usage   map[string]wire.Usage
	calls   map[string]int // on the wire, by tool
	served  map[string]int // by a server's front, by tool
	offered map[string]bool
	failure string // of the first request that had one
	proxied int

	spelled   map[string]string // ablate's name for each tool of a server, by the agent's
	prefixes  []string          // with which the agent's names for those start
	preparing bool              // the servers' calls are not yet the agent's
	first     []string          // the tools of the first main request
	requested string            // its model
	models    map[string]bool
}

func newObserver(record *evidence.Recorder, adapter agent.Adapter) *observer {
	o := &observer{
		record: record, adapter: adapter, usage: map[string]wire.Usage{}, calls: map[string]int{}, served: map[string]int{},
		offered: map[string]bool{}, spelled: map[string]string{}, models: map[string]bool{}, preparing: true,
	}
	o.firstTurn, o.answered = context.WithCancel(context.Background())
	return o
}

func (o *observer) exchange(x *wire.Exchange) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	e := evidence.Event{Source: evidence.FromWire, Exchange: x.Seq, Turn: x.Turn, Thread: x.Thread}
	whole := e
	whole.Model, whole.Usage, whole.Waited = x.Model, x.Reply.Usage, math.Round(x.Waited*1000)/1000
	if x.Answered() && x.Reply.Usage != nil {
		o.usage[x.Model] = o.usage[x.Model].Plus(*x.Reply.Usage)
	}
	switch {
	case x.Turn > 0:
		var names []string
		if x.Parsed != nil {
			for _, tool := range x.Parsed.Tools {
				names = append(names, tool.Name)
			}
		}
		o.offer(e, names)
		if x.Thread == "" {
			o.mainTurn(x, names)
			defer o.answered()
		}
		whole.Type = evidence.EventTurn
		o.record.Event(whole)
		for _, call := range x.Reply.Calls {
			e.Type, e.Tool, e.Input = evidence.EventToolCall, o.name(call.Name), call.Input
			o.calls[e.Tool]++
			o.record.Event(e)
		}
	case x.Answered():
		whole.Type = evidence.EventSideCall
		o.record.Event(whole)
	case x.Failure != "":
		if !x.Side {
			o.failure = cmp.Or(o.failure, x.Failure)
		}
		whole.Type, whole.Detail = evidence.EventFailure, x.Failure
		o.record.Event(whole)
	}
	return o.record.Exchange(x)
}

// mainTurn notes what the arms must have in common: the tools on offer at the start, and the model.
func (o *observer) mainTurn(x *wire.Exchange, tools []string) {
	if len(o.models) == 0 {
		o.first, o.requested = tools, x.Model
	}
	// Of an unknown agent, a request to another model may as well be a sub-agent's or a side call.
	if o.adapter.Opaque && x.Model != o.requested || len(o.models) >= 16 {
		return
	}
	model := x.Model
	if x.Reply.Model != "" && x.Reply.Model != model {
		model += evidence.ServedAs + x.Reply.Model
	}
	o.models[model[:min(len(model), 256)]] = true
}

// name returns ablate's name for a tool, so that one check serves all agents.
func (o *observer) name(tool string) string { return cmp.Or(o.spelled[tool], tool) }

// serversUp records the servers, each with its version and tools.
func (o *observer) serversUp(all *servers) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range all.list {
		info := s.front.Info()
		line := evidence.ServerLine{Time: time.Now().UTC(), Server: s.Name, Version: version(s), Transport: info.Transport, Instructions: info.Instructions}
		e := evidence.Event{Source: evidence.FromServer, Type: evidence.EventServerUp, Server: s.Name, Detail: line.Version}
		for _, tool := range info.Tools {
			line.Tools = append(line.Tools, evidence.ServerTool(tool))
			e.Tools = append(e.Tools, agent.ToolName(s.Name, tool.Name))
			o.spelled[o.adapter.Spell(s.Name, tool.Name)] = agent.ToolName(s.Name, tool.Name)
		}
		o.prefixes = append(o.prefixes, o.adapter.Spell(s.Name, ""), "mcp__"+s.Name)
		o.record.ServerLine(line)
		o.record.Event(e)
	}
}

func version(s *server) string {
	info := s.front.Info()
	return strings.TrimSpace(info.Name + " " + info.Version)
}

// agentStarts marks the end of what the harness itself asks of the servers.
func (o *observer) agentStarts() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.preparing = false
	o.record.Event(evidence.Event{Source: evidence.FromHarness, Type: evidence.EventStart})
}

func (o *observer) serverCall(s *server, c mcp.Call) {
	o.mu.Lock()
	defer o.mu.Unlock()
	line := evidence.ServerLine{
		Time: c.Start.UTC(), Server: s.Name, Version: version(s), Method: c.Method, Name: c.Name,
		Input: c.Input, Output: c.Output, IsError: c.IsError, Seconds: math.Round(c.Seconds*1000) / 1000,
	}
	if o.preparing {
		line.By = "prepare"
	} else if tool := agent.ToolName(s.Name, c.Name); c.Method == "tools/call" && len(o.served) < maxTools {
		o.served[tool]++
		o.record.Event(evidence.Event{Source: evidence.FromServer, Type: evidence.EventServerCall, Server: s.Name, Tool: tool, Input: c.Input})
	}
	o.record.ServerLine(line)
}

// offer records those of some tools that are on offer for the first time.
func (o *observer) offer(e evidence.Event, names []string) {
	for _, name := range names {
		if name = o.name(name); !o.offered[name] && len(o.offered) < maxTools {
			o.offered[name], e.Tools = true, append(e.Tools, name[:min(len(name), 256)])
		}
	}
	if e.Type = evidence.EventOffered; len(e.Tools) > 0 {
		o.record.Event(e)
	}
}

func (o *observer) proxy(r gateway.ProxyRequest) {
	o.mu.Lock()
	defer o.mu.Unlock()
	e := evidence.Event{Source: evidence.FromProxy, Type: evidence.EventRefused, Host: net.JoinHostPort(r.Host, strconv.Itoa(r.Port))}
	if r.Allowed {
		e.Type = evidence.EventAllowed
	}
	if o.proxied++; o.proxied == maxProxyEvents {
		e.Detail = "later requests to the proxy are not listed"
	}
	if o.proxied <= maxProxyEvents {
		o.record.Event(e)
	}
}

// fill puts in the seal what was observed, and leaves out what was not.
func (o *observer) fill(seal *evidence.Seal, e end) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.claims(e.outcome)
	seal.Waited = e.gateway.Waited.Round(time.Millisecond).Seconds()
	o.offer(evidence.Event{Source: evidence.FromAgent}, e.outcome.Tools) // some stay off the wire until they are sought
	seal.Metrics = map[string]float64{
		experiment.MetricWallSeconds: float64(e.wall.Microseconds()) / 1e6,
		experiment.MetricTurns:       float64(e.gateway.Turns),
	}
	if e.gateway.Turns == 0 && e.gateway.Stop == nil {
		seal.Refused = o.failure
	}
	if e.gateway.Turns > 0 {
		// An agent may call a server from inside another tool, as Codex does from a program that the model writes.
		for tool, n := range o.served {
			o.calls[tool] = cmp.Or(o.calls[tool], n)
		}
		seal.Metrics[experiment.MetricToolCalls], seal.Tools = 0, slices.Sorted(maps.Keys(o.calls))
		for _, n := range o.calls {
			seal.Metrics[experiment.MetricToolCalls] += float64(n)
		}
	}
	if seal.Models = slices.Sorted(maps.Keys(o.models)); len(seal.Models) > 0 {
		seal.Offered = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.first, e.outcome.Tools)))), o.accountedFor)
		seal.Offered = seal.Offered[:min(len(seal.Offered), maxTools)]
	}
	if u := e.gateway.Usage; u != nil {
		seal.Usage = o.usage
		for name, n := range map[string]int64{
			experiment.MetricTokensIn: u.Input, experiment.MetricTokensOut: u.Output, experiment.MetricTokens: u.Total(),
			experiment.MetricCacheCreation: u.CacheWrite, experiment.MetricCacheRead: u.CacheRead,
		} {
			seal.Metrics[name] = float64(n)
		}
	}
}

// accountedFor reports whether a tool comes with a server, a skill or a sub-agent, in which arms are meant to differ.
func (o *observer) accountedFor(tool string) bool {
	if o.spelled[tool] != "" || check.Matches(tool, o.adapter.Companions...) ||
		slices.ContainsFunc(o.prefixes, func(prefix string) bool { return strings.HasPrefix(tool, prefix) }) {
		return true
	}
	for _, name := range o.spelled {
		if o.adapter.Opaque && strings.HasSuffix(tool, name[strings.LastIndex(name, "__")+2:]) {
			return true
		}
	}
	return false
}

// claims records what the agent says that it loaded and ran.
func (o *observer) claims(said agent.Outcome) {
	for _, kind := range slices.Sorted(maps.Keys(said.Loaded)) {
		o.record.Event(evidence.Event{Source: evidence.FromAgent, Type: evidence.EventLoaded, Detail: string(kind), Tools: said.Loaded[kind]})
	}
	for _, problem := range said.Problems {
		o.record.Event(evidence.Event{Source: evidence.FromAgent, Type: evidence.EventProblem, Detail: problem})
	}
	for _, hook := range said.Hooks {
		o.record.Event(evidence.Event{Source: evidence.FromAgent, Type: evidence.EventHook, Hook: hook.Event, Detail: hook.Output})
	}
}
