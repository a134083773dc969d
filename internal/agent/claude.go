package agent

import "github.com/ablate/ablate/internal/wire"

var claudeCode = Adapter{
	Protocols:      []string{wire.Anthropic},
	VersionCommand: []string{"claude", "--version"},
	Install:        "npm install -g @anthropic-ai/claude-code",
	Start: func(l Launch) (Command, error) {
		args := []string{
			"claude", "-p", "--model", l.Model, "--output-format", "stream-json", "--verbose",
			"--include-hook-events",          // so that a slow hook is not taken for a stall
			"--dangerously-skip-permissions", // the sandbox is the permission
		}
		return Command{Args: args, Stdin: l.Prompt, Env: []string{
			"IS_SANDBOX=1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"DISABLE_AUTOUPDATER=1",
			"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
			"CLAUDE_CODE_NO_MODEL_FALLBACK=1",
			"CLAUDE_CODE_GATEWAY_HINT_HEADERS=1",
			// The gateway waits out rate limits itself, so the agent must be patient, and retries only broken streams.
			"API_TIMEOUT_MS=3600000",
			"CLAUDE_CODE_MAX_RETRIES=3",
		}}, nil
	},
	Read: newStreamJSON,
}
