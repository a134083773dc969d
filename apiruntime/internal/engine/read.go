package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/ablate/ablate/apiruntime/internal/db"
	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/format"
	"github.com/ablate/ablate/apiruntime/internal/query"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// builder gives a guard's variables before the parameters, so that a request cannot stand in for one.
func (c *call) builder() *query.Builder {
	return &query.Builder{Rows: c.rows, Lookup: func(name string) (query.Variable, bool) {
		v, guarded := c.vars.Lookup(name)
		p := definition.Find(c.op.Parameters, name)
		if p == nil {
			return query.Variable{Value: v}, guarded
		} else if !guarded {
			v = c.params.Get(name)
		}
		return query.Variable{Value: v, Type: query.TypeOf(&p.Rule)}, true
	}}
}

func (c *call) each(ctx context.Context, b *query.Builder, sql string, each func([][]byte) error) error {
	if b.Fault != nil {
		return b.Fault
	}
	return c.trace(c.session.Each(ctx, sql, b.Args, each), b.Args)
}

func (c *call) fetch(ctx context.Context, b *query.Builder, sql string) (rows []format.Row, _ error) {
	err := c.each(ctx, b, sql, func(values [][]byte) error {
		size := 0
		for _, raw := range values {
			size += len(raw)
		}
		row, all := make(format.Row, len(values)), bytes.NewBuffer(make([]byte, 0, size))
		for i, raw := range values {
			from := all.Len()
			// The server puts spaces into what is nested.
			if len(raw) > 0 && (raw[0] != '{' && raw[0] != '[' || json.Compact(all, raw) != nil) {
				all.Write(raw)
			}
			if raw != nil {
				row[i] = all.Bytes()[from:all.Len():all.Len()]
			}
		}
		rows = append(rows, row)
		return nil
	})
	return rows, c.blame(err)
}

// source has a resource's script give its rows, if it has one.
func (c *call) source(ctx context.Context) error {
	s := c.op.Of.Rows
	if s == nil {
		return nil
	}
	v, err := c.run(ctx, s)
	if err != nil {
		return err
	}
	var ok bool
	if c.rows, ok = v.([]any); !ok || slices.ContainsFunc(c.rows, func(row any) bool { _, is := row.(*value.Object); return !is }) {
		return fault.ScriptFailed.New("rows must return an array of objects").At(s.At)
	}
	// The database would take a value of the wrong type for the client's.
	for _, row := range c.rows {
		for _, p := range c.op.Of.Properties {
			if _, f := (&definition.Rule{Type: p.Type, Nullable: true}).Check(row.(*value.Object).Get(p.Column), value.Step("", p.Name), false); f != nil {
				return fault.ScriptFailed.New("in what rows returns, %s", f.Message).At(s.At)
			}
		}
	}
	return nil
}

func idRule(r *definition.Resource) *definition.Rule { return &definition.Rule{Type: r.ID.Type} }

// lookUp finds the path's row. For a write it first waits for other writers of that row.
func (c *call) lookUp(ctx context.Context, text string) error {
	r, absent := c.op.Of, fault.NotFound.New("%s has no such row", c.op.Of.Name)
	id, f := idRule(r).Check(idRule(r).FromText(text), "", false)
	if c.id = id; f != nil {
		return absent
	}
	var err error
	if b := c.builder(); c.op.Writes() && r.Table != "" {
		_, err = c.fetch(ctx, b, b.Lock(r, id))
	}
	if err == nil {
		c.item, err = c.find(ctx)
	}
	// A string may be none that the column can hold.
	if err == nil && c.item == nil || db.BadData(err) && r.ID.Type == definition.String {
		return absent
	}
	return err
}

// find returns the row of the call's id, or nil.
func (c *call) find(ctx context.Context) (format.Row, error) {
	if err := c.source(ctx); err != nil {
		return nil, err
	}
	b := c.builder()
	rows, err := c.fetch(ctx, b, b.Item(c.op, c.id))
	return append(rows, nil)[0], err
}

func (c *call) strings(option string) (names []string) {
	list, _ := c.options.Get(option).([]any)
	for _, name := range list {
		names = append(names, name.(string))
	}
	return names
}

// about returns the document for some rows, with those that are to be included.
func (c *call) about(ctx context.Context, rows []format.Row, whole bool) (format.Document, error) {
	r := c.op.Of
	d := format.Document{Settings: &c.api.Settings, Resource: r, Base: c.base, Whole: whole}
	for _, relation := range c.included() {
		if relation.Target.Faults != nil {
			return d, diagnosis(relation.Target.Faults)
		}
		ids, b := []any{}, c.builder()
		for _, row := range rows {
			ids = append(ids, row.Related(r, relation)...)
		}
		related, err := c.fetch(ctx, b, b.Items(relation.Target, ids))
		if err != nil {
			return d, err
		}
		d.Included = append(d.Included, format.Included{Resource: relation.Target, Rows: related})
	}
	return d, nil
}

func (c *call) included() []*definition.Relation {
	if c.format != definition.JSONAPI || c.op.Of.Relations == nil {
		return nil
	}
	names := c.strings(definition.IncludeOption)
	return slices.DeleteFunc(slices.Clone(c.op.Of.Relations), func(r *definition.Relation) bool { return !slices.Contains(names, r.Name) })
}

func (c *call) show(ctx context.Context, row format.Row) (*reply, error) {
	d, err := c.about(ctx, []format.Row{row}, true)
	if err != nil {
		return nil, err
	}
	return c.document(c.op.Status, c.format, format.ByName[c.format].Item(d, row)), nil
}

func (c *call) list(ctx context.Context, asked url.Values) (*reply, error) {
	if err := c.source(ctx); err != nil {
		return nil, err
	}
	number := func(v any) int {
		n, _ := v.(json.Number).Int64() // its rule has bounds
		return int(n)
	}
	page := format.Page{Number: number(c.options.Get(c.api.PageParameter)), Size: number(c.options.Get(c.api.PageSizeParameter))}
	l := query.List{Filters: c.options, Keys: c.op.Of.Order, Limit: page.Size, Offset: (page.Number - 1) * page.Size, Whole: len(c.included()) > 0}
	if c.op.Of.Sort != nil && c.options.Get(definition.SortOption) != nil {
		l.Keys = c.strings(definition.SortOption)
	}
	if c.format == definition.CSV {
		if asked.Get(c.api.PageParameter)+asked.Get(c.api.PageSizeParameter) == "" {
			l.Limit = 0
		}
		return nil, c.stream(l)
	}
	b := c.builder()
	rows, err := c.fetch(ctx, b, b.List(c.op, l))
	if page.Rows = rows; err == nil && rows == nil && page.Number > 1 {
		b = c.builder()
		rows, err = c.fetch(ctx, b, b.Count(c.op, l))
	}
	if err != nil {
		return nil, err
	}
	if rows != nil {
		page.Total, _ = strconv.Atoi(string(rows[0][len(rows[0])-1])) // a count
	}
	page.Link = func(number int) string {
		link := maps.Clone(asked)
		link.Set(c.api.PageParameter, strconv.Itoa(number))
		return c.base + c.r.URL.EscapedPath() + "?" + link.Encode()
	}
	d, err := c.about(ctx, page.Rows, l.Whole)
	if err != nil {
		return nil, err
	}
	return c.document(c.op.Status, c.format, format.ByName[c.format].List(d, page)), nil
}
