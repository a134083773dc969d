package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// From returns a resource's rows, with a condition that is never empty, so that AND can follow.
func (b *Builder) From(r *definition.Resource, where string) string {
	source := r.Table
	switch {
	case r.Query != "":
		source = b.expand(r.Query, nil)
	case r.Rows != nil:
		var columns []string
		for _, p := range r.Properties {
			if p.Column != "" {
				columns = append(columns, quote(p.Column)+" "+sqlTypes[p.Type])
			}
		}
		for _, relation := range r.Relations {
			if !relation.Many() && !slices.ContainsFunc(r.Properties, func(p *definition.Property) bool { return p.Column == relation.Column }) {
				columns = append(columns, quote(relation.Column)+" "+sqlTypes[relation.Target.ID.Type])
			}
		}
		source = "(SELECT * FROM jsonb_to_recordset(" + b.bind(value.Text(b.Rows), "jsonb") + ") AS t(" + strings.Join(columns, ", ") + "))"
	}
	if where == "" {
		return " FROM " + source + " t WHERE true"
	}
	return " FROM " + source + " t WHERE " + b.expand(where, nil)
}

// Property returns one's expression.
func (b *Builder) Property(p *definition.Property) string {
	if p.SQL != "" {
		return b.expand(p.SQL, nil)
	}
	return "t." + quote(p.Column)
}

func (b *Builder) shown(p *definition.Property) string { return b.Property(p) + p.Cast }

// keys returns what a relation joins on: in the rows that it starts from, and in those that it leads to.
func (b *Builder) keys(r *definition.Resource, relation *definition.Relation) (ours, theirs string) {
	if relation.Many() {
		return b.Property(r.ID), "t." + quote(relation.By)
	}
	return "t." + quote(relation.Column), b.Property(relation.Target.ID)
}

// Relation returns as JSON the ids that one leads to, or with embed the objects. It shows no row that its target hides.
func (b *Builder) Relation(r *definition.Resource, relation *definition.Relation) string {
	t := relation.Target
	shown := "to_json(" + b.shown(t.ID) + ")"
	if relation.Embed != nil {
		var members []string
		for _, name := range relation.Embed {
			members = append(members, literal(name), b.shown(definition.Find(t.Properties, name)))
		}
		shown = "json_build_object(" + strings.Join(members, ", ") + ")"
	}
	ours, theirs := b.keys(r, relation)
	picked := "r.shown"
	if relation.Many() {
		picked = "coalesce(json_agg(r.shown ORDER BY r.id), '[]')"
	}
	return fmt.Sprintf("(SELECT %s FROM (SELECT %s AS link, %s AS id, %s AS shown%s) r WHERE r.link = %s)", picked, theirs, b.Property(t.ID), shown, b.From(t, t.Where), ours)
}

// Columns returns a column of JSON for each property, and then for each relation. Those that a list leaves out are null.
func (b *Builder) Columns(r *definition.Resource, whole bool) string {
	columns := make([]string, 0, len(r.Properties)+len(r.Relations))
	for _, p := range r.Properties {
		if p.ItemOnly && !whole {
			columns = append(columns, "NULL::json")
		} else {
			columns = append(columns, "to_json("+b.shown(p)+")")
		}
	}
	for _, relation := range r.Relations {
		if relation.ItemOnly && !whole {
			columns = append(columns, "NULL::json")
		} else {
			columns = append(columns, b.Relation(r, relation))
		}
	}
	return strings.Join(columns, ", ")
}

var comparisons = map[string]string{"exact": " = ", "gt": " > ", "gte": " >= ", "lt": " < ", "lte": " <= "}

// Filter returns the condition of one, for a value.
func (b *Builder) Filter(r *definition.Resource, f *definition.Filter, v any) string {
	if f.SQL != "" {
		return b.expand(f.SQL, &Variable{v, TypeOf(&f.Rule)})
	}
	// A relation is null where it leads to no row that has the property.
	related := func(condition string) string {
		if f.Through == nil {
			return condition
		}
		ours, theirs := b.keys(r, f.Through)
		return ours + " IN (SELECT " + theirs + b.From(f.Through.Target, f.Through.Target.Where) + " AND " + condition + ")"
	}
	switch subject := b.Property(f.Of); f.Match {
	case "contains":
		return related("strpos(" + subject + "::text, " + b.bind(v, "text") + ") > 0")
	case "icontains":
		return related("strpos(lower(" + subject + "::text), lower(" + b.bind(v, "text") + ")) > 0")
	case "in":
		return related(subject + " = ANY(" + b.like(v, &f.Rule) + ")")
	case "null":
		return "(" + related(subject+" IS NOT NULL") + ") IS TRUE <> " + b.bind(v, "boolean")
	default:
		if f.Type == definition.Date && f.Of.Type == definition.Datetime {
			subject += "::date" // so that the last day counts whole
		}
		return related(subject + comparisons[f.Match] + b.like(v, &f.Rule))
	}
}

// Order returns the clause for some keys, with the identifier to break ties, or "".
func (b *Builder) Order(r *definition.Resource, keys []string) string {
	var terms []string
	for _, key := range keys {
		name, descending := strings.CutPrefix(key, "-")
		terms = append(terms, b.Property(definition.Find(r.Properties, name))+map[bool]string{true: " DESC"}[descending])
	}
	if r.ID != nil {
		terms = append(terms, b.Property(r.ID))
	}
	if terms == nil {
		return ""
	}
	return " ORDER BY " + strings.Join(terms, ", ")
}

// A List is what a request asks of one. Its keys are among the resource's.
type List struct {
	Filters       *value.Object // their values, by name
	Keys          []string
	Limit, Offset int // with no limit, all rows
	Whole         bool
}

func (b *Builder) matching(op *definition.Operation, l List) string {
	from := b.From(op.Of, op.Where)
	for _, f := range op.Of.Filters {
		if v, ok := l.Filters.Lookup(f.Name); ok {
			from += " AND " + b.Filter(op.Of, f, v)
		}
	}
	return from
}

// List selects rows. With a limit, a last column has their total.
func (b *Builder) List(op *definition.Operation, l List) string {
	from, order := b.matching(op, l), b.Order(op.Of, l.Keys)
	if l.Limit == 0 {
		return "SELECT " + b.Columns(op.Of, l.Whole) + from + order
	}
	// The columns are worked out only for the page.
	return "SELECT " + b.Columns(op.Of, l.Whole) + ", (SELECT to_json(count(*))" + from + ") FROM (SELECT t.*" + from + order +
		" LIMIT " + b.bind(value.Int(l.Limit), "bigint") + " OFFSET " + b.bind(value.Int(l.Offset), "bigint") + ") t" + order
}

// Count selects the total alone.
func (b *Builder) Count(op *definition.Operation, l List) string {
	return "SELECT to_json(count(*))" + b.matching(op, l)
}

func (b *Builder) is(r *definition.Resource, id any) string {
	return b.Property(r.ID) + " = " + b.like(id, &definition.Rule{Type: r.ID.Type})
}

// Item selects one row, as an operation sees it.
func (b *Builder) Item(op *definition.Operation, id any) string {
	return "SELECT " + b.Columns(op.Of, true) + b.From(op.Of, op.Where) + " AND " + b.is(op.Of, id) + " LIMIT 1"
}

// Exists selects a row if the resource shows one with an id.
func (b *Builder) Exists(r *definition.Resource, id any) string {
	return "SELECT NULL::json" + b.From(r, r.Where) + " AND " + b.is(r, id) + " LIMIT 1"
}

// Items selects those with some ids.
func (b *Builder) Items(r *definition.Resource, ids []any) string {
	return "SELECT " + b.Columns(r, true) + b.From(r, r.Where) + " AND " + b.Property(r.ID) + " = ANY(" +
		b.like(ids, &definition.Rule{Items: &definition.Rule{Type: r.ID.Type}}) + ")" + b.Order(r, nil)
}
