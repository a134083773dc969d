package builtin

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ablate/ablate/internal/wire"
)

// maxOutput bounds a tool's result, in bytes.
const maxOutput = 30_000

// ToolNames lists the agent's own tools.
var ToolNames = []string{"Read", "Edit", "Bash", "Grep"}

// An input holds the arguments of any tool, under the names that Claude Code gives them, so that one script and one
// check serve both agents.
type input struct {
	FilePath   string  `json:"file_path"`
	Offset     int     `json:"offset"`
	Limit      int     `json:"limit"`
	OldString  string  `json:"old_string"`
	NewString  *string `json:"new_string"`
	ReplaceAll bool    `json:"replace_all"`
	Command    string  `json:"command"`
	Timeout    int64   `json:"timeout"`
	Pattern    string  `json:"pattern"`
	Path       string  `json:"path"`
	Glob       string  `json:"glob"`
}

type tool struct {
	name, description string
	schema            string
	run               func(input) (string, error)
}

var tools = []tool{
	{"Read", "Read a text file. Each line is shown after its number and a tab.", `{"type": "object", "properties": {
		"file_path": {"type": "string"},
		"offset": {"type": "integer", "description": "The first line to show, from 1."},
		"limit": {"type": "integer", "description": "How many lines to show."}
	}, "required": ["file_path"]}`, read},
	{"Edit", "Replace text in a file. With an empty old_string, create the file.", `{"type": "object", "properties": {
		"file_path": {"type": "string"},
		"old_string": {"type": "string", "description": "The exact text to replace, which must occur once."},
		"new_string": {"type": "string"},
		"replace_all": {"type": "boolean", "description": "Replace every occurrence."}
	}, "required": ["file_path", "old_string", "new_string"]}`, edit},
	{"Bash", "Run a shell command in the working directory. Each call has a new shell, with no input.", `{"type": "object", "properties": {
		"command": {"type": "string"},
		"timeout": {"type": "integer", "description": "In milliseconds: 120000 by default, 600000 at most."}
	}, "required": ["command"]}`, bash},
	{"Grep", "Find the lines that match a regular expression, as path:number:text.", `{"type": "object", "properties": {
		"pattern": {"type": "string", "description": "In RE2 syntax. Start with (?i) to ignore case."},
		"path": {"type": "string", "description": "A file or folder; by default the working directory."},
		"glob": {"type": "string", "description": "Search only files that match, such as *.go or src/**/*.ts."}
	}, "required": ["pattern"]}`, grep},
}

// A toolbox holds the agent's own tools, and then those of its MCP servers.
type toolbox struct {
	offers []wire.Tool
	run    map[string]func(json.RawMessage) (string, error)
}

func newToolbox() *toolbox {
	box := &toolbox{run: map[string]func(json.RawMessage) (string, error){}}
	for _, t := range tools {
		box.add(wire.Tool{Name: t.name, Description: t.description, Schema: json.RawMessage(t.schema)}, func(raw json.RawMessage) (string, error) {
			var in input
			if err := json.Unmarshal(raw, &in); err != nil {
				return "", fmt.Errorf("the input does not fit the tool's schema: %w", err)
			}
			return t.run(in)
		})
	}
	return box
}

func (box *toolbox) add(offer wire.Tool, run func(json.RawMessage) (string, error)) {
	box.offers, box.run[offer.Name] = append(box.offers, offer), run
}

func (box *toolbox) names() (names []string) {
	for _, t := range box.offers {
		names = append(names, t.Name)
	}
	return names
}

// execute runs a call. Whatever goes wrong is told to the model, which may do better.
func (box *toolbox) execute(call wire.ToolCall) wire.ToolResult {
	text, err := box.dispatch(call)
	if err != nil {
		text = strings.TrimLeft(strings.TrimRight(text, "\n")+"\n"+err.Error(), "\n")
	}
	// Some servers refuse a result that is empty.
	if strings.TrimSpace(text) == "" {
		text = "(no output)"
	}
	return wire.ToolResult{CallID: call.ID, Text: strings.ToValidUTF8(text, "\uFFFD"), IsError: err != nil}
}

func (box *toolbox) dispatch(call wire.ToolCall) (string, error) {
	run, ok := box.run[call.Name]
	if !ok {
		return "", fmt.Errorf("there is no tool %q; the tools are %s", call.Name, strings.Join(box.names(), ", "))
	}
	return run(call.Input)
}
