package trial

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/trial/observe"
	"github.com/ablate/ablate/internal/wire"
)

// An agent can ask the proxy without end, so only this many requests are events.
const maxProxyEvents = 1000

const maxTools = 10_000

const maxClaimedCost = 1e9 // keeps sums finite

// An observer turns what passes the gateway into evidence.
type observer struct {
	record  *evidence.Recorder
	adapter agent.Adapter
	log     *observe.Log
	// firstTurn ends when the model has answered the main conversation.
	firstTurn context.Context
	answered  context.CancelFunc

	mu    sync.Mutex
	usage map[string]wire.Usage
	calls int
	// tools are those called on the wire, and those of servers that were called from inside another, as Codex does.
	tools   map[string]bool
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

func newObserver(record *evidence.Recorder, adapter agent.Adapter, log *observe.Log) *observer {
	o := &observer{
		record: record, adapter: adapter, log: log, usage: map[string]wire.Usage{}, tools: map[string]bool{},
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
		for i, call := range x.Reply.Calls {
			e.Type, e.Tool, e.Input, e.Call = evidence.EventToolCall, o.name(call.Name), call.Input, evidence.CallKey(x.Seq, i)
			o.calls, o.tools[e.Tool] = o.calls+1, true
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
	o.log.Exchange(x)
	return o.record.Exchange(x)
}

// name returns ablate's name for a tool, so that one check serves all agents.
func (o *observer) name(tool string) string { return cmp.Or(o.spelled[tool], tool) }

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
	if said := e.outcome.Cost; said > 0 && said < maxClaimedCost {
		seal.Metrics[experiment.MetricAgentCost] = said
	}
	if e.gateway.Turns == 0 && e.gateway.Stop == nil {
		seal.Refused = o.failure
	}
	if e.gateway.Turns > 0 {
		seal.Metrics[experiment.MetricToolCalls], seal.Tools = float64(o.calls), slices.Sorted(maps.Keys(o.tools))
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

// claims records what the agent says that it loaded and ran.
func (o *observer) claims(said agent.Outcome) {
	for _, kind := range slices.Sorted(maps.Keys(said.Loaded)) {
		o.record.Event(evidence.Event{Source: evidence.FromAgent, Type: evidence.EventLoaded, Detail: string(kind), Tools: said.Loaded[kind]})
	}
	for _, problem := range said.Problems {
		o.record.Event(evidence.Event{Source: evidence.FromAgent, Type: evidence.EventProblem, Detail: problem})
	}
	for _, hook := range said.Hooks {
		kind := evidence.EventHook
		if hook.Broken {
			kind = evidence.EventHookBroken
		} else if hook.Failure != "" {
			kind = evidence.EventHookFailed
		}
		o.record.Event(evidence.Event{Source: evidence.FromAgent, Type: kind, Hook: hook.Event, Detail: hook.Output + hook.Failure})
	}
}
