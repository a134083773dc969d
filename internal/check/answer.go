package check

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ablate/ablate/internal/experiment"
)

func checkAnswer(_ context.Context, g *grader, c experiment.Check) (finding, error) {
	if g.Answer == nil {
		return finding{}, fmt.Errorf("%w: there is no answer to look at", errUnobserved)
	}
	if want := c.Answer.Set; want != nil {
		if got := items(*g.Answer, want); !slices.Equal(got, items(strings.Join(want, "\n"), want)) {
			return wrong("expected the set %s, got %s", strings.Join(want, ", "), g.quote(strings.Join(got, ", "))), nil
		}
	}
	return g.checkText(*g.Answer, c.Answer.Text, bare)
}

// checkText tests a text. tidy removes what makes no difference to it as a whole.
func (g *grader) checkText(text string, want experiment.Text, tidy func(string) string) (finding, error) {
	compose := func(text string) string { return text }
	if text = unixLines(text); want.Verbatim {
		tidy = compose
	} else {
		compose = norm.NFC.String // an accent is the same as one character or as two
	}
	text = compose(text)
	if want.Equals != nil && tidy(text) != tidy(compose(unixLines(*want.Equals))) {
		return wrong("expected %q, got %s", *want.Equals, g.quote(tidy(text))), nil
	}
	for _, part := range want.Contains {
		if !strings.Contains(text, compose(part)) {
			return wrong("expected it to contain %q, got %s", part, g.quote(tidy(text))), nil
		}
	}
	for _, part := range want.NotContains {
		if strings.Contains(text, compose(part)) {
			return wrong("expected it not to contain %q, got %s", part, g.quote(tidy(text))), nil
		}
	}
	wanted, err := regexp.Compile(compose(want.Matches))
	unwanted, err2 := regexp.Compile(compose(want.NotMatches))
	if err = errors.Join(err, err2); err != nil {
		return finding{}, err
	}
	forms := []string{text}
	if !want.Verbatim {
		forms = append(forms, tidy(text), strings.TrimSpace(text))
	}
	if want.Count != nil {
		if n := len(wanted.FindAllStringIndex(tidy(text), -1)); n != *want.Count {
			return wrong("expected %d matches of %s, got %d", *want.Count, want.Matches, n), nil
		}
	} else if !slices.ContainsFunc(forms, wanted.MatchString) {
		return wrong("expected it to match %s, got %s", want.Matches, g.quote(tidy(text))), nil
	}
	if want.NotMatches != "" && slices.ContainsFunc(forms, unwanted.MatchString) {
		return wrong("expected it not to match %s, got %s", want.NotMatches, g.quote(tidy(text))), nil
	}
	return finding{}, nil
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// bare takes off the space, quotes, back-ticks and code fence that models put around an answer.
func bare(text string) string {
	text = strings.TrimSpace(text)
	if first, rest, ok := strings.Cut(text, "\n"); ok && strings.HasPrefix(first, "```") && strings.Count(first, "`") == 3 &&
		strings.HasSuffix(rest, "```") && strings.Trim(rest, "` \t\n") != "" {
		text = rest // the first line names a language
	}
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`“”‘’", r) })
}

// items reads an answer as a sorted set. The expected items say which characters cannot be mere punctuation.
func items(text string, expected []string) []string {
	text, all := bare(norm.NFC.String(text)), strings.Join(expected, "")
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") && !strings.ContainsAny(all, "[]") {
		text = text[1 : len(text)-1]
	}
	bullet := regexp.MustCompile(`^\s*([-*•]|\d+[.)])\s+`)
	var set []string
	for _, item := range strings.FieldsFunc(text, func(r rune) bool {
		return r == '\n' || (r == ',' || r == ';') && !strings.ContainsRune(all, r)
	}) {
		if item = bare(bullet.ReplaceAllString(item, "")); item != "" {
			set = append(set, item)
		}
	}
	slices.Sort(set)
	return slices.Compact(set)
}
