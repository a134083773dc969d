package replay

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/wire"
)

// grace is how much longer than in the recording a reply is held for the other conversations.
const grace = 5 * time.Second

// keepPace takes as long over a reply as the model did, once the agent has something running in the background. That
// gets on meanwhile, and what the agent next finds depends on it.
func (e *entry) keepPace(ctx context.Context) {
	for _, m := range e.Parsed.Messages {
		if slices.ContainsFunc(m.Results, func(r wire.ToolResult) bool { return leftRunning().MatchString(r.Text[:min(len(r.Text), 400)]) }) ||
			slices.ContainsFunc(m.Calls, func(c wire.ToolCall) bool { return bytes.Contains(c.Input, []byte(" &")) && ampersand().Match(c.Input) }) {
			select {
			case <-time.After(time.Duration((e.Seconds - e.Waited) * float64(time.Second))):
			case <-ctx.Done():
			}
			return
		}
	}
}

var (
	leftRunning = lazily(`Async agent launched|(?:running in|moved to)(?: the)? background|running with (?:session|cell) ID|"session_id":\d`)
	ampersand   = lazily(`(?:"(?:command|cmd)"|\bcmd)\s*:.* &(?:[ ")]|\\[n"])`) // at the end of a shell's command
)

// awaitTurn holds a reply until the other conversations have got as far as they had when it ended. A parent reads of
// a background sub-agent whenever that finishes, and without the model's delays they would race.
func (p *Player) awaitTurn(ctx context.Context, e *entry) {
	for {
		p.mu.Lock()
		var behind []*entry
		var patience time.Duration
		for _, other := range p.entries {
			if p.departure == nil && other.holdsUp(e) {
				behind, patience = append(behind, other), max(patience, other.lead+other.end().Sub(other.Start))
			}
		}
		moved := p.moved
		p.mu.Unlock()
		if len(behind) == 0 {
			return
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return
		case <-time.After(patience + grace):
			p.mu.Lock()
			for _, other := range behind {
				other.waived = true
			}
			p.move()
			p.mu.Unlock()
		}
	}
}

// holdsUp reports whether a turn has yet to get as far as it had when another ended. Not so if it may have come of
// that other: agents act on a reply while it streams, and do not wait for its end.
func (e *entry) holdsUp(other *entry) bool {
	follows := e.Seq > other.Seq && (e.Thread == other.Thread && e.replies == other.replies+1 || e.opener > other.Seq)
	return e != other && e.Turn > 0 && !e.waived && !follows &&
		(!e.served && e.Turn < other.Turn || !e.asked && e.Start.Before(other.end()))
}

// link notes where each turn stands in its conversation.
func link(entries []*entry) {
	last := map[string]*entry{}
	for _, e := range entries {
		if e.Turn == 0 {
			continue
		}
		if e.opener = e.Seq; last[e.Thread] != nil {
			e.opener, e.lead = last[e.Thread].opener, max(0, e.Start.Sub(last[e.Thread].end()))
		}
		last[e.Thread] = e
	}
}

func (e *entry) end() time.Time { return e.Start.Add(time.Duration(e.Seconds * float64(time.Second))) }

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
