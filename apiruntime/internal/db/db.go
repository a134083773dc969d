// Package db is the way to PostgreSQL. Every value goes as a parameter, and every error comes back as a fault.
package db

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ablate/ablate/apiruntime/internal/fault"
	"github.com/ablate/ablate/apiruntime/internal/value"
)

// A Pool connects when it is first used, so that a server can start before its database.
type Pool struct {
	pool    *pgxpool.Pool
	why     string // there is none
	streams chan struct{}
}

// Open returns a pool. If the address is no good, each use says so.
func Open(url string) *Pool {
	config, err := pgxpool.ParseConfig(url)
	if url == "" || err != nil {
		return &Pool{why: "DATABASE_URL is not set, or is not like postgres://USER:PASSWORD@HOST/NAME"}
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 16
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	config.ConnConfig.RuntimeParams["timezone"] = "UTC"
	config.ConnConfig.RuntimeParams["standard_conforming_strings"] = "on"
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return &Pool{why: err.Error()}
	}
	return &Pool{pool: pool, streams: make(chan struct{}, max(1, config.MaxConns/2))}
}

// Stream waits for a turn to hold a connection for as long as a client reads. Half of the pool is kept from that.
func (p *Pool) Stream(ctx context.Context) (leave func(), _ error) {
	if p.pool == nil {
		return nil, fault.Unavailable.New("%s", p.why)
	}
	select {
	case p.streams <- struct{}{}:
		return func() { <-p.streams }, nil
	case <-ctx.Done():
		return nil, fault.Slow.New("too many lists are being streamed").Mend("try again, or raise pool_max_conns").See("commands")
	}
}

// Close waits for the connections that are in use.
func (p *Pool) Close() {
	if p.pool != nil {
		p.pool.Close()
	}
}

// A Session is one request's use of the database. It holds a connection only during a statement or a transaction.
type Session struct {
	*Pool
	conn *pgxpool.Conn // in a transaction
}

// use runs something on the transaction's connection, or else on any. If that one had been lost and nothing has come of
// the attempt, it tries once more on a new one.
func (s *Session) use(ctx context.Context, keep bool, do func(*pgx.Conn) (begun bool, _ error)) error {
	if s.pool == nil {
		return fault.Unavailable.New("%s", s.why)
	}
	if s.conn != nil {
		_, err := do(s.conn.Conn())
		return translate(ctx, err)
	}
	for again := false; ; again = true {
		conn, err := s.pool.Acquire(ctx)
		if err != nil {
			return translate(ctx, err)
		}
		begun, err := do(conn.Conn())
		lost := conn.Conn().IsClosed() && ctx.Err() == nil
		if keep && err == nil {
			s.conn = conn
			return nil
		}
		// After a change to a table, a statement that was prepared before fails once.
		pgErr, _ := errors.AsType[*pgconn.PgError](err)
		stale := pgErr != nil && pgErr.Code == "0A000"
		if conn.Release(); !lost && !stale || begun || again {
			return translate(ctx, err)
		}
		s.pool.Reset()
	}
}

// Begin starts a transaction, unless one is open.
func (s *Session) Begin(ctx context.Context, writes bool) error {
	if s.conn != nil {
		return nil
	}
	return s.use(ctx, true, func(c *pgx.Conn) (bool, error) {
		_, err := c.Exec(ctx, map[bool]string{true: "BEGIN", false: "BEGIN READ ONLY"}[writes])
		return false, err
	})
}

// Finish ends any transaction. Without commit it rolls back, but finds the faults that a commit would have.
func (s *Session) Finish(ctx context.Context, commit bool) error {
	if s.conn == nil {
		return nil
	}
	defer s.Close()
	if s.conn.Conn().PgConn().TxStatus() == 'E' {
		return wentOn()
	}
	_, err := s.conn.Exec(ctx, map[bool]string{true: "COMMIT", false: "SET CONSTRAINTS ALL IMMEDIATE"}[commit])
	return translate(ctx, err)
}

// Close rolls back any transaction.
func (s *Session) Close() {
	if s.conn == nil {
		return
	}
	if s.conn.Conn().PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_, _ = s.conn.Exec(ctx, "ROLLBACK") // if it fails, the pool drops the connection
	}
	s.conn.Release()
	s.conn = nil
}

func (s *Session) query(ctx context.Context, sql string, args []any, each func(pgx.Rows) error) (tag pgconn.CommandTag, _ error) {
	var own error
	err := s.use(ctx, false, func(c *pgx.Conn) (begun bool, _ error) {
		encoded, err := encode(ctx, c, sql, args)
		if err != nil {
			return false, err
		}
		reading, stop := context.WithCancel(ctx)
		defer stop()
		rows, _ := c.Query(reading, sql, encoded...) // the rows have its error
		for own == nil && rows.Next() {
			begun, own = true, each(rows)
		}
		if own != nil {
			stop() // or closing would read all the rest
		}
		rows.Close()
		tag = rows.CommandTag()
		return begun, rows.Err()
	})
	if own != nil {
		return tag, own
	}
	return tag, err
}

// Each runs a statement whose columns are all JSON. The values last only for the call.
func (s *Session) Each(ctx context.Context, sql string, args []any, each func(values [][]byte) error) error {
	_, err := s.query(ctx, sql, args, func(rows pgx.Rows) error { return each(rows.RawValues()) })
	return err
}

// encode gives each argument as text, which the server reads as the type that it expects.
func encode(ctx context.Context, c *pgx.Conn, sql string, args []any) ([]any, error) {
	encoded := make([]any, len(args))
	for i, arg := range args {
		if arg != nil {
			encoded[i] = value.Text(arg)
		}
	}
	if !slices.ContainsFunc(args, func(arg any) bool { _, is := arg.([]any); return is }) {
		return encoded, nil
	}
	statement, err := c.Prepare(ctx, "", sql)
	if err != nil {
		return nil, err
	}
	for i, oid := range statement.ParamOIDs[:min(len(args), len(statement.ParamOIDs))] {
		if list, ok := args[i].([]any); ok && oid != pgtype.JSONOID && oid != pgtype.JSONBOID {
			encoded[i] = arrayLiteral(list)
		}
	}
	return encoded, nil
}

func arrayLiteral(list []any) string {
	items := make([]string, len(list))
	for i, item := range list {
		switch item := item.(type) {
		case nil:
			items[i] = "NULL"
		case []any:
			items[i] = arrayLiteral(item)
		default:
			items[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value.Text(item)) + `"`
		}
	}
	return "{" + strings.Join(items, ",") + "}"
}

// Describe checks a statement without running it, and returns its columns.
func (s *Session) Describe(ctx context.Context, sql string) (columns []pgconn.FieldDescription, err error) {
	err = s.use(ctx, false, func(c *pgx.Conn) (bool, error) {
		statement, err := c.Prepare(ctx, "", sql)
		if err == nil {
			columns = statement.Fields
		}
		return false, err
	})
	return columns, err
}
