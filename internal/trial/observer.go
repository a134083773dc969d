package trial

import (
	"cmp"
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/wire"
)

// An agent can ask the proxy without end, so only this many requests are events.
const maxProxyEvents = 1000

const maxTools = 10_000

// An observer turns what passes the gateway into evidence. The gateway never calls it twice at once.
type observer struct {
	record  *evidence.Recorder
	usage   map[string]wire.Usage
	tools   map[string]bool // that were called
	offered map[string]bool
	calls   int
	failure string // of the first request that had one
	proxied int
}

func newObserver(record *evidence.Recorder) *observer {
	return &observer{record: record, usage: map[string]wire.Usage{}, tools: map[string]bool{}, offered: map[string]bool{}}
}

func (o *observer) exchange(x *wire.Exchange) error {
	e := evidence.Event{Source: evidence.FromWire, Exchange: x.Seq, Turn: x.Turn, Thread: x.Thread}
	whole := e
	whole.Model, whole.Usage, whole.Waited = x.Model, x.Reply.Usage, math.Round(x.Waited*1000)/1000
	switch {
	case x.Turn > 0:
		if x.Parsed != nil {
			var names []string
			for _, tool := range x.Parsed.Tools {
				names = append(names, tool.Name)
			}
			o.offer(e, names)
		}
		whole.Type = evidence.EventTurn
		o.record.Event(whole)
		if x.Reply.Usage != nil {
			o.usage[x.Model] = o.usage[x.Model].Plus(*x.Reply.Usage)
		}
		for _, call := range x.Reply.Calls {
			o.calls++
			o.tools[call.Name] = true
			e.Type, e.Tool, e.Input = evidence.EventToolCall, call.Name, call.Input
			o.record.Event(e)
		}
	case x.Failure != "":
		o.failure = cmp.Or(o.failure, x.Failure)
		whole.Type, whole.Detail = evidence.EventFailure, x.Failure
		o.record.Event(whole)
	}
	return o.record.Exchange(x)
}

// offer records those of some tools that are on offer for the first time.
func (o *observer) offer(e evidence.Event, names []string) {
	for _, name := range names {
		if !o.offered[name] && len(o.offered) < maxTools {
			o.offered[name], e.Tools = true, append(e.Tools, name[:min(len(name), 256)])
		}
	}
	if e.Type = evidence.EventOffered; len(e.Tools) > 0 {
		o.record.Event(e)
	}
}

func (o *observer) proxy(r gateway.ProxyRequest) {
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
		seal.Metrics[experiment.MetricToolCalls], seal.Tools = float64(o.calls), slices.Sorted(maps.Keys(o.tools))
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
