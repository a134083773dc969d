package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/token"

	"github.com/ablate/ablate/internal/hint"
)

var errSecondDocument = hint.With(errors.New("a second document starts here"), "remove the --- above it")

func significant(tokens token.Tokens) token.Tokens {
	return slices.DeleteFunc(slices.Clone(tokens), func(t *token.Token) bool { return t.Type == token.CommentType })
}

// screen finds the line of what the parser would read otherwise than it was meant, with no error, or would take too long over.
func screen(tokens token.Tokens) (line int, _ error) {
	tokens = significant(tokens)
	none := &token.Token{Position: &token.Position{}}
	at := func(i int) *token.Token {
		if i < 0 || i >= len(tokens) {
			return none
		}
		return tokens[i]
	}
	headers := 0
	for i, t := range tokens {
		before, next := at(i-1), at(i+1)
		switch {
		case t.Type == token.DocumentHeaderType:
			if headers++; headers > 1 && next != none { // after two in a row, the parser drops the rest
				return next.Position.Line, errSecondDocument
			}
		case before.Type == token.LiteralType || before.Type == token.FoldedType || t.Type == token.SingleQuoteType:
		case hasInnerTab(t.Origin):
			return t.Position.Line, hint.With(errors.New("a value holds a tab"), "type a space in its place, or put the value in single quotes")
		case next.Type == token.MappingValueType && t.Type == token.StringType && strings.Trim(t.Value, "\u00a0\u200b\uFEFF") != t.Value:
			return t.Position.Line, hint.With(fmt.Errorf("the key %+.80q has a character that does not show", t.Value), "type it again, and indent with plain spaces")
		case t.Type == token.SequenceEntryType && at(i+2).Type == token.MappingValueType && next.Position.Line > t.Position.Line && next.Position.Column == t.Position.Column:
			return t.Position.Line, hint.With(errors.New("a list has an empty item"), "remove it")
		case t.Type == token.CollectEntryType && at(i-2).Type == token.MappingValueType && isFigure(before) && isFigure(next) &&
			!strings.HasPrefix(next.Origin, " ") && (at(i+2).Type == token.CollectEntryType || at(i+2).Type == token.MappingEndType):
			return t.Position.Line, hint.With(fmt.Errorf("the comma in %.20s,%.20s ends the value", before.Value, next.Value),
				"write a number with a decimal point and no groups, such as 0.1 or 2000000, and put text in quotes")
		}
	}
	return measure(tokens)
}

// hasInnerTab reports whether a tab stands between the words of a line. The lexer loses it, or what follows it.
func hasInnerTab(text string) bool {
	for line := range strings.Lines(text) {
		if strings.Contains(strings.TrimSpace(line), "\t") {
			return true
		}
	}
	return false
}

func isFigure(t *token.Token) bool {
	first := cmp.Or(strings.TrimPrefix(t.Value, "-"), " ")[0]
	return t.Indicator == token.NotIndicator && first >= '0' && first <= '9'
}
