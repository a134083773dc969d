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

// A Parser reads the requests of one agent. Each repeats the conversation so far and the tools, so it remembers the latest and reads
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
	tools    toolList
}

// A toolList is a request's member "tools", and what that says.
type toolList struct {
	text []byte
	says *Request // only Tools and ProviderTools count
}

// An entry is what one element of that list says, which depends on nothing outside it.
type entry struct {
	Request                 // only Messages, Tools, ProviderTools and Compact count
	loaded  map[string]bool // the tools that it loads, or with false takes away
	end     int             // in the body
}

// A document is a request's body, in which the entries that are known already are replaced by one empty object,
// and the known tools, if they come after those, by an empty list.
type document struct {
	object
	known   conversation
	omitted int           // bytes of entries
	toolsAt int           // where the known tools were left out, or 0
	found   *conversation // nil until its list has been read
	tools   toolList
}

// ParseRequest reads a lone request from its path, with the query, and its body.
func ParseRequest(p Protocol, path string, body []byte) (*Request, error) {
	return new(Parser).Parse(p, path, body)
}

// Parse gives the same as ParseRequest. The body must not be changed afterwards, nor anything that a message refers to.
func (p *Parser) Parse(protocol Protocol, path string, body []byte) (*Request, error) {
	known, from := p.recall(protocol.Name(), body)
	r, found, err := parseAfter(known, protocol, path, body)
	if from != nil && found == nil { // the list, or the tools, are not where they seemed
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
			known, from = conversation{start: c.start, entries: c.entries[:n:n], tools: c.tools}, c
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
		end := known.entries[n-1].end
		before, after, hasTools := cutLong(body[end:], known.tools.text)
		rest = slices.Concat(body[:known.start], []byte("[{}"), before)
		d.omitted = end + len(before) - len(rest)
		if hasTools {
			d.toolsAt, rest = len(rest), slices.Concat(rest, []byte("[]"), after)
		}
	}
	var ok bool
	if d.object, ok = parseObject(rest); !ok || d.toolsAt > 0 && d.object["tools"].Index != d.toolsAt {
		return nil, nil, fmt.Errorf("the request is not a JSON object of at most %d values", maxValues)
	}
	r, err := p.parseRequest(path, d)
	if d.found != nil {
		d.found.tools = d.tools
	}
	return r, d.found, err
}

// cutLong is bytes.Cut for a long text, which it tries only at the first place that begins alike. It never finds an empty one.
func cutLong(data, text []byte) (before, after []byte, found bool) {
	i := bytes.Index(data, text[:min(len(text), 32)])
	if len(text) == 0 || i < 0 || !bytes.HasPrefix(data[i:], text) {
		return data, nil, false
	}
	return data[:i], data[i+len(text):], true
}

// readTools adds to r what a request's list of tools says.
func (d *document) readTools(r *Request, list gjson.Result, parse func(*Request, gjson.Result)) {
	says := new(Request)
	switch {
	case !list.IsArray() || list.Index != d.object["tools"].Index:
		parse(says, list)
	case list.Index == d.toolsAt:
		d.tools, says = d.known.tools, d.known.tools.says
	default:
		list.Raw = strings.Clone(list.Raw) // or the tools would keep all of this request alive
		parse(says, list)
		d.tools = toolList{[]byte(list.Raw), says}
	}
	r.takeTools(says)
}

// takeTools adds those of a part of the request.
func (r *Request) takeTools(part *Request) {
	r.Tools = append(r.Tools, part.Tools...)
	for _, name := range part.ProviderTools {
		r.provides(name)
	}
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
		if parse(e, members(v)); len(e.loaded) == 0 {
			e.loaded = nil // which costs each later request less to pass over
		}
		entries = append(entries, e)
	}
	d.found = &conversation{start: list.Index, entries: slices.Clone(entries[:min(reusable, maxRemembered)])}

	loaded, r.Messages = map[string]bool{}, slices.Grow(r.Messages, len(entries))
	for _, e := range entries {
		r.Messages, r.Compact = append(r.Messages, e.Messages...), r.Compact || e.Compact
		r.takeTools(&e.Request)
		maps.Copy(loaded, e.loaded)
	}
	return loaded
}
