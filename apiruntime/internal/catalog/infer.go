package catalog

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
)

// These complete a definition from what the database says of its columns.

// TypeOf returns the type that suits one of the database's.
func TypeOf(oid uint32) string {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return definition.Integer
	case pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return definition.Number
	case pgtype.BoolOID:
		return definition.Boolean
	case pgtype.DateOID:
		return definition.Date
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return definition.Datetime
	case pgtype.JSONOID, pgtype.JSONBOID:
		return definition.Object
	}
	if t, ok := pgtype.NewMap().TypeForOID(oid); ok && t.Name[0] == '_' {
		return definition.Array
	}
	return definition.String
}

// fit sees that a column can be shown as a property's type. Any can be a string.
func fit(r *definition.Resource, p *definition.Property, oid uint32) {
	_, known := pgtype.NewMap().TypeForOID(oid)
	switch is := TypeOf(oid); {
	case p.Type == definition.String && (oid != pgtype.TextOID || p.SQL != ""): // a literal has no type yet
		p.Cast = "::text"
	case p.Type == definition.Datetime && oid == pgtype.TimestampOID:
		p.Cast = "::timestamptz"
	case p.Type == is, p.Type == definition.Number && is == definition.Integer, p.Type == definition.Array && (is == definition.Object || !known):
	case p.Type == definition.Integer && oid == pgtype.NumericOID && (p.SQL != "" || r.Query != ""): // as a sum is
	default:
		r.Fail(p.At, fault.TypeMismatch.New("it is declared as %s, and the database gives %s", p.Type, is))
	}
}

// usualInput has each property and relation that is a column of the table.
func (c checker) usualInput(op *definition.Operation) []*definition.Member {
	r, members := op.Of, []*definition.Member{}
	add := func(place definition.Place, kind, name string, relation *definition.Relation) {
		column := c.column(r, name)
		_, set := op.Set.Lookup(name)
		if column.Name == "" || column.Generated || set || name == r.ID.Column && (column.Default || op.Name == definition.Update) ||
			slices.ContainsFunc(members, func(m *definition.Member) bool { return m.Column == name }) {
			return
		}
		members = append(members, &definition.Member{
			Rule: definition.Rule{Place: place, Type: kind, Required: column.NotNull && !column.Default, Nullable: !column.NotNull}, Column: name, Relation: relation,
		})
	}
	for _, p := range r.Properties {
		add(p.Place, p.Type, p.Column, nil)
	}
	for _, relation := range r.Relations {
		add(relation.Place, relation.Target.ID.Type, relation.Column, relation)
	}
	return members
}
