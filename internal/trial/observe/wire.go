package observe

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/wire"
)

// A call is one of the model's tool calls. The agent may act on it from the request that brought it, as the reply
// streams in, until the request that has its result.
type call struct {
	wire.ToolCall
	key, thread string
	exchange    int
	from, until time.Time // until is zero while it has no result
	failed      bool
	denied      bool   // by a hook
	receipt     string // the first line of a follow-up's result
	spawn       *agent.Spawn
	followUp    *agent.FollowUp
	waits       bool
	cell        string // names a script that has outlived its result, and keeps the call open
}

func (c *call) openAt(t time.Time) bool {
	return !t.Before(c.from) && (c.until.IsZero() || t.Before(c.until))
}

// A visit is a request in which a sub-agent may have been given work.
type visit struct {
	thread, handle string
	at             time.Time
	told, system   string
	first          bool // of a conversation
	midway         bool // it was at work already
}

// brings reports whether a visit has the message of a follow-up.
func (v *visit) brings(c *call) bool {
	return c.followUp != nil && c.followUp.Message != "" && strings.Contains(normal(v.told), normal(c.followUp.Message))
}

// Exchange notes the results that a request brings, and the calls that its reply makes.
func (l *Log) Exchange(x *wire.Exchange) {
	if x.Parsed == nil || x.Side || x.Turn == 0 && x.Failure == "" {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	told := x.Parsed.Told()
	l.results(x, told)
	l.sight(x, told)
	if x.Turn == 0 {
		return
	}
	if x.Thread != "" {
		l.visit(x, told)
	}
	for i, c := range x.Reply.Calls {
		d := l.adapter.Delegation
		opened := &call{
			ToolCall: c, key: evidence.CallKey(x.Seq, i), thread: x.Thread, exchange: x.Seq, from: x.Start,
			spawn: d.SpawnOf(c), followUp: d.FollowUpOf(c), waits: d.Waits(c),
		}
		if c.Name != d.Finish {
			l.calls, l.open[x.Thread] = append(l.calls, opened), append(l.open[x.Thread], opened)
		}
	}
	if x.Thread != "" && len(l.open[x.Thread]) == 0 {
		l.record.Event(evidence.Event{Source: evidence.FromWire, Type: evidence.EventHandback, Exchange: x.Seq, Thread: x.Thread})
	}
	l.sample()
	if r := l.watch.Restart; r != nil && r.Turns > 0 && x.Turn >= r.Turns && (x.Thread != "" || len(x.Reply.Calls) > 0) {
		l.stop()
	}
}

func (l *Log) visit(x *wire.Exchange, told []wire.Message) {
	v := &visit{thread: x.Thread, handle: l.adapter.Delegation.HandleOf(x), at: x.Start, first: !l.threads[x.Thread] || len(told) == len(x.Parsed.Messages)}
	for _, m := range told {
		v.told += m.Text + "\n"
	}
	if l.threads[x.Thread] = true; v.first {
		v.system = x.Parsed.System
	}
	if v.midway = !v.first && slices.ContainsFunc(told, func(m wire.Message) bool { return len(m.Results) > 0 }); v.midway {
		// An agent may add a message to a tool's result.
		for _, m := range told {
			for _, r := range m.Results {
				v.told += r.Text + "\n"
			}
		}
	}
	if !v.midway || slices.ContainsFunc(l.calls, v.brings) {
		l.visits = append(l.visits, v)
	}
}

// results closes a conversation's calls, all of which an agent answers before it asks again.
func (l *Log) results(x *wire.Exchange, told []wire.Message) {
	for i, c := range l.open[x.Thread] {
		result, ok := wire.ResultOf(told, c.ID, i)
		if c.until = x.Start; !ok {
			continue
		}
		l.settle(c, result)
		e := evidence.Event{Time: x.Start, Thread: x.Thread, Call: c.key}
		for _, args := range notFound(c, result.Text) {
			tried := e
			tried.Source, tried.Type, tried.By, tried.Failed = evidence.FromHarness, evidence.EventExec, evidence.ByTool, true
			tried.Path, tried.Args, tried.Detail = args[0], args, "the shell says that it found no such program"
			l.record.Event(tried)
		}
		e.Source, e.Type, e.Exchange, e.Failed = evidence.FromWire, evidence.EventToolResult, x.Seq, c.failed
		l.record.Event(e)
	}
	delete(l.open, x.Thread)
}

// settle takes from a call's result what became of the call.
func (l *Log) settle(c *call, result wire.ToolResult) {
	c.failed = result.IsError
	if mark := l.adapter.Plumbing.Denied; mark != "" {
		c.denied = c.failed && strings.HasPrefix(result.Text, mark)
	}
	if c.followUp != nil {
		c.receipt, _, _ = strings.Cut(result.Text, "\n")
	}
	l.noteYield(c, result.Text)
}

// noteYield keeps the call of a script open until a wait for that script has its end.
func (l *Log) noteYield(c *call, result string) {
	plumbing := l.adapter.Plumbing
	if plumbing.Yields == "" {
		return
	}
	rest, running := strings.CutPrefix(result, plumbing.Yields)
	switch awaited := field(c, plumbing.Cell); {
	case running && awaited == "":
		c.cell, _, _ = strings.Cut(rest, "\n")
		c.until = time.Time{}
	case !running && awaited != "":
		for _, script := range l.calls {
			if script.cell == awaited && script.thread == c.thread && script.until.IsZero() {
				script.until = c.until
			}
		}
	}
}

// abandon closes the calls of an agent that was killed.
func (l *Log) abandon() {
	for _, c := range l.calls {
		if c.until.IsZero() {
			c.until, c.failed = time.Now(), true
		}
	}
	clear(l.open)
}

var shellComplaint = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:sh|\d): ([\w.+-]+): (?:command )?not found`)
})

// notFound returns the commands of a call that a shell could not find, and so never asked the kernel for.
func notFound(c *call, result string) (commands [][]string) {
	if !strings.Contains(result, "not found") {
		return nil
	}
	var line string
	for _, text := range stringsOf(c) {
		line += "\n" + text
	}
	for _, m := range shellComplaint().FindAllStringSubmatch(result, 20) {
		command := regexp.MustCompile(`[\s;|&("'\x60](` + regexp.QuoteMeta(m[1]) + `(?:[ \t][^;|&)\n]*)?)(?:$|[;|&)"'\x60\n])`).FindStringSubmatch(line)
		if command != nil {
			args := strings.Fields(command[1])
			for i := range args {
				args[i] = strings.Trim(args[i], `"'}\`)
			}
			commands = append(commands, args)
		}
	}
	return commands
}

// stringsOf returns the texts in a call's input.
func stringsOf(c *call) (texts []string) {
	var take func(gjson.Result) bool
	take = func(v gjson.Result) bool {
		switch v.Type {
		case gjson.String:
			texts = append(texts, v.Str)
		case gjson.JSON:
			v.ForEach(func(_, item gjson.Result) bool { return take(item) })
		}
		return true
	}
	take(gjson.ParseBytes(c.Input))
	return texts
}

func field(c *call, name string) string { return gjson.GetBytes(c.Input, name).Str }
