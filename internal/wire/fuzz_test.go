package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

var seedCalls = []ToolCall{{"c", "A", json.RawMessage(`{"x":1}`)}}

func FuzzReply(f *testing.F) {
	for i, p := range protocols {
		for _, stream := range []bool{false, true} {
			reply := Reply{Model: "m", Text: "hi", Calls: seedCalls, Usage: &Usage{4, 3, 2, 1, 0}}
			f.Add(uint8(i), stream, uint8(7), bytes.Join(p.EncodeReply(&Request{Stream: stream, StreamUsage: true}, "1", reply), nil))
		}
		f.Add(uint8(i), true, uint8(0), append([]byte(": a\r\n\r"), p.EncodeErrorEvent(429, "later")...))
	}
	f.Fuzz(func(t *testing.T, which uint8, stream bool, size uint8, response []byte) {
		p := protocols[int(which)%len(protocols)]
		whole, r := read(p, stream, string(response)), NewReader(p, stream)
		for rest := bytes.NewBuffer(response); rest.Len() > 0; {
			_, _ = r.Write(rest.Next(int(size) + 1))
		}
		if pieces := r.End(); !cmp.Equal(whole.Reply, pieces.Reply) || whole.Floor != pieces.Floor || fmt.Sprint(whole.Err) != fmt.Sprint(pieces.Err) {
			t.Errorf("whole it is %+v, and in pieces %+v", whole, pieces)
		}
		if u := whole.Floor; min(u.Input, u.Output, u.CacheWrite, u.CacheRead, u.Total(), int64(whole.Generated)) < 0 {
			t.Errorf("a count is negative: %+v", whole)
		}
		if _, err := json.Marshal(whole.Reply); err != nil {
			t.Errorf("the reply cannot be recorded: %v", err)
		}
		if text := ParseError(500, response).Error(); !utf8.ValidString(text) || len(text) > 700 {
			t.Errorf("as an error it is unfit to print: %q", text)
		}
	})
}

func FuzzRequest(f *testing.F) {
	for i, p := range protocols {
		f.Add(uint8(i), p.EncodeRequest(&Request{
			Model: "m", System: "s", MaxTokens: 9, Temperature: new(0.5), Tools: []Tool{{Name: "A", Schema: json.RawMessage(`{}`)}},
			Messages: []Message{{Role: "assistant", Text: "hi", Calls: seedCalls}, {Role: "user", Results: []ToolResult{{"c", "no", true}}}},
		}))
		f.Add(uint8(i), []byte(`{"temperature":1e999,"generationConfig":{"temperature":-1e999},"messages":[],"input":[],"contents":[]}`))
	}
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		p := protocols[int(which)%len(protocols)]
		r, err := ParseRequest(p, p.Path("m", true), body)
		if err != nil {
			return
		}
		if _, err := json.Marshal(r); err != nil || r.MaxTokens < 0 {
			t.Fatalf("%+v cannot be recorded: %v", r, err)
		}
		if _, err := ParseRequest(p, p.Path("m", true), p.EncodeRequest(r)); err != nil && len(r.Messages) > 0 {
			t.Errorf("written again, it cannot be read: %v", err)
		}
	})
}
