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

const credentialWord = `(?:authorization|auth|(?:api|access|secret)?key|[a-z]*(?:token|secret|password|passwd)|pass|passphrase|pwd|pat|cookie|credentials?)`

// issued matches the credentials whose issuers give them a form of their own.
const issued = `\b(sk-[\w*-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|npm_\w{20,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`

var credentialPatterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(?i)(?:^|[^a-z])` + credentialWord + `(?:=|: *| +)["']?(?:(?:bearer|basic|token) +)?([^\s"'&]+)`),
		regexp.MustCompile(`://[^/:@\s]+:([^/@\s]+)@`),
	}
})

// guessPatterns find what may as well be a name, such as a package's. After -p, a port, a path or a version is not taken.
var guessPatterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{regexp.MustCompile(issued), regexp.MustCompile(`(?:^|\s)-p[ =]+["']?([^\s"'&/:@.=]+)(?:[\s"']|$)`)}
})

// Credentials returns those in a text: after a name that says so, as in API_KEY=X or --token X, in a URL, after -p, or
// in a well-known form. A plain word such as postgres is left out, since it will turn up where it means something else.
func Credentials(text string) (found []string) {
	for i, pattern := range slices.Concat(credentialPatterns(), guessPatterns()) {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			value := match[1]
			word := len(value) < 20 && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
			if i >= len(credentialPatterns()) {
				mixed := strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
				word = !mixed || strings.Contains(strings.Join(found, " "), value)
			}
			path := strings.HasPrefix(value, "/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/")
			if len(value) >= MinLength && !word && !path && !strings.Contains(value, "$") && value[0] != '-' && !slices.Contains(found, value) {
				found = append(found, value)
			}
		}
	}
	return found
}
