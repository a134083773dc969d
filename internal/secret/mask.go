package secret

import (
	"regexp"
	"sync"
)

type mask struct {
	pattern *regexp.Regexp
	with    string
}

var masks = sync.OnceValue(func() (masks []mask) {
	for _, m := range [][2]string{
		{`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`, "[credential]"},
		{`://[^/\s@]+@`, "://[credential]@"},
		{issued, "[credential]"},
		{`(?i)\b(bearer\s+)[\w.~+/=-]{12,}`, "${1}[credential]"},
		{`(?i)((?:key|token|secret|password|passwd)\\?["']?\s*=\s*\\?["']?)[\w.~+/=-]{8,}`, "${1}[credential]"},
		{`[\w.+-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}\b`, "[e-mail]"},
		{`(^|[^\w./-]|\\[nt])(/(?:home|Users)/[^/\s"'\\:]+|/root\b)`, "${1}~"},
		{`[\w./-]*/ablate-\d+/\d+/\d+`, "[sandbox]"},
	} {
		masks = append(masks, mask{regexp.MustCompile(m[0]), m[1]})
	}
	return masks
})

// Mask hides what looks like a credential, an e-mail address or a path in someone's home folder. It is for text
// that is to be shared. It guesses, and cannot be undone, so evidence is never stored through it.
func Mask(text string) string {
	if text == "" {
		return ""
	}
	for _, m := range masks() {
		text = m.pattern.ReplaceAllString(text, m.with)
	}
	return text
}
