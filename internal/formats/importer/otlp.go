package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/wire"
)

func (s *span) model() string {
	return s.text("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
}
func (s *span) tool() string { return s.text("gen_ai.tool.name", "tool.name") }
func (s *span) callID() string {
	return s.text("gen_ai.tool.call.id", "gen_ai.tool.call_id")
}

func (s *span) evaluation() string {
	return strings.Join(strings.Fields(s.text("gen_ai.evaluation.name")+" "+s.text("evaluation.decision", "gen_ai.evaluation.score.label")+" "+
		s.text("evaluation.score", "gen_ai.evaluation.score.value")), " ")
}

// usage returns what a span says of tokens, and whether it tells the cached ones apart.
func (s *span) usage() (u *wire.Usage, split bool) {
	const of = "gen_ai.usage."
	input, hasInput := s.number(of+"input_tokens", of+"prompt_tokens", "llm.token_count.prompt")
	output, hasOutput := s.number(of+"output_tokens", of+"completion_tokens", "llm.token_count.completion")
	read, hasRead := s.number(of+"cache_read.input_tokens", of+"cache_read_input_tokens", of+"cached_input_tokens", of+"cached_tokens", "llm.token_count.prompt_details.cache_read")
	write, _ := s.number(of+"cache_write.input_tokens", of+"cache_creation.input_tokens", of+"cache_creation_input_tokens", "llm.token_count.prompt_details.cache_write")
	if !hasInput || !hasOutput && !s.is("embeddings") {
		return nil, false
	}
	return fresh(&wire.Usage{Input: input, Output: output, CacheRead: read, CacheWrite: write}), hasRead
}

func (s *span) is(operations ...string) bool {
	return slices.Contains(operations, strings.ToLower(s.text("gen_ai.operation.name", "openinference.span.kind")))
}

// asks reports whether a span could be a request to the model. An agent's span only repeats those within it.
func (s *span) asks() bool {
	u, _ := s.usage()
	return (s.model() != "" || u != nil) && s.tool() == "" && !s.is("invoke_agent", "create_agent", "invoke_workflow", "agent", "chain", "embeddings", "embedding")
}

// concerns reports whether a span is of an agent's work, and not of any program's.
func (s *span) concerns() bool {
	u, _ := s.usage()
	return u != nil || s.model()+s.tool()+s.evaluation()+s.text("agent.handoff.from", "agent.handoff.to", "gen_ai.operation.name") != ""
}

// above lists a span's ancestors.
func (s *span) above() (all []*span) {
	for p := s.parent; p != nil && p != s && len(all) < 100; p = p.parent {
		all = append(all, p)
	}
	return all
}

// readOTLP yields a trial for each conversation that the spans name, and for each other trace of an agent's.
func readOTLP(in *input, yield func(*Trial) error) error {
	m := evidence.TraceManifest{Path: in.path, Events: map[string]int{}, Warnings: map[string]int{}}
	spans, lost, err := readSpans(in, &m)
	if err == nil {
		m.SHA256, err = evidence.Digest(in.path)
	}
	if err != nil || len(spans) == 0 {
		return err
	}
	if m.Spans = len(spans); lost != "" {
		m.Warnings[evidence.TraceCutOff]++
	}
	z := newSanitiser(spans, &m.Masked)
	for _, group := range groupSpans(spans, &m) {
		t := traceTrial(group, z, &m)
		if lost.mark(t); t.Cut {
			t.Metrics, t.Ended = nil, time.Time{}
		}
		if m.Trials++; err == nil {
			err = yield(t)
		}
	}
	in.run.Import.Traces = append(in.run.Import.Traces, m)
	var notes []string
	for _, code := range slices.Sorted(maps.Keys(m.Warnings)) {
		notes = append(notes, fmt.Sprintf(", %s %d", code, m.Warnings[code]))
	}
	in.warn("Traces may be sampled or partial, so they are diagnostic only. %s has: spans %d, masked values %d%s.", in.path, m.Spans, m.Masked, strings.Join(notes, ""))
	return err
}

// groupSpans gives each span its parent, and returns those of each trial in the order of their starts.
func groupSpans(spans []*span, m *evidence.TraceManifest) (groups [][]*span) {
	slices.SortStableFunc(spans, func(a, b *span) int { return a.start.Compare(b.start) })
	byID, conversations := map[[2]string]*span{}, map[string]string{}
	for _, s := range spans {
		byID[[2]string{s.trace, s.id}] = s
		conversations[s.trace] = cmp.Or(conversations[s.trace], s.text("gen_ai.conversation.id"))
	}
	places := map[[2]string]int{}
	for _, s := range spans {
		if strings.Trim(s.parentID, "0") != "" {
			if s.parent = byID[[2]string{s.trace, s.parentID}]; s.parent == nil {
				m.Warnings[evidence.ParentMissing]++
			}
		}
		key := [2]string{conversations[s.trace]}
		if key[0] == "" {
			key[1] = s.trace
		}
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], s)
	}
	all := len(groups)
	if groups = slices.DeleteFunc(groups, func(g []*span) bool { return !slices.ContainsFunc(g, (*span).concerns) }); len(groups) == 0 {
		return [][]*span{spans}
	}
	if all > len(groups) {
		m.Warnings[evidence.TraceLeftOut] = all - len(groups)
	}
	return groups
}

// A tracing makes a trial of some spans.
type tracing struct {
	*dialogue
	manifest *evidence.TraceManifest
	// A request may be wrapped in further spans that repeat it. These hold the spans that have one within them.
	asksWithin, meteredWithin map[*span]bool
	latest                    int // reply, or -1
	tools                     map[string]bool
	split                     bool
}

func traceTrial(spans []*span, z *sanitiser, m *evidence.TraceManifest) *Trial {
	agent, _ := spans[0].resource["service.name"].(string)
	r := &tracing{dialogue: newDialogue(z.text(agent)), manifest: m, asksWithin: map[*span]bool{}, meteredWithin: map[*span]bool{}, latest: -1, tools: map[string]bool{}}
	version, _ := spans[0].resource["service.version"].(string)
	if r.Version = z.text(version); spans[0].trace != "" {
		r.ID = spans[0].trace + spans[0].id
	}
	for _, s := range spans {
		u, _ := s.usage()
		asks := s.asks() && (u != nil || !s.failed)
		for _, p := range s.above() {
			r.asksWithin[p], r.meteredWithin[p] = r.asksWithin[p] || asks, r.meteredWithin[p] || u != nil
		}
	}
	for _, s := range spans {
		clean := &span{name: z.text(s.name), status: z.text(s.status)}
		clean.attributes, _ = z.value(s.attributes, 0).(map[string]any)
		r.request(s, clean)
		r.toolCall(s, clean)
		r.note(s, clean)
	}
	if len(r.tools) == 0 {
		r.Unknown = append(r.Unknown, experiment.MetricToolCalls) // tools may not have been traced
	} else {
		r.Metrics[experiment.MetricToolCalls] = float64(len(r.tools))
	}
	if !r.split {
		r.Unknown = append(r.Unknown, experiment.MetricTokensIn, experiment.MetricCacheRead, experiment.MetricCacheCreation)
	}
	return r.Trial
}

func (r *tracing) request(s, clean *span) {
	u, split := s.usage()
	metered := func(p *span) bool { u, _ := p.usage(); return u != nil && p.asks() && !r.meteredWithin[p] }
	model := clean.model()
	switch {
	case r.meteredWithin[s]:
		return
	case !s.asks() && u != nil:
		if r.side("", s.start, model, u); !s.is("embeddings", "embedding") && !r.asksWithin[s] {
			r.lacks("a span gives the tokens of requests that have no spans of their own, so the turns are unknown", experiment.MetricTurns)
		}
	case !s.asks(), u == nil && (s.failed || r.asksWithin[s] || slices.ContainsFunc(s.above(), metered)):
		return
	default:
		if r.latest < 0 {
			r.say(evidence.User, "", s.start, spoken(clean.text("gen_ai.input.messages"), "user"))
		}
		r.latest = r.reply("", s.start, model)
		r.Messages[r.latest].Usage, r.Messages[r.latest].Text = u, spoken(clean.text("gen_ai.output.messages"), "")
		if r.manifest.Events[evidence.EventTurn]++; u == nil {
			r.manifest.Warnings[evidence.UsageMissing]++
		}
	}
	r.split = r.split || split
}

// spoken returns the text of the last message in a role, or with none of them all, as the pieces of one.
func spoken(messages, role string) (text string) {
	for _, m := range gjson.Parse(messages).Array() {
		said := wording(m.Get("content"))
		for _, part := range m.Get("parts").Array() {
			if kind := part.Get("type").Str; kind == "text" || kind == "" && !part.Get("thought").Bool() {
				if role != "" {
					said = "" // agents put their own preambles before a prompt
				}
				said = joined(said, cmp.Or(part.Get("content").Str, part.Get("text").Str))
			}
		}
		if role == "" {
			text += said
		} else if m.Get("role").Str == role {
			text = cmp.Or(said, text)
		}
	}
	return text
}

func (r *tracing) toolCall(s, clean *span) {
	// Some models number the calls of each reply afresh.
	key := fmt.Sprint(r.latest, " ", s.tool(), " ", cmp.Or(s.callID(), fmt.Sprint(len(r.tools))))
	// A client and its server may each have a span for one call.
	repeats := func(p *span) bool { return p.tool() == s.tool() && (s.callID() == "" || p.callID() == "") }
	same := func(p *span) bool { return p.tool() == s.tool() && s.callID() != "" && p.callID() == s.callID() }
	if s.tool() == "" || r.tools[key] || slices.ContainsFunc(s.above(), same) || s.parent != nil && s.parent != s && repeats(s.parent) {
		return
	}
	r.tools[key] = true
	r.manifest.Events[evidence.EventToolCall]++
	tool, input := clean.tool(), clean.text("gen_ai.tool.call.arguments", "tool.parameters", "input.value")
	if r.latest < 0 {
		r.Tools, r.Events = append(r.Tools, tool), append(r.Events, evidence.Event{Time: s.start, Type: evidence.EventToolCall, Tool: tool, Failed: s.failed})
		return
	}
	id := fmt.Sprint("span-", len(r.tools))
	if r.call(r.latest, id, tool, input); s.failed || clean.text("gen_ai.tool.call.result", "output.value") != "" {
		r.result(id, cmp.Or(clean.text("gen_ai.tool.call.result", "output.value"), clean.failure()), s.failed)
	}
}

// note adds the events that no message implies.
func (r *tracing) note(s, clean *span) {
	add := func(e evidence.Event) {
		e.Time, e.Name = s.start, clean.name
		r.Events = append(r.Events, e)
		r.manifest.Events[e.Type]++
	}
	if from, to := clean.text("agent.handoff.from"), clean.text("agent.handoff.to"); from+to != "" {
		add(evidence.Event{Type: evidence.EventHandoff, Role: from, To: to})
	}
	if said := clean.evaluation(); said != "" {
		add(evidence.Event{Type: evidence.EventEvaluation, Detail: said})
	}
	if s.failed {
		add(evidence.Event{Type: evidence.EventError, Failed: true, Detail: fmt.Sprintf("%.1000s", clean.failure())})
	}
	e, timed := evidence.Event{Type: evidence.EventLatency}, !s.start.IsZero() && !s.end.Before(s.start)
	if timed {
		e.Detail, r.Started = s.end.Sub(s.start).String(), cmp.Or(r.Started, s.start)
		if s.end.After(r.Ended) {
			r.Ended = s.end
		}
	} else {
		e.Type = evidence.EventNoLatency
		r.manifest.Warnings[evidence.TimeMissing]++
	}
	if !s.concerns() && !s.failed {
		e.Type = evidence.EventUnknownSpan
		r.manifest.Warnings[evidence.UnknownSpan]++
	}
	maps.DeleteFunc(clean.attributes, func(_ string, v any) bool {
		long := len(plainjson.Text(v)) > longestValue
		e.Cut = e.Cut || long
		return long
	})
	e.Input = []byte(plainjson.Text(clean.attributes))
	add(e)
}
