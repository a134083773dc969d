package wire

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestAGeminiRequestIsReadInEitherSpelling(t *testing.T) {
	want := &Request{
		Model: "m", System: "rules", MaxTokens: 9, ReplySchema: json.RawMessage(`{"type":"OBJECT"}`),
		Messages: []Message{
			{Role: "user", Text: "task"},
			{Role: "assistant", Text: "look", Calls: []ToolCall{{"", "A", json.RawMessage(`{}`)}}},
			{Role: "user", Results: []ToolResult{{Text: "out"}, {Text: "no", IsError: true}, {Text: `{"output":"a","code":2}`}}},
		},
		Tools: []Tool{{Name: "A", Description: "does", Schema: json.RawMessage(`{}`)}},
	}
	const body = `{"system_instruction":{"parts":{"text":"rules"}},
		"generation_config":{"max_output_tokens":9,"responseMimeType":"application/json","response_schema":{"type":"OBJECT"}},
		"tools":[{"function_declarations":[{"name":"A","description":"does","parameters":{}}]}],
		"contents":[{"parts":[{"text":"task"}]},
		{"role":"model","parts":[{"text":"hm","thought":true},{"text":"look"}]},{"role":"model","parts":[{"function_call":{"name":"A"}}]},
		{"role":"user","parts":[{"functionResponse":{"response":{"output":"out"}}},{"functionResponse":{"response":{"error":"no"}}},
			{"function_response":{"response":{"output":"a","code":2}}}]}]}`
	for path, body := range map[string]string{
		"/v1beta/models/m:generateContent": body, "/v1/models/m:countTokens": `{"generateContentRequest":` + body + `}`,
	} {
		if diff := cmp.Diff(want, parse(t, gemini{}, path, body)); diff != "" {
			t.Errorf("%s\n%s", path, diff)
		}
	}
	if _, err := ParseRequest(gemini{}, "/v1beta/models/m:streamGenerateContent", []byte(body)); err == nil {
		t.Error("took a stream that is not of events")
	}
}

func TestOnlyAPlainModelNameMakesAGeminiPath(t *testing.T) {
	for path, want := range map[string]Endpoint{
		"/v1beta/models/gemini-2.5-pro:streamGenerateContent": Generate,
		"/v1alpha/models/m:countTokens":                       Count,
		"/v1beta/models/m:batchGenerateContent":               Unknown,
		"/v1beta/models/a/../../files/b:generateContent":      Unknown,
		"/v1beta/models/:generateContent":                     Unknown,
		"/other/models/m:generateContent":                     Unknown,
	} {
		if _, got := ByPath(path); got != want {
			t.Errorf("%s is endpoint %d", path, got)
		}
	}
}

func TestAGeminiErrorKeepsItsDetails(t *testing.T) {
	got := ParseError(429, []byte(`[{"error":{"code":429,"message":"slow","status":"RESOURCE_EXHAUSTED",
		"details":[{"violations":[{"quotaId":"PerMinute"}]},{"retryDelay":"1.5s"}]}}]`))
	want := &Error{Status: 429, Type: "429 RESOURCE_EXHAUSTED PerMinute", Message: "slow", RetryAfter: new(1500 * time.Millisecond)}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
