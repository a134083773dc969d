package mcp

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/hint"
)

func TestAFailedStartIsExplained(t *testing.T) {
	var strayed atomic.Int32
	elsewhere := listenOn(t, func(http.ResponseWriter, *http.Request) { strayed.Add(1) })
	gone, untrusted := httptest.NewServer(nil), httptest.NewTLSServer(http.NotFoundHandler())
	gone.Close()
	defer untrusted.Close()
	at := func(h http.HandlerFunc) Upstream {
		return Upstream{URL: listenOn(t, h) + "/sse?in-the-query", Headers: map[string]string{"X-Key": key}}
	}
	starting := func(f func(turn)) Upstream { return mock{"initialize": f}.over(t, Stdio) }
	slow := func(u Upstream) Upstream { u.StartTimeout = 500 * time.Millisecond; return u }
	redirect := func(to string, status int) Upstream { return at(http.RedirectHandler(to, status).ServeHTTP) }
	noDial := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("refused") }
	for _, tc := range []struct {
		u          Upstream
		want, hint string
	}{
		{at(replyWith(401, "", key)), "it refused the credentials (HTTP 401", "key"},
		{Upstream{URL: listenOn(t, replyWith(403, "", ""))}, "it wants credentials", "headers"},
		{at(http.NotFound), "no server at that path (HTTP 404", "/mcp"},
		{at(replyWith(200, "text/html", "<p>")), "it is not an MCP server", "/mcp"},
		{at(replyWith(405, "", "")), "it is not an MCP server", "/mcp"},
		{at(replyWith(200, eventStream, "data: 1\n\n")), "it is not an MCP server", "/mcp"},
		{at(replyWith(503, "", "")), "HTTP 503", ""},
		{redirect(elsewhere+"?in-the-query", 307), "another origin", "credentials"},
		{redirect("/sse?in-the-query", 307), "redirects", "URL"},
		{at(func(w http.ResponseWriter, r *http.Request) {
			replyWith(200, eventStream, "event: endpoint\ndata: "+elsewhere+"\n\n")(w, r)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}), "another origin", "credentials"},
		{Upstream{URL: gone.URL + "?in-the-query"}, "nothing listens", "port"},
		{Upstream{URL: untrusted.URL + "?in-the-query"}, "not trusted", "SSL_CERT_FILE"},
		{Upstream{URL: "localhost/?in-the-query"}, "not valid", "https://"},
		{Upstream{URL: gone.URL, Transport: "see"}, "no transport", `"sse"`},
		{slow(Upstream{URL: gone.URL, Dial: noDial}), "did not listen within 500ms", "port"},
		{slow(at(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body); <-r.Context().Done() })), "did not start within 500ms", "longer"},
		{slow(starting(func(t turn) { t.say("Password:") })), `not JSON-RPC is "Password:"`, "longer"},
		{starting(func(t turn) { t.say("bad key " + key); t.die() }), `exited before it answered; the last it printed that was not JSON-RPC is "bad key [key]"`, "by hand"},
		{starting(func(t turn) { t.answer(`{}`) }), "it is not an MCP server", ""},
		{starting(func(t turn) { t.refuse(-32603) }), "refused to initialise: no [key]", ""},
		{mock{"tools/list": func(t turn) { t.refuse(-32603) }}.over(t, Stdio), "refused to list its tools", ""},
		{mock{"tools/list": func(t turn) { t.answer(`{"tools":[],"nextCursor":"x"}`) }}.over(t, Stdio), "has no end", ""},
	} {
		tc.u.Redact = redact
		_, err := Connect(t.Context(), tc.u)
		if err == nil || !strings.Contains(err.Error(), tc.want) || leaks(err.Error()) || !strings.Contains(strings.Join(hint.Of(err), " "), tc.hint) {
			t.Errorf("want %q, got %v with %q", tc.want, err, hint.Of(err))
		}
	}
	if strayed.Load() > 0 {
		t.Error("a request went to another origin")
	}
}

func TestTheTransportIsFoundWhateverThePath(t *testing.T) {
	for _, path := range []string{"/mcp", "/sse"} {
		for _, kind := range []string{SSE, HTTP, HTTP + " with a silent stream"} {
			transport, _, silent := strings.Cut(kind, " ")
			serve := mock{}.handler(transport)
			url := listenOn(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.Header.Get("X-Key") != key:
					t.Errorf("%s %s came without the credentials", r.Method, r.URL)
				case r.URL.Path == "/old"+path:
					http.Redirect(w, r, path, http.StatusTemporaryRedirect)
				case silent && r.Method == http.MethodGet:
					<-r.Context().Done()
				default:
					serve(w, r)
				}
			})
			f := front(t, Upstream{URL: url + "/old" + path, Headers: map[string]string{"X-Key": key}})
			if got := f.ask(t, callT).Get("result").Raw; got != fine || f.Info().Transport != transport {
				t.Errorf("%s at %s was taken for %s, and gave %s", kind, path, f.Info().Transport, got)
			}
		}
	}
}

func TestTheContextBoundsOnlyTheStart(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	_, err := Connect(ctx, mock{"initialize": func(turn) { cancel(errors.New("it exited with code 3")) }}.over(t, Stdio))
	if err == nil || err.Error() != "it exited with code 3" {
		t.Error(err)
	}
	onEach(t, func(t *testing.T, transport string) {
		ctx, cancel := context.WithCancel(t.Context())
		s, err := Connect(ctx, mock{}.over(t, transport))
		if cancel(); err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		if text, _, err := (&Client{s}).Call(t.Context(), "t", nil); text != "fine" {
			t.Error(err)
		}
	})
}
