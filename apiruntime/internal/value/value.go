// Package value is JSON whose objects keep their order. A value is nil, a bool, a json.Number, a string, a []any or an *Object.
package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// MaxDepth bounds the nesting of a value.
const MaxDepth = 64

// ErrTooDeep is the error for one that passes that, or that holds itself.
var ErrTooDeep = fmt.Errorf("it is nested more than %d deep", MaxDepth)

// An Object is a JSON object. A nil one is empty.
type Object struct {
	keys   []string
	values map[string]any
}

// Of makes an object of keys and values in turn.
func Of(pairs ...any) *Object {
	o := &Object{values: map[string]any{}}
	for pair := range slices.Chunk(pairs, 2) {
		o.Set(pair[0].(string), pair[1])
	}
	return o
}

// Set adds or replaces a member, and returns the object.
func (o *Object) Set(key string, v any) *Object {
	if _, ok := o.values[key]; !ok {
		o.keys = append(o.keys, key)
	}
	o.values[key] = v
	return o
}

// Lookup returns a member, and whether it is there.
func (o *Object) Lookup(key string) (any, bool) {
	if o == nil {
		return nil, false
	}
	v, ok := o.values[key]
	return v, ok
}

// Get returns a member, or nil.
func (o *Object) Get(key string) any {
	v, _ := o.Lookup(key)
	return v
}

// Object returns a member that is an object, or nil.
func (o *Object) Object(key string) *Object {
	v, _ := o.Get(key).(*Object)
	return v
}

// Text returns a member that is a string, or "".
func (o *Object) Text(key string) string {
	v, _ := o.Get(key).(string)
	return v
}

// Keys lists the members' names in order.
func (o *Object) Keys() []string {
	if o == nil {
		return nil
	}
	return o.keys
}

// All yields the members in order.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, key := range o.Keys() {
			if !yield(key, o.values[key]) {
				return
			}
		}
	}
}

// MarshalJSON implements [json.Marshaler].
func (o *Object) MarshalJSON() ([]byte, error) { return Append(nil, o), nil }

// Int returns a number.
func Int[T int | int64](n T) json.Number { return json.Number(strconv.FormatInt(int64(n), 10)) }

// Append writes a value. It also takes JSON that is written already, and any plain data.
func Append(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "null"...)
	case json.RawMessage:
		if v == nil {
			return append(b, "null"...)
		}
		return append(b, v...)
	case json.Number:
		return append(b, v...)
	case string:
		if !strings.ContainsFunc(v, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
			return append(append(append(b, '"'), v...), '"')
		}
	case []any:
		b = append(b, '[')
		for i, item := range v {
			b = Append(comma(b, i), item)
		}
		return append(b, ']')
	case *Object:
		b = append(b, '{')
		for i, key := range v.Keys() {
			b = Append(append(Append(comma(b, i), key), ':'), v.values[key])
		}
		return append(b, '}')
	}
	out := bytes.NewBuffer(b)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // plain data
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

func comma(b []byte, i int) []byte {
	if i > 0 {
		return append(b, ',')
	}
	return b
}

// Text returns a string as it is, null as "", and any other value as JSON.
func Text(v any) string {
	if text, ok := v.(string); ok || v == nil {
		return text
	}
	return string(Append(nil, v))
}

// Kind names a value's type, for a message.
func Kind(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case json.Number:
		return "a number"
	case string:
		return "a string"
	case []any:
		return "an array"
	case *Object:
		return "an object"
	}
	return "a function"
}

// Step extends a JSON Pointer.
func Step(pointer string, key any) string {
	return pointer + "/" + strings.ReplaceAll(strings.ReplaceAll(fmt.Sprint(key), "~", "~0"), "/", "~1")
}

// Parse reads one value. An error says on which line it stopped.
func Parse(data []byte) (any, error) {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	v, err := parse(d, 0)
	if errors.Is(err, io.EOF) {
		err = errors.New("it ends too soon")
	} else if _, rest := d.Token(); err == nil && !errors.Is(rest, io.EOF) {
		err = errors.New("something follows the value")
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:d.InputOffset()], []byte("\n")), err)
	}
	return v, nil
}

func parse(d *json.Decoder, depth int) (any, error) {
	token, err := d.Token()
	open, nested := token.(json.Delim)
	if !nested {
		return token, err
	} else if depth == MaxDepth {
		return nil, ErrTooDeep
	}
	list, object := []any{}, Of()
	for d.More() {
		var key json.Token
		if open == '{' {
			if key, err = d.Token(); err != nil {
				return nil, err
			}
		}
		v, err := parse(d, depth+1)
		name, keyed := key.(string)
		switch _, twice := object.Lookup(name); {
		case err != nil:
			return nil, err
		case twice:
			return nil, fmt.Errorf("the key %q is given twice", name)
		case keyed:
			object.Set(name, v)
		default:
			list = append(list, v)
		}
	}
	if _, err = d.Token(); open == '{' {
		return object, err
	}
	return list, err
}

// Must reads JSON that is known to be sound. Where it is too deep, it stays text.
func Must(raw json.RawMessage) any {
	if raw == nil {
		return nil
	}
	v, err := Parse(raw)
	if err != nil {
		return string(raw)
	}
	return v
}
