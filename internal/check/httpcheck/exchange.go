package httpcheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/jsonmatch"
	"github.com/ablate/ablate/internal/stub"
)

const maxConcurrent = 64

// An exchange is an Exchange with all that it inherits.
type exchange struct {
	database  string
	given     []query
	fail      map[string]stub.Failure
	requests  []request
	timeout   time.Duration
	status    []int
	tally     *expectation
	answer    []expectation // of each answer
	schemas   []*jsonschema.Schema
	jsonAPI   bool
	openAPI   bool
	rows      []query
	unchanged []query
	calls     []expectation // their subject is the stub
	capture   map[string]string
}

// An expectation is a matcher that is yet to be given its captured values.
type expectation struct {
	subject, at string
	expected    any
	compile     compileFunc
}

type query struct {
	sql, database, at string
	expected          any
}

// exchange lays the layers over each other, and checks the result.
func (l *loader) exchange(at string, layers []layer) *exchange {
	x := &exchange{fail: map[string]stub.Failure{}, capture: map[string]string{}}
	base := request{method: "GET"}
	var concurrent layer
	for _, part := range layers {
		base = l.overlay(base, part.Request, part.at+".request")
		if part.Concurrent != nil {
			concurrent = part
		}
		l.arrangements(x, part)
		l.expectations(x, part)
	}
	x.requests = []request{base}
	if concurrent.Exchange != nil {
		l.concurrent(x, concurrent.Concurrent, concurrent.at+".concurrent")
	}
	switch {
	case len(l.errs) > 0: // a template may be missing
	case slices.ContainsFunc(x.requests, func(r request) bool { return r.path == "" }):
		l.refuse(at, "add request: GET /PATH", "the step has no request")
	case len(x.status) == 0 && x.tally == nil:
		l.refuse(at, "add status: 200, or the one that you expect", "the step expects no status, so an error could pass it")
	}
	l.services(x)
	l.captures(x, at)
	return x
}

func (l *loader) arrangements(x *exchange, part layer) {
	x.database = cmp.Or(part.Database, x.database)
	for i, q := range part.Given {
		x.given = append(x.given, query{sql: q.SQL, database: q.Database, at: fmt.Sprint(part.at, ".given.", i)})
	}
	for name, how := range part.Fail {
		if x.fail[name] = stub.Failure(how); !x.fail[name].Valid() {
			l.refuse(part.at+".fail."+name, "write drop, hang, garbage, or a status such as 503", "%q is not a way to fail", how)
		}
	}
	if part.Timeout != "" {
		var err error
		if x.timeout, err = time.ParseDuration(part.Timeout); err != nil || x.timeout <= 0 {
			l.refuse(part.at+".timeout", "write it with a unit, such as 5s", "%q is not a length of time", part.Timeout)
		}
	}
	for name, source := range part.Capture {
		subject, _, _ := strings.Cut(source, ".")
		if !validName.MatchString(name) || !slices.Contains([]string{"json", "headers", "body", "csv"}, subject) {
			l.refuse(part.at+".capture."+name, "write a name of letters, digits and _, and a place such as json.items.0.id or headers.location",
				"%s cannot be captured as %s", source, name)
		}
		if x.capture[name] = source; subject == "headers" {
			x.capture[name] = strings.ToLower(source)
		}
	}
}

// replace puts an expectation in the place of those with its subject. One that expects nil only removes them.
func replace(list []expectation, e expectation) []expectation {
	list = slices.DeleteFunc(list, func(old expectation) bool { return old.subject == e.subject })
	if e.expected == nil {
		return list
	}
	return append(list, e)
}

func (l *loader) expectations(x *exchange, part layer) {
	at := part.at + "."
	if l.doc.Has(at + "status") {
		x.status = part.Status
	}
	if slices.ContainsFunc(part.Status, func(status int) bool { return status < 200 || status > 599 }) {
		l.refuse(at+"status", "choose from 200 to 599", "that is not the status of an answer")
	}
	if l.doc.Has(at + "media_type") {
		e := expectation{subject: "media_type", at: at + "media_type", compile: jsonmatch.CompileText}
		if strings.Contains(part.MediaType, ";") {
			l.refuse(e.at, "match parameters with headers: {Content-Type: ...}", "a media type has no parameters")
		} else if part.MediaType != "" {
			e.expected = strings.ToLower(part.MediaType)
		}
		x.answer = replace(x.answer, e)
	}
	for _, name := range l.doc.Keys(at + "headers") {
		x.answer = replace(x.answer, expectation{"headers." + strings.ToLower(name), at + "headers." + name, part.Headers[name], jsonmatch.CompileText})
	}
	for _, e := range []expectation{
		{"body", at + "body", part.Body, jsonmatch.CompileText},
		{"json", at + "json", part.JSON, jsonmatch.Compile},
		{"csv", at + "csv", part.CSV, jsonmatch.CompileText},
		{"operations", at + "operations", part.Operations, jsonmatch.Compile},
	} {
		if l.doc.Has(e.at) {
			x.answer = append(x.answer, e)
		}
	}
	if l.doc.Has(at + "schema") {
		schema, err := l.schemas.compile(part.at, part.Schema)
		if x.schemas = append(x.schemas, schema); err != nil {
			l.refuse(at+"schema", "write a JSON Schema, or the name of a hidden file that holds one", "%w", err)
		}
	}
	if l.doc.Has(at + "jsonapi") {
		x.jsonAPI = part.JSONAPI
	}
	if l.doc.Has(at + "openapi") {
		x.openAPI = part.OpenAPI
	}
	for i, r := range part.Rows {
		q := query{r.SQL, r.Database, fmt.Sprint(at, "rows.", i), r.Match}
		if x.rows = append(x.rows, q); r.Match == nil {
			l.refuse(q.at, "add match: [{COLUMN: VALUE}], or match: [] for no rows", "nothing is expected of the query")
		}
	}
	for i, q := range part.Unchanged {
		x.unchanged = append(x.unchanged, query{sql: q.SQL, database: q.Database, at: fmt.Sprint(at, "unchanged.", i)})
	}
	for _, name := range l.doc.Keys(at + "calls") {
		x.calls = replace(x.calls, expectation{name, at + "calls." + name, part.Calls[name], jsonmatch.Compile})
	}
}

func (l *loader) concurrent(x *exchange, c *Concurrent, at string) {
	if base := x.requests[0]; len(c.Requests) > 0 {
		x.requests = nil
		for i, r := range c.Requests {
			x.requests = append(x.requests, l.overlay(base, r, fmt.Sprint(at, ".requests.", i)))
		}
	}
	copies := cmp.Or(c.Copies, 1)
	if n := len(x.requests) * min(copies, maxConcurrent+1); copies < 0 || n < 2 || n > maxConcurrent {
		l.refuse(at, "set copies, or list the requests", "concurrent sends from 2 to %d requests", maxConcurrent)
		return
	}
	x.requests = slices.Repeat(x.requests, copies)
	if len(x.capture) > 0 {
		l.refuse(at, "capture in a request under then", "nothing can be captured from concurrent requests")
	}
	if c.Statuses != nil {
		x.tally = &expectation{"statuses", at + ".statuses", map[string]any{"$exact": c.Statuses}, jsonmatch.Compile}
	}
}

func (l *loader) services(x *exchange) {
	for _, queries := range [][]query{x.given, x.rows, x.unchanged} {
		for i := range queries {
			q := &queries[i]
			if q.database = cmp.Or(q.database, x.database); q.database == "" {
				l.refuse(q.at, "add database: SERVICE to the step, or to the defaults", "the query names no database")
			}
			if l.databases[q.database] = true; strings.TrimSpace(q.sql) == "" {
				l.refuse(q.at, "add sql: STATEMENT", "the query is empty")
			}
			if strings.Contains(q.sql, "'${") {
				l.refuse(q.at, "remove the quotes around it", "a captured value is quoted already")
			}
		}
	}
	for name := range x.fail {
		l.stubs[name] = true
	}
	for _, e := range x.calls {
		l.stubs[e.subject] = true
	}
}

// captures sees that each value is captured before it is used, and that the matchers are valid.
func (l *loader) captures(x *exchange, at string) {
	use := func(at string, try func(*filler) error) {
		f := &filler{lookup: func(name string) (capture, bool) { return capture{value: "0"}, l.captured[name] }}
		if l.report(try(f)); f.missing != "" {
			l.refuse(at, cmp.Or(hint.Choices(f.missing, slices.Sorted(maps.Keys(l.captured))), "add capture: {NAME: json.PATH} to one; $${ stands for ${"),
				"no earlier request captures %s", f.missing)
		}
	}
	queries := func(queries []query) {
		for _, q := range queries {
			use(q.at, func(f *filler) error { f.text(q.sql, sqlLiteral); return nil })
		}
	}
	queries(x.given)
	queries(x.unchanged)
	for _, r := range x.requests {
		use(at, func(f *filler) error {
			if _, err := r.build(f, "127.0.0.1:80"); err != nil && f.missing == "" && r.path != "" {
				return hint.With(l.doc.Errorf(at+".request", "%w", err), "write a path such as /books?page=2, with %%25 for a percent sign")
			}
			return nil
		})
	}
	for name := range x.capture {
		l.captured[name] = true
	}
	queries(x.rows)
	expectations := slices.Concat(x.answer, x.calls)
	if x.tally != nil {
		expectations = append(expectations, *x.tally)
	}
	for _, q := range x.rows {
		expectations = append(expectations, expectation{at: q.at + ".match", expected: q.expected, compile: jsonmatch.Compile})
	}
	for _, e := range expectations {
		use(e.at, func(f *filler) error { _, err := e.compile(l.doc, e.at, f.value(e.expected)); return err })
	}
}
