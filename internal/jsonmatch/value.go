package jsonmatch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/plainjson"
)

type absent struct{}

// Absent stands for a member or item that is not there, which differs from null.
var Absent any = absent{}

// MarshalJSON serves Show, where a projection has a gap.
func (absent) MarshalJSON() ([]byte, error) { return []byte(`"(nothing)"`), nil }

// MaxValues is the most that a text may hold, as each value, and each complaint about one, takes many times its bytes.
const MaxValues = 200_000

const (
	maxShown = 300
	maxDepth = 64
)

// Decode reads a JSON text. It refuses one so large or deep that validators would take long over it.
func Decode(text []byte) (value any, err error) {
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil { // which also refuses what follows the value
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if count(value, maxDepth) > MaxValues {
		return nil, fmt.Errorf("it holds more than %d values or nests deeper than %d", MaxValues, maxDepth)
	}
	return Plain(value), nil
}

// number gives a float64, except for an integer that one cannot hold exactly, such as a long id.
func number(text json.Number) any {
	n, err := text.Float64()
	if err != nil || math.Abs(n) >= 1<<53 && !strings.ContainsAny(string(text), ".eE") {
		return text
	}
	return n
}

func asFloat(value any) (float64, bool) {
	if text, ok := value.(json.Number); ok {
		n, _ := text.Float64() // one out of range is infinite
		return n, true
	}
	n, ok := value.(float64)
	return n, ok
}

func count(value any, depth int) int {
	if depth < 0 {
		return MaxValues
	}
	n := 1
	inner, _ := elements(value)
	for _, item := range inner {
		if n += count(item, depth-1); n > MaxValues {
			break
		}
	}
	return n
}

// Plain turns a value from a YAML file into a JSON value.
func Plain(value any) any {
	switch v := value.(type) {
	case Literal:
		return v.Value
	case int, int64, uint64, json.Number:
		return number(json.Number(fmt.Sprint(v)))
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = Plain(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for name, member := range v {
			object[name] = Plain(member)
		}
		return object
	}
	return value
}

// MarshalJSON writes the value itself.
func (l Literal) MarshalJSON() ([]byte, error) { return json.Marshal(l.Value) }

// Find returns what stands at a path of keys and indexes joined by dots, or Absent. The index -1 is the last.
func Find(value any, path string) any {
	if path != "" {
		for key := range strings.SplitSeq(path, ".") {
			value = child(value, key)
		}
	}
	return value
}

func child(value any, key string) any {
	switch v := value.(type) {
	case map[string]any:
		if member, ok := v[key]; ok {
			return member
		}
	case []any:
		if i, err := strconv.Atoi(key); err == nil && -len(v) <= i && i < len(v) {
			return v[(i+len(v))%len(v)]
		}
	}
	return Absent
}

// Query makes an object of a query's parameters: text, or a list for one that is repeated.
func Query(values url.Values) map[string]any {
	object := map[string]any{}
	for name, texts := range values {
		if object[name] = Strings(texts); len(texts) == 1 {
			object[name] = texts[0]
		}
	}
	return object
}

// Headers makes an object of header fields, with names in lower case and repeats joined by commas.
func Headers(fields map[string][]string) map[string]any {
	object := map[string]any{}
	for name, texts := range fields {
		object[strings.ToLower(name)] = strings.Join(texts, ", ")
	}
	return object
}

// Strings makes a JSON list.
func Strings(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

// Text returns a string as it is, and another value as JSON.
func Text(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return encode(value)
}

// Show words a value for a message.
func Show(value any) string {
	if value == Absent {
		return "nothing"
	}
	return Clip(encode(value))
}

// Clip cuts a text to the length of a message.
func Clip(text string) string {
	if len(text) > maxShown {
		text = text[:maxShown] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

func encode(value any) string {
	if text := plainjson.Text(value); text != "" {
		return text
	}
	return fmt.Sprint(value)
}

func typeOf(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case float64, json.Number:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return ""
}
