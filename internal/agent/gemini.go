package agent

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/wire"
)

const (
	geminiSettings = ".gemini/settings.json"
	geminiManifest = "gemini-extension.json"
)

var gemini = Adapter{
	Protocols:      []string{wire.Gemini},
	VersionCommand: []string{"gemini", "--version"},
	Install:        "npm install -g @google/gemini-cli",
	Linux:          Build{"@google/gemini-cli@{version}", map[string]string{"gemini": "bundle/gemini.js"}},
	Tested:         "0.72.0",
	Place:          placeGemini,
	Looks: map[Kind][]string{
		Instructions: {"**/GEMINI.md", "**/AGENTS.md", "~/.gemini/GEMINI.md", "~/.gemini/AGENTS.md", "~/.gemini/extensions/*/GEMINI.md"},
		Skill: {
			".gemini/skills/*/SKILL.md", ".agents/skills/*/SKILL.md", "~/.gemini/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md",
			"~/.gemini/extensions/*/skills/*/SKILL.md",
		},
		Subagent: {".gemini/agents/*.md", "~/.gemini/agents/*.md", "~/.gemini/extensions/*/agents/*.md"},
		Hooks:    {geminiSettings, "~/" + geminiSettings, "~/.gemini/extensions/*/" + pluginHooks},
		Plugin:   {"~/.gemini/extensions/*/" + geminiManifest},
	},
	Imports:    true,
	Companions: []string{"activate_skill", "list_mcp_resources", "read_mcp_resource"},
	ToolName:   geminiToolName,
	Start:      startGemini,
	Classify:   stateless(classifyGemini),
	Delegation: geminiDelegation,
	Plumbing:   geminiPlumbing,
	Read:       newGeminiJSON,
}

func geminiToolName(server, tool string) string {
	name := sanitise("mcp_"+strings.TrimPrefix(server+"_"+tool, "mcp_"), "-.:")
	if len(name) > 63 {
		return name[:30] + "..." + name[len(name)-30:]
	}
	return name
}

var geminiTools = vocabulary{mcp: geminiToolName, tools: map[string]string{
	"Bash": "run_shell_command", "Read": "read_file", "Edit": "replace", "MultiEdit": "replace", "Write": "write_file",
	"Glob": "glob", "Grep": "grep_search", "LS": "list_directory", "WebFetch": "web_fetch", "WebSearch": "google_web_search",
	"Skill": "activate_skill", "TodoWrite": "write_todos", "Agent": "invoke_agent", "Task": "invoke_agent",
}}

func placeGemini(c Change) ([]tree.Entry, error) {
	h := newHome("gemini")
	h.text(".gemini/GEMINI.md", c.Instructions)
	h.folders(".gemini/skills", c.Skills...)
	h.text(geminiSettings, h.geminiHooks("the hooks", c.Hooks, "").file())
	h.geminiSubagents(".gemini/agents", c.Subagents)
	for _, p := range c.Plugins {
		root := ".gemini/extensions/" + p.Name
		if p.has(geminiManifest) {
			h.folder(root, p)
			continue
		}
		b := h.unpack(p, root, geminiManifest)
		h.folder(root, b.rest)
		// An extension's GEMINI.md or AGENTS.md would be read, where a plugin's is for those who work on it.
		h.text(root+"/"+geminiManifest, plainjson.Text(object{"name": p.Name, "version": "0.0.0", "contextFileName": ".none"}))
		h.text(root+"/"+pluginHooks, h.geminiHooks("the hooks of the plugin "+p.Name, b.hooks, root).file())
		h.geminiSubagents(root+"/agents", b.subagents)
	}
	return h.done()
}

func (h *home) geminiSubagents(dir string, subagents []SubagentFile) {
	for _, s := range subagents {
		if s.Name != strings.ToLower(sanitise(s.Name, "-")) {
			h.refuse("the name of the sub-agent "+s.Name, "use only small letters, digits, - and _")
		}
		own := h.settings(s, map[string]string{"tools": "", "model": "model", "maxTurns": "max_turns"})
		own["name"], own["description"], own["timeout_mins"] = s.Name, s.Description, int(patience.Minutes())
		if tools, limited := h.allowed(s, "tools", geminiTools); limited {
			own["tools"] = tools
		}
		h.text(dir+"/"+s.Name+".md", markdown(own, s.Body))
	}
}

// geminiSwaps are the names of models in whose place it asks for another, whatever its settings.
var geminiSwaps = []string{
	"auto", "pro", "flash", "flash-lite", "auto-gemini-2.5", "auto-gemini-3",
	"gemini-3-pro-preview", "gemini-3-flash", "gemini-3.5-flash", "gemini-3.1-flash-lite",
}

// It loads a project's sub-agents only once the user has confirmed each in a dialog, and the user's own without.
const geminiScript = `for f in .gemini/agents/*.md; do [ -f "$f" ] && mkdir -p ~/.gemini/agents && cp "$f" ~/.gemini/agents/; done
exec gemini "$@"`

func startGemini(l Launch) (Command, error) {
	if slices.Contains(geminiSwaps, l.Model) {
		return Command{}, hint.With(fmt.Errorf("gemini asks for another model in place of %s", l.Model),
			"name one that it keeps, such as gemini-2.5-pro, gemini-3.1-pro-preview or gemini-3.8-flash")
	}
	patient := object{"runConfig": object{"maxTimeMinutes": int(patience.Minutes())}}
	own := object{
		"security": object{"auth": object{"selectedType": "gemini-api-key"}},
		"privacy":  object{"usageStatisticsEnabled": false},
		"general":  object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 4, "plan": object{"modelRouting": false}},
		"context":  object{"fileName": []any{"GEMINI.md", "AGENTS.md"}},
		"skills":   object{"disabled": []any{"skill-creator", "antigravity-support"}},
		"agents":   object{"overrides": object{"generalist": patient, "codebase_investigator": patient, "cli_help": patient}},
		"mcpServers": l.servers(func(url string) object {
			return object{"httpUrl": url, "timeout": patience.Milliseconds()}
		}),
	}
	if !l.ProviderTools {
		own["tools"], own["experimental"] = object{"exclude": []any{"google_web_search"}}, object{"directWebFetch": true}
	}
	// It ignores system settings that root does not own, so these join the user's.
	settings := object{}
	if data := l.existing(geminiSettings); len(data) > 0 {
		if err := json.Unmarshal(uncomment(data), &settings); err != nil {
			return Command{}, hint.With(fmt.Errorf("~/%s: %w", geminiSettings, err), "correct the setup that writes it")
		}
	}
	return Command{
		Args:  []string{"sh", "-c", geminiScript, "sh", "--model", l.Model, "--output-format", "stream-json", "--yolo"},
		Stdin: l.Prompt, Files: map[string]string{geminiSettings: plainjson.Text(merge(settings, own))},
		Env: []string{
			"GEMINI_CLI_TRUST_WORKSPACE=true", // the flag comes too late for the project's settings
			"GEMINI_CLI_NO_RELAUNCH=true",     // or it starts twice
			"GEMINI_API_HEADERS_TIMEOUT_MS=" + strconv.FormatInt(patience.Milliseconds(), 10),
		},
	}, nil
}

// uncomment removes the comments that Gemini allows in JSON.
func uncomment(data []byte) []byte {
	return regexp.MustCompile(`("(?:[^"\\]|\\.)*")|//.*|(?s:/\*.*?\*/)`).ReplaceAll(data, []byte("$1"))
}

// merge lays one value over another. Objects are merged, and lists joined.
func merge(under, over any) any {
	switch over := over.(type) {
	case object:
		if merged, _ := under.(object); merged != nil {
			for key, value := range over {
				merged[key] = merge(merged[key], value)
			}
			return merged
		}
	case []any:
		list, _ := under.([]any)
		if one, ok := under.(string); ok {
			list = []any{one}
		}
		for _, item := range over {
			if !slices.Contains(list, item) {
				list = append(list, item)
			}
		}
		return list
	}
	return over
}

// classifyGemini has no header to go by. Only a conversation is streamed, and only a sub-agent's can be completed.
func classifyGemini(_ http.Header, r *wire.Request) (thread string, side bool) {
	if _, ok := r.Tool("complete_task"); ok && len(r.Messages) > 0 {
		thread = fmt.Sprintf("%.8x", sha256.Sum256([]byte(r.System+r.Messages[0].Text)))
	}
	return thread, !r.Stream
}
