package gateway

import (
	"sync"
	"time"
)

// A Throttle is shared by the gateways of a run, so that a rate limit met by one trial slows them all. After the
// wait it lets requests go one by one, since all at once they would only meet the limit again.
type Throttle struct {
	mu    sync.Mutex
	lanes map[string]*lane // by upstream
}

type lane struct {
	until time.Time     // nothing is sent before
	gap   time.Duration // between requests: doubles with each limit, and shrinks with each reply
	next  time.Time
}

const (
	leastGap = 10 * time.Millisecond
	mostGap  = 5 * time.Second
)

// NewThrottle returns a throttle that holds nothing back yet.
func NewThrottle() *Throttle { return &Throttle{lanes: map[string]*lane{}} }

// Until says when the longest wait on a rate limit ends. It is the zero time when there is none.
func (t *Throttle) Until() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	var until time.Time
	for _, l := range t.lanes {
		if l.until.After(until) && time.Until(l.until) > 0 {
			until = l.until
		}
	}
	return until
}

// slow holds an upstream's requests back for so long.
func (t *Throttle) slow(upstream string, wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lanes[upstream]
	if l == nil {
		l = &lane{}
		t.lanes[upstream] = l
	}
	now := time.Now()
	// Requests that were sent together are refused together, and that is one limit, not many.
	if !now.Before(l.until) {
		l.gap = min(max(2*l.gap, wait/8), wait, mostGap)
		l.gap = max(l.gap, leastGap)
	}
	if until := now.Add(wait); until.After(l.until) {
		l.until = until
	}
}

// ease notes that an upstream took a request.
func (t *Throttle) ease(upstream string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l := t.lanes[upstream]; l != nil {
		if l.gap = l.gap * 3 / 4; l.gap < leastGap {
			l.gap = 0
		}
	}
}

// take returns zero if a request may be sent now, and otherwise how long to wait before asking again.
func (t *Throttle) take(upstream string) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lanes[upstream]
	if l == nil {
		return 0
	}
	now := time.Now()
	if wait := max(l.until.Sub(now), l.next.Sub(now)); wait > 0 {
		return wait
	}
	l.next = now.Add(l.gap)
	return 0
}
