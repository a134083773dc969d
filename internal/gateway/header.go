package gateway

import (
	"compress/gzip"
	"crypto/subtle"
	"fmt"
	"io"
	"net/http"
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

func (g *Gateway) hasToken(h http.Header) bool {
	for _, name := range credentialHeaders {
		words := strings.Fields(h.Get(name))
		if len(words) > 0 && subtle.ConstantTimeCompare([]byte(words[len(words)-1]), []byte(g.token)) == 1 {
			return true
		}
	}
	return false
}

// plain undoes a body's Content-Encoding.
func plain(h http.Header, body io.Reader) (io.Reader, error) {
	switch encoding := strings.ToLower(h.Get("Content-Encoding")); encoding {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	default:
		return nil, fmt.Errorf("the content encoding %.20q is not supported", encoding)
	}
}
