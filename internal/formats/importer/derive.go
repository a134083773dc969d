package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/wire"
)

// complete numbers the turns and calls, and fills in what the messages tell.
func (t *Trial) complete() {
	var turn, replies int
	var first, last time.Time
	var prompt, answer, model string
	for i := range t.Messages {
		m := &t.Messages[i]
		if !m.Time.IsZero() && (first.IsZero() || m.Time.Before(first)) {
			first = m.Time
		}
		if m.Time.After(last) {
			last = m.Time
		}
		if m.From == evidence.User && m.Thread == "" && turn == 0 && m.Text != "" {
			prompt = m.Text // agents put their own preambles before it
		}
		if m.From != evidence.Model {
			continue
		}
		if replies++; m.Turn == 0 {
			m.Calls = nil
			continue
		}
		turn++
		if m.Turn = turn; m.Thread == "" {
			answer, model = m.Text, cmp.Or(model, m.Model)
		}
		for n := range m.Calls {
			c := &m.Calls[n]
			if c.Key = evidence.CallKey(replies, n); len(c.Input) > 0 && !json.Valid(c.Input) {
				c.Input, _ = json.Marshal(string(c.Input)) // a string can always be
			}
		}
	}
	t.Prompt, t.Answer, t.Model = cmp.Or(t.Prompt, prompt), cmp.Or(t.Answer, answer), cmp.Or(t.Model, model)
	if t.Started = cmp.Or(t.Started, first); !t.Cut {
		t.Ended = cmp.Or(t.Ended, last)
	}
}

// taskOf names a task after its prompt.
func taskOf(prompt string) string {
	if prompt = strings.Join(strings.Fields(norm.NFC.String(prompt)), " "); prompt == "" {
		return ""
	}
	start := secret.Mask(fmt.Sprintf("%.1000s", prompt))
	words := strings.FieldsFunc(strings.ToLower(start), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.TrimPrefix(fmt.Sprintf("%.40s-%.6s", strings.Join(words[:min(len(words), 5)], "-"), evidence.Sum([]byte(prompt))), "-")
}

// measure returns the metrics that are known, the usage by model and the tools that were called.
func (t *Trial) measure() (metrics map[string]float64, byModel map[string]wire.Usage, tools []string) {
	metrics, byModel, tools = map[string]float64{}, map[string]wire.Usage{}, t.Tools
	var turns, calls int
	var sum wire.Usage
	metered := !t.Cut
	for _, m := range t.Messages {
		if m.Turn > 0 {
			turns, calls = turns+1, calls+len(m.Calls)
		}
		for _, c := range m.Calls {
			tools = append(tools, c.Tool)
		}
		if model := cmp.Or(m.Model, t.Model); m.Usage != nil {
			sum, byModel[model] = sum.Plus(*m.Usage), byModel[model].Plus(*m.Usage)
		} else if m.Turn > 0 {
			metered = false
		}
	}
	if turns > 0 && !t.Cut {
		metrics[experiment.MetricTurns], metrics[experiment.MetricToolCalls] = float64(turns), float64(calls)
	}
	if !t.Started.IsZero() && t.Ended.After(t.Started) {
		metrics[experiment.MetricWallSeconds] = t.Ended.Sub(t.Started).Seconds()
	}
	total := t.Usage
	if total == nil && metered && sum.Total() > 0 {
		total = &sum
	}
	if total != nil {
		for name, n := range map[string]int64{
			experiment.MetricTokensIn: total.Input, experiment.MetricTokensOut: total.Output, experiment.MetricTokens: total.Total(),
			experiment.MetricCacheCreation: total.CacheWrite, experiment.MetricCacheRead: total.CacheRead,
		} {
			metrics[name] = float64(n)
		}
	}
	for _, name := range t.Unknown {
		delete(metrics, name)
	}
	if _, known := metrics[experiment.MetricTokens]; !known {
		byModel = nil
	} else if *total != sum {
		byModel = map[string]wire.Usage{t.Model: *total}
	}
	maps.Copy(metrics, t.Metrics)
	return metrics, byModel, slices.Compact(slices.Sorted(slices.Values(tools)))
}

// events passes those of the messages, in their order whatever their times say, and then the others.
func (t *Trial) events(add func(evidence.Event)) {
	now := cmp.Or(t.Started, time.Unix(0, 0)) // an event must have a time
	start := now
	role := func(thread string) string {
		if thread == "" {
			return "main"
		}
		return t.Threads[thread].Role
	}
	begun, spawns, replies := map[string]bool{"": true}, map[string]evidence.Event{}, 0
	for _, m := range t.Messages {
		if m.Time.After(now) {
			now = m.Time
		}
		if thread := t.Threads[m.Thread]; !begun[m.Thread] {
			if spawn, ok := spawns[thread.Call]; ok && thread.Call != "" {
				add(evidence.Event{Time: now, Source: evidence.FromAgent, Type: evidence.EventHandoff, Role: spawn.Role, To: thread.Role, Call: spawn.Call, Thread: m.Thread})
			}
			begun[m.Thread] = true
		}
		if m.From != evidence.Model {
			continue
		}
		replies++
		e := evidence.Event{Time: now, Source: evidence.FromAgent, Role: role(m.Thread), Exchange: replies, Turn: m.Turn, Thread: m.Thread}
		reply := e
		if reply.Type, reply.Model, reply.Usage = evidence.EventTurn, m.Model, m.Usage; m.Turn == 0 {
			reply.Type = evidence.EventSideCall
		}
		add(reply)
		for _, c := range m.Calls {
			call := e
			call.Type, call.Tool, call.Input, call.Call = evidence.EventToolCall, c.Tool, c.Input, c.Key
			spawns[c.ID] = call
			if add(call); c.Result != nil {
				call.Type, call.Input, call.Failed = evidence.EventToolResult, nil, c.Failed
				add(call)
			}
		}
	}
	for _, e := range t.Events {
		e.Source, e.Time = evidence.FromAgent, cmp.Or(e.Time, start)
		add(e)
	}
}
