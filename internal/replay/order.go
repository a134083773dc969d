package replay

import (
	"context"
	"slices"
	"time"
)

// grace is how much longer than in the recording a reply is held for the other conversations.
const grace = 5 * time.Second

// awaitTurn holds a reply until the other conversations have got as far as they had when it ended. A parent reads of
// a background sub-agent whenever that finishes, and without the model's delays they would race.
func (p *Player) awaitTurn(ctx context.Context, e *entry) {
	isBehind := func(other *entry) bool {
		return other != e && other.Turn > 0 && !other.waived &&
			(!other.served && other.Turn < e.Turn || !other.asked && other.Start.Before(e.end()) && !other.follows(e))
	}
	patience := time.After(e.end().Sub(e.Start) + grace)
	for {
		p.mu.Lock()
		due, moved := p.departure != nil || !slices.ContainsFunc(p.entries, isBehind), p.moved
		p.mu.Unlock()
		if due {
			return
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return
		case <-patience:
			p.mu.Lock()
			defer p.mu.Unlock()
			for _, other := range p.entries {
				other.waived = other.waived || !other.asked && isBehind(other)
			}
			p.move()
			return
		}
	}
}

func (e *entry) end() time.Time { return e.Start.Add(time.Duration(e.Seconds * float64(time.Second))) }

// follows reports whether a request may have been the answer to a reply, though it began before that had quite ended:
// agents act on the last event, and do not wait for the connection.
func (e *entry) follows(earlier *entry) bool {
	return e.Thread == earlier.Thread && e.replies == earlier.replies+1 && e.Seq > earlier.Seq
}

func (p *Player) markServed(e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.served = true
	p.move()
}

// move wakes those that wait. It is called with the lock held.
func (p *Player) move() {
	close(p.moved)
	p.moved = make(chan struct{})
}
