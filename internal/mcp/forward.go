package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

// logged gives, for each method that OnCall hears of, the parameter that names what is called.
var logged = map[string]string{"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}

const codeCancelled = -32800

// forward gets the answer to one of the agent's requests, and logs the call.
func (s *Server) forward(ctx context.Context, request *jsonrpc.Request, progress chan<- *jsonrpc.Request) *jsonrpc.Response {
	if !s.enter() {
		return &jsonrpc.Response{ID: request.ID, Error: errorForAgent(errClosed)}
	}
	defer s.calls.Done()
	params := gjson.ParseBytes(request.Params)
	nameKey, isLogged := logged[request.Method]
	token := params.Get("_meta.progressToken")
	var report func(json.RawMessage)
	// Progress is asked for even if the agent wants none, or a long call could not be told from one that hangs.
	if token.Exists() || request.Method == "tools/call" {
		report = func(p json.RawMessage) {
			if token.Exists() && len(p) <= maxNote {
				offer(progress, &jsonrpc.Request{Method: "notifications/progress", Params: with(p, json.RawMessage(token.Raw), "progressToken")})
			}
		}
	}
	sent := request.Params
	if !params.IsObject() {
		sent = nil // some servers cannot parse a null
	}
	call := Call{Method: request.Method, Start: time.Now()}
	result, err := s.peer.complete(ctx, request.Method, sent, report)
	call.Seconds, call.Output = time.Since(call.Start).Seconds(), result
	response := &jsonrpc.Response{ID: request.ID, Result: result}
	if err != nil {
		response.Error = errorForAgent(err)
		call.Output = encode(response.Error)
	}
	if isLogged && s.up.OnCall != nil {
		call.Name, call.IsError = params.Get(nameKey).String(), err != nil || gjson.GetBytes(result, "isError").Bool()
		if arguments := params.Get("arguments"); arguments.Exists() {
			call.Input = json.RawMessage(arguments.Raw)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.up.OnCall(call)
	}
	return response
}

// enter counts a call that Close must wait for, unless it is too late.
func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.calls.Add(1)
	}
	return !s.closed
}

// errorForAgent does not say what a fault was, which might tell where the server is.
func errorForAgent(err error) *jsonrpc.Error {
	if answer, ok := asAnswer(err); ok {
		return answer
	}
	if errors.Is(err, errClosed) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return &jsonrpc.Error{Code: codeCancelled, Message: "The request was cancelled"}
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "The MCP server has failed"}
}
