package gateway

import (
	"cmp"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/wire"
)

// How many failures may reach the agent before the trial is stopped. A fault costs no time, so without these an
// agent that retries for ever would never end. Claude Code answers a 400 with up to three plainer requests.
const (
	maxFailuresInARow = 8
	maxFailures       = 100
)

// A thread is the health of one of the agent's conversations.
type thread struct {
	answered time.Time // when its latest request that got a reply was made
	failure  *Stop     // the latest
	failedAt time.Time
	fragment *fragment // of the reply that failed, if any of it arrived
	streak   int
}

// A fragment is enough of a broken reply to know it again in a later request.
type fragment struct {
	position int // how many replies came before it
	text     string
	call     string // its id, or its name where the provider gives none
}

func fragmentOf(x *wire.Exchange) *fragment {
	f := &fragment{text: opening(x.Reply.Text)}
	if len(x.Reply.Calls) > 0 {
		f.call = cmp.Or(x.Reply.Calls[0].ID, x.Reply.Calls[0].Name)
	}
	if f.text == "" && f.call == "" {
		return nil
	}
	f.position = len(replies(x.Parsed))
	return f
}

func opening(text string) string {
	text = strings.TrimSpace(text)
	return strings.Clone(text[:min(len(text), 200)])
}

func replies(r *wire.Request) (list []*wire.Message) {
	for i := range r.Messages {
		if r.Messages[i].Role == "assistant" {
			list = append(list, &r.Messages[i])
		}
	}
	return list
}

// buildsOnFault reports whether a request keeps a broken reply in its conversation, rather than asking again.
// Claude Code does once a whole block has arrived: it runs the first tool calls and loses the others, or gives only
// the rest of the text as its answer. Nothing heals that, since the provider has then had a hand in the outcome.
func (t *thread) buildsOnFault(r *wire.Request) bool {
	if t == nil || t.fragment == nil || !t.answered.Before(t.failedAt) {
		return false
	}
	f, list := t.fragment, replies(r)
	if len(list) <= f.position {
		return false
	}
	kept := list[f.position]
	text := opening(kept.Text)
	return text != "" && strings.HasPrefix(f.text, text) || len(kept.Calls) > 0 && f.call != "" && (kept.Calls[0].ID == f.call || kept.Calls[0].Name == f.call)
}

func (m *meter) thread(name string) *thread {
	if m.threads[name] == nil {
		m.threads[name] = &thread{}
	}
	return m.threads[name]
}

func (m *meter) addFailure(x *wire.Exchange, r result) {
	t := m.thread(x.Thread)
	if !r.failedAt.Before(t.failedAt) {
		t.failure, t.failedAt, t.fragment = r.failure, r.failedAt, fragmentOf(x)
	}
	t.streak++
	m.failures++
	if t.streak >= maxFailuresInARow || m.failures >= maxFailures {
		m.haltLocked(r.failure)
	}
}

// unhealed gives the earliest failure of a kind that the agent did not get past. Only a request made after a
// failure heals it: one that was already under way was not the retry.
func (m *meter) unhealed(kind StopKind) *Stop {
	var first *thread
	main := m.thread("")
	for _, t := range m.threads {
		if t.failure == nil || t.failure.Kind != kind || !t.answered.Before(t.failedAt) {
			continue
		}
		// A sub-agent that outgrows its context ends there, and its parent may well go on.
		if kind == Limit && !main.answered.Before(t.failedAt) {
			continue
		}
		if first == nil || t.failedAt.Before(first.failedAt) {
			first = t
		}
	}
	if first == nil {
		return nil
	}
	return first.failure
}
