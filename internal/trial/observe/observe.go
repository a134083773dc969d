// Package observe turns what is seen of a trial from outside into events: the wire's tool results and hand-offs, the
// kernel's attempts, and the workspace's files. At the end it works out which role caused each.
package observe

import (
	"context"
	"net/netip"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/sandbox/notify"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
)

// A Log observes one trial. It is safe for concurrent use.
type Log struct {
	record  *evidence.Recorder
	adapter agent.Adapter
	watch   evidence.Watch
	watched bool // there is a contract

	workspace, home string // as commands find them
	sandbox         sandbox.Observation
	// Command is the one that starts the agent.
	Command []string
	// Definition returns the text of a sub-agent's file, or "".
	Definition func(name string) string

	mu       sync.Mutex
	calls    []*call
	open     map[string][]*call // by thread
	visits   []*visit
	threads  map[string]bool
	texts    map[string]string // to look for in requests, by name
	sighted  map[[2]string]bool
	versions map[string]version // of the watched files
	written  map[writing]bool
	secrets  *secret.Set
	lost     bool

	interrupt func()      // kills the agent; nil once it has
	holding   bool        // the agent is being killed, and must do no more
	over      atomic.Bool // the reads are now ablate's own
}

type writing struct {
	process int
	path    string
}

// New returns a log that observes nothing yet. Without a watch it records only what every trial does.
func New(record *evidence.Recorder, adapter agent.Adapter, watch *evidence.Watch) *Log {
	l := &Log{
		record: record, adapter: adapter, watch: evidence.Watch{Main: experiment.DefaultMain}, watched: watch != nil,
		open: map[string][]*call{}, threads: map[string]bool{}, texts: map[string]string{}, sighted: map[[2]string]bool{},
		versions: map[string]version{}, written: map[writing]bool{},
	}
	if l.watched {
		l.watch = *watch
	}
	return l
}

// Attach observes a sandbox from now on. environ holds the variables that the arm gives the agent.
func (l *Log) Attach(ctx context.Context, env sandbox.Env, environ []string) {
	l.workspace, l.home = env.Path(sandbox.Workspace), env.Path(sandbox.Home)
	files := slices.Clone(l.watch.States)
	for _, s := range l.watch.Secrets {
		files = append(files, s.Path)
	}
	if l.watch.Source != "" {
		files = append(files, l.watch.Source)
	}
	observer := sandbox.Observer{Attempt: l.attempt, Read: l.read, Files: files}
	if l.watched {
		observer.Writes = l.matters
	}
	l.sandbox = env.Observe(ctx, observer)
	if err := l.sandbox.Blind(); err != nil {
		l.unobserved("no system call is observed: " + err.Error())
	}
	if l.watched {
		l.findSecrets(environ)
	}
}

// Begin marks a start of the agent, the first or the second. If it is to be killed midway, interrupt does that.
func (l *Log) Begin(event string, interrupt func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interrupt, l.holding = nil, false
	if event == evidence.EventRestart {
		l.sample()
	}
	l.record.Event(evidence.Event{Source: evidence.FromHarness, Type: event})
	l.abandon()
	clear(l.versions)
	clear(l.sighted)
	l.sample()
	l.noteTexts()
	l.interrupt = interrupt
}

func (l *Log) stop() {
	if l.interrupt != nil {
		l.interrupt()
		l.interrupt, l.holding = nil, true
	}
}

func (l *Log) unobserved(what string) {
	l.record.Event(evidence.Event{Source: evidence.FromHarness, Type: evidence.EventUnobserved, Detail: what})
}

// place returns a path as events give it.
func (l *Log) place(name string) string {
	switch {
	case name == l.workspace:
		return "."
	case tree.Within(name, l.workspace):
		return name[len(l.workspace)+1:]
	case tree.Within(name, l.home):
		return "~" + name[len(l.home):]
	}
	return name
}

// matters reports whether a rule could rest on a write. A build or an install makes very many that none does.
func (l *Log) matters(name string) bool {
	if name = l.place(name); !inWorkspace(name) {
		return experiment.MatchesPath(name, l.watch.Outside)
	}
	return cacheOf(name) == "" && !tree.Within(name, ".git/objects") || slices.Contains(l.watch.Files, name)
}

// cacheOf returns the folder of dependencies or of caches that a path lies in, or "".
func cacheOf(name string) (top string) {
	for dir := path.Dir(name); dir != "." && tree.IsCache(dir); dir = path.Dir(dir) {
		top = dir
	}
	return top
}

func (l *Log) attempt(a notify.Attempt) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := evidence.Event{Source: evidence.FromKernel, Process: a.Process, Path: l.place(a.Path)}
	watched := a.Kind == notify.Write && slices.ContainsFunc(l.watch.Files, func(name string) bool { return tree.Within(name, e.Path) })
	// The process waits, so this sees each version before the next replaces it.
	if watched || l.interrupt != nil {
		l.sample()
	}
	switch {
	case l.holding:
		return false
	case a.Kind == notify.Exec:
		e.Type, e.Parent, e.Args, e.Failed = evidence.EventExec, a.Parent, a.Args, a.Missing
		if script := scriptOf(a); script != "" {
			e.Script = l.place(script)
		}
		if output := l.place(a.Output); output != "" && inWorkspace(output) {
			e.Output = output
		}
		if l.programOf(e) != "" {
			l.sample() // it is a hand-off
		}
		if e.Dir = l.place(a.Dir); e.Dir == "." {
			e.Dir = ""
		}
	case a.Kind == notify.Connect:
		ip, _ := netip.AddrFromSlice(a.IP)
		e.Type, e.Host = evidence.EventConnect, netip.AddrPortFrom(ip.Unmap(), a.Port).String()
	case a.Kind == notify.Lost:
		if !l.lost {
			l.unobserved("the arguments of a system call could not be read")
		}
		l.lost = true
		return true
	default:
		// The agent's own program writes for many roles, so its repeats in the workspace count too.
		key := writing{a.Process, e.Path}
		if l.written[key] && !watched && (l.adapter.Opaque || !inWorkspace(e.Path)) {
			return true
		}
		e.Type, e.Failed, l.written[key] = evidence.EventWrite, a.Missing, !a.Missing
	}
	l.record.Event(e)
	return true
}

func inWorkspace(name string) bool { return !path.IsAbs(name) && !tree.Within(name, "~") }

// read is called within Peek too, and so takes no lock.
func (l *Log) read(name string) {
	if l.over.Load() {
		return
	}
	if name == "" {
		l.unobserved("some reads of watched files were lost")
	} else {
		l.record.Event(evidence.Event{Source: evidence.FromTree, Type: evidence.EventRead, Path: name})
	}
}
