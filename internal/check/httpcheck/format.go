// Package httpcheck grades a running server by a file of named requests and what is expected of each.
//
// The server is not trusted. Whatever it does is a failed assertion, in bounded time and memory, and nothing that it
// says makes the checker connect elsewhere or read a file.
package httpcheck

import (
	"github.com/ablate/ablate/internal/yamlfile"
)

// Format is the file as it is written.
type Format struct {
	yamlfile.Versioned
	Values    any                 `json:"values,omitempty" doc:"A place for YAML anchors. It is not read otherwise."`
	Defaults  Exchange            `json:"defaults,omitzero" doc:"What every step starts from."`
	Templates map[string]Exchange `json:"templates,omitempty" doc:"Parts of steps, for use."`
	Steps     []Step              `json:"steps" doc:"They run in order."`
}

// A Step is one assertion, or a group of them.
type Step struct {
	Name string `json:"name" doc:"The assertion's name, after those of its groups."`
	Exchange
	Then  []Exchange `json:"then,omitempty" doc:"Further requests of the same assertion. Each starts from the defaults."`
	Steps []Step     `json:"steps,omitempty" doc:"Makes this a group, whose steps start from its other keys."`
}

// An Exchange is a request and what is expected of it.
type Exchange struct {
	Use        []string          `json:"use,omitempty" doc:"Templates to start from."`
	Database   string            `json:"database,omitempty" doc:"The service that given, rows and unchanged query."`
	Given      []Query           `json:"given,omitempty" doc:"SQL that arranges the database before the request."`
	Fail       map[string]string `json:"fail,omitempty" doc:"How each stub fails meanwhile: drop, hang, garbage or a status."`
	Request    Request           `json:"request,omitzero" doc:"METHOD PATH, or {method, path, query, headers, json, body}."`
	Concurrent *Concurrent       `json:"concurrent,omitempty" doc:"Sends several requests at once."`
	Timeout    string            `json:"timeout,omitempty" doc:"How long the answer, and each query, may take. By default 10s."`

	Status     []int             `json:"status,omitempty" doc:"The status, or a list of those allowed."`
	MediaType  string            `json:"media_type,omitempty" doc:"The Content-Type, whatever its parameters."`
	Headers    map[string]any    `json:"headers,omitempty" doc:"A matcher for each header."`
	Body       any               `json:"body,omitempty" doc:"A matcher for the body as text."`
	JSON       any               `json:"json,omitempty" doc:"A matcher for the body as JSON."`
	CSV        any               `json:"csv,omitempty" doc:"A matcher for the body as a list of rows, each a list of texts."`
	Schema     any               `json:"schema,omitempty" doc:"A JSON Schema for the body, or the name of a hidden file that holds one."`
	JSONAPI    bool              `json:"jsonapi,omitempty" doc:"The body is a valid JSON:API 1.1 document."`
	OpenAPI    bool              `json:"openapi,omitempty" doc:"The body is a valid OpenAPI 3.0, 3.1 or 3.2 document."`
	Operations any               `json:"operations,omitempty" doc:"A matcher for the operations of the OpenAPI document in the body."`
	Rows       []Rows            `json:"rows,omitempty" doc:"Queries, and what they give afterwards."`
	Unchanged  []Query           `json:"unchanged,omitempty" doc:"Queries that give the same rows before and afterwards."`
	Calls      map[string]any    `json:"calls,omitempty" doc:"A matcher for the list of calls that each stub gets meanwhile."`
	Capture    map[string]string `json:"capture,omitempty" doc:"Values to keep as ${NAME}, such as json.id or headers.location."`
}

// A Request is what is sent.
type Request struct {
	Line    string              `json:"line,omitempty" scalar:"only"`
	Method  string              `json:"method,omitempty" doc:"By default GET."`
	Path    string              `json:"path,omitempty" doc:"It may have a query, or be a captured link."`
	Query   map[string][]string `json:"query,omitempty" doc:"Parameters, which are encoded and sent in this order."`
	Headers map[string]*string  `json:"headers,omitempty" doc:"Null removes one that is inherited."`
	JSON    any                 `json:"json,omitempty" doc:"The body, as JSON."`
	Body    string              `json:"body,omitempty" doc:"The body, as text."`
}

// Concurrent turns a request into several.
type Concurrent struct {
	Requests []Request `json:"requests,omitempty" doc:"Each is laid over the step's request. By default, that alone."`
	Copies   int       `json:"copies,omitempty" doc:"How many of each are sent."`
	Statuses any       `json:"statuses,omitempty" doc:"A matcher for the number of answers with each status, such as {201: 1, 409: 7}."`
}

// A Query is one SQL statement.
type Query struct {
	SQL      string `json:"sql" scalar:"also" doc:"A captured value in it becomes a quoted literal."`
	Database string `json:"database,omitempty" doc:"By default, the step's."`
}

// Rows is a query and what it gives.
type Rows struct {
	SQL      string `json:"sql" doc:"A captured value in it becomes a quoted literal."`
	Database string `json:"database,omitempty" doc:"By default, the step's."`
	Match    any    `json:"match" doc:"A matcher for the list of rows, each an object."`
}
