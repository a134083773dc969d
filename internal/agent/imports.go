package agent

import (
	"regexp"
	"strings"
	"sync"
)

var (
	inert    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)```.*?```|`[^`\n]*`|<!--.*?-->") })
	imported = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)@((?:\\ |\S)+)`) })
)

// An Import is an instruction file's reference to another.
type Import struct {
	Line   int
	Target string
}

// ImportsIn returns the words that follow an @, outside code and comments.
func ImportsIn(text string) (found []Import) {
	text = inert().ReplaceAllStringFunc(text, func(gone string) string { return strings.Repeat("\n", strings.Count(gone, "\n")) + "`" })
	for i, line := range strings.Split(text, "\n") {
		for _, match := range imported().FindAllStringSubmatch(line, -1) {
			written, _, _ := strings.Cut(strings.ReplaceAll(match[1], `\ `, " "), "#")
			found = append(found, Import{Line: i + 1, Target: strings.TrimRight(written, ".,;:!?)")})
		}
	}
	return found
}
