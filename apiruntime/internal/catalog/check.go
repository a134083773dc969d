// Package catalog holds the definitions against the database, and keeps the latest of them as their files change.
package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ablate/ablate/apiruntime/internal/db"
	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/query"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// Load reads a folder, and has the server look over each piece of its SQL.
func Load(ctx context.Context, dir string, pool *db.Pool) *definition.API {
	api := definition.Load(ctx, dir)
	c := checker{ctx, &db.Session{Pool: pool}, map[*definition.Resource]db.Table{}}
	for _, r := range api.Resources {
		if before := len(r.Faults); r.Shaped && r.Properties != nil {
			c.shape(r)
			r.Shaped = len(r.Faults) == before
		}
	}
	for _, r := range api.Sound() {
		for _, relation := range r.Relations {
			if !relation.Target.Shaped {
				r.Fail(relation.At, definition.Depends(relation))
			} else {
				c.try(r, nil, relation.At, func(b *query.Builder) string { return "SELECT " + b.Relation(r, relation) + b.From(r, r.Where) })
			}
		}
	}
	for _, r := range api.Sound() {
		for _, op := range r.Operations {
			c.operation(op)
		}
	}
	return api
}

type checker struct {
	ctx context.Context
	*db.Session
	tables map[*definition.Resource]db.Table
}

// try describes a statement, or records why it cannot be. Without an operation, the parameters of any count.
func (c checker) try(r *definition.Resource, op *definition.Operation, at string, write func(*query.Builder) string) ([]pgconn.FieldDescription, bool) {
	parameters := r.Parameters
	for _, other := range r.Operations {
		if op == nil || op == other {
			parameters = slices.Concat(parameters, other.Parameters)
		}
	}
	b := &query.Builder{Lookup: func(name string) (query.Variable, bool) {
		if p := definition.Find(parameters, name); p != nil {
			return query.Variable{Type: query.TypeOf(&p.Rule)}, true
		}
		return query.Variable{}, r.Guard != nil
	}}
	sql := write(b)
	if b.Fault != nil {
		r.Fail(at, b.Fault)
		return nil, false
	}
	columns, err := c.Describe(c.ctx, sql)
	if err != nil {
		r.Fail(at, fault.Of(err))
	}
	return columns, err == nil
}

func (c checker) shape(r *definition.Resource) {
	var err error
	if r.Table != "" {
		if c.tables[r], err = c.Table(c.ctx, r.Table); err != nil {
			r.Fail(r.At+"/table", fault.Of(err))
			return
		}
		r.Table = c.tables[r].Name
	}
	// Relations are no part of its shape, and may not have been resolved.
	bare := *r
	bare.Relations = nil
	source, ok := c.try(r, nil, r.At+"/query", func(b *query.Builder) string { return "SELECT t.*" + b.From(&bare, "") })
	if ok && r.Where != "" {
		_, ok = c.try(r, nil, r.At+"/where", func(b *query.Builder) string { return "SELECT" + b.From(&bare, r.Where) })
	}
	if !ok {
		return
	}
	var names []string
	for _, column := range source {
		names = append(names, column.Name)
	}
	for _, p := range r.Properties {
		if p.Column != "" && !slices.Contains(names, p.Column) {
			r.Fail(p.At, fault.BadReference.New("there is no column %s", p.Column).See("resources").Choose(p.Column, names))
		} else if columns, ok := c.try(r, nil, p.At, func(b *query.Builder) string { return "SELECT " + b.Property(p) + b.From(&bare, "") }); ok {
			fit(r, p, columns[0].DataTypeOID)
		}
		p.NotNull = p == r.ID || r.Query == "" && c.column(r, p.Column).NotNull
	}
}

func (c checker) column(r *definition.Resource, name string) db.Column {
	columns := c.tables[r].Columns
	if i := slices.IndexFunc(columns, func(column db.Column) bool { return column.Name == name }); i >= 0 {
		return columns[i]
	}
	return db.Column{}
}

func (c checker) operation(op *definition.Operation) {
	r := op.Of
	if op.Where != r.Where && r.Properties != nil {
		if _, ok := c.try(r, op, op.At+"/where", func(b *query.Builder) string { return "SELECT" + b.From(r, op.Where) }); !ok {
			return
		}
	}
	switch {
	case op.Name == definition.List:
		for _, f := range r.Filters {
			c.try(r, op, f.At, func(b *query.Builder) string { return "SELECT" + b.From(r, op.Where) + " AND " + b.Filter(r, f, nil) })
		}
		c.try(r, op, r.At+"/sort", func(b *query.Builder) string {
			return b.List(op, query.List{Keys: slices.Concat(r.Order, r.Sort), Limit: 1})
		})
	case op.OnItem() || op.Name == definition.Create:
		c.try(r, op, op.At, func(b *query.Builder) string { return b.Item(op, nil) })
	}
	if op.Input == nil && (op.Name == definition.Create || op.Name == definition.Update) {
		op.Input = c.usualInput(op)
	}
	if op.Custom() || !op.Writes() || op.Run != nil {
		return
	}
	if b := (&query.Builder{Lookup: func(string) (query.Variable, bool) { return query.Variable{}, true }}); op.Name != definition.Delete {
		b.From(r, op.Where)
		op.Confined = len(b.Args) > 0
	}
	input, before := value.Of(), len(r.Faults)
	for _, m := range op.Input {
		if input.Set(m.Name, nil); c.column(r, m.Column).Name == "" && op.Name != definition.Delete {
			r.Fail(m.At, fault.BadReference.New("the table has no column %s", m.Column).See("writes").Mend("name one with column, or give the operation run"))
		}
	}
	for _, column := range c.tables[r].Columns {
		_, set := op.Set.Lookup(column.Name)
		if op.Name == definition.Create && column.NotNull && !column.Default && !set && !slices.ContainsFunc(op.Input, func(m *definition.Member) bool { return m.Column == column.Name }) {
			r.Fail(op.At, fault.BadValue.New("create gives the column %s no value", column.Name).See("writes").Mend("add it to input or to set, or list only the operations that you want"))
		}
	}
	if len(r.Faults) == before {
		c.try(r, op, op.At, func(b *query.Builder) string { return cmp.Or(b.Write(op, nil, input), "SELECT") })
	}
}
