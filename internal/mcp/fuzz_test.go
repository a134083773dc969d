package mcp

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"golang.org/x/net/http/httpguts"
)

// FuzzFrame takes a server's line through all that reads or rewrites one on its way to the agent.
func FuzzFrame(f *testing.F) {
	for _, rest := range []string{
		`"id":1,"result":` + fine,
		`"id":1,"result":{"tools":[{"name":"t","inputSchema":{"properties":{"a":{"x-mcp-header":"A"}}}}],"name":"t","arguments":{"a":"é"}}`,
		`"id":"1","error":{"code":1,"message":"` + key + `","data":["\"` + key + `"]}`,
		`"method":"notifications/progress","params":{"progressToken":1,"_meta":[],"a":"made-up\/key-0123456789"}`,
	} {
		f.Add([]byte(`{"jsonrpc":"2.0",` + rest + `}`))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		p := newPeer(&Upstream{Redact: redact}, nil)
		defer p.close()
		var payload json.RawMessage
		switch m, _ := decode(line); m := m.(type) {
		case *jsonrpc.Request:
			payload = with(redactJSON(m.Params, redact), 1, "_meta", "progressToken")
		case *jsonrpc.Response:
			var err error
			if payload, err = p.accept(&pending{method: "tools/call"}, m); err != nil {
				payload = encode(errorForAgent(err))
			}
		default:
			p.overhear(line)
			payload = encode(p.noiseNote())
		}
		if !json.Valid(payload) || strings.Contains(string(payload), key) {
			t.Errorf("the agent would get %s", payload)
		}
		var m mirrors
		m.learn(payload)
		for name, values := range m.headers(payload) {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[0]) {
				t.Errorf("no request can have the header %q: %q", name, values)
			}
		}
	})
}

type deafLink struct{ link }

func (deafLink) Write(context.Context, jsonrpc.Message) error { return nil }
func (deafLink) Close() error                                 { return nil }

// FuzzStream reads what a server says unasked. It must be possible to ask for the rest, and no event is taken before its end.
func FuzzStream(f *testing.F) {
	const note = `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":"` + key + `"}}`
	for _, text := range []string{
		"id: 1\r\n" + note + "\r\n\r\n: ping\n\n", "id: a\x00b\n\n", "id: 2\n" + note + "\n",
		"data: {\"jsonrpc\":\"2.0\",\ndata: \"id\":1,\"method\":\"roots/list\"}\n\ndata: {\"jsonrpc\":\"2.0\",\"id\":7,\"result\":{}}\n\n",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		read := func(text string) (notes int, last string) {
			p := newPeer(&Upstream{Redact: redact}, func(note *jsonrpc.Request) {
				if notes++; len(note.Params) > 0 && !json.Valid(note.Params) || strings.Contains(string(note.Params), key) {
					t.Errorf("the agent would get %s", note.Params)
				}
			})
			p.link = deafLink{}
			defer p.close()
			last = (&remote{peer: p}).readStream(&http.Response{Body: io.NopCloser(strings.NewReader(text))}, "")
			return notes, last
		}
		notes, last := read(text + "\n\n")
		if !httpguts.ValidHeaderFieldValue(last) {
			t.Errorf("no request can resume after %q", last)
		}
		if more, later := read(text + "\n\nid: cut\n" + note); more != notes || later != last {
			t.Errorf("half an event took %d notes and the id %q to %d and %q", notes, last, more, later)
		}
	})
}
