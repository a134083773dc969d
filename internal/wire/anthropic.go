package wire

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// anthropic is the Messages API.
type anthropic struct{}

func (anthropic) Name() string                    { return Anthropic }
func (anthropic) Path(string, bool) string        { return "/v1/messages" }
func (anthropic) Locate(base, path string) string { return underV1(base, path) }

func (a anthropic) Endpoint(path string) Endpoint {
	switch path {
	case a.Path("", false):
		return Generate
	case a.Path("", false) + "/count_tokens":
		return Count
	}
	return Unknown
}

func (anthropic) Authorize(h http.Header, key string) {
	if key != "" {
		h.Set("X-Api-Key", key)
	}
	if h.Get("Anthropic-Version") == "" {
		h.Set("Anthropic-Version", "2023-06-01")
	}
}

func (a anthropic) ParseRequest(_ string, body []byte) (*Request, error) {
	o, r, err := parseConversation(body)
	if err != nil {
		return nil, err
	}
	r.System, r.StreamUsage = textOf(blocks(o["system"])), r.Stream
	r.wantsJSON(members(members(o["output_config"])["format"]))
	loaded := map[string]bool{}
	for _, m := range o["messages"].Array() {
		r.Messages = append(r.Messages, a.parseMessage(r, members(m), loaded))
	}
	for _, v := range o["tools"].Array() {
		t := members(v)
		if kind := t["type"].Str; !a.staysInside(kind) {
			r.provides(kind)
			continue
		}
		r.Tools = append(r.Tools, Tool{
			Name: t["name"].Str, Description: t["description"].Str, Schema: raw(t["input_schema"]),
			Deferred: t["defer_loading"].Bool() && !loaded[t["name"].Str],
		})
	}
	if present(o["mcp_servers"]) {
		r.provides("mcp_servers")
	}
	return r, nil
}

// staysInside reports whether a type of tool gives the model no reach beyond the agent. The client runs all of
// these but tool search, which looks only through the request's own tools. A type that we do not know is taken to
// be the provider's.
func (anthropic) staysInside(kind string) bool {
	prefixes := []string{"bash_", "text_editor_", "computer_", "memory_", "tool_search_tool_"}
	return kind == "" || kind == "custom" ||
		slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(kind, p) })
}

// parseText gives what the model reads of some blocks, and notes the tools that they load, whose names stand for them.
func (anthropic) parseText(r *Request, content []object, loaded map[string]bool) string {
	var texts []string
	for _, b := range content {
		switch source := members(b["source"]); {
		case source["type"].Str == "url":
			r.provides(fetchByURL)
		case source["type"].Str == "text":
			texts = append(texts, source["data"].Str)
		case b["type"].Str == "search_result":
			texts = append(texts, textOf(blocks(b["content"])))
		case b["type"].Str == "tool_reference":
			loaded[b["tool_name"].Str], texts = true, append(texts, b["tool_name"].Str)
		case b["type"].Str == "tool_search_tool_result":
			for _, found := range blocks(members(b["content"])["tool_references"]) {
				loaded[found["tool_name"].Str] = true
			}
		default:
			texts = append(texts, b["text"].Str)
		}
	}
	return joinText(texts...)
}

func (a anthropic) parseMessage(r *Request, o object, loaded map[string]bool) Message {
	content := blocks(o["content"])
	m := Message{Role: o["role"].Str, Text: a.parseText(r, content, loaded)}
	for _, b := range content {
		switch b["type"].Str {
		case "tool_use":
			m.Calls = append(m.Calls, ToolCall{b["id"].Str, b["name"].Str, arguments(raw(b["input"]))})
		case "tool_result":
			text := a.parseText(r, blocks(b["content"]), loaded)
			m.Results = append(m.Results, ToolResult{b["tool_use_id"].Str, text, b["is_error"].Bool()})
		}
	}
	return m
}

func (a anthropic) EncodeRequest(r *Request) []byte {
	cached := func(list []doc) []doc {
		if len(list) > 0 {
			list[len(list)-1]["cache_control"] = doc{"type": "ephemeral"}
		}
		return list
	}
	var messages, tools []doc
	for i, m := range r.Messages {
		var content any
		switch {
		case m.Native != nil:
			content = m.Native
		case i == 0 || i == len(r.Messages)-1:
			// The task is shared with other trials, and the conversation so far with the next turn.
			content = cached(a.content(m))
		default:
			content = a.content(m)
		}
		messages = append(messages, doc{"role": m.Role, "content": content})
	}
	body := r.common("messages", messages)
	if r.MaxTokens > 0 {
		body["max_tokens"] = r.MaxTokens
	}
	if r.System != "" {
		body["system"] = cached(a.content(Message{Text: r.System}))
	}
	for _, t := range r.Tools {
		tools = append(tools, doc{"name": t.Name, "description": t.Description, "input_schema": t.Schema})
		body["tools"] = tools
	}
	return encode(body)
}

func (anthropic) content(m Message) []doc {
	list := []doc{}
	for _, res := range m.Results {
		list = append(list, doc{"type": "tool_result", "tool_use_id": res.CallID, "content": res.Text, "is_error": res.IsError})
	}
	if m.Text != "" {
		list = append(list, doc{"type": "text", "text": m.Text})
	}
	for _, c := range m.Calls {
		list = append(list, doc{"type": "tool_use", "id": c.ID, "name": c.Name, "input": arguments(c.Input)})
	}
	return list
}

func (a anthropic) EncodeReply(r *Request, id string, reply Reply) [][]byte {
	stop := cmp.Or(reply.Stop, "end_turn")
	if reply.Stop == "" && len(reply.Calls) > 0 {
		stop = "tool_use"
	}
	content := a.content(Message{Text: reply.Text, Calls: reply.Calls})
	message := doc{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": reply.Model,
		"content": content, "stop_reason": stop, "stop_sequence": nil,
	}
	last := doc{"delta": doc{"stop_reason": stop, "stop_sequence": nil}}
	if u := reply.Usage; u != nil {
		opening := u.Output
		if r.Stream {
			opening = min(1, u.Output) // a placeholder, as the real API sends
		}
		message["usage"] = doc{
			"input_tokens": u.Input, "output_tokens": opening,
			"cache_creation_input_tokens": u.CacheWrite, "cache_read_input_tokens": u.CacheRead,
		}
		last["usage"] = doc{"output_tokens": u.Output}
	}
	if !r.Stream {
		return [][]byte{encode(message)}
	}

	var events [][]byte
	emit := func(name string, data doc) {
		data["type"] = name
		events = append(events, Event(name, encode(data)))
	}
	message["content"], message["stop_reason"] = []doc{}, nil
	emit("message_start", doc{"message": message})
	for i, block := range content {
		kind, field, text := "text_delta", "text", reply.Text
		if block["type"] == "tool_use" {
			kind, field, text = "input_json_delta", "partial_json", string(encode(block["input"]))
			block["input"] = doc{}
		} else {
			block["text"] = ""
		}
		emit("content_block_start", doc{"index": i, "content_block": block})
		for _, piece := range halves(text) {
			emit("content_block_delta", doc{"index": i, "delta": doc{"type": kind, field: piece}})
		}
		emit("content_block_stop", doc{"index": i})
	}
	emit("message_delta", last)
	emit("message_stop", doc{})
	return events
}

func (anthropic) EncodeCount(tokens int64) []byte { return encode(doc{"input_tokens": tokens}) }

func (anthropic) EncodeError(status int, message string) []byte {
	return encode(doc{"type": "error", "error": doc{"type": errorType(status), "message": message}})
}

func (a anthropic) EncodeErrorEvent(status int, message string) []byte {
	return Event("error", a.EncodeError(status, message))
}

func (a anthropic) readBody(d *draft, body object) {
	d.opened = body["content"].IsArray()
	d.model, d.stop, d.native = body["model"].Str, body["stop_reason"].Str, raw(body["content"])
	for i, b := range blocks(body["content"]) {
		a.readBlock(d, int64(i), b)
	}
	d.counted = a.readUsage(d, body["usage"])
}

func (a anthropic) readEvent(d *draft, data object) {
	switch data["type"].Str {
	case "message_start":
		message := members(data["message"])
		d.opened, d.model = true, message["model"].Str
		a.readUsage(d, message["usage"])
	case "content_block_start":
		a.readBlock(d, data["index"].Int(), members(data["content_block"]))
	case "content_block_delta":
		delta := members(data["delta"])
		d.say(delta["text"].Str)
		d.input(data["index"].Int(), delta["partial_json"].Str)
		d.generated += len(delta["thinking"].Str)
	case "message_delta":
		d.stop = cmp.Or(data["delta"].Get("stop_reason").Str, d.stop)
		d.counted = a.readUsage(d, data["usage"]) || d.counted
	case "message_stop":
		d.whole, d.ended = true, true
	}
}

func (anthropic) readBlock(d *draft, index int64, b object) {
	switch b["type"].Str {
	case "text":
		d.say(b["text"].Str)
	case "thinking":
		d.generated += len(b["thinking"].Str)
	case "tool_use", "server_tool_use", "mcp_tool_use":
		d.call(index, b["id"].Str, b["name"].Str, b["input"].Raw)
	}
}

// readUsage lays later counts over earlier ones, since each is a running total, and reports whether the account
// now has both its sides.
func (anthropic) readUsage(d *draft, v gjson.Result) bool {
	o := members(v)
	next := d.usage
	for name, kind := range map[string]*int64{
		"input_tokens": &next.Input, "output_tokens": &next.Output,
		"cache_creation_input_tokens": &next.CacheWrite, "cache_read_input_tokens": &next.CacheRead,
	} {
		if o[name].Type == gjson.Number {
			*kind = count(o[name])
		}
	}
	if next.Total() > next.Output {
		d.usage = next
	}
	// Zeros for all the input are a translating server's filler, and leave the opening counts standing.
	d.usage.Output = next.Output
	return o["output_tokens"].Type == gjson.Number && d.usage.Total() > d.usage.Output
}
