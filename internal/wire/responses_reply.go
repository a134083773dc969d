package wire

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

func (p responses) EncodeReply(r *Request, id string, reply Reply) [][]byte {
	items := p.items(r, id, reply)
	response := doc{"id": "resp_" + id, "object": "response", "created_at": 0, "model": reply.Model, "status": "in_progress", "output": []doc{}}
	var events [][]byte
	emit := func(name string, data doc) {
		data["type"], data["sequence_number"] = name, len(events)
		events = append(events, Event(name, encode(data)))
	}
	if r.Stream {
		emit("response.created", doc{"response": response})
		for i, item := range items {
			p.emitItem(emit, i, item, reply.Text)
		}
	}
	status := "completed"
	if reply.Stop != "" && reply.Stop != status {
		status, response["incomplete_details"] = "incomplete", doc{"reason": reply.Stop}
	}
	response["status"], response["output"] = status, items
	if u := reply.Usage; u != nil {
		response["usage"] = doc{
			"input_tokens": u.Total() - u.Output, "output_tokens": u.Output, "total_tokens": u.Total(),
			"input_tokens_details":  doc{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
			"output_tokens_details": doc{"reasoning_tokens": 0},
		}
	}
	if !r.Stream {
		return [][]byte{encode(response)}
	}
	emit("response."+status, doc{"response": response})
	return events
}

func (p responses) items(r *Request, id string, reply Reply) []doc {
	if r.Compact {
		return []doc{{"type": "compaction", "id": "cmp_" + id, "encrypted_content": reply.Text}}
	}
	items := []doc{}
	if reply.Text != "" {
		content := []doc{{"type": "output_text", "text": reply.Text, "annotations": []doc{}}}
		items = append(items, doc{"type": "message", "id": "msg_" + id, "role": "assistant", "status": "completed", "content": content})
	}
	for i, c := range reply.Calls {
		tool, _ := r.Tool(c.Name)
		item := p.call(tool, c)
		item["id"], item["status"] = fmt.Sprintf("fc_%s_%d", id, i), "completed"
		items = append(items, item)
	}
	return items
}

func (responses) emitItem(emit func(string, doc), index int, item doc, text string) {
	opening, delta := maps.Clone(item), ""
	opening["status"] = "in_progress"
	switch item["type"] {
	case "message":
		delta, opening["content"] = "output_text", []doc{}
	case "function_call":
		delta, text, opening["arguments"] = "function_call_arguments", fmt.Sprint(item["arguments"]), ""
	case "custom_tool_call":
		delta, text, opening["input"] = "custom_tool_call_input", fmt.Sprint(item["input"]), ""
	}
	emit("response.output_item.added", doc{"output_index": index, "item": opening})
	if delta != "" {
		for _, piece := range halves(text) {
			emit("response."+delta+".delta", doc{"output_index": index, "content_index": 0, "item_id": item["id"], "delta": piece})
		}
	}
	emit("response.output_item.done", doc{"output_index": index, "item": item})
}

func (responses) EncodeCount(tokens int64) []byte {
	return encode(doc{"object": "response.input_tokens", "input_tokens": tokens})
}

func (responses) EncodeError(status int, message string) []byte {
	return openAI{}.EncodeError(status, message)
}

func (responses) EncodeErrorEvent(status int, message string) []byte {
	response := doc{"id": "resp_failed", "status": "failed", "error": doc{"code": errorType(status), "message": message}}
	return Event("response.failed", encode(doc{"type": "response.failed", "sequence_number": 0, "response": response}))
}

func (p responses) readBody(d *draft, body object) {
	d.opened, d.native = body["output"].IsArray(), raw(body["output"])
	// A compaction has no status, and gives back the messages that it keeps.
	p.readEnd(d, body, cmp.Or(body["status"].Str, "completed"))
}

// readEvent takes a call from the item that is done, as clients do, and text as it comes.
func (p responses) readEvent(d *draft, data object) {
	switch kind := strings.TrimPrefix(data["type"].Str, "response."); kind {
	case "created", "in_progress":
		d.opened, d.model = true, cmp.Or(members(data["response"])["model"].Str, d.model)
	case "output_text.delta", "refusal.delta":
		d.opened, d.item.said = true, true
		d.say(data["delta"].Str)
	case "output_item.done":
		d.opened = true
		p.readItem(d, members(data["item"]))
	case "completed", "incomplete", "failed", "cancelled":
		response := members(data["response"])
		d.opened, d.ended = true, true
		d.isError(response)
		p.readEnd(d, response, kind)
	default:
		if strings.HasSuffix(kind, ".delta") {
			d.generated += len(data["delta"].Str)
			d.item.bytes += len(data["delta"].Str)
		}
	}
}

func (p responses) readItem(d *draft, o object) {
	switch kind := o["type"].Str; {
	case kind == "message" && !d.item.said && cmp.Or(o["role"].Str, "assistant") == "assistant":
		for _, b := range blocks(o["content"]) {
			d.say(b["text"].Str + b["refusal"].Str)
		}
	case strings.HasSuffix(kind, "_call"):
		id, name, input := p.parseCall(o)
		d.generated -= min(d.item.bytes, len(input)) // counted as they came
		d.call(int64(len(d.calls)), id, name, input)
	}
	d.item = draftItem{follows: true}
}

func (p responses) readEnd(d *draft, o object, status string) {
	d.model = cmp.Or(o["model"].Str, d.model)
	if !d.item.follows {
		for _, item := range o["output"].Array() {
			p.readItem(d, members(item))
		}
	}
	if u := members(o["usage"]); u["output_tokens"].Type == gjson.Number {
		d.countInclusive(count(u["input_tokens"]), count(u["output_tokens"]), count(u["total_tokens"]), members(u["input_tokens_details"]))
	}
	switch reason := members(o["incomplete_details"])["reason"].Str; {
	case status == "completed":
		d.stop, d.whole = status, true
	case status == "incomplete" && (reason == "max_output_tokens" || reason == "max_tokens" || reason == "content_filter"):
		// The other protocols end a whole reply for these reasons, and all bill it.
		d.stop, d.whole = reason, true
	default:
		d.fail(&Error{Status: http.StatusOK, Type: oneLine("response " + status + " " + reason)})
	}
}
