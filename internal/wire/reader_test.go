package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func read(p Protocol, stream bool, response string) Outcome {
	r := NewReader(p, stream)
	_, _ = r.Write([]byte(response))
	return r.End()
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

const (
	opening  = `{"type":"message_start","message":{"model":"m","usage":{"input_tokens":1000,"cache_read_input_tokens":50,"output_tokens":1}}}`
	stopping = `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`
	closing  = `{"type":"message_stop"}`
	finish   = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
)

func TestAReplySurvivesAnyCuttingIntoPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := rapid.SampledFrom(protocols).Draw(t, "protocol")
		stream := rapid.Bool().Draw(t, "stream")
		tokens := rapid.Int64Range(1, 1e6)
		want := Reply{Model: "m", Stop: "length", Text: rapid.String().Draw(t, "text"), Usage: &Usage{
			tokens.Draw(t, "in"), tokens.Draw(t, "out"), tokens.Draw(t, "write"), tokens.Draw(t, "read"), 0,
		}}
		switch p.Name() {
		case Anthropic:
			want.Usage.CacheWriteHour = rapid.Int64Range(0, want.Usage.CacheWrite).Draw(t, "for an hour")
		case Responses:
			want.Stop = rapid.SampledFrom([]string{"completed", "max_output_tokens"}).Draw(t, "stop")
		case Gemini:
			want.Usage.CacheWrite = 0
		}
		for _, id := range []string{"a", "b", "c"}[:rapid.IntRange(0, 3).Draw(t, "calls")] {
			want.Calls = append(want.Calls, ToolCall{id, "Tool", encode(doc{"x": rapid.String().Draw(t, "input")})})
		}
		rest := bytes.Join(p.EncodeReply(&Request{Stream: stream, StreamUsage: true}, "1", want), nil)
		rest = bytes.ReplaceAll(rest, []byte("\n"), []byte(rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end")))
		if stream && rapid.Bool().Draw(t, "byte-order mark") {
			rest = append([]byte("\ufeff"), rest...)
		}
		r := NewReader(p, stream)
		for len(rest) > 0 {
			n := rapid.IntRange(1, len(rest)).Draw(t, "n")
			_, _ = r.Write(rest[:n])
			rest = rest[n:]
		}
		got := r.End()
		if diff := cmp.Diff(want, got.Reply); got.Err != nil || diff != "" {
			t.Fatalf("%v\n%s", got.Err, diff)
		}
	})
}

func TestNoStartOfAReplyPassesForTheWhole(t *testing.T) {
	reply := Reply{Text: "text", Calls: []ToolCall{{ID: "a", Name: "Tool"}}, Usage: &Usage{Input: 5, Output: 9}}
	for _, p := range protocols {
		for _, stream := range []bool{false, true} {
			whole := string(bytes.Join(p.EncodeReply(&Request{Stream: stream}, "1", reply), nil))
			end := len(strings.TrimSpace(whole))
			if p.Name() == OpenAI && stream {
				end = strings.Index(whole, `"finish_reason":"tool_calls"`)
			}
			for n := range end {
				if o := read(p, stream, whole[:n]); o.Err == nil || o.Reply.Usage != nil {
					t.Fatalf("%s took %q as %+v", p.Name(), whole[:n], o)
				}
			}
		}
	}
}

func TestUsageIsCountedOnceFinalAndWithoutOverlap(t *testing.T) {
	delta := func(usage string) string { return `{"type":"message_delta","usage":` + usage + `}` }
	const early, stop = `{"candidates":[{}],"usageMetadata":{"promptTokenCount":100}}`, `{"candidates":[{"finishReason":"STOP"}]}`
	const compaction = `{"type":"compaction","input_tokens":90000,"output_tokens":3000,"cache_creation_input_tokens":20}`
	chunk := func(usage string) string { return `{"choices":[],"usage":` + usage + `}` }
	for name, tc := range map[string]struct {
		p        Protocol
		response string
		want     *Usage
	}{
		"the final count wins": {anthropic{}, events(opening, delta(`{"output_tokens":260}`), closing), &Usage{1000, 260, 0, 50, 0}},
		"repeats are not summed": {anthropic{}, events(opening, opening, delta(`{"input_tokens":1000,"output_tokens":2}`),
			delta(`{"input_tokens":1000,"output_tokens":3,"cache_read_input_tokens":null}`), closing), &Usage{1000, 3, 0, 50, 0}},
		"revised input": {anthropic{}, events(opening, delta(`{"input_tokens":0,"cache_read_input_tokens":1050,"output_tokens":2}`), closing), &Usage{0, 2, 0, 1050, 0}},
		"writes for an hour": {anthropic{}, events(`{"type":"message_start","message":{"usage":{"input_tokens":6,"cache_creation_input_tokens":900,`+
			`"cache_creation":{"ephemeral_5m_input_tokens":200,"ephemeral_1h_input_tokens":700}}}}`,
			delta(`{"input_tokens":6,"cache_creation_input_tokens":900,"output_tokens":2}`), closing), &Usage{6, 2, 900, 0, 700}},
		"and in iterations": {anthropic{}, events(opening, delta(`{"output_tokens":2,"iterations":[`+
			`{"input_tokens":2000,"output_tokens":5,"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_1h_input_tokens":99}},`+
			`{"input_tokens":1,"output_tokens":2,"cache_creation_input_tokens":8,"cache_creation":null}]}`), closing), &Usage{2001, 7, 38, 0, 30}},
		"or in them alone": {anthropic{}, events(opening, delta(`{"cache_creation_input_tokens":30,"output_tokens":2,"iterations":[{"input_tokens":1000,`+
			`"output_tokens":2,"cache_read_input_tokens":50,"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_1h_input_tokens":30}}]}`), closing), &Usage{1000, 2, 30, 50, 30}},
		"or beside them alone": {anthropic{}, events(opening, delta(`{"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_1h_input_tokens":30},"output_tokens":2,`+
			`"iterations":[{"input_tokens":2000,"output_tokens":2,"cache_creation_input_tokens":40}]}`), closing), &Usage{2000, 2, 40, 0, 30}},
		"filler zeros": {anthropic{}, events(opening, delta(`{"input_tokens":0,"cache_read_input_tokens":0,"output_tokens":2}`), closing), &Usage{1000, 2, 0, 50, 0}},
		"a compaction is billed beside the reply": {anthropic{}, events(opening, delta(`{"output_tokens":7,"iterations":[`+compaction+
			`,{"type":"message","input_tokens":1000,"cache_read_input_tokens":50,"output_tokens":7}]}`), delta(`{"output_tokens":7}`), closing), &Usage{91000, 3007, 20, 50, 0}},
		"a compaction alone": {anthropic{}, events(`{"type":"message_start"}`, delta(`{"input_tokens":0,"output_tokens":0,"iterations":[`+compaction+`]}`), closing),
			&Usage{90000, 3000, 20, 0, 0}},
		"a model that declines is billed only if it wrote": {anthropic{}, events(opening, delta(`{"output_tokens":7,"iterations":[{"type":"message","input_tokens":800},`+
			`{"type":"message","input_tokens":900,"output_tokens":5},{"type":"fallback_message","input_tokens":1000,"cache_read_input_tokens":50,"output_tokens":7}]}`), closing),
			&Usage{1900, 12, 0, 50, 0}},
		"a refusal midway":    {anthropic{}, events(opening, `{"type":"message_delta","delta":{"stop_reason":"refusal"},"usage":{"output_tokens":4}}`, "[DONE]"), &Usage{1000, 4, 0, 50, 0}},
		"gemini, not blocked": {gemini{}, events(`{"promptFeedback":{"blockReason":"BLOCK_REASON_UNSPECIFIED"}}`, stop), nil},
		"only a placeholder":  {anthropic{}, events(opening, stopping, closing), nil},
		"cached is part of the prompt": {openAI{}, events(finish,
			chunk(`{"prompt_tokens":412006,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":400000,"cache_write_tokens":12000}}`), "[DONE]"),
			&Usage{6, 7, 12000, 400000, 0}},
		"reasoning only in the total": {openAI{}, events(finish, chunk(`{"prompt_tokens":10,"completion_tokens":5,"total_tokens":40}`)), &Usage{10, 30, 0, 0, 0}},
		"responses": {responses{}, events(`{"type":"response.completed","response":{"usage":{"input_tokens":100,"output_tokens":30,"total_tokens":130,` +
			`"input_tokens_details":{"cached_tokens":60},"output_tokens_details":{"reasoning_tokens":20}}}}`), &Usage{40, 30, 0, 60, 0}},
		"responses without": {responses{}, events(`{"type":"response.completed","response":{"usage":null}}`), nil},
		"gemini": {gemini{}, events(early, `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":60,`+
			`"toolUsePromptTokenCount":7,"candidatesTokenCount":10,"thoughtsTokenCount":20,"totalTokenCount":137}}`), &Usage{47, 30, 0, 60, 0}},
		"gemini, after the end": {gemini{}, events(early, stop, `{"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":3}}`), &Usage{100, 3, 0, 0, 0}},
		"gemini, never final":   {gemini{}, events(early, stop), nil},
		"none":                  {openAI{}, events(finish, "[DONE]"), nil},
		"all zero":              {openAI{}, events(finish, chunk(`{"prompt_tokens":0,"completion_tokens":0}`)), nil},
		"negative":              {openAI{}, events(finish, chunk(`{"prompt_tokens":10,"completion_tokens":-5}`)), &Usage{Input: 10}},
	} {
		o := read(tc.p, true, tc.response)
		if diff := cmp.Diff(tc.want, o.Reply.Usage); o.Err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, o.Err, diff)
		}
	}
}

func TestAGoodStatusCanHideAFailure(t *testing.T) {
	for _, tc := range []struct {
		p        Protocol
		stream   bool
		response string
		want     string
	}{
		{anthropic{}, true, events(opening, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), "Overloaded"},
		{anthropic{}, true, events(opening, "{]", closing), "not JSON"},
		{anthropic{}, true, events(opening, closing), "cut short"},
		{anthropic{}, true, events(opening) + "event: content_block_delta\nd#ta: {}\n\n", "not JSON"},
		{anthropic{}, true, events(closing), "no message"},
		{anthropic{}, true, events(opening, "[DONE]"), "cut short"},
		{anthropic{}, true, events(opening, `{"type":"message_delta","delta":{"stop_reason":"refusal"},"usage":{"output_tokens":0}}`, closing), "blocked the prompt"},
		{anthropic{}, false, `{"content":[],"stop_reason":"refusal","usage":{"input_tokens":9,"output_tokens":0}}`, "blocked the prompt"},
		{openAI{}, true, events(`{"choices":[{"delta":{},"finish_reason":"network_error"}]}`, "[DONE]"), "network_error"},
		{gemini{}, true, events(`{"candidates":[{"finishReason":"STOP"}]}`) + "{\n  \"error\": {\n    \"message\": \"busy\"\n  }\n}\n", "busy"},
		{gemini{}, true, `[{"error":{"message":"busy"}}]`, "busy"},
		{gemini{}, true, events(`{"candidates":[{"finishReason":"STOP"}]}`) + `data: {"usageMe`, "cut short"},
		{anthropic{}, true, `{"content":[]}`, "not the stream"},
		{anthropic{}, false, `{}`, "no message"},
		{anthropic{}, false, `<html>`, "not JSON"},
		{openAI{}, false, `{"error":{"message":"no capacity"}}`, "no capacity"},
		{openAI{}, false, `{"choices":[]}`, "no message"},
		{openAI{}, false, events(finish), "asked for none"},
		{openAI{}, true, events("[DONE]"), "no message"},
		{openAI{}, true, events(`{"choices":[{"delta":{"content":"The ans"}}]}`, "[DONE]"), "leaves out the finish_reason"},
		{openAI{}, true, events(`{"choices":[{"delta":{"content":"The ans"}}]}`, `{"usage":{"prompt_tokens":9,"completion_tokens":2}}`, "[DONE]"), "cut short"},
		{openAI{}, true, events(`{"choices":[{"delta":{},"finish_reason":"error"}]}`, "[DONE]"), "finish_reason error"},
		{openAI{}, true, "error: {\"message\":\"slot lost\"}\n\n", "slot lost"},
		{responses{}, true, events(`{"type":"error","code":"server_error","message":"oops"}`), "oops"},
		{responses{}, true, events(`{"type":"response.created"}`, "[DONE]"), "cut short"},
		{responses{}, false, `{"status":"queued","output":[]}`, "response queued"},
		{gemini{}, true, events(`{"candidates":[{}]}`, `{"error":{"code":500,"message":"oops"}}`), "oops"},
		{gemini{}, false, `{"promptFeedback":{"blockReason":"OTHER"}}`, "blocked the prompt: OTHER"},
		{gemini{}, false, `{"candidates":[]}`, "no message"},
	} {
		if err := read(tc.p, tc.stream, tc.response).Err; err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%q gives %v, want %q", tc.response, err, tc.want)
		}
	}
	if o := read(anthropic{}, true, events(opening)); !errors.Is(o.Err, ErrCut) || o.Floor != (Usage{1000, 1, 0, 50, 0}) {
		t.Errorf("a cut stream gives %+v", o)
	}
}

func TestToolCallsOfLooseServersAreKeptApartAndValid(t *testing.T) {
	call := func(c string) string { return `{"choices":[{"delta":{"tool_calls":[` + c + `]}}]}` }
	o := read(openAI{}, true, ": keep-alive\n\n"+events(
		call(`{"id":"a","function":{"name":"A","arguments":{"x":1}}}`),
		call(`{"id":"b","function":{"name":"B","arguments":"{\"x\":"}}`),
		call(`{"id":"c","function":{"name":"C"}}`), finish))
	want := []ToolCall{{"a", "A", json.RawMessage(`{"x":1}`)}, {"b", "B", json.RawMessage(`"{\"x\":"`)}, {"c", "C", json.RawMessage(`{}`)}}
	if diff := cmp.Diff(want, o.Reply.Calls); o.Err != nil || diff != "" {
		t.Errorf("%v\n%s", o.Err, diff)
	}
}

func TestAFallbackNamesTheModelThatAnswered(t *testing.T) {
	o := read(anthropic{}, true, events(opening, `{"type":"content_block_start","content_block":{"type":"fallback","from":{"model":"m"},"to":{"model":"n"}}}`, stopping, closing))
	if o.Err != nil || o.Reply.Model != "n" {
		t.Errorf("got %+v", o)
	}
}

func TestFunctionsInTheOlderSpellingAreTools(t *testing.T) {
	want := []ToolCall{{Name: "A", Input: json.RawMessage(`{"x":1}`)}}
	piece := func(f string) string { return `{"choices":[{"delta":{"function_call":` + f + `}}]}` }
	o := read(openAI{}, true, events(piece(`{"name":"A","arguments":"{\"x\""}`), piece(`{"arguments":":1}"}`), finish))
	r := parse(t, openAI{}, "", `{"functions":[{"name":"A"}],"messages":[{"role":"assistant","function_call":{"name":"A","arguments":"{\"x\":1}"}}]}`)
	if _, offered := r.Tool("A"); !offered || !cmp.Equal(want, o.Reply.Calls) || !cmp.Equal(want, r.Messages[0].Calls) {
		t.Errorf("got %+v and %+v", o, r)
	}
}

func TestAHugeLineIsSkippedAndTheUsageStillRead(t *testing.T) {
	r := NewReader(anthropic{}, true)
	_, _ = r.Write([]byte(events(opening) + "data: "))
	for piece, n := bytes.Repeat([]byte("x"), 1<<20), 0; n < 3*MaxReply; n += len(piece) {
		if _, _ = r.Write(piece); len(r.line) > MaxReply {
			t.Fatalf("holding %d bytes", len(r.line))
		}
	}
	_, _ = r.Write([]byte("\n\n" + events(`{"type":"message_delta","usage":{"output_tokens":9}}`, closing)))
	if o := r.End(); o.Err != nil || o.Reply.Usage.Output != 9 {
		t.Errorf("got %+v", o)
	}
}

func TestEndlessContentIsCountedButNotKept(t *testing.T) {
	var d draft
	for piece, i := strings.Repeat("x", 1<<20), int64(0); i < 20; i++ {
		d.say(piece)
		d.call(i, "id", "Tool", "")
		d.input(i, piece)
	}
	kept := len(d.text)
	for _, c := range d.calls {
		kept += len(c.pieces)
	}
	if kept > MaxReply || d.generated != 40<<20 {
		t.Errorf("kept %d of %d bytes", kept, d.generated)
	}
}
