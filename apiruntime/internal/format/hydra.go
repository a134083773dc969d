package format

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// hydra is JSON-LD in the Hydra vocabulary.
type hydra struct{ plain }

// HydraVocabulary is its namespace.
const HydraVocabulary = "http://www.w3.org/ns/hydra/core#"

// entryContext names the context of the entry point. No resource can have that name.
const entryContext = "_entry"

// iri names a row, even if it cannot be read by itself.
func iri(base string, r *definition.Resource, id any) string {
	return cmp.Or(Path(base, r, id), base+r.Path+"#"+url.PathEscape(value.Text(id)))
}

func (hydra) node(d Document, row Row, node *value.Object) *value.Object {
	r := d.Resource
	if r.ID != nil {
		node.Set("@id", iri(d.Base, r, row.ID(r)))
	}
	node.Set("@type", r.Name)
	d.shown(func(i int, p *definition.Property) { node.Set(p.Name, row[i]) }, func(i int, relation *definition.Relation) {
		links := []any{}
		for _, v := range each(relation, value.Must(row[i])) {
			var link any = iri(d.Base, relation.Target, idOf(relation, v))
			if embedded, ok := v.(*value.Object); ok {
				link = embedded.Set("@id", link).Set("@type", relation.Target.Name)
			}
			links = append(links, link)
		}
		if node.Set(relation.Name, links); !relation.Many() {
			node.Set(relation.Name, append(links, nil)[0])
		}
	})
	return node
}

func withContext(base, name string) *value.Object {
	return value.Of("@context", base+definition.ContextsPath+name)
}

func (f hydra) Item(d Document, row Row) any {
	return f.node(d, row, withContext(d.Base, d.Resource.Name))
}

func (f hydra) List(d Document, p Page) any {
	first, last, prev, next := p.links()
	view := value.Of("@id", p.Link(p.Number), "@type", "hydra:PartialCollectionView", "hydra:first", first, "hydra:last", last)
	if prev != nil {
		view.Set("hydra:previous", prev)
	}
	if next != nil {
		view.Set("hydra:next", next)
	}
	collection, _, _ := strings.Cut(p.Link(1), "?")
	return withContext(d.Base, d.Resource.Name).Set("@id", collection).Set("@type", "hydra:Collection").Set("hydra:totalItems", value.Int(p.Total)).
		Set("hydra:member", p.items(func(row Row) any { return f.node(d, row, value.Of()) })).Set("hydra:view", view)
}

func (hydra) Error(_ *definition.Settings, f *fault.Fault) any {
	e := value.Of("@context", value.Of("hydra", HydraVocabulary), "@type", "hydra:Error", "hydra:statusCode", value.Int(f.Status),
		"hydra:title", http.StatusText(f.Status), "hydra:description", f.Message, "code", f.Code, "hint", f.Hint)
	return setAny(e, "definition", f.Definition, "field", f.Field, "parameter", f.Parameter)
}

// setAny sets those of some keys whose texts are not empty.
func setAny(o *value.Object, pairs ...string) *value.Object {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			o.Set(pairs[i], pairs[i+1])
		}
	}
	return o
}

func (hydra) Entry(api *definition.API, base string) any {
	entry := withContext(base, entryContext).Set("@id", base+"/").Set("@type", "Entrypoint")
	for name, path := range lists(api, base).All() {
		entry.Set(name, path)
	}
	return entry
}

// Input takes an IRI for a relation too, and passes over keywords.
func (hydra) Input(op *definition.Operation, body *value.Object, _ any) (*value.Object, *fault.Fault) {
	input := value.Of()
	for key, v := range body.All() {
		text, _ := v.(string)
		if m := definition.Find(op.Input, key); m != nil && m.Relation != nil {
			if id, err := url.PathUnescape(path.Base(text)); err == nil && strings.HasSuffix(text, iri("", m.Relation.Target, id)) {
				v = m.FromText(id)
			}
		}
		if !strings.HasPrefix(key, "@") {
			input.Set(key, v)
		}
	}
	return input, nil
}

func (hydra) ItemSchema(r *definition.Resource) any {
	return rowSchema(r, func(*definition.Resource) *value.Object { return typed("string").Set("format", "iri-reference") },
		func() *value.Object { return value.Of("@id", typed("string"), "@type", typed("string")) })
}

func (f hydra) ListSchema(_ *definition.Settings, r *definition.Resource) any {
	return object(value.Of("hydra:totalItems", typed("integer"), "hydra:member", array(f.ItemSchema(r)), "hydra:view", typed("object")), "hydra:totalItems", "hydra:member")
}

func (hydra) ErrorSchema(*definition.Settings) any {
	text := typed("string")
	return object(value.Of("hydra:statusCode", typed("integer"), "hydra:title", text, "hydra:description", text, "code", text, "hint", text))
}

// Context returns the JSON-LD context of a name, or nil.
func Context(api *definition.API, base, name string) any {
	terms := value.Of("@version", 1.1, "@vocab", base+definition.HydraPath+"#", "hydra", HydraVocabulary)
	links := []string{"hydra:first", "hydra:last", "hydra:previous", "hydra:next"}
	r := definition.Find(api.Sound(), name)
	switch {
	case name == entryContext:
		links = lists(api, base).Keys()
	case r == nil:
		return nil
	default:
		links = append(links, definition.Names(r.Relations)...)
		for _, p := range r.Properties {
			if kind := map[string]string{definition.Date: "date", definition.Datetime: "dateTime"}[p.Type]; kind != "" {
				terms.Set(p.Name, value.Of("@type", "http://www.w3.org/2001/XMLSchema#"+kind))
			} else if p.Type == definition.Object || p.Type == definition.Array {
				terms.Set(p.Name, value.Of("@type", "@json"))
			}
		}
	}
	for _, link := range links {
		terms.Set(link, value.Of("@type", "@id"))
	}
	return value.Of("@context", terms)
}

// Documentation returns Hydra's description of the classes.
func Documentation(api *definition.API, base string) any {
	self, classes := base+definition.HydraPath, []any{}
	for _, r := range api.Sound() {
		properties, operations := []any{}, []any{}
		for _, name := range append(definition.Names(r.Properties), definition.Names(r.Relations)...) {
			properties = append(properties, value.Of("@type", "hydra:SupportedProperty", "hydra:title", name, "hydra:property", value.Of("@id", self+"#"+url.PathEscape(name))))
		}
		for _, op := range r.Operations {
			if op.OnItem() && !op.Custom() {
				operations = append(operations, value.Of("@type", "hydra:Operation", "hydra:title", op.Name, "hydra:method", op.Method))
			}
		}
		classes = append(classes, setAny(value.Of("@id", self+"#"+r.Name, "@type", "hydra:Class", "hydra:title", r.Name,
			"hydra:supportedProperty", properties, "hydra:supportedOperation", operations), "hydra:description", r.Description))
	}
	return value.Of("@context", value.Of("hydra", HydraVocabulary), "@id", self, "@type", "hydra:ApiDocumentation", "hydra:title", api.Title,
		"hydra:entrypoint", value.Of("@id", base+"/"), "hydra:supportedClass", classes)
}
