package wire

import (
	"cmp"
	"net/http"
	"strings"
)

func (p gemini) EncodeReply(r *Request, id string, reply Reply) [][]byte {
	chunk := func(parts []doc, last bool) []byte {
		candidate := doc{"index": 0, "content": doc{"role": "model", "parts": parts}}
		body := doc{"responseId": id, "modelVersion": reply.Model, "candidates": []doc{candidate}}
		if last {
			candidate["finishReason"] = cmp.Or(reply.Stop, "STOP")
		}
		// The API has no price for writing to the cache, so that is fresh input.
		if u := reply.Usage; u != nil && last {
			body["usageMetadata"] = doc{
				"promptTokenCount": u.Total() - u.Output, "cachedContentTokenCount": u.CacheRead,
				"candidatesTokenCount": u.Output, "totalTokenCount": u.Total(),
			}
		}
		return encode(body)
	}
	if !r.Stream {
		return [][]byte{chunk(p.parts(reply.Text, reply.Calls), true)}
	}
	var events [][]byte
	if reply.Text != "" {
		for _, piece := range halves(reply.Text) {
			events = append(events, Event("", chunk(p.parts(piece, nil), false)))
		}
	}
	if len(reply.Calls) > 0 {
		events = append(events, Event("", chunk(p.parts("", reply.Calls), false)))
	}
	return append(events, Event("", chunk([]doc{{"text": ""}}, true)))
}

func (gemini) EncodeCount(tokens int64) []byte { return encode(doc{"totalTokens": tokens}) }

func (gemini) EncodeError(status int, message string) []byte {
	name := map[int]string{
		http.StatusBadRequest: "INVALID_ARGUMENT", http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusForbidden: "PERMISSION_DENIED",
		http.StatusNotFound: "NOT_FOUND", http.StatusTooManyRequests: "RESOURCE_EXHAUSTED",
		http.StatusInternalServerError: "INTERNAL", http.StatusServiceUnavailable: "UNAVAILABLE",
	}[status]
	return encode(doc{"error": doc{"code": status, "message": message, "status": cmp.Or(name, "UNKNOWN")}})
}

func (p gemini) EncodeErrorEvent(status int, message string) []byte {
	return Event("", p.EncodeError(status, message))
}

func (p gemini) readBody(d *draft, body object) {
	p.readEvent(d, body)
	d.native = raw(body["candidates"].Get("0.content"))
	d.counted = d.usage.Total() > 0
}

// readEvent takes in a chunk. No event ends the stream: the reply is whole once it has a reason to finish.
func (gemini) readEvent(d *draft, o object) {
	d.model = cmp.Or(strings.TrimPrefix(o["modelVersion"].Str, "models/"), d.model)
	if reason := members(o["promptFeedback"])["blockReason"].Str; reason != "" && !strings.HasSuffix(reason, "_UNSPECIFIED") {
		d.fail(promptBlocked(reason))
	}
	for _, v := range o["candidates"].Array() {
		candidate := members(v)
		if candidate["index"].Int() != 0 {
			continue
		}
		d.opened = true
		for _, part := range blocks(members(candidate["content"])["parts"]) {
			if c := members(part["functionCall"]); c != nil {
				d.call(int64(len(d.calls)), c["id"].Str, c["name"].Str, c["args"].Raw)
			} else if part["thought"].Bool() {
				d.generated += len(part["text"].Str)
			} else {
				d.say(part["text"].Str)
			}
		}
		if reason := candidate["finishReason"].Str; reason != "" && reason != "FINISH_REASON_UNSPECIFIED" {
			d.stop, d.whole = reason, true
		}
	}
	// Each count is a running total. The prompt's includes the cache, but not what the provider's own tools fed back;
	// the candidates' leaves out thoughts.
	u := members(o["usageMetadata"])
	if prompt := count(u["promptTokenCount"]); prompt > 0 {
		read, input := min(count(u["cachedContentTokenCount"]), prompt), prompt+count(u["toolUsePromptTokenCount"])
		output := max(count(u["candidatesTokenCount"])+count(u["thoughtsTokenCount"]), count(u["totalTokenCount"])-input)
		d.usage, d.counted = Usage{Input: input - read, Output: output, CacheRead: read}, d.whole
	}
}
