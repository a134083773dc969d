package prose

import (
	"fmt"
	"strings"
	"unicode"
)

// MostListed is where a page's lists end, since it is pasted into pull requests.
const MostListed = 50

// A Page is Markdown being written.
type Page struct{ strings.Builder }

// A Sheet is text in rows, of which the first cell names each.
type Sheet struct {
	Title, Caption string
	Header         []string
	Rows           [][]string
}

// Escape keeps text from becoming markup, a link or a mention. It never starts a line, where more would be special.
func Escape(text string) string {
	var b strings.Builder
	runes := []rune(" " + Plain(text) + " ")
	word := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	asciiWord := func(r rune) bool { return r <= unicode.MaxASCII && word(r) }
	for i := 1; i < len(runes)-1; i++ {
		switch before, r, after := runes[i-1], runes[i], runes[i+1]; {
		case r == '<':
			b.WriteString("&lt;")
		case r == '&':
			b.WriteString("&amp;")
		case r == '@' && !asciiWord(before) && word(after):
			b.WriteString("@&#8203;") // forges find mentions after escapes are undone
		case strings.ContainsRune("\\`*[]|~#$", r),
			r == '_' && (!word(before) || !word(after)),
			r == ':' && after == '/',
			r == '.' && unicode.ToLower(before) == 'w' && word(after):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Paragraph writes text after some markup, such as a heading's.
func (p *Page) Paragraph(markup, text string) { p.WriteString(markup + Escape(text) + "\n\n") }

// Table writes nothing if there are no rows. If there are too many, rest says where the others are.
func (p *Page) Table(header []string, rows [][]string, rest string) {
	if len(rows) == 0 {
		return
	}
	line := func(cells []string) {
		for _, cell := range cells {
			p.WriteString("| " + Escape(cell) + " ")
		}
		p.WriteString("|\n")
	}
	line(header)
	p.WriteString(strings.Repeat("|---", len(header)) + "|\n")
	for _, row := range rows[:min(len(rows), MostListed)] {
		line(row)
	}
	p.WriteString("\n")
	if len(rows) > MostListed {
		p.Paragraph("", fmt.Sprintf("And %d more. %s", len(rows)-MostListed, rest))
	}
}
