// Package plainjson writes JSON that leaves <, > and & as they are, for people to read and for patterns to search.
package plainjson

import (
	"bytes"
	"encoding/json"
	"io"
)

// NewEncoder returns an encoder that indents by a text, or for "" writes each value on one line.
func NewEncoder(w io.Writer, indent string) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder
}

// Line returns plain data on one line, with its end. What JSON cannot hold gives nothing.
func Line(v any) []byte { return encode(v, "") }

// Text is Line without the line's end.
func Text(v any) string { return string(bytes.TrimSpace(Line(v))) }

// Indented is Line for a whole file.
func Indented(v any) []byte { return encode(v, "  ") }

func encode(v any, indent string) []byte {
	var out bytes.Buffer
	_ = NewEncoder(&out, indent).Encode(v)
	return out.Bytes()
}
