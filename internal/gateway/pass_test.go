package gateway

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/wire"
)

func TestBytesAndHeadersPassUntouched(t *testing.T) {
	const (
		asked = `{ "model":"m", "novel": [1.50, "\u00e9"],` + "\n" + `"messages":[]}`
		reply = `{"content":[],  "novel":1e2, "usage":{"input_tokens":3,"output_tokens":4}}`
	)
	r := newRig(t, Config{}, func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		h := req.Header
		got := []string{string(body), req.URL.RequestURI(), h.Get("X-Novel"), h.Get("X-Hop"), h.Get("Accept-Encoding"), h.Get("X-Api-Key"), h.Get("Authorization")}
		if diff := cmp.Diff([]string{asked, messages + "?beta=true", "yes", "", "identity", realKey, ""}, got); diff != "" {
			t.Error(diff)
		}
		failing(200, reply, "X-Novel", "too", "Set-Cookie", "a=b")(w, req)
	})
	a := r.want(200, messages+"?beta=true", asked, "X-Novel", "yes", "Connection", "X-Hop", "X-Hop", "no",
		"Accept-Encoding", "br", "Authorization", "Bearer "+r.Token())
	if a.body != reply || a.header.Get("X-Novel") != "too" || a.header.Get("Set-Cookie") != "" {
		t.Errorf("the agent got %+v", a)
	}
	r.wantEnd("", "", 1)
	x := r.exchanges[0]
	if x.Seq != 1 || x.Turn != 1 || x.Model != "m" || x.Parsed == nil || string(x.Request) != asked || string(x.Response) != reply || x.Headers["x-novel"] != "yes" {
		t.Errorf("recorded %+v", x)
	}
	if strings.Contains(fmt.Sprint(x.Headers), r.Token()) {
		t.Errorf("the recorded headers hold the token: %v", x.Headers)
	}
}

func TestAStreamReachesTheAgentBeforeItEnds(t *testing.T) {
	for _, where := range []string{"on the network", "in process"} {
		t.Run(where, func(t *testing.T) {
			release := make(chan struct{})
			upstream := func(w http.ResponseWriter, req *http.Request) {
				all := pieces(req, &usual)
				emit(w, all[0])
				<-release
				emit(w, all[1:]...)
			}
			var c Config
			if where == "in process" {
				c.Routes = []Route{{Protocol: wire.Anthropic, Handler: http.HandlerFunc(upstream)}}
			}
			r := newRig(t, c, upstream)
			body := r.open()
			defer body.Close()
			if idle := r.Idle(); idle != 0 {
				t.Errorf("idle for %v in the middle of a reply", idle)
			}
			close(release)
			_, _ = io.Copy(io.Discard, body)
			eventually(t, func() bool { return r.Idle() > 0 })
			if s := r.wantEnd("", "", 1); *s.Usage != usual {
				t.Errorf("usage is %v, want the final count %v", s.Usage, usual)
			}
		})
	}
}

func TestRoutesFindTheProviderAndPresentTheKey(t *testing.T) {
	for _, tc := range []struct {
		route      Route
		path, want string // the URI, X-Api-Key, Authorization and Anthropic-Beta
	}{
		{Route{URL: "UPSTREAM/", Key: "k\n"}, messages, "/v1/messages|k||b"},
		{Route{URL: "UPSTREAM/v1"}, messages, "/v1/messages|||b"},
		{Route{URL: "UPSTREAM/pre/fix", Key: "k", Bearer: true}, messages, "/pre/fix/v1/messages||Bearer k|b"},
		{Route{URL: "UPSTREAM", Key: "k", Subscription: true}, messages, "/v1/messages||Bearer k|b," + oauthBeta},
		{Route{URL: "UPSTREAM", Key: "k"}, chat, "/v1/chat/completions||Bearer k|b"},
		{Route{URL: "UPSTREAM/api/v4/?api-version=2"}, chat, "/api/v4/chat/completions?api-version=2|||b"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			p, _ := wire.ByPath(tc.path)
			tc.route.Protocol = p.Name()
			r := newRig(t, Config{Routes: []Route{tc.route}}, func(w http.ResponseWriter, req *http.Request) {
				h := req.Header
				if got := strings.Join([]string{req.RequestURI, h.Get("X-Api-Key"), h.Get("Authorization"), h.Get("Anthropic-Beta")}, "|"); got != tc.want {
					t.Errorf("the provider got %s", got)
				}
				req.URL.Path = tc.path
				fine(w, req)
			})
			r.want(200, tc.path, question, "Anthropic-Beta", "b")
		})
	}
}

func gzipped(p []byte) string {
	var buf bytes.Buffer
	z := gzip.NewWriter(&buf)
	_, _ = z.Write(p)
	z.Close()
	return buf.String()
}

func TestCompressedBodiesAreStillMetered(t *testing.T) {
	r := newRig(t, Config{}, func(w http.ResponseWriter, req *http.Request) {
		failing(200, gzipped(pieces(req, &usual)[0]), "Content-Encoding", "gzip")(w, req)
	})
	a := r.want(200, chat, gzipped([]byte(question)), "Content-Encoding", "gzip")
	if a.header.Get("Content-Encoding") != "" || !strings.Contains(a.body, "the answer") {
		t.Errorf("the agent got %+v", a)
	}
	if s := r.wantEnd("", "", 1); *s.Usage != usual {
		t.Errorf("usage is %v", s.Usage)
	}
}

func TestWhatCannotBeMeteredNeverReachesTheProvider(t *testing.T) {
	const search = `{"model":"m","messages":[],"tools":[{"type":"web_search_20250305","name":"web_search"}]}`
	r := newRig(t, Config{}, fine)
	r.want(404, "/v1/messages/batches", question)
	r.want(404, "/v1/messages/../files", question)
	r.want(401, messages, question, "X-Api-Key", "another")
	r.want(401, messages, question, "X-Api-Key", "")
	r.want(400, messages, `{"model":`)
	r.want(415, messages, question, "Content-Encoding", "br")
	r.want(403, messages, search)
	r.want(403, messages+"/count_tokens", search)
	r.want(403, chat, `{"model":"m","messages":[],"web_search_options":{}}`)
	s := r.wantEnd("", "", 0)
	if r.hits.Load() != 0 || len(r.exchanges) != 9 || s.Usage != nil {
		t.Errorf("%d reached the provider, %d were recorded, and the summary is %+v", r.hits.Load(), len(r.exchanges), s)
	}
	for _, x := range r.exchanges {
		if x.Failure == "" {
			t.Errorf("exchange %d gives no cause", x.Seq)
		}
	}
	newRig(t, Config{ProviderTools: true}, fine).want(200, messages, search)
}

func TestARequestThatInflatesPastTheBoundIsAnOverflow(t *testing.T) {
	r := newRig(t, Config{}, fine)
	r.want(413, messages, strings.Repeat(gzipped(make([]byte, 1<<20)), maxRequest>>20+1), "Content-Encoding", "gzip")
	r.wantEnd(Limit, evidence.ReasonContextOverflow, 0)
}

func TestTheTokenDiesWithItsTrial(t *testing.T) {
	first, second := newRig(t, Config{}, fine), newRig(t, Config{}, fine)
	first.want(200, messages, question)
	second.want(401, messages, question, "X-Api-Key", first.Token())
	first.Close()
	if a := first.post(messages, question); a.status == 200 || first.hits.Load() != 1 {
		t.Errorf("after Close the agent got %+v", a)
	}
}

func TestTheRealKeyNeverComesBack(t *testing.T) {
	escaped := strings.ReplaceAll(realKey, "/", `\/`)
	for name, upstream := range map[string]http.HandlerFunc{
		"in an error": failing(401, `{"error":{"message":"bad key `+realKey+` or `+escaped+`"}}`, "X-Echo", realKey),
		"compressed":  failing(400, gzipped([]byte(realKey)), "Content-Encoding", "gzip"),
		"in two pieces": func(w http.ResponseWriter, _ *http.Request) {
			emit(w, []byte(`data: {"error":"`+realKey[:9]), []byte(realKey[9:]+"\"}\n\n"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{}, upstream)
			a := r.post(messages, streamQuestion)
			s := r.Close()
			x := r.exchanges[0]
			all := fmt.Sprint(a, s.Stop.Err, x.Failure, string(x.Response))
			if strings.Contains(all, realKey[8:]) || !strings.Contains(a.body, redacted) {
				t.Errorf("the agent and the evidence got %s", all)
			}
		})
	}
}

func TestRedactionDoesNotDependOnHowAResponseIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{realKey, realKey[:7], "m", " ", "\n\n"})).Draw(t, "text"), "")
		r := newRedactor(realKey, shortestInReply)
		var got []byte
		for rest := []byte(text); len(rest) > 0; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "n")
			got, rest = append(got, r.next(rest[:n], n == len(rest))...), rest[n:]
		}
		if want := strings.ReplaceAll(text, realKey, redacted); string(got) != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAPlaceholderKeyDoesNotCensorTheModel(t *testing.T) {
	r := newRig(t, Config{Routes: []Route{{Protocol: wire.OpenAI, URL: "UPSTREAM", Key: "answer"}}}, fine)
	if a := r.want(200, chat, question); !strings.Contains(a.body, "the answer") {
		t.Errorf("the agent got %s", a.body)
	}
}

func TestARouteThatCannotWorkStopsTheRunWhenItIsUsed(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(fine)
	untrusted.Config.ErrorLog = New(Config{}).server.ErrorLog
	untrusted.StartTLS()
	defer untrusted.Close()
	for want, route := range map[string]Route{
		"no key":       {URL: "UPSTREAM", Unavailable: hint.With(errors.New("no key"), "set one")},
		"not an http":  {URL: "api.example.com"},
		"line break":   {URL: "UPSTREAM", Key: "two\nlines"},
		"cannot trust": {URL: untrusted.URL},
	} {
		t.Run(want, func(t *testing.T) {
			route.Protocol = wire.Anthropic
			r := newRig(t, Config{Routes: []Route{route}}, fine)
			if r.isStopped() {
				t.Error("stopped before any request")
			}
			r.post(messages, question)
			if err := r.wantEnd(Fatal, evidence.ReasonProvider, 0).Stop.Err; !strings.Contains(err.Error(), want) || len(hint.Of(err)) == 0 {
				t.Errorf("the error is %q with hints %q", err, hint.Of(err))
			}
		})
	}
}

func TestEvidenceThatCannotBeWrittenStopsTheRun(t *testing.T) {
	full := errors.New("disk full")
	for name, c := range map[string]Config{
		"exchange": {OnExchange: func(*wire.Exchange) error { return full }},
		"ledger":   {Budget: settling(full)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c, fine)
			r.want(200, messages, question)
			r.awaitStop()
			if err := r.wantEnd(Fatal, evidence.ReasonAborted, 1).Stop.Err; !errors.Is(err, full) {
				t.Errorf("the error is %v", err)
			}
		})
	}
}
