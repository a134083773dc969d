package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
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
	wordStart  = pattern(`([a-z0-9])([A-Z])`)
	privateKey = pattern(`(^|[^a-z])((headers?|cookies?|(end)?user(name|id)?s?|customer(id)?s?|account(id)?s?|sessions?(id)?|conversation.id|tenant|organi[sz]ation|e.?mail|` +
		`authorization|password|passwd|secret|credentials?|api.?key|ip|(client|peer|source|remote).(address|addr|port))($|[^a-z])|token$)`)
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
		is = privateKey().MatchString(strings.ToLower(wordStart().ReplaceAllString(key, "${1}_$2")))
		z.keys[key] = is
	}
	return is
}

// unpacked returns the value that a text holds as JSON, or else the value itself.
func unpacked(v any) any {
	if text, _ := v.(string); hasPrefix(text, "{", "[") && valid([]byte(text)) {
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
				z.collect(inner, private || z.private(key), depth+1)
			}
		}
	case []any:
		for _, inner := range v {
			if depth < deepestValue {
				z.collect(inner, private, depth+1)
			}
		}
	case string, json.Number:
		// A plain word, such as string or default, names nobody.
		if text := fmt.Sprint(v); private && len(text) >= tellingValue && len(text) <= 1000 && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz") != "" {
			z.values[text] = true
		}
	}
}

func (z *sanitiser) text(text string) string {
	clean := secret.Mask(z.replacer.Replace(text))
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
			if z.private(key) {
				clean[secret.Mask(key)] = masked
				*z.count++
			} else {
				clean[secret.Mask(key)] = z.value(inner, depth+1)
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
