package mcp

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

var transports = []string{Stdio, SSE, HTTP}

// A turn is one message to a mock server, with the means to answer it.
type turn struct {
	gjson.Result
	say   func(line string)
	die   func()
	ended <-chan struct{}
}

func (t turn) method() string { return t.Get("method").Str }

func (t turn) answer(result string) {
	t.say(`{"jsonrpc":"2.0","id":` + t.Get("id").Raw + `,"result":` + result + `}`)
}

func (t turn) refuse(code int) {
	t.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"no %s","data":["%[3]s"]}}`, t.Get("id").Raw, code, key))
}

func (t turn) progress() {
	t.say(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1,"progressToken":` + t.Get("params._meta.progressToken").Raw + `}}`)
}

const (
	greeting = `{"protocolVersion":"2025-06-18","serverInfo":{"name":"mock","version":"1.2","x":1},"capabilities":{"tools":{"listChanged":true}},"instructions":"Use <t>."}`
	fine     = `{"content":[{"type":"text","text":"fine"}]}`
	callT    = `"tools/call","params":{"name":"t","arguments":{"z":1,"a":12345678901234567890}}`
)

// A mock answers by method, and otherwise as a sound server would.
type mock map[string]func(turn)

func (m mock) take(t turn) {
	switch handle := m[t.method()]; {
	case handle != nil:
		handle(t)
	case t.method() == "initialize":
		t.answer(greeting)
	case t.method() == "tools/list":
		t.answer(`{"tools":[{"name":"t"}]}`)
	case t.method() == "tools/call":
		t.answer(fine)
	case t.method() != "" && t.Get("id").Exists():
		t.refuse(-32601)
	}
}

func (m mock) over(t *testing.T, transport string) Upstream {
	if transport != Stdio {
		return Upstream{URL: listenOn(t, m.handler(transport)) + "/x?token=in-the-query"}
	}
	ours, theirs := net.Pipe()
	t.Cleanup(func() { theirs.Close() })
	go func() {
		for lines := newLines(theirs); lines.Scan(); {
			go m.take(turn{gjson.Parse(lines.Text()), func(line string) { fmt.Fprintln(theirs, line) }, func() { theirs.Close() }, t.Context().Done()})
		}
	}()
	return Upstream{Pipe: ours}
}

func listenOn(t *testing.T, h http.HandlerFunc) string {
	web := httptest.NewServer(h)
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	return web.URL
}

func (m mock) handler(transport string) http.HandlerFunc {
	lines, dead := make(chan string), make(chan struct{})
	die := sync.OnceFunc(func() { close(dead) })
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		message := gjson.ParseBytes(body)
		event := func(line string) {
			w.Header().Set("Content-Type", eventStream)
			fmt.Fprintf(w, "data: %s\n\n", line)
			w.(http.Flusher).Flush()
		}
		switch {
		case transport == SSE && r.Method == http.MethodGet:
			w.Header().Set("Content-Type", eventStream)
			fmt.Fprint(w, "event: endpoint\n")
			for event("/messages"); ; {
				select {
				case line := <-lines:
					event(line)
				case <-dead:
					return
				case <-r.Context().Done():
					return
				}
			}
		case transport == SSE && strings.HasSuffix(r.URL.Path, "/messages"):
			go m.take(turn{message, func(line string) {
				select {
				case lines <- line:
				case <-dead:
				}
			}, die, dead})
		case transport == SSE || r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			w.Header().Set(sessionHeader, "session-id")
			m.take(turn{message, event, func() { panic(http.ErrAbortHandler) }, r.Context().Done()})
		}
	}
}

// onEach runs a test on every transport.
func onEach(t *testing.T, test func(t *testing.T, transport string)) {
	for _, transport := range transports {
		t.Run(transport, func(t *testing.T) { t.Parallel(); test(t, transport) })
	}
}
