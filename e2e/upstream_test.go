package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/scripted"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/yamlfile"
)

const madeUpKey = "made-up-key/0123456789+abcdefghijklmnopqrstuvwxyz"

// An upstream is the scripted model standing in for a provider, which wants its key.
type upstream struct {
	url   string
	close func()

	mu    sync.Mutex
	model *scripted.Model
	quota int // requests left, or negative for no end
}

// play starts the server if need be, and gives it a new script.
func (u *upstream) play(t testing.TB, file string, quota int) []string {
	t.Helper()
	var script scripted.Script
	_, err := yamlfile.Read(file, &script, nil)
	testkit.Must(t, err)
	model, err := scripted.New(script)
	testkit.Must(t, err)
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.model, u.quota = model, quota; u.url == "" {
		server := httptest.NewServer(u)
		t.Cleanup(server.Close)
		u.url, u.close = server.URL, server.Close
	}
	return []string{
		"ANTHROPIC_BASE_URL=" + u.url, "ANTHROPIC_API_KEY=" + madeUpKey, "OPENAI_BASE_URL=" + u.url + "/v1", "OPENAI_API_KEY=" + madeUpKey,
		"GOOGLE_GEMINI_BASE_URL=" + u.url, "GEMINI_API_KEY=" + madeUpKey,
	}
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u.mu.Lock()
	model, exhausted := u.model, u.quota == 0
	if u.quota > 0 {
		u.quota--
	}
	u.mu.Unlock()
	switch bearer := r.Header.Get("Authorization") == "Bearer "+madeUpKey; {
	case r.URL.Path == "/page":
		fmt.Fprint(w, "a page")
	case r.Header.Get("X-Api-Key") != madeUpKey && r.Header.Get("X-Goog-Api-Key") != madeUpKey && !bearer,
		bearer && strings.HasSuffix(r.URL.Path, "/messages") && !strings.Contains(r.Header.Get("Anthropic-Beta"), "oauth"):
		http.Error(w, `{"type":"error","error":{"type":"authentication_error","message":"invalid key"}}`, http.StatusUnauthorized)
	case exhausted:
		http.Error(w, `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low"}}`, http.StatusBadRequest)
	default:
		model.ServeHTTP(w, r)
	}
}

func serve(ts *testscript.TestScript, _ bool, args []string) {
	quota := -1
	if len(args) > 1 {
		quota, _ = strconv.Atoi(args[1])
	}
	for _, entry := range ts.Value("upstream").(*upstream).play(ts.Value("t").(testing.TB), ts.MkAbs(args[0]), quota) {
		name, value, _ := strings.Cut(entry, "=")
		ts.Setenv(name, value)
	}
}

func outage(ts *testscript.TestScript, _ bool, _ []string) { ts.Value("upstream").(*upstream).close() }

func served(ts *testscript.TestScript, _ bool, _ []string) {
	requests, usage := ts.Value("upstream").(*upstream).model.Served()
	fmt.Fprintf(ts.Stdout(), "%d requests, %d tokens\n", requests, usage.Total())
}

// ask is the least agent that calls a model. Its argument, if any, is JSON for the request's tools.
func ask() int {
	prompt, _ := io.ReadAll(os.Stdin)
	request := map[string]any{"model": "m", "max_tokens": 100, "messages": []any{map[string]string{"role": "user", "content": string(prompt)}}}
	if len(os.Args) > 1 {
		request["tools"] = json.RawMessage(os.Args[1])
	}
	body, _ := json.Marshal(request)
	r, _ := http.NewRequest(http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", bytes.NewReader(body))
	r.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		fmt.Println("status", response.StatusCode)
		return 1
	}
	fmt.Println(gjson.GetBytes(reply, "content.0.text").Str)
	return 0
}
