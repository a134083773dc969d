package delivery

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/tree"
)

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

var followed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w./~]`) })

// importsIn returns the imports that an agent would try to follow.
func importsIn(text string) (found []Line) {
	for _, i := range agent.ImportsIn(text) {
		if followed().MatchString(i.Target) {
			found = append(found, Line{Number: i.Line, Text: i.Target})
		}
	}
	return found
}

// resolve returns the path that an import in some file stands for.
func resolve(importer, target string) string {
	if strings.HasPrefix(target, home) || path.IsAbs(target) {
		return path.Clean(target)
	}
	return path.Join(path.Dir(importer), target)
}

// imported reports whether some file of the set-up imports another.
func (s *Setup) imported(name string) bool {
	for importer, f := range s.files {
		if (f.kind == agent.Instructions || f.kind == File && isMarkdown(importer)) && strings.Contains(f.text, path.Base(name)) &&
			slices.ContainsFunc(importsIn(f.text), func(l Line) bool { return resolve(importer, l.Text) == name }) {
			return true
		}
	}
	return false
}

// mayHave reports whether a Markdown file is there, or may be: a link or a mount can hold anything.
func (s *Setup) mayHave(name string) bool {
	_, there := s.present[name]
	for dir := name; !there && dir != "." && dir != "/"; dir = path.Dir(dir) {
		kind, ok := s.present[dir]
		there = ok && kind == tree.Link
	}
	return there || path.IsAbs(name)
}

// ownImports fills in the imports that the rival's version of an instruction file lacks, and finds one that dangles.
func (s *Setup) ownImports(p *Piece, rival *Setup) {
	theirs, adapter, sound := importsIn(rival.files[p.Path].text), s.adapter(), false
	for _, l := range importsIn(s.files[p.Path].text) {
		if slices.ContainsFunc(theirs, func(other Line) bool { return other.Text == l.Text }) {
			continue
		}
		switch {
		// To an agent without imports it is a pointer, which the model may follow from the workspace.
		case !isMarkdown(l.Text) || s.mayHave(resolve(p.Path, l.Text)) || !adapter.Imports && s.mayHave(path.Clean(l.Text)):
			p.Imports, sound = append(p.Imports, l.Text), true
		// The fault in a baseline may be the very thing that the candidate mends.
		case !adapter.Imports || rival.Arm.Baseline == s.Arm.ID || p.Nested:
			p.Warning = cmp.Or(p.Warning, fmt.Sprintf("%s imports %s, which is not there", p.Name, l.Text))
		case p.Dangling == nil:
			p.Dangling = &l
		}
	}
	if p.Dangling != nil {
		p.Dangling.Own = !sound && !slices.ContainsFunc(p.Lines, func(l Line) bool { return l.Own && !imports().MatchString(l.Text) })
	}
}
