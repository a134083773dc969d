package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/wire"
)

// A dialogue gathers a trial from an agent's own record of it.
type dialogue struct {
	*Trial
	calls    map[string][2]int // by ID, the message and the place in it
	versions []string
	strange  []string // the unknown types of line, quoted
}

func newDialogue(agent string) *dialogue {
	return &dialogue{Trial: &Trial{Agent: agent, Threads: map[string]Thread{}, Metrics: map[string]float64{}}, calls: map[string][2]int{}}
}

var tokenMetrics = []string{
	experiment.MetricTokens, experiment.MetricTokensIn, experiment.MetricTokensOut, experiment.MetricCacheCreation, experiment.MetricCacheRead,
}

func (d *dialogue) say(from, thread string, at time.Time, text string) {
	if text != "" {
		d.Messages = append(d.Messages, evidence.Message{From: from, Thread: thread, Time: at, Text: text})
	}
}

// reply begins one of the model's, and returns its place.
func (d *dialogue) reply(thread string, at time.Time, model string) int {
	d.Messages = append(d.Messages, evidence.Message{From: evidence.Model, Thread: thread, Time: at, Turn: 1, Model: model})
	return len(d.Messages) - 1
}

// side notes a request that was no turn.
func (d *dialogue) side(thread string, at time.Time, model string, usage *wire.Usage) {
	d.Messages = append(d.Messages, evidence.Message{From: evidence.Model, Thread: thread, Time: at, Model: model, Usage: usage})
}

// call adds to a reply a call that it does not have yet.
func (d *dialogue) call(reply int, id, tool, input string) {
	m := &d.Messages[reply]
	if at, known := d.calls[id]; id == "" || !known || at[0] != reply {
		d.calls[id] = [2]int{reply, len(m.Calls)}
		m.Calls = append(m.Calls, evidence.Call{ID: id, Tool: tool, Input: []byte(input)})
	}
}

// called returns the call with an ID, or nil.
func (d *dialogue) called(id string) *evidence.Call {
	if at, known := d.calls[id]; known {
		return &d.Messages[at[0]].Calls[at[1]]
	}
	return nil
}

func (d *dialogue) result(id, text string, failed bool) {
	if c := d.called(id); c != nil {
		c.Result, c.Failed = &text, failed
	}
}

func (d *dialogue) version(v string) {
	if v != "" && !slices.Contains(d.versions, v) {
		d.versions = append(d.versions, v)
	}
}

// lacks says that the file cannot give some sums.
func (d *dialogue) lacks(why string, metrics ...string) {
	d.Unknown = append(d.Unknown, metrics...)
	d.warn(why)
}

// stop notes that the provider's error is the last that has happened. With no message, the agent has got past it.
func (d *dialogue) stop(message string) {
	switch d.Ending = (evidence.Ending{}); {
	case overflow().MatchString(message):
		d.Reason = evidence.ReasonContextOverflow
	case message != "":
		d.Ending = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonProvider, Detail: fmt.Sprintf("the agent stopped on %.300q", message)}
	}
}

// midway reports whether the last thing said in a conversation calls for more. A sub-agent may end by a call that hands in its result.
func (d *dialogue) midway(thread string) bool {
	for _, m := range slices.Backward(d.Messages) {
		if m.Thread == thread && (m.From == evidence.User || m.Turn > 0) {
			handsIn := func(c evidence.Call) bool { return c.Tool == "complete_task" || c.Tool == "StructuredOutput" }
			return len(m.Calls) > 0 && (thread == "" || !slices.ContainsFunc(m.Calls, handsIn))
		}
	}
	return false
}

// answered reports whether the model has replied in a conversation.
func (d *dialogue) answered(thread string) bool {
	return slices.ContainsFunc(d.Messages, func(m evidence.Message) bool { return m.Thread == thread && m.Turn > 0 })
}

func (d *dialogue) lose(lost loss) { lost.mark(d.Trial) }

func (in *input) unfinished() loss { return loss(in.path + " stops before the agent's end") }

// finish yields the trial, unless nothing was asked. Sub-agents take their places by time.
func (d *dialogue) finish(yield func(*Trial) error) error {
	if d.Session = d.ID; d.Detail == "" && !d.Cut && !slices.ContainsFunc(d.Messages, func(m evidence.Message) bool { return m.From == evidence.Model }) {
		// What is in angle brackets is the agent's own, such as a command that it carried out itself.
		if !slices.ContainsFunc(d.Messages, func(m evidence.Message) bool { return m.From == evidence.User && m.Text[0] != '<' }) {
			return nil
		}
		d.Ending = evidence.Ending{Status: evidence.Error, Reason: evidence.ReasonAgent, Detail: "the model never replied"}
	}
	if d.Cut {
		d.Ended = time.Time{}
	}
	type placed struct {
		evidence.Message
		at time.Time // never before the last of its thread, nor a sub-agent's before its call
	}
	all, latest := make([]placed, len(d.Messages)), map[string]time.Time{}
	for i, m := range d.Messages {
		at, begun := latest[m.Thread]
		if call, known := d.calls[d.Threads[m.Thread].Call]; !begun && known && m.Thread != "" {
			at = all[call[0]].at
		}
		if m.Time.After(at) {
			at = m.Time
		}
		all[i], latest[m.Thread] = placed{m, at}, at
	}
	slices.SortStableFunc(all, func(a, b placed) int { return a.at.Compare(b.at) })
	for i, p := range all {
		d.Messages[i] = p.Message
	}
	if d.Version = cmp.Or(d.versions...); len(d.versions) > 1 {
		d.warn("the agent's version changed on the way (" + hint.Some(d.versions, 4) + ")")
	}
	if slices.Sort(d.strange); d.strange != nil {
		d.warn("lines of types that ablate does not know were passed over (" + strings.Join(d.strange, ", ") + ")")
	}
	return yield(d.Trial)
}

// A stream follows what an agent printed in one session.
type stream interface {
	event(gjson.Result)
	lose(loss)
	vet(*input, lineTypes, gjson.Result)
	// end returns the trial, and whether the agent was seen to end.
	end() (_ *dialogue, whole bool)
}

// readStream yields a trial for each session of a file. session returns the ID that an event has, if any.
func readStream(known lineTypes, session func(gjson.Result) string, begin func() stream) func(*input, func(*Trial) error) error {
	return func(in *input, yield func(*Trial) error) error {
		streams, id := map[string]stream{}, ""
		var ids []string
		lost, err := in.lines(func(e gjson.Result) {
			if id = cmp.Or(session(e), id); streams[id] == nil {
				streams[id], ids = begin(), append(ids, id)
			}
			streams[id].vet(in, known, e)
			streams[id].event(e)
		})
		for _, id := range ids {
			streams[id].lose(lost)
			d, whole := streams[id].end()
			if err != nil || id == "" && len(d.Messages) == 0 && len(ids) > 1 {
				continue
			}
			if !whole && lost == "" {
				in.unfinished().mark(d.Trial)
			}
			d.ID = id
			err = d.finish(yield)
		}
		return err
	}
}

// opening returns the first of a file's opening lines that is wanted. The last of them may be cut off.
func (in *input) opening(wanted func(gjson.Result) bool) gjson.Result {
	for line := range bytes.Lines(in.head) {
		if line[0] == '{' {
			if e := gjson.ParseBytes(line); wanted(e) {
				return e
			}
		}
	}
	return gjson.Result{}
}

// wording joins the texts of a content, which is a text or a list of parts.
func wording(content gjson.Result) (text string) {
	if !content.IsArray() && !content.IsObject() {
		return content.Str
	}
	for _, part := range content.Array() {
		text = joined(text, cmp.Or(part.Str, part.Get("text").Str))
	}
	return text
}

func joined(text, more string) string {
	if text == "" || more == "" {
		return text + more
	}
	return text + "\n" + more
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// tokens reads counts under the keys for fresh input, output, cache writes and cache reads. It returns nil unless the
// first two are there.
func tokens(v gjson.Result, input, output, write, read string) *wire.Usage {
	var u wire.Usage
	var hasInput, hasOutput bool
	u.Input, hasInput = count(v.Get(input))
	u.Output, hasOutput = count(v.Get(output))
	u.CacheWrite, _ = count(v.Get(write))
	u.CacheRead, _ = count(v.Get(read))
	if !hasInput || !hasOutput {
		return nil
	}
	return &u
}

// fresh takes what was cached out of an input that includes it. One that is too small for that never did.
func fresh(u *wire.Usage) *wire.Usage {
	if u != nil && u.Input >= u.CacheRead+u.CacheWrite {
		u.Input -= u.CacheRead + u.CacheWrite
	}
	return u
}
