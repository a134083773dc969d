package gateway

import (
	"net/http"
	"strings"

	"github.com/ablate/ablate/internal/wire"
)

// answerProbe turns down what agents try and do well without. That is no failure, so it is not recorded.
func (g *Gateway) answerProbe(w http.ResponseWriter, r *http.Request) (answered bool) {
	p, endpoint := wire.ByPath(r.URL.Path)
	status, message := http.StatusNotFound, "the gateway lists no models"
	switch {
	case r.Method != http.MethodGet:
		return false
	case endpoint != wire.Unknown && strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		// At this status Codex falls back at once. At any other it tries seven times.
		status, message = http.StatusUpgradeRequired, "the gateway does not pass WebSockets"
	case !isModelList(r.URL.Path):
		return false
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(p.EncodeError(status, "ablate: "+message)) // an agent that has gone needs no answer
	return true
}

// isModelList reports whether a path is that of the list of models, or of an entry in it.
func isModelList(path string) bool {
	version, _, ok := strings.Cut(path+"/", "/models/")
	return ok && (version == "" || version == "/v1" || version == "/v1beta" || version == "/v1alpha")
}
