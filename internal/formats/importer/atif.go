package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/formats/atif"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/wire"
)

// object returns the start of a file that begins with one.
func (in *input) object() gjson.Result {
	if head := bytes.TrimSpace(in.head); len(head) > 0 && head[0] == '{' {
		return gjson.ParseBytes(head)
	}
	return gjson.Result{}
}

// atifVersion finds the version in a document, or in the first of the lines that versions from 2 have.
func atifVersion(doc gjson.Result) string {
	if doc.Get("type").Str == "event" && doc.Get("event.event_id").Exists() {
		return "ATIF-v2.0"
	}
	return cmp.Or(doc.Get("schema_version").Str, doc.Get("meta.schema_version").Str)
}

func isATIF(in *input) bool {
	head := in.object()
	return strings.HasPrefix(atifVersion(head), "ATIF-") || head.Get("steps.0.step_id").Exists() && head.Get("steps.0.source").Exists()
}

func atifDocument(in *input) (doc gjson.Result, lost loss, err error) {
	readable := func(doc gjson.Result) error {
		version := atifVersion(doc)
		if minor, err := strconv.Atoi(strings.TrimPrefix(version, "ATIF-v1.")); version == "" || err == nil && minor <= atif.Minor {
			return nil
		}
		return hint.With(fmt.Errorf("%s is %.40s, and this ablate reads ATIF-v1.0 to ATIF-v1.%d", in.path, version, atif.Minor),
			"have its tool write one of those, or upgrade ablate")
	}
	if err := readable(in.object()); err != nil {
		return doc, "", err
	}
	if doc, lost, err = in.document(); err != nil {
		return doc, "", err
	}
	if err = readable(doc); err == nil && !doc.Get("steps.0").IsObject() {
		err = hint.With(fmt.Errorf("%s has no steps", in.path), "an ATIF trajectory lists them under steps")
	}
	return doc, lost, err
}

// An atifReading gathers one trial from a trajectory and those that it refers to.
type atifReading struct {
	*Trial
	seen            map[string]bool // files, by real path
	requests        int64           // for turns, as the steps count them
	costs           []float64
	cached, written string // the first count of each that a step gives
	// uncounted is the usage of the steps that do not say how many requests they are, as those of old converters.
	uncounted []*wire.Usage
	split     bool // some reply was made into several steps, and nothing says which
}

func readATIF(in *input, yield func(*Trial) error) error {
	doc, lost, err := atifDocument(in)
	if err != nil {
		return err
	}
	known := func(v gjson.Result) string { return strings.TrimSuffix(v.Str, "unknown") }
	r := &atifReading{seen: map[string]bool{tree.Real(in.path): true}, Trial: &Trial{
		ID: cmp.Or(doc.Get("trajectory_id").Str, known(doc.Get("session_id"))), Threads: map[string]Thread{}, Metrics: map[string]float64{},
		Agent: known(doc.Get("agent.name")), Version: known(doc.Get("agent.version")), Model: known(doc.Get("agent.model_name")),
	}}
	if lost.mark(r.Trial); !doc.Get("agent").Exists() {
		r.warn("the trajectory does not name its agent (" + in.path + ")")
	}
	r.trajectory(in, doc, "", false)
	if !slices.ContainsFunc(r.Messages, func(m evidence.Message) bool { return !m.Time.IsZero() }) {
		r.ID = "" // some writers give every file the same, and nothing else would tell two apart
	}
	own, err := ownExport(in, doc)
	if err != nil {
		return err
	}
	r.Cut = r.Cut || own != nil && own.Cut
	if r.total(doc); own != nil {
		r.restore(in, own)
	}
	return yield(r.Trial)
}

// follow reads a trajectory in a file beside another.
func (r *atifReading) follow(from *input, path string, thread *Thread, parent string) {
	in := from.beside(path)
	if in == nil || in.dir {
		loss(fmt.Sprintf("%s refers to %.200s, which is not in its folder", from.path, path)).mark(r.Trial)
		return
	}
	if r.seen[tree.Real(in.path)] {
		return
	}
	if r.seen[tree.Real(in.path)] = true; !in.take() {
		from.warn("%s is part of %s, and has also been read as a trial of its own. Name the files of the trials alone.", in.path, from.path)
	}
	doc, lost, err := atifDocument(in)
	if err != nil {
		lost = loss(err.Error())
	}
	if lost.mark(r.Trial); err == nil && thread != nil {
		r.subagent(in, doc, thread.Call)
	} else if err == nil {
		r.trajectory(in, doc, parent, true)
	}
}

func (r *atifReading) subagent(in *input, doc gjson.Result, call string) {
	name := fmt.Sprint("subagent-", len(r.Threads)+1)
	r.Threads[name] = Thread{Role: doc.Get("agent.name").Str, Call: call}
	r.trajectory(in, doc, name, false)
}

// trajectory adds the steps, and each sub-agent after the step that refers to it.
func (r *atifReading) trajectory(in *input, doc gjson.Result, thread string, continued bool) {
	steps, embedded := doc.Get("steps").Array(), doc.Get("subagent_trajectories").Array()
	added := make([]bool, len(embedded))
	// Old converters left cache writes out of the prompt, which shows wherever they would not fit in it.
	writesApart := slices.ContainsFunc(steps, func(s gjson.Result) bool {
		m := s.Get("metrics")
		return m.Get("extra.cache_creation_input_tokens").Int() > max(0, m.Get("prompt_tokens").Int()-m.Get("cached_tokens").Int())
	})
	model := doc.Get("agent.model_name").Str
	for i, s := range steps {
		if id := s.Get("step_id"); id.Exists() && id.Int() != int64(i+1) {
			loss(fmt.Sprintf("step %d of %s has the number %d", i+1, in.path, id.Int())).mark(r.Trial)
			break
		}
	}
	for _, s := range steps {
		m := evidence.Message{From: evidence.System, Thread: thread, Time: timeOf(s.Get("timestamp")), Text: atifContent(s.Get("message"))}
		if s.Get("extra.is_sidechain").Bool() && thread == "" {
			m.Thread = cmp.Or(s.Get("extra.agent_id").Str, "sidechain")
		}
		copied, source := s.Get("is_copied_context").Bool(), s.Get("source").Str
		switch {
		case copied && continued:
			continue
		case source == "agent" && !copied:
			m.From, m.Model = evidence.Model, cmp.Or(s.Get("model_name").Str, model)
			r.reply(m, s, writesApart)
		default:
			if source == "user" {
				m.From = evidence.User
			}
			if copied { // it was said, and paid for, in an earlier trajectory
				m.Time = time.Time{}
			}
			for _, result := range s.Get("observation.results").Array() {
				m.Text = paragraphs(m.Text, atifContent(result.Get("content")))
			}
			if r.Messages = append(r.Messages, m); copied {
				continue
			}
		}
		for _, result := range s.Get("observation.results").Array() {
			for _, ref := range result.Get("subagent_trajectory_ref").Array() {
				call, id := result.Get("source_call_id").Str, ref.Get("trajectory_id").Str
				switch i := slices.IndexFunc(embedded, func(sub gjson.Result) bool { return id != "" && sub.Get("trajectory_id").Str == id }); {
				case i >= 0 && !added[i]:
					added[i] = true
					r.subagent(in, embedded[i], call)
				case i >= 0:
				case ref.Get("trajectory_path").Str != "":
					r.follow(in, ref.Get("trajectory_path").Str, &Thread{Call: call}, thread)
				default:
					loss(fmt.Sprintf("%s lacks the sub-agent %.80q that it refers to", in.path, id)).mark(r.Trial)
				}
			}
		}
	}
	for i, sub := range embedded {
		if !added[i] {
			r.subagent(in, sub, "")
		}
	}
	if next := doc.Get("continued_trajectory_ref").Str; next != "" {
		r.follow(in, next, nil, thread)
	}
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// atifContent reads a text, or a list of parts. Media are only named.
func atifContent(v gjson.Result) string {
	if !v.IsArray() {
		return v.String()
	}
	var texts []string
	for _, part := range v.Array() {
		if kind := part.Get("type").Str; kind == "text" || kind == "" {
			texts = append(texts, cmp.Or(part.Get("text").Str, part.Str))
		} else {
			texts = append(texts, fmt.Sprintf("[%s: %.200s]", kind, part.Get("source.path").Str))
		}
	}
	return paragraphs(texts...)
}

// reply adds an agent's step. It joins one that is only another part of the reply before it.
func (r *atifReading) reply(m evidence.Message, s gjson.Result, writesApart bool) {
	figures := s.Get("metrics")
	m.Reasoning, m.Turn = s.Get("reasoning_content").Str, 1
	m.Usage = usageOf(figures.Get("prompt_tokens"), figures.Get("cached_tokens"), figures.Get("extra.cache_creation_input_tokens"), figures.Get("completion_tokens"), writesApart)
	r.cached, r.written = cmp.Or(r.cached, figures.Get("cached_tokens").Raw), cmp.Or(r.written, figures.Get("extra.cache_creation_input_tokens").Raw)
	var aside string
	m.Calls, aside = atifCalls(s)
	requests, counted := count(s.Get("llm_call_count"))
	var last *evidence.Message
	for i := len(r.Messages) - 1; i >= 0 && last == nil; i-- {
		if r.Messages[i].Thread == m.Thread {
			last = &r.Messages[i]
		}
	}
	follows := !counted && last != nil && last.Usage != nil
	// The input grows from one request to the next, so the same input is the same request.
	repeats := follows && m.Usage != nil && m.Usage.Total() > m.Usage.Output && last.Usage.Plus(wire.Usage{Output: m.Usage.Output - last.Usage.Output}) == *m.Usage
	stub := !counted && len(m.Calls) == 1 && strings.HasPrefix(m.Text, "Executed "+m.Calls[0].Tool)
	if stub {
		m.Text = ""
	}
	switch {
	case repeats || follows && stub && m.Usage == nil:
		if repeats {
			r.overcounted, last.Usage.Output = true, max(last.Usage.Output, m.Usage.Output)
		}
		last.Text, last.Reasoning, last.Calls = paragraphs(last.Text, m.Text), paragraphs(last.Reasoning, m.Reasoning), append(last.Calls, m.Calls...)
	case counted && requests == 0 && len(m.Calls) == 0:
		m.From, m.Turn, m.Model, m.Usage = evidence.System, 0, "", nil
		if r.Messages = append(r.Messages, m); m.Thread == "" && r.requests == 0 {
			r.Answer = m.Text
		}
	default:
		switch {
		case !counted:
			requests, r.split = 1, r.split || stub && m.Usage == nil
		case requests == 0:
			m.Usage = &wire.Usage{}
		case s.Get("extra.side_call").Bool():
			m.Turn, m.Thread, requests = 0, "", 0
		}
		if cost := figures.Get("cost_usd"); cost.Type == gjson.Number || counted && requests == 0 && m.Turn > 0 {
			r.costs = append(r.costs, cost.Num)
		}
		if !counted && m.Usage != nil {
			r.uncounted = append(r.uncounted, m.Usage)
		}
		if r.requests, r.Messages = r.requests+requests, append(r.Messages, m); m.Thread == "" && m.Turn > 0 {
			r.Answer = ""
		}
	}
	if aside != "" {
		r.Messages = append(r.Messages, evidence.Message{From: evidence.System, Thread: m.Thread, Time: m.Time, Text: aside})
	}
}

// atifCalls returns a step's calls with their results, and what it observed beside those.
func atifCalls(s gjson.Result) (calls []evidence.Call, aside string) {
	for _, c := range s.Get("tool_calls").Array() {
		arguments := c.Get("arguments")
		if c.Get("extra.wrapped_input").Bool() {
			arguments = arguments.Get("input")
		}
		calls = append(calls, evidence.Call{ID: c.Get("tool_call_id").Str, Tool: cmp.Or(c.Get("function_name").Str, "unknown"), Input: json.RawMessage(arguments.Raw)})
	}
	for _, result := range s.Get("observation.results").Array() {
		content := result.Get("content")
		i := slices.IndexFunc(calls, func(c evidence.Call) bool { return c.ID == result.Get("source_call_id").Str })
		if i < 0 { // a terminal gives one screen for all the calls
			i = len(calls) - 1
		}
		switch {
		case content.Type == gjson.Null:
		case i < 0:
			aside = paragraphs(aside, atifContent(content))
		default:
			calls[i].Result = new(paragraphs(*cmp.Or(calls[i].Result, new("")), atifContent(content)))
			calls[i].Failed = result.Get("extra.is_error").Bool() || result.Get("extra.tool_result_is_error").Bool() || len(calls) == 1 && s.Get("extra.tool_result_is_error").Bool()
		}
	}
	return calls, aside
}
