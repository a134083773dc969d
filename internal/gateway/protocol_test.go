package gateway

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/wire"
)

const (
	responses    = "/v1/responses"
	geminiStream = "/v1beta/models/m:streamGenerateContent?alt=sse"

	// anyQuestion reads as a request in either.
	anyQuestion = `{"model":"m","stream":true,"input":"hi","contents":[{"parts":[{"text":"hi"}]}]}`
)

func TestEveryProtocolIsMeteredAndNamesTheModelServed(t *testing.T) {
	r := newRig(t, Config{}, func(w http.ResponseWriter, req *http.Request) {
		p, _ := wire.ByPath(req.URL.Path)
		body, _ := io.ReadAll(req.Body)
		parsed, _ := wire.ParseRequest(p, req.URL.RequestURI(), body)
		emit(w, p.EncodeReply(parsed, "1", wire.Reply{Model: "other", Text: "x", Usage: &usual})...)
	})
	for _, name := range wire.Names() {
		p, _ := wire.Lookup(name)
		for _, stream := range []bool{false, true} {
			request := &wire.Request{Model: "m", Stream: stream, StreamUsage: true, Messages: []wire.Message{{Role: "user", Text: "hi"}}}
			r.want(200, p.Path("m", stream), string(p.EncodeRequest(request)))
		}
	}
	if s := r.wantEnd("", "", 8); s.Usage.Total() != 8*usual.Total() {
		t.Errorf("used %v", s.Usage)
	}
	for _, x := range r.exchanges {
		if x.Model != "m" || x.Reply.Model != "other" {
			t.Errorf("%s asked for %q and got %q", x.Path, x.Model, x.Reply.Model)
		}
	}
}

func TestAKeyInTheQueryIsATokenAndGoesNoFurther(t *testing.T) {
	r := newRig(t, Config{}, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.RequestURI() != geminiStream || req.Header.Get("X-Goog-Api-Key") != realKey {
			t.Errorf("the provider got %s with %v", req.URL, req.Header)
		}
		fine(w, req)
	})
	r.want(200, geminiStream+"&key="+r.Token(), anyQuestion, "X-Api-Key", "")
	r.want(401, geminiStream+"&k%65y=another", anyQuestion, "X-Api-Key", "")
	r.wantEnd("", "", 1)
	for _, x := range r.exchanges {
		if x.Path != geminiStream {
			t.Errorf("recorded %s", x.Path)
		}
	}
}

func google(status int, name, message, details string) http.HandlerFunc {
	return failing(status, fmt.Sprintf(`{"error":{"code":%d,"status":%q,"message":%q,"details":[%s]}}`, status, name, message, details))
}

func streaming(data string) http.HandlerFunc { return failing(200, "data: "+data+"\n\n") }

func TestTroubleInResponsesAndGeminiIsClassed(t *testing.T) {
	const spent = "You exceeded your current quota, please check your plan."
	failed := func(code string) http.HandlerFunc {
		return streaming(`{"type":"response.failed","response":{"error":{"code":"` + code + `","message":"no"}}}`)
	}
	incomplete := func(reason string) http.HandlerFunc {
		return streaming(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"` + reason + `"}}}`)
	}
	limit := func(id string) string { return `{"violations":[{"quotaId":"` + id + `"}]},{"retryDelay":"0.001s"}` }
	reasons := map[StopKind]string{Limit: evidence.ReasonContextOverflow, Fault: evidence.ReasonProvider, Fatal: evidence.ReasonProvider, Quota: evidence.ReasonQuota}
	for name, tc := range map[string]struct {
		path  string
		first http.HandlerFunc
		want  StopKind // without one, the trial has a turn
	}{
		"overflow":        {responses, failed("context_length_exceeded"), Limit},
		"no credit":       {responses, failed("insufficient_quota"), Quota},
		"rate limit":      {responses, failed("rate_limit_exceeded"), Fault},
		"refused prompt":  {responses, failed("invalid_prompt"), Fault},
		"plan used up":    {responses, failing(429, `{"error":{"type":"usage_limit_reached"}}`), Quota},
		"long reply":      {responses, incomplete("max_output_tokens"), ""},
		"filtered reply":  {responses, incomplete("content_filter"), ""},
		"unknown ending":  {responses, incomplete("other"), Fault},
		"by the minute":   {geminiStream, google(429, "RESOURCE_EXHAUSTED", spent, limit("RequestsPerMinute")), ""},
		"by the day":      {geminiStream, google(429, "RESOURCE_EXHAUSTED", spent, limit("RequestsPerDayPerProject")), Quota},
		"none allowed":    {geminiStream, google(429, "RESOURCE_EXHAUSTED", spent+" limit: 0, model: m", limit("RequestsPerMinute")), Quota},
		"no capacity":     {geminiStream, google(429, "RESOURCE_EXHAUSTED", "Resource has been exhausted (e.g. check quota).", ""), ""},
		"overloaded":      {geminiStream, google(503, "UNAVAILABLE", "The model is overloaded.", ""), ""},
		"too many tokens": {geminiStream, google(400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed", ""), Limit},
		"expired key":     {geminiStream, google(400, "INVALID_ARGUMENT", "API key expired.", `{"reason":"API_KEY_INVALID"}`), Fatal},
		"region":          {geminiStream, google(400, "FAILED_PRECONDITION", "User location is not supported for the API use.", ""), Fatal},
		"blocked prompt":  {geminiStream, streaming(`{"promptFeedback":{"blockReason":"SAFETY"}}`), Fault},
		"blocked reply":   {geminiStream, streaming(`{"candidates":[{"finishReason":"SAFETY"}]}`), ""},
		"bare error":      {geminiStream, streaming(`{"candidates":[{}]}` + "\n\n" + `{"error":{"status":"RESOURCE_EXHAUSTED","details":[` + limit("PerDay") + `]}}`), Quota},
		"no ending":       {geminiStream, streaming(`{"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`), Fault},
	} {
		t.Run(name, func(t *testing.T) {
			r, turns := newRig(t, Config{}, inTurn(tc.first, fine)), 0
			if r.post(tc.path, anyQuestion); tc.want == "" {
				turns = 1
			}
			r.wantEnd(tc.want, reasons[tc.want], turns)
		})
	}
}

func TestAQuotaIsRenewedWhenTheBodySays(t *testing.T) {
	at := time.Now().Add(time.Hour).Truncate(time.Second)
	for path, upstream := range map[string]http.HandlerFunc{
		geminiStream: google(429, "RESOURCE_EXHAUSTED", "later", `{"violations":[{"quotaId":"PerDay"}]},{"retryDelay":"3600s"}`),
		responses:    failing(429, `{"error":{"type":"usage_limit_reached","resets_in_seconds":3600}}`),
	} {
		r := newRig(t, Config{}, upstream)
		r.want(429, path, anyQuestion)
		if got := r.wantEnd(Quota, evidence.ReasonQuota, 0).Stop.RetryAt; got.Before(at) || got.After(time.Now().Add(time.Hour)) {
			t.Errorf("%s: renewed at %v", path, got)
		}
	}
}

var packers = map[string]func(io.Writer) io.WriteCloser{
	"gzip":         func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
	"deflate":      func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
	"deflate bare": func(w io.Writer) io.WriteCloser { z, _ := flate.NewWriter(w, 1); return z },
	"zstd":         func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
}

func pack(way string, data []byte) string {
	var buf bytes.Buffer
	w := packers[way](&buf)
	_, _ = w.Write(data)
	w.Close()
	return buf.String()
}

func TestCompressedBodiesAreReadBothWaysAndBounded(t *testing.T) {
	for way := range packers {
		t.Run(way, func(t *testing.T) {
			encoding := strings.Fields(way)[0]
			r := newRig(t, Config{}, func(w http.ResponseWriter, req *http.Request) {
				failing(200, pack(way, bytes.Join(pieces(req, &usual), nil)), "Content-Encoding", encoding)(w, req)
			})
			packed := pack(way, []byte(anyQuestion))
			if a := r.want(200, responses, packed, "Content-Encoding", encoding); !strings.Contains(a.body, "the answer") {
				t.Errorf("the agent got %q", a.body)
			}
			r.want(400, responses, packed[:len(packed)/2], "Content-Encoding", encoding)
			if way == "zstd" { // the bound is the same for all, and the others are slow to pack
				r.want(413, responses, pack(way, make([]byte, maxRequest+1)), "Content-Encoding", encoding)
			}
			if s := r.Close(); s.Turns != 1 || *s.Usage != usual {
				t.Errorf("got %+v", s)
			}
		})
	}
	// A frame that asks for a window of 1 GiB, and holds "{}".
	newRig(t, Config{}, fine).want(400, responses, "\x28\xb5\x2f\xfd\x00\xa0\x11\x00\x00{}", "Content-Encoding", "zstd")
}

func TestProbesAreTurnedDownAndLeaveNoTrace(t *testing.T) {
	r := newRig(t, Config{}, fine)
	for path, want := range map[string]int{responses: 426, "/v1/models?client_version=1": 404, "/v1beta/models/m": 404} {
		req := r.request(t.Context(), path, "", "Connection", "Upgrade", "Upgrade", "websocket")
		if req.Method = http.MethodGet; r.do(req).status != want {
			t.Errorf("%s does not give %d", path, want)
		}
	}
	if r.wantEnd("", "", 0); len(r.exchanges) > 0 || r.hits.Load() > 0 {
		t.Errorf("recorded %d, and passed on %d", len(r.exchanges), r.hits.Load())
	}
}
