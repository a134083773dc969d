package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
)

// speakingEvents are those at which Claude Code gives the model what a hook prints as plain text.
var speakingEvents = []string{"SessionStart", "UserPromptSubmit"}

// A hookSet holds hooks by event, as in Claude Code's settings.
type hookSet map[string][]hookGroup

type hookGroup struct {
	Matcher string   `json:"matcher,omitempty"`
	Hooks   []object `json:"hooks"`
}

// hooks reads a file of hooks, and refuses any whose event or type the agent lacks. Agents pass over those, and
// over a file that is malformed, without a word. where names the file in messages.
func (h *home) hooks(where string, data []byte, events, types []string) hookSet {
	if len(data) == 0 {
		return nil
	}
	var file struct {
		Schema      string `json:"$schema"`
		Description string
		Hooks       hookSet
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	const shape = `write only {"hooks": {EVENT: [{"matcher": TOOLS, "hooks": [{"type": "command", "command": LINE}]}]}}`
	if err := decoder.Decode(&file); err != nil {
		h.refuse(fmt.Sprintf("%s: %v", where, err), shape)
		return nil
	}
	for _, event := range slices.Sorted(maps.Keys(file.Hooks)) {
		if !slices.Contains(events, event) {
			h.refuse(fmt.Sprintf("the event %s in %s", event, where), "drop it, or use another agent; %s", hint.Choices(event, events))
		}
		for _, group := range file.Hooks[event] {
			if len(group.Hooks) == 0 {
				h.refuse(fmt.Sprintf("an entry without hooks for %s in %s", event, where), shape)
			}
			for _, hook := range group.Hooks {
				kind, _ := hook["type"].(string)
				if line, _ := hook["command"].(string); kind == "command" && line == "" {
					h.refuse(fmt.Sprintf("a hook without a command for %s in %s", event, where), shape)
				} else if !slices.Contains(types, kind) {
					h.refuse(fmt.Sprintf("a hook of type %q for %s in %s", kind, event, where), "%s", hint.Choices(kind, types))
				}
			}
		}
	}
	return file.Hooks
}

// file returns the hooks as a file of settings, or "" if there are none.
func (s hookSet) file() string {
	if len(s) == 0 {
		return ""
	}
	return plainjson.Text(object{"hooks": s})
}
