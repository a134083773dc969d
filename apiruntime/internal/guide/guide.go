// Package guide is the runtime's manual. Its examples are run by the tests.
package guide

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/fault"
)

//go:embed *.md
var pages embed.FS

// Types declares the definitions and the context in TypeScript.
//
//go:embed resource.d.ts
var Types string

const core, mcp = "core", "mcp"

// Topics lists those besides the core.
func Topics(withMCP bool) (names []string) {
	files, _ := fs.Glob(pages, "*.md") // the pattern is valid
	for _, file := range files {
		if name := strings.TrimSuffix(file, ".md"); name != core && (withMCP || name != mcp) {
			names = append(names, name)
		}
	}
	return names
}

// Text returns a topic, or with none the core. Without MCP it has no line that speaks of that.
func Text(topic string, withMCP bool) (string, error) {
	if topic == "" {
		topic = core
	} else if !slices.Contains(Topics(withMCP), topic) {
		return "", fault.BadReference.New("the guide has no such topic").See("commands").Choose(topic, Topics(withMCP))
	}
	page, _ := pages.ReadFile(topic + ".md") // it is listed
	var text strings.Builder
	for line := range strings.Lines(string(page)) {
		if withMCP || !strings.Contains(strings.ToLower(line), mcp) {
			text.WriteString(line)
		}
	}
	if topic == "errors" {
		for _, k := range fault.Kinds {
			fmt.Fprintf(&text, "| %s | %d | %s | %s |\n", k.Code, k.Status, k.Mend, k.Topic)
		}
	}
	return text.String(), nil
}
