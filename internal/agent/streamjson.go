package agent

import (
	"bytes"
	"cmp"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/capped"
)

const (
	maxLine    = 8 << 20 // a longer line is passed over
	maxPending = 1 << 12
)

// streamJSON reads Claude Code's stream-json, which the built-in agent prints too.
type streamJSON struct {
	mu      sync.Mutex
	line    []byte
	tooLong bool
	since   time.Time
	pending map[string]bool // the tool calls, hooks and background tasks in progress
	result  bool            // the last that the agent said was its result
	outcome Outcome
}

func newStreamJSON() Transcript { return &streamJSON{since: time.Now(), pending: map[string]bool{}} }

func (s *streamJSON) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.since = time.Now()
	for piece := range bytes.Lines(data) {
		if s.tooLong = s.tooLong || len(s.line)+len(piece) > maxLine; s.tooLong {
			s.line = nil
		} else {
			s.line = append(s.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			s.endLine()
		}
	}
	return len(data), nil
}

func (s *streamJSON) endLine() {
	if gjson.ValidBytes(s.line) {
		s.event(gjson.ParseBytes(s.line))
	}
	s.line, s.tooLong = s.line[:0], false
}

func (s *streamJSON) begin(id string) {
	if len(s.pending) < maxPending {
		s.pending[id[:min(len(id), 256)]] = true
	}
}

func (s *streamJSON) event(e gjson.Result) {
	switch e.Get("type").Str {
	case "assistant", "user":
		own := e.Get("parent_tool_use_id").Str == ""
		s.result = s.result && !own
		for _, block := range e.Get("message.content").Array() {
			switch block.Get("type").Str {
			case "tool_use":
				s.begin(block.Get("id").Str)
			case "tool_result":
				delete(s.pending, block.Get("tool_use_id").Str)
			}
		}
	case "system":
		switch e.Get("subtype").Str {
		case "hook_started":
			s.begin("hook " + e.Get("hook_id").Str)
		case "hook_response":
			delete(s.pending, "hook "+e.Get("hook_id").Str)
		case "task_started":
			s.begin("task " + e.Get("task_id").Str)
		case "task_notification":
			delete(s.pending, "task "+e.Get("task_id").Str)
		}
	case "result":
		s.result, s.outcome = true, readResult(e)
	}
}

// readResult looks past subtype, which says "success" even when the API failed.
func readResult(e gjson.Result) Outcome {
	text := capped.NewBuffer(MaxAnswer/2, MaxAnswer/2, nil)
	_, _ = text.Write([]byte(e.Get("result").Str))
	if !e.Get("is_error").Bool() {
		return Outcome{Answer: text.Text(), Cut: text.Cut()}
	}
	reason := e.Get("terminal_reason").Str
	o := Outcome{Claim: OwnFailure, Trouble: cmp.Or(text.Text(), e.Get("errors.0").Str, reason, e.Get("subtype").Str)}
	switch {
	case reason == "prompt_too_long" || reason == "blocking_limit":
		o.Claim = ContextOverflow
	case reason == "api_error" || e.Get("api_error_status").Int() != 0 || e.Get("subtype").Str == "success":
		o.Claim = APIFailure
	}
	return o
}

func (s *streamJSON) Progress() Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Progress{Working: len(s.pending) > 0, Done: s.result && len(s.pending) == 0, Since: s.since}
}

func (s *streamJSON) Outcome() Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLine()
	return s.outcome
}
