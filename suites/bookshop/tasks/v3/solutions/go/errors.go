package main

import (
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/jackc/pgx/v5"
)

// A refusal is an error that the client is told of.
type refusal struct {
	Status int    `json:"status,string"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
	Source object `json:"source,omitempty"`
}

func (r *refusal) Error() string { return r.Detail }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

func badParameter(name, detail string) error {
	r := refuse(http.StatusBadRequest, "%s %s", name, detail)
	r.Source = object{"parameter": name}
	return r
}

// badValue refuses what stands at a pointer from the attributes.
func badValue(at, detail string) error {
	r := refuse(http.StatusUnprocessableEntity, "%s", detail)
	r.Source = object{"pointer": "/data/attributes" + at}
	return r
}

type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := negotiate(r)
	if err == nil {
		err = h(w, r)
	}
	var refused *refusal
	switch {
	case err == nil:
		return
	case errors.Is(err, pgx.ErrNoRows):
		refused = refuse(http.StatusNotFound, "there is nothing at %s", r.URL.Path)
	case !errors.As(err, &refused):
		log.Printf("%s %s: %v", r.Method, r.URL, err)
		refused = refuse(http.StatusInternalServerError, "see the server's log")
	}
	_ = respond(w, refused.Status, document{Errors: []*refusal{refused}}) // the client has gone
}
