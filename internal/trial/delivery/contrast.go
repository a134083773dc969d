package delivery

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
)

// contrast compares a piece with the rival's version of it, for a difference that an agent may never pass on.
func (s *Setup) contrast(p *Piece, rival *Setup) {
	switch p.Kind {
	case agent.Instructions:
		s.contrastText(p, rival)
		s.ownImports(p, rival)
	case agent.Skill, agent.Subagent:
		s.contrastListing(p, rival)
	}
}

// firm returns the lines of an instruction file that every agent passes on.
func firm(text string) (lines []string) {
	for _, line := range split(text, agent.Instructions) {
		if !imports().MatchString(line.Text) {
			lines = append(lines, line.Text)
		}
	}
	return lines
}

// traces returns the lines of a text that another lacks.
func traces(text, other string) (found []string) {
	known := normal(other)
	for line := range strings.Lines(text) {
		if line = normal(line); strings.Trim(line, "<!->") != "" && !strings.Contains(known, line) {
			found = append(found, line)
		}
	}
	return found
}

func (s *Setup) contrastText(p *Piece, rival *Setup) {
	text, other := s.files[p.Path].text, rival.files[p.Path].text
	lines := firm(text)
	if p.Nested {
		return
	}
	if _, there := rival.files[p.Path]; !there && len(lines) > 0 && len(importsIn(text)) == 0 {
		for _, f := range rival.files {
			p.copied = p.copied || f.kind == agent.Instructions && slices.Equal(firm(f.text), lines) && len(importsIn(f.text)) == 0
		}
	}
	// To drop paths from a rule's front matter changes when it is loaded.
	if theirs, _ := rival.piece(p.Path, s, path.Dir(p.Path)); other != "" && theirs.Nested || !slices.Equal(lines, firm(other)) {
		return
	}
	p.Traces = traces(text, other)
	p.faint = len(p.Traces)+len(traces(other, text)) > 0
	for _, line := range p.Traces {
		// An agent that replaces an import leaves the rest of its line, and says which file it took.
		if targets := importsIn(line); len(targets) > 0 {
			for _, target := range targets {
				p.Traces, line = append(p.Traces, "Imported from: "+target.Text), strings.Replace(line, "@"+target.Text, "\n", 1)
			}
			p.Traces = append(p.Traces, traces(line, "")...)
		}
	}
	if p.faint && p.Traces == nil && rival.Arm.Baseline != s.Arm.ID && len(importsIn(text)) == len(importsIn(other)) {
		p.Warning = cmp.Or(p.Warning, p.Name+" only lacks a comment or front matter of the other arm's, which an agent may leave out anyway")
	}
}

// contrastListing finds the skill or sub-agent whose versions differ only in their descriptions.
func (s *Setup) contrastListing(p *Piece, rival *Setup) {
	if _, there := rival.files[p.Path]; !there || p.Nested {
		return
	}
	q, _ := rival.piece(p.Path, s, "")
	ours, theirs := p.description(), q.description()
	if ours == "" || theirs == "" || ours == theirs {
		return
	}
	// A list may cut a description short, so it is sought only to just past where the two part.
	common := 0
	for common < min(len(ours), len(theirs)) && ours[common] == theirs[common] {
		common++
	}
	rest := func(s *Setup, description string) string {
		text := strings.Replace(normal(s.files[p.Path].text), description, "", 1)
		return normal(strings.NewReplacer(`"`, "", "'", "", ": >-", ":", ": >", ":", ": |", ":").Replace(text))
	}
	p.faint = rest(s, ours) == rest(rival, theirs) && (p.Kind != agent.Skill || s.sameFolder(path.Dir(p.Path), rival, p.Path))
	if p.faint && common < len(ours) {
		p.Traces = []string{strings.ToValidUTF8(ours[:min(len(ours), common+damning)], "")}
	}
}

func (p *Piece) description() string {
	if len(p.Lines) == 0 || p.Lines[0].Number > 0 {
		return ""
	}
	return p.Lines[0].Text
}

// weigh looks at all the pieces in which two arms differ. Where they differ in something plain, a faint piece or a
// copy may come to nothing. Where they do not, the comparison stands or falls with it.
func weigh(pieces []Piece, a, b *evidence.Arm) []Piece {
	rest := func(a *evidence.Arm) string {
		return evidence.Hash(a.Agent, a.Model, a.Script, a.Provider, a.Env, a.Setup, a.Prepare, a.Stack)
	}
	// A lone arm is compared with nothing.
	plain := rest(a) != rest(b) || b.ID == "" || slices.ContainsFunc(pieces, func(p Piece) bool { return !p.faint && !p.copied && !p.Ignored })
	for i := range pieces {
		if p := &pieces[i]; plain {
			p.Minor = p.faint
		} else if p.copied {
			p.Lines, p.Twin = mark(p.Lines, ""), true
		}
	}
	return pieces
}

// Hidden warns of each instruction file that both set-ups have, and that the agent passes over in this one alone.
func (s *Setup) Hidden(rival *Setup) (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		f, by := s.files[name], ""
		if f.kind == agent.Instructions && f.sum == rival.files[name].sum && s.Arm.Agent.Name == rival.Arm.Agent.Name && rival.hider(name) == "" {
			by = s.hider(name)
		}
		// Its text may come by the other file, which may be a link to it.
		hider, plain := s.files[by]
		if !plain || s.adapter().Imports && s.imported(name) || len(traces(f.text, hider.text)) == 0 {
			continue
		}
		mend := "copy its text into " + by
		if s.adapter().Imports {
			relative := strings.Repeat("../", strings.Count(by, "/")-strings.Count(name, "/")) + path.Base(name)
			mend = fmt.Sprintf("add the line @%s to %s", relative, by)
		}
		warnings = append(warnings, fmt.Sprintf("In %s, %s reads %s in place of %s, which %s gets, so the change also takes that file away. "+
			"To keep it, %s, or name the new text under the arm's instructions.", s.Arm.Name, s.Arm.Agent.Name, by, name, rival.Arm.Name, mend))
	}
	return warnings
}

// hider returns the file that the agent reads in place of another, or "".
func (s *Setup) hider(name string) string {
	for _, other := range s.adapter().Hides[path.Base(name)] {
		other = path.Join(path.Dir(name), other)
		if _, there := s.present[other]; there && looks(s.adapter(), agent.Instructions, name, false) {
			return other
		}
	}
	return ""
}
