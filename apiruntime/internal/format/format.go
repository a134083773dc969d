// Package format writes rows, errors and their schemas in each media type, and reads bodies.
package format

import (
	"encoding/json"
	"mime"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// A Format is a kind of JSON document. CSV is none, as it has only lists.
type Format interface {
	Item(Document, Row) any
	List(Document, Page) any
	// Result wraps what a custom operation returns.
	Result(v any) any
	Error(*definition.Settings, *fault.Fault) any
	Entry(api *definition.API, base string) any
	// Input finds the members in a body. id is that of the path, if it has one.
	Input(op *definition.Operation, body *value.Object, id any) (*value.Object, *fault.Fault)

	ItemSchema(*definition.Resource) any
	ListSchema(*definition.Settings, *definition.Resource) any
	InputSchema(op *definition.Operation, strict bool) any
	ErrorSchema(*definition.Settings) any
}

// ByName has all but CSV.
var ByName = map[string]Format{definition.JSON: plain{}, definition.JSONLD: hydra{}, definition.JSONAPI: jsonapi{}}

// MediaTypes has each format's.
var MediaTypes = map[string]string{
	definition.JSON: "application/json", definition.JSONLD: "application/ld+json", definition.JSONAPI: "application/vnd.api+json", definition.CSV: "text/csv",
}

// A Row has each property of a resource and then each relation.
type Row []json.RawMessage

// ID returns its identifier.
func (row Row) ID(r *definition.Resource) any {
	return value.Must(row[slices.Index(r.Properties, r.ID)])
}

// Related returns the identifiers that one of its relations leads to.
func (row Row) Related(r *definition.Resource, relation *definition.Relation) (ids []any) {
	for _, v := range each(relation, value.Must(row[len(r.Properties)+slices.Index(r.Relations, relation)])) {
		ids = append(ids, idOf(relation, v))
	}
	return ids
}

func each(relation *definition.Relation, v any) []any {
	if list, _ := v.([]any); relation.Many() || v == nil {
		return list
	}
	return []any{v}
}

func idOf(relation *definition.Relation, v any) any {
	if embedded, ok := v.(*value.Object); ok {
		return embedded.Get(relation.Target.ID.Name)
	}
	return v
}

// A Document is what some rows are written for.
type Document struct {
	*definition.Settings
	Resource *definition.Resource
	Base     string // the path under which the API is served
	Whole    bool   // with what lists usually leave out
	Included []Included
}

// Included rows are those of a relation's target.
type Included struct {
	Resource *definition.Resource
	Rows     []Row
}

// Path returns that of one of a resource's rows, or "" if no operation reads one.
func Path(base string, r *definition.Resource, id any) string {
	if read := definition.Find(r.Operations, definition.Read); read != nil {
		return base + strings.Replace(read.Route, definition.IDSegment, url.PathEscape(value.Text(id)), 1)
	}
	return ""
}

// shown calls one function for each property that the document has, and another for each relation.
func (d Document) shown(property func(int, *definition.Property), relation func(int, *definition.Relation)) {
	for i, p := range d.Resource.Properties {
		if d.Whole || !p.ItemOnly {
			property(i, p)
		}
	}
	for i, r := range d.Resource.Relations {
		if d.Whole || !r.ItemOnly {
			relation(len(d.Resource.Properties)+i, r)
		}
	}
}

// A Page is part of a list.
type Page struct {
	Rows                []Row
	Total, Number, Size int
	Link                func(number int) string
}

func (p Page) pages() int { return (p.Total + p.Size - 1) / p.Size }

// links returns those to the first, last, previous and next page, of which the last two may be nil.
func (p Page) links() (first, last, prev, next any) {
	if p.Number > 1 {
		prev = p.Link(min(p.Number-1, max(1, p.pages())))
	}
	if p.Number < p.pages() {
		next = p.Link(p.Number + 1)
	}
	return p.Link(1), p.Link(max(1, p.pages())), prev, next
}

func (p Page) items(item func(Row) any) []any {
	items := make([]any, len(p.Rows))
	for i, row := range p.Rows {
		items[i] = item(row)
	}
	return items
}

// lists returns the path of each resource's.
func lists(api *definition.API, base string) *value.Object {
	paths := value.Of()
	for _, r := range api.Sound() {
		if list := definition.Find(r.Operations, definition.List); list != nil {
			paths.Set(r.Name, base+list.Route)
		}
	}
	return paths
}

// plainJSONAPI reports whether that media type has no parameter which would make it another.
func plainJSONAPI(parameters map[string]string) bool {
	for name := range parameters {
		if name != "profile" && name != "q" {
			return false
		}
	}
	return true
}

// Negotiate returns the format that an Accept header likes best, the first where it likes several, or "".
func Negotiate(accept string, offered []string) (best string) {
	if accept == "" || accept == "*/*" {
		return offered[0]
	}
	type liking struct {
		precision int
		q         float64
	}
	likings, named, usable := map[string]liking{}, false, false
	for item := range strings.SplitSeq(accept, ",") {
		kind, parameters, err := mime.ParseMediaType(item)
		if kind == MediaTypes[definition.JSONAPI] {
			if named = true; !plainJSONAPI(parameters) {
				continue
			}
			usable = true
		}
		q, bad := strconv.ParseFloat(parameters["q"], 64)
		if bad != nil {
			q = 1
		}
		for _, name := range offered {
			family, _, _ := strings.Cut(MediaTypes[name], "/")
			if precision := 1 + slices.Index([]string{"*/*", family + "/*", MediaTypes[name]}, kind); err == nil && precision > likings[name].precision {
				likings[name] = liking{precision, q}
			}
		}
	}
	if named && !usable && slices.Contains(offered, definition.JSONAPI) {
		return ""
	}
	for _, name := range offered {
		if l, top := likings[name], likings[best]; l.q > top.q || l.q > 0 && l.q == top.q && l.precision > top.precision {
			best = name
		}
	}
	return best
}

// ForErrors returns the formats in which an operation that has some gives its errors.
func ForErrors(s *definition.Settings, offered []string) []string {
	for _, choice := range [][]string{offered, s.Formats} {
		if names := slices.DeleteFunc(slices.Clone(choice), func(name string) bool { return name == definition.CSV }); len(names) > 0 {
			return names
		}
	}
	return []string{definition.JSON}
}

// OfBody returns the offered format in which a body of some Content-Type is, or "".
func OfBody(contentType string, offered []string) string {
	kind, parameters, _ := mime.ParseMediaType(contentType) // what cannot be read is of no format
	var fitting []string
	switch {
	case kind == MediaTypes[definition.JSONAPI] && plainJSONAPI(parameters) && parameters["q"] == "":
		fitting = []string{definition.JSONAPI}
	case kind == MediaTypes[definition.JSONLD]:
		fitting = []string{definition.JSONLD}
	case kind == MediaTypes[definition.JSON], kind == "application/merge-patch+json", contentType == "":
		fitting = []string{definition.JSON, definition.JSONLD}
	}
	for _, name := range fitting {
		if slices.Contains(offered, name) {
			return name
		}
	}
	return ""
}

func object(properties *value.Object, required ...any) *value.Object {
	s := value.Of("type", "object", "properties", properties)
	if len(required) > 0 {
		s.Set("required", required)
	}
	return s
}

func array(items any) *value.Object { return value.Of("type", "array", "items", items) }

func typed(kinds ...any) *value.Object {
	if len(kinds) == 1 {
		return value.Of("type", kinds[0])
	}
	return value.Of("type", kinds)
}

func propertySchema(p *definition.Property) *value.Object {
	s := definition.TypeSchema(p.Type, !p.NotNull)
	if p.Description != "" {
		s.Set("description", p.Description)
	}
	return s
}

// relationSchema describes a relation, given the schema of one thing that it leads to.
func relationSchema(relation *definition.Relation, one *value.Object) any {
	if relation.Many() {
		return array(one)
	}
	return one.Set("type", []any{one.Get("type"), "null"})
}
