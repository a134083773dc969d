package yamlfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"

	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/textfile"
)

// Encode writes plain data under its JSON keys, in their order.
func Encode(v any) string { return encode(v) }

func encode(v any, options ...yaml.EncodeOption) string {
	data := plainjson.Indented(v)
	var ordered, again any
	err := yaml.UnmarshalWithOptions(data, &ordered, yaml.UseOrderedMap()) // JSON is YAML
	text, _ := yaml.MarshalWithOptions(ordered, append(options, yaml.IndentSequence(true))...)
	// The library leaves some texts bare that would be read as others.
	if err != nil || !readable(text) || yaml.UnmarshalWithOptions(text, &again, yaml.UseOrderedMap()) != nil || fmt.Sprintf("%#v", again) != fmt.Sprintf("%#v", ordered) {
		return string(data)
	}
	return string(text)
}

// readable reports whether Parse would give the text to the parser as it is.
func readable(text []byte) bool {
	decoded, err := textfile.Decode(text)
	_, refused := screen(lexer.Tokenize(string(text)))
	return err == nil && refused == nil && bytes.Equal(decoded, text)
}

// Key writes one key of a file's top level with its value, so that comments can stand between keys.
func Key[T any](key string, value T) string {
	want, _ := json.Marshal(value) // plain data
	for _, single := range []bool{true, false} {
		text := encode(map[string]T{key: value}, yaml.UseSingleQuote(single))
		var again map[string]T
		_, err := Parse(key, []byte(text), &again, nil)
		if got, _ := json.Marshal(again[key]); err == nil && bytes.Equal(got, want) && !strings.HasPrefix(text, "{") {
			return text
		}
	}
	// What is not read back as it was is written as JSON: of a list, only the items concerned.
	var items []json.RawMessage
	if list := reflect.ValueOf(value); list.Kind() == reflect.Slice && list.Len() > 1 {
		text := key + ":\n"
		for i := range list.Len() {
			text += strings.TrimPrefix(Key(key, list.Slice(i, i+1).Interface().(T)), key+":\n")
		}
		return text
	} else if json.Unmarshal(want, &items) == nil && len(items) == 1 {
		return fmt.Sprintf("%s:\n  - %s\n", key, items[0])
	}
	return fmt.Sprintf("%s: %s\n", key, want)
}
