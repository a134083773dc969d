package replay

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"github.com/ablate/ablate/internal/wire"
)

func endpointOf(x *wire.Exchange) wire.Endpoint {
	path, _, _ := strings.Cut(x.Path, "?")
	_, endpoint := wire.ByPath(path)
	return endpoint
}

// isProviders reports whether a response came from the provider. The gateway's own refusals it will make again, if
// they are due.
func isProviders(x *wire.Exchange) bool {
	if x.Status/100 == 2 {
		return true
	}
	return len(x.Response) > 0 && x.Status >= 300 && !strings.HasPrefix(wire.ParseError(x.Status, x.Response).Message, "ablate: ")
}

// serve sends the recorded bytes where they will do, and else the same reply written anew.
func (e *entry) serve(w http.ResponseWriter, p wire.Protocol, r *wire.Request, response []byte, ids ids) {
	if e.Answered() {
		reader := wire.NewReader(p, e.Parsed.Stream)
		_, _ = reader.Write(response) // it never fails
		o := reader.End()
		// An id may be split between two events. And after a broken stream, Claude Code asks again without one.
		if changed := ids.rename(&o.Reply); o.Err == nil && !r.Compact && (changed || r.Stream != e.Parsed.Stream) {
			response = bytes.Join(p.EncodeReply(r, fmt.Sprintf("replayed%d", e.Seq), o.Reply), nil)
		}
		if p.Name() == wire.Responses && e.Reply.Model != o.Reply.Model {
			w.Header().Set("Openai-Model", e.Reply.Model)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	if r.Stream && e.Status/100 == 2 {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	if e.Status/100 != 2 {
		w.Header().Set("Retry-After", "0") // no wait will change the answer
	}
	w.WriteHeader(e.Status)
	_, _ = w.Write(response) // an agent that has gone needs no answer
}

func refuse(w http.ResponseWriter, p wire.Protocol, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(p.EncodeError(status, "ablate: "+message)) // there is nobody else to tell
}
