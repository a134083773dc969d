package cli

import (
	"strings"
	"unicode"

	"github.com/ablate/ablate/internal/experiment"
)

// inert keeps text that an agent or a file supplied from driving the terminal.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return ' '
		}
		return r
	}, text)
}

// inline is inert for what has to stay on its line, such as a name.
func inline(text string) string { return strings.ReplaceAll(inert(text), "\n", " ") }

func indent(text string) string { return strings.ReplaceAll(inert(text), "\n", "\n    ") }

// commandLine spells the arguments as a shell takes them.
func commandLine(args ...string) string { return commandLineOf("ablate", args) }

func commandLineOf(program string, args []string) string {
	line := program
	for _, arg := range args {
		if arg == "" || strings.ContainsFunc(arg, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./=:,@+", r)
		}) {
			arg = experiment.Quote(arg)
		}
		line += " " + arg
	}
	return line
}

func shorten(line string, width int) string {
	if runes := []rune(strings.ReplaceAll(line, "\n", " ")); len(runes) > width {
		return string(runes[:max(0, width-1)]) + "…"
	}
	return strings.ReplaceAll(line, "\n", " ")
}
