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
	mu       sync.Mutex
	line     []byte
	tooLong  bool
	since    time.Time
	pending  map[string]bool // the tool calls, hooks and sub-agents in progress
	commands map[string]bool // those in the background, such as a server, which may never end
	result   bool            // the last that the agent said was its result
	tools    []string
	outcome  Outcome
}

func newStreamJSON() Transcript {
	return &streamJSON{since: time.Now(), pending: map[string]bool{}, commands: map[string]bool{}}
}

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

func begin(set map[string]bool, id string) {
	if len(set) < maxPending {
		set[id[:min(len(id), 256)]] = true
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
				begin(s.pending, block.Get("id").Str)
			case "tool_result":
				delete(s.pending, block.Get("tool_use_id").Str)
			}
		}
	case "system":
		switch e.Get("subtype").Str {
		case "init":
			s.tools = nil
			for _, name := range e.Get("tools").Array() {
				s.tools = append(s.tools, name.Str)
			}
		case "hook_started":
			begin(s.pending, "hook "+e.Get("hook_id").Str)
		case "hook_response":
			delete(s.pending, "hook "+e.Get("hook_id").Str)
		case "task_started":
			if id := e.Get("task_id").Str; e.Get("task_type").Str == "local_bash" {
				begin(s.commands, id)
			} else {
				begin(s.pending, "task "+id)
			}
		case "task_notification":
			delete(s.pending, "task "+e.Get("task_id").Str)
			delete(s.commands, e.Get("task_id").Str)
		}
	case "result":
		s.result, s.outcome = true, readResult(e)
	}
}

// readResult looks past subtype, which says "success" even when the API failed.
func readResult(e gjson.Result) Outcome {
	text := capped.NewBuffer(MaxAnswer/2, MaxAnswer/2, nil)
	_, _ = text.Write([]byte(e.Get("result").Str))
	if turns := e.Get("num_turns"); !e.Get("is_error").Bool() {
		o := Outcome{Answer: text.Text(), Cut: text.Cut(), Given: true}
		if turns.Exists() && turns.Int() == 0 {
			o.Claim, o.Trouble = NeverAsked, o.Answer
		}
		return o
	}
	reason := e.Get("terminal_reason").Str
	o := Outcome{Given: true, Claim: OwnFailure, Trouble: cmp.Or(text.Text(), e.Get("errors.0").Str, reason, e.Get("subtype").Str)}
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
	return Progress{Working: len(s.pending) > 0, Done: s.result && len(s.pending) == 0, MayResume: len(s.commands) > 0, Since: s.since}
}

func (s *streamJSON) Outcome() Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLine()
	s.outcome.Tools = s.tools
	return s.outcome
}
