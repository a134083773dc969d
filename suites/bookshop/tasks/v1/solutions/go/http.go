package main

import (
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// A refusal is an error that the client is told of.
type refusal struct {
	status  int
	Message string `json:"error"`
}

func (r *refusal) Error() string { return r.Message }

var errNotFound = &refusal{http.StatusNotFound, "not found"}

func invalid(message string) error { return &refusal{http.StatusUnprocessableEntity, message} }

// answer makes a route of a function that gives the body.
func answer[T any](status int, do func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := do(r); err != nil {
			fail(w, err)
		} else {
			respond(w, status, body)
		}
	}
}

func fail(w http.ResponseWriter, err error) {
	refused := errNotFound
	if !errors.Is(err, pgx.ErrNoRows) && !errors.As(err, &refused) {
		log.Print(err)
		refused = &refusal{http.StatusInternalServerError, "internal error"}
	}
	respond(w, refused.status, refused)
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone, or the status allows no body
}

// readBody sets the fields that the body names, and leaves the others.
func readBody(r *http.Request, into any) error {
	if err := json.NewDecoder(r.Body).Decode(into); err != nil {
		return invalid(err.Error())
	}
	return nil
}

// pathID gives 0, which nothing has, for a text that cannot be an id.
func pathID(r *http.Request) int {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 32)
	if err != nil {
		return 0
	}
	return int(id)
}

type page[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
}

func paginate[T any](r *http.Request, items []T) page[T] {
	const size = 5
	number, _ := strconv.ParseInt(r.FormValue("page"), 10, 32) // anything else is the first
	start := min(int(max(number, 1)-1)*size, len(items))
	return page[T]{items[start:min(start+size, len(items))], len(items)}
}

func all[T any](c *catalogue, r *http.Request, sql string, args ...any) ([]T, error) {
	rows, _ := c.db.Query(r.Context(), sql, args...) // rows has the error too
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

func one[T any](c *catalogue, r *http.Request, sql string, args ...any) (T, error) {
	rows, _ := c.db.Query(r.Context(), sql, args...) // rows has the error too
	return pgx.CollectOneRow(rows, pgx.RowToStructByPos[T])
}
