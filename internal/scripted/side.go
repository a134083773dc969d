package scripted

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/wire"
)

// isSide knows the usual side calls by themselves, for when no gateway in this process says what a request is.
func isSide(r *wire.Request) bool {
	return r.Compact || len(r.Tools) == 0 && (r.ReplySchema != nil || strings.Contains(r.System, "You are a title generator"))
}

// sideReply is a reply that lets the agent go on as it would have without asking.
func sideReply(r *wire.Request) string {
	if r.ReplySchema == nil {
		return "Scripted"
	}
	root := gjson.ParseBytes(r.ReplySchema)
	text, _ := json.Marshal((&sampler{root: root, left: 1000}).value(root)) // it is made of JSON's own types
	return string(text)
}

// A sampler makes the least value that fits a JSON Schema.
type sampler struct {
	root gjson.Result
	left int // values, since a schema may refer to itself
}

func (s *sampler) value(schema gjson.Result) any {
	if s.left--; s.left < 0 {
		return nil
	}
	if path, ok := strings.CutPrefix(schema.Get("$ref").Str, "#/"); ok {
		target := s.root
		for key := range strings.SplitSeq(path, "/") {
			target = target.Get(gjson.Escape(key))
		}
		return s.value(target)
	}
	for _, key := range []string{"anyOf.0", "oneOf.0", "allOf.0"} {
		if first := schema.Get(key); first.Exists() {
			return s.value(first)
		}
	}
	// Asked who speaks next, "user" ends the conversation as the script has it.
	for _, key := range []string{"const", `enum.#(=="user")`, "enum.0"} {
		if fixed := schema.Get(key); fixed.Exists() {
			return json.RawMessage(fixed.Raw)
		}
	}
	kind := schema.Get("type")
	if kind.IsArray() {
		kind = kind.Get("0")
	}
	switch strings.ToLower(kind.Str) { // Gemini's are in capitals
	case "string":
		return "scripted"
	case "integer":
		// A score starts at 1, and a confidence at 0, though often only the description says so.
		return s.number(schema, 1)
	case "number":
		return s.number(schema, 0)
	case "boolean":
		return false
	case "null":
		return nil
	case "array":
		list := []any{}
		for n := schema.Get("minItems").Int(); n > 0 && s.left > 0; n-- {
			list = append(list, s.value(schema.Get("items")))
		}
		return list
	}
	object := map[string]any{}
	properties := schema.Get("properties").Map()
	for _, name := range schema.Get("required").Array() {
		object[name.Str] = s.value(properties[name.Str])
	}
	return object
}

func (*sampler) number(schema gjson.Result, usual float64) any {
	if least := schema.Get("minimum"); least.Type == gjson.Number && least.Num > usual {
		return json.RawMessage(least.Raw)
	}
	if most := schema.Get("maximum"); most.Type == gjson.Number && most.Num < usual {
		return json.RawMessage(most.Raw)
	}
	return usual
}
