package agent

// Plumbing tells the processes that an agent starts for its own needs from those that a workflow asks for.
type Plumbing struct {
	// Marks are texts that only its own shell lines have.
	Marks []string
	// A tool's command is told from a hook by a Wrapper, a text in the line that the agent makes of it, or by a Launcher,
	// the first argument of a helper that starts it.
	Wrapper, Launcher string
	// Denied begins the result of a call that a hook stopped, so that no command ran.
	Denied string
	// Yields begins the result of a script that goes on running. The script's name follows, which a call that waits for it
	// has in the field Cell.
	Yields, Cell string
	// Shims is a pattern for the programs that it puts in front of the real ones.
	Shims string
	// StandIns gives, by the name that it runs itself under, the program that it then does the work of.
	StandIns map[string]string
}

var (
	claudePlumbing = Plumbing{
		Marks: []string{"claude-code-snapshot-started"}, Wrapper: " && pwd -P >| ", Denied: "PreToolUse:", Shims: "~/.claude/rm-guard/*/*",
		StandIns: map[string]string{"ugrep": "grep", "bfs": "find", "rg": "rg"},
	}
	geminiPlumbing = Plumbing{Denied: "Tool execution blocked:"}
	codexPlumbing  = Plumbing{
		Marks: []string{"__codex_snapshot_"}, Launcher: "--codex-run-as-process-setup", Shims: "~/.codex/tmp/*/*/apply_patch",
		Yields: "Script running with cell ID ", Cell: "cell_id",
	}
)
