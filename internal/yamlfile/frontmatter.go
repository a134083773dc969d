package yamlfile

import (
	"strings"

	"github.com/goccy/go-yaml"
)

// FrontMatter splits Markdown into the settings between its first two lines of dashes, and the rest. As agents do, it
// takes what is not YAML, such as a description that holds a colon, line by line.
func FrontMatter(text string) (settings map[string]any, body string) {
	settings = map[string]any{}
	rest, opened := strings.CutPrefix(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n"), "---\n")
	front, body, closed := strings.Cut("\n"+rest+"\n", "\n---\n")
	if !opened || !closed {
		return settings, rest
	}
	// An alias can make a small text stand for an endless one.
	if strings.Count(front, "*") > 32 && strings.Contains(front, "&") || yaml.Unmarshal([]byte(front), &settings) != nil || settings == nil {
		settings = map[string]any{}
		for line := range strings.Lines(front) {
			if key, value, ok := strings.Cut(line, ":"); ok && key == strings.TrimSpace(key) {
				settings[key] = strings.TrimSpace(value)
			}
		}
	}
	return settings, strings.TrimSuffix(body, "\n")
}
