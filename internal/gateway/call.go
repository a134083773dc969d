package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/wire"
)

// statusHungUp is recorded for a request that the agent did not stay to have answered. The number is nginx's.
const statusHungUp = 499

// A call is one request of the agent to the model API.
type call struct {
	g        *Gateway
	w        http.ResponseWriter
	r        *http.Request
	x        *wire.Exchange
	protocol wire.Protocol
	endpoint wire.Endpoint
	route    *route
	flight   flight
	// sever makes the agent's connection break as the provider's did, so that half a reply does not look whole.
	sever bool
}

func (g *Gateway) serveModel(w http.ResponseWriter, r *http.Request) {
	c := &call{g: g, w: w, r: r}
	c.protocol, c.endpoint = wire.ByPath(r.URL.Path)
	path := url.URL{Path: r.URL.Path, RawQuery: withoutCredentials(r.URL)}
	c.x = &wire.Exchange{
		Seq: g.nextSeq(), Path: path.RequestURI(), Start: time.Now(),
		Thread: r.Header.Get("X-Claude-Code-Agent-Id"), Headers: recorded(r.Header),
	}
	if c.endpoint != wire.Unknown {
		c.x.Protocol = c.protocol.Name()
	}
	select {
	case g.calls <- struct{}{}:
		defer func() { <-g.calls }()
		c.serve()
	case <-r.Context().Done():
		c.turnAway()
	}
	c.x.Seconds = time.Since(c.x.Start).Seconds()
	g.record(c.x)
	if c.sever {
		panic(http.ErrAbortHandler)
	}
}

func (g *Gateway) record(x *wire.Exchange) {
	if g.config.OnExchange == nil {
		return
	}
	g.reporting.Lock()
	defer g.reporting.Unlock()
	if err := g.config.OnExchange(x); err != nil {
		g.meter.halt(unrecorded(fmt.Errorf("cannot record an exchange with the model: %w", err)))
	}
}

func (c *call) serve() {
	if !c.check() {
		return
	}
	// Waits end with the trial. A reply that is already on its way is left to arrive, and to be counted.
	waiting, cancel := context.WithCancel(c.r.Context())
	defer cancel()
	defer context.AfterFunc(c.g.meter.running, cancel)()

	if c.endpoint == wire.Count {
		c.count()
		return
	}
	c.flight.estimate, c.flight.side = ceiling(c.x).Total(), c.x.Side
	if !c.g.meter.admit(waiting, &c.flight, c.x) {
		c.turnAway()
		return
	}
	c.g.meter.land(&c.flight, c.x, c.generate(waiting))
}

// check reads the request and finds its route. It answers the request itself if that must not be passed on.
func (c *call) check() bool {
	g := c.g
	i := slices.IndexFunc(g.routes, func(r *route) bool { return r.Protocol == c.protocol.Name() })
	switch {
	case c.endpoint == wire.Unknown || c.r.Method != http.MethodPost:
		c.refuse(http.StatusNotFound, "the gateway does not pass %s %.200s", c.r.Method, c.r.URL.Path)
	case !g.hasToken(c.r):
		c.refuse(http.StatusUnauthorized, "the request lacks this trial's token, which is in the *_API_KEY variables")
	case !c.read():
	case i < 0:
		c.refuse(http.StatusNotFound, "this trial has no provider for the %s protocol", c.protocol.Name())
	case len(c.x.Parsed.ProviderTools) > 0 && !g.config.ProviderTools:
		c.refuse(http.StatusForbidden, "the experiment does not allow tools that run at the provider: %.200s",
			strings.Join(c.x.Parsed.ProviderTools, ", "))
	case g.routes[i].Unavailable != nil:
		g.meter.halt(fatal(g.routes[i].Unavailable))
		c.turnAway()
	case g.meter.stopped() != nil:
		c.turnAway()
	default:
		c.route = g.routes[i]
		return true
	}
	return false
}

func (c *call) read() bool {
	body, err := plain(c.r.Header, c.r.Body)
	if err != nil {
		c.refuse(http.StatusUnsupportedMediaType, "%v", err)
		return false
	}
	var buf bytes.Buffer
	buf.Grow(int(min(max(c.r.ContentLength, 0), 1<<20)) + bytes.MinRead)
	if _, err = buf.ReadFrom(io.LimitReader(body, maxRequest+1)); buf.Len() > maxRequest {
		// The provider would say the same, and for the same reason.
		stop := limited(evidence.ReasonContextOverflow, "the request is larger than %d MiB", maxRequest>>20)
		c.g.meter.land(&c.flight, c.x, result{failure: stop, failedAt: time.Now()})
		c.refuse(http.StatusRequestEntityTooLarge, "%v", stop.Err)
		return false
	}
	c.x.Request = buf.Bytes()
	if err == nil {
		c.x.Parsed, err = c.g.parser.Parse(c.protocol, c.x.Path, c.x.Request)
	}
	if err != nil {
		c.refuse(http.StatusBadRequest, "%v", err)
		return false
	}
	c.x.Model = c.x.Parsed.Model
	c.classify()
	return true
}

// classify takes the agent's word for what a request is, within the meter's allowance.
func (c *call) classify() {
	g := c.g
	if g.config.Classify == nil || c.endpoint != wire.Generate {
		return
	}
	g.classifying.Lock()
	defer g.classifying.Unlock()
	thread, side := g.config.Classify(c.r.Header, c.x.Parsed)
	// An agent cannot go on without a compaction, so the provider's fault in one must not be overlooked.
	c.x.Thread, c.x.Side = strings.Clone(thread), side && !c.x.Parsed.Compact && g.meter.allowSide()
}

// refuse answers in the provider's place.
func (c *call) refuse(status int, format string, args ...any) {
	c.x.Failure = fmt.Sprintf(format, args...)
	h := http.Header{"Content-Type": {"application/json"}}
	if status < 500 {
		h.Set("X-Should-Retry", "false")
	}
	c.respond(status, h, c.protocol.EncodeError(status, "ablate: "+c.x.Failure))
}

// turnAway ends a request that the trial, or the agent, did not last for. Agents do not retry a 402.
func (c *call) turnAway() {
	if stop := c.g.meter.stopped(); stop != nil {
		c.refuse(http.StatusPaymentRequired, "%v", stop.Err)
		return
	}
	c.x.Status, c.x.Failure, c.sever = statusHungUp, errHungUp.Error(), true
}

var errHungUp = errors.New("the agent hung up, or its trial ended, before the reply was whole")

func (c *call) respond(status int, h http.Header, body []byte) {
	c.begin(status, h)
	c.x.Response = body
	_, _ = c.w.Write(body) // an agent that has gone needs no answer
}

// begin sends the status and the headers. It leaves the length open, since redaction may change it.
func (c *call) begin(status int, h http.Header) {
	c.x.Status = status
	for name, values := range endToEnd(h, "Content-Length", "Content-Encoding", "Set-Cookie", "Location", "Alt-Svc") {
		c.w.Header()[name] = values
	}
	c.w.WriteHeader(status)
}
