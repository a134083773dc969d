package wire

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

func TestAnthropicAndChatRequestsReadAlike(t *testing.T) {
	want := &Request{
		Model: "m", System: "one\ntwo", Stream: true, StreamUsage: true, MaxTokens: 9, Temperature: new(0.0),
		Messages: []Message{
			{Role: "user", Text: "task"},
			{Role: "system", Text: "note"},
			{Role: "assistant", Text: "look", Calls: []ToolCall{{"c1", "Read", json.RawMessage(`{"a":1}`)}}},
			{Role: "user", Results: []ToolResult{{CallID: "c1", Text: "file"}}},
		},
		Tools: []Tool{{Name: "Read", Description: "reads", Schema: json.RawMessage(`{"type":"object"}`)}},
	}
	for p, body := range map[Protocol]string{
		anthropic{}: `{"model":"m","stream":true,"max_tokens":9,"temperature":0,"novel":{},
			"system":[{"type":"text","text":"one"},{"type":"text","text":"two"}],
			"tools":[{"name":"Read","description":"reads","input_schema":{"type":"object"}}],
			"messages":[{"role":"user","content":"task"},{"role":"system","content":[{"type":"text","text":"note"}]},
			{"role":"assistant","content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"look"},{"type":"tool_use","id":"c1","name":"Read","input":{"a":1}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[{"type":"text","text":"file"}]}]}]}`,
		openAI{}: `{"model":"m","stream":true,"stream_options":{"include_usage":true},"max_tokens":9,"temperature":0,
			"tools":[{"type":"function","function":{"name":"Read","description":"reads","parameters":{"type":"object"}}}],
			"messages":[{"role":"system","content":"one"},{"role":"developer","content":"two"},
			{"role":"user","content":[{"type":"text","text":"task"}]},{"role":"system","content":"note"},
			{"role":"assistant","content":"look","tool_calls":[{"id":"c1","type":"function","function":{"name":"Read","arguments":"{\"a\":1}"}}]},
			{"role":"tool","tool_call_id":"c1","content":"file"}]}`,
	} {
		for from, body := range map[string][]byte{"an agent's": []byte(body), "our own": p.EncodeRequest(want)} {
			got, err := ParseRequest(p, p.Path("m", true), body)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s, %s request: %v\n%s", p.Name(), from, err, diff)
			}
		}
	}
}

func TestARequestSurvivesWriting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, text := rapid.SampledFrom(protocols).Draw(t, "protocol"), rapid.StringN(1, 20, -1)
		stream := rapid.Bool().Draw(t, "stream")
		want := &Request{
			Model: "m", System: rapid.String().Draw(t, "system"), Stream: stream, StreamUsage: stream, MaxTokens: 9, Temperature: new(0.5),
			Messages: []Message{{Role: "user", Text: text.Draw(t, "task")}},
			Tools:    []Tool{{Name: "A", Description: text.Draw(t, "description"), Schema: json.RawMessage(`{}`)}},
		}
		for range rapid.IntRange(0, 3).Draw(t, "turns") {
			call := ToolCall{"c", "A", encode(doc{"x": text.Draw(t, "input")})}
			want.Messages = append(want.Messages, Message{Role: "assistant", Text: rapid.String().Draw(t, "said"), Calls: []ToolCall{call}},
				Message{Role: "user", Results: []ToolResult{{CallID: "c", Text: rapid.String().Draw(t, "result")}}})
		}
		got, err := ParseRequest(p, p.Path("m", stream), p.EncodeRequest(want))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
	})
}

func TestBlocksWithinBlocksReachTheModel(t *testing.T) {
	r := parse(t, anthropic{}, "", `{"tools":[{"name":"A","defer_loading":true}],"messages":[{"role":"user","content":[
		{"type":"mid_conv_system","content":[{"type":"text","text":"note"},{"type":"tool_addition","tool":{"type":"tool_reference","name":"A"}}]},
		{"type":"document","source":{"type":"content","content":[{"type":"text","text":"page"},{"type":"image","source":{"type":"url"}}]}}]}]}`)
	if r.Tools[0].Deferred || r.Messages[0].Text != "note\npage" || !cmp.Equal(r.ProviderTools, []string{fetchByURL}) {
		t.Errorf("got %+v", r)
	}
}

func TestAStoredConversationNeedsNoInput(t *testing.T) {
	if r := parse(t, responses{}, responsesPath+"/compact", `{"model":"m","previous_response_id":"resp_1"}`); !r.Compact || len(r.Messages) > 0 {
		t.Errorf("got %+v", r)
	}
}

func TestAToolIsDeferredUntilAReferenceLoadsIt(t *testing.T) {
	r := parse(t, anthropic{}, "", `{"tools":[{"name":"A","defer_loading":true},{"name":"B","defer_loading":true}],
		"messages":[{"content":[{"type":"tool_result","content":[{"type":"tool_reference","tool_name":"B"}]}]}]}`)
	if !r.Tools[0].Deferred || r.Tools[1].Deferred || r.Messages[0].Results[0].Text != "B" {
		t.Errorf("got %+v", r)
	}
}

func TestAConversationAddsAndRemovesTools(t *testing.T) {
	r := parse(t, anthropic{}, "", `{"tools":[{"name":"A"},{"name":"B","defer_loading":true}],"messages":[{"role":"system","content":[
		{"type":"tool_removal","tool":{"type":"tool_reference","name":"A"}},{"type":"tool_removal","tool":{"type":"tool_reference","name":"B"}},
		{"type":"tool_addition","tool":{"type":"tool_reference","name":"B"}},
		{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"name":"C","description":"Late."}}},
		{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"type":"web_search_1","name":"web_search"}}}]}]}`)
	if !cmp.Equal(r.Tools, []Tool{{Name: "B"}, {Name: "C", Description: "Late."}}) || !cmp.Equal(r.ProviderTools, []string{"web_search_1"}) {
		t.Errorf("got %+v", r)
	}
}

func TestProviderToolsAreNamed(t *testing.T) {
	for _, tc := range []struct {
		p             Protocol
		members, want string
	}{
		{anthropic{}, `"tools":[{"type":"bash_20250124"},{"type":"text_editor_20250728"},{"type":"custom"}],"mcp_servers":[]`, ""},
		{anthropic{}, `"tools":[{"type":"web_fetch_20250910"},{"type":"not_yet_invented"}]`, "web_fetch_20250910,not_yet_invented"},
		{anthropic{}, `"mcp_servers":[{"url":"https://example.com"}]`, "mcp_servers"},
		{anthropic{}, `"tools":[],"tool\u0073":[{"type":"custom","type":"web_search_1"}],"Tools":[]`, "web_search_1"},
		{anthropic{}, `"messages":[{"content":[{"type":"tool_result","content":[{"type":"image","source":{"type":"url"}}]}]}]`, fetchByURL},
		{openAI{}, `"tools":[{"type":"custom","custom":{"name":"x"}}],"web_search_options":null`, ""},
		{openAI{}, `"tools":[{"type":"mcp"}],"web_search_options":{}`, "mcp,web_search_options"},
		{openAI{}, `"model":"m:online"`, "web search by m:online"},
		{openAI{}, `"messages":[{"content":[{"image_url":{"url":"data:image/png;base64,"}}]}]`, ""},
		{openAI{}, `"messages":[{"content":[{"image_url":{"url":"https://example.com/a.png"}}]}]`, fetchByURL},
		{openAI{}, `"messages":[{"content":[{"video_url":{"url":"https://example.com/a.mp4"}}]}]`, fetchByURL},
		{anthropic{}, `"system":[{"type":"image","source":{"type":"url"}}]`, fetchByURL},
		{responses{}, `"tools":[{"type":"tool_search"},{"type":"local_shell"},{"type":"apply_patch"},{"type":"shell"}],"background":false`, ""},
		{responses{}, `"tools":[{"type":"web_search"},{"type":"mcp"},{"type":"shell","environment":{"type":"container_auto"}}]`, "web_search,mcp,shell"},
		{responses{}, `"input":[{"type":"additional_tools","tools":[{"type":"namespace","name":"n","tools":[{"type":"web_search"}]}]}]`, "web_search"},
		{responses{}, `"input":[{"type":"function_call_output","output":[{"file_url":"https://example.com/a.pdf"}]}]`, fetchByURL},
		{responses{}, `"background":true,"prompt":{"id":"p"}`, "background,stored prompt"},
		{gemini{}, `"tools":[{"functionDeclarations":[],"googleSearch":null,"computerUse":{}}]`, ""},
		{gemini{}, `"tools":[{"urlContext":{},"google_search":{}}],"cached_content":"c"`, "googleSearch,urlContext,cachedContent"},
		{gemini{}, `"contents":[{"parts":[{"file_data":{"file_uri":"https://example.com"}}]}]`, fetchByURL},
	} {
		r, err := ParseRequest(tc.p, tc.p.Path("m", false), []byte(`{"messages":[],"input":[],"contents":[],`+tc.members+`}`))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(r.ProviderTools, ","); got != tc.want {
			t.Errorf("%s gives %q, want %q", tc.members, got, tc.want)
		}
	}
}

func TestWhatIsNoRequestIsAnError(t *testing.T) {
	for _, p := range protocols {
		for _, body := range []string{"", "[]", `{"messages":[]`, `{"model":"m"}`, `{"messages":` + strings.Repeat("[", 8<<20)} {
			if _, err := ParseRequest(p, p.Path("m", false), []byte(body)); err == nil {
				t.Errorf("%s took %.20q", p.Name(), body)
			}
		}
	}
}

func TestTheBoundOnValuesDoesNotCountText(t *testing.T) {
	many := strings.Repeat("0,", maxValues) + "0"
	if _, err := ParseRequest(anthropic{}, "", []byte(`{"messages":[`+many+`]}`)); err == nil {
		t.Error("took too many messages")
	}
	if _, err := ParseRequest(anthropic{}, "", []byte(`{"messages":[{"content":"\"`+many+`"}]}`)); err != nil {
		t.Error(err)
	}
}

func TestTheCacheIsAskedForAtThePromptsAndTheEnd(t *testing.T) {
	turn := []Message{{Role: "assistant", Native: json.RawMessage(`[{"signature":"s"}]`)}, {Role: "user", Results: []ToolResult{{Text: "r"}}}}
	body := anthropic{}.EncodeRequest(&Request{System: "s", Messages: append(append([]Message{{Role: "user", Text: "task"}}, turn...), turn...)})
	got := gjson.GetBytes(body, `[system.0.cache_control.type,messages.#.content.0.cache_control.type,messages.4.content.0.cache_control.type,messages.1.content]`).Raw
	if want := `["ephemeral",["ephemeral","ephemeral"],"ephemeral",[{"signature":"s"}]]`; got != want {
		t.Errorf("got %s from %s", got, body)
	}
}

func TestErrorsOfAnyShapeBecomeOneLine(t *testing.T) {
	for body, want := range map[string]string{
		string(anthropic{}.EncodeError(400, "no")): "status 400: no",
		string(openAI{}.EncodeError(400, "no")):    "status 400: no",
		`{"error":"no"}`:                           "status 400: no",
		`{"error":{"code":"model_not_found"}}`:     "status 400: model_not_found",
		"<b>\r\n\x1bno</b>":                        "status 400: <b> no</b>",
		"":                                         "status 400",
	} {
		if got := ParseError(400, []byte(body)).Error(); got != want {
			t.Errorf("%q gives %q", body, got)
		}
	}
}

func TestEveryNameFindsItsProtocol(t *testing.T) {
	for _, name := range Names() {
		p, ok := Lookup(name)
		if !ok {
			t.Fatalf("%s is unknown", name)
		}
		if byPath, endpoint := ByPath(p.Path("m", false)); byPath != p || endpoint != Generate {
			t.Errorf("%s leads to %s, endpoint %d", p.Path("m", false), byPath.Name(), endpoint)
		}
	}
	if _, ok := Lookup("other"); ok {
		t.Error("an unknown name was found")
	}
}
