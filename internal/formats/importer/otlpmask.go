package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/secret"
)

const (
	masked = "[masked]"
	// A shorter value is too likely to stand elsewhere by chance.
	tellingValue = 6
	longestValue = 4000 // of an attribute that is only kept
)

var (
	wordStart  = pattern(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)
	privateKey = pattern(`(^|[^a-z])((headers?|cookies?|(end)?user(name|id)?s?|customer(id)?s?|account(id)?s?|sessions?(id)?|conversation.id|tenant|org(ani[sz]ation)?(id)?|e.?mail|phone|` +
		`auth(orization)?|pass(words?|wd|phrase)|secrets?|credentials?|(api|access|private).?keys?|jwt|ip|(client|peer|source|remote).(address|addr|port))($|[^a-z])|token$)`)
	// These find a key and its value in what is not whole JSON: some that was cut short, a printed dictionary, or an address.
	textPairs = []func() *regexp.Regexp{
		pattern(`"([\w.-]+)"\s*:\s*(?:"((?:[^"\\]|\\.)+)|(\d+))`),
		pattern(`\\"([\w.-]+)\\"\s*:\s*(?:\\"([^"\\]+)|(\d+))`),
		pattern(`'([\w.-]+)'\s*:\s*(?:'([^']+)|"([^"]+)|(\d+))`),
		pattern(`[?&]([\w.-]+)=([^&#\s"'\\]+)`),
	}
)

// A sanitiser masks what traces say of people and their credentials, under whichever key such a value turns up again.
type sanitiser struct {
	keys     map[string]bool
	values   map[string]bool
	replacer *strings.Replacer
	count    *int
}

func newSanitiser(spans []*span, count *int) *sanitiser {
	z := &sanitiser{keys: map[string]bool{}, values: map[string]bool{}, count: count}
	for _, s := range spans {
		z.collect(s.attributes, false, 0)
		z.collect(s.resource, false, 0)
	}
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(z.values), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }) {
		pairs = append(pairs, value, masked)
	}
	z.replacer = strings.NewReplacer(pairs...)
	return z
}

func (z *sanitiser) private(key string) bool {
	is, known := z.keys[key]
	if !known {
		is = privateKey().MatchString(strings.ToLower(wordStart().ReplaceAllString(key, "$1${3}_$2$4")))
		z.keys[key] = is
	}
	return is
}

// unpacked returns the value that a text holds as JSON, or else the value itself.
func unpacked(v any) any {
	if text, _ := v.(string); hasPrefix(strings.TrimSpace(text), "{", "[") && valid([]byte(text)) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var inner any
		_ = decoder.Decode(&inner) // it is valid
		return inner
	}
	return v
}

func (z *sanitiser) collect(v any, private bool, depth int) {
	switch v := unpacked(v).(type) {
	case map[string]any:
		for key, inner := range v {
			if depth < deepestValue {
				z.collect(inner, private || z.hides(v, key), depth+1)
			}
		}
	case []any:
		for _, inner := range v {
			if depth < deepestValue {
				z.collect(inner, private, depth+1)
			}
		}
	case string, json.Number:
		if text := fmt.Sprint(v); private {
			z.remember(text)
		} else {
			z.pairs(text, z.remember)
		}
	}
}

// remember notes a private value, as it is and as an address has it, and the tokens in one such as a cookie.
func (z *sanitiser) remember(value string) {
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value)}
	for _, part := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ;,=", r) }) {
		if len(part) >= 2*tellingValue && strings.ContainsAny(part, "0123456789") {
			forms = append(forms, part)
		}
	}
	for _, text := range forms {
		// A plain word, such as string or default, names nobody.
		if len(value) >= tellingValue && len(text) <= 1000 && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz") != "" {
			z.values[text] = true
		}
	}
}

// hides reports whether a key of an object is private, or holds the value of a pair whose name is.
func (z *sanitiser) hides(object map[string]any, key string) bool {
	name, _ := object["name"].(string)
	other, _ := object["key"].(string)
	return z.private(key) || key == "value" && z.private(cmp.Or(other, name))
}

// pairs masks the values that a text gives to private keys, and passes each.
func (z *sanitiser) pairs(text string, each func(string)) string {
	for _, pair := range textPairs {
		if !strings.ContainsAny(text, ":=") {
			break
		}
		text = pair().ReplaceAllStringFunc(text, func(found string) string {
			parts := pair().FindStringSubmatch(found)
			if value := cmp.Or(parts[2:]...); z.private(parts[1]) && value != masked {
				each(value)
				return strings.TrimSuffix(found, value) + masked
			}
			return found
		})
	}
	return text
}

func (z *sanitiser) text(text string) string {
	clean := secret.Mask(z.pairs(z.replacer.Replace(text), func(string) {}))
	if clean != text {
		*z.count++
	}
	return clean
}

// value returns a masked copy.
func (z *sanitiser) value(v any, depth int) any {
	if depth > deepestValue {
		return masked
	}
	switch v := unpacked(v).(type) {
	case map[string]any:
		clean := map[string]any{}
		for key, inner := range v {
			if z.hides(v, key) {
				clean[z.text(key)] = masked
				*z.count++
			} else {
				clean[z.text(key)] = z.value(inner, depth+1)
			}
		}
		return clean
	case []any:
		clean := make([]any, len(v))
		for i, inner := range v {
			clean[i] = z.value(inner, depth+1)
		}
		return clean
	case string:
		return z.text(v)
	case json.Number:
		if z.values[string(v)] {
			return z.text(string(v))
		}
	}
	return v
}
