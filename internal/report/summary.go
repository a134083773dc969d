package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
)

// sizeColumn is where a section's origin and size start, when its title leaves room.
const sizeColumn = 60

// Summary writes the few plain lines that end a run. Sentences are not wrapped, so that a search finds them whole.
func Summary(w io.Writer, t *evidence.Table, r *compare.Result) error {
	run := Run{t, r}
	var paragraphs []string
	if t.Origin == evidence.Simulated {
		paragraphs = append(paragraphs, simulated+"\n")
	}
	for _, s := range sections(run) {
		paragraphs = append(paragraphs, s.lines())
	}
	var closing strings.Builder
	for _, n := range runNotes(run) {
		fmt.Fprintf(&closing, "%s: %s\n", n.label, plain(n.text))
	}
	if closing.Len() > 0 {
		paragraphs = append(paragraphs, closing.String())
	}
	_, err := io.WriteString(w, strings.Join(paragraphs, "\n"))
	return err
}

func (m measure) cells() []string { return []string{m.name, m.values, m.change, m.interval, m.remark} }

func (s section) lines() string {
	var widths [5]int
	for _, m := range s.measures {
		for i, cell := range m.cells() {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, n := range s.notes {
		widths[0] = max(widths[0], len(n.label))
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%-*s   %s\n", sizeColumn-3, plain(s.title()), s.size)
	for _, m := range s.measures {
		line := "  "
		for i, cell := range m.cells() {
			if widths[i] > 0 {
				line += fmt.Sprintf("%-*s   ", widths[i], plain(cell))
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	for _, n := range s.notes {
		fmt.Fprintf(&b, "  %-*s   %s\n", widths[0], n.label, plain(n.text))
	}
	return b.String()
}
