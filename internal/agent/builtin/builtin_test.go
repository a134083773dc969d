package builtin

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/scripted"
	"github.com/ablate/ablate/internal/wire"
)

// inFolder moves to a new folder with these files.
func inFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	t.Setenv("HOME", filepath.Join(dir, "home"))
	return dir
}

func model(t *testing.T, steps string) *scripted.Model {
	t.Helper()
	var s scripted.Script
	if err := json.Unmarshal([]byte(`{"rules":[{"steps":[`+steps+`]}]}`), &s); err != nil {
		t.Fatal(err)
	}
	m, err := scripted.New(s)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

type trial struct {
	code      int
	lines     gjson.Result // the transcript, as a list
	summary   gateway.Summary
	exchanges []*wire.Exchange
}

func (tr trial) result() string {
	return tr.lines.Get("@reverse.0.[type,subtype,is_error,result,terminal_reason,api_error_status]").Raw
}

func run(t *testing.T, protocol string, upstream http.Handler, args ...string) (tr trial) {
	t.Helper()
	g := gateway.New(gateway.Config{
		Routes: []gateway.Route{{Protocol: protocol, Handler: upstream}}, Limits: gateway.Limits{Turns: 5},
		OnExchange: func(x *wire.Exchange) error { tr.exchanges = append(tr.exchanges, x); return nil },
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g.Serve(l)
	t.Setenv("ANTHROPIC_BASE_URL", "http://"+l.Addr().String())
	t.Setenv("OPENAI_BASE_URL", "http://"+l.Addr().String()+"/v1")
	t.Setenv(strings.ToUpper(protocol)+"_API_KEY", g.Token())
	var out bytes.Buffer
	code := Main(append(args, "--protocol", protocol, "--model", "m"), strings.NewReader("the task"), &out, io.Discard)
	summary := g.Close()
	list := "[" + strings.ReplaceAll(strings.TrimSpace(out.String()), "\n", ",") + "]"
	tr.code, tr.summary, tr.lines = code, summary, gjson.Parse(list)
	return tr
}

func TestItEditsAFileAndAnswersOnEitherProtocol(t *testing.T) {
	for _, protocol := range []string{wire.Anthropic, wire.OpenAI} {
		t.Run(protocol, func(t *testing.T) {
			inFolder(t, map[string]string{"a.txt": "old\n"})
			m := model(t, `{"say":"looking","call":[{"tool":"Grep","input":{"pattern":"old"}},{"tool":"Nope"}]},
				{"call":[{"tool":"Edit","input":{"file_path":"a.txt","old_string":"old","new_string":"new"}}]},
				{"call":[{"tool":"Bash","input":{"command":"cat a.txt"}}]},{"say":"{{result}}"}`)
			tr := run(t, protocol, m)
			if _, served := m.Served(); tr.code != 0 || tr.result() != `["result","success",false,"new"]` || tr.summary.Stop != nil || *tr.summary.Usage != served {
				t.Fatalf("exit %d with %s and %+v", tr.code, tr.result(), tr.summary)
			}
			calls := tr.lines.Get(`#(type=="assistant")#.message.content.#(type=="tool_use")#.id|@flatten`)
			if results := tr.lines.Get(`#(type=="user")#.message.content.0.tool_use_id`); len(calls.Array()) != 4 || calls.Raw != results.Raw {
				t.Errorf("the calls are %s, and the results %s", calls, results)
			}
			last := tr.exchanges[3].Parsed
			for _, x := range tr.exchanges {
				if diff := cmp.Diff(last.Messages[:len(x.Parsed.Messages)], x.Parsed.Messages); diff != "" || *x.Parsed.Temperature != 0 {
					t.Errorf("request %d has temperature %v, or was rewritten:\n%s", x.Seq, *x.Parsed.Temperature, diff)
				}
			}
			var offered []string
			for _, tool := range last.Tools {
				offered = append(offered, tool.Name)
			}
			if diff := cmp.Diff(ToolNames, offered); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSettingsThatTheModelRefusesAreDroppedForGood(t *testing.T) {
	inFolder(t, nil)
	m := model(t, `{"call":[{"tool":"Read"}]},{"say":"done"}`)
	tr := run(t, wire.OpenAI, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch {
		case gjson.GetBytes(body, "max_tokens").Exists():
			http.Error(w, "'max_tokens' is not supported: use 'max_completion_tokens'", http.StatusBadRequest)
		case gjson.GetBytes(body, "temperature").Exists():
			http.Error(w, "'temperature' does not support 0", http.StatusBadRequest)
		default:
			m.ServeHTTP(w, r)
		}
	}))
	if tr.code != 0 || len(tr.exchanges) != 4 || tr.summary.Stop != nil || tr.exchanges[3].Parsed.MaxTokens != maxTokens {
		t.Errorf("exit %d after %d requests, with %+v", tr.code, len(tr.exchanges), tr.summary.Stop)
	}
}

func TestABrokenReplyIsAskedForAgainAFewTimes(t *testing.T) {
	inFolder(t, nil)
	for _, way := range []string{"cut", "garble", "event"} {
		tr := run(t, wire.Anthropic, model(t, `{"say":"done","error":{"times":1,"midway":"`+way+`"}}`))
		if tr.code != 0 || tr.summary.Stop != nil || tr.summary.Turns != 1 {
			t.Errorf("%s: exit %d with %+v", way, tr.code, tr.summary)
		}
	}
	tr := run(t, wire.OpenAI, model(t, `{"error":{"midway":"garble"}}`))
	if tr.code != 1 || len(tr.exchanges) != 1+retries || tr.summary.Stop.Kind != gateway.Fault {
		t.Errorf("exit %d after %d requests, with %+v", tr.code, len(tr.exchanges), tr.summary.Stop)
	}
}

func TestARefusalEndsItWithTheStatus(t *testing.T) {
	inFolder(t, nil)
	tr := run(t, wire.Anthropic, model(t, `{"call":[{"tool":"Read"}]}`))
	if got := tr.result(); tr.code != 1 || len(tr.exchanges) != 6 || !strings.HasPrefix(got, `["result","success",true,`) || !strings.HasSuffix(got, `"api_error",402]`) {
		t.Errorf("exit %d after %d requests, with %s", tr.code, len(tr.exchanges), got)
	}
}

func TestInstructionsComeFromHomeAndThenTheWorkspaceDownToTheWorkingDirectory(t *testing.T) {
	top := inFolder(t, map[string]string{
		"home/.agents/AGENTS.md": "<user>", "AGENTS.md": "<outside>", "w/AGENTS.md": "<root>", "w/CLAUDE.md": "<shadowed>", "w/a/b/CLAUDE.md": "<near>", "w/a/b/c/AGENTS.md": "<below>",
	})
	t.Chdir("w/a/b")
	for workspace, want := range map[string]string{filepath.Join(top, "w"): "user root near", "": "user near"} {
		t.Setenv("ABLATE_WORKSPACE", workspace)
		var got []string
		for _, part := range strings.Split(run(t, wire.OpenAI, model(t, `{"say":"x"}`)).exchanges[0].Parsed.System, "<")[1:] {
			name, _, _ := strings.Cut(part, ">")
			got = append(got, name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("in the workspace %q the model got %q", workspace, got)
		}
	}
}

func TestBadUsageIsExplained(t *testing.T) {
	t.Setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:1")
	t.Setenv("OPENAI_BASE_URL", "")
	for args, want := range map[string]string{"--protocol x": "unknown protocol", "--protocol openai": "OPENAI_BASE_URL", "--model m": "prompt", "--x": "not defined", "--mcp x": "NAME=URL"} {
		var stderr strings.Builder
		if code := Main(strings.Fields(args), strings.NewReader(""), io.Discard, &stderr); code != 1 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit %d with %q", args, code, &stderr)
		}
	}
}
