package importer

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/experiment"
)

func isCodexExec(in *input) bool {
	return in.opening(func(e gjson.Result) bool { return e.Get("type").Str == "thread.started" }).Exists()
}

// A codexExec follows codex exec --json, which tells what was done, and not what the model asked for or when.
type codexExec struct {
	*dialogue
	open             int
	ended, delegated bool
}

var readCodexExec = readStream(codexExecTypes, func(e gjson.Result) string { return e.Get("thread_id").Str }, func() stream { return &codexExec{dialogue: newDialogue("codex"), open: -1} })

func (c *codexExec) event(e gjson.Result) {
	switch e.Get("type").Str {
	case "turn.started":
		c.ended, c.Usage, c.open = false, nil, -1
	case "turn.completed":
		c.ended, c.Usage = true, codexUsage(e.Get("usage")) // a running total
		c.stop("")
	case "turn.failed":
		c.ended = true
		c.stop(cmp.Or(e.Get("error.message").Str, "its turn failed"))
	case "item.completed":
		c.item(e.Get("item"))
	}
}

func (c *codexExec) item(item gjson.Result) {
	kind := cmp.Or(item.Get("type").Str, item.Get("item_type").Str)
	if kind == "error" || kind == "" {
		return
	}
	if c.open < 0 {
		c.open = c.reply("", time.Time{}, "")
	}
	m, id := &c.Messages[c.open], item.Get("id").Str
	switch kind {
	case "agent_message", "assistant_message":
		m.Text = item.Get("text").Str
		return
	case "reasoning":
		m.Reasoning = joined(m.Reasoning, item.Get("text").Str)
		return
	case "mcp_tool_call":
		c.call(c.open, id, "mcp__"+item.Get("server").Str+"__"+item.Get("tool").Str, item.Get("arguments").Raw)
	default:
		input := map[string]json.RawMessage{}
		for _, key := range []string{"command", "changes", "query", "prompt", "items"} {
			if v := item.Get(key); v.Exists() && v.Type != gjson.Null {
				input[key] = json.RawMessage(v.Raw)
			}
		}
		text, _ := json.Marshal(input) // it was JSON
		c.call(c.open, id, cmp.Or(item.Get("tool").Str, kind), string(text))
	}
	c.result(id, cmp.Or(item.Get("aggregated_output").Str, wording(item.Get("result.content")), item.Get("error.message").Str), item.Get("status").Str == "failed")
	c.open, c.delegated = -1, c.delegated || kind == "collab_tool_call"
}

func (c *codexExec) end() (*dialogue, bool) {
	c.lacks("the file is from codex exec, which does not show the model's own replies and calls, so they are not counted; the rollout has them",
		experiment.MetricTurns, experiment.MetricToolCalls)
	if c.delegated {
		c.lacks("sub-agents ran, and codex exec leaves out their tokens", tokenMetrics...)
	}
	return c.dialogue, c.ended
}
