// Package delivery finds out whether each piece of an arm's change reached the model, stayed out of the arms that it
// is compared with, and was used. Pieces works out what to look for, and a Watcher looks for it in the requests.
package delivery

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// A Piece is a part of a set-up in which one arm differs from another.
type Piece struct {
	Name string     `json:"name"`
	Kind agent.Kind `json:"kind"`
	Arm  string     `json:"arm"`
	Path string     `json:"path,omitempty"`
	// Handle is the name by which the model asks for it.
	Handle string `json:"handle,omitempty"`
	Lines  []Line `json:"lines,omitempty"`
	// Events are those for which it has a hook.
	Events []string `json:"events,omitempty"`
	// Crowded are those of the events for which both arms have some other hook, whose failure looks the same.
	Crowded []string `json:"crowded,omitempty"`
	// Traces is set where the arms' versions differ only in what an agent may leave out, such as a comment. One of
	// these texts is in a request if it did not.
	Traces []string `json:"traces,omitempty"`
	// Minor is set for such a piece where the arms differ in more than that.
	Minor bool `json:"minor,omitempty"`
	// Imports are the words after an @ that only this arm has. Dangling is the first that names a Markdown file which
	// is not there, and is Own if nothing else sets the piece apart.
	Imports  []string `json:"imports,omitempty"`
	Dangling *Line    `json:"dangling,omitempty"`
	// Imported is set for a plain file that instructions import, and Settings for one of an agent's own.
	Imported bool `json:"imported,omitempty"`
	Settings bool `json:"settings,omitempty"`
	// Nested is set for what the agent loads only when it works in some other folder, or on some files.
	Nested bool `json:"nested,omitempty"`
	// Ignored is set for a file that is in no place where the agent looks, or that it cannot read.
	Ignored bool `json:"ignored,omitempty"`
	// Shadowed is set for instructions that have others beside them, which the agent may read in their place.
	Shadowed bool `json:"shadowed,omitempty"`
	// Loose is set for a file that holds nothing but imports, which an agent may replace.
	Loose bool `json:"loose,omitempty"`
	// Mentions are the lines of the prompt and the instructions that name it. They are not the agent's own listing.
	Mentions []string `json:"mentions,omitempty"`
	// Twin is set where the other arm has the same text, so that even its name there shows a leak.
	Twin bool `json:"twin,omitempty"`
	// Why gives the likely reason, should it not arrive, and Mend what to do then.
	Why  string `json:"why,omitempty"`
	Mend string `json:"mend,omitempty"`
	// Warning is what the files alone show to be amiss.
	Warning string `json:"warning,omitempty"`

	faint  bool // see Traces, which is empty in the arm that only lacks something
	copied bool // the other arm has its text under another name
}

// A Line is a text to look for.
type Line struct {
	Number int    `json:"number,omitempty"` // in its file; 0 for the description by which the piece is listed
	Text   string `json:"text"`
	Own    bool   `json:"own,omitempty"` // the other arm does not have it
}

// mostFiles is how many of a context's other files are pieces of their own.
const mostFiles = 20

// Pieces returns what to look for in the requests of an arm: its own pieces, and those of the arms that it is
// compared with.
func Pieces(task *evidence.Task, s *Setup, rivals []*Setup) (all []Piece) {
	for _, rival := range rivals {
		ours, theirs := difference(task, s, rival, false), difference(task, rival, s, false)
		if len(ours)+len(theirs) == 0 {
			// A context that changes nothing was there already, in the arm that should lack it.
			ours, theirs = difference(task, s, rival, rival.Arm.Context == ""), difference(task, rival, s, s.Arm.Context == "")
		}
		for _, p := range weigh(slices.Concat(theirs, ours), s.Arm, rival.Arm) {
			i := slices.IndexFunc(all, func(q Piece) bool { return q.Arm == p.Arm && q.Name == p.Name && q.Path == p.Path })
			if i < 0 {
				all = append(all, p)
				continue
			}
			if all[i].Minor = all[i].Minor || p.Minor; p.Traces == nil || all[i].Traces == nil {
				all[i].Traces = nil
			} else {
				all[i].Traces = append(all[i].Traces, p.Traces...)
			}
			if len(p.Lines) == len(all[i].Lines) {
				for n, line := range p.Lines {
					all[i].Lines[n].Own = all[i].Lines[n].Own || line.Own
				}
			}
		}
	}
	return all
}

// difference returns the pieces that s has and rival lacks. With declared, they include all that its context names.
func difference(task *evidence.Task, s, rival *Setup, declared bool) (pieces []Piece) {
	others := []string{task.Prompt, rival.Prompt, rival.stackPrompt()}
	for _, f := range rival.files {
		if f.kind != File {
			others = append(others, f.text)
		}
	}
	known := normal(strings.Join(others, "\x00"))
	if s.Prompt != rival.Prompt && strings.TrimSpace(s.Prompt) != "" {
		pieces = append(pieces, Piece{Name: string(Prompt), Kind: Prompt, Lines: mark(split(s.Prompt, Prompt), known), Why: "the agent did not pass its prompt on"})
	}
	var plain []string
	otherStack := evidence.Hash(s.Arm.Stack) != evidence.Hash(rival.Arm.Stack)
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		f := s.files[name]
		skill := s.skillOf(name)
		switch same := s.same(name, rival); {
		case same && (!declared || !f.given || f.kind == File || strings.HasPrefix(name, home)), skill != "" && skill != name:
		case f.stock && otherStack: // a framework's own files may be for any agent, or for those who work on it
		case f.kind == File && f.given && !strings.HasPrefix(name, home):
			plain = append(plain, name)
		case f.kind != File:
			p, ok := s.piece(name, rival, task.Workdir)
			if p.Lines = mark(p.Lines, known); !ok {
				plain = append(plain, name)
				continue
			}
			own := slices.ContainsFunc(p.Lines, func(l Line) bool { return l.Own })
			if _, there := rival.files[name]; !own && (same || f.given && strings.HasPrefix(name, home) && !there) {
				// The arm names it as its change, and the other has it all by another way.
				p.Lines, p.Twin, own = mark(p.Lines, ""), true, true
			}
			if !same {
				s.contrast(&p, rival)
			}
			if own || f.given || f.kind != agent.Instructions || p.Traces != nil {
				pieces = append(pieces, p)
			}
		}
	}
	pieces = slices.Concat(pieces, servers(s.Arm, rival.Arm), s.plugins(rival), s.plainFiles(plain, rival, known))
	for i := range pieces {
		p := &pieces[i]
		p.Arm, p.Mentions = s.Arm.ID, mentions(p.Handle, task, s, rival)
		// Instructions may send the agent to a skill in a place where it would not look by itself.
		p.Nested = p.Nested || p.Kind == agent.Skill && slices.ContainsFunc(p.Mentions, func(line string) bool { return strings.Contains(line, p.Path) })
	}
	return pieces
}

func mentions(handle string, task *evidence.Task, setups ...*Setup) (lines []string) {
	texts := []string{task.Prompt}
	for _, s := range setups {
		texts = append(texts, s.Prompt, s.stackPrompt())
		for _, f := range s.files {
			if f.kind == agent.Instructions {
				texts = append(texts, f.text)
			}
		}
	}
	for line := range strings.Lines(strings.Join(texts, "\n")) {
		if line = strings.TrimSpace(line); handle != "" && line != handle && strings.Contains(line, handle) {
			lines = append(lines, line)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(lines)))
}

// Clash returns an error if the arm names a skill or a sub-agent that its workspace has another of. Agents differ in
// which of the two they take, and until it is opened, no request shows that.
func (s *Setup) Clash() error {
	named := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.files)) { // which puts the home folder last
		f := s.files[name]
		if f.kind != agent.Skill && f.kind != agent.Subagent || strings.Contains(name, "/plugins/") {
			continue
		}
		p, _ := s.piece(name, s, "")
		if other := named[p.Name]; other != "" && f.given && strings.HasPrefix(name, home) && s.files[other].text != f.text {
			return hint.With(fmt.Errorf("arm %s names the %s, and its workspace has another at %s", s.Arm.Name, p.Name, other),
				"to replace that one, put the new one at the same path in the arm's context")
		}
		if !p.Ignored && !p.Nested {
			named[p.Name] = name
		}
	}
	return nil
}

// skillOf returns the SKILL.md of the skill whose folder holds a file, or "".
func (s *Setup) skillOf(name string) string {
	for dir := path.Dir(name); dir != "." && dir != "~"; dir = path.Dir(dir) {
		if skill := dir + "/SKILL.md"; s.files[skill].kind == agent.Skill {
			return skill
		}
	}
	return ""
}

// same reports whether two set-ups agree on a file, and for a skill on all its folder.
func (s *Setup) same(name string, rival *Setup) bool {
	if s.files[name].sum != rival.files[name].sum || s.skillOf(name) != name {
		return s.files[name].sum == rival.files[name].sum
	}
	return s.sameFolder(path.Dir(name), rival, "")
}

func (s *Setup) sameFolder(dir string, rival *Setup, except string) bool {
	for _, files := range []map[string]file{s.files, rival.files} {
		for name := range files {
			if name != except && tree.Within(name, dir) && s.files[name].sum != rival.files[name].sum {
				return false
			}
		}
	}
	return true
}

func servers(arm, rival *evidence.Arm) (pieces []Piece) {
	for _, server := range arm.Servers {
		if !slices.ContainsFunc(rival.Servers, func(other evidence.Server) bool { return evidence.Hash(other) == evidence.Hash(server) }) {
			pieces = append(pieces, Piece{
				Name: "mcp " + server.Name, Kind: agent.Server, Handle: server.Name, Why: "the agent did not offer its tools to the model",
				Mend: "see that no setting of the agent's hides them, and that their schemas are valid",
			})
		}
	}
	return pieces
}

// plugins returns those that the rival lacks altogether. Their parts are pieces too.
func (s *Setup) plugins(rival *Setup) (pieces []Piece) {
	for _, name := range s.Arm.Plugins {
		if !slices.Contains(rival.Arm.Plugins, name) {
			pieces = append(pieces, Piece{
				Name: "plugin " + name, Kind: agent.Plugin, Handle: name,
				Why: "the agent did not load it", Mend: "check its manifest with the agent's own validator",
			})
		}
	}
	return pieces
}

// plainFiles returns the files that no agent loads by itself. They arrive if instructions import them, or on reading.
func (s *Setup) plainFiles(names []string, rival *Setup, known string) (pieces []Piece) {
	names = slices.DeleteFunc(names, func(name string) bool { return s.same(name, rival) })
	for _, name := range names[:min(len(names), mostFiles)] {
		lines := mark(split(s.files[name].text, File), known+normal(rival.files[name].text))
		lines = slices.DeleteFunc(lines, func(l Line) bool { return !l.Own })
		pieces = append(pieces, Piece{
			Name: name, Kind: File, Path: name, Lines: lines[:min(len(lines), 200)],
			Imported: s.adapter().Imports && s.imported(name), Settings: isSettings(name), Warning: s.overridden(name, rival),
		})
		// In a whole set-up, another agent's file counts only if something of this one's sends it there.
		if p := &pieces[len(pieces)-1]; s.Arm.Replaces && s.adapter().Foreign(name) && !s.names(path.Base(name)) {
			p.Ignored, p.Why = true, fmt.Sprintf("the agent %s does not look at %s", s.Arm.Agent.Name, name)
			p.Mend = "choose the agent that it is for with --agent"
		}
	}
	if more := len(names) - mostFiles; more > 0 {
		pieces = append(pieces, Piece{Name: fmt.Sprintf("%d more files", more), Kind: File})
	}
	return pieces
}

// names reports whether any of the set-up's agent files has a word.
func (s *Setup) names(word string) bool {
	for _, f := range s.files {
		if f.kind != File && strings.Contains(f.text, word) {
			return true
		}
	}
	return false
}
