package main

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const maxNumber = 1_000_000

// parseID gives 0, which no row has, for a text that cannot be an id.
func parseID(text string) int {
	id, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0
	}
	return int(id)
}

// params reads a query's parameters. One that is absent is nil, and one that is not allowed sets err.
type params struct {
	url.Values
	err error
}

func readParams(r *http.Request) *params { return &params{Values: r.URL.Query()} }

func param[T any](p *params, name string, parse func(string) (T, bool)) *T {
	if p.Get(name) == "" {
		return nil
	}
	value, ok := parse(p.Get(name))
	if !ok {
		p.err = refuse(http.StatusBadRequest, "%s cannot be %q", name, p.Get(name))
	}
	return &value
}

func (p *params) integer(name string, least, most int) *int {
	return param(p, name, func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && least <= n && n <= most
	})
}

func (p *params) date(name string) *time.Time {
	return param(p, name, func(text string) (time.Time, bool) {
		day, err := time.Parse(time.DateOnly, text)
		return day, err == nil
	})
}

func (p *params) boolean(name string) *bool {
	return param(p, name, func(text string) (bool, bool) { return text == "true", text == "true" || text == "false" })
}

func readObject(r *http.Request) (body map[string]any, _ error) {
	text, err := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	if err != nil || json.Unmarshal(text, &body) != nil || body == nil {
		return nil, refuse(http.StatusBadRequest, "the body must be a JSON object")
	}
	return body, nil
}

func integer(object map[string]any, name string, least, most float64) (int, error) {
	n, ok := object[name].(float64)
	if !ok || n != math.Trunc(n) || n < least || n > most {
		return 0, refuse(http.StatusUnprocessableEntity, "%s must be an integer from %.0f to %.0f", name, least, most)
	}
	return int(n), nil
}
