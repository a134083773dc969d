package atif

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/secret"
)

// sideCalls is the embedded trajectory of the requests that were no turn, as for a title.
const sideCalls = "side-calls"

// Of returns a trial's trajectory, masked for sharing. The row is the trial's in the run's table.
func Of(run *evidence.Run, table *evidence.Table, row evidence.Row, t *evidence.Trial) (*Trajectory, error) {
	messages, err := t.Conversation()
	if err != nil {
		return nil, err
	}
	events, err := t.Events()
	if err != nil {
		return nil, err
	}
	if len(messages) == 0 {
		if messages, err = outline(t); err != nil {
			return nil, err
		}
	}
	arm := run.Plan.Arm(t.Arm)
	name := arm.Agent.Name
	if t.Imported != nil {
		name = t.Imported.Agent
	}
	b := builder{prices: run.Plan.Prices, threads: map[string]*Trajectory{}, roles: map[string]string{}, spawned: map[string][]string{}, ids: map[string]bool{}}
	b.root = &Trajectory{
		SchemaVersion: fmt.Sprint("ATIF-v1.", Minor), SessionID: run.ID + "/" + t.String(), ID: run.ID + "/" + t.String(),
		Agent: agent{Name: cmp.Or(name, "unknown"), Version: cmp.Or(t.Conditions.AgentVersion, "unknown")},
		Extra: &extra{Trial{
			Task: row.Task, Arm: row.Arm, Repeat: row.Repeat, From: row.From, Baseline: arm.Baseline,
			Status: row.Status, Reason: row.Reason, Detail: row.Detail, Score: row.Score, Outcomes: row.Outcomes, Metrics: row.Metrics,
			Cut:    t.ConversationCut(),
			Origin: table.Origin, State: table.State, Anytime: table.Anytime(), Goal: table.Goal,
		}},
	}
	b.threads[""] = b.root
	for _, e := range events {
		switch {
		case e.Type == evidence.EventHandoff && e.Thread != "":
			b.spawned[e.Call] = append(b.spawned[e.Call], e.Thread)
		case e.Type == evidence.EventTurn:
			b.roles[e.Thread] = cmp.Or(b.roles[e.Thread], e.Role)
		}
	}
	for _, m := range messages {
		b.present = append(b.present, m.Thread)
	}
	for _, m := range messages {
		b.add(m)
	}
	if len(b.root.Steps) == 0 { // the format demands one
		b.add(evidence.Message{From: evidence.System})
	}
	if b.root.Agent.Model == "" && t.Imported != nil && len(t.Models) > 0 {
		b.root.Agent.Model = secret.Mask(t.Models[0])
	}
	if b.root.Totals = totalsOf(row.Metrics, len(b.root.Steps)); len(b.threads) > 1 {
		b.root.Notes = "The totals of tokens and cost include the embedded trajectories."
	}
	return b.root, nil
}

// outline stands for the conversation of a trial that has none: its prompt, and any answer.
func outline(t *evidence.Trial) (messages []evidence.Message, err error) {
	var prompt []byte
	if t.Files[evidence.PromptFile] != "" {
		if prompt, err = evidence.ReadFile(filepath.Join(t.Dir, evidence.PromptFile)); err != nil {
			return nil, err
		}
	}
	messages = []evidence.Message{{From: evidence.User, Time: t.Started, Text: string(prompt)}}
	answer, err := t.StoredAnswer()
	if answer != "" {
		messages = append(messages, evidence.Message{From: fromProgram, Text: answer})
	}
	return messages, err
}

// fromProgram is an agent that answered with no model.
const fromProgram = "agent"

type builder struct {
	root    *Trajectory
	prices  map[string]experiment.Price
	threads map[string]*Trajectory
	present []string            // the threads that have a message
	roles   map[string]string   // by thread
	spawned map[string][]string // threads, by the key of the call that began them
	ids     map[string]bool     // of calls
}

// thread returns a conversation's trajectory. A reference must resolve in the trajectory that makes it, so that is
// where one is embedded.
func (b *builder) thread(name string, parent *Trajectory) *Trajectory {
	if b.threads[name] == nil {
		t := &Trajectory{SchemaVersion: b.root.SchemaVersion, SessionID: b.root.SessionID, ID: name, Agent: b.root.Agent}
		if t.Agent.Name, t.Agent.Model = cmp.Or(secret.Mask(b.roles[name]), t.Agent.Name), ""; name != sideCalls {
			t.ID = fmt.Sprint("subagent-", len(b.threads))
		}
		b.threads[name], parent.Subagents = t, append(parent.Subagents, t)
	}
	return b.threads[name]
}

func (b *builder) add(m evidence.Message) {
	s := step{Source: m.From, Message: secret.Mask(m.Text)}
	if !m.Time.IsZero() {
		s.Time = m.Time.UTC().Format("2006-01-02T15:04:05.000000Z07:00")
	}
	if m.From == evidence.Model && m.Turn == 0 {
		m.Thread, s.Extra = sideCalls, flags{"side_call": true}
	}
	t := b.thread(m.Thread, b.root)
	switch m.From {
	case fromProgram:
		s.Requests = new(0)
	case evidence.Model:
		s.Source, s.Requests, s.Model, s.Reasoning = "agent", new(1), secret.Mask(m.Model), secret.Mask(m.Reasoning)
		t.Agent.Model = cmp.Or(t.Agent.Model, s.Model)
	}
	if u := m.Usage; u != nil {
		s.Metrics = &metrics{
			Prompt: u.Input + u.CacheRead + u.CacheWrite, Completion: u.Output, Cached: u.CacheRead,
			Extra: map[string]int64{"cache_creation_input_tokens": u.CacheWrite},
		}
		if price, ok := b.prices[m.Model]; ok {
			s.Metrics.Cost = new(price.Cost(*u))
		}
	}
	for _, c := range m.Calls {
		b.addCall(&s, c, t)
	}
	s.ID = len(t.Steps) + 1
	t.Steps = append(t.Steps, s)
}

func (b *builder) addCall(s *step, c evidence.Call, t *Trajectory) {
	made := call{ID: c.ID, Name: secret.Mask(c.Tool)}
	if c.ID == "" || b.ids[c.ID] {
		made.ID = "call-" + c.Key
	}
	b.ids[made.ID] = true
	var input any
	decoder := json.NewDecoder(bytes.NewReader(c.Input))
	decoder.UseNumber()
	_ = decoder.Decode(&input) // a call may have none
	switch input.(type) {
	case map[string]any:
	case nil:
		input = map[string]any{}
	default: // as the program text that Codex sends
		input, made.Extra = map[string]any{"input": input}, flags{"wrapped_input": true}
	}
	made.Arguments = masked(input)
	s.Calls = append(s.Calls, made)

	r := result{Call: made.ID}
	if c.Result != nil {
		r.Content = new(secret.Mask(*c.Result))
	}
	if c.Failed {
		r.Extra = flags{"is_error": true}
	}
	for _, thread := range b.spawned[c.Key] {
		if slices.Contains(b.present, thread) && slices.Contains(t.Subagents, b.thread(thread, t)) {
			r.Subagents = append(r.Subagents, reference{b.threads[thread].ID})
		}
	}
	if r.Content != nil || r.Subagents != nil {
		s.Observation = cmp.Or(s.Observation, &observation{})
		s.Observation.Results = append(s.Observation.Results, r)
	}
}

// masked masks each string by itself, since to mask the text of JSON could break it.
func masked(v any) any {
	switch v := v.(type) {
	case string:
		return secret.Mask(v)
	case []any:
		for i := range v {
			v[i] = masked(v[i])
		}
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, value := range v {
			// A name can be what marks its value as a credential.
			if text, ok := value.(string); ok && strings.HasPrefix(secret.Mask(key+"="+text), key+"=[credential]") {
				value = "[credential]"
			}
			out[secret.Mask(key)] = masked(value)
		}
		return out
	}
	return v
}

// totalsOf gives the trial's own figures, and leaves out those that are not known.
func totalsOf(known map[string]float64, steps int) *totals {
	figure := func(metric string) *int64 {
		if v, ok := known[metric]; ok {
			return new(int64(v))
		}
		return nil
	}
	t := &totals{Completion: figure(experiment.MetricTokensOut), Cached: figure(experiment.MetricCacheRead), Steps: steps}
	if all := figure(experiment.MetricTokens); all != nil && t.Completion != nil {
		t.Prompt = new(*all - *t.Completion)
	}
	if written := figure(experiment.MetricCacheCreation); written != nil {
		t.Extra = map[string]int64{"total_cache_creation_input_tokens": *written}
	}
	if cost, ok := known[experiment.MetricCost]; ok {
		t.Cost = &cost
	}
	return t
}
