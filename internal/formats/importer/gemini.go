package importer

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

func isGeminiSession(in *input) bool {
	head := in.object()
	return head.Get("sessionId").Str != "" && head.Get("projectHash").Exists()
}

func isGeminiSubagent(in *input) bool { return in.object().Get("kind").Str == "subagent" }

// A sub-agent's file is in a folder that is named after the session which started it.
var geminiFamily = &family{
	identify: func(in *input) (id, parent string) {
		if !isGeminiSession(in) {
			return "", ""
		}
		if isGeminiSubagent(in) {
			parent = filepath.Base(in.up(0))
		}
		return in.object().Get("sessionId").Str, parent
	},
	home: func(in *input) (string, []string) {
		patterns := []string{"*.json*", "????????-????-*/*.json*"}
		if isGeminiSubagent(in) {
			return in.up(1), patterns
		}
		return in.up(0), patterns
	},
}

// geminiMessages returns each message in its last form. A file of lines has it again after each change.
func geminiMessages(in *input) (messages []gjson.Result, lost loss, err error) {
	if in.object().Get("messages").Exists() {
		doc, lost, err := in.document()
		return doc.Get("messages").Array(), lost, err
	}
	places := map[string]int{}
	lost, err = in.lines(func(e gjson.Result) {
		for _, m := range append(e.Get("$set.messages").Array(), e) {
			id := m.Get("id").Str
			switch at, known := places[id]; {
			case id == "":
			case m.Raw != e.Raw && (known || m.Get("type").Str == "gemini" && !m.Get("tokens").Exists()): // the history as it was rewritten
			case known:
				messages[at] = m
			default:
				places[id], messages = len(messages), append(messages, m)
			}
		}
	})
	return messages, lost, err
}

func readGeminiSession(in *input, yield func(*Trial) error) error {
	d := newDialogue("gemini")
	unread, err := geminiFamily.read(in, d, func(file *input, thread string) (loss, error) {
		messages, lost, err := geminiMessages(file)
		for _, m := range messages {
			d.vet(file, geminiSessionTypes, m)
			d.geminiMessage(m, thread)
		}
		bare := false // a reply is written before its calls, and again with them
		if n := len(messages) - 1; n >= 0 && messages[n].Get("type").Str == "gemini" {
			bare = wording(messages[n].Get("content")) == "" && !messages[n].Get("toolCalls.0").Exists()
		}
		if bare || thread == "" && d.midway("") && !isGeminiSubagent(file) && d.Detail == "" {
			lost = cmp.Or(lost, file.unfinished())
		}
		return lost, err
	})
	if !unread {
		return err
	}
	return d.finish(yield)
}

func (d *dialogue) geminiMessage(m gjson.Result, thread string) {
	at, text := timeOf(m.Get("timestamp")), wording(m.Get("content"))
	switch kind := m.Get("type").Str; {
	case kind == "user":
		d.say(evidence.User, thread, at, text)
	case kind == "error" && thread == "" && strings.Contains(text, "API Error"):
		d.stop(text)
	case kind == "gemini":
		i := d.reply(thread, at, m.Get("model").Str)
		reply := &d.Messages[i]
		if reply.Text, reply.Reasoning = text, wording(m.Get("thoughts.#.description")); thread == "" {
			d.stop("")
		}
		if reply.Usage = fresh(tokens(m.Get("tokens"), "input", "output", "none", "cached")); reply.Usage != nil {
			thoughts, _ := count(m.Get("tokens.thoughts"))
			tool, _ := count(m.Get("tokens.tool"))
			reply.Usage.Input, reply.Usage.Output = reply.Usage.Input+tool, reply.Usage.Output+thoughts
		}
		for _, c := range m.Get("toolCalls").Array() {
			id, name, response := c.Get("id").Str, c.Get("name").Str, c.Get("result.0.functionResponse.response")
			if d.call(i, id, name, c.Get("args").Raw); c.Get("result.0").Exists() {
				d.result(id, cmp.Or(response.Get("output").Str, response.Get("error").Str, response.Raw), c.Get("status").Str != "success")
			}
			if agent := c.Get("agentId").Str; agent != "" || geminiDelegates(name) && c.Get("status").Str == "success" {
				d.spawned(cmp.Or(agent, id), cmp.Or(c.Get("args.agent_name").Str, name), id)
			}
		}
	}
}

func geminiDelegates(tool string) bool {
	return tool == "invoke_agent" || tool == "delegate_to_agent" || tool == "codebase_investigator" || tool == "generalist" || tool == "cli_help"
}

func isGeminiStream(in *input) bool {
	return in.opening(func(e gjson.Result) bool { return e.Get("type").Str == "init" && e.Get("session_id").Exists() }).Exists()
}

// A geminiStream follows Gemini CLI's stream-json, in which a reply is all that comes before a tool's result.
type geminiStream struct {
	*dialogue
	open             int
	ended, delegated bool
}

var readGeminiStream = readStream(geminiStreamTypes, func(e gjson.Result) string { return e.Get("session_id").Str }, func() stream { return &geminiStream{dialogue: newDialogue("gemini"), open: -1} })

func (g *geminiStream) event(e gjson.Result) {
	at, kind := timeOf(e.Get("timestamp")), e.Get("type").Str
	if (kind == "tool_use" || kind == "message" && e.Get("role").Str == "assistant") && g.open < 0 {
		g.open = g.reply("", at, "")
	}
	switch kind {
	case "init":
		g.Model, g.ended, g.open = e.Get("model").Str, false, -1
	case "message":
		if e.Get("role").Str == "assistant" {
			g.Messages[g.open].Text += e.Get("content").Str
		} else {
			g.open = -1
			g.say(evidence.User, "", at, e.Get("content").Str)
		}
	case "tool_use":
		g.call(g.open, e.Get("tool_id").Str, e.Get("tool_name").Str, e.Get("parameters").Raw)
		g.delegated = g.delegated || geminiDelegates(e.Get("tool_name").Str)
	case "tool_result":
		g.open = -1
		g.result(e.Get("tool_id").Str, cmp.Or(e.Get("output").Str, e.Get("error.message").Str), e.Get("status").Str != "success")
	case "result":
		g.close(e)
	}
}

// close reads the result, whose figures have the sub-agents too.
func (g *geminiStream) close(e gjson.Result) {
	if g.ended {
		return
	}
	stats, message := e.Get("stats"), e.Get("error.message").Str
	if g.Usage != nil {
		g.lacks("the session was resumed, and the file does not say what its parts add up to", tokenMetrics...)
	}
	if g.ended, g.Ended = true, timeOf(e.Get("timestamp")); e.Get("error.type").Str == "FatalTurnLimitedError" {
		g.Reason = evidence.ReasonTurnLimit
	} else if strings.Contains(message, "API Error") {
		g.stop(message)
	}
	if u := fresh(tokens(stats, "input_tokens", "output_tokens", "none", "cached")); u != nil && u.Total() > 0 {
		total, _ := count(stats.Get("total_tokens"))
		g.Usage, u.Output = u, max(u.Output, total-u.Input-u.CacheRead) // with the thoughts
		if !stats.Get("cached").Exists() {
			g.lacks("the file does not say how much of the input was cached", experiment.MetricTokensIn, experiment.MetricCacheRead)
		}
	}
	calls, _ := count(stats.Get("tool_calls"))
	if calls > int64(len(g.calls)) && g.Unknown == nil {
		g.Metrics[experiment.MetricToolCalls], g.delegated = float64(calls), true
	}
}

func (g *geminiStream) end() (*dialogue, bool) {
	if g.delegated {
		g.lacks("sub-agents ran, and stream-json leaves out their replies, so the turns are unknown; the session's own files have them",
			experiment.MetricTurns, experiment.MetricToolCalls)
	}
	if !g.ended {
		g.Usage = nil
	}
	return g.dialogue, g.ended
}
