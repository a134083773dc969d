package replay

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ablate/ablate/internal/wire"
)

// A tape makes a recording, and then asks its player.
type tape struct {
	t          *testing.T
	p          wire.Protocol
	recorded   []*wire.Exchange
	player     *Player
	departures []string
}

func everyProtocol(t *testing.T, test func(*testing.T, *tape)) {
	for _, name := range wire.Names() {
		p, _ := wire.Lookup(name)
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, &tape{t: t, p: p}) }) })
	}
}

// after is a conversation in which a tool has given each result.
func after(prompt string, results ...string) *wire.Request {
	r := &wire.Request{
		Model: "m", System: "Be brief.", Stream: true, StreamUsage: true, Messages: []wire.Message{{Role: "user", Text: prompt}},
		Tools: []wire.Tool{{Name: "Bash", Description: "runs", Schema: json.RawMessage(`{}`)}, {Name: "Read", Schema: json.RawMessage(`{}`)}},
	}
	for i, text := range results {
		id := prompt + string(rune('a'+i))
		r.Messages = append(r.Messages,
			wire.Message{Role: "assistant", Calls: []wire.ToolCall{{ID: id, Name: "Bash"}}},
			wire.Message{Role: "user", Results: []wire.ToolResult{{CallID: id, Text: text}}})
	}
	return r
}

// record adds a turn that takes a second, and starts when the last has ended.
func (tp *tape) record(r *wire.Request, text string, calls ...wire.ToolCall) *wire.Exchange {
	n := len(tp.recorded) + 1
	x := &wire.Exchange{
		Seq: n, Turn: n, Protocol: tp.p.Name(), Path: tp.p.Path(r.Model, r.Stream), Status: 200, Start: time.Unix(int64(2*n), 0), Seconds: 1,
		Request: tp.p.EncodeRequest(r), Reply: wire.Reply{Model: "m", Text: text, Calls: calls, Usage: &wire.Usage{Input: 9, Output: 1}},
	}
	x.Response = bytes.Join(tp.p.EncodeReply(r, "1", x.Reply), nil)
	x.Parsed, _ = wire.ParseRequest(tp.p, x.Path, x.Request)
	tp.recorded = append(tp.recorded, x)
	return x
}

func (tp *tape) fail(x *wire.Exchange, status int, message string) {
	x.Turn, x.Status, x.Failure, x.Response = 0, status, message, tp.p.EncodeError(status, message)
}

func (tp *tape) play() {
	swap := func(a, b string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(a), []byte(b)) }
	}
	tp.departures = nil
	tp.player = New(tp.recorded, swap("hunter2", "[KEY]"), swap("[KEY]", "hunter2"), func(d Departure) { tp.departures = append(tp.departures, d.String()) })
}

func (tp *tape) ask(r *wire.Request, claim wire.Claim) *httptest.ResponseRecorder {
	w, ctx := httptest.NewRecorder(), wire.WithClaim(tp.t.Context(), claim)
	tp.player.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, tp.p.Path(r.Model, r.Stream), bytes.NewReader(tp.p.EncodeRequest(r))))
	return w
}

func (tp *tape) want(r *wire.Request, text string) wire.Reply {
	tp.t.Helper()
	reader := wire.NewReader(tp.p, r.Stream)
	_, _ = reader.Write(tp.ask(r, wire.Claim{}).Body.Bytes())
	o := reader.End()
	if o.Err != nil || o.Reply.Text != text || o.Reply.Usage == nil {
		tp.t.Errorf("got %+v (%v), want %q; departures: %q", o.Reply, o.Err, text, tp.departures)
	}
	return o.Reply
}

func (tp *tape) wantDepartures(want ...string) {
	tp.t.Helper()
	if !slices.Equal(tp.departures, want) {
		tp.t.Errorf("departed at %q, want %q", tp.departures, want)
	}
}

func TestTheRecordedBytesComeBackThroughNoiseAndSecrets(t *testing.T) {
	everyProtocol(t, func(t *testing.T, tp *tape) {
		first, whole := tp.record(after("go"), "one"), after("go", "key [KEY], took 0.1s")
		whole.Stream = false
		tp.record(whole, "it is [KEY]")
		tp.play()
		if got := tp.ask(after("go"), wire.Claim{}).Body.Bytes(); !bytes.Equal(got, first.Response) {
			t.Errorf("got %s", got)
		}
		reordered := after("go", "key hunter2, took 0.25s")
		slices.Reverse(reordered.Tools)
		tp.want(reordered, "it is hunter2")
		tp.player.Finish()
		tp.wantDepartures()
	})
}

func TestADepartureSaysWhereOnceAndEndsTheReplay(t *testing.T) {
	everyProtocol(t, func(t *testing.T, tp *tape) {
		tp.record(after("go"), "one")
		tp.record(after("go", "ok\n3 passed"), "two")
		for want, change := range map[string]func(*wire.Request){
			`the model, line 1: recorded "m", now "n"`:                             func(r *wire.Request) { r.Model = "n" },
			`the system prompt, line 2: recorded nothing, now "Use [KEY]. "`:       func(r *wire.Request) { r.System += "\nUse hunter2.\x1b" },
			`message 1, line 1: recorded "go", now "stop"`:                         func(r *wire.Request) { r.Messages[0].Text = "stop" },
			`message 4: recorded nothing, now "more"`:                              func(r *wire.Request) { r.Messages = append(r.Messages, after("more").Messages...) },
			`the result of tool Bash, line 2: recorded "3 passed", now "2 passed"`: func(r *wire.Request) { r.Messages[2].Results[0].Text = "ok\n2 passed" },
			`the list of tools, line 2: recorded "Read", now nothing`:              func(r *wire.Request) { r.Tools = r.Tools[:1] },
			`the definition of tool Bash, line 1: recorded "runs", now "walks"`:    func(r *wire.Request) { r.Tools[0].Description = "walks" },
		} {
			tp.play()
			tp.want(after("go"), "one")
			changed := after("go", "ok\n3 passed")
			change(changed)
			for _, r := range []*wire.Request{changed, after("go", "ok\n3 passed")} {
				if w := tp.ask(r, wire.Claim{}); w.Code != http.StatusPaymentRequired {
					t.Errorf("%s: got status %d", want, w.Code)
				}
			}
			tp.player.Finish()
			tp.wantDepartures("turn 2, " + want)
		}
	})
}

func TestEitherSideMayEndFirst(t *testing.T) {
	everyProtocol(t, func(_ *testing.T, tp *tape) {
		tp.record(after("go"), "one")
		last := tp.record(after("go", "a"), "two")
		tp.play()
		tp.want(after("go"), "one")
		tp.player.Finish()
		tp.wantDepartures("turn 2: the agent ended without asking for this recorded reply")

		tp.fail(last, http.StatusPaymentRequired, "ablate: the agent has used all its time")
		for _, want := range []string{"the recording has no reply left", "the recording was cut short, and has no reply left"} {
			tp.play()
			tp.want(after("go"), "one")
			tp.ask(after("go", "a"), wire.Claim{Thread: "kid"})
			tp.wantDepartures("turn 2 (sub-agent kid): " + want)
			last.Cut = true
		}
	})
}

func TestAGoodRetryGoesBeforeItsAttemptAndAFinalErrorStands(t *testing.T) {
	everyProtocol(t, func(t *testing.T, tp *tape) {
		broken := tp.record(after("go"), "half")
		broken.Turn, broken.Failure, broken.Response = 0, "cut", broken.Response[:len(broken.Response)/2]
		retry := after("go")
		retry.Stream = false
		tp.record(retry, "whole")
		tp.fail(tp.record(after("go", "long"), ""), http.StatusBadRequest, "prompt is too long")
		tp.play()
		tp.want(after("go"), "whole")
		for range 2 {
			if w := tp.ask(after("go", "long"), wire.Claim{}); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), "too long") {
				t.Errorf("got %d: %s", w.Code, w.Body)
			}
		}
		tp.wantDepartures()
	})
}

func TestASideCallNeverDeparts(t *testing.T) {
	everyProtocol(t, func(t *testing.T, tp *tape) {
		title := func(text string) *wire.Request {
			return &wire.Request{Model: "m", System: "Name it.", Messages: after(text).Messages}
		}
		x := tp.record(title("go"), "A title")
		x.Turn, x.Side = 0, true
		tp.record(after("go"), "one")
		tp.play()
		tp.want(after("go"), "one")
		first, second := tp.ask(title("other"), wire.Claim{Side: true}), tp.ask(title("go"), wire.Claim{Side: true})
		if !bytes.Equal(first.Body.Bytes(), x.Response) || second.Code != http.StatusBadRequest {
			t.Errorf("got %s, then %d", first.Body, second.Code)
		}
		tp.wantDepartures()
	})
}

func TestAReplyNamesTheIDsOfThisRun(t *testing.T) {
	everyProtocol(t, func(t *testing.T, tp *tape) {
		started, now := sides("agentId: «ad00b867dc4179f42|aec0553b9eefd6a8f», pid «57|63»")
		old, want := sides(`{"to":"«ad00b867dc4179f42|aec0553b9eefd6a8f»","run":"kill «57|63»; seq 57"}`)
		tp.record(after("go", started), "", wire.ToolCall{ID: "c", Name: "Bash", Input: json.RawMessage(old)})
		tp.play()
		if got := tp.want(after("go", now), "").Calls; len(got) != 1 || string(got[0].Input) != want {
			t.Errorf("got %s", got)
		}
	})
}

func TestConversationsInterleaveAsTheyDid(t *testing.T) {
	everyProtocol(t, func(t *testing.T, tp *tape) {
		tp.record(after("parent"), "p1")
		tp.record(after("child"), "c1").Thread = "kid"
		tp.record(after("parent", "a"), "p2")
		tp.record(after("child", "a"), "c2").Thread = "kid"
		tp.play()
		start, order := time.Now(), make(chan string, 4)
		converse := func(name string, think time.Duration) {
			for i, r := range []*wire.Request{after(name), after(name, "a")} {
				time.Sleep(think)
				order <- tp.want(r, name[:1]+string(rune('1'+i))).Text
			}
		}
		go converse("child", 0)
		converse("parent", time.Second)
		synctest.Wait()
		// A reply and the one that waited for it are released at the same moment.
		got := []string{<-order, <-order, <-order, <-order}
		if !slices.Contains(got[:2], "p1") || !slices.Contains(got[2:], "c2") || time.Since(start) != 2*time.Second {
			t.Errorf("got %q after %v", got, time.Since(start))
		}

		// A conversation that never comes is awaited once.
		tp.recorded = tp.recorded[:3]
		tp.record(after("parent", "a", "b"), "p3")
		tp.play()
		start = time.Now()
		tp.want(after("parent"), "p1")
		tp.want(after("parent", "a"), "p2")
		tp.want(after("parent", "a", "b"), "p3")
		if time.Since(start) != time.Second+grace {
			t.Errorf("took %v", time.Since(start))
		}
	})
}

func TestBackgroundWorkGetsItsTimeAndMayReportAtAnyTurn(t *testing.T) {
	const running = "Command running in background with ID: btszp3jj3."
	told := func(r *wire.Request, at int, code string) *wire.Request {
		text := "<system-reminder>\n[SYSTEM NOTIFICATION - NOT USER INPUT]\nAn event.\n\n<task-notification>\nexit code " + code + "\n</task-notification>\n</system-reminder>"
		r.Messages = slices.Insert(r.Messages, at, wire.Message{Role: "user", Text: text})
		return r
	}
	everyProtocol(t, func(t *testing.T, tp *tape) {
		tp.record(after("go", running), "one")
		tp.record(told(after("go", running, "b"), 5, "0"), "two")
		tp.play()
		start := time.Now()
		tp.want(told(after("go", running), 3, "0"), "one")
		tp.want(told(after("go", running, "b"), 3, "0"), "two")
		if tp.wantDepartures(); time.Since(start) != 2*time.Second {
			t.Errorf("took %v", time.Since(start))
		}
		tp.play()
		tp.ask(told(after("go", running), 3, "1"), wire.Claim{})
		tp.wantDepartures(`turn 1, a notice of background work, line 2: recorded "exit code 0", now "exit code 1"`)
	})
}
