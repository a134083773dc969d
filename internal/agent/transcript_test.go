package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

// Each line of a transcript here starts with where the agent stands after it: W for working, D for done, or a dot.
var transcripts = []struct {
	agent, name, lines string
	want               Outcome
}{
	{"claude-code", "says what it loaded and ran", `
W {"type":"system","subtype":"hook_started","hook_id":"h"}
. {"type":"system","subtype":"hook_response","hook_id":"h","hook_event":"SessionStart","stdout":"hello\n","exit_code":0}
. {"type":"system","subtype":"hook_response","hook_event":"PreToolUse","stdout":"for nobody","exit_code":0}
. {"type":"system","subtype":"hook_response","hook_event":"PostToolUse","stdout":"{\"hookSpecificOutput\":{\"additionalContext\":\"more\"}}"}
. {"type":"system","subtype":"init","tools":["Bash"],"skills":[],"agents":["Plan"],"memory_paths":{"auto":"/m"},"plugins":[{"name":"kit","source":"kit@inline"},{"name":"cc-plugin-agents-md","source":"cc-plugin-agents-md@builtin"}],"plugin_errors":[{"message":"corrupt manifest"}],"mcp_servers":[{"name":"a","status":"connected"},{"name":"b","status":"failed"},{"name":"c","status":"pending"}]}
D {"type":"result","result":"ok","num_turns":1}`, Outcome{
		Answer: "ok", Given: true, Tools: []string{"Bash"}, Problems: []string{"corrupt manifest", "MCP server b: failed"},
		Loaded: map[Kind][]string{Skill: {}, Subagent: {"Plan"}, Memory: {"/m"}, Plugin: {"kit"}, Server: {"a"}},
		Hooks:  []HookRun{{Event: "SessionStart", Output: "hello"}, {Event: "PreToolUse"}, {Event: "PostToolUse", Output: "more"}},
	}},
	{"claude-code", "tells a hook that blocks from one that fails", `
. {"type":"system","subtype":"hook_response","hook_event":"PreToolUse","stderr":"You cannot open that.","exit_code":2}
. {"type":"system","subtype":"hook_response","hook_event":"PreToolUse","stderr":"sh: 0: cannot open a.sh: No such file\n","exit_code":2}
. {"type":"system","subtype":"hook_response","hook_event":"PostToolUse","stderr":"/bin/sh: 1: tidy: not found\n","exit_code":127}
. {"type":"system","subtype":"hook_response","hook_event":"Stop","stderr":"a.go:1\n1 issue","exit_code":1}
. {"type":"system","subtype":"hook_response","hook_event":"SessionStart","exit_code":1}`, Outcome{Hooks: []HookRun{
		{Event: "PreToolUse"},
		{Event: "PreToolUse", Failure: "status 2: sh: 0: cannot open a.sh: No such file", Broken: true},
		{Event: "PostToolUse", Failure: "status 127: /bin/sh: 1: tidy: not found", Broken: true},
		{Event: "Stop", Failure: "status 1: 1 issue"},
		{Event: "SessionStart", Failure: "status 1", Broken: true},
	}}},
	{"claude-code", "gives its cost so far with each result", `
D {"type":"result","result":"a","total_cost_usd":0.25}
D {"type":"result","result":"b","total_cost_usd":0.5}`, Outcome{Answer: "b", Given: true, Cost: 0.5}},
	{"claude-code", "is killed after a result that was not its last", `
D {"type":"result","result":"a","total_cost_usd":0.25}
. {"type":"assistant","message":{}}`, Outcome{Answer: "a", Given: true}},
	{"opencode", "gives the cost of each step", `
. {"type":"step_finish","part":{"reason":"tool-calls","cost":0.25}}
W {"type":"step_start"}
D {"type":"step_finish","part":{"reason":"stop","cost":0.5}}`, Outcome{Given: true, Cost: 0.75}},
	{"claude-code", "goes on after a denial", `
W {"type":"assistant","message":{"content":[{"type":"tool_use","id":"1"}]}}
. {"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1"}]}}
D {"type":"result","result":"I may not.","stop_reason":"end_turn","permission_denials":[{"tool_name":"Bash","tool_use_id":"1"}]}`,
		Outcome{Answer: "I may not.", Given: true}},
	{"claude-code", "ends at a denial", `
. {"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1"}]}}
D {"type":"result","result":"","stop_reason":"tool_use","terminal_reason":"hook_stopped","permission_denials":[{"tool_name":"Bash","tool_use_id":"1"}]}`,
		Outcome{Given: true, Claim: Refused, Trouble: "the agent denied itself the tool Bash and ended: hook_stopped"}},

	{"codex", "answers with its last message, and leaves a server running", `
. {"type":"item.completed","item":{"type":"error","message":"--dangerously-bypass-hook-trust is enabled"}}
. {"type":"item.completed","item":{"type":"error","message":"skipping prompt hook"}}
. {"type":"turn.started"}
. {"type":"item.started","item":{"id":"0","type":"todo_list"}}
. {"type":"item.completed","item":{"id":"1","type":"agent_message","text":"Let me see."}}
W {"type":"item.started","item":{"id":"2","type":"mcp_tool_call"}}
. {"type":"item.completed","item":{"id":"2","type":"mcp_tool_call"}}
. {"type":"error","message":"Reconnecting... 1/3"}
W {"type":"item.started","item":{"id":"3","type":"command_execution"}}
W {"type":"item.completed","item":{"id":"4","type":"agent_message","text":"ok"}}
D {"type":"turn.completed","usage":{"input_tokens":0}}`, Outcome{Answer: "ok", Given: true, Problems: []string{"skipping prompt hook"}}},
	{"codex", "is killed midway", `
. {"type":"item.completed","item":{"type":"agent_message","text":"Let me see."}}`, Outcome{}},
	{"codex", "has its prompt blocked", `
D {"type":"turn.completed","usage":{"input_tokens":0}}`, Outcome{Given: true, Claim: NeverAsked}},
	{"codex", "loses the API", `
. {"type":"item.completed","item":{"type":"agent_message","text":"Let me see."}}
D {"type":"turn.failed","error":{"message":"unexpected status 402"}}`, Outcome{Given: true, Claim: APIFailure, Trouble: "unexpected status 402"}},
	{"codex", "overflows", `
D {"type":"turn.failed","error":{"message":"no room in the model's context window"}}`,
		Outcome{Given: true, Claim: ContextOverflow, Trouble: "no room in the model's context window"}},

	{"opencode", "answers with its last step, after a summary", `
W {"type":"step_start"}
W {"type":"text","part":{"text":"Let me see."}}
W {"type":"tool_use","part":{"tool":"bash","state":{"status":"error","error":"a rule prevents you from using this specific tool call"}}}
. {"type":"step_finish","part":{"reason":"stop"}}
D {"type":"error","error":{"name":"ContextOverflowError"}}
W {"type":"step_start"}
W {"type":"text","part":{"text":"A summary."}}
D {"type":"step_finish","part":{"reason":"stop"}}
W {"type":"step_start"}
W {"type":"text","part":{"text":"ok"}}
D {"type":"step_finish","part":{"reason":"stop"}}`, Outcome{Answer: "ok", Given: true, Recovered: true}},
	{"opencode", "rejects a tool by itself", `
W {"type":"step_start"}
W {"type":"tool_use","part":{"tool":"glob","state":{"status":"error","error":"The user rejected permission"}}}
D {"type":"step_finish","part":{"reason":"tool-calls"}}`,
		Outcome{Given: true, Claim: Refused, Trouble: "the agent denied itself the tool glob and ended: The user rejected permission"}},
	{"opencode", "loses the API", `
D {"type":"error","error":{"name":"APIError","data":{"message":"unwell"}}}`, Outcome{Given: true, Claim: APIFailure, Trouble: "unwell"}},
	{"opencode", "overflows", `
D {"type":"error","error":{"name":"ContextOverflowError","data":{"message":"too long"}}}`, Outcome{Given: true, Claim: ContextOverflow, Trouble: "too long"}},
	{"opencode", "breaks", `
D {"type":"error","error":{"name":"UnknownError"}}`, Outcome{Given: true, Claim: OwnFailure, Trouble: "UnknownError"}},

	{"gemini", "answers with the pieces of its last message", `
. {"type":"message","role":"user","content":"the prompt"}
. {"type":"message","role":"assistant","content":"Let me see."}
W {"type":"tool_use","tool_id":"1"}
. {"type":"tool_result","tool_id":"1","status":"error","error":{"type":"policy_violation"}}
. {"type":"message","role":"assistant","content":"Too early."}
. {"type":"error","severity":"warning","message":"Agent execution blocked: go on"}
. {"type":"message","role":"assistant","content":"o"}
. {"type":"message","role":"assistant","content":"k"}
D {"type":"result","status":"success"}`, Outcome{Answer: "ok", Given: true}},
	{"gemini", "is stopped at a tool", `
W {"type":"tool_use","tool_id":"glob__1"}
. {"type":"tool_result","tool_id":"glob__1","error":{"type":"stop_execution","message":"no"}}
D {"type":"result","status":"success"}`, Outcome{Given: true, Claim: Refused, Trouble: "the agent denied itself the tool glob and ended: no"}},
	{"gemini", "has its prompt blocked", `
. {"type":"error","message":"Agent execution blocked: no"}
D {"type":"result","status":"success","stats":{"total_tokens":0}}`, Outcome{Given: true, Claim: NeverAsked, Trouble: "Agent execution blocked: no"}},
	{"gemini", "gives up on a loop", `
W {"type":"tool_use","tool_id":"1"}
W {"type":"error","message":"Loop detected"}
D {"type":"result","status":"success"}`, Outcome{Given: true, Claim: Looped, Trouble: "Loop detected"}},
	{"gemini", "loses the API", `
D {"type":"result","status":"error","error":{"type":"Error","message":"[API Error: unwell]"}}`,
		Outcome{Given: true, Claim: APIFailure, Trouble: "[API Error: unwell]"}},
	{"gemini", "overflows", `
D {"type":"result","status":"error","error":{"message":"[API Error: it exceeds the maximum number of tokens]"}}`,
		Outcome{Given: true, Claim: ContextOverflow, Trouble: "[API Error: it exceeds the maximum number of tokens]"}},
}

func TestTranscripts(t *testing.T) {
	for _, c := range transcripts {
		t.Run(c.agent+" "+c.name, func(t *testing.T) {
			transcript := adapters[c.agent].Read()
			for line := range strings.SplitSeq(strings.TrimSpace(c.lines), "\n") {
				_, _ = io.Copy(transcript, iotest.OneByteReader(strings.NewReader("a warning {\n"+line[2:]+"\n")))
				if p := transcript.Progress(); p.Working != (line[0] == 'W') || p.Done != (line[0] == 'D') {
					t.Errorf("%+v after %s", p, line)
				}
			}
			if diff := cmp.Diff(c.want, transcript.Outcome()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestDeepBracketsAreNoEvent(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(8 << 20))
	deep, transcript := strings.Repeat("[", 1<<20), adapters["claude-code"].Read()
	fmt.Fprintf(transcript, "%s\n"+`{"type":"system","subtype":"hook_response","stdout":"{\"a\":%[1]s"}`+"\n"+`{"type":"result","result":"ok"}`, deep)
	if o := transcript.Outcome(); o.Answer != "ok" || len(o.Hooks) != 1 {
		t.Errorf("got %+v", o)
	}
}

func FuzzTranscript(f *testing.F) {
	for _, c := range transcripts {
		f.Add(uint8(9), strings.NewReplacer("\nW ", "\n", "\nD ", "\n", "\n. ", "\n").Replace(c.lines))
	}
	f.Add(uint8(0), `{"type":"result","total_cost_usd":1e999}`+"\n"+`{"type":"step_finish","part":{"cost":-1}}`)
	f.Fuzz(func(t *testing.T, size uint8, output string) {
		for _, name := range []string{"claude-code", "codex", "opencode", "gemini"} {
			whole, pieces := adapters[name].Read(), adapters[name].Read()
			_, _ = io.WriteString(whole, output)
			for piece := range slices.Chunk([]byte(output), int(size)+1) {
				_, _ = pieces.Write(piece)
			}
			o := whole.Outcome()
			if diff := cmp.Diff(o, pieces.Outcome()); diff != "" {
				t.Errorf("%s reads it otherwise in pieces:\n%s", name, diff)
			}
			if _, err := json.Marshal(o); err != nil || o.Cost < 0 {
				t.Errorf("%s: %+v cannot be recorded: %v", name, o, err)
			}
		}
	})
}

func TestATranscriptHoldsLittleOfAFlood(t *testing.T) {
	big := strings.Repeat("x", 1<<20)
	for name, line := range map[string]string{
		"claude-code": `{"type":"system","subtype":"hook_response","hook_event":"SessionStart","stdout":"%d%s"}`,
		"codex":       `{"type":"item.started","item":{"id":"%d","command":"%s"}}`,
		"opencode":    `{"type":"text","part":{"text":"%d%s"}}`,
		"gemini":      `{"type":"message","role":"assistant","content":"%d%s"}`,
	} {
		transcript := adapters[name].Read()
		for i := range 48 {
			fmt.Fprintf(transcript, line+"\n", i, big)
		}
		for range 48 {
			_, _ = io.WriteString(transcript, big)
		}
		var memory runtime.MemStats
		runtime.GC()
		if runtime.ReadMemStats(&memory); memory.HeapAlloc > 24<<20 {
			t.Errorf("%s: %d MiB are held", name, memory.HeapAlloc>>20)
		}
		if name != "gemini" {
			runtime.KeepAlive(transcript)
			continue
		}
		// The last line needs no end.
		_, _ = io.WriteString(transcript, "\n"+`{"type":"result","status":"success"}`)
		if o := transcript.Outcome(); !o.Given || !o.Cut || !strings.HasPrefix(o.Answer, "0x") || len(o.Answer) > MaxAnswer+100 {
			t.Errorf("an answer of %d bytes, given %v, cut %v", len(o.Answer), o.Given, o.Cut)
		}
	}
}
