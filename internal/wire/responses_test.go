package wire

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

func parse(t *testing.T, p Protocol, path, body string) *Request {
	t.Helper()
	r, err := ParseRequest(p, path, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

const codexRequest = `{"model":"m","input":[
	{"type":"additional_tools","role":"developer","tools":[
		{"type":"namespace","name":"functions","tools":[{"type":"custom","name":"exec","description":"runs","format":{"type":"text"}}]},
		{"type":"namespace","name":"team","description":"About the team.","tools":[
			{"type":"function","name":"wait"},{"type":"function","name":"spawn","description":"spawns","parameters":{}}]},
		{"type":"namespace","name":"unloaded","description":"Search for these."},
		{"type":"function","name":"later","defer_loading":true},
		{"type":"tool_search","execution":"client"},{"type":"local_shell"},{"type":"apply_patch"}]},
	{"role":"developer","content":[{"type":"input_text","text":"rules"}]},
	{"type":"agent_message","content":[{"type":"input_text","text":"Payload:"},{"type":"encrypted_content","encrypted_content":"task"}]},
	{"type":"reasoning","encrypted_content":"x"},
	{"role":"assistant","content":[{"type":"output_text","text":"look"}]},
	{"type":"custom_tool_call","call_id":"a","name":"exec","input":"42"},
	{"type":"reasoning"},
	{"type":"tool_search_call","call_id":"b","arguments":{"query":"q"}},
	{"type":"custom_tool_call_output","call_id":"a","output":[{"type":"input_text","text":"one"},{"type":"input_text","text":"two"}]},
	{"type":"tool_search_output","call_id":"b","execution":"client","tools":[
		{"type":"namespace","name":"mcp__graph__","tools":[{"type":"function","name":"find","defer_loading":true}]}]},
	{"type":"function_call","call_id":"c","namespace":"mcp__graph__","name":"find","arguments":"{}"}]}`

func TestAllThatCodexShowsTheModelIsRead(t *testing.T) {
	want := &Request{
		Model: "m", System: "rules",
		Messages: []Message{
			{Role: "user", Text: "Payload:\ntask"},
			{Role: "assistant", Text: "look", Calls: []ToolCall{{"a", "exec", json.RawMessage(`"42"`)}, {"b", "tool_search", json.RawMessage(`{"query":"q"}`)}}},
			{Role: "user", Results: []ToolResult{{CallID: "a", Text: "one\ntwo"}}},
			{Role: "user", Results: []ToolResult{{CallID: "b", Text: "mcp__graph__find"}}},
			{Role: "assistant", Calls: []ToolCall{{"c", "mcp__graph__find", json.RawMessage(`{}`)}}},
		},
		Tools: []Tool{
			{Name: "exec", Description: "runs", Schema: json.RawMessage(`{"type":"text"}`), Kind: "custom", Namespace: "functions"},
			{Name: "team__spawn", Description: "About the team.\nspawns", Schema: json.RawMessage(`{}`), Namespace: "team"},
			{Name: "team__wait", Namespace: "team"},
			{Name: "unloaded", Description: "Search for these.", Kind: "namespace"},
			{Name: "later", Deferred: true},
			{Name: "tool_search", Kind: "tool_search"}, {Name: "local_shell", Kind: "local_shell"}, {Name: "apply_patch", Kind: "apply_patch"},
			{Name: "mcp__graph__find", Namespace: "mcp__graph__"},
		},
	}
	if diff := cmp.Diff(want, parse(t, responses{}, responsesPath, codexRequest)); diff != "" {
		t.Error(diff)
	}
}

func TestACallTakesTheShapeOfItsTool(t *testing.T) {
	r := parse(t, responses{}, responsesPath, codexRequest)
	for _, tc := range []struct{ name, input, item, readAs string }{
		{"exec", `"a\nb"`, `["custom_tool_call","exec","a\nb"]`, "exec"},
		{"team__spawn", `{}`, `["function_call","team","spawn","{}"]`, "team__spawn"},
		{"find", `{}`, `["function_call","mcp__graph__","find","{}"]`, "mcp__graph__find"},
		{"tool_search", `{"query":"q"}`, `["tool_search_call",{"query":"q"}]`, "tool_search"},
		{"local_shell", `{"command":[]}`, `["local_shell_call",{"command":[]}]`, "local_shell"},
		{"apply_patch", `{"path":"a"}`, `["apply_patch_call",{"path":"a"}]`, "apply_patch"},
		{"unoffered", `{}`, `["function_call","unoffered","{}"]`, "unoffered"},
	} {
		for _, r.Stream = range []bool{false, true} {
			response := bytes.Join(responses{}.EncodeReply(r, "1", Reply{Calls: []ToolCall{{"c", tc.name, json.RawMessage(tc.input)}}}), nil)
			if got := gjson.GetBytes(response, `output.0.[type,namespace,name,input,arguments,action,operation]`).Raw; !r.Stream && got != tc.item {
				t.Errorf("%s is written as %s", tc.name, got)
			}
			o := read(responses{}, r.Stream, string(response))
			if diff := cmp.Diff([]ToolCall{{"c", tc.readAs, json.RawMessage(tc.input)}}, o.Reply.Calls); o.Err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", tc.name, o.Err, diff)
			}
		}
	}
}

func TestEachItemIsReadOnceHoweverItComes(t *testing.T) {
	const (
		message = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"hi"}]}`
		call    = `{"type":"function_call","call_id":"c","name":"A","arguments":"{}"}`
		ending  = `{"type":"response.completed","response":{"model":"served","output":[` + message + `,` + call + `]}}`
	)
	done := func(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }
	text, input := `{"type":"response.output_text.delta","delta":"hi"}`, `{"type":"response.function_call_arguments.delta","delta":"{}"}`
	want := Reply{Model: "served", Text: "hi", Stop: "completed", Calls: []ToolCall{{"c", "A", json.RawMessage(`{}`)}}}
	for _, response := range []string{
		events(text, done(message), input, done(call), ending), events(done(message), done(call), ending), events(text, ending), events(ending),
	} {
		o := read(responses{}, true, response)
		if diff := cmp.Diff(want, o.Reply); o.Err != nil || diff != "" || o.Generated != 4 {
			t.Errorf("%s: %v, %d bytes\n%s", response, o.Err, o.Generated, diff)
		}
	}
}

func TestACompactionIsKnownByItsPathOrItsTrigger(t *testing.T) {
	if !parse(t, responses{}, responsesPath+"/compact?a=b", `{"input":"x"}`).Compact ||
		!parse(t, responses{}, responsesPath, `{"input":[{"type":"compaction_trigger"}]}`).Compact {
		t.Error("it was taken for a request for a reply")
	}
	o := read(responses{}, false, `{"object":"response.compaction","usage":{"input_tokens":9,"output_tokens":2},
		"output":[{"type":"message","role":"user","content":[{"text":"kept"}]},{"type":"compaction","encrypted_content":"x"}]}`)
	if diff := cmp.Diff(Reply{Stop: "completed", Usage: &Usage{Input: 9, Output: 2}}, o.Reply); o.Err != nil || diff != "" {
		t.Errorf("%v\n%s", o.Err, diff)
	}
}
