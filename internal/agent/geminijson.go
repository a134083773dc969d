package agent

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// geminiJSON follows Gemini CLI's stream-json. It leaves out hooks and what sub-agents do.
type geminiJSON struct {
	pending pending
	acted   bool // the model has said or done something
	done    bool
	last    answer
	warning string // the latest since the model last acted
	claim   Claim
	trouble string
}

func newGeminiJSON() Transcript { return readLines(&geminiJSON{pending: pending{}}) }

func (g *geminiJSON) event(e gjson.Result) {
	switch e.Get("type").Str {
	case "message":
		if e.Get("role").Str == "assistant" {
			g.acted, g.warning = true, ""
			g.last.add(e.Get("content").Str)
		}
	case "tool_use":
		g.acted, g.warning = true, ""
		g.pending.begin(e.Get("tool_id").Str)
	case "tool_result":
		g.last = answer{}
		id := e.Get("tool_id").Str
		if g.pending.end(id); e.Get("error.type").Str == "stop_execution" {
			tool, _, _ := strings.Cut(id, "__")
			g.claim, g.trouble = Refused, refusal(tool, e.Get("error.message").Str)
		}
	case "error":
		// A hook has sent it back to work, so what follows is another message.
		if g.warning = clip(e.Get("message").Str); strings.HasPrefix(g.warning, "Agent execution blocked") {
			g.last = answer{}
		}
	case "result":
		g.done = true
		g.judge(e)
	}
}

func (g *geminiJSON) judge(e gjson.Result) {
	message := clip(e.Get("error.message").Str)
	switch failed := e.Get("status").Str != "success"; {
	case failed && strings.Contains(message, "exceeds the maximum number of tokens"):
		g.claim, g.trouble = ContextOverflow, message
	case failed && strings.HasPrefix(message, "[API Error") && !strings.HasPrefix(e.Get("error.type").Str, "Fatal"):
		g.claim, g.trouble = APIFailure, message
	case strings.HasPrefix(g.warning, "Loop detected"):
		g.claim, g.trouble = Looped, g.warning
	case failed:
		g.claim, g.trouble = OwnFailure, cmp.Or(message, g.warning)
	case !g.acted && e.Get("stats.total_tokens").Int() == 0:
		g.claim, g.trouble = NeverAsked, g.warning
	}
}

func (g *geminiJSON) progress() Progress {
	return Progress{Working: !g.done && len(g.pending) > 0, Done: g.done}
}

func (g *geminiJSON) outcome() Outcome { return g.last.result(g.done, g.claim, g.trouble) }
