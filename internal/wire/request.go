package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// fetchByURL stands in ProviderTools for an image or document given by address, which the provider would fetch.
const fetchByURL = "fetch by URL"

// anyObject is the ReplySchema of a request that asks for JSON of no particular shape.
const anyObject = `{"type":"object"}`

var errNoMessages = errors.New("the request has no list of messages")

// parseCommon reads what the request bodies of most protocols have in common.
func parseCommon(o object) *Request {
	// The model's name outlives the request, and a string from gjson would keep the whole body alive.
	return &Request{Model: strings.Clone(o["model"].Str), Stream: o["stream"].Bool(), MaxTokens: count(o["max_tokens"]), Temperature: number(o["temperature"])}
}

// provides notes a tool that the provider would run. One name is enough to refuse the request, so a few will do.
func (r *Request) provides(name string) {
	if len(r.ProviderTools) < 16 && !slices.Contains(r.ProviderTools, name) {
		r.ProviderTools = append(r.ProviderTools, name)
	}
}

// noteURLs finds a part that gives an image, a video, a sound or a file by its address, as in image_url.
func (r *Request) noteURLs(part object) {
	for key, v := range part {
		if !strings.HasSuffix(key, "_url") {
			continue
		}
		if url := cmp.Or(v.Str, members(v)["url"].Str); url != "" && !strings.HasPrefix(url, "data:") {
			r.provides(fetchByURL)
		}
	}
}

// wantsJSON notes a format for the reply.
func (r *Request) wantsJSON(format object) {
	if strings.HasPrefix(format["type"].Str, "json_") {
		r.ReplySchema = json.RawMessage(cmp.Or(format["schema"].Raw, anyObject))
	}
}

// liftSystem makes the system prompt of the given text and the system messages that open the conversation.
func (r *Request) liftSystem(first string) {
	texts := []string{first}
	for len(r.Messages) > 0 && r.Messages[0].Role == "system" {
		texts, r.Messages = append(texts, r.Messages[0].Text), r.Messages[1:]
	}
	r.System = joinText(texts...)
}

// joinReplies makes one message of each run of the assistant's, for protocols in which a reply is several items.
func (r *Request) joinReplies() {
	var joined []Message
	for rest := r.Messages; len(rest) > 0; {
		m, texts := rest[0], []string{rest[0].Text}
		for rest = rest[1:]; m.Role == "assistant" && len(rest) > 0 && rest[0].Role == m.Role; rest = rest[1:] {
			texts, m.Calls = append(texts, rest[0].Text), append(slices.Clip(m.Calls), rest[0].Calls...)
		}
		m.Text = joinText(texts...)
		joined = append(joined, m)
	}
	r.Messages = joined
}

// common writes what the request bodies of most protocols have in common.
func (r *Request) common(key string, messages any) doc {
	body := doc{"model": r.Model, key: messages}
	if r.Stream {
		body["stream"] = true
	}
	if r.Temperature != nil {
		body["temperature"] = *r.Temperature
	}
	return body
}
