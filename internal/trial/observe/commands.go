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
	if isScript(c) {
		return line != "" && hasCommands(c) && strings.Contains(t.wordsOf(c)[0], line)
	}
	command := commandOf(c)
	// An agent may drop a change to the folder that it is in already.
	if _, rest, found := strings.Cut(command, "&&"); found && strings.HasPrefix(command, "cd /") {
		command = rest
	}
	command = words(command)
	return command != "" && strings.Contains(line, command)
}

func isScriptFlag(arg string) bool {
	return len(arg) > 1 && len(arg) < 5 && arg[0] == '-' && arg[1] != '-' && strings.Contains(arg, "c")
}

func commandOf(c *call) string { return cmp.Or(field(c, "command"), field(c, "cmd")) }

// isScript reports whether a call is a program's text, which calls the tools.
func isScript(c *call) bool { return field(c, "@this") != "" }

func hasCommands(c *call) bool {
	return commandOf(c) != "" || strings.Contains(field(c, "@this"), "exec_command") || strings.Contains(field(c, "@this"), "shell_command")
}

// giver returns the open call whose command a shell was given, if any.
func (t *tracer) giver(e evidence.Event) cause {
	return t.during(e.Time, func(c *call) bool { return t.runs(c, e) })
}

// findToolShells finds the shells that the agent's wrapper or launcher shows to be a tool's.
func (t *tracer) findToolShells(events []evidence.Event) map[int]bool {
	plumbing, launchers, shells := t.adapter.Plumbing, map[int]bool{}, map[int]bool{}
	for _, e := range events {
		switch {
		case e.Type != evidence.EventExec || len(e.Args) < 2:
		case plumbing.Launcher != "" && e.Args[1] == plumbing.Launcher:
			launchers[e.Process] = true
		case evidence.IsShell(e.Path) && (launchers[e.Parent] || plumbing.Wrapper != "" && strings.Contains(e.Args[len(e.Args)-1], plumbing.Wrapper)):
			shells[e.Process] = true
		}
	}
	return shells
}

// ofToolShell returns the cause of a shell that is known to be a tool's. Its command may have been reworded, or put
// together by a script. Or the shell wraps another, which has the command.
func (t *tracer) ofToolShell(e evidence.Event) cause {
	c := t.giver(e)
	if c.role != "" {
		return c
	}
	t.wrappers[e.Process] = true
	if c = cmp.Or(c, t.during(e.Time, nil), cause{by: evidence.ByTool}); len(t.threads) == 0 {
		c.role = t.main
	}
	return c
}

// A claim is which of the other shells in its time a call takes for its own.
type claim int

const (
	claimsNone  claim = iota // it ran no command, or did so in a shell known to be a tool's
	claimsMatch              // one that was given its command
	claimsAll                // its command was carried out but reworded, by an agent that marks no shell
)

func (t *tracer) findClaims(events []evidence.Event) map[*call]claim {
	claims := map[*call]claim{}
	for _, c := range narrow(t.calls, hasCommands) {
		from, _ := slices.BinarySearchFunc(events, c.from, func(e evidence.Event, at time.Time) int { return e.Time.Compare(at) })
		ran := func(among func(evidence.Event) bool) bool {
			return slices.ContainsFunc(events[from:], func(e evidence.Event) bool { return c.openAt(e.Time) && among(e) && t.runs(c, e) })
		}
		switch marks := len(t.toolShells) > 0; {
		case c.denied, marks && (isScript(c) || ran(func(e evidence.Event) bool { return t.toolShells[e.Process] })):
		case marks || c.failed || ran(func(evidence.Event) bool { return true }):
			claims[c] = claimsMatch
		default:
			claims[c] = claimsAll
		}
	}
	return claims
}

// claimant returns the open call that takes an unmarked shell for its own, if any.
func (t *tracer) claimant(e evidence.Event) cause {
	return t.during(e.Time, func(c *call) bool {
		return t.claims[c] == claimsAll && evidence.IsShell(e.Path) || t.claims[c] != claimsNone && t.runs(c, e)
	})
}

// isPlumbing reports whether a line has a mark of the agent's own, which no open call put there.
func (t *tracer) isPlumbing(e evidence.Event) bool {
	return slices.ContainsFunc(t.adapter.Plumbing.Marks, func(mark string) bool {
		holds := func(text string) bool { return strings.Contains(text, mark) }
		return slices.ContainsFunc(e.Args, holds) && t.during(e.Time, func(c *call) bool { return slices.ContainsFunc(stringsOf(c), holds) }).by == ""
	})
}
