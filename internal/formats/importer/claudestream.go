package importer

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/wire"
)

func isClaudeStream(in *input) bool {
	return in.opening(func(e gjson.Result) bool {
		kind := e.Get("type").Str
		return kind == "system" && e.Get("subtype").Str != "" && e.Get("session_id").Exists() || kind == "assistant" && e.Get("parent_tool_use_id").Exists()
	}).Exists() && !isClaudeSession(in)
}

type claudeStream struct {
	*claude
	ended bool
	own   wire.Usage // of the results, which leave out sub-agents
}

var readClaudeStream = readStream(claudeTypes, func(e gjson.Result) string { return e.Get("session_id").Str }, func() stream { return &claudeStream{claude: newClaude()} })

func (c *claudeStream) event(e gjson.Result) {
	thread := e.Get("parent_tool_use_id").Str
	if spawn := c.called(thread); spawn != nil && thread != "" {
		c.spawned(thread, gjson.GetBytes(spawn.Input, "subagent_type").Str, thread)
	}
	switch c.line(e, thread); e.Get("type").Str {
	case "assistant":
		c.ended = false
	case "system":
		if c.version(e.Get("claude_code_version").Str); e.Get("subtype").Str == "init" {
			c.Model = cmp.Or(c.Model, e.Get("model").Str)
		} else if n, ok := count(e.Get("usage.tool_uses")); ok && e.Get("subtype").Str == "task_notification" {
			c.used[e.Get("tool_use_id").Str] = n
		}
	case "result":
		c.ended, c.total, c.cost = true, claudeTotal(e), e.Get("total_cost_usd").Num
		if u := tokens(e.Get("usage"), "input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"); u != nil {
			c.own = c.own.Plus(*u)
		}
		if e.Get("subtype").Str == "error_max_turns" {
			c.Reason = evidence.ReasonTurnLimit
		} else if e.Get("is_error").Bool() && e.Get("subtype").Str == "success" {
			c.stop(cmp.Or(e.Get("result").Str, "an error of the provider's"))
		}
	}
}

func (c *claudeStream) end() (*dialogue, bool) {
	c.Cut = c.Cut || !c.ended
	shown := map[string]int64{}
	for _, m := range c.Messages {
		shown[m.Thread] += int64(len(m.Calls))
	}
	delegated := len(c.Threads) > 0
	for _, id := range c.spawns {
		if c.called(id).Failed {
			continue
		}
		if n, said := c.used[id]; !said || n != shown[id] {
			c.Unknown = append(c.Unknown, experiment.MetricToolCalls)
		}
		delegated = true
	}
	switch untotalled := c.ended && c.total == nil; {
	case untotalled && delegated:
		c.Unknown = append(c.Unknown, tokenMetrics...)
	case untotalled && c.own.Total() > 0:
		c.total = &c.own
	}
	if c.count(); delegated {
		c.lacks("sub-agents ran, and stream-json leaves out some of their replies, so the turns are unknown; the session's own files have them", experiment.MetricTurns)
	}
	return c.dialogue, c.ended
}
