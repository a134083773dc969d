package agent

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/wire"
)

const (
	codexPlugins  = ".codex/plugins/cache/local" // the marketplace; below each plugin is its version
	codexManifest = ".codex-plugin/plugin.json"
)

var codex = Adapter{
	Protocols:      []string{wire.Responses},
	VersionCommand: []string{"codex", "--version"},
	Install:        "npm install -g @openai/codex",
	Linux:          Build{"@openai/codex@{version}-linux-{cpu}", map[string]string{"codex": "vendor/*/bin/codex", "rg": "vendor/*/codex-path/rg"}},
	Tested:         "0.177.3",
	Place:          placeCodex,
	Looks: map[Kind][]string{
		Instructions: {"**/AGENTS.md", "**/AGENTS.override.md", "~/.codex/AGENTS.md", "~/.codex/AGENTS.override.md"},
		Skill: {
			".agents/skills/**/SKILL.md", ".codex/skills/**/SKILL.md", "~/.agents/skills/**/SKILL.md", "~/.codex/skills/**/SKILL.md",
			"~/.codex/plugins/cache/*/*/*/skills/**/SKILL.md",
		},
		Subagent: {".codex/agents/**/*.toml", "~/.codex/agents/**/*.toml"},
		Hooks:    {".codex/hooks.json", "~/.codex/hooks.json", "~/.codex/plugins/cache/*/*/*/" + pluginHooks},
		Plugin:   {"~/.codex/plugins/cache/*/*/*/" + codexManifest, "~/.codex/plugins/cache/*/*/*/" + claudeManifest},
	},
	Hides:      map[string][]string{"AGENTS.md": {"AGENTS.override.md"}},
	Companions: []string{"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource", "tool_search"},
	ToolName:   codexToolName,
	Start:      startCodex,
	Classify: stateless(func(h http.Header, r *wire.Request) (thread string, side bool) {
		if h.Get("X-Codex-Parent-Thread-Id") != "" {
			thread = h.Get("Thread-Id")
		}
		kind := gjson.Get(h.Get("X-Codex-Turn-Metadata"), "request_kind").Str
		return thread, r.Compact || kind != "" && kind != "turn"
	}),
	Delegation: codexDelegation,
	Plumbing:   codexPlumbing,
	Read:       newCodexJSON,
}

func codexToolName(server, tool string) string {
	return ToolName(sanitise(server, ""), sanitise(tool, ""))
}

var (
	codexEvents = strings.Fields(`SessionStart UserPromptSubmit PreToolUse PostToolUse PermissionRequest Stop
		SubagentStart SubagentStop PreCompact PostCompact SessionEnd Interrupt`)
	// codexTools are the names that its hooks see.
	codexTools = vocabulary{mcp: codexToolName, tools: map[string]string{
		"Bash": "Bash", "Edit": "apply_patch", "Write": "apply_patch", "MultiEdit": "apply_patch", "NotebookEdit": "apply_patch",
		"Agent": ".*spawn_agent", "Task": ".*spawn_agent",
	}}
)

func placeCodex(c Change) ([]tree.Entry, error) {
	h := newHome("codex")
	h.text(".codex/AGENTS.md", c.Instructions)
	h.folders(".agents/skills", c.Skills...)
	h.text(".codex/hooks.json", h.commandHooks("the hooks", c.Hooks, codexEvents, codexTools).file())
	subagents := slices.Clone(c.Subagents)
	for _, p := range c.Plugins {
		root := codexPlugins + "/" + p.Name + "/local"
		if p.has(codexManifest) {
			h.folder(root, p)
			continue
		}
		b := h.unpack(p, root, codexManifest)
		h.folder(root, b.rest)
		h.text(root+"/"+pluginHooks, h.commandHooks("the hooks of the plugin "+p.Name, b.hooks, codexEvents, codexTools).file())
		subagents = append(subagents, b.subagents...)
	}
	for _, s := range subagents {
		own := h.settings(s, map[string]string{"model": "model", "effort": "model_reasoning_effort"})
		own["name"], own["description"], own["developer_instructions"] = s.Name, s.Description, s.Body
		h.text(".codex/agents/"+s.Name+".toml", toml("", own))
	}
	return h.done()
}

func startCodex(l Launch) (Command, error) {
	plugins := object{}
	for _, name := range l.Plugins {
		plugins[name+"@local"] = object{"enabled": true}
	}
	// A profile lies over the user's config.toml, and under the project's.
	profile := object{
		"model_provider": "ablate",
		"model_providers": object{"ablate": object{
			"name": "ablate", "base_url": l.Gateway + "/v1", "env_key": "OPENAI_API_KEY", "wire_api": "responses",
			// The gateway waits out rate limits itself, so only broken streams are retried.
			"request_max_retries": 0, "stream_max_retries": 3, "stream_idle_timeout_ms": patience.Milliseconds(),
		}},
		"check_for_update_on_startup": false,
		"analytics":                   object{"enabled": false},
		"skills":                      object{"bundled": object{"enabled": false}},
		"projects":                    object{l.Workspace: object{"trust_level": "trusted"}},
		"features": object{
			"unbounded_connection_retries": false, "apps": false, "remote_plugin": false, "tool_suggest": false,
			// With plugins on, it tries to fetch a catalogue of them.
			"plugins": len(plugins) > 0 || bytes.Contains(l.existing(".codex/config.toml"), []byte("plugins")),
		},
		"plugins": plugins,
		"mcp_servers": l.servers(func(url string) object {
			// Unless a server is required, the first request does not wait for it.
			return object{"url": url, "required": true, "startup_timeout_sec": int(patience.Seconds()), "tool_timeout_sec": int(patience.Seconds())}
		}),
	}
	args := []string{
		"codex", "exec", "--json", "--model", l.Model, "--profile", "ablate", "--skip-git-repo-check", "--trust",
		"--dangerously-bypass-approvals-and-sandbox", // the sandbox is the permission
		"--dangerously-bypass-hook-trust",            // or hooks are skipped without a word
	}
	if !l.ProviderTools {
		args = append(args, "--config", `web_search="disabled"`, "--disable", "image_generation") // even if the project says otherwise
	}
	return Command{Args: append(args, "-"), Stdin: l.Prompt, Files: map[string]string{".codex/ablate.config.toml": toml("", profile)}}, nil
}

// toml writes a table with dotted keys. JSON's strings, numbers and lists are TOML's too, but for DEL.
func toml(prefix string, table object) (text string) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		name := key
		if sanitise(key, "-") != key {
			name = plainjson.Text(key)
		}
		if inner, ok := table[key].(object); ok {
			text += toml(prefix+name+".", inner)
		} else {
			text += fmt.Sprintf("%s%s = %s\n", prefix, name, strings.ReplaceAll(plainjson.Text(table[key]), "\x7f", `\u007f`))
		}
	}
	return text
}
