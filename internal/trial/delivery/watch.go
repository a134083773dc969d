package delivery

import (
	"crypto/sha256"
	"encoding/json"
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
	hooked  map[string]bool  // events
	failed  []evidence.Event // of hooks
	// searches is set if the model must search for tools, and spawns once it has one for sub-agents.
	searches, spawns bool
	trouble          []string // the agent's own words on what it could not load
}

// A watched piece has what has been seen of it.
type watched struct {
	Piece
	// given holds the lines that were outside tool results, and seen all that the model read.
	given, seen []bool
	listed      bool
	mentioned   map[string]bool // of a server's tools
	traced      bool            // one of its Traces was given
	mangled     string          // an import that the agent replaced by its complaint
	// calls holds the ids of those that asked for it, by name or else by path, and have not failed.
	calls map[string]bool
}

// NewWatcher returns a watcher for a trial of this arm.
func NewWatcher(arm *evidence.Arm, adapter agent.Adapter, pieces []Piece) *Watcher {
	w := &Watcher{
		arm: arm, adapter: adapter, read: map[[sha256.Size]byte]bool{}, servers: map[string]evidence.ServerLine{},
		called: map[string]bool{}, loaded: map[string][]string{}, hooked: map[string]bool{},
	}
	for _, p := range pieces {
		p.Lines = slices.Clone(p.Lines)
		w.pieces = append(w.pieces, &watched{Piece: p, given: make([]bool, len(p.Lines)), seen: make([]bool, len(p.Lines)), mentioned: map[string]bool{}, calls: map[string]bool{}})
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
	case evidence.EventHookFailed, evidence.EventHookBroken:
		w.failed = append(w.failed, e)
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
		w.searches, w.spawns = w.searches || t.Kind == "tool_search", w.spawns || strings.HasSuffix(t.Name, "spawn_agent")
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
			for _, p := range w.pieces {
				if _, ours := p.calls[result.CallID]; ours && p.refused(result) {
					delete(p.calls, result.CallID)
				}
			}
		}
	}
	for _, call := range x.Reply.Calls {
		values := stringsOf(gjson.ParseBytes(call.Input))
		for _, p := range w.pieces {
			if byName, byPath := p.askedForBy(strings.ToLower(call.Name), values); byName || byPath {
				p.calls[call.ID] = byName
			}
		}
	}
}

// maxDepth bounds the search for texts in JSON, each level of which scans all that it holds again.
const maxDepth = 64

func stringsOf(v gjson.Result) (all []string) {
	var take func(v gjson.Result, depth int)
	take = func(v gjson.Result, depth int) {
		if v.Type == gjson.String {
			all = append(all, v.Str)
		} else if v.Type == gjson.JSON && depth < maxDepth {
			v.ForEach(func(_, item gjson.Result) bool {
				take(item, depth+1)
				return true
			})
		}
	}
	take(v, 0)
	return all
}

// askedForBy reports whether a tool call loads the piece, by name or by path.
func (p *watched) askedForBy(tool string, values []string) (byName, byPath bool) {
	loads := p.Kind == agent.Skill && strings.Contains(tool, "skill") ||
		p.Kind == agent.Subagent && (strings.Contains(tool, "agent") || tool == "task")
	for _, v := range values {
		byName = byName || loads && strings.TrimPrefix(v[strings.LastIndexByte(v, ':')+1:], "/") == p.Handle
		byPath = byPath || p.Kind == agent.Skill && strings.Contains(v, "/"+p.Handle+"/SKILL.md") || p.Kind == File && p.Path != "" && strings.Contains(v, p.Path)
	}
	return byName, byPath
}

// refused reports whether a call that asked for the piece did not get it. Not every agent marks a result as an error,
// and a script that was run may end in one.
func (p *watched) refused(result wire.ToolResult) bool {
	if p.Kind != File {
		return p.Kind == agent.Skill && p.calls[result.CallID] && result.IsError
	}
	text := strings.ToLower(result.Text)
	return strings.Contains(text, strings.ToLower(p.Path)+": no such file") ||
		result.IsError && slices.ContainsFunc([]string{"no such file", "does not exist", "file not found"}, func(words string) bool { return strings.Contains(text, words) })
}

// invoked reports whether the model asked for the piece, and was not refused. A path may be a wrong guess, so of a
// skill some text must have come back.
func (p *watched) invoked() bool {
	for _, byName := range p.calls {
		if byName || p.Kind == File || p.count(p.seen, isBody).found > 0 {
			return true
		}
	}
	return false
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
	// Some agents wrap a result in JSON. gjson's own check recurses without limit.
	if !given && json.Valid([]byte(text)) {
		text += "\n" + strings.Join(stringsOf(gjson.Parse(text)), "\n")
	}
	flat := normal(text)
	for _, p := range w.pieces {
		for i, line := range p.Lines {
			if !p.given[i] && (given || !p.seen[i]) && strings.Contains(flat, line.Text) {
				p.seen[i], p.given[i] = true, given
			}
		}
		if !given {
			continue
		}
		w.findListing(p, text, flat)
		p.traced = p.traced || slices.ContainsFunc(p.Traces, func(trace string) bool { return strings.Contains(flat, trace) })
		for _, word := range p.Imports {
			if p.mangled == "" && strings.Contains(flat, "<!-- Import failed: "+word) {
				p.mangled = word
			}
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
