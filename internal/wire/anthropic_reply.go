package wire

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"
)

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
		usage := doc{
			"input_tokens": u.Input, "output_tokens": opening,
			"cache_creation_input_tokens": u.CacheWrite, "cache_read_input_tokens": u.CacheRead,
		}
		if u.CacheWriteHour > 0 {
			usage["cache_creation"] = doc{"ephemeral_5m_input_tokens": u.CacheWrite - u.CacheWriteHour, "ephemeral_1h_input_tokens": u.CacheWriteHour}
		}
		message["usage"], last["usage"] = usage, doc{"output_tokens": u.Output}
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
	a.noteBlocked(d)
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
		d.generated += len(delta["thinking"].Str) + len(delta["content"].Str) // the latter is a compaction's
	case "message_delta":
		d.stop = cmp.Or(data["delta"].Get("stop_reason").Str, d.stop)
		d.counted = a.readUsage(d, data["usage"]) || d.counted
		a.noteBlocked(d)
	case "message_stop":
		d.whole, d.ended = d.stop != "" || d.counted, true // with neither, events have been lost
	}
}

// noteBlocked tells a refusal before any output, which is a classifier's and not billed, from one that ends a reply.
func (anthropic) noteBlocked(d *draft) {
	if d.stop == "refusal" && d.billed().Output == 0 && d.generated == 0 && len(d.calls) == 0 {
		d.fail(promptBlocked(d.stop))
	}
}

func (anthropic) readBlock(d *draft, index int64, b object) {
	switch b["type"].Str {
	case "text":
		d.say(b["text"].Str)
	case "thinking":
		d.generated += len(b["thinking"].Str)
	case "compaction":
		d.generated += len(b["content"].Str)
	case "fallback": // a stream has opened in the name of the model that declined
		d.model = cmp.Or(b["to"].Get("model").Str, d.model)
	case "tool_use", "server_tool_use", "mcp_tool_use":
		d.call(index, b["id"].Str, b["name"].Str, b["input"].Raw)
	}
}

// readUsage lays later counts over earlier ones, since each is a running total, and reports whether the account
// now has both its sides.
func (a anthropic) readUsage(d *draft, v gjson.Result) bool {
	o := members(v)
	if present(o["iterations"]) {
		d.passes = a.sumPasses(blocks(o["iterations"]))
	}
	next := d.usage
	for name, kind := range map[string]*int64{
		"input_tokens": &next.Input, "output_tokens": &next.Output,
		"cache_creation_input_tokens": &next.CacheWrite, "cache_read_input_tokens": &next.CacheRead,
	} {
		if o[name].Type == gjson.Number {
			*kind = count(o[name])
		}
	}
	next.CacheWriteHour = a.keptAnHour(o, next)
	if next.Total() > next.Output {
		d.usage = next
	}
	// Zeros for all the input are a translating server's filler, and leave the opening counts standing.
	d.usage.Output = next.Output
	return o["output_tokens"].Type == gjson.Number && d.billed().Total() > d.billed().Output
}

// keptAnHour gives that part of the cache writes. A stream tells it only with its opening counts.
func (anthropic) keptAnHour(counts object, u Usage) int64 {
	if hour := members(counts["cache_creation"])["ephemeral_1h_input_tokens"]; hour.Type == gjson.Number {
		u.CacheWriteHour = count(hour)
	}
	return min(u.CacheWriteHour, u.CacheWrite)
}

// sumPasses adds up the times that a model ran for one request. The counts beside the list leave out a compaction, an
// advisor and a model that declined. One that declined before any output is listed, but not billed.
func (a anthropic) sumPasses(passes []object) (sum Usage) {
	fellBack := slices.ContainsFunc(passes, func(p object) bool { return p["type"].Str == "fallback_message" })
	for _, p := range passes {
		if output := count(p["output_tokens"]); output > 0 || !fellBack {
			pass := Usage{Input: count(p["input_tokens"]), Output: output, CacheWrite: count(p["cache_creation_input_tokens"]), CacheRead: count(p["cache_read_input_tokens"])}
			pass.CacheWriteHour = a.keptAnHour(p, pass)
			sum = sum.Plus(pass)
		}
	}
	return sum
}
