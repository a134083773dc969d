package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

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

// list reads the page that is asked for of an ordered query.
func list[T row](r *http.Request, s *shop, p *params, sql string, args ...any) (_ []T, page document, _ error) {
	number, size, total := 1, 10, 0
	if n := p.integer("page[number]", 1, maxNumber); n != nil {
		number = *n
	}
	if n := p.integer("page[size]", 1, 50); n != nil {
		size = *n
	}
	if p.err != nil {
		return nil, page, p.err
	}
	if err := s.db.QueryRow(r.Context(), "SELECT count(*) FROM ("+sql+") AS found", args...).Scan(&total); err != nil {
		return nil, page, err
	}
	rows, err := all[T](r.Context(), s.db, fmt.Sprintf("%s LIMIT %d OFFSET %d", sql, size, (number-1)*size), args...)
	link := func(number int) string {
		query := r.URL.Query()
		query.Set("page[number]", strconv.Itoa(number))
		return r.URL.Path + "?" + query.Encode()
	}
	last := max(1, (total+size-1)/size)
	page = document{Data: resources(rows), Meta: object{"total": total}, Links: object{"first": link(1), "last": link(last)}}
	if number > 1 {
		page.Links["prev"] = link(number - 1)
	}
	if number < last {
		page.Links["next"] = link(number + 1)
	}
	return rows, page, err
}

// include reads the resources with some ids, if the request asks for them by the name of their relationship.
func include[T row](r *http.Request, s *shop, name, sql string, ids []int) ([]resource, error) {
	switch r.URL.Query().Get("include") {
	case "":
		return nil, nil
	case name:
		rows, err := all[T](r.Context(), s.db, sql, ids)
		return resources(rows), err
	}
	return nil, badParameter("include", "can only be "+name)
}
