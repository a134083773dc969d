package format

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// plain is JSON, whose lists and errors have the shapes that the settings give.
type plain struct{}

// Item is written directly, as it is the hottest path.
func (plain) Item(d Document, row Row) any {
	b := make([]byte, 0, 256)
	member := func(name string, raw json.RawMessage) {
		b = value.Append(append(value.Append(append(b, ','), name), ':'), raw)
	}
	d.shown(func(i int, p *definition.Property) { member(p.Name, row[i]) }, func(i int, r *definition.Relation) { member(r.Name, row[i]) })
	if len(b) == 0 {
		return value.Of()
	}
	b[0] = '{'
	return json.RawMessage(append(b, '}'))
}

// fill replaces a template's variables. A member whose variable is "" is left out.
func fill(template any, variable func(name string) any) any {
	switch t := template.(type) {
	case string:
		if strings.HasPrefix(t, "$") {
			return variable(t)
		}
	case []any:
		list := make([]any, len(t))
		for i, item := range t {
			list[i] = fill(item, variable)
		}
		return list
	case *value.Object:
		filled := value.Of()
		for key, member := range t.All() {
			if v := fill(member, variable); v != "" || member == "" {
				filled.Set(key, v)
			}
		}
		return filled
	}
	return template
}

func templateSchema(template any, variables map[string]any) any {
	switch t := template.(type) {
	case string:
		return cmp.Or[any](variables[t], typed("string"))
	case []any:
		return array(value.Of())
	case *value.Object:
		members := value.Of()
		for key, member := range t.All() {
			members.Set(key, templateSchema(member, variables))
		}
		return object(members)
	}
	return value.Of("const", template)
}

func (f plain) List(d Document, p Page) any {
	return fill(d.Envelope, func(name string) any {
		switch name {
		case "$items":
			return p.items(func(row Row) any { return f.Item(d, row) })
		case "$total":
			return value.Int(p.Total)
		case "$page":
			return value.Int(p.Number)
		case "$pageSize":
			return value.Int(p.Size)
		case "$pages":
			return value.Int(p.pages())
		}
		_, _, prev, next := p.links()
		return map[string]any{"$prev": prev, "$next": next}[name]
	})
}

func (plain) Result(v any) any { return v }

func (plain) Error(s *definition.Settings, f *fault.Fault) any {
	detail := f.Message + ". Hint: " + f.Hint
	if f.Definition != "" {
		detail += ". Defined at " + f.Definition
	}
	variables := map[string]any{
		"$status": value.Int(f.Status), "$title": http.StatusText(f.Status), "$code": f.Code, "$message": f.Message, "$hint": f.Hint,
		"$detail": detail, "$definition": f.Definition, "$field": f.Field, "$parameter": f.Parameter,
	}
	// A template may leave out the hint, but the diagnosis of a broken definition must still be seen.
	if f.Status == http.StatusInternalServerError && !strings.Contains(value.Text(s.Error), "$hint") {
		variables["$message"] = detail
	}
	return fill(s.Error, func(name string) any { return variables[name] })
}

func (plain) Entry(api *definition.API, base string) any {
	return value.Of("title", api.Title, "version", api.Version, "openapi", base+definition.OpenAPIPath, "resources", lists(api, base))
}

func (plain) Input(_ *definition.Operation, body *value.Object, _ any) (*value.Object, *fault.Fault) {
	return body, nil
}

// rowSchema describes a row, given the schema of a relation's reference and any members that come with an embedded one.
func rowSchema(r *definition.Resource, reference func(*definition.Resource) *value.Object, own func() *value.Object) *value.Object {
	members, required := own(), []any{}
	Document{Resource: r, Whole: true}.shown(func(_ int, p *definition.Property) {
		if members.Set(p.Name, propertySchema(p)); !p.ItemOnly {
			required = append(required, p.Name)
		}
	}, func(_ int, relation *definition.Relation) {
		one := reference(relation.Target)
		if relation.Embed != nil {
			embedded := own()
			for _, name := range relation.Embed {
				embedded.Set(name, propertySchema(definition.Find(relation.Target.Properties, name)))
			}
			one = object(embedded)
		}
		members.Set(relation.Name, relationSchema(relation, one))
	})
	return object(members, required...)
}

func (plain) ItemSchema(r *definition.Resource) any {
	return rowSchema(r, func(t *definition.Resource) *value.Object { return typed(t.ID.Type) }, func() *value.Object { return value.Of() })
}

func (f plain) ListSchema(s *definition.Settings, r *definition.Resource) any {
	count, link := typed("integer"), typed("string", "null")
	return templateSchema(s.Envelope, map[string]any{
		"$items": array(f.ItemSchema(r)), "$total": count, "$page": count, "$pageSize": count, "$pages": count, "$next": link, "$prev": link,
	})
}

func (plain) InputSchema(op *definition.Operation, strict bool) any {
	return definition.ObjectSchema(definition.Rules(op.Input), strict, op.Name == definition.Update)
}

func (plain) ErrorSchema(s *definition.Settings) any {
	return templateSchema(s.Error, map[string]any{"$status": typed("integer")})
}
