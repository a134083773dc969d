package mcp

import (
	"bytes"
	"errors"
	"net/http"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/net/http/httpguts"

	"github.com/ablate/ablate/internal/pause"
)

// idleCheck is how often a server that holds no stream open is looked in on. Tests shorten it.
var idleCheck = 15 * time.Second

// listen holds open the stream on which a streamable server speaks unasked, which the SDK does only for its own
// sessions. It calls opened once the first attempt has an outcome. A server need not have such a stream and may end
// it at will, so its end is no fault, but a reason to check.
func (r *remote) listen(opened func()) {
	p, lastEvent, usual := r.peer, "", ""
	for wait := retryPause; ; wait = min(2*wait, idleCheck) {
		began := time.Now()
		response, err := r.openStream(lastEvent)
		opened()
		if err == nil {
			lastEvent = r.readStream(response, lastEvent)
			response.Body.Close()
		}
		refusal := ""
		if status, ok := errors.AsType[*statusError](err); ok {
			refusal = status.Error()
		} else if noStream, ok := errors.AsType[nonsenseError](err); ok {
			refusal = noStream.Error()
		}
		// The same refusal as last time shows that it is there.
		if (refusal == "" || refusal != usual) && p.started() && p.check() != nil {
			return
		}
		if usual = refusal; refusal != "" {
			wait, lastEvent = idleCheck, ""
		} else if time.Since(began) > idleCheck {
			wait = retryPause
		}
		if !pause.For(p.life, wait) {
			return
		}
	}
}

func (r *remote) openStream(lastEvent string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(r.peer.life, http.MethodGet, r.peer.up.URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", eventStream)
	if id := r.peer.link.(sdk.Connection).SessionID(); id != "" {
		request.Header.Set(sessionHeader, id)
	}
	if lastEvent != "" {
		request.Header.Set("Last-Event-ID", lastEvent)
	}
	return r.client.Do(request)
}

// readStream returns the id of the last whole event. No answer is due here, so what is no message is skipped.
func (r *remote) readStream(response *http.Response, lastEvent string) string {
	var data []byte
	id := lastEvent
	for lines := newLines(response.Body); lines.Scan() && len(data) <= maxMessage; {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		switch {
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		case string(field) == "id" && httpguts.ValidHeaderFieldValue(string(value)):
			id = string(bytes.TrimSpace(value))
		case len(lines.Bytes()) == 0:
			if m, err := decode(data); err == nil {
				r.peer.receive(m)
			}
			data, lastEvent = nil, id
		}
	}
	return lastEvent
}
