// Package gateway is the one door out of a trial's sandbox. It fronts the model API, where it adds the real key,
// meters every request and enforces the limits, and it is an allow-list proxy for everything else.
//
// Its other job is to say whose fault it was when a trial went wrong. Summary.Stop of kind Limit is the agent's own
// doing, and the trial can be graded; under any other kind the trial says nothing about the agent.
package gateway

import (
	"context"
	"crypto/rand"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/wire"
)

// What one trial can make the gateway hold. Each is well above what real agents need.
const (
	maxRequest     = 32 << 20 // Anthropic's own limit
	maxCalls       = 32       // model requests at once; more wait their turn
	maxProxied     = 256      // tunnels and proxied requests at once
	maxConnections = 512      // beside the tunnels
	maxHeader      = 64 << 10
)

// Config describes one trial's gateway.
type Config struct {
	Routes []Route
	Limits Limits
	Prices map[string]experiment.Price // by the model's name in the request
	// ProviderTools lets a request have the provider search, fetch or run things on its side.
	ProviderTools bool
	Allow         *Hosts    // nil refuses all
	Budget        Budget    // nil is none
	Throttle      *Throttle // nil is one of the trial's own
	// Classify gives a request for a reply its Thread and Side. Calls to it never overlap. If nil, the thread is the
	// one that Claude Code's header names.
	Classify func(http.Header, *wire.Request) (thread string, side bool)
	// Servers are served at /mcp/TOKEN/NAME, with the request's path as it came.
	Servers map[string]http.Handler

	// OnExchange is called once for each request to the model API, as it ends; an error stops the run. Calls to it
	// and to OnProxy never overlap. Either may be nil.
	OnExchange func(*wire.Exchange) error
	OnProxy    func(ProxyRequest)
}

// Limits bound a trial. Zero is no limit.
type Limits struct {
	Turns  int
	Tokens int64
	Time   time.Duration
}

// A Summary is the gateway's account of a trial.
type Summary struct {
	Stop   *Stop // nil when the gateway has nothing against the trial's own ending
	Turns  int
	Usage  *wire.Usage   // of the turns and side calls; nil if any lacks usage, or there was none
	Waited time.Duration // kept off the trial's clock
}

// surroundings are what the gateway takes from the machine and from patience, and what tests replace.
type surroundings struct {
	transport http.RoundTripper
	parent    func(*http.Request) (*url.URL, error) // the host's own proxy
	resolve   func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// backoff is the first wait after a broken attempt. After a rate limit it is four times as long.
	backoff time.Duration
	// silence is how long a stream may say nothing. A reply that is not streamed gets three times as long.
	silence time.Duration
	// patience is the silence after which an agent that hangs up is not to blame.
	patience time.Duration
	// maxResponse is the size past which a response is taken to be endless.
	maxResponse int64
}

// A Gateway serves one trial.
type Gateway struct {
	unreached atomic.Bool // an allowed host, by the proxy
	config    Config
	around    surroundings
	token     string
	routes    []*route
	meter     *meter
	server    *http.Server
	parser    wire.Parser

	calls, proxied chan struct{} // semaphores
	connections    atomic.Int64
	reporting      sync.Mutex // held during OnExchange and OnProxy
	classifying    sync.Mutex

	open   context.Context // done at Close, which ends every request
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu     sync.Mutex
	closed bool
	seq    int
	busy   int       // requests in flight
	active time.Time // when the last ended, or a tunnel last carried anything
}

// New returns a gateway. A route that cannot work stops the trial that first uses it.
func New(c Config) *Gateway {
	if c.Throttle == nil {
		c.Throttle = NewThrottle()
	}
	ctx, cancel := context.WithCancel(context.Background())
	g := &Gateway{
		config: c,
		around: surroundings{
			transport: sharedTransport(), parent: http.ProxyFromEnvironment, resolve: net.DefaultResolver.LookupNetIP,
			backoff: 250 * time.Millisecond, silence: 5 * time.Minute, patience: time.Minute, maxResponse: 256 << 20,
		},
		token:   "ablate-" + rand.Text(),
		meter:   newMeter(c.Limits),
		calls:   make(chan struct{}, maxCalls),
		proxied: make(chan struct{}, maxProxied),
		open:    ctx,
		cancel:  cancel,
	}
	for _, r := range c.Routes {
		g.routes = append(g.routes, newRoute(r))
	}
	g.server = &http.Server{
		Handler:           http.HandlerFunc(g.serveHTTP),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnState:         g.countConnection,
		MaxHeaderBytes:    maxHeader,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // the agent's bad manners are not for the user's terminal
	}
	return g
}

// Token is what the agent presents in place of a key. It is worth nothing outside this trial.
func (g *Gateway) Token() string { return g.token }

// Serve starts the trial's clock, and serves the model API and the proxy on l until Close. It returns at once.
func (g *Gateway) Serve(l net.Listener) {
	if !g.enter() {
		l.Close()
		return
	}
	g.touch()
	g.meter.clock.start()
	go func() {
		defer g.work.Done()
		_ = g.server.Serve(l) // it ends when the listener does, with Close or with the sandbox
	}()
}

// Stopped is closed when the trial must end.
func (g *Gateway) Stopped() <-chan struct{} { return g.meter.running.Done() }

// Halt stops the trial from outside. As with the gateway's own stops the first stands, unless a later one is Fatal.
func (g *Gateway) Halt(s *Stop) { g.meter.halt(s) }

// Elapsed reads the trial's clock. It stands still while the gateway waits, goes back by the time that a provider's
// fault took, and ends with a stop or with Close.
func (g *Gateway) Elapsed() time.Duration { return g.meter.clock.elapsed() }

// Idle says how long nothing has passed through: zero while a request is in flight.
func (g *Gateway) Idle() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.busy > 0 || g.active.IsZero() {
		return 0
	}
	return time.Since(g.active)
}

// Close ends the trial. When it returns, the token is dead, the connections are closed, and every callback and
// settlement is done. It may be called again.
func (g *Gateway) Close() Summary {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.meter.clock.end()
	g.cancel()
	g.server.Close()
	g.work.Wait()
	return g.meter.summary()
}

func (g *Gateway) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.enter() {
		panic(http.ErrAbortHandler)
	}
	defer g.work.Done()
	if r.Method == http.MethodConnect {
		g.serveProxy(w, r)
		return
	}
	// A client that ignores NO_PROXY asks the proxy for the gateway's own address.
	own := !r.URL.IsAbs() || isLocalName(r.URL.Hostname()) && (g.hasToken(r) || g.isForServer(r))
	if own && strings.HasPrefix(r.URL.Path, serversPath) {
		g.serveServer(w, r)
		return
	}
	defer g.beBusy()()
	if !own {
		g.serveProxy(w, r)
	} else if !g.answerProbe(w, r) {
		g.serveModel(w, r)
	}
}

// enter registers work that Close must wait for, unless Close has begun.
func (g *Gateway) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.work.Add(1)
	}
	return !g.closed
}

func (g *Gateway) beBusy() (done func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.busy++
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.busy--
		g.active = time.Now()
	}
}

func (g *Gateway) touch() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.active = time.Now()
}

func (g *Gateway) nextSeq() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seq++
	return g.seq
}

// countConnection keeps one agent from using up the descriptors that all trials share.
func (g *Gateway) countConnection(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if g.connections.Add(1) > maxConnections {
			conn.Close()
		}
	case http.StateClosed, http.StateHijacked:
		g.connections.Add(-1)
	}
}
