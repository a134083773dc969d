package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
)

// A vocabulary turns Claude Code's names of tools into another agent's.
type vocabulary struct {
	tools map[string]string // "" for one that Claude Code itself no longer has
	mcp   func(server, tool string) string
}

// translate returns the agent's name for a tool, or false. A server's name alone stands for all its tools, and
// anything is what stands for any text.
func (v vocabulary) translate(name, anything string) (string, bool) {
	rest, ok := strings.CutPrefix(name, "mcp__")
	if !ok {
		own, ok := v.tools[name]
		return own, ok
	}
	server, tool, _ := strings.Cut(rest, "__")
	tool, open := strings.CutSuffix(strings.Replace(tool, ".*", "*", 1), "*")
	switch {
	case server == "*" || server == ".*":
		prefix, _, _ := strings.Cut(v.mcp("0", ""), "0")
		return prefix + anything, prefix != "" && tool == ""
	case server == "" || sanitise(server+tool, "-") != server+tool:
		return "", false
	case open || tool == "":
		return v.mcp(server, tool) + anything, true
	}
	return v.mcp(server, tool), true
}

func (v vocabulary) choices(name string) string {
	return hint.Choices(name, append(slices.Sorted(maps.Keys(v.tools)), "mcp__SERVER__TOOL"))
}

// allowed translates a sub-agent's list of tools. It returns false if the sub-agent is to have them all.
func (h *home) allowed(s SubagentFile, key string, v vocabulary) (tools []string, limited bool) {
	names, limited := toolList(s.Settings[key])
	if slices.Contains(names, "*") && key == "tools" {
		return nil, false
	}
	tools = []string{}
	for _, name := range names {
		if own, ok := v.translate(name, "*"); !ok {
			h.refuse(fmt.Sprintf("%s among the %s of the sub-agent %s", name, key, s.Name), "drop it; %s", v.choices(name))
		} else if own != "" && !slices.Contains(tools, own) {
			tools = append(tools, own)
		}
	}
	return tools, limited
}

// toolList reads a list, or a text with commas.
func toolList(setting any) (names []string, given bool) {
	switch list := setting.(type) {
	case nil:
		return nil, false
	case []string:
		return list, true
	case []any:
		for _, name := range list {
			names = append(names, fmt.Sprint(name))
		}
		return names, true
	}
	for name := range strings.SplitSeq(fmt.Sprint(setting), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names, true
}

// settings returns a sub-agent's settings under the agent's names for them, and refuses those that have none. A key
// whose name is "" is the caller's to translate.
func (h *home) settings(s SubagentFile, names map[string]string) object {
	own := object{}
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		value := s.Settings[key]
		switch name, ok := names[key]; {
		case key == "color" || key == "name" || key == "description" || value == nil || key == "model" && value == "inherit":
		case key == "model" && slices.Contains([]string{"haiku", "sonnet", "opus", "fable"}, fmt.Sprint(value)):
			h.refuse(fmt.Sprintf("the model %v of the sub-agent %s", value, s.Name), "that name is Claude Code's own: write model: inherit")
		case !ok:
			h.refuse(fmt.Sprintf("the setting %s of the sub-agent %s", key, s.Name),
				"drop it, or define the sub-agent in the agent's own format in the arm's context")
		case name != "":
			own[name] = value
		}
	}
	return own
}

// markdown writes a file with front matter. JSON is YAML too.
func markdown(front object, body string) string {
	text := "---\n"
	for _, key := range slices.Sorted(maps.Keys(front)) {
		text += key + ": " + plainjson.Text(front[key]) + "\n"
	}
	return text + "---\n" + body
}

// matcher translates that of a hook on tools, which is a list of names or a regular expression.
func (h *home) matcher(where, matcher string, v vocabulary) string {
	if matcher == "" || matcher == "*" || matcher == ".*" {
		return ""
	}
	var names []string
	for name := range strings.SplitSeq(strings.Trim(matcher, "^()$"), "|") {
		if own, ok := v.translate(name, ".*"); !ok {
			h.refuse(fmt.Sprintf("the matcher %s in %s", name, where), "drop it, or list tools with | between them; %s", v.choices(name))
		} else if own != "" && !slices.Contains(names, own) {
			names = append(names, own)
		}
	}
	return "^(" + strings.Join(names, "|") + ")$"
}

// commandHooks reads hooks for an agent that runs only plain commands, and translates their matchers.
func (h *home) commandHooks(where string, data []byte, events []string, v vocabulary) hookSet {
	set := h.hooks(where, data, events, []string{"command"})
	for _, event := range slices.Sorted(maps.Keys(set)) {
		for i, group := range set[event] {
			if strings.HasSuffix(event, "ToolUse") || event == "PermissionRequest" {
				set[event][i].Matcher = h.matcher(where, group.Matcher, v)
			}
			for _, hook := range group.Hooks {
				for _, key := range slices.Sorted(maps.Keys(hook)) {
					if !slices.Contains([]string{"type", "command", "timeout", "statusMessage"}, key) && hook[key] != false && hook["type"] == "command" {
						h.refuse(fmt.Sprintf("the key %s of a hook in %s", key, where), "drop it: a hook may have type, command and timeout")
					}
				}
			}
		}
	}
	return set
}
