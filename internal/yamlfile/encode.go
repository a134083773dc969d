package yamlfile

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/goccy/go-yaml"
)

// Encode writes plain data under its JSON keys, in their order.
func Encode(v any) string {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(v)
	var ordered, again any
	err := yaml.UnmarshalWithOptions(data.Bytes(), &ordered, yaml.UseOrderedMap()) // JSON is YAML
	text, _ := yaml.MarshalWithOptions(ordered, yaml.IndentSequence(true))
	// The library leaves some texts bare that would be read as others.
	if err != nil || yaml.UnmarshalWithOptions(text, &again, yaml.UseOrderedMap()) != nil || fmt.Sprintf("%#v", again) != fmt.Sprintf("%#v", ordered) {
		return data.String()
	}
	return string(text)
}
