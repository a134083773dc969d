package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/wire"
)

// A meter keeps a trial's account, and decides when and why the trial stops.
type meter struct {
	limits  Limits
	clock   *clock
	running context.Context // done at the first stop
	cancel  context.CancelFunc

	mu        sync.Mutex
	stop      *Stop
	stoppedAt time.Time
	flights   map[*flight]bool
	landed    chan struct{} // closed, and replaced, whenever a flight ends

	// What counts against the limits: the turns, and the replies that the agent did not stay for.
	asked   int
	tokens  int64
	largest int64 // of one reply

	sides   int  // claimed, whatever became of them
	billed  bool // a turn or a side call has been answered
	turns   int
	usage   wire.Usage
	unknown bool

	threads  map[string]*thread
	failures int
}

// A flight is a request for a reply that has been let through.
type flight struct {
	estimate int64
	side     bool
	silent   time.Time // since when the provider has been awaited in vain; zero when it is not being awaited
}

// A result is what became of a request that was let through.
type result struct {
	answered bool
	tokens   int64 // measured or estimated; zero unless they count against the limits
	// failure stops the trial at once if final. Otherwise it has reached the agent, which may get past it.
	failure  *Stop
	final    bool
	failedAt time.Time // no later than the agent could know
}

func newMeter(limits Limits) *meter {
	m := &meter{limits: limits, flights: map[*flight]bool{}, landed: make(chan struct{}), threads: map[string]*thread{}}
	m.running, m.cancel = context.WithCancel(context.Background())
	m.clock = &clock{limit: limits.Time, expire: m.expire}
	return m
}

// admit lets a request through, unless the trial has stopped or ctx is done. Where the requests in flight might
// use up a limit it waits to see, so that parallel requests get no more than serial ones would.
func (m *meter) admit(ctx context.Context, f *flight, x *wire.Exchange) bool {
	for ctx.Err() == nil {
		m.mu.Lock()
		switch l, t := m.limits, m.threads[x.Thread]; {
		case !f.side && t.buildsOnFault(x.Parsed):
			m.haltLocked(fault("%w, and the agent went on from the part that had arrived", t.failure.Err))
		case !f.side && l.Turns > 0 && m.asked >= l.Turns:
			m.haltLocked(limited(evidence.ReasonTurnLimit, "the agent has used all its turns (%d)", l.Turns))
		case l.Tokens > 0 && m.tokens >= l.Tokens:
			m.haltLocked(limited(evidence.ReasonTokenLimit, "the agent has used %d tokens, and its limit is %d", m.tokens, l.Tokens))
		}
		stopped, room, landed := m.stop != nil, m.hasRoom(f), m.landed
		if room && !stopped {
			m.flights[f] = true
		}
		m.mu.Unlock()
		if room || stopped {
			return !stopped
		}
		select {
		case <-landed:
		case <-ctx.Done():
		}
	}
	return false
}

func (m *meter) hasRoom(next *flight) bool {
	turns, tokens := m.asked, m.tokens
	for f := range m.flights {
		if tokens += max(f.estimate, m.largest); !f.side {
			turns++
		}
	}
	return (next.side || m.limits.Turns <= 0 || turns < m.limits.Turns) && (m.limits.Tokens <= 0 || tokens < m.limits.Tokens)
}

// How many requests an agent may call side calls. Any more are turns, so that the claim cannot undo the turn limit.
const (
	sidesAtFirst = 16
	sidesPerTurn = 4
)

func (m *meter) allowSide() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sides >= sidesAtFirst+sidesPerTurn*m.turns {
		return false
	}
	m.sides++
	return true
}

// land enters a request in the account, and numbers it if it was a turn.
func (m *meter) land(f *flight, x *wire.Exchange, r result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.flights, f)
	close(m.landed)
	m.landed = make(chan struct{})

	if !f.side && (r.answered || r.tokens > 0) {
		m.asked++
	}
	m.tokens += r.tokens
	m.largest = max(m.largest, r.tokens)
	switch {
	case r.answered:
		m.addReply(x)
	case r.failure == nil:
	case f.side && r.failure.Kind != Fatal && r.failure.Kind != Quota:
		// Agents do without the answer.
	case m.stop != nil && r.failedAt.After(m.stoppedAt) && r.failure.Kind != Fatal:
		// The trial was over already.
	case r.final:
		m.haltLocked(r.failure)
	default:
		m.addFailure(x, r)
	}
}

func (m *meter) addReply(x *wire.Exchange) {
	if u := x.Reply.Usage; u != nil {
		m.usage = m.usage.Plus(*u)
	}
	m.billed, m.unknown = true, m.unknown || x.Reply.Usage == nil
	if x.Side {
		return // nor does it heal a fault
	}
	m.turns++
	x.Turn = m.turns

	t := m.thread(x.Thread)
	t.streak = 0
	if x.Start.After(t.answered) {
		t.answered = x.Start
	}
}

// await notes that the provider is being waited for, or no longer is, and says how long the last wait was.
func (m *meter) await(f *flight, waiting bool) (silence time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !f.silent.IsZero() {
		silence = time.Since(f.silent)
	}
	if !waiting {
		f.silent = time.Time{}
	} else if f.silent.IsZero() {
		f.silent = time.Now()
	}
	return silence
}

// stillSilent carries a silence over into the next wait, since what ended it said nothing.
func (m *meter) stillSilent(f *flight, silence time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f.silent = time.Now().Add(-silence)
}

func (m *meter) expire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	stop := limited(evidence.ReasonTimeout, "the agent has used all its time (%v)", m.limits.Time)
	for f := range m.flights {
		if silence := time.Since(f.silent); !f.silent.IsZero() && silence > m.limits.Time/2 {
			stop = fault("the time limit came while the provider had been silent for %v", silence.Round(time.Millisecond))
		} else if !f.silent.IsZero() && silence >= time.Second && stop.Kind == Limit {
			stop = limited(evidence.ReasonTimeout, "the agent has used all its time (%v), the last %v of it waiting for the provider",
				m.limits.Time, silence.Round(time.Second))
		}
	}
	m.haltLocked(stop)
}

func (m *meter) halt(s *Stop) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.haltLocked(s)
}

// haltLocked keeps the first stop, unless a later one is fatal: that must reach the user whatever came before.
func (m *meter) haltLocked(s *Stop) {
	switch {
	case m.stop == nil:
		m.stop, m.stoppedAt = s, time.Now()
		m.clock.end()
		m.cancel()
	case s.Kind == Fatal && m.stop.Kind != Fatal:
		m.stop = s
	}
}

func (m *meter) stopped() *Stop {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stop
}

func (m *meter) summary() Summary {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Summary{Stop: m.stop, Turns: m.turns, Waited: m.clock.waited()}
	if broken := m.unhealed(Fault); broken != nil && (s.Stop == nil || s.Stop.Kind == Limit) {
		s.Stop = broken
	} else if s.Stop == nil {
		s.Stop = m.unhealed(Limit)
	}
	if m.billed && !m.unknown {
		s.Usage = new(m.usage)
	}
	return s
}
