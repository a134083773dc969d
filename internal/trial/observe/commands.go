package observe

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/evidence"
)

// How the shells that an agent starts are tied to the commands of its calls.

// runs reports whether a program was given a call's command. Agents wrap and quote that each in their own way.
func (t *tracer) runs(c *call, e evidence.Event) bool {
	i := slices.IndexFunc(e.Args, isScriptFlag)
	if i < 0 || i == len(e.Args)-1 || !evidence.IsShell(e.Path) {
		return false
	}
	line := words(e.Args[len(e.Args)-1])
	command := words(cmp.Or(field(c, "command"), field(c, "cmd")))
	if command != "" {
		return strings.Contains(line, command)
	}
	// The call is a script that runs commands.
	return line != "" && field(c, "@this") != "" && strings.Contains(t.wordsOf(c)[0], line)
}

func isScriptFlag(arg string) bool {
	return len(arg) > 1 && len(arg) < 5 && arg[0] == '-' && arg[1] != '-' && strings.Contains(arg, "c")
}

func hasCommands(c *call) bool {
	return field(c, "command")+field(c, "cmd") != "" || strings.Contains(field(c, "@this"), "cmd")
}

// giver returns the open call whose command a shell was given, if any.
func (t *tracer) giver(e evidence.Event) cause {
	return t.during(e.Time, func(c *call) bool { return t.runs(c, e) })
}

// findLaunchers finds the processes through which the agent says that it starts a command.
func (t *tracer) findLaunchers(events []evidence.Event) map[int]bool {
	launchers := map[int]bool{}
	for _, e := range events {
		if flag := t.adapter.Plumbing.Launcher; flag != "" && e.Type == evidence.EventExec && slices.Index(e.Args, flag) == 1 {
			launchers[e.Process] = true
		}
	}
	return launchers
}

// ofLaunched returns the cause of a shell that is known to be a tool's. A script may have put its command together,
// and may outlive its call. Or the shell wraps another, which has the command.
func (t *tracer) ofLaunched(e evidence.Event) cause {
	c := t.giver(e)
	if c.role != "" {
		return c
	}
	t.wrappers[e.Process] = true
	if c = cmp.Or(c, t.during(e.Time, hasCommands), cause{by: evidence.ByTool}); len(t.threads) == 0 {
		c.role = t.main
	}
	return c
}

// findUnmatched finds the commands that were carried out, but reworded on the way. Any shell in their time is theirs,
// unless the agent has a launcher to tell by.
func (t *tracer) findUnmatched(events []evidence.Event) map[*call]bool {
	unmatched := map[*call]bool{}
	for _, c := range t.calls {
		if !c.failed && hasCommands(c) && len(t.launchers) == 0 {
			from, _ := slices.BinarySearchFunc(events, c.from, func(e evidence.Event, at time.Time) int { return e.Time.Compare(at) })
			unmatched[c] = !slices.ContainsFunc(events[from:], func(e evidence.Event) bool { return c.openAt(e.Time) && t.runs(c, e) })
		}
	}
	return unmatched
}

// isPlumbing reports whether a line has a mark of the agent's own, which no open call put there.
func (t *tracer) isPlumbing(e evidence.Event) bool {
	return slices.ContainsFunc(t.adapter.Plumbing.Marks, func(mark string) bool {
		holds := func(text string) bool { return strings.Contains(text, mark) }
		return slices.ContainsFunc(e.Args, holds) && t.during(e.Time, func(c *call) bool { return slices.ContainsFunc(stringsOf(c), holds) }).by == ""
	})
}
