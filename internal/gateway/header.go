package gateway

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// credentialHeaders are neither passed on nor recorded.
var credentialHeaders = []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", "Cookie", "Proxy-Authorization"}

var hopByHop = []string{
	"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// endToEnd copies the headers that are meant for the far end, less those named.
func endToEnd(h http.Header, without ...string) http.Header {
	out := h.Clone()
	for _, name := range slices.Concat(listed(h, "Connection"), hopByHop, without) {
		out.Del(name)
	}
	return out
}

// listed gives the items of a header that is a list.
func listed(h http.Header, name string) []string {
	return strings.FieldsFunc(strings.Join(h.Values(name), ","), func(c rune) bool { return c == ',' || c == ' ' })
}

// recorded gives a request's headers as the evidence keeps them.
func recorded(h http.Header) map[string]string {
	out := make(map[string]string, len(h))
	for name, values := range h {
		if !slices.Contains(credentialHeaders, name) {
			out[strings.ToLower(name)] = strings.Join(values, ", ")
		}
	}
	return out
}

// credentialParameters are the same in a query, where Gemini's clients may put the key.
var credentialParameters = []string{"key", "access_token"}

// withoutCredentials gives a URL's query as it is passed on and recorded.
func withoutCredentials(u *url.URL) string {
	return strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		return slices.Contains(credentialParameters, name)
	}), "&")
}

func (g *Gateway) isToken(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(g.token)) == 1
}

func (g *Gateway) hasToken(r *http.Request) bool {
	for _, name := range credentialHeaders {
		if words := strings.Fields(r.Header.Get(name)); len(words) > 0 && g.isToken(words[len(words)-1]) {
			return true
		}
	}
	query := r.URL.Query()
	return slices.ContainsFunc(credentialParameters, func(name string) bool { return g.isToken(query.Get(name)) })
}
