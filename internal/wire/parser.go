package wire

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// A Parser follows so many of an agent's conversations at once, and remembers so many entries of each.
const maxConversations, maxRemembered = 8, 10_000

// A Parser reads the requests of one agent. Each repeats the conversation so far, so it remembers the latest and reads
// only what is new. The zero value is ready, and safe for concurrent use.
type Parser struct {
	mu     sync.Mutex
	recent []*conversation // the latest first
}

// A conversation is the list of messages in a request.
type conversation struct {
	protocol string
	body     []byte
	start    int // of the list in the body
	entries  []*entry
}

// An entry is what one element of that list says, which depends on nothing outside it.
type entry struct {
	Request                 // only Messages, Tools, ProviderTools and Compact count
	loaded  map[string]bool // the tools that it loads, or with false takes away
	end     int             // in the body
}

// A document is a request's body, in which the entries that are known already are replaced by one empty object.
type document struct {
	object
	known   conversation
	omitted int           // bytes
	found   *conversation // nil until its list has been read
}

// ParseRequest reads a lone request from its path, with the query, and its body.
func ParseRequest(p Protocol, path string, body []byte) (*Request, error) {
	return new(Parser).Parse(p, path, body)
}

// Parse gives the same as ParseRequest. The body must not be changed afterwards, nor anything that a message refers to.
func (p *Parser) Parse(protocol Protocol, path string, body []byte) (*Request, error) {
	known, from := p.recall(protocol.Name(), body)
	r, found, err := parseAfter(known, protocol, path, body)
	if from != nil && found == nil { // the list is not where it was
		r, found, err = parseAfter(conversation{}, protocol, path, body)
	}
	if found != nil {
		found.protocol, found.body = protocol.Name(), body
		p.mu.Lock()
		defer p.mu.Unlock()
		others := slices.DeleteFunc(p.recent, func(c *conversation) bool { return c == from })
		p.recent = slices.Insert(others[:min(len(others), maxConversations-1)], 0, found)
	}
	return r, err
}

// recall finds the conversation that has most entries in common with a body, and returns those.
func (p *Parser) recall(protocol string, body []byte) (known conversation, from *conversation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.recent {
		same := sharedStart(c.body, body)
		n := sort.Search(len(c.entries), func(i int) bool { return c.entries[i].end > same })
		if c.protocol == protocol && n > len(known.entries) {
			known, from = conversation{start: c.start, entries: c.entries[:n:n]}, c
		}
	}
	return known, from
}

func sharedStart(a, b []byte) (n int) {
	for step := 4096; step > 0; step /= 64 {
		for n+step <= min(len(a), len(b)) && bytes.Equal(a[n:n+step], b[n:n+step]) {
			n += step
		}
	}
	return n
}

func parseAfter(known conversation, p Protocol, path string, body []byte) (*Request, *conversation, error) {
	d, rest := &document{known: known}, body
	if n := len(known.entries); n > 0 && !crowded(body) {
		rest = slices.Concat(body[:known.start], []byte("[{}"), body[known.entries[n-1].end:])
		d.omitted = len(body) - len(rest)
	}
	var ok bool
	if d.object, ok = parseObject(rest); !ok {
		return nil, nil, fmt.Errorf("the request is not a JSON object of at most %d values", maxValues)
	}
	r, err := p.parseRequest(path, d)
	return r, d.found, err
}

// readList adds each element of the conversation to r, and returns the tools that they load or take away.
func (d *document) readList(r *Request, list gjson.Result, parse func(*entry, object)) (loaded map[string]bool) {
	entries, elements := d.known.entries, list.Array()
	if len(entries) > 0 {
		if list.Index != d.known.start {
			return nil
		}
		elements = elements[1:]
	}
	// Only an object shows by itself where it ends.
	reusable := len(entries)
	for _, v := range elements {
		if list.IsArray() && v.IsObject() && reusable == len(entries) {
			reusable++
		}
		e := &entry{loaded: map[string]bool{}, end: v.Index + len(v.Raw) + d.omitted}
		v.Raw = strings.Clone(v.Raw) // or the entry would keep all of this request alive
		parse(e, members(v))
		entries = append(entries, e)
	}
	d.found = &conversation{start: list.Index, entries: slices.Clone(entries[:min(reusable, maxRemembered)])}

	loaded, r.Messages = map[string]bool{}, slices.Grow(r.Messages, len(entries))
	for _, e := range entries {
		r.Messages, r.Tools, r.Compact = append(r.Messages, e.Messages...), append(r.Tools, e.Tools...), r.Compact || e.Compact
		for _, name := range e.ProviderTools {
			r.provides(name)
		}
		maps.Copy(loaded, e.loaded)
	}
	return loaded
}
