package agent

import "github.com/ablate/ablate/internal/agent/builtin"

// BuiltinCommand is the hidden sub-command under which ablate runs its own agent, inside a sandbox.
const BuiltinCommand = "builtin-agent"

var builtinAgent = Adapter{
	Protocols: bothProtocols,
	Tools:     builtin.ToolNames,
	Start: func(l Launch) (Command, error) {
		return Command{
			Args: []string{l.Self, BuiltinCommand, "--protocol", l.Protocol, "--model", l.Model},
			Env:  []string{"ANTHROPIC_API_KEY=" + l.Token}, Stdin: l.Prompt,
		}, nil
	},
	Read: newStreamJSON,
}
