package mcp

import (
	"encoding/json"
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
