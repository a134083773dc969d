package detail

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/ablate/ablate/internal/secret"
)

const maxName = 240

var terminalCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`) })

// show masks text, keeps both its ends if it is too long, and takes out what would not show as itself.
func show(text string, most int) string {
	const longestSecret = 8 << 10 // a cut before masking could leave half of one, which no pattern knows
	whole := len(text)
	text = ends(text, most+2*longestSecret, "\n")
	if strings.Contains(text, "\x1b") {
		text = terminalCodes().ReplaceAllString(text, "")
	}
	text = ends(secret.Mask(text), most, fmt.Sprintf("\n[… about %d bytes are left out …]\n", max(1, whole-most)))
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func ends(text string, most int, between string) string {
	if len(text) <= most+len(between) {
		return text
	}
	return strings.ToValidUTF8(text[:most/2], "") + between + strings.ToValidUTF8(text[len(text)-most/2:], "")
}
