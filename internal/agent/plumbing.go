package agent

// Plumbing tells the processes that an agent starts for its own needs from those that a workflow asks for.
type Plumbing struct {
	// Marks are texts that only its own shell lines have.
	Marks []string
	// Launcher is the first argument of a helper through which it starts each command of a tool, and no hook.
	Launcher string
	// Shims is a pattern for the programs that it puts in front of the real ones.
	Shims string
	// StandIns gives, by the name that it runs itself under, the program that it then does the work of.
	StandIns map[string]string
}

var (
	claudePlumbing = Plumbing{
		Marks: []string{"claude-code-snapshot-started"}, Shims: "~/.claude/rm-guard/*/*",
		StandIns: map[string]string{"ugrep": "grep", "bfs": "find", "rg": "rg"},
	}
	codexPlumbing = Plumbing{
		Marks: []string{"__codex_snapshot_"}, Launcher: "--codex-run-as-process-setup", Shims: "~/.codex/tmp/*/*/apply_patch",
	}
)
