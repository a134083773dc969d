package agent

import (
	"strings"

	"github.com/tidwall/gjson"
)

// codexJSON follows the events of codex exec. They leave out hooks and what sub-agents do.
type codexJSON struct {
	pending  pending
	started  bool // its first turn
	acted    bool // the model has said or done something
	done     bool
	last     answer
	problems []string
	claim    Claim
	trouble  string
}

func newCodexJSON() Transcript { return readLines(&codexJSON{pending: pending{}}) }

func (c *codexJSON) event(e gjson.Result) {
	switch item := e.Get("item"); e.Get("type").Str {
	case "turn.started":
		c.started, c.done, c.claim, c.trouble = true, false, NoTrouble, ""
	case "item.started":
		if item.Get("type").Str != "todo_list" { // which stays open for the whole turn
			c.pending.begin(item.Get("id").Str)
		}
	case "item.completed":
		c.pending.end(item.Get("id").Str)
		c.completed(item)
	case "turn.completed":
		if c.done = true; !c.acted && e.Get("usage.input_tokens").Int() == 0 {
			c.claim = NeverAsked
		}
	case "turn.failed":
		c.done, c.trouble = true, clip(e.Get("error.message").Str)
		// A turn survives whatever its tools do, so what ends one is the model's side.
		if c.claim = APIFailure; strings.Contains(c.trouble, "context window") {
			c.claim = ContextOverflow
		}
	}
}

func (c *codexJSON) completed(item gjson.Result) {
	switch message := item.Get("message").Str; item.Get("type").Str {
	case "error": // a warning
		if !c.started && !strings.Contains(message, "--dangerously-bypass-hook-trust") {
			c.problems = note(c.problems, clip(message))
		}
	case "agent_message":
		c.acted, c.last = true, answer{}
		c.last.add(item.Get("text").Str)
	default:
		c.acted = true
	}
}

// A command that is left running, such as a server, does not hold back the end of the turn.
func (c *codexJSON) progress() Progress {
	return Progress{Working: !c.done && len(c.pending) > 0, Done: c.done}
}

func (c *codexJSON) outcome() Outcome {
	o := c.last.result(c.done, c.claim, c.trouble)
	o.Problems = c.problems
	return o
}
