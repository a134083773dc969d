package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// LiteralPrefix starts the names of the secrets that a file spelled out. No variable holds those, so where their
// values are not at hand, their markers stay.
const LiteralPrefix = "ABLATE_LITERAL_"

const credentialWord = `(?:authorization|auth|(?:api)?key|token|secret|password|pat|cookie|credentials?)`

var credentialPatterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(?i)(?:^|[^a-z])` + credentialWord + `(?:=|: *| +)["']?(?:(?:bearer|basic|token) +)?([^\s"'&]+)`),
		regexp.MustCompile(`://[^/:@\s]+:([^/@\s]+)@`),
	}
})

// Credentials returns those in a text: after a name that says so, as in API_KEY=X or --token X, or in a URL. A plain
// word such as postgres is left out, since it will turn up where it means something else.
func Credentials(text string) (found []string) {
	for _, pattern := range credentialPatterns() {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			value := match[1]
			word := len(value) < 20 && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
			path := strings.HasPrefix(value, "/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/")
			if len(value) >= MinLength && !word && !path && !strings.Contains(value, "$") && value[0] != '-' && !slices.Contains(found, value) {
				found = append(found, value)
			}
		}
	}
	return found
}
