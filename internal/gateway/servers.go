package gateway

import (
	"net"
	"net/http"
	"strings"
)

const serversPath = "/mcp/"

// isForServer reports whether a request in a proxy's form is meant for one of the gateway's own servers.
func (g *Gateway) isForServer(r *http.Request) bool {
	rest, ok := strings.CutPrefix(r.URL.Path, serversPath)
	token, _, _ := strings.Cut(rest, "/")
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return ok && (g.isToken(token) || local != nil && local.String() == r.URL.Host)
}

// serveServer hands a request to the server that its path names. The token is in the path, since not every agent
// can be told to send a header.
func (g *Gateway) serveServer(w http.ResponseWriter, r *http.Request) {
	token, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, serversPath), "/")
	handler := g.config.Servers[name]
	if !g.isToken(token) || handler == nil {
		http.Error(w, "ablate: there is no such server", http.StatusNotFound)
		return
	}
	// A client keeps a GET open for as long as it lives, to hear what the server may say.
	if r.Method != http.MethodGet {
		defer g.beBusy()()
	}
	handler.ServeHTTP(w, r)
}
