package observe

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/ablate/ablate/internal/evidence"
)

func (t *tracer) ofProcess(e evidence.Event) cause {
	c, known := t.processes[e.Process]
	if !known && t.adapter.Opaque {
		c = cause{by: evidence.ByTool}
		if len(t.watch.Roles) < 2 {
			c.role = t.main
		}
	}
	if c.by == evidence.ByAgent {
		c.role = t.during(e.Time, nil).role
	}
	return c
}

// ofWrite knows a write by the agent's own program from the call that names the file.
func (t *tracer) ofWrite(e evidence.Event) cause {
	if own := t.processes[e.Process]; own.by == evidence.ByAgent {
		name := words(path.Base(e.Path))
		names := func(c *call) bool {
			return slices.ContainsFunc(t.wordsOf(c), func(text string) bool { return name != "" && strings.Contains(text, name) })
		}
		ends := func(text string) bool { return strings.HasSuffix(text, words(e.Path)) }
		// A patch with the path in a heading, or a tool that is given the path alone, is a likelier writer than a text that mentions it.
		aims := func(c *call) bool {
			return names(c) && (slices.ContainsFunc(patchHeadings(c), ends) || !isScript(c) && !hasCommands(c) && slices.ContainsFunc(t.wordsOf(c), ends))
		}
		for _, fits := range []func(*call) bool{aims, names} {
			if c := t.during(e.Time, fits); c.by != "" && (inWorkspace(e.Path) || t.spells(c, e.Path)) {
				return c
			}
		}
	}
	return t.ofProcess(e)
}

// patchHeadings returns the words of each line in which a patch names a file.
func patchHeadings(c *call) (headings []string) {
	for _, text := range stringsOf(c) {
		for line := range strings.Lines(strings.ReplaceAll(text, `\n`, "\n")) {
			if strings.Contains(line, "*** ") {
				headings = append(headings, words(line))
			}
		}
	}
	return headings
}

// spells reports whether a call has the whole of a path outside the workspace.
func (t *tracer) spells(c cause, name string) bool {
	return slices.ContainsFunc(t.calls, func(open *call) bool {
		return open.key == c.call && strings.Contains(string(open.Input), strings.TrimPrefix(name, "~"))
	})
}

func (t *tracer) exec(e evidence.Event) []evidence.Event {
	c, known := t.processes[e.Parent]
	switch {
	case t.adapter.Opaque:
		c.by = evidence.ByTool
		if !known && (e.Process == 1 || len(t.watch.Roles) < 2 || t.restarts(e)) {
			c.role = t.main
		}
	case !known && (e.Process == 1 || t.restarts(e)):
		c.by = evidence.ByAgent
	case c.by == evidence.ByAgent && t.toolShells[e.Process]:
		c = t.ofToolShell(e)
	case t.wrappers[e.Parent]:
		c = cmp.Or(t.giver(e), c)
	case c.by == evidence.ByAgent && t.isPlumbing(e):
	case c.by != evidence.ByTool:
		if call := t.claimant(e); call.by != "" {
			c = call
		} else if c.by == evidence.ByAgent && evidence.IsShell(e.Path) {
			c = cause{role: t.during(e.Time, nil).role, by: evidence.ByHook}
		} else if !known {
			c = t.during(e.Time, nil)
		}
	}
	if e.Role, e.Call, e.By = c.role, c.call, c.by; c.by == evidence.ByAgent {
		e.Role = t.during(e.Time, nil).role
	}
	if shim, _ := path.Match(t.adapter.Plumbing.Shims, e.Path); shim {
		e.By = evidence.ByAgent // what it goes on to run is the caller's
	}
	if len(e.Args) > 0 && path.Base(e.Path) != e.Args[0] {
		e.As = t.adapter.Plumbing.StandIns[e.Args[0]]
	}
	events := []evidence.Event{e}
	if role := t.programOf(e); role != "" && role != c.role && !e.Failed {
		events = append(events, evidence.Event{
			Time: e.Time, Source: evidence.FromKernel, Type: evidence.EventHandoff, Role: c.role, To: role, Call: c.call, Process: e.Process, Text: strings.Join(e.Args, " "),
		})
		c.role = role
	}
	t.processes[e.Process] = c
	return events
}

// restarts reports whether an exec with no parent is the agent's again.
func (t *tracer) restarts(e evidence.Event) bool { return slices.Equal(e.Args, t.Command) }

// programOf returns the role whose program an exec starts, or "".
func (l *Log) programOf(e evidence.Event) string {
	for _, r := range l.watch.Roles {
		if r.Path != "" && slices.Contains(e.Programs(), r.Path) {
			return r.ID
		}
	}
	return ""
}

func (t *tracer) wordsOf(c *call) []string {
	if t.words[c] == nil {
		for _, text := range stringsOf(c) {
			t.words[c] = append(t.words[c], words(text))
		}
	}
	return t.words[c]
}

// words returns the words of a text, each between spaces, which no quoting or escaping changes.
func words(text string) string {
	all := strings.FieldsFunc(strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(all) == 0 {
		return ""
	}
	return " " + strings.Join(all, " ") + " "
}
