package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/plainjson"
)

// An object is the members of a JSON object. Taking them all in one pass matters: each gjson lookup by name would
// scan a long conversation again.
type object map[string]gjson.Result

// members gives nothing for a value that is not an object. Of a repeated key it keeps the last, as servers do.
func members(v gjson.Result) object {
	if !v.IsObject() {
		return nil
	}
	o := object{}
	v.ForEach(func(key, value gjson.Result) bool {
		o[key.Str] = value
		return true
	})
	return o
}

// maxValues bounds the values in one document. Reading one takes far more memory than the two bytes it may need.
const maxValues = 250_000

func crowded(data []byte) bool {
	if bytes.Count(data, []byte(",")) < maxValues {
		return false
	}
	commas, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			commas++
		}
	}
	return commas >= maxValues
}

// valid reports whether data is JSON that is safe to read.
func valid(data []byte) bool {
	if crowded(data) {
		return false
	}
	// gjson is several times faster, but recurses without limit, and a stack overflow cannot be recovered from. The number is
	// encoding/json's limit on depth, so that both accept the same.
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= 10_000 {
		return gjson.ValidBytes(data)
	}
	return json.Valid(data)
}

func parseObject(data []byte) (object, bool) {
	if !valid(data) {
		return nil, false
	}
	o := members(gjson.ParseBytes(data))
	return o, o != nil
}

// count reads a number of tokens, kept in a range where sums neither overflow nor shrink.
func count(v gjson.Result) int64 { return int64(min(max(v.Num, 0), 1<<40)) }

// number gives nil for anything but a number that can be written again.
func number(v gjson.Result) *float64 {
	if v.Type != gjson.Number || math.IsInf(v.Num, 0) {
		return nil
	}
	return new(v.Num)
}

// present reports whether a member is there and is neither null nor an empty list.
func present(v gjson.Result) bool { return v.Type != gjson.Null && len(v.Array()) > 0 }

func raw(v gjson.Result) json.RawMessage {
	if !v.Exists() {
		return nil
	}
	return json.RawMessage(v.Raw)
}

// arguments makes valid JSON of a tool call's input, whatever the model wrote.
func arguments(text []byte) json.RawMessage {
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return json.RawMessage("{}")
	case json.Valid(text):
		return text
	}
	return encode(string(text))
}

// blocks gives a content member as a list, since a bare string stands for one text block.
func blocks(content gjson.Result) []object {
	if content.Type == gjson.String {
		return []object{{"text": content}}
	}
	var list []object
	for _, b := range content.Array() {
		list = append(list, members(b))
	}
	return list
}

// textOf joins the text blocks of a content member.
func textOf(list []object) string {
	var parts []string
	for _, b := range list {
		parts = append(parts, b["text"].Str)
	}
	return joinText(parts...)
}

// joinText puts each text that is not empty on lines of its own.
func joinText(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}

// A doc is a JSON object to be written.
type doc = map[string]any

func encode(v any) []byte {
	var buf bytes.Buffer
	if err := plainjson.NewEncoder(&buf, "").Encode(v); err != nil {
		panic(fmt.Sprintf("wire: a raw message is not JSON: %v", err))
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

// Event frames data as one event of a stream. The name may be empty.
func Event(name string, data []byte) []byte {
	if name == "" {
		return fmt.Appendf(nil, "data: %s\n\n", data)
	}
	return fmt.Appendf(nil, "event: %s\ndata: %s\n\n", name, data)
}

// halves splits text between two runes, so that a stream that we write makes its reader join pieces.
func halves(text string) []string {
	for i := range text {
		if i > 0 && i >= len(text)/2 {
			return []string{text[:i], text[i:]}
		}
	}
	return []string{text}
}
