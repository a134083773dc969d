package db

import (
	"context"
	"encoding/json"

	"github.com/ablate/ablate/apiruntime/internal/fault"
)

// A Table is one of the database's, or a view.
type Table struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
}

// A Column is one of a table's.
type Column struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	OID        uint32 `json:"oid"` // of its base type
	NotNull    bool   `json:"notNull"`
	Default    bool   `json:"hasDefault"`
	Generated  bool   `json:"generated"`
	Primary    bool   `json:"primary"`
	References string `json:"references,omitempty"`
}

const tables = `
SELECT json_build_object('name', c.oid::regclass::text, 'columns', (
	SELECT json_agg(json_build_object(
		'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod), 'oid', coalesce(nullif(t.typbasetype, 0), t.oid)::bigint,
		'notNull', a.attnotnull, 'hasDefault', a.atthasdef OR a.attidentity <> '', 'generated', a.attgenerated <> '',
		'primary', EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'p' AND k.conkey = ARRAY[a.attnum]),
		'references', (SELECT min(k.confrelid::regclass::text) FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'f' AND k.conkey = ARRAY[a.attnum])
	) ORDER BY a.attnum)
	FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
	AND ($1::text IS NULL OR c.oid = to_regclass($1))
ORDER BY c.oid::regclass::text`

// Tables lists all of the user's.
func (s *Session) Tables(ctx context.Context) ([]Table, error) { return s.tables(ctx, nil) }

func (s *Session) tables(ctx context.Context, name any) (all []Table, err error) {
	err = s.Each(ctx, tables, []any{name}, func(values [][]byte) error {
		all = append(all, Table{})
		return json.Unmarshal(values[0], &all[len(all)-1])
	})
	return all, err
}

// Table returns the one with a name, as SQL would spell that or without its quotes.
func (s *Session) Table(ctx context.Context, name string) (Table, error) {
	found, err := s.tables(ctx, name)
	if len(found) > 0 || err != nil && fault.Of(err).Code != fault.BadSQL.Code {
		return append(found, Table{})[0], err
	}
	all, err := s.Tables(ctx)
	if err != nil {
		return Table{}, err
	}
	var names []string
	for _, t := range all {
		if t.Name == `"`+name+`"` {
			return t, nil
		}
		names = append(names, t.Name)
	}
	return Table{}, fault.BadReference.New("there is no table %s", name).See("resources").Mend("create it first").Choose(name, names)
}
