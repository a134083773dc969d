package mcp

import (
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A reply to the agent is plain JSON, unless something must be said before the answer. Failures to write are not
// checked: an agent that has gone ends the request's context.
type reply struct {
	w         http.ResponseWriter
	streaming bool
}

// event sends a message on a stream, or for nil a comment that keeps the stream open.
func (r *reply) event(m jsonrpc.Message) {
	if !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", eventStream)
		r.w.Header().Set("Cache-Control", "no-cache")
	}
	if m == nil {
		fmt.Fprint(r.w, ": \n\n")
	} else if data, err := jsonrpc.EncodeMessage(m); err == nil {
		fmt.Fprintf(r.w, "event: message\ndata: %s\n\n", data)
	}
	_ = http.NewResponseController(r.w).Flush()
}

// drain sends the notifications that wait now.
func (r *reply) drain(notes chan *jsonrpc.Request) {
	for range len(notes) {
		select {
		case note := <-notes:
			r.event(note)
		default: // another reply took it
		}
	}
}

func (r *reply) send(answer *jsonrpc.Response) {
	if r.streaming {
		r.event(answer)
		return
	}
	data, _ := jsonrpc.EncodeMessage(answer) // its parts are valid JSON
	r.w.Header().Set("Content-Type", "application/json")
	_, _ = r.w.Write(data)
}

// refuse answers what is not a request.
func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(object{"jsonrpc": "2.0", "id": nil, "error": jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: message}}))
}
