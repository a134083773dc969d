// Package wire reads and writes the model providers' protocols, and presents them all as one Exchange type.
// It does no input or output of its own.
package wire

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Usage counts tokens by kind. The four kinds do not overlap: Input is fresh input only.
type Usage struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheWrite int64 `json:"cache_write"`
	CacheRead  int64 `json:"cache_read"`
	// CacheWriteHour is the part of CacheWrite that is kept for an hour, for which Anthropic asks more.
	CacheWriteHour int64 `json:"cache_write_1h,omitempty"`
}

// Total sums the four kinds, so that a warm cache decides nothing.
func (u Usage) Total() int64 { return u.Input + u.Output + u.CacheWrite + u.CacheRead }

// Plus returns the sum of two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheWrite + v.CacheWrite, u.CacheRead + v.CacheRead, u.CacheWriteHour + v.CacheWriteHour}
}

// A ToolCall is the model's request to run a tool.
type ToolCall struct {
	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input,omitempty"` // always valid JSON: broken arguments become a string
}

// A ToolResult is the agent's answer to a ToolCall.
type ToolResult struct {
	CallID  string
	Text    string
	IsError bool
}

// A Message is one entry of a conversation.
type Message struct {
	Role    string // user, assistant or system
	Text    string // all its text outside tool results
	Calls   []ToolCall
	Results []ToolResult
	// Native, when a request is written, stands for an assistant's Text and Calls: see Outcome.Native.
	Native json.RawMessage
}

// A Tool is one that a request offers to the model.
type Tool struct {
	Name        string // NAMESPACE__NAME for one in a namespace
	Description string // for the first of a namespace, after the namespace's own
	Schema      json.RawMessage
	// Kind is empty for a function. Else it is the Responses type: custom, whose input is a string, tool_search and so on.
	Kind      string
	Namespace string
	// Deferred says that the model does not see the tool until a search loads it, and that none has.
	Deferred bool
}

// BareName is the tool's name without its namespace.
func (t Tool) BareName() string {
	if flatten(t.Namespace, "") == "" {
		return t.Name
	}
	if name, ok := strings.CutPrefix(t.Name, flatten(t.Namespace, "")); ok {
		return name
	}
	return strings.TrimPrefix(t.Name, t.Namespace)
}

// A Request is what a request body says, in the terms that all protocols share.
type Request struct {
	Model    string
	System   string
	Messages []Message
	Tools    []Tool
	// ProviderTools names what the request asks the provider to run on its side: web search, fetch, remote MCP.
	ProviderTools []string
	Stream        bool
	// StreamUsage says that a stream is to carry its usage, which OpenAI's does only on request.
	StreamUsage bool
	MaxTokens   int64
	// MaxCompletion spells MaxTokens as max_completion_tokens. OpenAI's newer models insist on that name, and
	// many compatible servers do not know it.
	MaxCompletion bool
	Temperature   *float64
	// ReplySchema is the JSON Schema that the reply's text must fit, if the request asks for JSON.
	ReplySchema json.RawMessage
	// Compact asks the provider to condense the conversation, in place of a reply.
	Compact bool
}

// Tool finds an offered tool by its name, or failing that by its name within a namespace.
func (r *Request) Tool(name string) (Tool, bool) {
	i := slices.IndexFunc(r.Tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		i = slices.IndexFunc(r.Tools, func(t Tool) bool { return t.BareName() == name })
	}
	if i < 0 {
		return Tool{}, false
	}
	return r.Tools[i], true
}

// A Reply is what a response says, however it was streamed.
type Reply struct {
	Model string     `json:"model,omitempty"` // that the provider says it served
	Text  string     `json:"text,omitempty"`
	Calls []ToolCall `json:"calls,omitempty"`
	Stop  string     `json:"stop,omitempty"`
	Usage *Usage     `json:"usage,omitempty"` // nil when the provider did not say
}

// An Exchange is one request of an agent and the response that it got.
type Exchange struct {
	Seq      int       `json:"seq"` // from 1, in the order of arrival
	Protocol string    `json:"protocol"`
	Path     string    `json:"path"` // with the query
	Start    time.Time `json:"start"`
	Seconds  float64   `json:"seconds"`
	Waited   float64   `json:"waited_seconds,omitempty"` // on rate limits and the budget, off the trial's clock
	// Thread names the conversation, where the agent does: empty for the main one. It is the agent's claim.
	Thread string `json:"thread,omitempty"`
	// Side marks a request that is no step of a conversation, such as for a title. That too is the agent's claim.
	Side bool `json:"side,omitempty"`
	// Turn numbers the requests for a reply that the provider answered, side calls apart, from 1. It is 0 for any other exchange.
	Turn    int               `json:"turn,omitempty"`
	Model   string            `json:"model,omitempty"`   // as requested
	Headers map[string]string `json:"headers,omitempty"` // of the request, without credentials
	Status  int               `json:"status"`
	// Failure says why the agent got no whole reply: the gateway's refusal, or the provider's fault.
	Failure  string   `json:"failure,omitempty"`
	Reply    Reply    `json:"reply"`
	Request  []byte   `json:"-"`
	Response []byte   `json:"-"`
	Cut      bool     `json:"cut,omitempty"` // Response holds only the start of what was passed on
	Parsed   *Request `json:"-"`             // nil when Request could not be read
}

// Answered reports whether the provider gave a whole reply and billed it, be that a turn or a side call.
func (x *Exchange) Answered() bool {
	return x.Turn > 0 || x.Side && x.Status/100 == 2 && x.Failure == ""
}

// A Claim is what an agent says of a request: see Exchange.
type Claim struct {
	Thread string
	Side   bool
}

type claimKey struct{}

// WithClaim hands a request's claim to an upstream in the same process.
func WithClaim(ctx context.Context, c Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, c)
}

// ClaimOf gives what WithClaim was given, or nothing.
func ClaimOf(ctx context.Context) Claim {
	c, _ := ctx.Value(claimKey{}).(Claim)
	return c
}

// Told returns the messages since the model's last reply, which are those that it has not seen yet.
func (r *Request) Told() []Message {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == "assistant" {
			return r.Messages[i+1:]
		}
	}
	return r.Messages
}

// ResultOf finds the result of the i-th call of a reply: by its ID, or by its place where none has that.
func ResultOf(told []Message, id string, i int) (ToolResult, bool) {
	var results []ToolResult
	for _, m := range told {
		results = append(results, m.Results...)
	}
	if n := slices.IndexFunc(results, func(r ToolResult) bool { return id != "" && r.CallID == id }); n >= 0 {
		i = n
	}
	if i >= len(results) {
		return ToolResult{}, false
	}
	return results[i], true
}
