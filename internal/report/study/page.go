package study

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

type page struct{ prose.Page }

// begin starts a page with its title and with what kind of evidence it rests on.
func (h *Head) begin(title string) *page {
	var names, kinds []string
	for _, run := range h.Runs {
		if names = once(names, run.Name); run.Origin != evidence.Live {
			kinds = once(kinds, prose.Caution(run.Origin))
		}
	}
	p := &page{}
	p.Paragraph("# ", strings.TrimSuffix(title+": "+hint.Some(names, 3), ": "))
	for _, kind := range kinds {
		p.Paragraph("> ", kind)
	}
	return p
}

// end finishes a page with the warnings.
func (h *Head) end(p *page) string {
	p.list("Warnings", h.Warnings)
	return strings.TrimSuffix(p.String(), "\n")
}

const rest = "The JSON has them."

// say writes a paragraph. Its format starts with words of our own, since more is markup at the start of a line.
func (p *page) say(format string, args ...any) { p.Paragraph("", fmt.Sprintf(format, args...)) }

// table takes its header as names between bars.
func (p *page) table(header string, rows [][]string) { p.Table(strings.Split(header, "|"), rows, rest) }

// list writes nothing, and no heading, if there are no items.
func (p *page) list(heading string, items []string) {
	if len(items) == 0 {
		return
	}
	if heading != "" {
		p.Paragraph("## ", heading)
	}
	for _, item := range items[:min(len(items), prose.MostListed)] {
		if p.WriteString("- "); !startsPlain(item) {
			p.WriteString("&#8203;") // or it might start a list or a quotation of its own
		}
		p.WriteString(prose.Escape(item) + "\n")
	}
	if p.WriteString("\n"); len(items) > prose.MostListed {
		p.say("And %d more. %s", len(items)-prose.MostListed, rest)
	}
}

func startsPlain(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(first)
}

const unknown = "unknown"

// known writes a figure, if there is one.
func known(v *float64, write func(float64) string) string {
	if v == nil {
		return unknown
	}
	return write(*v)
}

func spaced[T ~string](code T) string { return strings.ReplaceAll(string(code), "_", " ") }

func numbers(list []int) string { return strings.Trim(fmt.Sprint(list), "[]") }
