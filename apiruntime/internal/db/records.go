package db

import (
	"context"
	"database/sql/driver"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// MostRecords bounds the rows that one statement gives a script.
const MostRecords = 100_000

// Records runs a script's statement in the transaction, and returns its rows as objects, and what the server calls it.
func (s *Session) Records(ctx context.Context, sql string, args []any) (records []any, tag string, _ error) {
	if ending(sql) {
		return nil, "", fault.BadSQL.New("a statement cannot end the transaction or change the connection").Mend("leave it out: each write is one transaction already; a setting takes SET LOCAL").See("writes")
	}
	records = []any{}
	done, err := s.query(ctx, sql, args, func(rows pgx.Rows) error {
		values, err := rows.Values()
		if err != nil || len(records) == MostRecords {
			return fault.BadSQL.New("the statement gives more than %d rows, or a column that cannot be read", MostRecords).Mend("add LIMIT, or cast the column to text")
		}
		record := value.Of()
		for i, column := range rows.FieldDescriptions() {
			if raw := rows.RawValues()[i]; column.Format == pgx.TextFormatCode && (column.DataTypeOID == pgtype.JSONOID || column.DataTypeOID == pgtype.JSONBOID) {
				record.Set(column.Name, value.Must(raw))
			} else {
				record.Set(column.Name, plain(values[i], column.DataTypeOID == pgtype.DateOID || column.DataTypeOID == pgtype.DateArrayOID))
			}
		}
		records = append(records, record)
		return nil
	})
	return records, done.String(), err
}

func plain(v any, date bool) any {
	switch v := v.(type) {
	case nil, bool, string:
		return v
	case time.Time:
		return v.UTC().Format(map[bool]string{true: time.DateOnly, false: time.RFC3339Nano}[date])
	case [16]byte:
		return pgtype.UUID{Bytes: v, Valid: true}.String()
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case []any:
		for i, item := range v {
			v[i] = plain(item, date)
		}
		return v
	case json.Marshaler:
	case driver.Valuer:
		text, _ := v.Value() // it was read from the server
		return fmt.Sprint(text)
	case fmt.Stringer:
		return v.String()
	}
	data, err := json.Marshal(v)
	if err != nil {
		return fmt.Sprint(v)
	}
	return value.Must(data)
}
