package secret

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

type mask struct {
	pattern *regexp.Regexp
	with    string
	signs   []string // each match holds one, in some case of letters
}

var privateKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)
})

var masks = sync.OnceValue(func() (masks []mask) {
	for _, m := range [][3]string{
		{`://[^/\s@]+@`, "://[credential]@", "@"},
		{issued, "[credential]", "sk- ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox npm_ akia asia aiza eyj"},
		{`(?i)\b(bearer\s+)[\w.~+/=-]{12,}`, "${1}[credential]", "bearer"},
		{`(?i)((?:key|token|secret|password|passwd)\\?["']?\s*=\s*\\?["']?)[\w.~+/=-]{8,}`, "${1}[credential]", "key token secret passw"},
		{`[\w.+-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}\b`, "[e-mail]", "@"},
		{`(^|[^\w./-]|\\[nt])(/(?:home|Users)/[^/\s"'\\:]+|/root\b)`, "${1}~", "/home/ /users/ /root"},
		{`[\w./-]*/ablate-\d+/\d+/\d+`, "[sandbox]", "/ablate-"},
	} {
		masks = append(masks, mask{regexp.MustCompile(m[0]), m[1], strings.Fields(m[2])})
	}
	return masks
})

func (m mask) mayMatch(lower string) bool {
	return slices.ContainsFunc(m.signs, func(sign string) bool { return strings.Contains(lower, sign) })
}

// Mask hides what looks like a credential, an e-mail address or a path in someone's home folder. It is for text
// that is to be shared. It guesses, and cannot be undone, so evidence is never stored through it.
func Mask(text string) string {
	if strings.Contains(text, "PRIVATE KEY") {
		text = privateKey().ReplaceAllString(text, "[credential]")
	}
	return maskPatterns(maskFound(text))
}

// maskFound hides each credential that [Find] knows, so that a report shows none that a bundle would hide.
func maskFound(text string) string {
	if len(text) < MinLength {
		return text
	}
	masked := map[string]string{}
	Find([]byte(text), func(f Found) {
		if f.Kind == Credential {
			masked[f.Before+f.Value+f.After] = f.Before + "[credential]" + f.After
		}
	})
	if len(masked) == 0 {
		return text
	}
	var pairs []string
	for _, found := range slices.Backward(slices.Sorted(maps.Keys(masked))) { // each before any that it starts with
		pairs = append(pairs, found, masked[found])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// maskPatterns gives each pattern only the lines that it might match, since one reads a few megabytes a second.
func maskPatterns(text string) string {
	var masked strings.Builder
	for text != "" {
		part := text[:safeEnd(text)]
		text = text[len(part):]
		lower := strings.ToLower(part)
		for _, m := range masks() {
			if m.mayMatch(lower) {
				part = m.pattern.ReplaceAllString(part, m.with)
			}
		}
		masked.WriteString(part)
	}
	return masked.String()
}

// safeEnd returns the end of the first line that no match can run over: one runs on only after bearer, or around an equals sign.
func safeEnd(text string) (end int) {
	const space = " \t\n\f\r"
	for {
		line, rest, found := strings.Cut(text[end:], "\n")
		if !found {
			return len(text)
		}
		line, next := strings.TrimRight(line, space), strings.TrimLeft(rest, space)
		end = len(text) - len(next)
		if !strings.HasSuffix(line, "=") && !strings.HasPrefix(next, "=") && !strings.EqualFold(line[max(0, len(line)-len("bearer")):], "bearer") {
			return end
		}
	}
}
