package agent

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/wire"
)

func TestUntested(t *testing.T) {
	for version, want := range map[string]bool{
		"0.72.0": false, "0.9.99": false, "0.72": false, "": false, "0.72.0-preview.3": false,
		"0.72.1": true, "0.100.0": true, "v1.0.0": true, "0.73.0-nightly.1": true,
	} {
		if got := (Adapter{Tested: "0.72.0"}).Untested(version); got != want {
			t.Errorf("%q: %v", version, got)
		}
	}
	if builtinAgent.Untested("9") {
		t.Error("an agent without a program has a version")
	}
}

// These are the names that the real agents gave.
func TestToolNames(t *testing.T) {
	long := strings.Repeat("l", 30) + strings.Repeat("M", 40) + "z"
	for _, c := range [][4]string{
		{"claude-code", "my-s.x", "get-sum.v2 x", "mcp__my-s_x__get-sum_v2_x"},
		{"codex", "my-s", "get-sum.v2 x", "mcp__my_s__get_sum_v2_x"},
		{"opencode", "my-s.x", "get-sum.v2 x", "my-s_x_get-sum_v2_x"},
		{"gemini", "my-s.x", "get-sum.v2 x", "mcp_my-s.x_get-sum.v2_x"},
		{"gemini", "my-s.x", long, "mcp_my-s.x_lllllllllllllllllll...MMMMMMMMMMMMMMMMMMMMMMMMMMMMMz"},
	} {
		if got := adapters[c[0]].ToolName(c[1], c[2]); got != c[3] {
			t.Errorf("%s: %s, not %s", c[0], got, c[3])
		}
	}
}

func TestClassify(t *testing.T) {
	turn, bare := &wire.Request{Stream: true, Tools: []wire.Tool{{Name: "bash"}}}, &wire.Request{Stream: true}
	child := func(task string) *wire.Request {
		return &wire.Request{Stream: true, Tools: []wire.Tool{{Name: "complete_task"}}, Messages: []wire.Message{{Text: task}}}
	}
	type request struct {
		headers string
		*wire.Request
	}
	// A letter stands for a thread, m for the main one, and a capital for a side call.
	for name, c := range map[string]struct {
		want     string
		requests []request
	}{
		"claude-code": {"maMA", []request{
			{"X-Claude-Code-Request-Class=main", turn}, {"X-Claude-Code-Agent-Id=1", turn}, {"X-Claude-Code-Request-Class=auxiliary", bare},
			{"X-Claude-Code-Agent-Id=1 X-Claude-Code-Request-Class=compaction", turn},
		}},
		"codex": {"maM", []request{
			{`Thread-Id=1 X-Codex-Turn-Metadata={"request_kind":"turn"}`, turn}, {"Thread-Id=2 X-Codex-Parent-Thread-Id=1", turn},
			{`Thread-Id=1 X-Codex-Turn-Metadata={"request_kind":"compaction"}`, bare},
		}},
		"opencode": {"mmaM", []request{{"", bare}, {"X-Session-Id=1", turn}, {"X-Session-Id=2 X-Parent-Session-Id=1", bare}, {"X-Session-Id=1", bare}}},
		"gemini":   {"mmabaM", []request{{"", turn}, {"", bare}, {"", child("x")}, {"", child("y")}, {"", child("x")}, {"", &wire.Request{}}}},
	} {
		classify, threads, got := adapters[name].Classify(), []string{""}, ""
		for _, r := range c.requests {
			h := http.Header{}
			for field := range strings.FieldsSeq(r.headers) {
				key, value, _ := strings.Cut(field, "=")
				h.Set(key, value)
			}
			thread, side := classify(h, r.Request)
			threads = note(threads, thread)
			got += string(map[bool]string{false: "mabc", true: "MABC"}[side][slices.Index(threads, thread)])
		}
		if got != c.want {
			t.Errorf("%s: %s, not %s", name, got, c.want)
		}
	}
}

func TestGeminiKeepsTheSettingsOfASetup(t *testing.T) {
	settings := `{"context": {"fileName": "NOTES.md"}, // mine
		"skills": {"disabled": ["old"]}, /* too */ "mcpServers": {"own": {"httpUrl": "http://localhost/*x*/"}}, "hooks": {"BeforeTool": []}}`
	l := Launch{Model: "gemini-2.5-pro", Servers: []string{"db"}, Existing: func(string) []byte { return []byte(settings) }}
	c, err := gemini.Start(l)
	testkit.Must(t, err)
	got := gjson.Get(c.Files[geminiSettings], "[context.fileName,skills.disabled.0,mcpServers.@keys,mcpServers.own.httpUrl,hooks]").Raw
	if want := `[["NOTES.md","GEMINI.md","AGENTS.md"],"old",["db","own"],"http://localhost/*x*/",{"BeforeTool":[]}]`; got != want {
		t.Errorf("got %s", got)
	}
	settings = "{"
	if _, err := gemini.Start(l); len(hint.Of(err)) == 0 {
		t.Errorf("broken settings give %v", err)
	}
	if _, err := gemini.Start(Launch{Model: "auto"}); len(hint.Of(err)) == 0 {
		t.Errorf("a model that it would change gives %v", err)
	}
}

func TestOpenCodeDoesNotStartWithoutRipgrep(t *testing.T) {
	c, err := openCode.Start(Launch{Protocol: wire.Anthropic})
	testkit.Must(t, err)
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env = []string{"PATH=" + t.TempDir()}
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "install ripgrep") {
		t.Errorf("%s, %v", out, err)
	}
}

func TestACommandHearsOfServersOnlyIfItHasSome(t *testing.T) {
	l := Launch{Gateway: "http://127.0.0.1:1", Token: "t", Home: "/h"}
	if c, _ := commandAgent.Start(l); len(c.Env)+len(c.Files) > 0 {
		t.Errorf("without: %+v", c)
	}
	l.Servers = []string{"db"}
	c, _ := commandAgent.Start(l)
	if !slices.Equal(c.Env, []string{"ABLATE_MCP_URL=http://127.0.0.1:1/mcp/t", "ABLATE_MCP_CONFIG=/h/.agents/mcp.json"}) ||
		gjson.Get(c.Files[".agents/mcp.json"], "mcpServers.db.[type,url]").Raw != `["http","http://127.0.0.1:1/mcp/t/db"]` {
		t.Errorf("with: %+v", c)
	}
}
