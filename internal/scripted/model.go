package scripted

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/wire"
)

const maxRequest = 64 << 20

// A Model serves a script over HTTP, to any number of conversations at once. It asks for no key.
type Model struct {
	rules []rule

	mu       sync.Mutex
	requests int
	usage    wire.Usage
}

// New checks a script and returns the model that follows it.
func New(s Script) (*Model, error) {
	rules, err := compile(s)
	if err != nil {
		return nil, err
	}
	return &Model{rules: rules}, nil
}

// Served counts the replies given, and sums their usage. Failures and token counts are not among them.
func (m *Model) Served() (requests int, usage wire.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests, m.usage
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p, endpoint := wire.ByPath(r.URL.Path)
	if endpoint == wire.Unknown || r.Method != http.MethodPost {
		refuse(w, p, http.StatusNotFound, fmt.Sprintf("the scripted model does not serve %s %s", r.Method, r.URL.Path))
		return
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequest))
	var request *wire.Request
	if err == nil {
		request, err = wire.ParseRequest(p, r.URL.RequestURI(), body)
	}
	if err != nil {
		refuse(w, p, http.StatusBadRequest, err.Error())
		return
	}
	c := newConversation(p, request)
	if endpoint == wire.Count {
		send(w, false, p.EncodeCount(wire.EstimateTokens(c.size)))
		return
	}
	c.side = wire.ClaimOf(r.Context()).Side || isSide(request)
	i := slices.IndexFunc(m.rules, func(r rule) bool { return r.when.matches(c) })
	if i < 0 && c.side {
		m.answer(w, c, &step{Step: Step{Say: sideReply(request)}})
		return
	} else if i < 0 {
		// To a gateway this is an unknown model, which stops the run. A gap in the script is no agent's failure.
		refuse(w, p, http.StatusNotFound, c.unmatched())
		return
	}
	steps := m.rules[i].steps
	s := steps[min(c.turns, len(steps)-1)]
	if s.delay > 0 {
		select {
		case <-time.After(s.delay):
		case <-r.Context().Done():
			return
		}
	}
	m.answer(w, c, s)
}

func (m *Model) answer(w http.ResponseWriter, c *conversation, s *step) {
	id := c.id()
	reply := s.reply(c, id)
	pieces := c.protocol.EncodeReply(c.Request, id, reply)

	m.mu.Lock()
	fails := s.Error != nil && (s.Error.Times == 0 || s.failed < s.Error.Times)
	if fails {
		s.failed++
	} else {
		m.requests++
		if reply.Usage != nil {
			m.usage = m.usage.Plus(*reply.Usage)
		}
	}
	m.mu.Unlock()

	if fails {
		s.Error.serve(w, c, pieces)
	} else {
		send(w, c.Stream, pieces...)
	}
}

func (s *step) reply(c *conversation, id string) wire.Reply {
	reply := wire.Reply{
		Model: cmp.Or(s.Model, c.Model), Text: strings.ReplaceAll(s.Say, "{{result}}", c.lastResult()), Calls: slices.Clone(s.calls),
	}
	for i := range reply.Calls {
		reply.Calls[i].ID = fmt.Sprintf("toolu_%s_%d", id, i)
	}
	if u := s.Usage; u == nil {
		reply.Usage = &wire.Usage{Input: max(1, wire.EstimateTokens(c.size)), Output: wire.EstimateTokens(sizeOf(reply.Text, reply.Calls))}
	} else if !u.Omit {
		reply.Usage = &wire.Usage{Input: u.Input, Output: u.Output, CacheWrite: u.CacheWrite, CacheRead: u.CacheRead, CacheWriteHour: u.CacheWriteHour}
	}
	return reply
}

// serve fails in place of the reply that the pieces make up.
func (f *Failure) serve(w http.ResponseWriter, c *conversation, pieces [][]byte) {
	status, message := cmp.Or(f.Status, http.StatusInternalServerError), cmp.Or(f.Message, "the script fails here")
	start := slices.Clip(pieces[:len(pieces)/2])
	broken := pieces[len(start)]
	broken = slices.Clip(broken[:len(broken)/2])
	switch f.Midway {
	case cut:
		send(w, c.Stream, append(start, broken)...)
		panic(http.ErrAbortHandler)
	case garble:
		send(w, c.Stream, append(start, broken, []byte("\n\n"))...)
	case event:
		last := c.protocol.EncodeError(status, message)
		if c.Stream {
			last = c.protocol.EncodeErrorEvent(status, message)
		}
		send(w, c.Stream, append(start, last)...)
	default:
		if f.RetryAfter != nil {
			w.Header().Set("Retry-After", fmt.Sprintf("%.0f", math.Ceil(*f.RetryAfter)))
			w.Header().Set("Retry-After-Ms", fmt.Sprintf("%.0f", *f.RetryAfter*1000))
		}
		refuse(w, c.protocol, status, message)
	}
}

func send(w http.ResponseWriter, stream bool, pieces ...[]byte) {
	w.Header().Set("Content-Type", "application/json")
	if stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	for _, piece := range pieces {
		if _, err := w.Write(piece); err != nil {
			return
		}
		_ = http.NewResponseController(w).Flush() // a writer that cannot flush still gets it all
	}
}

func refuse(w http.ResponseWriter, p wire.Protocol, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(p.EncodeError(status, message)) // there is nobody else to tell
}
