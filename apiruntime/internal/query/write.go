package query

import (
	"strings"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// Lock makes other writers of a row wait.
func (b *Builder) Lock(r *definition.Resource, id any) string {
	return "SELECT NULL::json FROM " + r.Table + " t WHERE " + b.is(r, id) + " FOR NO KEY UPDATE"
}

// Write returns an operation's own statement, which gives the row's id. It is "" for an update that changes nothing.
func (b *Builder) Write(op *definition.Operation, id any, input *value.Object) string {
	r := op.Of
	var columns, values []string
	for _, m := range op.Input {
		if _, fixed := op.Set.Lookup(m.Column); fixed {
			continue
		}
		if v, ok := input.Lookup(m.Name); ok && op.Name != definition.Delete {
			columns, values = append(columns, quote(m.Column)), append(values, b.bind(v, ""))
		}
	}
	for column, sql := range op.Set.All() {
		columns, values = append(columns, quote(column)), append(values, b.expand(value.Text(sql), nil))
	}
	var statement string
	switch {
	case op.Name == definition.Delete:
		statement = "DELETE FROM " + r.Table + " t WHERE " + b.is(r, id)
	case op.Name == definition.Create && columns == nil:
		statement = "INSERT INTO " + r.Table + " AS t DEFAULT VALUES"
	case op.Name == definition.Create:
		statement = "INSERT INTO " + r.Table + " AS t (" + strings.Join(columns, ", ") + ") VALUES (" + strings.Join(values, ", ") + ")"
	case columns == nil:
		return ""
	default:
		for i := range columns {
			columns[i] += " = " + values[i]
		}
		statement = "UPDATE " + r.Table + " t SET " + strings.Join(columns, ", ") + " WHERE " + b.is(r, id)
	}
	return statement + " RETURNING to_json(" + b.shown(r.ID) + ")"
}
