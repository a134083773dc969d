package scripted

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/wire"
)

// A conversation is a request as the rules see it.
type conversation struct {
	*wire.Request
	protocol wire.Protocol
	texts    []string // outside tool results
	results  []string
	turns    int // of the assistant so far
	side     bool
	size     int // in bytes, of all that a model would read
}

func newConversation(p wire.Protocol, r *wire.Request) *conversation {
	c := &conversation{Request: r, protocol: p, texts: []string{r.System}, size: len(r.System)}
	for _, t := range r.Tools {
		c.size += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			c.turns++
		}
		c.texts = append(c.texts, m.Text)
		c.size += sizeOf(m.Text, m.Calls)
		for _, res := range m.Results {
			c.results = append(c.results, res.Text)
			c.size += len(res.Text)
		}
	}
	return c
}

func sizeOf(text string, calls []wire.ToolCall) int {
	size := len(text)
	for _, c := range calls {
		size += len(c.Name) + len(c.Input)
	}
	return size
}

func (w When) matches(c *conversation) bool {
	said := func(text string) bool { return anyHolds(c.texts, text) }
	returned := func(text string) bool { return anyHolds(c.results, text) }
	offered := func(pattern string) bool {
		return slices.ContainsFunc(c.Tools, func(t wire.Tool) bool { return glob(pattern, t.Name) })
	}
	return w.Side == c.side && (w.Model == "" || glob(w.Model, c.Model)) &&
		(w.Protocol == "" || w.Protocol == c.protocol.Name()) &&
		all(w.Contains, said) && !slices.ContainsFunc(w.Lacks, said) &&
		all(w.Results, returned) && all(w.Offers, offered)
}

func anyHolds(texts []string, part string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) })
}

func all(items []string, ok func(string) bool) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !ok(item) })
}

// glob matches a pattern in which only * is special. path.Match would stop at the slash in a model's name.
func glob(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// id names the reply. Agents merge messages and calls that share an id, so it differs between turns and between
// conversations; it is the same whenever the conversation is.
func (c *conversation) id() string {
	h := fnv.New64a()
	for _, text := range c.texts {
		fmt.Fprintln(h, text)
	}
	return fmt.Sprintf("%016x%03d", h.Sum64(), c.turns)
}

// lastResult gives the newest tool result without the space around it.
func (c *conversation) lastResult() string {
	if len(c.results) == 0 {
		return ""
	}
	return strings.TrimSpace(c.results[len(c.results)-1])
}

// unmatched words the error for a request that no rule covers.
func (c *conversation) unmatched() string {
	var prompt string
	if i := slices.IndexFunc(c.Messages, func(m wire.Message) bool { return m.Role == "user" }); i >= 0 {
		// Agents put their own reminders first, and the task last.
		text := []rune(strings.TrimSpace(c.Messages[i].Text))
		prompt = string(text[max(0, len(text)-160):])
	}
	return fmt.Sprintf("no rule of the scripted model matches turn %d of the conversation whose first message ends %q; "+
		"add a rule for it, or a last rule without when", c.turns+1, prompt)
}
