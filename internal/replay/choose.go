package replay

import (
	"slices"

	"github.com/ablate/ablate/internal/wire"
)

// A query is a new request.
type query struct {
	wire.Claim
	protocol string
	endpoint wire.Endpoint
	*view
}

// A fit is how a query compares with a recorded request.
type fit struct {
	*entry
	comparison
	sameCalls bool // its last reply's calls have the same ids
}

// choose finds the entry that answers a query. It gives nil for a departure, and for a request that agents do without.
func (p *Player) choose(q *query) *entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.departure != nil {
		return nil
	}
	var best *fit
	for _, e := range p.entries {
		// An error is never used up, since the gateway retries by itself.
		if e.Protocol != q.protocol || e.endpoint != q.endpoint || e.replies != q.replies || e.asked && e.Answered() {
			continue
		}
		f := &fit{entry: e, comparison: p.known.compare(e.viewed(), q.view, q.Side)}
		f.sameCalls = q.lastCall != "" && q.lastCall == e.view.lastCall
		if (f.first == nil || f.continues(q)) && (best == nil || slices.Compare(f.rank(q), best.rank(q)) > 0) {
			best = f
		}
	}
	switch {
	case best != nil && best.first == nil:
		if d := p.strangeNotice(q, best); d != nil {
			p.depart(d.at(best.Turn, p.turns, q.Thread))
			return nil
		}
		p.known.keep(best.learnt)
	case best != nil && q.Side && best.Parsed.System == q.system:
		// A side call quotes the conversation in its own way. What has changed will show in the conversation itself.
	case q.Side || q.endpoint == wire.Count:
		return nil
	case best != nil:
		p.depart(best.first.at(best.Turn, p.turns, q.Thread))
		return nil
	case p.cut:
		p.depart(Departure{Kind: CutShort}.at(0, p.turns, q.Thread))
		return nil
	default:
		p.depart(Departure{Kind: NoReplyLeft}.at(0, p.turns, q.Thread))
		return nil
	}
	if best.asked = true; best.Turn > 0 {
		p.turns++
	}
	p.move()
	return best.entry
}

func (e *entry) viewed() *view {
	if e.view == nil {
		e.view = newView(e.Parsed)
	}
	return e.view
}

// continues reports whether a recorded request that differs is yet the same step of the same conversation.
func (f *fit) continues(q *query) bool {
	return f.Side == q.Side && !f.asked && (q.replies == 0 || f.sameCalls || f.sameReply)
}

// rank orders the fits, of which the earliest wins a tie. A good reply goes before the broken attempt at it, and call
// ids tell apart sub-agents that have said the same.
func (f *fit) rank(q *query) []int {
	one := func(ok bool) int {
		if ok {
			return 1
		}
		return 0
	}
	if f.first == nil {
		return []int{1, one(f.Answered()), one(f.sameCalls), one(f.Parsed.Stream == q.stream), one(!f.asked)}
	}
	return []int{0, one(f.sameCalls), one((f.Thread == "") == (q.Thread == "")), -f.differing, one(f.Answered())}
}

// strangeNotice looks for a notice that the recording has nowhere. When one comes is chance, but not what it says.
func (p *Player) strangeNotice(q *query, best *fit) *Departure {
next:
	for _, now := range q.notices {
		nearest, agreed := &Departure{Part: now.name, Now: shorten(now.text, 0)}, -1
		// The notice is most likely where it was, and else in the longest conversations.
		for _, e := range slices.Backward(append(slices.Clip(p.entries), best.entry)) {
			for _, old := range e.viewed().notices {
				d := p.known.differ(old, now, best.learnt)
				if d == nil {
					continue next
				} else if d.Line > agreed {
					nearest, agreed = d, d.Line
				}
			}
		}
		return nearest
	}
	return nil
}
