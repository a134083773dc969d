package mcp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/testkit"
)

// failsWith checks that a call is a fault, reported once and before the agent has its error.
func (f *fronted) failsWith(t *testing.T, want ...string) {
	t.Helper()
	answer := f.ask(t, callT)
	if len(f.faults) != 1 || answer.Get("error.code").Int() != -32603 {
		t.Fatalf("%d faults, and the answer %.200s", len(f.faults), answer)
	}
	got, matches := f.fault(t), false
	for _, part := range want {
		matches = matches || strings.Contains(got, part)
	}
	if !matches || leaks(got) {
		t.Errorf("the fault is: %s", got)
	}
	if again := f.ask(t, callT); !again.Get("error").Exists() || len(f.faults) != 0 || len(f.calls) != 2 {
		t.Errorf("then %s, with %d more faults and %d calls", again, len(f.faults), len(f.calls))
	}
}

func leaks(message string) bool {
	return strings.Contains(message, key[:10]) || strings.Contains(message, "in-the-query") || strings.Contains(message, "session-id")
}

func TestFaults(t *testing.T) {
	const soon = 400 * time.Millisecond
	for name, tc := range map[string]struct {
		call    func(turn)
		timeout time.Duration
		want    []string
	}{
		"dies":            {func(t turn) { t.die() }, 0, []string{"it exited", "closed the connection"}},
		"dies midway":     {func(t turn) { t.progress(); t.die() }, 0, []string{"it exited", "closed the connection", "without an answer"}},
		"hangs":           {func(t turn) { <-t.ended }, soon, []string{"did not answer tools/call within 400ms"}},
		"garbage":         {func(t turn) { t.say(strings.Repeat("x", 105) + key) }, 0, []string{`x[key]" in place of an answer`, "not JSON-RPC"}},
		"cut reply":       {func(t turn) { t.say(`{"jsonrpc":"2.0","id":` + t.Get("id").Raw + `,"result":{`) }, 0, []string{"in place of an answer", "not JSON-RPC"}},
		"no result":       {func(t turn) { t.say(`{"jsonrpc":"2.0","id":` + t.Get("id").Raw + `}`) }, 0, []string{"neither"}},
		"another id":      {func(t turn) { t.say(`{"jsonrpc":"2.0","id":999,"result":{}}`); <-t.ended }, 0, []string{"never made"}},
		"a number":        {func(t turn) { t.answer(`42`) }, 0, []string{`was "42"`}},
		"text as content": {func(t turn) { t.answer(`{"content":"text"}`) }, 0, []string{"its answer to tools/call was"}},
		"something else":  {func(t turn) { t.answer(`{"foo":1}`) }, 0, []string{"its answer to tools/call was"}},
		"too long":        {func(t turn) { t.answer(`"` + strings.Repeat("x", maxMessage+100) + `"`) }, 0, []string{"more than 16 MiB", "closed the connection"}},
		"progress for ever": {func(t turn) {
			for range 800 {
				select {
				case <-t.ended:
					return
				case <-time.After(10 * time.Millisecond):
					t.progress()
				}
			}
		}, soon, []string{"reported progress on tools/call for 4s"}},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(t *testing.T, transport string) {
				u := mock{"tools/call": tc.call}.over(t, transport)
				u.CallTimeout = tc.timeout
				front(t, u).failsWith(t, tc.want...)
			})
		})
	}
}

// breaking returns a streamable server that hands each POST to broken once its switch is on.
func breaking(t *testing.T, broken http.HandlerFunc) (*fronted, *atomic.Bool) {
	var on atomic.Bool
	sound := mock{}.handler(HTTP)
	return front(t, Upstream{Headers: map[string]string{"Authorization": key}, URL: listenOn(t, func(w http.ResponseWriter, r *http.Request) {
		if on.Load() && r.Method == http.MethodPost {
			broken(w, r)
		} else {
			sound(w, r)
		}
	}) + "?in-the-query"}), &on
}

func replyWith(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

const badRequest = `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"bad ` + key + `"}}`

func TestFaultsOfHTTP(t *testing.T) {
	for want, broken := range map[string]http.HandlerFunc{
		"HTTP 500":                replyWith(500, "application/json", badRequest),
		"HTTP 503":                replyWith(503, "text/html", "in-the-query"),
		"refused the credentials": replyWith(401, "", ""),
		"session (HTTP 404":       replyWith(404, "", ""),
		"session (HTTP 400":       replyWith(400, "application/json", badRequest),
		"kept refusing":           replyWith(429, "", ""),
		`"text/html"`:             replyWith(200, "text/html", "<p>"),
		"HTTP 202":                replyWith(202, "", ""),
		"in place of an answer":   replyWith(200, "application/json", `{"ok":"`+key+`"}`),
		"more than 16 MiB": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			for chunk, err := strings.Repeat(" ", 1<<16), error(nil); err == nil; {
				_, err = io.WriteString(w, chunk)
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			f, on := breaking(t, broken)
			on.Store(true)
			f.failsWith(t, want)
		})
	}
}

func TestOneRefusedRequestIsNoFault(t *testing.T) {
	for status, want := range map[int]string{400: "bad [key]", 413: "bad [key]", 429: "fine"} {
		var f *fronted
		var on *atomic.Bool
		f, on = breaking(t, func(w http.ResponseWriter, r *http.Request) {
			on.Store(false)
			replyWith(status, "application/json", badRequest)(w, r)
		})
		on.Store(true)
		if got := f.ask(t, callT); !strings.Contains(got.Raw, want) || len(f.faults) > 0 {
			t.Errorf("after %d: %s and %d faults", status, got, len(f.faults))
		}
	}
}

func TestAServerWithoutAStreamIsMissedWhenIdle(t *testing.T) {
	web := httptest.NewServer(mock{}.handler(HTTP))
	f := front(t, Upstream{URL: web.URL})
	web.Close()
	if got := f.fault(t); !strings.Contains(got, "nothing listens") && !strings.Contains(got, "closed") {
		t.Error(got)
	}
}

func TestProgressKeepsACallAlive(t *testing.T) {
	onEach(t, func(t *testing.T, transport string) {
		u := mock{"tools/call": func(t turn) {
			for range 30 {
				time.Sleep(30 * time.Millisecond)
				t.progress()
			}
			t.answer(fine)
		}}.over(t, transport)
		u.CallTimeout = 500 * time.Millisecond
		if f := front(t, u); f.ask(t, callT).Get("result").Raw != fine {
			t.Error(f.fault(t))
		}
	})
}

func TestAServerThatLogsIsGivenItsTime(t *testing.T) {
	var calls atomic.Int32
	f := front(t, mock{
		"initialize": func(t turn) {
			t.say("added 3 packages")
			time.Sleep(afterNoise + 200*time.Millisecond)
			t.answer(greeting)
		},
		"tools/call": func(t turn) {
			t.say("got " + t.Raw)
			t.say(`{"level":30,"id":` + t.Get("id").Raw + `}`)
			if calls.Add(1) == 2 {
				time.Sleep(3*afterNoise + 200*time.Millisecond)
			}
			t.say(`sending {"jsonrpc":"2.0","id":` + t.Get("id").Raw + `,"result":...`)
			t.answer(fine + "\r")
		},
	}.over(t, Stdio))
	for range 2 {
		if f.ask(t, callT).Get("result").Raw != fine {
			t.Fatal(f.fault(t))
		}
	}
}

func TestGivingUpIsNoFaultUnlessTheServerIsHung(t *testing.T) {
	for _, hung := range []bool{false, true} {
		onEach(t, func(t *testing.T, transport string) {
			ctx, giveUp := context.WithCancel(t.Context())
			called, cancelled := make(chan string, 1), make(chan string, 1)
			u := mock{
				"tools/call":              func(t turn) { called <- t.Get("id").Raw; giveUp(); <-t.ended },
				"notifications/cancelled": func(t turn) { cancelled <- t.Get("params.requestId").Raw },
				"tools/list": func(t turn) {
					if hung && ctx.Err() != nil {
						<-t.ended
						return
					}
					t.answer(`{"tools":[]}`)
				},
			}.over(t, transport)
			u.CallTimeout = 700 * time.Millisecond
			f := front(t, u)
			c, err := Dial(ctx, f.url)
			testkit.Must(t, err)
			defer c.Close()
			if _, _, err := c.Call(ctx, "t", nil); err == nil || <-called != <-cancelled || !(<-f.calls).IsError {
				t.Errorf("the call ended with %v, or the server was not told", err)
			}
			if f.Settle(t.Context()); !hung {
				time.Sleep(u.CallTimeout)
			}
			if (len(f.faults) == 1) != hung {
				t.Errorf("%d faults", len(f.faults))
			}
		})
	}
}

func TestCloseLogsTheCallsThatItCutsAndThenNothing(t *testing.T) {
	onEach(t, func(t *testing.T, transport string) {
		called, answer := make(chan bool), make(chan int64)
		f := front(t, mock{"tools/call": func(t turn) { close(called); <-t.ended }}.over(t, transport))
		go func() { answer <- f.ask(t, callT).Get("error.code").Int() }()
		<-called
		f.Close()
		if len(f.calls) != 1 || <-answer != codeCancelled || !f.ask(t, callT).Get("error").Exists() || len(f.calls) != 1 || len(f.faults) != 0 {
			t.Errorf("%d calls and %d faults", len(f.calls), len(f.faults))
		}
	})
}
