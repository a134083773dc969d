// Package query writes the SQL of a resource. Its text comes from definitions alone: all that a request brings is bound.
package query

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ablate/ablate/apiruntime/internal/definition"
	"github.com/ablate/ablate/apiruntime/internal/fault"
)

// A Variable is what :name stands for. Without a type, the server works that out.
type Variable struct {
	Value any
	Type  string
}

// A Builder writes one statement. In each of its queries the rows of a resource are called t.
type Builder struct {
	// Lookup gives the variables.
	Lookup func(name string) (Variable, bool)
	// Rows are those of a resource's script.
	Rows []any

	Args  []any
	Fault *fault.Fault // the first

	bound map[string]string
}

var sqlTypes = map[string]string{
	definition.String: "text", definition.Integer: "bigint", definition.Number: "numeric", definition.Boolean: "boolean",
	definition.Date: "date", definition.Datetime: "timestamptz", definition.Object: "jsonb", definition.Array: "jsonb",
}

// TypeOf returns a rule's in SQL.
func TypeOf(r *definition.Rule) string {
	if r.Items != nil {
		return sqlTypes[r.Items.Type] + "[]"
	}
	return sqlTypes[r.Type]
}

func (b *Builder) bind(v any, kind string) string {
	b.Args = append(b.Args, v)
	return strings.TrimSuffix("$"+strconv.Itoa(len(b.Args))+"::"+kind, "::")
}

// like binds a value to compare with a property. A string takes the column's own type, which may be a UUID or an enum.
func (b *Builder) like(v any, rule *definition.Rule) string {
	if kind := TypeOf(rule); !strings.HasPrefix(kind, "text") {
		return b.bind(v, kind)
	}
	return b.bind(v, "")
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// expand returns a definition's SQL in brackets, with each variable bound. own, if given, is :value.
func (b *Builder) expand(sql string, own *Variable) string {
	sql = strings.TrimRight(sql, "; \t\r\n")
	out, placeholder := []byte{'('}, ""
	for len(sql) > 0 {
		n := skip(sql)
		name := ""
		if sql[0] == ':' && n == 1 {
			name = sql[1 : 1+word(sql[1:])]
		}
		switch {
		case name == "value" && own != nil:
			if placeholder == "" {
				placeholder = b.bind(own.Value, own.Type)
			}
			out = append(out, "("+placeholder+")"...)
		case name != "":
			out = append(out, "("+b.variable(name)+")"...)
		case sql[0] == '$' && len(sql) > 1 && sql[1] >= '0' && sql[1] <= '9':
			b.Fault = cmp.Or(b.Fault, fault.BadSQL.New("the SQL of a definition has no $1").Mend("write :name for a parameter, or :value in a filter"))
		default:
			out = append(out, sql[:n]...)
		}
		sql = sql[n+len(name):]
	}
	return string(append(out, "\n)"...)) // past any comment
}

func (b *Builder) variable(name string) string {
	if b.bound[name] == "" {
		v, ok := b.Lookup(name)
		if !ok {
			b.Fault = cmp.Or(b.Fault, fault.BadSQL.New("there is no variable :%s", name).Mend("declare it under parameters, or return it from guard"))
		}
		if b.bound == nil {
			b.bound = map[string]string{}
		}
		b.bound[name] = b.bind(v.Value, v.Type)
	}
	return b.bound[name]
}

// word returns the length of the name that some SQL starts with.
func word(sql string) (n int) {
	for n < len(sql) && (sql[n] == '_' || sql[n]|0x20 >= 'a' && sql[n]|0x20 <= 'z' || sql[n] >= 0x80 || n > 0 && sql[n] >= '0' && sql[n] <= '9') {
		n++
	}
	return n
}

// skip returns the length of the token that some SQL starts with, where that may hold a colon, and otherwise 1.
func skip(sql string) int {
	until := func(from int, end string) int {
		if i := strings.Index(sql[from:], end); i >= 0 {
			return from + i + len(end)
		}
		return len(sql)
	}
	switch n := word(sql); {
	case n == 1 && sql[0]|0x20 == 'e' && strings.HasPrefix(sql[1:], "'"):
		for i := 2; i < len(sql); i++ {
			if sql[i] == '\\' || strings.HasPrefix(sql[i:], "''") {
				i++
			} else if sql[i] == '\'' {
				return i + 1
			}
		}
		return len(sql)
	case n > 0:
		return n
	case sql[0] == '\'' || sql[0] == '"':
		return until(1, sql[:1])
	case strings.HasPrefix(sql, "--"):
		return until(2, "\n")
	case strings.HasPrefix(sql, "/*"):
		return until(2, "*/")
	case strings.HasPrefix(sql, "::"):
		return 2
	case sql[0] == '$' && strings.HasPrefix(sql[1+word(sql[1:]):], "$"):
		tag := sql[:2+word(sql[1:])]
		return until(len(tag), tag)
	}
	return 1
}
