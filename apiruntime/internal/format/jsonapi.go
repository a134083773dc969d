package format

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// jsonapi is JSON:API 1.1. A resource's name is its type.
type jsonapi struct{}

func top(pairs ...any) *value.Object {
	return value.Of(append([]any{"jsonapi", value.Of("version", "1.1")}, pairs...)...)
}

func identifier(r *definition.Resource, id any) *value.Object {
	return value.Of("type", r.Name, "id", value.Text(id))
}

func (jsonapi) resource(d Document, row Row) any {
	r, attributes, relationships := d.Resource, value.Of(), value.Of()
	d.shown(func(i int, p *definition.Property) {
		if p != r.ID {
			attributes.Set(p.Name, row[i])
		}
	}, func(_ int, relation *definition.Relation) {
		linkage := []any{}
		for _, id := range row.Related(r, relation) {
			linkage = append(linkage, identifier(relation.Target, id))
		}
		if relationships.Set(relation.Name, value.Of("data", linkage)); !relation.Many() {
			relationships.Set(relation.Name, value.Of("data", append(linkage, nil)[0]))
		}
	})
	resource := identifier(r, row.ID(r)).Set("attributes", attributes)
	if relationships.Keys() != nil {
		resource.Set("relationships", relationships)
	}
	if self := Path(d.Base, r, row.ID(r)); self != "" {
		resource.Set("links", value.Of("self", self))
	}
	return resource
}

// include adds each related resource once, unless it is among the primary ones.
func (f jsonapi) include(document *value.Object, d Document, primary []Row) any {
	if d.Included == nil {
		return document
	}
	included, seen := []any{}, map[[2]any]bool{}
	for _, row := range primary {
		seen[[2]any{d.Resource, row.ID(d.Resource)}] = true
	}
	for _, group := range d.Included {
		for _, row := range group.Rows {
			if key := [2]any{group.Resource, row.ID(group.Resource)}; !seen[key] {
				seen[key], included = true, append(included, f.resource(Document{Resource: group.Resource, Base: d.Base, Whole: true}, row))
			}
		}
	}
	return document.Set("included", included)
}

func (f jsonapi) Item(d Document, row Row) any {
	return f.include(top("data", f.resource(d, row)), d, []Row{row})
}

func (f jsonapi) List(d Document, p Page) any {
	first, last, prev, next := p.links()
	return f.include(top("data", p.items(func(row Row) any { return f.resource(d, row) }), "meta", value.Of("total", value.Int(p.Total)),
		"links", value.Of("self", p.Link(p.Number), "first", first, "last", last, "prev", prev, "next", next)), d, p.Rows)
}

func (jsonapi) Result(v any) any { return top("meta", value.Of("result", v)) }

const attributesAt = "/data/attributes"

// Pointer turns one into the input into one into a JSON:API body.
func Pointer(body *value.Object, field string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(field, "/"), "/")
	switch data := body.Object("data"); {
	case data.Object("relationships").Get(name) != nil && data.Object("attributes").Get(name) == nil:
		return "/data/relationships" + field
	case data.Object("attributes") == nil:
		return "/data"
	}
	return attributesAt + field
}

func (jsonapi) Error(_ *definition.Settings, f *fault.Fault) any {
	e := value.Of("status", strconv.Itoa(f.Status), "code", f.Code, "title", http.StatusText(f.Status), "detail", f.Message,
		"meta", setAny(value.Of("hint", f.Hint), "definition", f.Definition))
	if source := setAny(value.Of(), "pointer", f.Field, map[bool]string{false: "parameter", true: "header"}[f.Header], f.Parameter); source.Keys() != nil {
		e.Set("source", source)
	}
	return top("errors", []any{e})
}

func (jsonapi) Entry(api *definition.API, base string) any {
	return top("meta", value.Of("title", api.Title, "resources", lists(api, base)), "links", value.Of("self", base+"/", "describedby", base+definition.OpenAPIPath))
}

func (jsonapi) Input(op *definition.Operation, body *value.Object, id any) (*value.Object, *fault.Fault) {
	r, data := op.Of, body.Object("data")
	kind, typed := data.Get("type").(string)
	given, identified := data.Lookup("id")
	malformed := func(key, want string) *fault.Fault {
		return fault.BadBody.New("%s must be %s", key, want).Mend(`send {"data": {"type": %q, "attributes": {}}}`, r.Name).See("formats")
	}
	for _, key := range []string{"attributes", "relationships"} {
		if _, ok := data.Lookup(key); ok && data.Object(key) == nil {
			return nil, malformed("data."+key, "an object")
		}
	}
	switch _, text := given.(string); {
	case data == nil:
		return nil, malformed("data", "an object")
	case !typed:
		return nil, malformed("data.type", "a string")
	case op.Name == definition.Update && !text:
		return nil, malformed("data.id", "a string")
	case kind != r.Name:
		return nil, fault.WrongIdentity.New("data.type must be %s", r.Name).In("/data/type")
	case op.Name == definition.Update && given != value.Text(id):
		return nil, fault.WrongIdentity.New("data.id must be that of the path").In("/data/id")
	}
	input := value.Of()
	if identified && op.Name == definition.Create {
		m := definition.Find(op.Input, r.ID.Name)
		if m == nil {
			return nil, fault.ClientID.New("a client cannot choose the id").In("/data/id")
		}
		input.Set(m.Name, m.FromText(value.Text(given)))
	}
	for name, v := range data.Object("attributes").All() {
		input.Set(name, v)
	}
	for name := range data.Object("relationships").All() {
		m := definition.Find(op.Input, name)
		linkage, linked := data.Object("relationships").Object(name).Lookup("data")
		switch one, _ := linkage.(*value.Object); {
		case m != nil && m.Relation == nil:
			return nil, fault.BadInput.New("%s is no relationship", name).Mend("send it under attributes").At(m.At).In(value.Step("/data/relationships", name))
		case m == nil, linked && linkage == nil:
			input.Set(name, linkage)
		case one.Text("type") != m.Relation.Target.Name || one.Text("id") == "":
			return nil, fault.BadInput.New("%s must have data with the type %s and an id", name, m.Relation.Target.Name).At(m.At).In(value.Step("/data/relationships", name))
		default:
			input.Set(name, m.FromText(one.Text("id")))
		}
	}
	return input, nil
}

func identifierSchema(r *definition.Resource) *value.Object {
	return object(value.Of("type", value.Of("type", "string", "enum", []any{r.Name}), "id", typed("string")), "type", "id")
}

func linkageSchema(relation *definition.Relation) any {
	return object(value.Of("data", relationSchema(relation, identifierSchema(relation.Target))), "data")
}

func resourceSchema(r *definition.Resource) any {
	attributes, relationships := value.Of(), value.Of()
	Document{Resource: r, Whole: true}.shown(func(_ int, p *definition.Property) {
		if p != r.ID {
			attributes.Set(p.Name, propertySchema(p))
		}
	}, func(_ int, relation *definition.Relation) { relationships.Set(relation.Name, linkageSchema(relation)) })
	s := identifierSchema(r)
	s.Object("properties").Set("attributes", object(attributes)).Set("relationships", object(relationships)).Set("links", typed("object"))
	return s
}

func (jsonapi) ItemSchema(r *definition.Resource) any {
	return object(value.Of("data", resourceSchema(r), "included", array(typed("object"))), "data")
}

func (jsonapi) ListSchema(_ *definition.Settings, r *definition.Resource) any {
	return object(value.Of("data", array(resourceSchema(r)), "included", array(typed("object")), "meta", object(value.Of("total", typed("integer"))), "links", typed("object")), "data")
}

func (jsonapi) InputSchema(op *definition.Operation, strict bool) any {
	var rules []*definition.Rule
	data, relationships := identifierSchema(op.Of), value.Of()
	for _, m := range op.Input {
		if m.Relation != nil {
			relationships.Set(m.Name, linkageSchema(m.Relation))
		} else if op.Of.ID == nil || m.Name != op.Of.ID.Name {
			rules = append(rules, &m.Rule)
		}
	}
	attributes := definition.ObjectSchema(rules, strict, op.Name == definition.Update)
	members := value.Of("type", data.Object("properties").Get("type"), "attributes", attributes, "relationships", object(relationships))
	required := []any{"type"}
	if op.Name == definition.Update {
		required = append(required, "id")
	}
	if op.Name == definition.Update || op.Of.ID != nil && definition.Find(op.Input, op.Of.ID.Name) != nil {
		members.Set("id", typed("string"))
	}
	if attributes.Get("required") != nil {
		required = append(required, "attributes")
	}
	return object(value.Of("data", object(members, required...)), "data")
}

func (jsonapi) ErrorSchema(*definition.Settings) any {
	text := typed("string")
	return object(value.Of("errors", array(object(value.Of("status", text, "code", text, "title", text, "detail", text, "source", typed("object"))))), "errors")
}
