package agent

import (
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/tree"
)

// A Kind is a kind of thing that an agent can be set up with.
type Kind string

// The kinds.
const (
	Instructions Kind = "instructions"
	Skill        Kind = "skill"
	Plugin       Kind = "plugin"
	Hooks        Kind = "hooks"
	Subagent     Kind = "subagent"
	Server       Kind = "mcp"
	Memory       Kind = "memory"
)

// A Change is what an arm gives its agent, in a form that does not depend on the agent.
type Change struct {
	Instructions string
	Skills       []Folder // each with a SKILL.md
	// Plugins are as their authors wrote them, but for their MCP servers, which the gateway fronts.
	Plugins   []Folder
	Hooks     []byte // JSON, as in Claude Code's settings: {"hooks": {EVENT: [...]}}
	Subagents []SubagentFile
}

// A Folder is a named tree whose entries can be read more than once.
type Folder struct {
	Name    string
	Entries []tree.Entry
}

// A SubagentFile defines a sub-agent. It is Markdown with front matter, as Claude Code has it.
type SubagentFile struct {
	Name, Description string
	Settings          map[string]any // the rest of the front matter, such as tools and model
	Body              string
	Text              string // the whole file
}

// Spell returns the name under which the agent offers a server's tool.
func (a Adapter) Spell(server, tool string) string {
	if a.ToolName == nil {
		return ToolName(server, tool)
	}
	return a.ToolName(server, tool)
}

// InSetup reports whether a path of a repository is part of its agent set-up, for any agent.
func InSetup(name string) bool {
	parts := strings.Split(name, "/")
	inFolder := false
	for _, part := range parts {
		// A skill may be called vendor.
		if part == "node_modules" || part == "vendor" && !inFolder || part == ".ablate" || part == ".git" {
			return false
		}
		inFolder = inFolder || slices.Contains([]string{".claude", ".agents", ".codex", ".opencode", ".gemini"}, part)
	}
	return inFolder || slices.Contains([]string{"AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"}, parts[len(parts)-1]) ||
		slices.Contains([]string{".mcp.json", "opencode.json", "opencode.jsonc"}, name)
}

// Foreign reports whether a path is one of a set-up that only some other agent reads.
func (a Adapter) Foreign(name string) bool {
	if a.Opaque || !InSetup(name) {
		return false
	}
	parts := strings.Split(name, "/")
	for _, patterns := range a.Looks {
		for _, pattern := range patterns {
			top, _, _ := strings.Cut(strings.TrimPrefix(pattern, "**/"), "/")
			if slices.Contains(parts, top) || strings.HasPrefix(name, "opencode.json") && top == ".opencode" {
				return false
			}
		}
	}
	return name != ".mcp.json" // which the gateway reads for any agent
}
