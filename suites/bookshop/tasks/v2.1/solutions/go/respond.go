package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/jackc/pgx/v5"
)

// A refusal is an error that the client is told of.
type refusal struct {
	status  int
	Message string `json:"error"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var refused *refusal
	switch err := h(w, r); {
	case err == nil:
		return
	case errors.Is(err, pgx.ErrNoRows):
		refused = &refusal{http.StatusNotFound, "not found"}
	case !errors.As(err, &refused):
		log.Printf("%s %s: %v", r.Method, r.URL, err)
		refused = &refusal{http.StatusInternalServerError, "internal error"}
	}
	_ = respond(w, refused.status, refused) // the client has gone
}

func respond(w http.ResponseWriter, status int, body any) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	return json.NewEncoder(w).Encode(body)
}
