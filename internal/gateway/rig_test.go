package gateway

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/wire"
)

const (
	realKey  = "made-up/key-0123456789"
	messages = "/v1/messages"
	chat     = "/v1/chat/completions"

	question       = `{"model":"m","max_tokens":100,"messages":[{"role":"user","content":"hi"}]}`
	streamQuestion = `{"model":"m","max_tokens":100,"stream":true,"messages":[{"role":"user","content":"hi"}]}`
)

// A rig is a gateway, its upstream on loopback, and an agent's end of the line.
type rig struct {
	*Gateway
	t        *testing.T
	url      string
	upstream *httptest.Server
	client   *http.Client
	hits     atomic.Int64

	mu        sync.Mutex
	exchanges []*wire.Exchange
	proxied   []ProxyRequest
}

// newRig gives a config without routes one for each protocol, to the upstream.
func newRig(t *testing.T, c Config, upstream http.HandlerFunc, adjust ...func(*surroundings)) *rig {
	t.Helper()
	r := &rig{t: t, client: &http.Client{Transport: &http.Transport{DisableCompression: true}, Timeout: time.Minute}}
	r.upstream = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.hits.Add(1)
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(strings.NewReader(string(body)))
		upstream(w, req)
	}))
	t.Cleanup(r.upstream.Close)
	if c.Routes == nil {
		c.Routes = []Route{{Protocol: wire.Anthropic, URL: "UPSTREAM", Key: realKey}}
		for protocol, base := range map[string]string{wire.OpenAI: "/v1", wire.Responses: "/v1", wire.Gemini: "/v1beta"} {
			c.Routes = append(c.Routes, Route{Protocol: protocol, URL: "UPSTREAM" + base, Key: realKey})
		}
	}
	for i := range c.Routes {
		c.Routes[i].URL = strings.Replace(c.Routes[i].URL, "UPSTREAM", r.upstream.URL, 1)
	}
	if c.OnExchange == nil {
		c.OnExchange = func(x *wire.Exchange) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.exchanges = append(r.exchanges, x)
			return nil
		}
	}
	c.OnProxy = func(p ProxyRequest) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.proxied = append(r.proxied, p)
	}
	r.Gateway = New(c)
	r.around.backoff = time.Millisecond
	r.around.parent = func(*http.Request) (*url.URL, error) { return nil, nil }
	r.around.resolve = resolver(nil)
	for _, f := range adjust {
		f(&r.around)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r.url = "http://" + l.Addr().String()
	r.Serve(l)
	t.Cleanup(func() { r.Close() })
	return r
}

// request takes headers as names and values in turn.
func (r *rig) request(ctx context.Context, path, body string, headers ...string) *http.Request {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.url+path, strings.NewReader(body))
	req.Header.Set("X-Api-Key", r.Token())
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return req
}

type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

func (r *rig) do(req *http.Request) answer {
	response, err := r.client.Do(req)
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body), err}
}

func (r *rig) post(path, body string, headers ...string) answer {
	return r.do(r.request(r.t.Context(), path, body, headers...))
}

func (r *rig) want(status int, path, body string, headers ...string) answer {
	r.t.Helper()
	a := r.post(path, body, headers...)
	if a.status != status || a.err != nil {
		r.t.Fatalf("got status %d (%v) with %.300q, want %d", a.status, a.err, a.body, status)
	}
	return a
}

// open returns a stream of which the first byte has arrived.
func (r *rig) open() io.ReadCloser {
	r.t.Helper()
	response, err := r.client.Do(r.request(r.t.Context(), messages, streamQuestion))
	if err == nil {
		_, err = response.Body.Read(make([]byte, 1))
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return response.Body
}

func (r *rig) awaitExchanges(n int) {
	r.t.Helper()
	eventually(r.t, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.exchanges) >= n
	})
}

func (r *rig) awaitStop() {
	r.t.Helper()
	eventually(r.t, r.isStopped)
}

func (r *rig) isStopped() bool {
	select {
	case <-r.Stopped():
		return true
	default:
		return false
	}
}

// wantEnd closes the gateway. An empty kind is no stop.
func (r *rig) wantEnd(kind StopKind, reason string, turns int) Summary {
	r.t.Helper()
	s := r.Close()
	var got Stop
	if s.Stop != nil {
		got = *s.Stop
	}
	if got.Kind != kind || got.Reason != reason || s.Turns != turns {
		r.t.Fatalf("ended as %q, %q (%v) after %d turns; want %q, %q after %d", got.Kind, got.Reason, got.Err, s.Turns, kind, reason, turns)
	}
	return s
}

func eventually(t *testing.T, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ok(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

// pieces is the reply to a request, in its protocol.
func pieces(r *http.Request, u *wire.Usage) [][]byte {
	p, _ := wire.ByPath(r.URL.Path)
	body, _ := io.ReadAll(r.Body)
	parsed, _ := wire.ParseRequest(p, r.URL.RequestURI(), body)
	return p.EncodeReply(parsed, "1", wire.Reply{Text: "the answer", Usage: u})
}

func emit(w http.ResponseWriter, pieces ...[]byte) {
	for _, p := range pieces {
		_, _ = w.Write(p)
		w.(http.Flusher).Flush()
	}
}

func replying(u *wire.Usage) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { emit(w, pieces(r, u)...) }
}

var (
	usual = wire.Usage{Input: 900, Output: 100}
	fine  = replying(&usual)
)

func failing(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func saying(message string) string { return fmt.Sprintf(`{"error":{"message":%q}}`, message) }

// starting sends a stream as far as its text, then goes on as told.
func starting(then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		emit(w, pieces(r, &usual)[:4]...)
		then(w, r)
	}
}

func cutting(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func hanging(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// inTurn gives each request to the next handler, and the rest to the last.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var n atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) { handlers[min(int(n.Add(1)), len(handlers))-1](w, r) }
}

// A purse is a budget that refuses once its dollars are gone.
type purse struct {
	mu       sync.Mutex
	cap      float64 // zero is none
	spent    float64
	reserved int
	settled  []Charge
}

func (p *purse) Reserve(context.Context, Charge) (func(Charge) error, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cap > 0 && p.spent >= p.cap {
		return nil, fmt.Errorf("%w: $%.2f", ErrBudget, p.spent)
	}
	p.reserved++
	return func(c Charge) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.settled = append(p.settled, c)
		if c.USD != nil {
			p.spent += *c.USD
		}
		return nil
	}, nil
}

type budgetFunc func(context.Context, Charge) (func(Charge) error, error)

func (f budgetFunc) Reserve(ctx context.Context, c Charge) (func(Charge) error, error) {
	return f(ctx, c)
}
