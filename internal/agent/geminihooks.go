package agent

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/plainjson"
)

// geminiShim stands between Gemini and a hook that was written for Claude Code.
//
//go:embed geminihook.cjs
var geminiShim string

const geminiShimFile = ".gemini/claude-hook.cjs"

var geminiEvents = map[string]string{
	"SessionStart": "SessionStart", "UserPromptSubmit": "BeforeAgent", "PreToolUse": "BeforeTool", "PostToolUse": "AfterTool",
	"Stop": "AfterAgent", "PreCompact": "PreCompress", "SessionEnd": "SessionEnd", "Notification": "Notification",
}

// geminiHooks translates hooks. root is where their plugin lies, if they have one.
func (h *home) geminiHooks(where string, data []byte, root string) hookSet {
	own := hookSet{}
	for event, groups := range h.commandHooks(where, data, slices.Sorted(maps.Keys(geminiEvents)), geminiTools) {
		for _, group := range groups {
			for i, hook := range group.Hooks {
				command, _ := hook["command"].(string)
				line := `node "$HOME"/` + geminiShimFile + " " + event + " " + geminiWord(command)
				if root != "" {
					line = pluginRoot + `="$HOME"/` + geminiWord(root) + " " + line
				}
				seconds, ok := hook["timeout"].(float64)
				if !ok {
					seconds = 600 // as in Claude Code
				}
				group.Hooks[i] = object{"type": "command", "command": line, "timeout": int(seconds * 1000)}
			}
			// Other than for tools, its matcher is one word.
			matchers := []string{group.Matcher}
			if !strings.HasSuffix(event, "ToolUse") {
				matchers = strings.Split(strings.Trim(strings.ReplaceAll(group.Matcher, ".*", ""), "^()$"), "|")
			}
			for _, group.Matcher = range matchers {
				own[geminiEvents[event]] = append(own[geminiEvents[event]], group)
			}
		}
	}
	if len(own) > 0 && !h.taken[geminiShimFile] {
		names := object{}
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(geminiTools.tools))) {
			names[geminiTools.tools[name]] = name // of two, the first: Edit, not MultiEdit
		}
		h.text(geminiShimFile, "const names = "+plainjson.Text(names)+";\n"+geminiShim)
	}
	return own
}

// geminiWord quotes a text for the shell, and parts each $ from what follows, since Gemini would fill in variables.
func geminiWord(text string) string {
	return "'" + strings.NewReplacer("'", `'\''`, "$", "$''").Replace(text) + "'"
}
