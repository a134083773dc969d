package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// fetchByURL stands in ProviderTools for an image or document given by address, which the provider would fetch.
const fetchByURL = "fetch by URL"

// parseConversation reads what the request bodies of all protocols have in common.
func parseConversation(body []byte) (object, *Request, error) {
	o, ok := parseObject(body)
	if !ok {
		return nil, nil, fmt.Errorf("the request is not a JSON object of at most %d values", maxValues)
	}
	if !o["messages"].IsArray() {
		return nil, nil, errors.New("the request has no list of messages")
	}
	// The model's name outlives the request, and a string from gjson would keep the whole body alive.
	r := &Request{Model: strings.Clone(o["model"].Str), Stream: o["stream"].Bool(), MaxTokens: count(o["max_tokens"])}
	if t := o["temperature"]; t.Type == gjson.Number {
		r.Temperature = new(t.Num)
	}
	return o, r, nil
}

// provides notes a tool that the provider would run. One name is enough to refuse the request, so a few will do.
func (r *Request) provides(name string) {
	if len(r.ProviderTools) < 16 && !slices.Contains(r.ProviderTools, name) {
		r.ProviderTools = append(r.ProviderTools, name)
	}
}

// common writes what the request bodies of all protocols have in common.
func (r *Request) common(messages any) doc {
	body := doc{"model": r.Model, "messages": messages}
	if r.Stream {
		body["stream"] = true
	}
	if r.Temperature != nil {
		body["temperature"] = *r.Temperature
	}
	return body
}
