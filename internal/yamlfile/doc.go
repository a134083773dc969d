// Package yamlfile reads the YAML files that users write into Go types, strictly, and describes those types as JSON
// Schema. Every error names its file and line.
//
// Fields are named by their json tags. Three more tags are read:
//
//	doc:"..."      describes the field in the schema
//	enum:"a,b"     lists the values that a string may have
//	scalar:"also"  lets a plain value stand for the whole struct, and fill this field; with "only" it has no key
//
// One item may stand where a list is expected, and null leaves a field as it is.
package yamlfile

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/textfile"
)

// A Doc remembers where each value of a file stood. A path is keys and indexes joined by dots, as in arms.guide.env.
// A nil Doc stands for a value that no file holds.
type Doc struct {
	File  string
	lines map[string]int
	keys  map[string][]string
}

// An Expander rewrites the text of a scalar before it is stored in a value of the given type.
type Expander func(text string, into reflect.Type) (string, error)

// ErrSkip is returned by an Expander to leave a value as it is.
var ErrSkip = errors.New("skipped")

// Read decodes a file into the struct that v points to. expand may be nil.
func Read(file string, v any, expand Expander) (*Doc, error) {
	text, err := textfile.Read(file, maxBytes)
	if err != nil {
		return nil, err
	}
	return decodeText(file, text, v, expand)
}

// Parse is Read for bytes in hand. Errors call them by the name.
func Parse(name string, data []byte, v any, expand Expander) (*Doc, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxBytes>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return decodeText(name, text, v, expand)
}

func decodeText(file string, text []byte, v any, expand Expander) (*Doc, error) {
	tokens := lexer.Tokenize(string(text))
	if tokens.InvalidToken() == nil {
		if line, err := screen(tokens); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, line, err)
		}
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, syntaxError(file, string(text), err)
	}
	doc := &Doc{File: file, lines: map[string]int{}, keys: map[string][]string{}}
	var bodies []ast.Node
	for _, d := range parsed.Docs {
		if d.Body != nil && d.Body.Type() != ast.DirectiveType {
			bodies = append(bodies, d.Body)
		}
	}
	switch len(bodies) {
	case 0:
		return doc, nil
	case 1:
		d := &decoder{Doc: doc, expand: expand, anchors: map[string]ast.Node{}}
		ast.Walk(d, bodies[0])
		if _, isMap := bodies[0].(ast.MapNode); isMap && isVersioned(reflect.TypeOf(v)) {
			if err := d.format(bodies[0]); err != nil {
				return doc, err
			}
		}
		return doc, d.decode(bodies[0], reflect.ValueOf(v).Elem(), "")
	}
	return nil, fmt.Errorf("%s:%d: %w", file, lineOf(bodies[1]), errSecondDocument)
}

func syntaxError(file, text string, err error) error {
	var syntax yaml.Error
	if !errors.As(err, &syntax) || syntax.GetToken() == nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	number, lines := syntax.GetToken().Position.Line, strings.Split(text, "\n")
	err = fmt.Errorf("%s:%d: %s", file, number, syntax.GetMessage())
	line := lines[max(0, min(number, len(lines))-1)]
	switch {
	case strings.Contains(syntax.GetMessage(), "already defined"):
		return hint.With(err, "keep one of the two")
	case strings.Contains(line, "\u00a0"):
		return hint.With(err, "the line has a no-break space, as text copied from a web page may: type a plain one")
	case strings.HasPrefix(line, "```"):
		return hint.With(err, "remove the lines of Markdown's fence")
	case strings.Contains(line[:len(line)-len(strings.TrimLeft(line, " \t"))], "\t"):
		return hint.With(err, "indent with spaces: YAML does not allow tabs")
	}
	return hint.With(err, `check the indentation, and put quotes around a value that holds ": ", " #", or ${...} inside braces`)
}

// Keys returns the keys of the mapping at path, in the file's order.
func (d *Doc) Keys(path string) []string { return d.keys[path] }

// Has reports whether the file has a value at path.
func (d *Doc) Has(path string) bool { return d != nil && d.lines[path] > 0 }

// Errorf returns an error that points to the value at path, or to the nearest one above it.
func (d *Doc) Errorf(path, format string, args ...any) error {
	if d == nil {
		return fmt.Errorf(format, args...)
	}
	place := d.File
	for at := path; at != ""; at = at[:max(0, strings.LastIndex(at, "."))] {
		if d.Has(at) {
			place = fmt.Sprintf("%s:%d", d.File, d.lines[at])
			break
		}
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

// A field is a struct's field as a file sees it.
type field struct {
	reflect.StructField
	key      string
	optional bool
}

func fieldsOf(t reflect.Type) (keyed []field, scalar *field) {
	for _, f := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if !f.IsExported() || key == "-" || f.Anonymous && key == "" {
			continue
		}
		if key == "" {
			key = f.Name
		}
		found := field{f, key, strings.Contains(options, "omit")}
		if f.Tag.Get("scalar") != "" {
			scalar = &found
		}
		if f.Tag.Get("scalar") != "only" {
			keyed = append(keyed, found)
		}
	}
	return keyed, scalar
}

// KeysOf returns the keys of a struct, and those among them that are not optional.
func KeysOf(v any) (keys, required []string) {
	fields, _ := fieldsOf(reflect.TypeOf(v))
	for _, f := range fields {
		if keys = append(keys, f.key); !f.optional {
			required = append(required, f.key)
		}
	}
	return keys, required
}

func (f field) enum() []string {
	return strings.FieldsFunc(f.Tag.Get("enum"), func(r rune) bool { return r == ',' })
}
