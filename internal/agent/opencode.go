package agent

import (
	"net/http"
	"path"
	"slices"

	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/wire"
)

const openCodeHome = ".config/opencode"

var openCode = Adapter{
	Protocols:      []string{wire.Anthropic, wire.Responses, wire.OpenAI, wire.Gemini},
	VersionCommand: []string{"opencode", "--version"},
	Install:        "npm install -g opencode-ai, and ripgrep with your package manager",
	Linux:          Build{"opencode-linux-{cpu}@{version}", map[string]string{"opencode": "bin/opencode"}},
	Tested:         "1.19.5",
	Place:          placeOpenCode,
	Looks: map[Kind][]string{
		Instructions: {"**/AGENTS.md", "**/CLAUDE.md", "**/CONTEXT.md", "~/" + openCodeHome + "/AGENTS.md", "~/.claude/CLAUDE.md"},
		Skill: {
			".opencode/skills/**/SKILL.md", ".opencode/skill/**/SKILL.md", ".agents/skills/**/SKILL.md", ".claude/skills/**/SKILL.md",
			"~/" + openCodeHome + "/{skills,skill}/**/SKILL.md", "~/.agents/skills/**/SKILL.md", "~/.claude/skills/**/SKILL.md",
		},
		Subagent: {".opencode/agents/**/*.md", ".opencode/agent/**/*.md", "~/" + openCodeHome + "/{agents,agent}/**/*.md"},
		Plugin:   {"~/" + openCodeHome + "/skills/*/" + claudeManifest},
	},
	Hides:      map[string][]string{"CLAUDE.md": {"AGENTS.md"}},
	Companions: []string{"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"},
	ToolName:   openCodeToolName,
	Start:      startOpenCode,
	Classify:   classifyOpenCode,
	Delegation: openCodeDelegation,
	Read:       newOpenCodeJSON,
}

func openCodeToolName(server, tool string) string { return sanitise(server+"_"+tool, "-") }

// openCodeTools are the names of its permissions.
var openCodeTools = vocabulary{mcp: openCodeToolName, tools: map[string]string{
	"Bash": "bash", "Read": "read", "Edit": "edit", "Write": "edit", "MultiEdit": "", "Glob": "glob", "Grep": "grep", "LS": "",
	"WebFetch": "webfetch", "Skill": "skill", "TodoWrite": "todowrite", "Agent": "task", "Task": "task",
}}

func placeOpenCode(c Change) ([]tree.Entry, error) {
	const hooks = "its hooks are JavaScript: put one in .opencode/plugins/ in the arm's context, or use another agent"
	h := newHome("opencode")
	h.text(openCodeHome+"/AGENTS.md", c.Instructions)
	h.folders(openCodeHome+"/skills", c.Skills...)
	if len(c.Hooks) > 0 {
		h.refuse("hooks", hooks)
	}
	subagents := slices.Clone(c.Subagents)
	for _, p := range c.Plugins {
		// It finds skills at any depth, so a plugin can stay whole, and they can reach its other files.
		root := openCodeHome + "/skills/" + p.Name
		b := h.unpack(p, root, "")
		h.folder(root, b.rest)
		if subagents = append(subagents, b.subagents...); b.hooks != nil {
			h.refuse("the hooks of the plugin "+p.Name, hooks)
		}
		for _, e := range p.Entries {
			if path.Base(e.Path) == "SKILL.md" && !tree.Within(e.Path, "skills") {
				h.refuse(e.Path+" of the plugin "+p.Name, "it would be loaded as a skill: move it to skills/, or remove it")
			}
		}
	}
	for _, s := range subagents {
		own := h.settings(s, map[string]string{"tools": "", "disallowedTools": ""})
		own["description"], own["mode"] = s.Description, "subagent"
		if permission := h.openCodePermission(s); len(permission) > 0 {
			own["permission"] = permission
		}
		h.text(openCodeHome+"/agents/"+s.Name+".md", markdown(own, s.Body))
	}
	return h.done()
}

// openCodePermission gives a sub-agent its tools. The last rule that matches decides, and * is sorted first.
func (h *home) openCodePermission(s SubagentFile) object {
	permission := object{}
	for _, list := range []struct{ key, rule string }{{"tools", "allow"}, {"disallowedTools", "deny"}} {
		tools, limited := h.allowed(s, list.key, openCodeTools)
		if limited && list.rule == "allow" {
			permission = object{"*": "deny", "external_directory": "allow", "doom_loop": "allow"} // the two are no tools
		}
		for _, name := range tools {
			permission[name] = list.rule
		}
		if names, _ := toolList(s.Settings[list.key]); slices.Contains(names, "Edit") != slices.Contains(names, "Write") {
			h.refuse("one of Edit and Write among the "+list.key+" of the sub-agent "+s.Name, "it has one permission for both: list both or neither")
		}
	}
	return permission
}

// Without rg, OpenCode's skill, glob and grep tools all fail, and it carries on.
const openCodeScript = `command -v rg >/dev/null || { echo "opencode needs the program rg on the PATH: install ripgrep" >&2; exit 1; }
exec opencode "$@"`

func startOpenCode(l Launch) (Command, error) {
	options := object{"baseURL": l.Gateway + "/v1", "apiKey": l.Token, "timeout": false, "headerTimeout": false, "chunkTimeout": patience.Milliseconds()}
	provider := object{"options": options, "models": object{l.Model: object{}}}
	// Under its own names for providers, it knows the limits and options of their models.
	id := map[string]string{wire.Anthropic: "anthropic", wire.Responses: "openai", wire.Gemini: "google", wire.OpenAI: "compatible"}[l.Protocol]
	switch l.Protocol {
	case wire.OpenAI:
		provider["npm"] = "@ai-sdk/openai-compatible"
	case wire.Gemini:
		options["baseURL"] = l.Gateway + "/v1beta"
	}
	model := id + "/" + l.Model
	binding := object{
		"share": "disabled", "enabled_providers": []string{id}, "provider": object{id: provider}, "model": model, "small_model": model,
		"mcp": l.servers(func(url string) object {
			return object{"type": "remote", "url": url, "enabled": true, "oauth": false, "timeout": patience.Milliseconds()}
		}),
	}
	// These lie under the project's settings.
	defaults := object{"snapshot": false, "permission": object{"skill": object{"customize-opencode": "deny"}}}
	files := map[string]string{openCodeHome + "/ablate.json": plainjson.Text(defaults)}
	// It fetches a library into each folder of settings. As a variable, offline would bind the model's own npm too.
	if name := openCodeHome + "/.npmrc"; l.existing(name) == nil {
		files[name] = "offline=true\n"
	}
	return Command{
		// The prompt is not an argument, which it would put in quotes. Given a title, it does not ask the model for one.
		Args:  []string{"sh", "-c", openCodeScript, "sh", "run", "--format", "json", "--auto", "--title", "trial", "--model", model},
		Stdin: l.Prompt, Files: files,
		Env: []string{
			"OPENCODE_CONFIG_CONTENT=" + plainjson.Text(binding), "OPENCODE_CONFIG=" + l.Home + "/" + openCodeHome + "/ablate.json",
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_fetch_retries=0",
		},
	}, nil
}

// classifyOpenCode knows a summary by its lack of tools in a conversation that has had some.
func classifyOpenCode() classifier {
	armed := pending{}
	return func(h http.Header, r *wire.Request) (thread string, side bool) {
		if h.Get("X-Parent-Session-Id") != "" {
			thread = h.Get("X-Session-Id")
		}
		if len(r.Tools) > 0 {
			armed.begin(thread)
		}
		return thread, len(r.Tools) == 0 && armed[thread]
	}
}
