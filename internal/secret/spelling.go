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

// escaped lists a value as it is, and as it is written in strings and URLs.
func escaped(value string) []string {
	asJSON, _ := json.Marshal(value)
	return []string{
		value,
		unquote(string(asJSON)),
		unquote(strconv.Quote(value)),
		strings.ReplaceAll(unquote(strconv.Quote(value)), "/", `\/`),
		url.QueryEscape(value),
		strings.ReplaceAll(url.QueryEscape(value), "+", "%20"),
		url.PathEscape(value),
	}
}

// encoded lists a value in hexadecimal and base64, whole and in chunks.
func encoded(value string) []string {
	asHex := hex.EncodeToString([]byte(value))
	whole := []string{asHex, strings.ToUpper(asHex)}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			// Keep the characters that depend on the value alone, and not on the bytes around it.
			text := encoding.EncodeToString(append(make([]byte, shift), value...))
			whole = append(whole, text[(shift*8+5)/6:(shift+len(value))*8/6])
		}
	}
	forms := slices.Clone(whole)
	for _, text := range whole {
		for i := 0; i+chunk <= len(text); i += chunk {
			forms = append(forms, text[i:i+chunk])
		}
	}
	return forms
}

// spellings lists the ways in which programs commonly write a value, each with a marker of its own.
// Markers are stored, so the order of this list is part of the evidence format.
func spellings(s Secret) []swap {
	forms := append(escaped(s.Value), encoded(s.Value)...)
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
