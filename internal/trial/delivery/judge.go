package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
)

// Result says what became of each piece. With cut, the requests were not all kept.
func (w *Watcher) Result(cut bool) []evidence.Piece {
	var found []evidence.Piece
	for _, p := range w.pieces {
		r := evidence.Piece{Name: p.Name, Kind: string(p.Kind), Arm: p.Arm, Path: p.Path, Delivery: evidence.Missing}
		switch {
		case p.Arm != w.arm.ID:
			r.Delivery = w.leak(p)
		case p.Kind == agent.Server:
			w.server(p, &r)
		case p.Kind == agent.Plugin:
			w.plugin(p, &r, found)
		case p.Kind == agent.Hooks:
			w.hooks(p, &r)
		case p.Kind == File:
			p.file(&r)
		case p.Kind == agent.Skill || p.Kind == agent.Subagent:
			p.onRequest(&r)
			w.deferred(p, &r)
		default:
			p.atStart(&r)
		}
		if p.Arm == w.arm.ID && !w.adapter.Opaque && !cut && w.asked {
			p.apart(&r)
		}
		// Absence proves nothing of an agent that may act on a file without sending it.
		if blind := w.adapter.Opaque || cut; !w.asked || p.Arm == w.arm.ID && blind && r.Delivery == evidence.Missing {
			if r.Delivery, r.Detail = evidence.Unobserved, ""; p.Kind != agent.Server {
				r.Used = nil
			}
		}
		if p.Arm == w.arm.ID && r.Delivery == evidence.Missing {
			if p.Nested && r.Mend == "" {
				r.Delivery, r.Detail = evidence.OnDemand, ""
			} else {
				r.Detail, r.Mend = cmp.Or(r.Detail, p.Why)+w.ownWords(p), cmp.Or(r.Mend, p.Mend)
			}
		}
		found = append(found, r)
	}
	if w.arm.Replaces {
		w.tolerate(found)
	}
	return found
}

// tolerate marks the pieces of a whole set-up whose loss leaves the comparison sound. A repository may keep files for
// other agents, and the fault in a baseline may be the very thing that the candidate mends.
func (w *Watcher) tolerate(found []evidence.Piece) {
	lost := func(path string) bool {
		return slices.ContainsFunc(found, func(r evidence.Piece) bool {
			return r.Arm == w.arm.ID && r.Path == path && (r.Delivery == evidence.Missing || r.Lost)
		})
	}
	carried := slices.ContainsFunc(w.pieces, func(p *watched) bool { return !p.Ignored && !lost(p.Path) })
	for i, p := range w.pieces {
		switch r := &found[i]; {
		case p.Arm != w.arm.ID:
		case r.Delivery == evidence.Partial:
			r.Tolerated = r.Tolerated || w.arm.Baseline == "" && !r.Lost
		case r.Delivery == evidence.Missing:
			// The candidate's trials show whether its own version arrives.
			replaced := slices.ContainsFunc(w.pieces, func(q *watched) bool { return q.Arm != p.Arm && q.Path == p.Path && q.Name == p.Name })
			r.Tolerated = w.arm.Baseline == "" && replaced || carried && (p.Ignored || p.Shadowed)
		}
	}
}

func (w *Watcher) ownWords(p *watched) string {
	for _, text := range w.trouble {
		if p.Handle != "" && strings.Contains(text, p.Handle) {
			return "; the agent says: " + text
		}
	}
	return ""
}

// A tally counts some of a piece's lines, and those of them that were found.
type tally struct {
	lines, found, bytes int
	firstLost           Line
	began               bool // the first was found
}

func (t tally) all() bool { return t.lines > 0 && t.found == t.lines }

// count tallies the lines that pass a test. The short ones count only where there are no others.
func (p *watched) count(found []bool, counts func(Line) bool) (t tally) {
	long := slices.ContainsFunc(p.Lines, func(l Line) bool { return counts(l) && len(l.Text) >= telling })
	for i, line := range p.Lines {
		if !counts(line) || long && len(line.Text) < telling {
			continue
		}
		if t.lines++; found[i] {
			t.found, t.bytes, t.began = t.found+1, t.bytes+len(line.Text)+1, t.began || t.lines == 1
		} else if t.firstLost.Text == "" {
			t.firstLost = line
		}
	}
	return t
}

func isOwn(l Line) bool  { return l.Own }
func isBody(l Line) bool { return l.Number > 0 }

func (p *watched) cutAt(r *evidence.Piece, lost Line) {
	text := []rune(lost.Text)
	r.Delivery, r.CutAt = evidence.Partial, lost.Number
	r.Detail = fmt.Sprintf("it was cut at line %d of %d (%q)", lost.Number, p.Lines[len(p.Lines)-1].Number, string(text[:min(len(text), 60)]))
	r.Mend = "shorten it, or move what matters to the top: agents bound all their instruction files together, as Codex does at 32 KiB"
}

// atStart judges a text that the agent is to load unasked.
func (p *watched) atStart(r *evidence.Piece) {
	whole, own := p.count(p.given, isBody), p.count(p.given, isOwn)
	r.Bytes = whole.bytes
	switch {
	case whole.all() && own.found == own.lines:
		r.Delivery = evidence.Delivered
	case whole.all() && own.found == 0:
		// The rest of it is in some other file too, which the agent did load.
		r.Bytes = 0
	case own.found > 0 || whole.began:
		p.cutAt(r, cmp.Or(whole.firstLost, own.firstLost))
		if r.Lost = own.lines > 0 && own.found == 0; r.Lost {
			r.Detail += fmt.Sprintf(", so line %d, where it differs from the other arm's, reached no request", own.firstLost.Number)
		}
	default:
		if r.Bytes = 0; p.Loose {
			r.Delivery = evidence.Unobserved
		}
	}
}

// apart judges what sets a piece apart, where that is not among its plain lines.
func (p *watched) apart(r *evidence.Piece) {
	if r.Warning = cmp.Or(r.Warning, p.Warning); p.mangled != "" {
		r.Warning = fmt.Sprintf("the agent took @%s in %s for an import, and put an error in its place; write it in backticks", p.mangled, p.Name)
	}
	switch {
	case r.Delivery == evidence.Missing || r.Delivery == evidence.Partial:
	case p.Dangling != nil:
		r.Delivery, r.Lost = evidence.Partial, p.Dangling.Own
		r.Detail = fmt.Sprintf("line %d imports %s, which is not there", p.Dangling.Number, p.Dangling.Text)
		r.Mend = "correct the path, which starts at the importing file, or add that file to the context; what is no import goes in backticks"
	case p.traced && r.Delivery == evidence.Unobserved:
		r.Delivery = evidence.Delivered
	case p.Kind != agent.Instructions && !p.listed:
	case len(p.Traces) > 0 && !p.traced:
		r.Delivery, r.Lost, r.Tolerated = evidence.Partial, true, p.Minor
		r.Detail, r.Mend = "it differs from the other arm's only in a comment, front matter or an import, and the agent left that out", "put the change in its plain text"
		if p.Kind != agent.Instructions {
			r.Detail = "it differs from the other arm's only in its description, and the agent left that out"
			r.Mend = "put the change near the start of the description; Codex sends none for a skill unless the context's .codex/config.toml has omit_skill_descriptions = false under [features]"
		}
		if p.Minor {
			r.Warning = "the edit to " + p.Name + " was not tested: " + r.Detail
		}
	}
}

// deferred judges a sub-agent that the agent lists only in a tool for which the model has not searched.
func (w *Watcher) deferred(p *watched, r *evidence.Piece) {
	if p.Kind == agent.Subagent && r.Delivery == evidence.Missing && w.searches && !w.spawns && !p.Ignored &&
		p.description() != "" && len(p.Lines) > 1 && w.ownWords(p) == "" {
		r.Delivery, r.Detail = evidence.OnDemand, "it is listed only once the model searches for the tool that spawns sub-agents"
	}
}

// onRequest judges a skill or a sub-agent. A tool's result counts once it is listed, since that is how it is loaded.
func (p *watched) onRequest(r *evidence.Piece) {
	found := p.given
	if p.listed && p.Kind == agent.Skill {
		found = p.seen
	}
	body, own := p.count(found, isBody), p.count(found, isOwn)
	// What it shares with the other arm may be there for another reason.
	opened := 2*body.found > body.lines && (p.listed || own.found > 0)
	r.Used, r.Bytes = new(p.listed && p.invoked() || opened), p.count(p.given, func(Line) bool { return true }).bytes
	switch {
	case opened && body.all(), p.count(p.given, isOwn).all() && p.listed:
		r.Delivery, r.Bytes = evidence.Delivered, max(r.Bytes, body.bytes)
	case opened && p.invoked():
		p.cutAt(r, body.firstLost)
		r.Mend, r.Lost = "", own.lines > 0 && own.found == 0
	case p.listed:
		if r.Delivery = evidence.OnDemand; len(p.Lines) > 0 && p.Lines[0].Number == 0 && !p.given[0] {
			r.Detail = "it is listed without the whole of its description"
		}
	}
}

func (p *watched) file(r *evidence.Piece) {
	if p.Ignored {
		return
	}
	given, seen := p.count(p.given, isOwn), p.count(p.seen, isOwn)
	if r.Delivery = evidence.Unobserved; p.Path != "" && !p.Settings {
		r.Used = new(p.invoked() || 2*seen.found > seen.lines)
	}
	if given.all() && given.bytes >= damning {
		r.Delivery, r.Bytes, r.Used = evidence.Delivered, given.bytes, nil
	}
}

// hooks judges what shows on the wire only if it prints something for the model.
func (w *Watcher) hooks(p *watched, r *evidence.Piece) {
	if p.Ignored {
		return
	}
	r.Delivery = evidence.Unobserved
	if ran := slices.ContainsFunc(p.Events, func(event string) bool { return w.hooked[event] }); ran || len(w.loaded) > 0 {
		r.Used = &ran // an agent that says what it has loaded says what it runs
	}
	for i, line := range p.Lines {
		if p.given[i] || p.seen[i] && r.Used != nil && *r.Used {
			r.Delivery, r.Used, r.Bytes = evidence.Delivered, new(true), max(r.Bytes, len(line.Text))
		}
	}
	for _, e := range w.failed {
		switch {
		case !slices.Contains(p.Events, e.Hook):
		case e.Type == evidence.EventHookBroken && !slices.Contains(p.Crowded, e.Hook):
			if r.Delivery = evidence.Missing; r.Used != nil && *r.Used {
				r.Delivery = evidence.Partial
			}
			r.Detail, r.Warning = fmt.Sprintf("its %s hook failed with %s", e.Hook, e.Detail), ""
			r.Mend = "a hook runs in the sandbox, from the workspace, and must exit with 0: put its script in the arm's context, and install its programs with setup"
			return
		default:
			r.Warning = cmp.Or(r.Warning, fmt.Sprintf("a %s hook failed (%s)", e.Hook, e.Detail))
		}
	}
}

func (w *Watcher) server(p *watched, r *evidence.Piece) {
	tools := w.servers[p.Handle].Tools
	var offered int
	var absent []string
	for _, tool := range tools {
		size, ok := w.offered[w.adapter.Spell(p.Handle, tool.Name)]
		for name, n := range w.offered {
			if !ok && w.adapter.Opaque && strings.HasSuffix(name, tool.Name) {
				size, ok = n, true
			}
		}
		if r.Bytes += size; ok {
			offered++
		} else if p.mentioned[tool.Name] {
			r.Bytes += len(w.adapter.Spell(p.Handle, tool.Name))
		} else {
			absent = append(absent, tool.Name)
		}
	}
	switch r.Used = new(w.called[p.Handle]); {
	case len(tools) == 0 && w.servers[p.Handle].Resources:
		r.Delivery, r.Detail = evidence.Unobserved, "the server has resources or prompts, and no tools"
	case len(tools) == 0:
		r.Detail, p.Mend = "the server lists no tools", "see that its credentials and settings are right"
	case len(absent) > 0 && len(absent) < len(tools):
		r.Delivery, r.Mend = evidence.Partial, p.Mend
		r.Detail = fmt.Sprintf("the agent left out %d of its %d tools: %s", len(absent), len(tools), strings.Join(absent[:min(len(absent), 5)], ", "))
	case offered == len(tools) || *r.Used:
		r.Delivery = evidence.Delivered
	case len(absent) == 0 || p.listed:
		r.Delivery = evidence.OnDemand
	}
}

// plugin judges a plugin by the best of its parts, each of which answers for itself.
func (w *Watcher) plugin(p *watched, r *evidence.Piece, others []evidence.Piece) {
	if names, says := w.loaded[string(agent.Plugin)]; says && !slices.ContainsFunc(names, func(name string) bool {
		return name == p.Handle || strings.HasPrefix(name, p.Handle+"@")
	}) {
		return
	}
	r.Delivery = evidence.Unobserved
	for _, part := range others {
		belongs := strings.HasPrefix(part.Name, "mcp plugin_"+p.Handle+"_") || strings.HasPrefix(part.Path, home) && strings.Contains(part.Path, "/"+p.Handle+"/")
		if part.Arm != p.Arm || !belongs {
			continue
		}
		if part.Delivery == evidence.Delivered || part.Delivery == evidence.OnDemand && r.Delivery != evidence.Delivered {
			r.Delivery = part.Delivery
		}
		if part.Used != nil && (r.Used == nil || *part.Used) {
			r.Used = part.Used
		}
	}
}

// leak says how far another arm's piece reached the model in this one.
func (w *Watcher) leak(p *watched) evidence.Delivery {
	own := p.count(p.given, isOwn)
	switch {
	case p.Kind == agent.Server:
		if _, ours := w.servers[p.Handle]; ours {
			return evidence.Unobserved
		}
		// The agent can start a server by itself, from the workspace's own settings.
		prefix := w.adapter.Spell(p.Handle, "")
		for name := range w.offered {
			if strings.HasPrefix(name, prefix) && !w.fronts(name) {
				return evidence.Delivered
			}
		}
		if slices.Contains(w.loaded[string(agent.Server)], p.Handle) {
			return evidence.OnDemand
		}
	case p.Kind == File || p.Kind == agent.Hooks || p.Kind == agent.Plugin || own.lines == 0:
		return evidence.Unobserved
	case own.all() && own.bytes <= damning:
		return evidence.Unobserved
	case own.all():
		return evidence.Delivered
	case p.listed && (p.Twin || p.Lines[0].Number == 0 && p.Lines[0].Own && p.given[0] && len(p.Lines[0].Text) >= damning):
		return evidence.OnDemand
	}
	return evidence.Missing
}

// fronts reports whether a tool is that of one of this arm's servers.
func (w *Watcher) fronts(name string) bool {
	for server, line := range w.servers {
		if slices.ContainsFunc(line.Tools, func(t evidence.ServerTool) bool { return w.adapter.Spell(server, t.Name) == name }) {
			return true
		}
	}
	return false
}
