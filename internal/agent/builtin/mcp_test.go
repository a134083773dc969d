package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/mcp"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/wire"
)

const findSchema = `{"type":"object","properties":{"z":{"type":"string"},"a":{"enum":[1,2]}},"required":["z"]}`

// serve returns the URL of the front of a server with three tools.
func serve(t *testing.T, instructions string) string {
	s := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{Instructions: instructions})
	for _, name := range []string{"find.symbol", "fail", "flood"} {
		s.AddTool(&sdk.Tool{Name: name, Description: "Does " + name, InputSchema: json.RawMessage(findSchema)},
			func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				text := instructions + string(r.Params.Arguments)
				switch name {
				case "fail":
					return nil, errors.New("no such symbol")
				case "flood":
					text = strings.Repeat("x", 10*maxOutput)
				}
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
			})
	}
	ours, theirs := net.Pipe()
	_, err := s.Connect(t.Context(), &sdk.IOTransport{Reader: theirs, Writer: theirs}, nil)
	testkit.Must(t, err)
	front, err := mcp.Connect(t.Context(), mcp.Upstream{Pipe: ours})
	testkit.Must(t, err)
	web := httptest.NewServer(front)
	t.Cleanup(func() { front.Close(); web.Close() })
	return web.URL
}

func TestItOffersAndCallsTheToolsOfMCPServers(t *testing.T) {
	for _, protocol := range []string{wire.Anthropic, wire.OpenAI} {
		inFolder(t, nil)
		m := model(t, `{"call":[{"tool":"mcp__b__find_symbol","input":{"z":"y"}},{"tool":"mcp__a__fail"},{"tool":"mcp__a__flood"}]},{"say":"done"}`)
		tr := run(t, protocol, m, "--mcp", "a="+serve(t, "Ask a first."), "--mcp", "b="+serve(t, "Ask b last."))
		if tr.code != 0 {
			t.Fatalf("exit %d with %s", tr.code, tr.result())
		}
		first := tr.exchanges[0].Parsed
		i := slices.IndexFunc(first.Tools, func(t wire.Tool) bool { return t.Name == "mcp__a__find_symbol" })
		if len(first.Tools) != 10 || i < 0 || first.Tools[i].Description != "Does find.symbol" || string(first.Tools[i].Schema) != findSchema {
			t.Errorf("the tools are %+v", first.Tools)
		}
		if !regexp.MustCompile(`(?s)server a .*Ask a first\..*server b .*Ask b last\.$`).MatchString(first.System) {
			t.Errorf("the system prompt is %q", first.System)
		}
		results := tr.lines.Get(`#(type=="user")#.message.content.0`)
		if results.Get("#.is_error").Raw != "[false,true,false]" || results.Get("0.content").Str != `Ask b last.{"z":"y"}` ||
			!strings.Contains(results.Get("1.content").Str, "no such symbol") || len(results.Get("2.content").Str) > maxOutput+100 {
			t.Errorf("the results are %.1000s", results)
		}
	}
}

func TestItDoesNotStartWithoutAServerThatItWasGiven(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	t.Setenv("ANTHROPIC_BASE_URL", web.URL)
	var stderr strings.Builder
	if code := Main([]string{"--model", "m", "--mcp", "graph=" + web.URL}, strings.NewReader("task"), io.Discard, &stderr); code != 1 || !strings.Contains(stderr.String(), "MCP server graph") {
		t.Errorf("exit %d with %q", code, &stderr)
	}
}

func TestToolsAreFittedToTheProvidersRules(t *testing.T) {
	var names []string
	long := strings.Repeat("long", 20)
	for _, tool := range []string{"a_b", "a.b", "a b", "a b", "é", long + "1", long + "2"} {
		name := toolName("my.server", tool, names)
		if !regexp.MustCompile(`^mcp__my_server__[\w-]{1,48}$`).MatchString(name) || slices.Contains(names, name) {
			t.Errorf("%q is called %q, after %q", tool, name, names)
		}
		names = append(names, name)
	}
	for _, schema := range []string{"", "null", "{ }", `"x"`, `{"required":[]}`, ` {"type":"object"}`} {
		if got := objectSchema([]byte(schema)); !json.Valid(got) || gjson.GetBytes(got, "[type,properties]").Raw != `["object",{}]` {
			t.Errorf("%q became %s", schema, got)
		}
	}
}
