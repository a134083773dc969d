package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// responses is OpenAI's Responses API. This file has its requests.
type responses struct{}

const responsesPath = "/v1/responses"

func (responses) Name() string                        { return Responses }
func (responses) Path(string, bool) string            { return responsesPath }
func (responses) Locate(base, path string) string     { return openAI{}.Locate(base, path) }
func (responses) Authorize(h http.Header, key string) { openAI{}.Authorize(h, key) }

func (responses) Endpoint(path string) Endpoint {
	switch path {
	case responsesPath, responsesPath + "/compact":
		return Generate
	case responsesPath + "/input_tokens":
		return Count
	}
	return Unknown
}

func (p responses) parseRequest(path string, d *document) (*Request, error) {
	o, r := d.object, parseCommon(d.object)
	path, _, _ = strings.Cut(path, "?")
	r.MaxTokens, r.StreamUsage, r.Compact = count(o["max_output_tokens"]), r.Stream, strings.HasSuffix(path, "/compact")
	r.wantsJSON(members(members(o["text"])["format"]))
	d.readTools(r, o["tools"], func(r *Request, list gjson.Result) { p.parseTools(r, list, "", false) })
	switch input := o["input"]; {
	case input.Type == gjson.String:
		r.Messages = []Message{{Role: "user", Text: input.Str}}
	case input.IsArray():
		d.readList(r, input, func(e *entry, o object) { p.parseItem(&e.Request, o) })
	case !present(o["previous_response_id"]) && !present(o["conversation"]) && !present(o["prompt"]):
		return nil, errors.New("the request has no input")
	}
	r.joinReplies()
	r.liftSystem(o["instructions"].Str)
	// A response in the background is billed out of our sight, and a stored prompt brings tools of its own.
	if o["background"].Bool() {
		r.provides("background")
	}
	if present(o["prompt"]) {
		r.provides("stored prompt")
	}
	r.noteSearching(o)
	return r, nil
}

// parseTools adds the tools of a list, and gives their names, sorted. A type that we do not know is taken to be the provider's.
func (p responses) parseTools(r *Request, list gjson.Result, namespace string, loaded bool) (names []string) {
	for _, v := range list.Array() {
		t := members(v)
		tool := Tool{
			Name: flatten(namespace, t["name"].Str), Description: t["description"].Str, Schema: raw(t["parameters"]),
			Namespace: namespace, Deferred: t["defer_loading"].Bool() && !loaded,
		}
		switch kind := t["type"].Str; {
		case kind == "function":
		case kind == "custom":
			tool.Kind, tool.Schema = kind, raw(t["format"])
		case kind == "namespace" && namespace == "" && tool.Name != "":
			first := len(r.Tools)
			names = append(names, p.parseTools(r, t["tools"], tool.Name, loaded)...)
			if first < len(r.Tools) {
				// Codex lists what a search has found in no fixed order.
				slices.SortStableFunc(r.Tools[first:], func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
				r.Tools[first].Description = joinText(tool.Description, r.Tools[first].Description)
				continue
			}
			tool.Kind = kind
		case runsAtClient(kind, t):
			tool.Kind, tool.Name = kind, kind
		default:
			r.provides(cmp.Or(kind, "a tool without a type"))
			continue
		}
		r.Tools, names = append(r.Tools, tool), append(names, tool.Name)
	}
	slices.Sort(names)
	return names
}

// runsAtClient reports whether one of the API's own tools gives the model no reach beyond the agent. Tool search
// looks only through the request's tools, wherever it runs.
func runsAtClient(kind string, t object) bool {
	switch kind {
	case "tool_search", "local_shell", "apply_patch", "computer", "computer_use_preview":
		return true
	case "shell":
		return cmp.Or(members(t["environment"])["type"].Str, "local") == "local"
	}
	return false
}

// flatten names a tool in a namespace. The API puts a tool that has none in "functions".
func flatten(namespace, name string) string {
	switch {
	case namespace == "" || namespace == "functions":
		return name
	case strings.HasSuffix(namespace, "__") || strings.HasPrefix(name, "__"):
		return namespace + name
	}
	return namespace + "__" + name
}

func (p responses) parseItem(r *Request, o object) {
	m := Message{Role: "assistant"}
	switch kind := o["type"].Str; {
	case kind == "additional_tools":
		p.parseTools(r, o["tools"], "", false)
		return
	case kind == "compaction_trigger":
		r.Compact = true
		return
	case kind == "reasoning" || kind == "item_reference":
	case kind == "tool_search_output":
		names := p.parseTools(r, o["tools"], "", true)
		if o["execution"].Str != "server" { // else it lies within one reply
			m = Message{Role: "user", Results: []ToolResult{{CallID: o["call_id"].Str, Text: strings.Join(names, "\n")}}}
		}
	case strings.HasSuffix(kind, "_call"):
		id, name, input := p.parseCall(o)
		m.Calls = []ToolCall{{id, name, arguments([]byte(input))}}
	case strings.HasSuffix(kind, "_call_output"):
		result := ToolResult{cmp.Or(o["call_id"].Str, o["id"].Str), p.parseContent(r, o["output"]), o["status"].Str == "failed"}
		m = Message{Role: "user", Results: []ToolResult{result}}
	default:
		// A message, or what stands for one: another agent's, or the summary that a compaction left.
		m = Message{Role: cmp.Or(o["role"].Str, "user"), Text: joinText(p.parseContent(r, o["content"]), o["encrypted_content"].Str)}
		if m.Role == "developer" {
			m.Role = "system"
		}
	}
	r.Messages = append(r.Messages, m)
}

func (responses) parseContent(r *Request, content gjson.Result) string {
	var texts []string
	for _, b := range blocks(content) {
		r.noteURLs(b)
		texts = append(texts, b["text"].Str, b["refusal"].Str, b["encrypted_content"].Str, b["stdout"].Str, b["stderr"].Str, b["outcome"].Raw)
	}
	return joinText(texts...)
}

// parseCall reads any item whose type ends in _call.
func (responses) parseCall(o object) (id, name, input string) {
	kind := o["type"].Str
	id = cmp.Or(o["call_id"].Str, o["id"].Str)
	name = flatten(o["namespace"].Str, cmp.Or(o["name"].Str, strings.TrimSuffix(kind, "_call")))
	if kind == "custom_tool_call" {
		return id, name, string(encode(o["input"].Str))
	}
	return id, name, cmp.Or(o["arguments"].String(), o["action"].Raw, o["operation"].Raw)
}

// EncodeRequest has the provider store nothing: the conversation is always sent whole.
func (p responses) EncodeRequest(r *Request) []byte {
	input, tools := []any{}, []doc{}
	for _, m := range r.Messages {
		for _, res := range m.Results {
			input = append(input, doc{"type": "function_call_output", "call_id": res.CallID, "output": res.Text})
		}
		if m.Native != nil {
			for _, item := range gjson.ParseBytes(m.Native).Array() {
				input = append(input, raw(item))
			}
			continue
		}
		if m.Text != "" || len(m.Results)+len(m.Calls) == 0 {
			input = append(input, doc{"type": "message", "role": m.Role, "content": m.Text})
		}
		for _, c := range m.Calls {
			input = append(input, p.call(Tool{}, c))
		}
	}
	body := r.common("input", input)
	body["store"] = false
	if r.System != "" {
		body["instructions"] = r.System
	}
	if r.MaxTokens > 0 {
		body["max_output_tokens"] = r.MaxTokens
	}
	for _, t := range r.Tools {
		tools = append(tools, doc{"type": "function", "name": t.Name, "description": t.Description, "parameters": t.Schema, "strict": false})
		body["tools"] = tools
	}
	return encode(body)
}

// call writes a call as the type of item that its tool takes.
func (responses) call(t Tool, c ToolCall) doc {
	input := arguments(c.Input)
	item := doc{"type": t.Kind + "_call", "call_id": c.ID}
	switch t.Kind {
	case "tool_search":
		item["execution"], item["arguments"] = "client", input
		return item
	case "apply_patch":
		item["operation"] = input
		return item
	case "", "namespace":
		item["type"], item["arguments"] = "function_call", string(input)
	case "custom":
		text := string(input)
		_ = json.Unmarshal(input, &text) // anything but a string goes as it is written
		item["type"], item["input"] = "custom_tool_call", text
	default:
		item["action"] = input
		return item
	}
	item["name"] = c.Name
	if prefix := flatten(t.Namespace, ""); prefix != "" {
		item["namespace"], item["name"] = t.Namespace, t.BareName()
	}
	return item
}
