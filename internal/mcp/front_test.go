package mcp

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ablate/ablate/internal/testkit"
)

func TestAnswersPassByteForByte(t *testing.T) {
	const (
		first  = `{"tools":[{"name":"z","inputSchema":{"required":"x","type":"objekt"},"annotations":{"readOnlyHint":false},"new":1.0}],"nextCursor":"2"}`
		second = `{"tools":[{"name":"a b","description":"<a> \u00e9"}]}`
		result = `{"structuredContent":{"n":12345678901234567890},"content":[{"type":"novel"}],"isError":true}`
	)
	onEach(t, func(t *testing.T, transport string) {
		f := front(t, mock{
			"tools/list": func(t turn) { t.answer(map[string]string{"": first, "2": second}[t.Get("params.cursor").Str]) },
			"tools/call": func(t turn) { t.progress(); t.answer(result) },
		}.over(t, transport))
		for request, want := range map[string]string{
			`"initialize","params":{"protocolVersion":"2025-11-25"}`: greeting,
			`"tools/list"`:                         first,
			`"tools/list","params":{"cursor":"2"}`: second,
			callT:                                  result,
		} {
			if got := f.post(t, "", request); len(got.Array()) != 1 || got.Get("0.result").Raw != want {
				t.Errorf("%s gave %s", request, got)
			}
		}
		if got := f.ask(t, `"initialize","params":{"protocolVersion":"2025-03-26"}`).Get("result.protocolVersion").Str; got != "2025-03-26" {
			t.Errorf("an older client is offered %s", got)
		}
		i := f.Info()
		if i.Name != "mock" || i.Version != "1.2" || i.Protocol != "2025-06-18" || i.Transport != transport || len(i.Tools) != 2 ||
			string(i.Tools[0].Schema) != `{"required":"x","type":"objekt"}` || i.Tools[1].Description != "<a> é" {
			t.Errorf("it is %+v", i)
		}
		c := <-f.calls
		if c.Method != "tools/call" || c.Name != "t" || string(c.Input) != `{"z":1,"a":12345678901234567890}` || string(c.Output) != result || !c.IsError || c.Seconds <= 0 {
			t.Errorf("the call is %+v", c)
		}
		if len(f.calls)+len(f.faults) != 0 {
			t.Errorf("%d more calls and %d faults", len(f.calls), len(f.faults))
		}
	})
}

func TestErrorsAreAnswersAndSecretsAreRedacted(t *testing.T) {
	onEach(t, func(t *testing.T, transport string) {
		f := front(t, mock{
			"initialize": func(t turn) { t.answer(strings.Replace(greeting, "<t>", key, 1)) },
			"tools/call": func(t turn) { t.refuse(-32603) },
			"resources/read": func(t turn) {
				t.say(`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"` + key + `"}}`)
				t.answer(`{"contents":[{"uri":"u","text":"\"\\\u006d` + strings.ReplaceAll(key[1:], "/", `\/`) + `"}]}`)
			},
		}.over(t, transport))
		if got := f.ask(t, callT).Get("error").Raw; got != `{"code":-32603,"message":"no [key]","data":["[key]"]}` {
			t.Errorf("the error is %s", got)
		}
		if got := f.post(t, "", `"resources/read","params":{"uri":"u"}`).Get("[0.params.data,1.result.contents.0.text]").Raw; got != `["[key]","\"\\[key]"]` {
			t.Errorf("the log and the resource are %s", got)
		}
		call, read := <-f.calls, <-f.calls
		if !call.IsError || read.Name != "u" || read.IsError || strings.Contains(string(call.Output), key) || f.Info().Instructions != "Use [key]." || len(f.faults) > 0 {
			t.Errorf("%+v, %+v, %+v and %d faults", call, read, f.Info(), len(f.faults))
		}
	})
}

func TestSessionsShareIDsAndTokensWithoutConfusion(t *testing.T) {
	arrived, release := make(chan bool), make(chan bool)
	f := front(t, mock{"tools/call": func(t turn) {
		arrived <- true
		<-release
		t.progress()
		t.answer(`{"content":[{"type":"text","text":` + t.Get("params.name").Raw + `}]}`)
	}}.over(t, Stdio))
	got := map[string]chan string{"one": make(chan string), "two": make(chan string), "cancelled": make(chan string)}
	for name, c := range got {
		go func() {
			c <- f.post(t, name, `"tools/call","params":{"name":"`+name+`","_meta":{"progressToken":7}}`).Get("[#,0.params.progressToken,1.result.content.0.text]").Raw
		}()
		<-arrived
	}
	f.send(t, http.MethodPost, "cancelled", `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"a"}}`).Body.Close()
	cancelled := <-got["cancelled"]
	close(release)
	if one, two := <-got["one"], <-got["two"]; one != `[2,7,"one"]` || two != `[2,7,"two"]` || cancelled != "[0]" || len(f.faults) > 0 {
		t.Errorf("%s, %s, %s and %d faults", one, two, cancelled, len(f.faults))
	}
}

func TestAChangeOfToolsReachesEverySession(t *testing.T) {
	const changed = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
	f := front(t, mock{"tools/call": func(t turn) { t.say(changed); t.answer(fine) }}.over(t, Stdio))
	stream := f.send(t, http.MethodGet, "listening", "")
	defer stream.Body.Close()
	if got := f.post(t, "calling", callT).Get("0").Raw; got != changed {
		t.Errorf("the session with no stream got %s", got)
	}
	lines := bufio.NewScanner(stream.Body)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "data:") {
		continue
	}
	if lines.Text() != "data: "+changed {
		t.Errorf("the other got %q", lines.Text())
	}
}

func TestWhatIsNoRequestNeverReachesTheServer(t *testing.T) {
	never := func(turn turn) { t.Errorf("the server got %.100s", turn.Raw) }
	f := front(t, mock{"tools/call": never, "server/discover": never, "exit": never}.over(t, Stdio))
	for request, code := range map[string]int64{
		`"server/discover"`: -32601, `"exit"`: -32601, `"tools/call","params":[1]`: -32602, `"tools/call",`: -32600,
		`"tools/call","params":{"a":"` + strings.Repeat("x", maxRequest) + `"}`: -32600,
	} {
		if got := f.post(t, "", request); got.Get("0.error.code").Int() != code {
			t.Errorf("%.40s gave %s", request, got)
		}
	}
}

// The SDK stands at both ends: its client asks server/discover first, and its server may refuse all older versions.
func TestTheSDKsClientReachesTheSDKsServer(t *testing.T) {
	for _, version := range []string{"2024-11-05", protocol, sessionless} {
		for _, transport := range []string{Stdio, HTTP} {
			t.Run(version+" "+transport, func(t *testing.T) {
				server := sdk.NewServer(&sdk.Implementation{Name: "sdk", Version: "3"}, &sdk.ServerOptions{Instructions: "hello", SupportedProtocolVersions: []string{version}})
				sdk.AddTool(server, &sdk.Tool{Name: "double"}, func(_ context.Context, _ *sdk.CallToolRequest, in struct{ N int }) (*sdk.CallToolResult, any, error) {
					return nil, object{"n": 2 * in.N}, nil
				})
				f := front(t, sdkUpstream(t, server, transport, version == sessionless))
				session, err := sdk.NewClient(&sdk.Implementation{Name: "agent"}, nil).Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: f.url}, nil)
				testkit.Must(t, err)
				defer session.Close()
				result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "double", Arguments: object{"N": 21}})
				testkit.Must(t, err)
				said := session.InitializeResult()
				if got := string(encode(result.StructuredContent)); got != `{"n":42}` || said.ServerInfo.Version != "3" || said.Instructions != "hello" || f.Info().Protocol != version {
					t.Errorf("%s from %+v, in %s", got, said, f.Info().Protocol)
				}
				if _, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "nope"}); err == nil || !strings.Contains(err.Error(), "nope") || len(f.faults) > 0 {
					t.Errorf("an unknown tool gave %v and %d faults", err, len(f.faults))
				}
			})
		}
	}
}

func sdkUpstream(t *testing.T, server *sdk.Server, transport string, stateless bool) Upstream {
	if transport == HTTP {
		handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: stateless, JSONResponse: true})
		return Upstream{URL: listenOn(t, handler.ServeHTTP)}
	}
	ours, theirs := net.Pipe()
	_, err := server.Connect(t.Context(), &sdk.IOTransport{Reader: theirs, Writer: theirs}, nil)
	testkit.Must(t, err)
	return Upstream{Pipe: ours}
}
