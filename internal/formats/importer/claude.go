package importer

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/wire"
)

// A claude reads Claude Code's sessions and its stream-json. Both have a line for each block of a reply, and repeat its
// usage on each.
type claude struct {
	*dialogue
	seen    map[string]string // the thread of each line, by its uuid
	owners  map[string]string // the thread of each reply, by its key
	last    map[string]claudeReply
	final   map[int]bool    // the replies whose usage is that of their end, and not of their start
	owed    map[string]bool // the threads whose last reply is to have a call, and has none yet
	total   *wire.Usage     // its own count, if nothing has been asked since
	cost    float64
	spawns  []string         // the calls that start a sub-agent
	used    map[string]int64 // by those, how many tools it says that the sub-agent called
	main    bool             // a line of the main conversation has been read
	summary bool             // some part was compacted
}

type claudeReply struct {
	key string
	at  int
}

func newClaude() *claude {
	return &claude{
		dialogue: newDialogue("claude-code"), seen: map[string]string{}, owners: map[string]string{}, last: map[string]claudeReply{},
		final: map[int]bool{}, owed: map[string]bool{}, used: map[string]int64{},
	}
}

func isClaudeLine(e gjson.Result) bool {
	return e.Get("isSidechain").Exists() || e.Get("sessionId").Str != "" && e.Get("type").Str != ""
}

func isClaudeSession(in *input) bool { return in.opening(isClaudeLine).Exists() }

var claudeFamily = &family{
	identify: func(in *input) (id, parent string) {
		e := in.opening(func(e gjson.Result) bool { return isClaudeLine(e) && e.Get("sessionId").Str != "" })
		if name := stem(in.path, false); e.Exists() && strings.HasPrefix(name, "agent-") {
			if agent := in.opening(func(e gjson.Result) bool { return e.Get("isSidechain").Exists() }); agent.Get("isSidechain").Bool() {
				return cmp.Or(agent.Get("agentId").Str, strings.TrimPrefix(name, "agent-")), e.Get("sessionId").Str
			}
		} else if e.Exists() && len(name) == 36 && strings.Count(name, "-") == 4 {
			return name, "" // one that was resumed may start with the lines of another
		}
		return e.Get("sessionId").Str, ""
	},
	home: func(in *input) (string, []string) {
		dir := in.up(0)
		if project, _, below := strings.Cut(dir+"/", "/subagents/"); below && strings.HasPrefix(filepath.Base(in.path), "agent-") {
			dir = filepath.Dir(project)
		}
		return dir, []string{"*.jsonl", "*/subagents/agent-*.jsonl", "*/subagents/*/*/agent-*.jsonl"}
	},
}

func readClaudeSession(in *input, yield func(*Trial) error) error {
	c := newClaude()
	var total *wire.Usage
	unread, err := claudeFamily.read(in, c.dialogue, func(file *input, thread string) (loss, error) {
		if meta := file.beside(stem(file.path, false) + ".meta.json"); meta != nil && thread != "" {
			c.spawned(thread, meta.object().Get("agentType").Str, meta.object().Get("toolUseId").Str)
		}
		lost, err := file.lines(func(e gjson.Result) {
			c.vet(file, claudeTypes, e)
			c.sessionLine(e, thread)
		})
		if thread == "" {
			total = c.total
		}
		if c.owed[thread] || thread == "" && total == nil && c.midway("") {
			lost = cmp.Or(lost, file.unfinished())
		}
		return lost, err
	})
	if !unread {
		return err
	}
	if len(c.Threads) == 0 && slices.ContainsFunc(c.spawns, func(id string) bool { return !c.called(id).Failed }) {
		loss("no file of a sub-agent is with " + in.path).mark(c.Trial)
	}
	if c.total = total; c.summary && total == nil {
		c.warn("the conversation was compacted, and the file does not have the tokens which that took")
	}
	c.count()
	return c.finish(yield)
}

func (c *claude) sessionLine(e gjson.Result, thread string) {
	// Early versions keep sub-agents in the session's own file, each as a chain of lines.
	if thread == "" && e.Get("isSidechain").Bool() && c.main {
		thread = cmp.Or(e.Get("agentId").Str, c.seen[e.Get("parentUuid").Str], e.Get("uuid").Str)
		c.spawned(thread, "", "")
	}
	c.main = c.main || e.Get("isSidechain").Type == gjson.False
	c.version(e.Get("version").Str)
	if e.Get("type").Str == "cost-state" {
		c.total, c.cost = claudeTotal(e), e.Get("totalCostUSD").Num
	}
	c.line(e, thread)
}

// line reads what the two forms share.
func (c *claude) line(e gjson.Result, thread string) {
	if uuid := e.Get("uuid").Str; uuid != "" {
		if _, again := c.seen[uuid]; again {
			return
		}
		c.seen[uuid] = thread
	}
	switch e.Get("type").Str {
	case "assistant":
		c.assistant(e, thread)
	case "user":
		c.user(e, thread)
	case "system":
		c.summary = c.summary || e.Get("subtype").Str == "compact_boundary"
	}
}

func (c *claude) user(e gjson.Result, thread string) {
	content := e.Get("message.content")
	for _, block := range content.Get(`#(type=="tool_result")#`).Array() {
		id := block.Get("tool_use_id").Str
		c.result(id, wording(block.Get("content")), block.Get("is_error").Bool())
		if !slices.Contains(c.spawns, id) {
			continue
		}
		c.spawned(e.Get("toolUseResult.agentId").Str, gjson.GetBytes(c.called(id).Input, "subagent_type").Str, id)
		if n, ok := count(e.Get("tool_use_result.totalToolUseCount")); ok {
			c.used[id] = n
		}
	}
	// What the agent or the editor adds is no part of the prompt, by which trials pair up.
	own, said := e.Get("isMeta").Bool() || e.Get("isSynthetic").Bool() || e.Get("isCompactSummary").Bool(), map[bool]string{}
	for _, block := range content.Array() {
		text := cmp.Or(block.Str, block.Get("text").Str)
		added := own || hasPrefix(text, "<local-command-", "<system-reminder>", "<ide_")
		said[added] = joined(said[added], text)
	}
	c.say(evidence.System, thread, timeOf(e.Get("timestamp")), said[true])
	c.say(evidence.User, thread, timeOf(e.Get("timestamp")), said[false])
}

func (c *claude) assistant(e gjson.Result, thread string) {
	m := e.Get("message")
	if m.Get("model").Str == "<synthetic>" { // its own words
		if text := wording(m.Get("content")); thread == "" && (e.Get("isApiErrorMessage").Bool() || e.Get("error").Exists()) {
			c.stop(cmp.Or(text, "an error of the provider's"))
		}
		return
	}
	usage := tokens(m.Get("usage"), "input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
	key := cmp.Or(m.Get("id").Str, e.Get("uuid").Str) + e.Get("requestId").Str + e.Get("requestRef").Str
	if owner, known := c.owners[key]; known && owner != thread && key != "" {
		return // a fork starts with a copy of its parent's conversation
	}
	if last := c.last[thread]; last.key != key || key == "" {
		c.last[thread] = claudeReply{key, c.reply(thread, timeOf(e.Get("timestamp")), m.Get("model").Str)}
	}
	at := c.last[thread].at
	reply := &c.Messages[at]
	if c.owners[key], c.total = thread, nil; usage != nil && (reply.Usage == nil || usage.Output >= reply.Usage.Output) {
		reply.Usage = usage
	}
	if c.final[at] = c.final[at] || m.Get("stop_reason").Str != ""; thread == "" {
		c.stop("")
	}
	if content := m.Get("content"); !content.IsArray() {
		reply.Text = joined(reply.Text, content.Str)
	}
	for _, block := range m.Get("content").Array() {
		switch id, name := block.Get("id").Str, block.Get("name").Str; block.Get("type").Str {
		case "text":
			reply.Text = joined(reply.Text, block.Get("text").Str)
		case "thinking":
			reply.Reasoning = joined(reply.Reasoning, block.Get("thinking").Str)
		case "tool_use":
			if c.call(at, id, name, block.Get("input").Raw); name == "Agent" || name == "Task" {
				c.spawns = append(c.spawns, id)
			}
		}
	}
	c.owed[thread] = m.Get("stop_reason").Str == "tool_use" && len(reply.Calls) == 0
}

func claudeTotal(e gjson.Result) *wire.Usage {
	var total wire.Usage
	for _, model := range e.Get("modelUsage").Map() {
		if u := tokens(model, "inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"); u != nil {
			total = total.Plus(*u)
		}
	}
	if total.Total() == 0 {
		return nil
	}
	return &total
}

// count settles the usage. Its own total has the side calls too.
func (c *claude) count() {
	var shown wire.Usage
	metered, early := !c.Cut, false
	for i, m := range c.Messages {
		if m.Turn == 0 {
			continue
		}
		if metered = metered && m.Usage != nil; m.Usage != nil {
			shown = shown.Plus(*m.Usage)
		}
		if m.Usage != nil && !c.final[i] {
			early, c.Messages[i].Usage = true, nil
		}
	}
	switch total := c.total; {
	case total != nil && total.Total() >= shown.Total():
		if c.Usage = total; c.cost > 0 {
			c.Metrics[experiment.MetricAgentCost] = c.cost
		}
		if len(c.spawns) == 0 && !c.Cut && total.Total()-total.Output > shown.Total()-shown.Output {
			c.warn("the agent's count of tokens has requests that the file does not show: side calls, or the earlier turns of a resumed session")
		}
	case early && metered:
		c.Usage = &shown
		c.lacks("the file has the output of some replies only as it stood at their start, so the tokens out are unknown", experiment.MetricTokens, experiment.MetricTokensOut)
	}
}
