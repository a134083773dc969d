package agent

import (
	"github.com/ablate/ablate/internal/agent/builtin"
	"github.com/ablate/ablate/internal/wire"
)

// BuiltinCommand is the hidden sub-command under which ablate runs its own agent, inside a sandbox.
const BuiltinCommand = "builtin-agent"

var builtinAgent = Adapter{
	Protocols: []string{wire.Anthropic, wire.OpenAI},
	Tools:     builtin.ToolNames,
	Place:     placePlain("the builtin agent"),
	Looks: map[Kind][]string{
		Instructions: {"AGENTS.md", "CLAUDE.md", "~/.agents/AGENTS.md"},
		Skill:        {".agents/skills/*/SKILL.md", ".claude/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md"},
	},
	Hides:    map[string][]string{"CLAUDE.md": {"AGENTS.md"}},
	ToolName: builtin.ToolName,
	Start: func(l Launch) (Command, error) {
		args := []string{l.Self, BuiltinCommand, "--protocol", l.Protocol, "--model", l.Model}
		for _, name := range l.Servers {
			args = append(args, "--mcp", name+"="+l.ServerURL(name))
		}
		return Command{Args: args, Env: []string{"ANTHROPIC_API_KEY=" + l.Token}, Stdin: l.Prompt}, nil
	},
	Read: newStreamJSON,
}
