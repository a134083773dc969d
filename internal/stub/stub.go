// Package stub stands in for an HTTP service that a solution calls. It answers by rule, keeps a log of the calls, and
// can be made to fail. The log and the failures are for its owner alone: no request reaches them.
package stub

import (
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/ablate/ablate/internal/jsonmatch"
)

const (
	maxConnections = 256 // for each listener; more wait their turn
	maxHeader      = 16 << 10
	maxBody        = 256 << 10
	maxCalls       = 1000
	maxLogged      = 4 << 20
	patience       = 10 * time.Second
)

// A Failure is a way in which every call goes wrong: one of these, or a status in digits. The empty one is none.
type Failure string

// The failures that are not a status.
const (
	Drop    Failure = "drop"    // the connection is closed with no answer
	Hang    Failure = "hang"    // no answer comes until the caller gives up or the failure ends
	Garbage Failure = "garbage" // 200, with a body that claims to be JSON and is not
)

// Valid reports whether a stub can do it.
func (f Failure) Valid() bool {
	return f == "" || f == Drop || f == Hang || f == Garbage || f.status() != 0
}

func (f Failure) status() int {
	if status, err := strconv.Atoi(string(f)); err == nil && status >= 200 && status <= 599 {
		return status
	}
	return 0
}

// A Call is a request that the stub received.
type Call struct {
	Method, Path, RawQuery string
	Header                 http.Header
	Body                   []byte
}

// Value returns the call as matchers see it. It has json only if the body is JSON.
func (c Call) Value() map[string]any {
	query, _ := url.ParseQuery(c.RawQuery) // what is malformed is left out
	value := map[string]any{
		"method": c.Method, "path": c.Path, "query": jsonmatch.Query(query), "headers": jsonmatch.Headers(c.Header), "body": string(c.Body),
	}
	if body, err := jsonmatch.Decode(c.Body); err == nil {
		value["json"] = body
	}
	return value
}

func (c Call) size() int {
	size := len(c.Method) + len(c.Path) + len(c.RawQuery) + len(c.Body)
	for name, values := range c.Header {
		for _, value := range values {
			size += len(name) + len(value) + 64 // what it takes to hold a field
		}
	}
	return size
}

// A Stub is one running service. Its methods may be called at any time, from any goroutine.
type Stub struct {
	rules    *Rules
	server   *http.Server
	matching sync.Mutex // decoded JSON is many times its text, so one call is decoded at a time

	mu           sync.Mutex
	calls        []Call
	logged, lost int
	failure      Failure
	changed      chan struct{} // closed when the failure is replaced
}

// New returns a stub that listens nowhere yet.
func New(rules *Rules) *Stub {
	s := &Stub{rules: rules, changed: make(chan struct{})}
	s.server = &http.Server{
		Handler: http.HandlerFunc(s.answer), MaxHeaderBytes: maxHeader, ErrorLog: log.New(io.Discard, "", 0),
		ReadHeaderTimeout: patience,
	}
	// An idle connection would hold a place, and closing it later would race with the caller's next request.
	s.server.SetKeepAlivesEnabled(false)
	return s
}

// Serve answers on a listener until Close, which closes it. It returns at once.
func (s *Stub) Serve(l net.Listener) {
	go s.server.Serve(netutil.LimitListener(l, maxConnections)) //nolint:errcheck // it ends when the listener does
}

// Close ends all listeners and connections.
func (s *Stub) Close() { s.server.Close() }

// Fail makes every call from now on go wrong, until it is called with "". Calls that hang are dropped.
func (s *Stub) Fail(failure Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.failure, s.changed = failure, make(chan struct{})
}

// TakeCalls returns the calls since it was last called, in order, and the number of later ones that found the log full.
func (s *Stub) TakeCalls() (calls []Call, lost int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls, lost = s.calls, s.lost
	s.calls, s.logged, s.lost = nil, 0, 0
	return calls, lost
}

func (s *Stub) record(call Call) (_ Failure, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size := call.size(); s.lost == 0 && len(s.calls) < maxCalls && s.logged+size <= maxLogged {
		s.calls, s.logged = append(s.calls, call), s.logged+size
	} else {
		s.lost++
	}
	return s.failure, s.changed
}

func (s *Stub) answer(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(patience)) // without it, Close still ends the read
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	call := Call{r.Method, r.URL.Path, r.URL.RawQuery, r.Header, body}
	failure, changed := s.record(call)
	if err != nil {
		refuse(w, http.StatusRequestEntityTooLarge, "the body is too large or was cut short")
		return
	}
	_ = control.SetReadDeadline(time.Time{})

	switch {
	case failure == Hang:
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		panic(http.ErrAbortHandler)
	case failure == Drop:
		panic(http.ErrAbortHandler)
	case failure == Garbage:
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "<html>{\"cut")
	case failure.status() != 0:
		refuse(w, failure.status(), "the service has failed")
	default:
		s.follow(w, r, s.find(call))
	}
}

func (s *Stub) find(call Call) *rule {
	s.matching.Lock()
	defer s.matching.Unlock()
	value := call.Value()
	for i := range s.rules.rules {
		if r := &s.rules.rules[i]; r.fits(call, value) {
			return r
		}
	}
	return nil
}

func (s *Stub) follow(w http.ResponseWriter, r *http.Request, rule *rule) {
	if rule == nil {
		refuse(w, http.StatusNotFound, "not found")
		return
	}
	select {
	case <-time.After(rule.delay):
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), rule.header)
	w.WriteHeader(rule.Status)
	_, _ = io.WriteString(w, rule.Body)
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, `{"error":"`+message+`"}`)
}
