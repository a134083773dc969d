package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/check/authored"
	"github.com/ablate/ablate/internal/check/source"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// authored works out what the agent wrote, once. With whole, that includes the earlier work that it took over.
func (g *grader) authored(ctx context.Context, whole bool) (_ *authored.Code, err error) {
	if g.Result == nil {
		return nil, errNoResult
	}
	code := &g.code
	if whole = whole && g.Origin != nil; whole {
		code = &g.whole
	}
	if *code != nil {
		return *code, nil
	}
	w := authored.Workspace{Start: g.Start, Given: g.Given, Result: g.Result, Changes: g.Changes, Generated: g.task.Generated}
	if whole {
		w.Start, w.Given, err = g.Origin(ctx)
		w.Changes = nil
	}
	if w.Changes == nil && err == nil {
		w.Changes, err = w.Start.Changes(g.Result, ".", 0)
	}
	if err == nil {
		*code, err = authored.Find(ctx, w)
	}
	if errors.Is(err, tree.ErrTooLarge) {
		err = fmt.Errorf("%w: the authored code is %w", errUnobserved, err)
	}
	return *code, err
}

// measure adds the code metrics that are known to a grade.
func (g *grader) measure(ctx context.Context, grade *evidence.Grade) {
	if code, err := g.authored(ctx, false); err == nil {
		metrics := code.Metrics()
		maps.Copy(metrics, grade.Metrics)
		grade.Metrics = metrics
	}
}

func checkCode(ctx context.Context, g *grader, c experiment.Check) (finding, error) {
	code, err := g.authored(ctx, c.Code.Scope != experiment.ScopeChange)
	if err != nil {
		return finding{}, err
	}
	rules := c.Code
	s, err := newSearch(code, rules)
	if err != nil {
		return finding{}, err
	}
	if len(s.files) == 0 {
		return wrong("no code was authored%s", scope(rules)), nil
	}
	var faults []string
	for _, pattern := range rules.Absent {
		if hits := s.find(pattern); len(hits) > 0 {
			faults = append(faults, fmt.Sprintf("`%s` must be absent, but %s", pattern, g.cite(hits)))
		}
	}
	if r := rules.Routes; r != nil {
		good, bad, least := s.find(r.Framework...), s.find(r.Bypass...), *cmp.Or(r.AtLeast, new(1.0))
		switch all := len(good) + len(bad); {
		case all == 0:
			faults = append(faults, "no route is declared in "+s.String())
		case float64(len(good))/float64(all) < least:
			faults = append(faults, fmt.Sprintf("%d of %d routes are declared the framework's way, and %.4g%% must be: %s", len(good), all, 100*least, g.cite(bad)))
		}
	}
	for _, pattern := range rules.Present {
		if len(s.find(pattern)) == 0 {
			faults = append(faults, fmt.Sprintf("`%s` must be present, but is not in %s", pattern, s))
		}
	}
	return finding{wrong: strings.Join(faults, "; ")}, s.err
}

func scope(rules *experiment.CodeCheck) string {
	if len(rules.Files) == 0 {
		return ""
	}
	return " in " + strings.Join(rules.Files, ", ")
}

// A search is of the authored files that a check reads.
type search struct {
	files []searched
	err   error
}

type searched struct {
	*authored.File
	source  *source.File
	bare    string
	ignored []bool // by offset
}

type hit struct {
	*searched
	from, to int
}

func newSearch(code *authored.Code, rules *experiment.CodeCheck) (*search, error) {
	s := &search{}
	for i := range code.Files {
		f := searched{File: &code.Files[i]}
		wanted := authored.Matches(f.Path, rules.Files) || len(rules.Files) == 0 && source.RoleOf(f.Path) != source.Prose
		if !wanted || authored.Matches(f.Path, rules.Except) {
			continue
		}
		f.source = source.Read(f.Path, f.Text)
		f.bare, f.ignored = f.source.Bare(), make([]bool, len(f.Text)+1)
		for _, pattern := range rules.Ignore {
			for _, m := range s.matches(pattern, f.bare) {
				for i := m[0]; i < m[1]; i++ {
					f.ignored[i] = true
				}
			}
		}
		// A file in which the agent wrote only comments holds none of its code.
		for n, line := range strings.Split(f.bare, "\n") {
			if strings.TrimSpace(line) != "" && f.Wrote(source.Span{First: n, Last: n}) {
				s.files = append(s.files, f)
				break
			}
		}
	}
	return s, s.err
}

// mostMatches bounds those of one pattern in one file.
const mostMatches = 10_000

func (s *search) matches(pattern, text string) [][]int {
	re, err := experiment.CodePattern(pattern)
	if err != nil {
		s.err = err
		return nil
	}
	return re.FindAllStringIndex(text, mostMatches)
}

// find returns the matches that touch an authored line. Of several that overlap, it keeps the first.
func (s *search) find(patterns ...string) (hits []hit) {
	for i := range s.files {
		f := &s.files[i]
		var found []hit
		for _, pattern := range patterns {
			for _, m := range s.matches(pattern, f.bare) {
				// A pattern's \s may take in the lines around what it is about.
				text := f.bare[m[0]:m[1]]
				from := m[1] - len(strings.TrimLeft(text, " \t\n"))
				if h := (hit{f, from, from + len(strings.TrimSpace(text))}); !f.ignored[h.from] && f.Wrote(f.source.Span(h.from, h.to)) {
					found = append(found, h)
				}
			}
		}
		slices.SortStableFunc(found, func(a, b hit) int { return a.from - b.from })
		end := 0
		for _, h := range found {
			if h.from >= end {
				hits, end = append(hits, h), h.to
			}
		}
	}
	return hits
}

// String names the files.
func (s *search) String() string {
	var names []string
	for _, f := range s.files {
		names = append(names, f.Path)
	}
	return "what was authored in " + firstFew(names)
}

// cite quotes the line of the first hit, and says where the others are.
func (g *grader) cite(hits []hit) string {
	var places []string
	for _, h := range hits {
		places = append(places, fmt.Sprintf("%s:%d", h.Path, h.source.Line(h.from)+1))
	}
	first := hits[0]
	line, _, _ := strings.Cut(first.bare[strings.LastIndexByte(first.bare[:first.from], '\n')+1:], "\n")
	text := places[0] + " has " + g.quote(strings.TrimSpace(line))
	if places = slices.Compact(places); len(places) > 1 {
		text += ", and there are more at " + firstFew(places[1:])
	}
	return text
}

func firstFew(items []string) string { return hint.Some(items, 5) }
