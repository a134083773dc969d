package source

import (
	"slices"
	"strings"
)

type kind byte

const (
	sign kind = iota
	word
	literal
	comment
)

type token struct {
	kind     kind
	from, to int32
}

func (t token) in(text string) string { return text[t.from:t.to] }

// A syntax says how a language writes comments and strings.
type syntax struct {
	line       []string // each starts a comment that ends with the line
	spaced     bool     // but only after a space
	open, shut string   // of a block comment
	nests      bool
	quotes     string
	long       bool // a string may span lines
	// special takes what the rest does not describe, if that comes next, and reports whether it did.
	special func(*scanner) bool
}

type scanner struct {
	syntax
	text   string
	at     int
	tokens []token
	last   token // that is no comment
	depth  int   // of brackets
	holes  []int // the depth at each ${ that is open
	// unclosed is the end of a line on which a literal was found to have none. Seeking more there would take quadratic time.
	unclosed int
}

func scan(of syntax, text string) []token {
	s := &scanner{syntax: of, text: text}
	for s.at < len(text) {
		switch c, rest := text[s.at], text[s.at:]; {
		case c <= ' ':
			s.at++
		case s.special != nil && s.special(s):
		case slices.ContainsFunc(s.line, func(mark string) bool { return strings.HasPrefix(rest, mark) }) && (!s.spaced || s.before() <= ' '):
			s.take(comment, s.endOfLine())
		case s.open != "" && strings.HasPrefix(rest, s.open):
			s.take(comment, s.endOfComment())
		case strings.IndexByte(s.quotes, c) >= 0 && (s.long || !inWord(s.before()) || c == '"') && s.quoted():
		case inWord(c):
			s.take(word, s.endOfWord(s.at))
		default:
			s.sign()
		}
	}
	return s.tokens
}

func inWord(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

func (s *scanner) before() byte {
	if s.at == 0 {
		return '\n'
	}
	return s.text[s.at-1]
}

func (s *scanner) has(prefix string) bool { return strings.HasPrefix(s.text[s.at:], prefix) }

func (s *scanner) take(k kind, end int) bool {
	t := token{k, int32(s.at), int32(end)}
	if s.tokens, s.at = append(s.tokens, t), end; k != comment {
		s.last = t
	}
	return true
}

var operators = []string{"?->", "&&", "||", "??", "?.", "=>", "->", "::", "..", ":="}

func (s *scanner) sign() {
	switch s.text[s.at] {
	case '(', '[', '{':
		s.depth++
	case ')', ']', '}':
		s.depth--
	}
	if i := slices.IndexFunc(operators, s.has); i >= 0 {
		s.take(sign, s.at+len(operators[i]))
	} else {
		s.take(sign, s.at+1)
	}
}

func (s *scanner) endOfWord(i int) int {
	for i < len(s.text) && inWord(s.text[i]) {
		i++
	}
	return i
}

func (s *scanner) endOfLine() int {
	if n := strings.IndexByte(s.text[s.at:], '\n'); n >= 0 {
		return s.at + n
	}
	return len(s.text)
}

// past returns the end of the next mark from an offset, or of the text.
func (s *scanner) past(from int, mark string) int {
	if n := strings.Index(s.text[from:], mark); n >= 0 {
		return from + n + len(mark)
	}
	return len(s.text)
}

func (s *scanner) endOfComment() int {
	for i, depth := s.at+len(s.open), 1; i < len(s.text); i++ {
		if strings.HasPrefix(s.text[i:], s.shut) {
			if depth, i = depth-1, i+len(s.shut)-1; depth == 0 {
				return i + 1
			}
		} else if s.nests && strings.HasPrefix(s.text[i:], s.open) {
			depth, i = depth+1, i+len(s.open)-1
		}
	}
	return len(s.text)
}

// closing returns the end of the next mark that no backslash escapes. If the line or the text ends first, it returns that
// end and false.
func (s *scanner) closing(from int, mark string, long bool) (int, bool) {
	for i := from; i < len(s.text); i++ {
		switch {
		case s.text[i] == '\\':
			i++
		case strings.HasPrefix(s.text[i:], mark):
			return i + len(mark), true
		case s.text[i] == '\n' && !long:
			return i, false
		}
	}
	return len(s.text), false
}

// quoted takes a string. A quote that nothing closes is left as a sign, as it is in the text of JSX or YAML.
func (s *scanner) quoted() bool {
	if s.at < s.unclosed {
		return false
	}
	end, closed := s.closing(s.at+1, s.text[s.at:s.at+1], s.long)
	if !closed {
		s.unclosed = end
	}
	return closed && s.take(literal, end)
}
