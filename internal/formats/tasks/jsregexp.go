package tasks

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JavaScript's \s and \S, as they stand in a class. RE2's know only ASCII.
const (
	jsSpace    = `\s\v\pZ\x{FEFF}`
	jsNonSpace = `\x00-\x08\x0E-\x1F!-\x9F\xA1-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}\x{2030}-\x{205E}\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}`
)

// A translation turns a regular expression of JavaScript into one of RE2.
type translation struct {
	rest                       string
	unicode, inClass, anchored bool
	afterSet                   bool // the last of a class was such as \w, so a dash is itself
}

// fromJavaScript returns the pattern of RE2 that matches what one of JavaScript does, and whether it has an anchor.
// The two still differ on a lone carriage return, U+2028 and U+2029, which end a line only there, and on the length of
// a character beyond U+FFFF.
func fromJavaScript(source, flags string) (pattern string, anchored bool, _ error) {
	if strings.Trim(flags, "dgimsuy") != "" {
		return "", false, fmt.Errorf("it has the flags %q", flags)
	}
	t := translation{rest: source, unicode: strings.Contains(flags, "u")}
	for t.rest != "" {
		next, err := t.next()
		if err != nil {
			return "", false, err
		}
		pattern += next
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return "", false, fmt.Errorf("RE2 cannot read its pattern (%w)", err)
	}
	if strings.Contains(flags, "y") {
		pattern, t.anchored = `\A(?:`+pattern+`)`, true
	}
	if modes := strings.Map(func(r rune) rune { return map[bool]rune{true: r, false: -1}[strings.ContainsRune("ims", r)] }, flags); modes != "" {
		pattern = "(?" + modes + ")" + pattern
	}
	return pattern, t.anchored, nil
}

func (t *translation) take(prefixes ...string) bool {
	i := slices.IndexFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(t.rest, prefix) })
	if i >= 0 {
		t.rest = t.rest[len(prefixes[i]):]
	}
	return i >= 0
}

// match takes what a pattern matches at the start of the rest.
func (t *translation) match(pattern string) string {
	found := regexp.MustCompile(`^(?:` + pattern + `)`).FindString(t.rest)
	t.rest = t.rest[len(found):]
	return found
}

func (t *translation) character() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translation) next() (string, error) {
	afterSet := t.afterSet
	switch t.afterSet = false; {
	case t.take(`\`):
		return t.escape()
	case t.inClass && t.take("]"):
		t.inClass = false
		return "]", nil
	case t.inClass && t.take("["):
		return `\[`, nil
	case t.inClass && t.take("-"):
		if afterSet || regexp.MustCompile(`^\\[dDsSwW]`).MatchString(t.rest) {
			return `\-`, nil
		}
		return "-", nil
	case t.inClass:
	case t.take("[^]", `[\s\S]`, `[\S\s]`):
		return `[\s\S]`, nil
	case t.take("[]"):
		return `[^\s\S]`, nil
	case strings.HasPrefix(t.rest, "["):
		t.inClass = true
		return t.match(`\[\^?`), nil
	case t.take("(?=", "(?!", "(?<=", "(?<!"):
		return "", errors.New("RE2 has no look-ahead or look-behind")
	case strings.HasPrefix(t.rest, "(?"):
		if group := t.match(`\(\?(?:[ims]*(?:-[ims]+)?:|<\w+>)`); group != "" {
			return group, nil
		}
		return "", errors.New("JavaScript has no such group; letter case belongs in flags")
	}
	r := t.character()
	t.anchored = t.anchored || !t.inClass && (r == '^' || r == '$')
	if r > 0xFFFF && !t.unicode && (t.inClass || strings.IndexAny(t.rest, "*+?{") == 0) {
		return "", fmt.Errorf("without the flag u, JavaScript takes %c for two characters", r)
	}
	return string(r), nil
}

func (t *translation) escape() (string, error) {
	if t.rest == "" {
		return "", errors.New("its pattern ends in a backslash")
	}
	code := func(digits string) (string, error) {
		n, err := strconv.ParseUint(strings.Trim(digits, "ux{}"), 16, 21)
		if err != nil || utf16.IsSurrogate(rune(n)) {
			return "", fmt.Errorf(`\%s is no whole character`, digits)
		}
		return fmt.Sprintf(`\x{%X}`, n), nil
	}
	if digits := t.match(`x[[:xdigit:]]{2}|u[[:xdigit:]]{4}`); digits != "" {
		return code(digits)
	}
	if t.unicode {
		if digits := t.match(`u\{[[:xdigit:]]+\}`); digits != "" {
			return code(digits)
		}
		if property := t.match(`[pP]\{[\w=]+\}`); property != "" {
			t.afterSet = true
			return `\` + regexp.MustCompile(`(Script|sc|General_Category|gc)=`).ReplaceAllString(property, ""), nil
		}
	}
	if control := t.match(`c[A-Za-z]`); control != "" {
		return fmt.Sprintf(`\x%02X`, control[1]%32), nil
	}
	r := t.character()
	t.afterSet = strings.ContainsRune("dDsSwW", r)
	switch {
	case r == 's' && t.inClass:
		return jsSpace, nil
	case r == 'S' && t.inClass:
		return jsNonSpace, nil
	case r == 's':
		return "[" + jsSpace + "]", nil
	case r == 'S':
		return "[^" + jsSpace + "]", nil
	case r == 'b' && t.inClass:
		return `\x08`, nil
	case r == 'r' && !t.inClass && !strings.HasPrefix(t.rest, "?") && !strings.HasPrefix(t.rest, "*"):
		return "", errors.New("checks read a text with Unix line ends")
	case strings.ContainsRune("dDwWfnrtv", r), !t.inClass && (r == 'b' || r == 'B'):
		return `\` + string(r), nil
	case r >= '0' && r <= '9', r == 'k', r == 'c':
		return "", fmt.Errorf(`RE2 has no \%c, as it has no back-references`, r)
	case r == '-':
		return `\-`, nil
	}
	return regexp.QuoteMeta(string(r)), nil // any other letter stands for itself, \A and \z too
}

// matchesNothing reports whether a valid pattern can match no characters.
func matchesNothing(pattern string) bool {
	var empty func(*syntax.Regexp) bool
	empty = func(re *syntax.Regexp) bool {
		switch re.Op {
		case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
			return false
		case syntax.OpAlternate:
			return slices.ContainsFunc(re.Sub, empty)
		case syntax.OpStar, syntax.OpQuest:
			return true
		}
		return re.Op == syntax.OpRepeat && re.Min == 0 || !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !empty(sub) })
	}
	re, err := syntax.Parse(pattern, syntax.Perl)
	return err != nil || empty(re)
}
