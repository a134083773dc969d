package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// chunk is the length of the pieces in which an encoded secret is sought. Encoders wrap their lines at any offset,
// which would hide a long spelling from a search for the whole.
const chunk = 24

// spellings lists the ways in which programs commonly write a value, each with a marker of its own.
// Markers are stored, so the order of this list is part of the evidence format.
func spellings(s Secret) []swap {
	asJSON, _ := json.Marshal(s.Value)
	forms := []string{
		s.Value,
		unquote(string(asJSON)),
		unquote(strconv.Quote(s.Value)),
		strings.ReplaceAll(unquote(strconv.Quote(s.Value)), "/", `\/`),
		url.QueryEscape(s.Value),
		strings.ReplaceAll(url.QueryEscape(s.Value), "+", "%20"),
		url.PathEscape(s.Value),
	}
	asHex := hex.EncodeToString([]byte(s.Value))
	encoded := []string{asHex, strings.ToUpper(asHex)}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			// Keep the characters that depend on the value alone, and not on the bytes around it.
			text := encoding.EncodeToString(append(make([]byte, shift), s.Value...))
			encoded = append(encoded, text[(shift*8+5)/6:(shift+len(s.Value))*8/6])
		}
	}
	forms = append(forms, encoded...)
	for _, text := range encoded {
		for i := 0; i+chunk <= len(text); i += chunk {
			forms = append(forms, text[i:i+chunk])
		}
	}

	var swaps []swap
	for i, form := range forms {
		if slices.Index(forms, form) < i {
			continue
		}
		marker := fmt.Sprintf("[secret:%s:%d]", s.Name, i)
		if i == 0 {
			marker = fmt.Sprintf("[secret:%s]", s.Name)
		}
		swaps = append(swaps, swap{name: s.Name, from: []byte(form), to: []byte(marker)})
	}
	return swaps
}

func unquote(quoted string) string { return quoted[1 : len(quoted)-1] }
