package plan

import (
	"errors"
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ablate/ablate/internal/hint"
)

// Needs says what a line of shell must find in order to start at all: a program on the PATH, a script, or both.
// It leaves out whatever it cannot be sure of.
func Needs(line string) (program, script string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) == 0 {
		return "", ""
	}
	first := file.Stmts[0].Cmd
	for {
		chain, ok := first.(*syntax.BinaryCmd)
		if !ok || chain.Op == syntax.OrStmt { // which may be there for just this case
			break
		}
		first = chain.X.Cmd
	}
	call, ok := first.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || strings.Contains(line, "PATH=") {
		return "", ""
	}
	var words []string
	for _, word := range call.Args {
		words = append(words, literal(word))
	}
	if words[0] == "exec" && len(words) > 1 {
		words = words[1:]
	}
	interpreter := regexp.MustCompile(`^((ba|da|z)?sh|python[\d.]*|node|ruby|perl|php)$`)
	if len(words) > 1 && interpreter.MatchString(path.Base(words[0])) && !strings.HasPrefix(words[1], "-") {
		return words[0], words[1]
	}
	if strings.Contains(words[0], "/") {
		return "", words[0]
	}
	return words[0], ""
}

// literal returns a word's text, or "" if the shell would have to work it out.
func literal(word *syntax.Word) string {
	var text string
	for _, part := range word.Parts {
		switch p := part.(type) {
		case *syntax.Lit:
			if strings.ContainsAny(p.Value, `~*?[\`) {
				return ""
			}
			text += p.Value
		case *syntax.SglQuoted:
			text += p.Value
		case *syntax.DblQuoted:
			inner := literal(&syntax.Word{Parts: p.Parts})
			if inner == "" {
				return ""
			}
			text += inner
		default:
			return ""
		}
	}
	return text
}

// Unrunnable says why a shell could not run a script, or returns nil.
func Unrunnable(script string) error {
	if strings.Contains(script, "\r\n") {
		return hint.With(errors.New("its lines end in CRLF, which a shell cannot read"), "save it with Unix line ends")
	}
	_, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	return hint.With(err, "correct its syntax")
}
