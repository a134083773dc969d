package mcp

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

type process struct {
	io.ReadCloser
	io.WriteCloser
}

func (p process) Close() error { return errors.Join(p.WriteCloser.Close(), p.ReadCloser.Close()) }

// loopbackOnly is loaded into the server, which has no setting for its address.
const loopbackOnly = `const net = require("net"), listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) { return listen.call(this, port, "127.0.0.1", ...rest); };`

// everything starts the protocol's reference server, and returns it with a way to kill it.
func everything(t *testing.T, transport string) (Upstream, func()) {
	t.Helper()
	program := filepath.Join(os.Getenv("ABLATE_TEST_AGENTS"), "node_modules/.bin/mcp-server-everything")
	if _, err := os.Stat(program); err != nil {
		testkit.Skip(t, "needs @modelcontextprotocol/server-everything in $ABLATE_TEST_AGENTS")
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	port := l.Addr().(*net.TCPAddr).Port
	l.Close()
	home := testkit.Files(t, map[string]string{"loopback.cjs": loopbackOnly})
	mode := map[string]string{Stdio: "stdio", SSE: "sse", HTTP: "streamableHttp"}[transport]
	cmd := exec.Command(testkit.Need(t, "node"), "--require", home+"/loopback.cjs", program, mode)
	cmd.Env = []string{"HOME=" + home, fmt.Sprint("PORT=", port), "KEY=" + key}
	u := Upstream{Root: "/the work"}
	if transport == Stdio {
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		u.Pipe = process{out, in}
	} else {
		u.URL, u.Dial = fmt.Sprintf("http://127.0.0.1:%d/%s", port, map[string]string{SSE: "sse", HTTP: "mcp"}[transport]), new(net.Dialer).DialContext
	}
	testkit.Must(t, cmd.Start())
	kill := func() { _ = cmd.Process.Kill() }
	t.Cleanup(func() { kill(); _ = cmd.Wait() })
	return u, kill
}

func TestTheReferenceServerOnEachTransport(t *testing.T) {
	for _, transport := range []string{Stdio, SSE, HTTP} {
		t.Run(transport, func(t *testing.T) {
			u, kill := everything(t, transport)
			f := front(t, u)
			info := f.Info()
			if info.Transport != transport || !strings.Contains(info.Name, "everything") || info.Version == "" || info.Instructions == "" {
				t.Errorf("it is %s %s over %s", info.Name, info.Version, info.Transport)
			}
			c, err := Dial(t.Context(), f.url)
			testkit.Must(t, err)
			defer c.Close()
			if !slices.EqualFunc(c.Tools(), info.Tools, func(a, b Tool) bool { return a.Name == b.Name && string(a.Schema) == string(b.Schema) }) || c.Instructions() != info.Instructions {
				t.Errorf("the agent has %d tools, and the server %d", len(c.Tools()), len(info.Tools))
			}
			for _, call := range []struct {
				tool, input, want string
				isError           bool
			}{
				{"echo", `{"message":"<é>"}`, "Echo: <é>", false},
				{"get-sum", `{"a":"one"}`, "", true},
				{"no-such-tool", `{}`, "no-such-tool", true},
				{"get-env", `{}`, `"KEY": "[key]"`, false},
				{"get-tiny-image", `{}`, "[image image/png]", false},
				{"get-roots-list", `{}`, "file:///the%20work", false},
			} {
				if text, isError, err := c.Call(t.Context(), call.tool, []byte(call.input)); err != nil || isError != call.isError || !strings.Contains(text, call.want) {
					t.Errorf("%s gave %q, %t, %v", call.tool, text, isError, err)
				}
			}
			long := f.post(t, "", `"tools/call","params":{"name":"trigger-long-running-operation","arguments":{"duration":0.2,"steps":2},"_meta":{"progressToken":"mine"}}`)
			if got := long.Get(`#(method=="notifications/progress")#.params.[progressToken,progress]`).Raw; got != `[["mine",1],["mine",2]]` {
				t.Errorf("the progress was %s", long)
			}
			uri := f.ask(t, `"resources/list"`).Get("result.resources.0.uri").Raw
			for request, path := range map[string]string{
				`"resources/read","params":{"uri":` + uri + `}`:   "contents.0.text",
				`"resources/templates/list"`:                      "resourceTemplates.0.uriTemplate",
				`"prompts/get","params":{"name":"simple-prompt"}`: "messages.0.content.text",
			} {
				if answer := f.ask(t, request); answer.Get("result."+path).String() == "" {
					t.Errorf("%s gave %s", request, answer)
				}
			}
			if len(f.calls) != 9 || len(f.faults) != 0 {
				t.Fatalf("%d calls and %d faults", len(f.calls), len(f.faults))
			}
			kill()
			t.Log("killed while idle:", f.fault(t))
		})
	}
}
