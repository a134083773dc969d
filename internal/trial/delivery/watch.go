package delivery

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/wire"
)

// A Watcher looks for pieces in one trial's evidence. Give it the servers and events first, and then the exchanges.
type Watcher struct {
	arm     *evidence.Arm
	adapter agent.Adapter
	pieces  []*watched
	read    map[[sha256.Size]byte]bool

	asked   bool           // the model answered some request
	offered map[string]int // the size of each tool of the first main request
	servers map[string]evidence.ServerLine
	called  map[string]bool // servers
	loaded  map[string][]string
	hooked  map[string]bool // events
	trouble []string        // the agent's own words on what it could not load
}

// A watched piece has what has been seen of it.
type watched struct {
	Piece
	// given holds the lines that were outside tool results, and seen all that the model read.
	given, seen []bool
	listed      bool
	mentioned   map[string]bool // of a server's tools
	invoked     bool
}

// NewWatcher returns a watcher for a trial of this arm.
func NewWatcher(arm *evidence.Arm, adapter agent.Adapter, pieces []Piece) *Watcher {
	w := &Watcher{
		arm: arm, adapter: adapter, read: map[[sha256.Size]byte]bool{}, servers: map[string]evidence.ServerLine{},
		called: map[string]bool{}, loaded: map[string][]string{}, hooked: map[string]bool{},
	}
	for _, p := range pieces {
		p.Lines = slices.Clone(p.Lines)
		w.pieces = append(w.pieces, &watched{Piece: p, given: make([]bool, len(p.Lines)), seen: make([]bool, len(p.Lines)), mentioned: map[string]bool{}})
	}
	return w
}

// Server takes a line of the servers' log.
func (w *Watcher) Server(line evidence.ServerLine) {
	if line.Method == "" {
		w.servers[line.Server] = line
	} else if line.By == "" {
		w.called[line.Server] = true
	}
}

// Event takes one of the trial's events.
func (w *Watcher) Event(e evidence.Event) {
	switch e.Type {
	case evidence.EventLoaded:
		w.loaded[e.Detail] = e.Tools
	case evidence.EventProblem:
		w.trouble = append(w.trouble, e.Detail)
	case evidence.EventHook:
		w.hooked[e.Hook] = true
		for _, p := range w.pieces {
			if said := normal(e.Detail); p.Arm == w.arm.ID && slices.Contains(p.Events, e.Hook) && len(said) >= telling && len(p.Lines) < 100 {
				p.Lines, p.given, p.seen = append(p.Lines, Line{Number: 1, Text: said}), append(p.given, false), append(p.seen, false)
			}
		}
	}
}

// Exchange takes a request with its reply. A side call proves nothing: a title's may hold what no turn did.
func (w *Watcher) Exchange(x *wire.Exchange) {
	r := x.Parsed
	if r == nil || x.Turn == 0 || x.Side {
		return
	}
	first := w.offered == nil && x.Thread == ""
	if w.asked = true; first {
		w.offered = map[string]int{}
	}
	w.search(r.System, true)
	for _, t := range r.Tools {
		if t.Deferred {
			w.search(t.Name, true)
			continue
		}
		if first {
			w.offered[t.Name] = len(t.Name) + len(t.Description) + len(t.Schema)
		}
		if w.isNew(t.Name+t.Description+string(t.Schema), true) {
			w.search(t.Name+"\n"+t.Description+"\n"+strings.Join(stringsOf(gjson.ParseBytes(t.Schema)), "\n"), true)
		}
	}
	for _, m := range r.Messages {
		if m.Role != "assistant" {
			w.search(m.Text, true)
		}
		for _, result := range m.Results {
			w.search(result.Text, false)
		}
	}
	for _, call := range x.Reply.Calls {
		values := stringsOf(gjson.ParseBytes(call.Input))
		for _, p := range w.pieces {
			p.invoked = p.invoked || p.askedForBy(strings.ToLower(call.Name), values)
		}
	}
}

func stringsOf(v gjson.Result) (all []string) {
	if v.Type == gjson.String {
		return []string{v.Str}
	}
	if v.Type == gjson.JSON {
		v.ForEach(func(_, item gjson.Result) bool {
			all = append(all, stringsOf(item)...)
			return true
		})
	}
	return all
}

// askedForBy reports whether a tool call loads the piece, by name or by path.
func (p *watched) askedForBy(tool string, values []string) bool {
	byName := p.Kind == agent.Skill && strings.Contains(tool, "skill") ||
		p.Kind == agent.Subagent && (strings.Contains(tool, "agent") || tool == "task")
	return slices.ContainsFunc(values, func(v string) bool {
		return byName && strings.TrimPrefix(v[strings.LastIndexByte(v, ':')+1:], "/") == p.Handle ||
			p.Kind == agent.Skill && strings.Contains(v, "/"+p.Handle+"/SKILL.md") || p.Kind == File && p.Path != "" && strings.Contains(v, p.Path)
	})
}

func (w *Watcher) isNew(text string, given bool) bool {
	sum := sha256.Sum256([]byte(text))
	if !given {
		sum[0]++
	}
	known := w.read[sum]
	w.read[sum] = true
	return !known
}

// search reads a text. given is false for a tool's result: a file that the agent happened to open was not given to it.
func (w *Watcher) search(text string, given bool) {
	if text == "" || !w.isNew(text, given) {
		return
	}
	// Some agents wrap a result in JSON.
	if !given && gjson.Valid(text) {
		text += "\n" + strings.Join(stringsOf(gjson.Parse(text)), "\n")
	}
	flat := normal(text)
	for _, p := range w.pieces {
		for i, line := range p.Lines {
			if !p.given[i] && (given || !p.seen[i]) && strings.Contains(flat, line.Text) {
				p.seen[i], p.given[i] = true, given
			}
		}
		if given {
			w.findListing(p, text, flat)
		}
	}
}

func (w *Watcher) findListing(p *watched, text, flat string) {
	if len(p.Mentions) > 0 {
		for _, line := range p.Mentions {
			text = strings.ReplaceAll(text, line, "")
		}
		flat = normal(text)
	}
	switch p.Kind {
	case agent.Skill, agent.Subagent:
		// The forms in which agents list a name, with or without its plugin's.
		for _, form := range []string{"- %:", "- %\n", "- % (", "- % ->", ":%:", ":%\n", "<name>%<", ":%</name>", "/%/SKILL.md", "\n%: {"} {
			p.listed = p.listed || !p.Ignored && strings.Contains(text+"\n", strings.Replace(form, "%", p.Handle, 1))
		}
		p.listed = p.listed || len(p.Lines) > 0 && p.Lines[0].Number == 0 && len(p.Lines[0].Text) >= telling && p.given[0]
	case agent.Server:
		for _, tool := range w.servers[p.Handle].Tools {
			if strings.Contains(flat, w.adapter.Spell(p.Handle, tool.Name)) {
				p.mentioned[tool.Name] = true
			}
		}
		// Codex lists only the server.
		if !p.listed && strings.Contains(flat, "mcp__") {
			p.listed = regexp.MustCompile(`\bmcp__` + strings.ReplaceAll(p.Handle, "-", "[-_]") + `(__|[^\w-]|$)`).MatchString(flat)
		}
	}
}
