package wire

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// anthropic is the Messages API. This file has its requests.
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

func (a anthropic) parseRequest(_ string, d *document) (*Request, error) {
	o, r := d.object, parseCommon(d.object)
	if !o["messages"].IsArray() {
		return nil, errNoMessages
	}
	r.System, r.StreamUsage = a.parseText(r, blocks(o["system"]), map[string]bool{}), r.Stream
	r.wantsJSON(members(o["output_format"])) // the older spelling
	r.wantsJSON(members(members(o["output_config"])["format"]))
	d.readTools(r, o["tools"], func(r *Request, list gjson.Result) {
		for _, v := range list.Array() {
			a.parseTool(r, members(v))
		}
	})
	loaded := d.readList(r, o["messages"], func(e *entry, o object) { e.Messages = []Message{a.parseMessage(&e.Request, o, e.loaded)} })
	for i, t := range r.Tools {
		r.Tools[i].Deferred = t.Deferred && !loaded[t.Name]
	}
	r.Tools = slices.DeleteFunc(r.Tools, func(t Tool) bool {
		there, changed := loaded[t.Name]
		return changed && !there
	})
	if present(o["mcp_servers"]) {
		r.provides("mcp_servers")
	}
	return r, nil
}

func (a anthropic) parseTool(r *Request, t object) {
	if kind := t["type"].Str; !a.staysInside(kind) {
		r.provides(kind)
		return
	}
	r.Tools = append(r.Tools, Tool{Name: t["name"].Str, Description: t["description"].Str, Schema: raw(t["input_schema"]), Deferred: t["defer_loading"].Bool()})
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
func (a anthropic) parseText(r *Request, content []object, loaded map[string]bool) string {
	var texts []string
	for _, b := range a.unwrap(content) {
		switch source := members(b["source"]); {
		case source["type"].Str == "url":
			r.provides(fetchByURL)
		case source["type"].Str == "text":
			texts = append(texts, source["data"].Str)
		case b["type"].Str == "search_result":
			texts = append(texts, textOf(blocks(b["content"])))
		case b["type"].Str == "tool_reference":
			loaded[b["tool_name"].Str], texts = true, append(texts, b["tool_name"].Str)
		case b["type"].Str == "tool_addition":
			tool := members(b["tool"])
			if inline := members(tool["definition"]); inline != nil {
				tool = inline
				a.parseTool(r, tool)
			}
			loaded[tool["name"].Str] = true
		case b["type"].Str == "tool_removal":
			loaded[b["tool"].Get("name").Str] = false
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

// unwrap puts the blocks of a system note, or of a document that is made of blocks, in its place.
func (anthropic) unwrap(content []object) []object {
	list := make([]object, 0, len(content))
	for _, b := range content {
		if b["type"].Str == "mid_conv_system" {
			list = append(list, blocks(b["content"])...)
		} else if source := members(b["source"]); source["type"].Str == "content" {
			list = append(list, blocks(source["content"])...)
		} else {
			list = append(list, b)
		}
	}
	return list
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
