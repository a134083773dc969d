package scripted

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/wire"
)

func TestASideCallNeedsNoRuleAndUsesNone(t *testing.T) {
	m, _ := parse(t, `{"when":{"contains":["special"],"side":true},"steps":[{"say":"by rule"}]},{"steps":[{"say":"main"}]}`)
	for _, tc := range []struct {
		claimed       bool
		members, want string
	}{
		{false, `"input":"special"`, "main"},
		{true, `"input":"special"`, "by rule"},
		{true, `"input":"x"`, "Scripted"},
		{false, `"input":"x","instructions":"You are a title generator."`, "Scripted"},
		{false, `"input":"x","text":{"format":{"type":"json_object"}}`, "{}"},
		{false, `"input":"x","text":{"format":{"type":"json_object"}},"tools":[{"type":"local_shell"}]`, "main"},
	} {
		w, ctx := httptest.NewRecorder(), wire.WithClaim(t.Context(), wire.Claim{Side: tc.claimed})
		m.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/responses", strings.NewReader("{"+tc.members+"}")))
		if got := gjson.Get(w.Body.String(), "output.0.content.0.text").Str; got != tc.want {
			t.Errorf("%s gives %s, want %q", tc.members, w.Body, tc.want)
		}
	}
}

func TestASideReplyFitsItsSchema(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"OBJECT","properties":{"why":{"type":"STRING"},"score":{"type":"INTEGER"},"more":{}},"required":["why","score"]}`: `{"score":1,"why":"scripted"}`,
		`{"enum":["model","user"]}`: `"user"`,
		`{"type":"array","minItems":2,"items":{"type":["number","null"],"minimum":3}}`: `[3,3]`,
		`{"anyOf":[{"$ref":"#/$defs/a.b"}],"$defs":{"a.b":{"type":"boolean"}}}`:        `false`,
		`{"$ref":"#/a","a":{"$ref":"#/a"}}`:                                            `null`,
	} {
		if got := sideReply(&wire.Request{ReplySchema: []byte(schema)}); got != want {
			t.Errorf("%s gives %s", schema, got)
		}
	}
}
