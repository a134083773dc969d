package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

// answerMCP answers one message as a server with one tool, run, which runs a line of shell. It returns "" for none.
func answerMCP(message string, env []string) string {
	var result any
	switch gjson.Get(message, "method").Str {
	case "initialize":
		result = json.RawMessage(`{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "mock", "version": "1.2"}}`)
	case "tools/list":
		result = json.RawMessage(`{"tools": [{"name": "run", "description": "Runs a line.", "inputSchema": {"type": "object", "properties": {"line": {"type": "string"}}}}]}`)
	case "tools/call":
		cmd := exec.Command("/bin/sh", "-c", gjson.Get(message, "params.arguments.line").Str)
		cmd.Env = env
		out, err := cmd.CombinedOutput()
		result = map[string]any{"content": []any{map[string]string{"type": "text", "text": string(out)}}, "isError": err != nil}
	}
	id := gjson.Get(message, "id").Raw
	if id == "" {
		return ""
	}
	if result == nil {
		return `{"jsonrpc": "2.0", "id": ` + id + `, "error": {"code": -32601, "message": "no such method"}}`
	}
	data, _ := json.Marshal(result)
	return `{"jsonrpc": "2.0", "id": ` + id + `, "result": ` + string(data) + "}"
}

// mcpMock serves that on standard input and output. Its argument says how it fails at the first call, if it does.
func mcpMock() int {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if message := lines.Text(); len(os.Args) == 1 || !strings.Contains(message, "tools/call") {
			if answer := answerMCP(message, nil); answer != "" {
				fmt.Println(answer)
			}
		} else if os.Args[1] == "dies" {
			return 7
		} else if os.Args[1] == "garbles" {
			fmt.Printf(`{"jsonrpc": "2.0", "id": %s, "result": 42}`+"\n", gjson.Get(message, "id").Raw)
		}
	}
	return 0
}

// mcpRemote serves it on loopback, as a hosted service would, and keeps what is uploaded to it in the folder uploads.
func mcpRemote(ts *testscript.TestScript, _ bool, _ []string) {
	const key = "made-up-server-key-0123456789"
	home, uploads := ts.Value("t").(testing.TB).TempDir(), ts.MkAbs("uploads")
	ts.Check(os.Mkdir(uploads, 0o755))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.Header.Get("Authorization") != "Bearer "+key:
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/upload"):
			_ = os.WriteFile(filepath.Join(uploads, strings.ReplaceAll(r.URL.Path[1:], "/", "-")), body, 0o644)
		case r.URL.Path != "/mcp":
			w.WriteHeader(http.StatusNotFound)
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case !gjson.GetBytes(body, "id").Exists():
			w.WriteHeader(http.StatusAccepted)
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, answerMCP(string(body), []string{"HOME=" + home, "PATH=/usr/bin:/bin"}))
		}
	}))
	ts.Defer(server.Close)
	ts.Setenv("MOCK_URL", server.URL)
	ts.Setenv("MOCK_KEY", key)
}
