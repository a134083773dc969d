package mcp

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/testkit"
)

const key = "made-up/key-0123456789"

func redact(s string) string { return strings.ReplaceAll(s, key, "[key]") }

func TestMain(m *testing.M) {
	afterNoise, afterBrokenReply, sseTrial = 600*time.Millisecond, 300*time.Millisecond, 300*time.Millisecond
	retryPause, idleCheck = 10*time.Millisecond, 200*time.Millisecond
	os.Exit(m.Run())
}

// A fronted server is served on loopback, with its callbacks in channels.
type fronted struct {
	*Server
	url    string
	calls  chan Call
	faults chan error
}

func front(t *testing.T, u Upstream) *fronted {
	t.Helper()
	f := &fronted{calls: make(chan Call, 1000), faults: make(chan error, 10)}
	u.Redact, u.OnCall, u.OnFault = redact, func(c Call) { f.calls <- c }, func(err error) { f.faults <- err }
	var err error
	f.Server, err = Connect(t.Context(), u)
	testkit.Must(t, err)
	web := httptest.NewServer(f)
	f.url = web.URL + "/any/path"
	t.Cleanup(func() { f.Close(); web.Close() })
	return f
}

func (f *fronted) send(t *testing.T, method, session, body string) *http.Response {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, f.url, strings.NewReader(body))
	request.Header.Set("Accept", "application/json, "+eventStream)
	request.Header.Set(sessionHeader, session)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return &http.Response{Body: http.NoBody}
	}
	return response
}

// post makes a request, given from its method on, and returns the list of all that came back.
func (f *fronted) post(t *testing.T, session, request string) gjson.Result {
	t.Helper()
	response := f.send(t, http.MethodPost, session, `{"jsonrpc":"2.0","id":"a","method":`+request+`}`)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	var messages []string
	for line := range strings.Lines(string(body)) {
		if line = strings.TrimPrefix(line, "data: "); strings.HasPrefix(line, "{") {
			messages = append(messages, line)
		}
	}
	return gjson.Parse("[" + strings.Join(messages, ",") + "]")
}

func (f *fronted) ask(t *testing.T, request string) gjson.Result {
	t.Helper()
	return f.post(t, "", request).Get(`#(id=="a")`)
}

func (f *fronted) fault(t *testing.T) string {
	t.Helper()
	select {
	case err := <-f.faults:
		return err.Error()
	case <-time.After(30 * time.Second):
		t.Fatal("no fault was reported")
		return ""
	}
}
