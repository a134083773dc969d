package service

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ablate/ablate/internal/jsonmatch"
)

// A database is the owner's way to one that is running.
type database struct {
	process  *process
	password string

	mu   sync.Mutex
	conn *pgconn.PgConn
}

// connect makes sure of a connection. A query that runs out of time costs the one that it was on.
func (d *database) connect(ctx context.Context) error {
	if d.conn != nil && !d.conn.IsClosed() {
		return nil
	}
	config, err := pgconn.ParseConfig(fmt.Sprintf("host=127.0.0.1 port=%d user=postgres dbname=%s password=%s sslmode=disable target_session_attrs=any", d.process.port, app, d.password))
	if err != nil {
		return err
	}
	config.DialFunc, config.RuntimeParams = d.process.dial, map[string]string{} // and none from this machine's variables
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	stalled := d.conn != nil
	if d.conn = conn; stalled {
		err = conn.Exec(ctx, unblock).Close()
	}
	return err
}

// unblock ends the query that was given up, and any transaction that the solution left open, so that one forgotten
// rollback does not fail every later step.
const unblock = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
	WHERE backend_type = 'client backend' AND pid <> pg_backend_pid() AND (usename = current_user OR state LIKE 'idle in transaction%')`

func (d *database) close() {
	if d.conn != nil {
		d.conn.Conn().Close()
	}
}

// These bound what is read of a result, since a solution can fill a table.
const (
	mostRows  = 100_000
	mostBytes = 64 << 20
)

// query runs some statements, and returns the rows of the last.
func (d *database) query(ctx context.Context, sql string) (rows []map[string]any, _ error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.connect(ctx); err != nil {
		return nil, err
	}
	results := d.conn.Exec(ctx, sql)
	for results.NextResult() {
		result, size, named := results.ResultReader(), 0, map[string]bool{}
		for _, field := range result.FieldDescriptions() {
			if named[field.Name] {
				_ = results.Close()
				return nil, fmt.Errorf("two columns are called %s: name them apart with AS", field.Name)
			}
			named[field.Name] = true
		}
		for rows = []map[string]any{}; len(rows) < mostRows && size < mostBytes && result.NextRow(); {
			row := map[string]any{}
			for i, field := range result.FieldDescriptions() {
				row[field.Name], size = value(field.DataTypeOID, result.Values()[i]), size+len(result.Values()[i])
			}
			rows = append(rows, row)
		}
		_, _ = result.Close() // results has its error
	}
	return rows, results.Close()
}

// value gives a number, a truth value or JSON as such, and all else as PostgreSQL writes it.
func value(oid uint32, text []byte) any {
	const boolean = 16
	readAsJSON := []uint32{20, 21, 23, 700, 701, 1700, 114, 3802} // int8, int2, int4, float4, float8, numeric, json, jsonb
	switch {
	case text == nil:
		return nil
	case oid == boolean:
		return string(text) == "t"
	case slices.Contains(readAsJSON, oid):
		if decoded, err := jsonmatch.Decode(text); err == nil {
			return decoded
		}
	}
	return string(text)
}
