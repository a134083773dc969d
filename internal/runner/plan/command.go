package plan

import (
	"errors"
	"path"
	"regexp"
	"slices"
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
	words := literals(call)
	if words[0] == "exec" && len(words) > 1 {
		words = words[1:]
	}
	if script := interpreted(words); script != "" || isInterpreter(words[0]) {
		return words[0], script
	}
	if strings.Contains(words[0], "/") {
		return "", words[0]
	}
	return words[0], ""
}

// Scripts lists the files that a line of shell runs, anywhere in it.
func Scripts(line string) (scripts []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			words := literals(call)
			for i, word := range words { // past wrappers such as timeout
				if script := interpreted(words[i:]); script != "" {
					scripts = append(scripts, script)
				} else if strings.Contains(word, "/") && (i == 0 || words[i-1] == "exec") {
					scripts = append(scripts, word)
				}
			}
		}
		return true
	})
	return scripts
}

func isInterpreter(word string) bool {
	return regexp.MustCompile(`^((ba|da|z)?sh|python[\d.]*|node|ruby|perl|php)$`).MatchString(path.Base(word))
}

// interpreted returns the script that the words give to an interpreter, or "".
func interpreted(words []string) string {
	if !isInterpreter(words[0]) {
		return ""
	}
	switches := "-u -B -I -O -w" // those that are known to take no value, and to leave the operand a script
	if strings.HasSuffix(words[0], "sh") {
		switches = "-e -u -x -eu -ex -eux"
	}
	for _, word := range words[1:] {
		if !strings.HasPrefix(word, "-") {
			return word
		}
		if !slices.Contains(strings.Fields(switches), word) {
			break
		}
	}
	return ""
}

func literals(call *syntax.CallExpr) (words []string) {
	for _, word := range call.Args {
		words = append(words, literal(word))
	}
	return words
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
func Unrunnable(script, shell string) error {
	if strings.Contains(script, "\r\n") {
		return hint.With(errors.New("its lines end in CRLF, which a shell cannot read"), "save it with Unix line ends")
	}
	if _, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err != nil {
		return hint.With(err, "correct its syntax")
	}
	first, _, _ := strings.Cut(script, "\n")
	_, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), "")
	if shell == "sh" && strings.HasSuffix(first, "bash") && (err != nil || strings.Contains(script, "pipefail") || strings.Contains(script, "[[ ")) {
		return hint.With(errors.New("it is written for bash, and is run with sh"), "run it with bash")
	}
	return nil
}
