package yamlfile

import (
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/ablate/ablate/internal/version"
)

// A Schema is a JSON Schema.
type Schema map[string]any

// InputSchema describes the files that Read accepts for v's type. With variables, ${VAR} may stand for any value.
func InputSchema(title string, v any, variables bool) Schema {
	return describer{input: true, variables: variables}.root(title, v)
}

// OutputSchema describes what encoding/json writes for v's type. It admits further keys, as later versions add them.
func OutputSchema(title string, v any) Schema { return describer{}.root(title, v) }

type describer struct {
	input, variables bool
	defs             map[string]Schema // the types that hold themselves
	open             map[reflect.Type]bool
}

func (d describer) root(title string, v any) Schema {
	d.defs, d.open = map[string]Schema{}, map[reflect.Type]bool{}
	s := d.describe(reflect.TypeOf(v))
	s["$schema"], s["title"] = "https://json-schema.org/draft/2020-12/schema", title
	if len(d.defs) > 0 {
		s["$defs"] = d.defs
	}
	return s
}

func anyOf(schemas ...Schema) Schema { return Schema{"anyOf": schemas} }

func (d describer) orVariable(s Schema) Schema {
	if !d.variables {
		return s
	}
	return anyOf(s, Schema{"type": "string", "pattern": `\$\{`})
}

// nullable describes a value that may be null: in a file any, in output only what Go can leave nil.
func (d describer) nullable(t reflect.Type) Schema {
	if kind := t.Kind(); d.input || kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map {
		return anyOf(d.describe(t), Schema{"type": "null"})
	}
	return d.describe(t)
}

func (d describer) describe(t reflect.Type) Schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch zero := reflect.Zero(t); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return Schema{"type": "string"}
	case t == reflect.TypeFor[json.RawMessage]() || t.Kind() == reflect.Interface:
		return Schema{}
	case t.Kind() == reflect.String && d.input:
		return Schema{"type": []string{"string", "number", "boolean"}}
	case t.Kind() == reflect.String, t == reflect.TypeFor[[]byte]():
		return Schema{"type": "string"}
	case t.Kind() == reflect.Bool:
		return d.orVariable(Schema{"type": "boolean"})
	case zero.CanInt() || zero.CanUint():
		return d.orVariable(Schema{"type": "integer"})
	case zero.CanFloat():
		return d.orVariable(Schema{"type": "number"})
	case t.Kind() == reflect.Map:
		return Schema{"type": "object", "additionalProperties": d.nullable(t.Elem())}
	case t.Kind() == reflect.Struct:
		return d.structure(t)
	case d.input:
		return anyOf(Schema{"type": "array", "items": d.describe(t.Elem())}, d.describe(t.Elem()))
	}
	return Schema{"type": "array", "items": d.nullable(t.Elem())}
}

func (d describer) structure(t reflect.Type) Schema {
	ref := Schema{"$ref": "#/$defs/" + t.Name()}
	if d.open[t] {
		d.defs[t.Name()] = nil
		return ref
	}
	d.open[t] = true
	defer delete(d.open, t)

	fields, scalar := fieldsOf(t)
	if !d.input && scalar != nil && scalar.Tag.Get("scalar") == "only" {
		fields = append(fields, *scalar)
	}
	properties, required := map[string]Schema{}, []string{}
	for _, f := range fields {
		s := d.nullable(f.Type)
		if enum := f.enum(); len(enum) > 0 {
			s = d.orVariable(Schema{"enum": enum})
		}
		if doc := f.Tag.Get("doc"); doc != "" {
			s["description"] = doc
		}
		if properties[f.key] = s; !f.optional {
			required = append(required, f.key)
		}
	}
	if d.input && isVersioned(t) {
		properties[version.Key] = Schema{"enum": version.Readable(), "description": "The version of this file's layout. By default 1."}
	}
	s := Schema{"type": "object", "properties": properties}
	if len(required) > 0 {
		s["required"] = required
	}
	if d.input {
		s["additionalProperties"] = false
	}
	if scalar != nil && (d.input || t.Implements(reflect.TypeFor[json.Marshaler]())) {
		s = anyOf(s, d.describe(scalar.Type))
	}
	if _, recursive := d.defs[t.Name()]; recursive {
		d.defs[t.Name()] = s
		return ref
	}
	return s
}
