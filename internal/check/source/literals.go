package source

import (
	"slices"
	"strings"
)

// What each language writes besides plain strings and comments.

func goLiteral(s *scanner) bool { return s.has("`") && s.take(literal, s.past(s.at+1, "`")) }

func tripleQuoted(s *scanner) bool {
	if !s.has(`"""`) && !s.has("'''") {
		return false
	}
	end, _ := s.closing(s.at+3, s.text[s.at:s.at+3], true)
	return s.take(literal, end)
}

// pythonLiteral takes a string that is a statement by itself, as a docstring is, for a comment.
func pythonLiteral(s *scanner) bool {
	start, last := s.at, s.last
	if end := s.endOfWord(start); end-start <= 2 && strings.Trim(s.text[start:end], "rbfutRBFUT") == "" {
		s.at = end
	}
	if !s.has(`"`) && !s.has("'") || !tripleQuoted(s) && !s.quoted() {
		s.at = start
		return false
	}
	taken := &s.tokens[len(s.tokens)-1]
	taken.from = int32(start)
	opens := strings.HasSuffix(strings.TrimRight(s.text[:start], " \t"), "\n") && last.in(s.text) != `\` || last.to == 0
	if after := strings.TrimLeft(s.text[s.at:], " \t\r"); s.depth == 0 && opens && (after == "" || after[0] == '\n' || after[0] == '#') {
		taken.kind, s.last = comment, last
	}
	return true
}

// scriptLiteral takes JavaScript's regular expressions, and each piece of a template between its holes.
func scriptLiteral(s *scanner) bool {
	switch top := len(s.holes) - 1; {
	case s.has("}") && top >= 0 && s.holes[top] == s.depth:
		s.holes = s.holes[:top]
	case s.has("://"): // in the text of JSX
		return s.take(sign, s.at+3)
	case s.has("/") && !s.has("//") && !s.has("/*"):
		return s.pattern()
	case !s.has("`"):
		return false
	}
	for i := s.at + 1; i < len(s.text); i++ {
		switch {
		case s.text[i] == '\\':
			i++
		case s.text[i] == '`':
			return s.take(literal, i+1)
		case strings.HasPrefix(s.text[i:], "${"):
			s.holes = append(s.holes, s.depth)
			return s.take(literal, i+2)
		}
	}
	return s.take(literal, len(s.text))
}

// pattern takes a regular expression, unless the slash divides or belongs to a tag.
func (s *scanner) pattern() bool {
	switch last := s.last.in(s.text); {
	case s.at < s.unclosed,
		s.last.kind == literal && !strings.HasSuffix(last, "${"),
		s.last.kind == word && !slices.Contains([]string{"return", "typeof", "case", "in", "of", "else", "yield", "await"}, last),
		slices.Contains([]string{")", "]", "}", "<"}, last):
		return false
	}
	i := s.at + 1
	for inClass := false; i < len(s.text) && s.text[i] != '\n'; i++ {
		switch c := s.text[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			return s.take(literal, i+1)
		}
	}
	s.unclosed = i
	return false
}

// rustLiteral takes raw strings, and characters as against lifetimes.
func rustLiteral(s *scanner) bool {
	rest := s.text[s.at:]
	if rest[0] == '\'' {
		head := rest[:min(len(rest), len(`'\u{10FFFF}'`))]
		if runes := []rune(head); len(runes) > 2 && runes[1] != '\\' && runes[2] == '\'' {
			return s.take(literal, s.at+1+strings.IndexByte(head[1:], '\'')+1)
		}
		if strings.HasPrefix(head, `'\`) && len(head) > 3 {
			return s.take(literal, s.at+3+strings.IndexByte(head[3:], '\'')+1)
		}
		return false
	}
	after, raw := strings.CutPrefix(strings.TrimPrefix(rest, "b"), "r")
	if !raw {
		return false
	}
	body := strings.TrimLeft(after, "#")
	return strings.HasPrefix(body, `"`) && s.take(literal, s.past(len(s.text)-len(body)+1, `"`+after[:len(after)-len(body)]))
}

// phpLiteral takes the text around the code, here-documents, and the # that starts an attribute.
func phpLiteral(s *scanner) bool {
	switch {
	case s.has("?>") || len(s.tokens) == 0:
		return s.take(literal, s.past(s.at, "<?"))
	case s.has("#["):
		return s.take(sign, s.at+1)
	case !s.has("<<<"):
		return false
	}
	from := len(s.text) - len(strings.TrimLeft(s.text[s.at+3:], ` '"`))
	name := s.text[from:s.endOfWord(from)]
	if name == "" {
		return false
	}
	end := s.past(from, "\n")
	for line := range strings.Lines(s.text[end:]) {
		if after, ok := strings.CutPrefix(strings.TrimLeft(line, " \t"), name); ok && (after == "" || !inWord(after[0])) {
			return s.take(literal, end+len(line)-len(after))
		}
		end += len(line)
	}
	return s.take(literal, end)
}

// sqlLiteral takes strings, in which a backslash is nothing special, and bodies between dollar signs.
func sqlLiteral(s *scanner) bool {
	switch rest := s.text[s.at:]; rest[0] {
	case '\'', '"':
		return s.take(literal, s.past(s.at+1, rest[:1]))
	case '$':
		if tag, _, ok := strings.Cut(s.text[s.at+1:s.endOfWord(s.at)], "$"); ok {
			return s.take(literal, s.past(s.at+len(tag)+2, rest[:len(tag)+2]))
		}
	}
	return false
}
