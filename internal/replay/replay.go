// Package replay stands in for the model with the replies of a recorded trial. The agent and its tools run again for
// real, and each request must say what a recorded one said, but for the noise that differs between any two runs.
package replay

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/wire"
)

const maxRequest = 64 << 20

// A Player serves one trial's recording, as a gateway's upstream in the same process.
type Player struct {
	redact, restore func([]byte) []byte
	departed        func(Departure)
	entries         []*entry
	cut             bool // the recording has lost some of its exchanges

	mu        sync.Mutex
	known     *matcher
	turns     int
	departure *Departure
	moved     chan struct{} // closed, and replaced, whenever an entry or the departure changes
}

// An entry is a recorded exchange that can be served.
type entry struct {
	*wire.Exchange
	endpoint wire.Endpoint
	replies  int           // in its request
	opener   int           // the Seq of its conversation's first turn
	lead     time.Duration // from the end of that conversation's turn before it

	// Guarded by Player.mu.
	view          *view // made when first needed
	asked, served bool
	waived        bool // other replies no longer wait for it
}

// New returns the player of a recording. In that, secrets are markers: redact makes them so in a new request, and
// restore undoes that in a response. Either may be nil.
//
// At the first departure departed is called, and only once it has returned are requests refused, with status 402. A
// gateway takes that for a quota unless departed has halted it. It must not call the Player.
func New(recorded []*wire.Exchange, redact, restore func([]byte) []byte, departed func(Departure)) *Player {
	p := &Player{redact: redact, restore: restore, departed: departed, known: newMatcher(), moved: make(chan struct{})}
	for _, x := range recorded {
		p.cut = p.cut || x.Cut
		if endpoint := endpointOf(x); endpoint != wire.Unknown && x.Parsed != nil && !x.Cut && isProviders(x) {
			p.entries = append(p.entries, &entry{Exchange: x, endpoint: endpoint, replies: countReplies(x.Parsed)})
		}
	}
	slices.SortStableFunc(p.entries, func(a, b *entry) int { return cmp.Compare(a.Seq, b.Seq) })
	link(p.entries)
	return p
}

// Finish is for when the agent has ended by itself: it is a departure if the recording goes on.
func (p *Player) Finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.entries, func(e *entry) bool { return e.Turn > 0 && !e.asked }); i >= 0 {
		p.depart(Departure{Kind: EndedEarly, Turn: p.entries[i].Turn, Thread: p.entries[i].Thread})
	}
}

func (p *Player) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	protocol, endpoint := wire.ByPath(r.URL.Path)
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequest))
	var request *wire.Request
	if err == nil {
		request, err = wire.ParseRequest(protocol, r.URL.RequestURI(), through(p.redact, body))
	}
	if err != nil {
		refuse(w, protocol, http.StatusBadRequest, err.Error())
		return
	}
	e := p.choose(&query{Claim: wire.ClaimOf(r.Context()), protocol: protocol.Name(), endpoint: endpoint, view: newView(request)})
	if e != nil && e.Turn > 0 {
		e.keepPace(r.Context())
		p.awaitTurn(r.Context(), e)
		defer p.markServed(e)
	}
	p.mu.Lock()
	departure, ids := p.departure, p.known.ids.clone()
	p.mu.Unlock()
	switch {
	case departure != nil:
		refuse(w, protocol, http.StatusPaymentRequired, "the replay has left its recording: "+departure.String())
	case e == nil:
		refuse(w, protocol, http.StatusBadRequest, "the recording has no answer to this")
	default:
		e.serve(w, protocol, request, through(p.restore, e.Response), ids)
	}
}

// depart is called with the lock held.
func (p *Player) depart(d Departure) {
	if p.departure != nil {
		return
	}
	p.departure = &d
	if p.departed != nil {
		p.departed(d)
	}
	p.move()
}

func through(f func([]byte) []byte, data []byte) []byte {
	if f == nil {
		return data
	}
	return f(data)
}
