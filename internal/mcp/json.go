package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
)

type object = map[string]any

// encode takes only values that JSON can hold.
func encode(v any) json.RawMessage {
	var b bytes.Buffer
	if err := plainjson.NewEncoder(&b, "").Encode(v); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(b.Bytes())
}

// with sets a key, below any others, in a JSON object. Other values keep their bytes.
func with(raw json.RawMessage, value any, keys ...string) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil || fields == nil {
		fields = map[string]json.RawMessage{}
	}
	if len(keys) > 1 {
		value = with(fields[keys[0]], value, keys[1:]...)
	}
	fields[keys[0]] = encode(value)
	return encode(fields)
}

// redactJSON redacts each string in valid JSON, however it is escaped, and leaves all other bytes alone.
func redactJSON(raw json.RawMessage, redact func(string) string) json.RawMessage {
	var out []byte
	done := 0
	for i := 0; i < len(raw); i++ {
		if raw[i] != '"' {
			continue
		}
		start := i
		for i++; raw[i] != '"'; i++ {
			if raw[i] == '\\' {
				i++
			}
		}
		var text string
		_ = json.Unmarshal(raw[start:i+1], &text) // it is valid
		if clean := redact(text); clean != text {
			out, done = append(append(out, raw[done:start]...), encode(clean)...), i+1
		}
	}
	if out == nil {
		return raw
	}
	return append(out, raw[done:]...)
}

// redactError returns an error that holds nothing but the redacted message and hints.
func redactError(err error, redact func(string) string) error {
	clean := errors.New(redact(err.Error()))
	for _, h := range hint.Of(err) {
		clean = hint.With(clean, "%s", redact(h))
	}
	return clean
}

// excerpt quotes the start of a server's text. It redacts first, since a secret that is cut or quoted is not found.
func excerpt(text []byte, redact func(string) string) string {
	const most = 120
	s := strings.TrimSpace(redact(string(text[:min(len(text), 64<<10)])))
	if len(s) > most {
		s = strings.ToValidUTF8(s[:most], "") + "..."
	}
	return fmt.Sprintf("%q", s)
}

// decode reads one message, with nothing after it.
func decode(data []byte) (jsonrpc.Message, error) {
	if !json.Valid(data) {
		return nil, errors.New("not JSON")
	}
	return jsonrpc.DecodeMessage(data)
}
