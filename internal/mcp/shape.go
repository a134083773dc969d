package mcp

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// lists gives, for a method, the list that its result holds and the string that each item has.
var lists = map[string]struct{ list, key string }{
	"tools/list":               {"tools", "name"},
	"tools/call":               {"content", "type"},
	"resources/list":           {"resources", "uri"},
	"resources/templates/list": {"resourceTemplates", "uriTemplate"},
	"resources/read":           {"contents", "uri"},
	"prompts/list":             {"prompts", "name"},
	"prompts/get":              {"messages", "role"},
}

// wellShaped reports whether a result is an answer to the method at all. It asks no more, since what an agent makes
// of a sloppy answer is part of the experiment.
func wellShaped(method string, raw json.RawMessage) bool {
	result := gjson.ParseBytes(raw)
	want, known := lists[method]
	if !known {
		return result.Exists()
	}
	switch list := result.Get(want.list); {
	case !result.IsObject():
		return false
	case !list.Exists():
		others := []string{"structuredContent", "isError", "task", "resultType", "_meta"}
		return len(result.Map()) == 0 || slices.ContainsFunc(others, func(key string) bool { return result.Get(key).Exists() })
	case !list.IsArray():
		return list.Type == gjson.Null // how Go servers spell an empty list
	default:
		return !slices.ContainsFunc(list.Array(), func(item gjson.Result) bool { return item.Get(want.key).Type != gjson.String })
	}
}
