package scripted

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/wire"
)

func parse(t *testing.T, rules string) (*Model, error) {
	t.Helper()
	var s Script
	if err := json.Unmarshal([]byte(`{"rules":[`+rules+`]}`), &s); err != nil {
		t.Fatal(err)
	}
	return New(s)
}

// A client talks to a model in one protocol, streamed or not.
type client struct {
	*Model
	t      *testing.T
	url    string
	p      wire.Protocol
	stream bool
}

func everyWay(t *testing.T, rules string, test func(t *testing.T, c client)) {
	for _, name := range wire.Names() {
		for way, stream := range map[string]bool{"whole": false, "streamed": true} {
			t.Run(name+" "+way, func(t *testing.T) {
				m, err := parse(t, rules)
				if err != nil {
					t.Fatal(err)
				}
				server := httptest.NewServer(m)
				defer server.Close()
				p, _ := wire.Lookup(name)
				test(t, client{m, t, server.URL, p, stream})
			})
		}
	}
}

func (c client) ask(r wire.Request) (wire.Reply, http.Header, error) {
	r.Stream, r.StreamUsage = c.stream, true
	response, err := http.Post(c.url+c.p.Path(r.Model, r.Stream), "application/json", strings.NewReader(string(c.p.EncodeRequest(&r))))
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return wire.Reply{}, nil, wire.ErrCut
	} else if response.StatusCode != http.StatusOK {
		return wire.Reply{}, response.Header, wire.ParseError(response.StatusCode, body)
	}
	reader := wire.NewReader(c.p, c.stream)
	_, _ = reader.Write(body)
	o := reader.End()
	return o.Reply, response.Header, o.Err
}

func (c client) reply(r wire.Request) wire.Reply {
	c.t.Helper()
	reply, _, err := c.ask(r)
	if err != nil {
		c.t.Fatal(err)
	}
	return reply
}

// after is a conversation in which a turn has been taken for each result.
func after(prompt string, results ...string) wire.Request {
	r := wire.Request{Model: "m", Messages: []wire.Message{{Role: "user", Text: prompt}}}
	for _, text := range results {
		r.Messages = append(r.Messages,
			wire.Message{Role: "assistant", Calls: []wire.ToolCall{{ID: "c", Name: "Bash"}}},
			wire.Message{Role: "user", Results: []wire.ToolResult{{CallID: "c", Text: text}}})
	}
	return r
}

func TestTheConversationAloneChoosesTheStep(t *testing.T) {
	const rules = `{"steps":[{"call":[{"tool":"Bash","input":{"command":"ls"}},{"tool":"Read"}]},{"say":"got {{result}}."}]}`
	everyWay(t, rules, func(t *testing.T, c client) {
		late, first := c.reply(after("go", "a", "b", " c\n")), c.reply(after("go"))
		if late.Text != "got c." || len(first.Calls) != 2 || string(first.Calls[0].Input) != `{"command":"ls"}` {
			t.Fatalf("got %+v, then %+v", late, first)
		}
		again, other := c.reply(after("go")), c.reply(after("other"))
		if diff := cmp.Diff(first, again); diff != "" {
			t.Error(diff)
		}
		if id := first.Calls[0].ID; id == first.Calls[1].ID || id == other.Calls[0].ID {
			t.Errorf("two calls have the id %s", id)
		}
		n, served := c.Served()
		if want := late.Usage.Plus(*first.Usage).Plus(*again.Usage).Plus(*other.Usage); n != 4 || served != want {
			t.Errorf("served %d for %v, want %v", n, served, want)
		}
	})
}

func TestTheFirstRuleThatMatchesWins(t *testing.T) {
	const rules = `{"when":{"contains":["guide","task"],"lacks":["veto"]},"steps":[{"say":"guided"}]},
		{"when":{"results":["FAIL"]},"steps":[{"say":"failing"}]},
		{"when":{"model":"org*-mini","offers":["mcp__*__find"]},"steps":[{"say":"equipped"}]},
		{"when":{"contains":["which"],"protocol":"openai"},"steps":[{"say":"openai"}]},
		{"when":{"contains":["which"],"protocol":"openai-responses"},"steps":[{"say":"openai-responses"}]},
		{"when":{"contains":["which"],"protocol":"gemini"},"steps":[{"say":"gemini"}]},
		{"when":{"contains":["which"]},"steps":[{"say":"anthropic"}]},
		{"steps":[{"say":"default"}]}`
	everyWay(t, rules, func(t *testing.T, c client) {
		guided, equipped := after("task", "FAIL"), after("task")
		guided.System = "a guide"
		equipped.Model, equipped.Tools = "org/a/b-mini", []wire.Tool{{Name: "mcp__graph__find"}}
		if c.p.Name() == wire.Gemini {
			equipped.Model = "org-b-mini" // the name is a part of the path
		}
		bare := equipped
		bare.Tools = []wire.Tool{{Name: "mcp__graph__finder"}}
		var got []string
		for _, r := range []wire.Request{guided, after("guide task veto"), after("task", "guide"), after("task", "FAIL"), equipped, bare, after("which")} {
			got = append(got, c.reply(r).Text)
		}
		if diff := cmp.Diff([]string{"guided", "default", "default", "failing", "equipped", "default", c.p.Name()}, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAGapInTheScriptNamesTheConversation(t *testing.T) {
	everyWay(t, `{"when":{"contains":["this"]},"steps":[{"say":"x"}]}`, func(t *testing.T, c client) {
		_, _, err := c.ask(after("something else"))
		if e, ok := errors.AsType[*wire.Error](err); !ok || e.Status != http.StatusNotFound || !e.Mentions(`"something else"; add a rule`) {
			t.Errorf("got %v", err)
		}
	})
}

func TestUsageIsAsScripted(t *testing.T) {
	const rules = `{"steps":[{"say":"x","usage":{"input":1,"output":260,"cache_write":3,"cache_read":4}},{"say":"x","usage":{"omit":true}}]}`
	everyWay(t, rules, func(t *testing.T, c client) {
		got := []*wire.Usage{c.reply(after("go")).Usage, c.reply(after("go", "r")).Usage}
		want := &wire.Usage{Input: 1, Output: 260, CacheWrite: 3, CacheRead: 4}
		if c.p.Name() == wire.Gemini {
			want.Input, want.CacheWrite = 4, 0
		}
		if diff := cmp.Diff([]*wire.Usage{want, nil}, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAStepCanClaimAnotherModel(t *testing.T) {
	everyWay(t, `{"steps":[{"say":"x"},{"say":"x","model":"cheaper"}]}`, func(t *testing.T, c client) {
		if first, second := c.reply(after("go")).Model, c.reply(after("go", "r")).Model; first != "m" || second != "cheaper" {
			t.Errorf("served %q, then %q", first, second)
		}
	})
}

func TestAStepFailsAsOftenAsItIsTold(t *testing.T) {
	for failure, want := range map[string]string{
		`"status":429,"message":"slow","retry_after":0.5`: "status 429: slow",
		`"midway":"cut"`:                    "cut short",
		`"midway":"garble"`:                 "malformed",
		`"midway":"event","message":"oops"`: "inside the reply: oops",
	} {
		everyWay(t, `{"steps":[{"say":"fine","error":{"times":2,`+failure+`}}]}`, func(t *testing.T, c client) {
			for range 2 {
				_, h, err := c.ask(after("go"))
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want %s", err, want)
				}
				if advice := h.Get("Retry-After") + " " + h.Get("Retry-After-Ms"); strings.Contains(want, "429") && advice != "1 500" {
					t.Errorf("the advice is %q", advice)
				}
			}
			text := c.reply(after("go")).Text
			if n, _ := c.Served(); text != "fine" || n != 1 {
				t.Errorf("said %q, and served %d", text, n)
			}
		})
	}
}

func TestADelayEndsWithItsTimeOrItsClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := parse(t, `{"steps":[{"say":"x","delay":"2m"}]}`)
		start := time.Now()
		for _, patience := range []time.Duration{time.Second, time.Hour} {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			m.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/messages", strings.NewReader(`{"messages":[]}`)))
			cancel()
		}
		if n, _ := m.Served(); n != 1 || time.Since(start) != 2*time.Minute+time.Second {
			t.Errorf("served %d in %v", n, time.Since(start))
		}
	})
}

func TestCountingTokensNeedsNoRuleAndIsNotServed(t *testing.T) {
	m, _ := parse(t, `{"when":{"model":"other"},"steps":[{"say":"x"}]}`)
	w := httptest.NewRecorder()
	m.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/messages/count_tokens?beta=true", strings.NewReader(`{"messages":[{"content":"12345678"}]}`)))
	if n, _ := m.Served(); w.Body.String() != `{"input_tokens":2}` || n != 0 {
		t.Errorf("got %s, and served %d", w.Body, n)
	}
}

func TestAScriptThatCannotWorkSaysWhere(t *testing.T) {
	for rules, want := range map[string]string{
		``:                                  "no rules",
		`{"steps":[{"say":"x"}]},{}`:        "rule 2: it has no steps",
		`{"steps":[{"say":"x"},{}]}`:        "rule 1, step 2: it has no reply",
		`{"steps":[{"error":{"times":1}}]}`: "no reply",
		`{"steps":[{"call":[{}]}]}`:         "names no tool",
		`{"steps":[{"call":[{"tool":"A","input":[]}]}]}`:      "neither a mapping nor a text",
		`{"steps":[{"say":"x","delay":"2"}]}`:                 "not a duration",
		`{"steps":[{"say":"x","usage":{"input":-1}}]}`:        "negative",
		`{"steps":[{"error":{"status":200}}]}`:                "not an error",
		`{"steps":[{"error":{"midway":"snap"}}]}`:             "unknown midway",
		`{"when":{"protocol":"other"},"steps":[{"say":"x"}]}`: "unknown protocol",
		`{"when":{"contains":[""]},"steps":[{"say":"x"}]}`:    "empty text",
	} {
		if _, err := parse(t, rules); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", rules, err, want)
		}
	}
}
