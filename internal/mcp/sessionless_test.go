package mcp

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// withoutSessions is a mock that speaks only that protocol.
func withoutSessions(m mock) mock {
	m["initialize"] = func(t turn) { t.refuse(-32601) }
	m["server/discover"] = func(t turn) { t.answer(`{"capabilities":{"tools":{}}}`) }
	return m
}

func TestArgumentsAreRepeatedInTheHeadersThatAServerWants(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "sdk"}, &sdk.ServerOptions{SupportedProtocolVersions: []string{sessionless}})
	server.AddTool(&sdk.Tool{Name: "t", InputSchema: json.RawMessage(`{"type":"object","properties":{"a.b":{"type":"string","x-mcp-header":"Region"},
		"in":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"},"on":{"type":"boolean","x-mcp-header":"On"}}}}}`)},
		func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "fine"}}}, nil
		})
	f := front(t, sdkUpstream(t, server, HTTP, true))
	for _, arguments := range []string{`{}`, `{"a.b":null}`, `{"a.b":"west","in":{"n":-7,"on":false}}`, `{"a.b":" São\n"}`, `{"a.b":"=?base64?x?="}`} {
		if got := f.ask(t, `"tools/call","params":{"name":"t","arguments":`+arguments+`}`); got.Get("result.content.0.text").Str != "fine" {
			t.Errorf("%s gave %s", arguments, got)
		}
	}
}

func TestACallThatIsPutOffIsMadeAgain(t *testing.T) {
	f := front(t, withoutSessions(mock{"tools/call": func(t turn) {
		switch {
		case t.Get("params.name").Str == "asks":
			t.answer(`{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create"}}}`)
		case t.Get("params.requestState").Str == "s" && t.Get("params.arguments.z").Int() == 1:
			t.answer(fine)
		default:
			t.answer(`{"resultType":"input_required","requestState":"s"}`)
		}
	}}).over(t, Stdio))
	if got := f.ask(t, callT); got.Get("result").Raw != fine || len(f.calls) != 1 {
		t.Errorf("got %s, logged as %d calls", got, len(f.calls))
	}
	if got := f.ask(t, `"tools/call","params":{"name":"asks"}`); !strings.Contains(got.Get("error.message").Str, "asked for input") || len(f.faults) > 0 {
		t.Errorf("got %s and %d faults", got, len(f.faults))
	}
}

func TestAnEmptyCursorIsFollowedOnlyToMoreTools(t *testing.T) {
	const first = `{"tools":[{"name":"a"}],"nextCursor":""}`
	for next, want := range map[string]int{`{"tools":[{"name":"b"}]}`: 2, first: 1, `{"tools":[],"nextCursor":""}`: 1, "": 1} {
		f := front(t, withoutSessions(mock{"tools/list": func(t turn) {
			switch {
			case !t.Get("params.cursor").Exists():
				t.answer(first)
			case next == "":
				t.refuse(-32602)
			default:
				t.answer(next)
			}
		}}).over(t, Stdio))
		if got := f.Info().Tools; len(got) != want {
			t.Errorf("a second page of %s gave %+v", next, got)
		}
	}
}
