package probe

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/wire"
)

// shellTool finds among an agent's tools one that runs a command, and returns the way to call it, or nil.
func shellTool(tools []wire.Tool) func(line string) object {
	named := regexp.MustCompile(`(?i)bash|shell|exec|command|terminal|^run`)
	for _, tool := range tools {
		if tool.Deferred || !named.MatchString(tool.BareName()) {
			continue
		}
		if tool.Kind == "custom" && tool.BareName() == "exec" { // Codex's, which takes JavaScript
			return func(line string) object {
				quoted, _ := json.Marshal(line) // a string
				return object{"tool": tool.Name, "input": "text(await tools.exec_command({cmd: " + string(quoted) + "}))"}
			}
		}
		fields := gjson.GetBytes(tool.Schema, "properties").Map()
		keys := []string{"command", "cmd", "script"}
		i := slices.IndexFunc(keys, func(key string) bool { return fields[key].Exists() })
		if i < 0 {
			continue
		}
		return func(line string) object {
			input := object{}
			for _, key := range gjson.GetBytes(tool.Schema, "required").Array() {
				input[key.Str] = object{"string": "probe", "boolean": false, "integer": 60000, "number": 60000, "array": []any{}, "object": object{}}[fields[key.Str].Get("type").Str]
			}
			if input[keys[i]] = line; fields[keys[i]].Get("type").Str == "array" {
				input[keys[i]] = []string{"sh", "-c", line}
			}
			return object{"tool": tool.Name, "input": input}
		}
	}
	return nil
}
