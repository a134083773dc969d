package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// gemini is Google's generateContent API. This file has its requests.
type gemini struct{}

const (
	geminiWhole  = "generateContent"
	geminiStream = "streamGenerateContent"
	geminiCount  = "countTokens"
)

var geminiVersions = []string{"/v1beta", "/v1alpha", "/v1"}

func (gemini) Name() string { return Gemini }

func (gemini) Path(model string, stream bool) string {
	if stream {
		return "/v1beta/models/" + model + ":" + geminiStream + "?alt=sse"
	}
	return "/v1beta/models/" + model + ":" + geminiWhole
}

// split reads /VERSION/models/MODEL:METHOD. The model is one plain word, so that the path can lead nowhere else.
func (gemini) split(path string) (model, method string) {
	version, rest, _ := strings.Cut(path, "/models/")
	model, method, _ = strings.Cut(rest, ":")
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_@"
	if !slices.Contains(geminiVersions, version) || model == "" || strings.Trim(model, letters) != "" {
		return "", ""
	}
	return model, method
}

func (p gemini) Endpoint(path string) Endpoint {
	switch _, method := p.split(path); method {
	case geminiWhole, geminiStream:
		return Generate
	case geminiCount:
		return Count
	}
	return Unknown
}

// Locate keeps the agent's version, whether or not base ends in one.
func (gemini) Locate(base, path string) string {
	base = strings.TrimRight(base, "/")
	for _, version := range geminiVersions {
		base = strings.TrimSuffix(base, version)
	}
	return base + path
}

func (gemini) Authorize(h http.Header, key string) {
	if key != "" {
		h.Set("X-Goog-Api-Key", key)
	}
}

// camel respells the keys of an object, since the API takes file_data for fileData throughout.
func camel(o object) object {
	for key, value := range o {
		if !strings.Contains(key, "_") {
			continue
		}
		words := strings.Split(key, "_")
		for i, w := range words[1:] {
			words[i+1] = strings.ToUpper(w[:min(1, len(w))]) + w[min(1, len(w)):]
		}
		if delete(o, key); value.Type != gjson.Null {
			o[strings.Join(words, "")] = value
		}
	}
	return o
}

func (p gemini) parseRequest(path string, d *document) (*Request, error) {
	o := d.object
	path, rawQuery, _ := strings.Cut(path, "?")
	model, method := p.split(path)
	if inner := members(camel(o)["generateContentRequest"]); inner != nil && method == geminiCount {
		o = camel(inner)
	}
	if !o["contents"].IsArray() && !o["contents"].IsObject() {
		return nil, errors.New("the request has no list of contents")
	}
	r := &Request{Model: model, Stream: method == geminiStream, StreamUsage: method == geminiStream}
	if query, _ := url.ParseQuery(rawQuery); r.Stream && query.Get("alt") != "sse" {
		return nil, errors.New("a stream is passed only as events: add ?alt=sse")
	}
	config := camel(members(o["generationConfig"]))
	r.MaxTokens = count(config["maxOutputTokens"])
	r.Temperature = number(config["temperature"])
	if config["responseMimeType"].Str == "application/json" {
		r.ReplySchema = json.RawMessage(cmp.Or(config["responseJsonSchema"].Raw, config["responseSchema"].Raw, anyObject))
	}
	r.System = p.parseContent(r, members(o["systemInstruction"])).Text
	d.readList(r, o["contents"], func(e *entry, o object) { e.Messages = []Message{p.parseContent(&e.Request, o)} })
	r.joinReplies()
	d.readTools(r, o["tools"], func(r *Request, list gjson.Result) {
		for _, v := range list.Array() {
			p.parseTools(r, camel(members(v)))
		}
	})
	if present(o["cachedContent"]) {
		r.provides("cachedContent") // it brings tools of its own
	}
	return r, nil
}

// parseTools takes a kind of tool that we do not know to be the provider's.
func (gemini) parseTools(r *Request, o object) {
	for _, kind := range slices.Sorted(maps.Keys(o)) {
		switch {
		case kind == "functionDeclarations":
			for _, v := range o[kind].Array() {
				f := camel(members(v))
				schema := f["parametersJsonSchema"]
				if !schema.Exists() {
					schema = f["parameters"]
				}
				r.Tools = append(r.Tools, Tool{Name: f["name"].Str, Description: f["description"].Str, Schema: raw(schema)})
			}
		case kind != "computerUse" && present(o[kind]):
			r.provides(kind)
		}
	}
}

func (p gemini) parseContent(r *Request, o object) Message {
	m := Message{Role: "user"}
	if o["role"].Str == "model" {
		m.Role = "assistant"
	}
	parts := func(list gjson.Result) (parts []object) {
		for _, v := range list.Array() {
			part := camel(members(v))
			if present(part["fileData"]) {
				r.provides(fetchByURL)
			}
			if !part["thought"].Bool() || m.Role != "assistant" {
				parts = append(parts, part)
			}
		}
		return parts
	}
	list := parts(o["parts"])
	m.Text = textOf(list)
	for _, part := range list {
		if c := members(part["functionCall"]); c != nil {
			m.Calls = append(m.Calls, ToolCall{c["id"].Str, c["name"].Str, arguments(raw(c["args"]))})
		}
		if res := members(part["functionResponse"]); res != nil {
			text, failed := p.parseResult(res["response"])
			m.Results = append(m.Results, ToolResult{res["id"].Str, joinText(text, textOf(parts(res["parts"]))), failed})
		}
	}
	return m
}

// parseResult unwraps the usual shapes of a function's response, and leaves any other as JSON.
func (gemini) parseResult(v gjson.Result) (text string, failed bool) {
	o := members(v)
	delete(o, "name")
	failed = present(o["error"])
	var texts []string
	for _, key := range []string{"output", "content", "result", "error"} {
		if o[key].Type == gjson.String {
			texts = append(texts, o[key].Str)
		}
	}
	if len(texts) < len(o) {
		return v.Raw, failed
	}
	return joinText(texts...), failed
}

func (p gemini) EncodeRequest(r *Request) []byte {
	contents, config := []any{}, doc{}
	called := map[string]string{} // a response names its function
	for _, m := range r.Messages {
		parts := []doc{}
		for _, res := range m.Results {
			response := doc{"output": res.Text}
			if res.IsError {
				response = doc{"error": res.Text}
			}
			parts = append(parts, doc{"functionResponse": doc{"id": res.CallID, "name": called[res.CallID], "response": response}})
		}
		for _, c := range m.Calls {
			called[c.ID] = c.Name
		}
		switch parts = append(parts, p.parts(m.Text, m.Calls)...); {
		case m.Native != nil:
			contents = append(contents, m.Native)
		case m.Role == "assistant":
			contents = append(contents, doc{"role": "model", "parts": parts})
		default:
			contents = append(contents, doc{"role": "user", "parts": parts})
		}
	}
	body := doc{"contents": contents, "generationConfig": config}
	if r.System != "" {
		body["systemInstruction"] = doc{"parts": p.parts(r.System, nil)}
	}
	if r.MaxTokens > 0 {
		config["maxOutputTokens"] = r.MaxTokens
	}
	if r.Temperature != nil {
		config["temperature"] = *r.Temperature
	}
	var functions []doc
	for _, t := range r.Tools {
		functions = append(functions, doc{"name": t.Name, "description": t.Description, "parametersJsonSchema": t.Schema})
		body["tools"] = []doc{{"functionDeclarations": functions}}
	}
	return encode(body)
}

func (gemini) parts(text string, calls []ToolCall) []doc {
	parts := []doc{}
	if text != "" {
		parts = append(parts, doc{"text": text})
	}
	for i, c := range calls {
		part := doc{"functionCall": doc{"id": c.ID, "name": c.Name, "args": arguments(c.Input)}}
		if i == 0 {
			// A model signs the first call of each reply. This is the API's word for a call that none has signed.
			part["thoughtSignature"] = "skip_thought_signature_validator"
		}
		parts = append(parts, part)
	}
	return parts
}
