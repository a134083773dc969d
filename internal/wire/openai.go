package wire

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// openAI is the Chat Completions API.
type openAI struct{}

func (openAI) Name() string             { return OpenAI }
func (openAI) Path(string, bool) string { return "/v1/chat/completions" }

func (p openAI) Endpoint(path string) Endpoint {
	if path == p.Path("", false) {
		return Generate
	}
	return Unknown
}

// Locate takes a base with a path to include the version, as OpenAI's clients do: compatible servers put the API
// under such paths as /v1beta/openai and /api/v4.
func (openAI) Locate(base, path string) string {
	if base = strings.TrimRight(base, "/"); base == "" {
		return path
	}
	return base + strings.TrimPrefix(path, "/v1")
}

func (openAI) Authorize(h http.Header, key string) {
	if key != "" {
		h.Set("Authorization", "Bearer "+key)
	}
}

func (p openAI) parseRequest(_ string, d *document) (*Request, error) {
	o, r := d.object, parseCommon(d.object)
	if !o["messages"].IsArray() {
		return nil, errNoMessages
	}
	r.StreamUsage = o["stream_options"].Get("include_usage").Bool()
	if n := count(o["max_completion_tokens"]); n > 0 {
		r.MaxTokens, r.MaxCompletion = n, true
	}
	format := members(o["response_format"])
	if inner := members(format["json_schema"]); inner != nil {
		format["schema"] = inner["schema"]
	}
	r.wantsJSON(format)
	d.readList(r, o["messages"], func(e *entry, o object) { e.Messages = []Message{p.parseMessage(&e.Request, o)} })
	r.liftSystem("")
	d.readTools(r, o["tools"], p.parseTools)
	for _, f := range blocks(o["functions"]) { // the older spelling, as is function_call
		r.Tools = append(r.Tools, Tool{Name: f["name"].Str, Description: f["description"].Str, Schema: raw(f["parameters"])})
	}
	r.noteSearching(o)
	return r, nil
}

func (openAI) parseTools(r *Request, list gjson.Result) {
	for _, v := range list.Array() {
		t := members(v)
		kind := cmp.Or(t["type"].Str, "function")
		if kind != "function" && kind != "custom" {
			r.provides(kind)
			continue
		}
		f := members(t[kind])
		r.Tools = append(r.Tools, Tool{Name: f["name"].Str, Description: f["description"].Str, Schema: raw(f["parameters"])})
	}
}

// noteSearching finds the switches that OpenAI, xAI and OpenRouter have outside the list of tools, and in the model's name.
func (r *Request) noteSearching(o object) {
	for _, name := range []string{"web_search_options", "search_parameters", "plugins"} {
		if present(o[name]) {
			r.provides(name)
		}
	}
	if strings.HasSuffix(r.Model, ":online") || strings.Contains(r.Model, "-search-") {
		r.provides("web search by " + r.Model)
	}
}

func (p openAI) parseMessage(r *Request, o object) Message {
	content := blocks(o["content"])
	for _, b := range content {
		r.noteURLs(b)
	}
	m := Message{Role: o["role"].Str, Text: textOf(content)}
	switch m.Role {
	case "developer":
		m.Role = "system"
	case "tool", "function":
		return Message{Role: "user", Results: []ToolResult{{CallID: o["tool_call_id"].Str, Text: m.Text}}}
	}
	for _, c := range p.callsOf(o) {
		id, name, input := p.parseCall(c)
		m.Calls = append(m.Calls, ToolCall{id, name, arguments([]byte(input))})
	}
	return m
}

func (openAI) callsOf(message object) []object {
	if f := message["function_call"]; f.IsObject() && !present(message["tool_calls"]) {
		return []object{{"function": f}}
	}
	var calls []object
	for _, v := range message["tool_calls"].Array() {
		calls = append(calls, members(v))
	}
	return calls
}

func (openAI) parseCall(o object) (id, name, input string) {
	if custom := members(o["custom"]); custom != nil {
		return o["id"].Str, custom["name"].Str, custom["input"].Str
	}
	// String also copes with the servers that send the arguments as an object.
	f := members(o["function"])
	return o["id"].Str, f["name"].Str, f["arguments"].String()
}

// EncodeRequest marks nothing for the cache: these servers cache a repeated prefix unasked.
func (p openAI) EncodeRequest(r *Request) []byte {
	var messages, tools []any
	if r.System != "" {
		messages = append(messages, doc{"role": "system", "content": r.System})
	}
	for _, m := range r.Messages {
		for _, res := range m.Results {
			messages = append(messages, doc{"role": "tool", "tool_call_id": res.CallID, "content": res.Text})
		}
		if m.Native != nil {
			messages = append(messages, m.Native)
		} else if m.Text != "" || len(m.Results) == 0 {
			messages = append(messages, p.message(m))
		}
	}
	body := r.common("messages", messages)
	if r.MaxTokens > 0 && r.MaxCompletion {
		body["max_completion_tokens"] = r.MaxTokens
	} else if r.MaxTokens > 0 {
		body["max_tokens"] = r.MaxTokens
	}
	if r.Stream && r.StreamUsage {
		body["stream_options"] = doc{"include_usage": true}
	}
	for _, t := range r.Tools {
		f := doc{"name": t.Name, "description": t.Description, "parameters": t.Schema}
		tools = append(tools, doc{"type": "function", "function": f})
		body["tools"] = tools
	}
	return encode(body)
}

func (p openAI) message(m Message) doc {
	message := doc{"role": m.Role, "content": m.Text}
	var calls []doc
	for _, c := range m.Calls {
		calls = append(calls, p.call(c, string(arguments(c.Input))))
		message["tool_calls"] = calls
	}
	return message
}

func (openAI) call(c ToolCall, input string) doc {
	return doc{"id": c.ID, "type": "function", "function": doc{"name": c.Name, "arguments": input}}
}

func (p openAI) EncodeReply(r *Request, id string, reply Reply) [][]byte {
	stop := cmp.Or(reply.Stop, "stop")
	if reply.Stop == "" && len(reply.Calls) > 0 {
		stop = "tool_calls"
	}
	envelope := func(kind string, u *Usage, choices ...doc) []byte {
		body := doc{"id": "chatcmpl-" + id, "object": kind, "created": 0, "model": reply.Model, "choices": append([]doc{}, choices...)}
		if u != nil {
			body["usage"] = doc{
				"prompt_tokens": u.Total() - u.Output, "completion_tokens": u.Output, "total_tokens": u.Total(),
				"prompt_tokens_details": doc{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
			}
		}
		return encode(body)
	}
	if !r.Stream {
		message := p.message(Message{Role: "assistant", Text: reply.Text, Calls: reply.Calls})
		return [][]byte{envelope("chat.completion", reply.Usage, doc{"index": 0, "message": message, "finish_reason": stop})}
	}

	const chunk = "chat.completion.chunk"
	var events [][]byte
	emit := func(delta doc, finish any) {
		events = append(events, Event("", envelope(chunk, nil, doc{"index": 0, "delta": delta, "finish_reason": finish})))
	}
	emit(doc{"role": "assistant", "content": ""}, nil)
	for _, piece := range halves(reply.Text) {
		emit(doc{"content": piece}, nil)
	}
	for i, c := range reply.Calls {
		opening := p.call(c, "")
		opening["index"] = i
		emit(doc{"tool_calls": []doc{opening}}, nil)
		for _, piece := range halves(string(arguments(c.Input))) {
			emit(doc{"tool_calls": []doc{{"index": i, "function": doc{"arguments": piece}}}}, nil)
		}
	}
	emit(doc{}, stop)
	if r.StreamUsage && reply.Usage != nil {
		events = append(events, Event("", envelope(chunk, reply.Usage)))
	}
	return append(events, Event("", []byte("[DONE]")))
}

func (openAI) EncodeError(status int, message string) []byte {
	return encode(doc{"error": doc{"type": errorType(status), "message": message, "param": nil, "code": nil}})
}

func (p openAI) EncodeErrorEvent(status int, message string) []byte {
	return Event("error", p.EncodeError(status, message))
}

func (openAI) EncodeCount(tokens int64) []byte { return encode(doc{"input_tokens": tokens}) }

func (p openAI) readBody(d *draft, body object) { p.read(d, body, "message") }

func (p openAI) readEvent(d *draft, data object) { p.read(d, data, "delta") }

// read takes in a completion or a chunk, which differ only in the name of the member that holds the message.
func (p openAI) read(d *draft, o object, member string) {
	d.model = cmp.Or(o["model"].Str, d.model)
	p.readUsage(d, members(o["usage"]))
	for _, v := range o["choices"].Array() {
		choice := members(v)
		if choice["index"].Int() != 0 || d.isError(choice) {
			continue
		}
		message := members(choice[member])
		d.opened = d.opened || message != nil
		if member == "message" {
			d.native = raw(choice[member])
		}
		d.say(textOf(blocks(message["content"])) + message["refusal"].Str)
		d.generated += len(cmp.Or(message["reasoning_content"].Str, message["reasoning"].Str))
		for _, c := range p.callsOf(message) {
			p.readCall(d, c, member == "delta")
		}
		switch reason := choice["finish_reason"].Str; reason {
		case "":
		case "error", "abort", "network_error", "insufficient_system_resource":
			d.fail(&Error{Status: http.StatusOK, Type: "finish_reason " + reason})
		default:
			d.stop, d.whole = reason, true
		}
	}
}

func (p openAI) readCall(d *draft, o object, streamed bool) {
	id, name, input := p.parseCall(o)
	index := o["index"].Int()
	// Some servers give every call the same index, or none, and tell them apart by id.
	if open := d.byIndex[index]; !streamed || open == nil || name != "" && id != "" && id != open.id {
		d.call(index, id, name, "")
	} else if open.name == "" && d.room(len(name)) {
		open.name = strings.Clone(name)
	}
	d.input(index, input)
}

func (openAI) readUsage(d *draft, o object) {
	if o["completion_tokens"].Type != gjson.Number {
		return
	}
	details := members(o["prompt_tokens_details"])
	if hit := o["prompt_cache_hit_tokens"]; count(hit) > count(details["cached_tokens"]) {
		details = object{"cached_tokens": hit, "cache_write_tokens": details["cache_write_tokens"]}
	}
	d.countInclusive(count(o["prompt_tokens"]), count(o["completion_tokens"]), count(o["total_tokens"]), details)
}

// countInclusive takes a final count as OpenAI gives it: the cache is part of the input, and reasoning of the output.
func (d *draft) countInclusive(input, output, total int64, details object) {
	if input == 0 {
		return
	}
	read := min(count(details["cached_tokens"]), input)
	written := min(count(details["cache_write_tokens"]), input-read)
	// Some servers leave reasoning out of the output, and show it only in the total.
	d.usage = Usage{Input: input - read - written, Output: max(output, total-input), CacheWrite: written, CacheRead: read}
	d.counted = true
}
