package study

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/evidence/trace"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/noise"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
)

// An Act is a step of the model's, or something that was seen to happen. It holds none of the content.
type Act struct {
	Type  string `json:"type" doc:"tool_call, reply, or the type of an event."`
	Tool  string `json:"tool,omitempty"`
	Role  string `json:"role,omitempty"`
	Step  int    `json:"step,omitempty" doc:"Numbers the model's calls and replies, from 1."`
	Turn  int    `json:"turn,omitempty"`
	Event int    `json:"event,omitempty" doc:"Its seq in events.jsonl."`
	Hash  string `json:"hash" doc:"The SHA-256 of what it did."`

	subject string // for people, and not yet masked
	family  string // two acts of one family are one that changed
	failed  bool
	size    int
	gist    func() string // like Hash, without the noise
}

const reply = "reply"

// The limits of a trace.
const (
	mostActs    = 10_000   // of a trial
	mostContent = 64 << 10 // of a file that is searched for noise
)

// A record is what one trial did.
type record struct {
	steps  []trace.Step
	events []evidence.Event

	// The order of steps, of hand-offs to programs and of one file's versions is the workflow's. That of the other events
	// is partly chance, as in a pipeline, and so is their number, as in a loop that waits.
	sequences map[string][]*Act
	others    []*Act

	blind string // why its events cannot be compared
	lacks string // why nothing can
}

const stepSequence = ""

// readRecord returns nil where there is no trial.
func readRecord(a *arm, row *evidence.Row) (*record, error) {
	t, err := a.trial(row)
	if t == nil {
		return nil, err
	}
	r := &record{sequences: map[string][]*Act{}}
	if r.steps, r.events, err = trace.Read(t); err != nil {
		return nil, err
	}
	switch {
	case len(r.steps) == 0 && (t.Metrics[experiment.MetricTurns] > 0 || a.source.Table.Origin == evidence.Imported):
		r.lacks = "the run does not hold its conversation"
	case t.ConversationCut():
		r.lacks = "its conversation was cut short"
	case a.source.Table.Origin == evidence.Imported:
		r.blind = "it was imported"
	case slices.Contains(t.Cut, evidence.EventsFile):
		r.blind = "there were too many events to keep"
	}
	files, err := contents(t)
	if err != nil {
		return nil, err
	}
	r.addSteps()
	r.addEvents(files)
	if len(r.acts()) > mostActs {
		r.lacks = fmt.Sprintf("it has over %d steps and events", mostActs)
	}
	if len(r.steps) == 0 && r.lacks == "" {
		r.lacks = r.blind
	}
	return r, nil
}

// acts lists them all, the steps first.
func (r *record) acts() []*Act {
	all := slices.Clone(r.others)
	for _, acts := range r.sequences {
		all = append(all, acts...)
	}
	slices.SortFunc(all, inOrder)
	return all
}

func inOrder(a, b *Act) int {
	return cmp.Or(min(b.Step, 1)-min(a.Step, 1), a.Step-b.Step, a.Event-b.Event, cmp.Compare(a.Hash, b.Hash))
}

func (r *record) addSteps() {
	calls, turns := map[string]int{}, map[int]int{}
	for _, e := range r.events {
		switch e.Type {
		case evidence.EventToolCall:
			calls[e.Call] = e.Seq
		case evidence.EventTurn:
			turns[e.Turn] = e.Seq
		}
	}
	for i, s := range r.steps {
		a := &Act{
			Type: evidence.EventToolCall, Tool: secret.Mask(s.Tool), Role: s.Role, Step: i + 1, Turn: s.Turn, Event: calls[s.Key], Hash: s.Action(),
			subject: s.Subject(), family: s.Tool, failed: s.Failed, size: len(s.Input), gist: s.Gist,
		}
		if s.Tool == "" {
			a.Type, a.Event, a.subject, a.size = reply, turns[s.Turn], s.Text, len(s.Text)
		}
		r.sequences[stepSequence] = append(r.sequences[stepSequence], a)
	}
}

// addEvents takes what the trial left in each changed file.
func (r *record) addEvents(files map[string]string) {
	wraps := wrapsCommands(r.events)
	for _, e := range r.events {
		if e.Type == evidence.EventUnobserved && e.Name == "" {
			r.blind = cmp.Or(r.blind, secret.Mask(e.Detail))
		}
		if !tells(e, wraps) {
			continue
		}
		subject := subjectOf(e)
		content, family := string(e.Input), cmp.Or(e.Script, e.Path, e.Tool, subject)
		switch e.Type {
		case evidence.EventChanged:
			content = files[e.Path]
		case evidence.EventContent:
			content = e.Text
		}
		text := fmt.Sprintln(e.Type, subject, e.Gone) + content
		a := &Act{
			Type: e.Type, Role: e.Role, Event: e.Seq, Hash: evidence.Sum([]byte(text)),
			subject: subject, family: e.Type + " " + family, failed: e.Failed, size: len(text),
			gist: func() string { return evidence.Sum([]byte(noise.InOutput().Blank(text))) },
		}
		switch versions := r.sequences[a.family]; {
		case e.Type == evidence.EventHandoff && e.Source == evidence.FromKernel:
			r.sequences[e.Type] = append(r.sequences[e.Type], a)
		case e.Type != evidence.EventContent:
			r.others = append(r.others, a)
		case len(versions) == 0 || versions[len(versions)-1].Hash != a.Hash:
			r.sequences[a.family] = append(versions, a)
		}
	}
}

// wrapsCommands reports whether a trial's agent is one that wraps each command in a shell line of its own making.
func wrapsCommands(events []evidence.Event) bool {
	return slices.ContainsFunc(events, func(e evidence.Event) bool { return e.Type == evidence.EventExec && e.By == evidence.ByAgent })
}

// tells reports whether an event says something of the workflow that its steps do not, and says it every time.
func tells(e evidence.Event, wraps bool) bool {
	switch e.Type {
	case evidence.EventExec:
		return e.By == evidence.ByTool && e.Process != 1 && (!wraps || e.Script != "" || !evidence.IsShell(e.Path))
	case evidence.EventConnect:
		address, _ := netip.ParseAddrPort(e.Host)
		return e.By == evidence.ByTool && !address.Addr().IsLoopback()
	case evidence.EventContent:
		return e.Text != "" // a file is empty for a moment as it is written
	case evidence.EventWrite:
		return strings.HasPrefix(e.Path, "/") || strings.HasPrefix(e.Path, "~") // the others end as changes
	case evidence.EventChanged:
		return !tree.IsCache(e.Path)
	case evidence.EventEnd:
		return e.Detail != ""
	}
	return slices.Contains([]string{
		evidence.EventHandoff, evidence.EventRestart, evidence.EventSeen, evidence.EventRead, evidence.EventServerCall,
		evidence.EventAllowed, evidence.EventRefused, evidence.EventHook, evidence.EventHookFailed, evidence.EventHookBroken,
	}, e.Type)
}

// subjectOf says what an event is about.
func subjectOf(e evidence.Event) string {
	switch e.Type {
	case evidence.EventExec:
		return strings.Join(e.Args, " ")
	case evidence.EventToolCall:
		return e.Tool + " " + trace.Step{Call: evidence.Call{Input: e.Input}}.Subject()
	case evidence.EventHandoff, evidence.EventHandback:
		return "to " + cmp.Or(e.To, unknown)
	case evidence.EventSeen:
		return e.Name + " in " + cmp.Or(e.Path, e.Place)
	case evidence.EventEnd:
		return e.Detail
	}
	return cmp.Or(e.Path, e.Host, e.Tool, e.Hook)
}

// contents returns what a trial left in each file that it changed, or the hash of that.
func contents(t *evidence.Trial) (map[string]string, error) {
	files, room := map[string]string{}, int64(256*mostContent)
	for e, err := range t.StoredChanges() {
		if err != nil {
			return nil, err
		}
		if e.Kind != tree.File || tree.IsCache(e.Path) || tree.Within(e.Path, ".git") {
			files[e.Path] = e.Target
			continue
		}
		var text bytes.Buffer
		sum := sha256.New()
		w := io.Writer(sum)
		if e.Size <= min(room, mostContent) {
			w, room = &text, room-e.Size
		}
		if err := e.WriteTo(w); err != nil {
			return nil, err
		}
		files[e.Path] = cmp.Or(text.String(), string(sum.Sum(nil)))
	}
	return files, nil
}

// actOf returns any event as an act.
func (r *record) actOf(e evidence.Event) *Act {
	for _, a := range r.acts() {
		if a.Event == e.Seq {
			return a
		}
	}
	return &Act{Type: e.Type, Role: e.Role, Event: e.Seq, Hash: evidence.Hash(e.Type, subjectOf(e)), subject: subjectOf(e)}
}

// String gives the act's position, and the start of its content.
func (a *Act) String() string {
	if a == nil {
		return ""
	}
	at := fmt.Sprint("event ", a.Event)
	if a.Step > 0 {
		at = fmt.Sprint("step ", a.Step)
	}
	if a.Role != "" {
		at += " by " + a.Role
	}
	// A credential is masked whole, before the text is cut.
	return strings.TrimSpace(fmt.Sprintf("%s: %s %s", at, cmp.Or(a.Tool, spaced(a.Type)), prose.Brief(secret.Mask(a.subject[:min(len(a.subject), 4096)]))))
}

// kept returns the act without what holds its trial in memory.
func (a *Act) kept() *Act {
	if a == nil {
		return nil
	}
	small := *a
	small.Role, small.subject, small.family, small.gist = secret.Mask(a.Role), strings.Clone(a.subject[:min(len(a.subject), 4096)]), "", nil
	return &small
}
