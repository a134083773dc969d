package prune

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSplitCutsAtHeadingsOnly(t *testing.T) {
	for _, c := range []struct {
		text   string
		level  int
		titles string
	}{
		{"# Title\nwords\n## A\n### A1\n## B ##\n", 0, "A,B"},
		{"# Title\n## A\n### A1\n## B\n", 3, "A,A1,B"},
		{"# A\n## A1\n# C#\n", 0, "A,C#"},
		{"# Title\n## All\n### A\n### B", 0, "All,A,B"},
		{"## Only\nwords", 0, "Only"},
		{"---\n# a comment\nname: x\n---\n## A\n## B\n", 0, "A,B"},
		{"## A\n````md\n```\n## no\n````\n~~~\n# no\n~~~\n## B\n", 0, "A,B"},
		{"## A\n1. ```sh\n   # no\n   ```\n<!--\n## no\n-->\n#no\n    # no\n```a``` b\n## B\n", 0, "A,B"},
		{"Title\n=====\n\nA\n---\nwords\nand more\n---\n\n- item\n---\n\n---\n\nB\n-\n", 0, "A,B"},
	} {
		d, err := Split(c.text, c.level)
		var titles []string
		for _, s := range d.Sections {
			titles = append(titles, s.Title)
		}
		if got := strings.Join(titles, ","); err != nil || got != c.titles || d.With(slices.Repeat([]bool{true}, len(titles))) != c.text {
			t.Errorf("%q has the sections %s, not %s: %v", c.text, got, c.titles, err)
		}
	}
	for _, text := range []string{"", "words", strings.Repeat("## A\n", 33)} {
		if _, err := Split(text, 0); err == nil {
			t.Error(fmt.Sprintf("%.20q", text), "was split")
		}
	}
}
