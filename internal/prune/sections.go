package prune

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/stats"
)

// A Section is a heading with all that is under it.
type Section struct {
	Title string
	Line  int
	Text  string
}

// A Document is a Markdown file in sections. Its preamble, with any front matter and title, is in every version.
type Document struct {
	Preamble string
	Sections []Section
}

// With returns the text that has only some of the sections.
func (d Document) With(keep []bool) string {
	parts := []string{d.Preamble}
	for i, s := range d.Sections {
		if keep[i] {
			parts = append(parts, s.Text)
		}
	}
	return strings.Join(parts, "")
}

type heading struct {
	line, level int // the line counts from 0
	title       string
}

// Split cuts a text at its headings of a level and above. At level 0 it takes the highest that gives two sections.
func Split(text string, level int) (d Document, _ error) {
	lines := slices.Collect(strings.Lines(text))
	all := headings(lines)
	cuts := func(level int) []heading {
		some := slices.DeleteFunc(slices.Clone(all), func(h heading) bool { return h.level > level })
		// A first heading that stands above all the others is the title.
		if len(some) > 1 && !slices.ContainsFunc(some[1:], func(h heading) bool { return h.level <= some[0].level }) {
			return some[1:]
		}
		return some
	}
	for try := 1; level == 0; try++ {
		if len(cuts(try)) > 1 || try == 6 {
			level = try
		}
	}
	at := cuts(level)
	switch {
	case len(at) == 0:
		return d, hint.With(errors.New("it has no heading to split it at"), "put a line such as ## Testing above each part that could go")
	case len(at) > stats.MostFactors:
		return d, hint.With(fmt.Errorf("it has %d sections, and at most %d can be told apart in one run", len(at), stats.MostFactors),
			"gather them under fewer headings, or give a lower --level")
	}
	d.Preamble = strings.Join(lines[:at[0].line], "")
	for i, h := range at {
		end := len(lines)
		if i+1 < len(at) {
			end = at[i+1].line
		}
		d.Sections = append(d.Sections, Section{h.title, h.line + 1, strings.Join(lines[h.line:end], "")})
	}
	return d, nil
}

// headings finds those that are not in front matter, code or a comment.
func headings(lines []string) (found []heading) {
	var (
		hashes    = regexp.MustCompile(`^ {0,3}(#{1,6})(?:[ \t]+(.*?))?(?:[ \t]+#+)?$`)
		underline = regexp.MustCompile(`^ {0,3}(=+|-+)$`)
		fence     = regexp.MustCompile("^[ \t]*(?:[-*+] +|\\d+[.)] +)?(?:(`{3,})[^`]*|(~{3,}).*)$")
		notProse  = regexp.MustCompile(`^( {4}|\t| *([-*+>|]|\d+[.)])( |$)| *<)`)
	)
	var closes func(line string) bool // the block that a line is in
	alone, blank := false, true       // the last line is a paragraph of its own; it is empty
	for i, line := range lines {
		line = strings.TrimRight(line, " \t\r\n")
		wasAlone, wasBlank := alone, blank
		alone, blank = false, true
		if m := fence.FindStringSubmatch(line); closes != nil {
			if closes(line) {
				closes = nil
			}
		} else if m != nil {
			closes = func(line string) bool {
				line = strings.TrimSpace(line)
				return strings.HasPrefix(line, m[1]+m[2]) && strings.Trim(line, line[:1]) == ""
			}
		} else if i == 0 && line == "---" && slices.ContainsFunc(lines[1:], func(l string) bool { return strings.TrimSpace(l) == "---" }) {
			closes = func(line string) bool { return line == "---" }
		} else if strings.HasPrefix(strings.TrimSpace(line), "<!--") && !strings.Contains(line, "-->") {
			closes = func(line string) bool { return strings.Contains(line, "-->") }
		} else if m := hashes.FindStringSubmatch(line); m != nil {
			found = append(found, heading{i, len(m[1]), m[2]})
		} else if wasAlone && underline.MatchString(line) {
			found = append(found, heading{i - 1, 1 + min(1, strings.Count(line, "-")), strings.TrimSpace(lines[i-1])})
		} else {
			blank = line == ""
			alone = wasBlank && !blank && !notProse.MatchString(line) && !underline.MatchString(line)
		}
	}
	return found
}
