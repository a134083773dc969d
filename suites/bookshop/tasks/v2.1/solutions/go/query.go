package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/jackc/pgx/v5"
)

// A querier is the pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

func all[T any](ctx context.Context, db querier, sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...) // rows has the error too
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

func one[T any](ctx context.Context, db querier, sql string, args ...any) (T, error) {
	rows, _ := db.Query(ctx, sql, args...) // rows has the error too
	return pgx.CollectOneRow(rows, pgx.RowToStructByPos[T])
}

type page[T any] struct {
	Items    []T `json:"items"`
	Total    int `json:"total"`
	Page     int `json:"page"`
	PageSize int `json:"pageSize"`
	Pages    int `json:"pages"`
}

// list answers with the page that is asked for of an ordered query.
func list[T any](w http.ResponseWriter, r *http.Request, s *shop, p *params, defaultSize int, sql string, args ...any) (err error) {
	result := page[T]{Page: 1, PageSize: defaultSize}
	if n := p.integer("page", 1, maxNumber); n != nil {
		result.Page = *n
	}
	if n := p.integer("pageSize", 1, 50); n != nil {
		result.PageSize = *n
	}
	if p.err != nil {
		return p.err
	}
	if err := s.db.QueryRow(r.Context(), "SELECT count(*) FROM ("+sql+") AS found", args...).Scan(&result.Total); err != nil {
		return err
	}
	result.Pages = (result.Total + result.PageSize - 1) / result.PageSize
	sql += fmt.Sprintf(" LIMIT %d OFFSET %d", result.PageSize, (result.Page-1)*result.PageSize)
	if result.Items, err = all[T](r.Context(), s.db, sql, args...); err != nil {
		return err
	}
	return respond(w, http.StatusOK, result)
}
