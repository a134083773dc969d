package observe

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/evidence"
)

// longestText is how much of an argument or a hand-off an event keeps.
const longestText = 4096

// A cause is whose doing something is.
type cause struct{ role, call, by string }

// A tracer goes through a trial's events in order, and finds the cause of each.
type tracer struct {
	*Log
	cast
	processes  map[int]cause
	words      map[*call][]string
	toolShells map[int]bool // those that the agent marks as a tool's
	wrappers   map[int]bool // those shells, where a shell within may show better whose they are
	claims     map[*call]claim
	mixed      map[string]bool           // the paths that more than one role wrote
	writers    map[string]evidence.Event // the last write to each path
	versions   map[string]time.Time      // when each watched file was last found changed
	redirected map[int64]string          // the role whose output a file was opened for, by the time of that
	connected  evidence.Event            // the last connection of a process that is not the agent's own
}

// Arrange gives each event its role, adds the hand-offs, and leaves out what says nothing.
func (l *Log) Arrange(events []evidence.Event) (all []evidence.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := &tracer{Log: l, processes: map[int]cause{}, words: map[*call][]string{}, writers: map[string]evidence.Event{}, versions: map[string]time.Time{}}
	t.cast, all = l.join()
	t.toolShells, t.wrappers, t.mixed = t.findToolShells(events), map[int]bool{}, map[string]bool{}
	t.claims, t.redirected = t.findClaims(events), t.findRedirects(events)
	for _, e := range withoutSearches(events) {
		all = append(all, t.trace(e)...)
	}
	all = l.secretsInEvents(all)
	for i := range all {
		e := &all[i]
		for n, arg := range e.Args {
			if len(arg) > longestText {
				e.Args[n], e.Cut = strings.ToValidUTF8(arg[:longestText], ""), true
			}
		}
		if e.Type == evidence.EventHandoff && len(e.Text) > longestText {
			e.Text, e.Cut = strings.ToValidUTF8(e.Text[:longestText], ""), true
		}
	}
	l.causesFirst(all)
	return all
}

// withoutSearches leaves out the places on the PATH that were tried before the next.
func withoutSearches(events []evidence.Event) []evidence.Event {
	next, searching := map[int][]string{}, map[int]bool{}
	for _, e := range slices.Backward(events) {
		if e.Type == evidence.EventExec && e.Process > 0 {
			searching[e.Process], next[e.Parent] = e.Failed && slices.Equal(next[e.Parent], e.Args), e.Args
		}
	}
	return slices.DeleteFunc(events, func(e evidence.Event) bool { return e.Type == evidence.EventExec && searching[e.Process] })
}

// causesFirst moves a turn ahead of its effects, which can begin before its reply has ended.
func (l *Log) causesFirst(events []evidence.Event) {
	exchanges, earliest := map[string]int{}, map[int]time.Time{}
	for _, c := range l.calls {
		exchanges[c.key] = c.exchange
	}
	for _, e := range events {
		if x := exchanges[e.Call]; x > 0 && e.Type != evidence.EventToolCall && (earliest[x].IsZero() || e.Time.Before(earliest[x])) {
			earliest[x] = e.Time
		}
	}
	for i, e := range events {
		ofReply := e.Type == evidence.EventTurn || e.Type == evidence.EventToolCall || e.Type == evidence.EventOffered
		if first, ok := earliest[e.Exchange]; ok && ofReply && !e.Time.Before(first) {
			events[i].Time = first.Add(-time.Nanosecond)
		}
	}
}

// trace returns an event with its cause, and any that follow from it.
func (t *tracer) trace(e evidence.Event) []evidence.Event {
	set := func(c cause) { e.Role, e.Call, e.By = c.role, c.call, c.by }
	switch {
	case e.Source == evidence.FromWire, e.Source == evidence.FromHarness && e.Type == evidence.EventExec:
		held := t.at(e.Thread, e.Time)
		if e.Role = held.role; e.Type == evidence.EventHandback {
			e.To = held.caller
		}
	case e.Type == evidence.EventExec:
		return t.exec(e)
	case e.Type == evidence.EventConnect:
		set(t.ofProcess(e))
		if address, _ := netip.ParseAddrPort(e.Host); e.By == evidence.ByAgent && address.Addr().IsLoopback() {
			return nil // the gateway
		}
		t.connected = e
	case e.Type == evidence.EventWrite:
		if set(t.ofWrite(e)); e.By == evidence.ByAgent && !inWorkspace(e.Path) {
			return nil // its own settings and logs
		}
		e.Role = cmp.Or(t.redirected[e.Time.UnixNano()], e.Role)
		if e.Failed {
			break
		}
		if before, written := t.writers[e.Path]; written && before.Role != e.Role {
			t.mixed[e.Path] = true
		}
		t.writers[e.Path] = e
	case e.Type == evidence.EventContent, e.Type == evidence.EventChanged, e.Type == evidence.EventSeen && e.Source == evidence.FromTree:
		last := t.lastWrite(e.Path)
		if e.Role, e.Call = last.Role, last.Call; e.Type == evidence.EventContent {
			// A version dates from its write, unless the file has been seen without it since.
			before := t.versions[e.Path]
			if t.versions[e.Path] = e.Time; last.Time.After(before) {
				e.Time = last.Time.Add(time.Nanosecond)
			}
		} else if e.Type == evidence.EventSeen && t.mixed[e.Path] {
			e.Role, e.Call = "", "" // any of the writes may have brought it
		}
	case e.Source == evidence.FromProxy && e.Time.Sub(t.connected.Time) < time.Second:
		e.Role, e.Call, e.Process = t.connected.Role, t.connected.Call, t.connected.Process
	case e.Source == evidence.FromProxy, e.Type == evidence.EventRead, e.Type == evidence.EventServerCall:
		c := t.during(e.Time, nil)
		e.Role, e.Call = c.role, c.call
	}
	return []evidence.Event{e}
}

// lastWrite returns the latest attempt on a path, or on a folder that it may have come with.
func (t *tracer) lastWrite(name string) (last evidence.Event) {
	for ; last.Type == "" && name != "." && name != "/"; name = path.Dir(name) {
		last = t.writers[name]
	}
	return last
}

// findRedirects finds the files that a shell opened for the output of a role's program, and so for that role.
func (t *tracer) findRedirects(events []evidence.Event) map[int64]string {
	roles, opened := map[int64]string{}, map[writing]int64{}
	for _, e := range events {
		if e.Type == evidence.EventWrite {
			opened[writing{e.Process, e.Path}] = e.Time.UnixNano()
		} else if at, ok := opened[writing{e.Parent, e.Output}]; ok && e.Type == evidence.EventExec && !e.Failed {
			roles[at] = t.programOf(e)
		}
	}
	return roles
}

// during returns the cause of something that happened at a time, going by the calls that were open then and that fit.
// With several, only what they share is known.
func (t *tracer) during(at time.Time, fits func(*call) bool) (c cause) {
	found := 0
	for _, open := range t.calls {
		if open.waits || !open.openAt(at) || fits != nil && !fits(open) {
			continue
		}
		role := t.at(open.thread, open.from).role
		if found++; found == 1 {
			c = cause{role, open.key, evidence.ByTool}
		} else if c.role != role {
			c.role, c.call = "", ""
		}
	}
	return c
}
