package stub

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/jsonmatch"
	"github.com/ablate/ablate/internal/testkit"
)

const payments = `rules:
  - {method: post, path: /pay, when: {json: {cents: {$gt: 100}}}, json: {status: declined}}
  - {method: POST, path: /pay, status: 201, json: {status: accepted}, delay: 1ms}
  - {path: /quotes/*, when: {query: {page: 2}, headers: {User-Agent: {$pattern: Go}}}, body: two, headers: {content-type: text/x}}
`

func start(t *testing.T) (*Stub, string) {
	rules, err := Parse("payments.yaml", []byte(payments))
	testkit.Must(t, err)
	s := New(rules)
	t.Cleanup(s.Close)
	return s, listen(t, s)
}

func listen(t *testing.T, s *Stub) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	s.Serve(l)
	return "http://" + l.Addr().String()
}

func call(method, url, body string) string {
	request, _ := http.NewRequest(method, url, strings.NewReader(body))
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return "no answer"
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", response.Header.Get("Content-Type"), " ", string(text))
}

func TestTheFirstRuleThatFitsAnswers(t *testing.T) {
	s, url := start(t)
	other := listen(t, s)
	for _, c := range [][4]string{
		{"POST", url + "/pay", `{"cents":101}`, `200 application/json {"status":"declined"}`},
		{"POST", other + "/pay", `not JSON`, `201 application/json {"status":"accepted"}`},
		{"GET", url + "/pay", ``, `404 application/json {"error":"not found"}`},
		{"GET", url + "/quotes/7?page=2", ``, `200 text/x two`},
		{"GET", url + "/quotes/7?page=3", ``, `404 application/json {"error":"not found"}`},
	} {
		if got := call(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("%s %s: got %s, want %s", c[0], c[1], got, c[3])
		}
	}
	if calls, lost := s.TakeCalls(); len(calls) != 5 || lost != 0 || jsonmatch.Find(calls[0].Value(), "json.cents") != 101.0 {
		t.Errorf("the log has %v, and lost %d", calls, lost)
	}
	if calls, _ := s.TakeCalls(); len(calls) != 0 {
		t.Error("the log was not emptied")
	}
	s.Close()
	if got := call("GET", other, ""); got != "no answer" {
		t.Errorf("after Close: %s", got)
	}
}

func TestFailures(t *testing.T) {
	s, url := start(t)
	for failure, want := range map[Failure]string{"503": "503 ", Drop: "no answer", Garbage: "200 application/json <html>", "": "201 "} {
		s.Fail(failure)
		if got := call("POST", url+"/pay", "{}"); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s", failure, got)
		}
	}
	s.TakeCalls()
	s.Fail(Hang)
	answer := make(chan string, 1)
	go func() { answer <- call("POST", url+"/pay", "{}") }()
	testkit.Eventually(t, "the call is logged", func() bool { calls, _ := s.TakeCalls(); return len(calls) == 1 })
	select {
	case got := <-answer:
		t.Fatalf("it did not hang: %s", got)
	case <-time.After(20 * time.Millisecond):
	}
	s.Fail("")
	if got := <-answer; got != "no answer" {
		t.Errorf("a call that hung got %s", got)
	}
}

func TestAFloodFillsOnlyTheLog(t *testing.T) {
	s, url := start(t)
	var callers sync.WaitGroup
	const flood = maxConnections + 50
	for range flood {
		callers.Go(func() { call("POST", url+"/pay", strings.Repeat("x", 32<<10)) })
	}
	callers.Wait()
	if calls, lost := s.TakeCalls(); len(calls)+lost != flood || len(calls)*32<<10 > maxLogged {
		t.Errorf("kept %d and lost %d", len(calls), lost)
	}
	if got := call("POST", url+"/pay", strings.Repeat("x", maxBody+1)); !strings.HasPrefix(got, "413") {
		t.Errorf("a huge body got %s", got)
	}
}

func TestABadFileIsRefusedWithLineAndMend(t *testing.T) {
	for _, bad := range []string{
		"{path: pay}", "{path: '/a?b=1'}", "{path: /, status: 99}", "{path: /, delay: 5}", "{path: /, json: 1, body: x}", "{path: /, metod: GET}",
		"{path: /, method: GET POST}", "{path: /, when: {json: {$more: 1}}}", "{path: /, headers: {a b: c}}",
	} {
		if _, err := Parse("s.yaml", []byte("rules:\n  - "+bad)); err == nil || !strings.HasPrefix(err.Error(), "s.yaml:2: ") || hint.Of(err) == nil {
			t.Errorf("%s: %v", bad, err)
		}
	}
	if _, err := Parse("s.yaml", nil); err == nil {
		t.Error("an empty file was read")
	}
}
