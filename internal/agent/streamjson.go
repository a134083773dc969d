package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// streamJSON follows Claude Code's stream-json, which the built-in agent prints too.
type streamJSON struct {
	pending  pending // the tool calls, hooks and sub-agents in progress
	commands pending // those in the background, such as a server, which may never end
	done     bool    // the last that the agent said was its result
	lastCall string  // the latest of its own to have ended
	start    Outcome // what its init event says
	hooks    []HookRun
	result   Outcome
	cost     float64 // so far, as of that result
}

func newStreamJSON() Transcript {
	return readLines(&streamJSON{pending: pending{}, commands: pending{}})
}

func (s *streamJSON) event(e gjson.Result) {
	switch e.Get("type").Str {
	case "assistant", "user":
		own := e.Get("parent_tool_use_id").Str == ""
		s.done = s.done && !own
		for _, block := range e.Get("message.content").Array() {
			switch block.Get("type").Str {
			case "tool_use":
				s.pending.begin(block.Get("id").Str)
			case "tool_result":
				id := block.Get("tool_use_id").Str
				if s.pending.end(id); own {
					s.lastCall = clip(id)
				}
			}
		}
	case "system":
		s.system(e)
	case "result":
		s.done, s.result, s.cost = true, readResult(e, s.lastCall), dollars(e.Get("total_cost_usd"))
	}
}

func (s *streamJSON) system(e gjson.Result) {
	switch e.Get("subtype").Str {
	case "init":
		s.start = readInit(e)
	case "hook_started":
		s.pending.begin("hook " + e.Get("hook_id").Str)
	case "hook_response":
		s.pending.end("hook " + e.Get("hook_id").Str)
		s.hooks = note(s.hooks, readHook(e))
	case "task_started":
		if id := e.Get("task_id").Str; e.Get("task_type").Str == "local_bash" {
			s.commands.begin(id)
		} else {
			s.pending.begin("task " + id)
		}
	case "task_notification":
		s.pending.end("task " + e.Get("task_id").Str)
		s.commands.end(e.Get("task_id").Str)
	}
}

func readInit(e gjson.Result) (o Outcome) {
	for _, name := range e.Get("tools").Array() {
		o.Tools = append(o.Tools, name.Str)
	}
	o.Loaded = map[Kind][]string{}
	for kind, path := range map[Kind]string{
		Skill: "skills", Subagent: "agents", Memory: "memory_paths.@values",
		Plugin: `plugins.#(source!="` + readsAgentsMD + `")#.name`, Server: `mcp_servers.#(status=="connected")#.name`,
	} {
		if key, _, _ := strings.Cut(path, "."); !e.Get(key).Exists() {
			continue // which is not to say that there are none
		}
		o.Loaded[kind] = []string{}
		for _, name := range e.Get(path).Array() {
			o.Loaded[kind] = note(o.Loaded[kind], clip(name.Str))
		}
	}
	for _, failure := range e.Get("plugin_errors").Array() {
		o.Problems = note(o.Problems, clip(cmp.Or(failure.Get("message").Str, failure.Raw)))
	}
	for _, server := range e.Get("mcp_servers").Array() {
		// One that is pending may yet be used.
		if status := server.Get("status").Str; status != "connected" && status != "pending" {
			o.Problems = note(o.Problems, clip("MCP server "+server.Get("name").Str+": "+status))
		}
	}
	return o
}

func readHook(e gjson.Result) HookRun {
	event, text := e.Get("hook_event").Str, strings.TrimSpace(e.Get("stdout").Str)
	switch {
	case strings.HasPrefix(text, "{") && json.Valid([]byte(text)):
		text = gjson.Get(text, "hookSpecificOutput.additionalContext").Str
	case e.Get("exit_code").Int() != 0 || !slices.Contains(speakingEvents, event):
		text = ""
	}
	run := HookRun{Event: clip(event), Output: clip(text)}
	code, said := e.Get("exit_code").Int(), strings.TrimSpace(e.Get("stderr").Str)
	if code == 0 || text != "" {
		return run
	}
	// Status 2 blocks, but it is also what an interpreter gives for a script that it cannot read. At the start of a
	// session nothing can be blocked, and nothing that the model did can be the cause.
	why := cannotRun().FindString(said)
	run.Broken = code == 126 || code == 127 || why != "" || event == "SessionStart" && e.Get("outcome").Str != "cancelled"
	if run.Broken || code != 2 {
		run.Failure = clip(strings.TrimSuffix(fmt.Sprintf("status %d: %s", code, cmp.Or(why, said[strings.LastIndexByte(said, '\n')+1:])), ": "))
	}
	return run
}

var cannotRun = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A\S*(sh|python[\d.]*): (\d+: )?(?i:cannot open|can't open) .*`)
})

// readResult looks past subtype, which says "success" even when the API failed.
func readResult(e gjson.Result, lastCall string) Outcome {
	var text answer
	text.add(e.Get("result").Str)
	o := text.given()
	if turns := e.Get("num_turns"); !e.Get("is_error").Bool() {
		if turns.Exists() && turns.Int() == 0 {
			o.Claim, o.Trouble = NeverAsked, o.Answer
		}
		// The model usually hears of a denial and goes on. Here it never got to.
		for _, denial := range e.Get("permission_denials").Array() {
			if e.Get("stop_reason").Str == "tool_use" && denial.Get("tool_use_id").Str == lastCall {
				o.Claim, o.Trouble = Refused, refusal(denial.Get("tool_name").Str, e.Get("terminal_reason").Str)
			}
		}
		return o
	}
	reason := e.Get("terminal_reason").Str
	o = Outcome{Given: true, Claim: OwnFailure, Trouble: cmp.Or(o.Answer, e.Get("errors.0").Str, reason, e.Get("subtype").Str)}
	switch {
	case reason == "prompt_too_long" || reason == "blocking_limit":
		o.Claim = ContextOverflow
	case reason == "api_error" || e.Get("api_error_status").Int() != 0 || e.Get("subtype").Str == "success":
		o.Claim = APIFailure
	}
	return o
}

// refusal words the trouble of an agent that is Refused.
func refusal(tool, why string) string {
	return clip(strings.TrimSuffix("the agent denied itself the tool "+tool+" and ended: "+why, ": "))
}

func (s *streamJSON) progress() Progress {
	return Progress{Working: len(s.pending) > 0, Done: s.done && len(s.pending) == 0, MayResume: len(s.commands) > 0}
}

func (s *streamJSON) outcome() Outcome {
	o := s.result
	o.Tools, o.Loaded, o.Problems, o.Hooks = s.start.Tools, s.start.Loaded, s.start.Problems, s.hooks
	if s.done {
		o.Cost = s.cost
	}
	return o
}
