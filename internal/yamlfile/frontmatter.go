package yamlfile

import (
	"fmt"
	"regexp"
	"strings"
)

// FrontMatter splits Markdown into the settings between its first two lines of dashes, and the rest. As agents do, it
// takes what is not YAML, such as a description that holds a colon, line by line.
func FrontMatter(text string) (settings map[string]any, body string) {
	settings = map[string]any{}
	front, body, found := splitFront(text)
	if !found {
		return settings, body
	}
	if Loose(front, &settings) != nil || settings == nil {
		settings = map[string]any{}
		for line := range strings.Lines(front) {
			if key, value, ok := strings.Cut(line, ":"); ok && key == strings.TrimSpace(key) {
				settings[key] = strings.TrimSpace(value)
			}
		}
	}
	return settings, body
}

// ParseFrontMatter is FrontMatter for settings that must not be guessed at. It reads them as Parse does.
func ParseFrontMatter(name, text string, v any) (body string, found bool, err error) {
	front, body, found := splitFront(text)
	if !found && strings.HasPrefix(strings.TrimSpace(text), "---") {
		return body, false, fmt.Errorf("%s: the front matter must start the file, and stand between two lines of ---", name)
	}
	if found {
		_, err = Parse(name, []byte(front+"\n"), v, nil)
	}
	return body, found, err
}

func splitFront(text string) (front, body string, found bool) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	parts := regexp.MustCompile(`(?s)\A---[ \t]*((?:\n.*?)??)\n---[ \t]*(?:\n(.*))?\z`).FindStringSubmatch(text)
	if parts == nil {
		return "", strings.TrimPrefix(text, "---\n"), false
	}
	return parts[1], parts[2], true
}
