// Package scripted is a model that follows a script. It speaks the providers' protocols, so real agents run against
// it and execute its tool calls. Each reply is chosen from the conversation that asks for it, never from the order
// of arrival, so that trials and sub-agents can interleave freely.
package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/wire"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A Script is the content of a model.yaml.
type Script struct {
	yamlfile.Versioned
	Rules []Rule `json:"rules,omitempty" doc:"The rules, of which the first that matches a request gives the reply."`
}

// A Rule scripts the conversations that match it.
type Rule struct {
	When  When   `json:"when,omitempty" doc:"What a request must satisfy; without it, every request matches."`
	Steps []Step `json:"steps,omitempty" doc:"One reply for each turn of the conversation; past the end, the last is repeated."`
}

// When holds a rule's conditions, all of which must hold.
type When struct {
	Contains []string `json:"contains,omitempty" doc:"Texts that must all be in the system prompt or the messages, outside tool results."`
	Lacks    []string `json:"lacks,omitempty" doc:"Texts of which none may be in the system prompt or the messages, outside tool results."`
	Results  []string `json:"results,omitempty" doc:"Texts that must each be in some tool result so far."`
	Offers   []string `json:"offers,omitempty" doc:"Tools that the request must offer, by name; * stands for any text."`
	Model    string   `json:"model,omitempty" doc:"The model that the request must name; * stands for any text."`
	Protocol string   `json:"protocol,omitempty" doc:"The protocol that the request must use: anthropic, openai, openai-responses or gemini."`
	Side     bool     `json:"side,omitempty" doc:"Match side calls, such as for a title, and nothing else. Other rules never match one."`
}

// A Step is one reply.
type Step struct {
	Say   string   `json:"say,omitempty" doc:"The reply's text, in which {{result}} stands for the last tool result."`
	Call  []Call   `json:"call,omitempty" doc:"The tools that the reply calls."`
	Model string   `json:"model,omitempty" doc:"The model that the reply claims to come from; by default the one requested."`
	Usage *Usage   `json:"usage,omitempty" doc:"The tokens to report; by default a quarter of the bytes each way."`
	Delay string   `json:"delay,omitempty" doc:"How long to stay silent before answering, such as 2s."`
	Error *Failure `json:"error,omitempty" doc:"A way to fail in place of the reply."`
}

// A Call asks the agent to run a tool.
type Call struct {
	Tool  string `json:"tool,omitempty" doc:"The tool's name, as the agent knows it."`
	Input any    `json:"input,omitempty" doc:"The tool's arguments: a mapping, or a text for a tool that takes one, such as Codex's exec."`
}

// Usage is what a step claims to have cost.
type Usage struct {
	Input          int64 `json:"input,omitempty" doc:"Fresh input tokens."`
	Output         int64 `json:"output,omitempty" doc:"Output tokens."`
	CacheWrite     int64 `json:"cache_write,omitempty" doc:"Input tokens written to the cache."`
	CacheRead      int64 `json:"cache_read,omitempty" doc:"Input tokens read from the cache."`
	CacheWriteHour int64 `json:"cache_write_1h,omitempty" doc:"The part of cache_write that is kept for an hour, in Anthropic's protocol."`
	Omit           bool  `json:"omit,omitempty" doc:"Report no usage at all, as some servers do."`
}

// A Failure makes a step misbehave as providers do.
type Failure struct {
	Status     int      `json:"status,omitempty" doc:"The HTTP status, from 400 to 599; by default 500."`
	Message    string   `json:"message,omitempty" doc:"The error's message."`
	RetryAfter *float64 `json:"retry_after,omitempty" doc:"Seconds to give as Retry-After."`
	Times      int      `json:"times,omitempty" doc:"Fail only this many requests, counted over all conversations; by default, every one."`
	Midway     string   `json:"midway,omitempty" doc:"Begin with status 200, then break: cut (the connection), event (an error event) or garble (broken JSON)."`
}

// The values of Failure.Midway.
const (
	cut    = "cut"
	event  = "event"
	garble = "garble"
)

// A step is a Step made ready to serve.
type step struct {
	Step
	calls  []wire.ToolCall
	delay  time.Duration
	failed int // guarded by Model.mu
}

type rule struct {
	when  When
	steps []*step
}

func compile(s Script) ([]rule, error) {
	if len(s.Rules) == 0 {
		return nil, hint.With(errors.New("the script has no rules"), "the smallest script is rules: [{steps: [{say: hello}]}]")
	}
	rules := make([]rule, len(s.Rules))
	for i, r := range s.Rules {
		if err := r.check(); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		rules[i].when = r.When
		for j, written := range r.Steps {
			ready, err := written.compile()
			if err != nil {
				return nil, fmt.Errorf("rule %d, step %d: %w", i+1, j+1, err)
			}
			rules[i].steps = append(rules[i].steps, ready)
		}
	}
	return rules, nil
}

func (r Rule) check() error {
	w := r.When
	if _, ok := wire.Lookup(w.Protocol); !ok && w.Protocol != "" {
		return hint.With(fmt.Errorf("unknown protocol %q", w.Protocol), "%s", hint.Choices(w.Protocol, wire.Names()))
	}
	if slices.Contains(slices.Concat(w.Contains, w.Lacks, w.Results, w.Offers), "") {
		return hint.With(errors.New("a condition is an empty text"), "give the text to look for, or remove the condition")
	}
	if len(r.Steps) == 0 {
		return hint.With(errors.New("it has no steps"), "add one, such as steps: [{say: done}]")
	}
	return nil
}

func (s Step) compile() (*step, error) {
	ready := &step{Step: s}
	if s.Say == "" && len(s.Call) == 0 && (s.Error == nil || s.Error.Times > 0) {
		return nil, hint.With(errors.New("it has no reply"), "give it say or call; only an error without times needs neither")
	}
	for _, c := range s.Call {
		if c.Tool == "" {
			return nil, hint.With(errors.New("a call names no tool"), "write it as {tool: Bash, input: {command: ls}}")
		}
		input, err := json.Marshal(c.Input)
		if err != nil {
			return nil, fmt.Errorf("the input of %s cannot be written as JSON: %w", c.Tool, err)
		}
		if string(input) == "null" {
			input = []byte("{}")
		} else if input[0] != '{' && input[0] != '"' {
			return nil, hint.With(fmt.Errorf("the input of %s is neither a mapping nor a text", c.Tool), "write it as input: {command: ls}")
		}
		ready.calls = append(ready.calls, wire.ToolCall{Name: c.Tool, Input: input})
	}
	if s.Delay != "" {
		var err error
		if ready.delay, err = time.ParseDuration(s.Delay); err != nil || ready.delay < 0 {
			return nil, hint.With(fmt.Errorf("delay %q is not a duration", s.Delay), "write it as 500ms, 2s or 1m")
		}
	}
	if u := s.Usage; u != nil && min(u.Input, u.Output, u.CacheWrite, u.CacheRead, u.CacheWriteHour) < 0 {
		return nil, errors.New("a count of tokens is negative")
	}
	if u := s.Usage; u != nil && u.CacheWriteHour > u.CacheWrite {
		return nil, errors.New("cache_write_1h is a part of cache_write, so make cache_write at least as large")
	}
	return ready, s.Error.check()
}

func (f *Failure) check() error {
	ways := []string{cut, event, garble}
	switch {
	case f == nil:
		return nil
	case f.Status != 0 && (f.Status < 400 || f.Status > 599):
		return hint.With(fmt.Errorf("status %d is not an error", f.Status), "use one from 400 to 599, or midway for a reply that breaks")
	case f.Times < 0 || f.RetryAfter != nil && *f.RetryAfter < 0:
		return errors.New("times and retry_after cannot be negative")
	case f.Midway != "" && !slices.Contains(ways, f.Midway):
		return hint.With(fmt.Errorf("unknown midway %q", f.Midway), "%s", hint.Choices(f.Midway, ways))
	}
	return nil
}
