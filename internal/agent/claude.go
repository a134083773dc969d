package agent

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/wire"
)

const (
	claudePlugins  = ".claude/plugins/local"
	claudeManifest = ".claude-plugin/plugin.json"
	// readsAgentsMD is the one built-in plugin that stays, since without it AGENTS.md is not read.
	readsAgentsMD = "cc-plugin-agents-md@builtin"
)

var claudeCode = Adapter{
	Protocols:      []string{wire.Anthropic},
	VersionCommand: []string{"claude", "--version"},
	Install:        "npm install -g @anthropic-ai/claude-code",
	Linux:          Build{"@anthropic-ai/claude-code-linux-{cpu}@{version}", map[string]string{"claude": "claude"}},
	Tested:         "2.1.358",
	Place:          placeClaude,
	Looks: map[Kind][]string{
		Instructions: {"**/CLAUDE.md", "**/AGENTS.md", "**/CLAUDE.local.md", ".claude/rules/**/*.md", "~/.claude/CLAUDE.md", "~/.claude/rules/**/*.md"},
		Skill:        {".claude/skills/*/SKILL.md", "**/.claude/skills/*/SKILL.md", "~/.claude/skills/*/SKILL.md", "~/" + claudePlugins + "/*/skills/*/SKILL.md"},
		Subagent:     {".claude/agents/**/*.md", "~/.claude/agents/**/*.md", "~/" + claudePlugins + "/*/agents/**/*.md"},
		Hooks:        {".claude/settings.json", ".claude/settings.local.json", "~/.claude/settings.json", "~/" + claudePlugins + "/*/hooks/hooks.json"},
		Plugin:       {"~/" + claudePlugins + "/*/" + claudeManifest},
		Server:       {".mcp.json"},
	},
	Hides:      map[string][]string{"AGENTS.md": {"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"}},
	Imports:    true,
	Companions: []string{"ListMcpResourcesTool", "ReadMcpResourceTool", "ReadMcpResourceDirTool", "WaitForMcpServers"},
	ToolName:   plainToolName,
	Start:      startClaude,
	Classify: stateless(func(h http.Header, _ *wire.Request) (string, bool) {
		class := h.Get("X-Claude-Code-Request-Class")
		return h.Get("X-Claude-Code-Agent-Id"), class == "auxiliary" || class == "compaction"
	}),
	Delegation: claudeDelegation,
	Plumbing:   claudePlumbing,
	Read:       newStreamJSON,
}

var claudeEvents = strings.Fields(`SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure PostToolBatch
	Stop StopFailure SubagentStart SubagentStop PreCompact PostCompact SessionEnd Notification PermissionRequest
	PermissionDenied UserPromptExpansion Interrupt PreModelSwitch PostModelSwitch Setup TeammateIdle TaskCreated
	TaskCompleted Elicitation ElicitationResult ConfigChange WorktreeCreate WorktreeRemove InstructionsLoaded
	CwdChanged FileChanged DirectoryAdded MessageDisplay PreSkillShellCommand`)

func placeClaude(c Change) ([]tree.Entry, error) {
	h := newHome("claude-code")
	h.text(".claude/CLAUDE.md", c.Instructions)
	h.folders(".claude/skills", c.Skills...)
	h.text(".claude/settings.json", h.hooks("the hooks", c.Hooks, claudeEvents, []string{"command", "prompt", "agent", "http", "mcp_tool"}).file())
	for _, s := range c.Subagents {
		h.text(".claude/agents/"+s.Name+".md", s.Text)
	}
	for _, p := range c.Plugins {
		if !p.has(claudeManifest) {
			h.refuse("the plugin "+p.Name+", which has no "+claudeManifest, "add that file, or use the agent that the plugin was written for")
		}
	}
	h.folders(claudePlugins, c.Plugins...)
	return h.done()
}

func startClaude(l Launch) (Command, error) {
	builtIn := object{}
	for _, name := range []string{"privacy", "plugin-authoring", "flag-gate", "flag", "verbs"} {
		builtIn["cc-plugin-"+name+"@builtin"] = false
	}
	forever := strconv.FormatInt(patience.Milliseconds(), 10)
	c := Command{Stdin: l.Prompt, Args: []string{
		"claude", "-p", "--model", l.Model, "--output-format", "stream-json", "--verbose",
		"--include-hook-events",          // so that a slow hook is not taken for a stall
		"--dangerously-skip-permissions", // the sandbox is the permission
		"--settings", plainjson.Text(object{"enabledPlugins": builtIn}),
	}, Env: []string{
		"IS_SANDBOX=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"CLAUDE_CODE_DISABLE_BUNDLED_SKILLS=1",
		"DISABLE_DOCTOR_COMMAND=1", // a bundled skill that the last leaves
		"CLAUDE_CODE_NO_MODEL_FALLBACK=1",
		"CLAUDE_CODE_GATEWAY_HINT_HEADERS=1",
		// The gateway waits out rate limits itself, so the agent must be patient, and retries only broken streams.
		"API_TIMEOUT_MS=" + forever,
		"CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS=" + forever,
		"CLAUDE_STREAM_IDLE_TIMEOUT_MS=" + forever, // or it hangs up after five minutes all the same
		"CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS=" + forever,
		"CLAUDE_CODE_MAX_RETRIES=3",
		"MCP_TIMEOUT=" + forever,
		"MCP_TOOL_TIMEOUT=" + forever,
		"CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=0",
	}}
	if !l.ProviderTools {
		c.Args = append(c.Args, "--disallowedTools", "WebSearch")
	}
	for _, name := range l.Plugins {
		c.Args = append(c.Args, "--plugin-dir", l.Home+"/"+claudePlugins+"/"+name)
	}
	if len(l.Servers) > 0 {
		c.Files = map[string]string{serversFile: l.serversJSON()}
		c.Args = append(c.Args, "--mcp-config", l.Home+"/"+serversFile)
	}
	return c, nil
}
