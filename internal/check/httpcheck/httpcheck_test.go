package httpcheck

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/stub"
	"github.com/ablate/ablate/internal/testkit"
)

func load(text string) (*File, error) {
	files := map[string]string{
		"api.yaml": text, "schemas/book.json": `{"properties": {"id": {"$ref": "id.yaml"}}}`, "schemas/id.yaml": "type: integer",
	}
	return Load("api.yaml", func(name string) ([]byte, error) {
		if text, ok := files[name]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	})
}

// serve gives a target whose /echo describes the request, and whose /say answers as its parameters ask.
func serve(t *testing.T, routes map[string]http.HandlerFunc) Target {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"line": %q, "who": %q, "type": %q, "body": %q}`, r.Method+" "+r.RequestURI, r.Header.Get("Who"), r.Header.Get("Content-Type"), body)
	})
	mux.HandleFunc("/say", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "Text/CSV; charset=utf-8")
		w.Header().Set("Location", r.FormValue("location"))
		fmt.Fprint(w, r.FormValue("body"))
	})
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return Target{Host: "127.0.0.1:8080", Dial: func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}}
}

// expect runs a file. A step called "... => WORDS" must fail with those words, and any other must pass.
func expect(t *testing.T, target Target, text string) {
	t.Helper()
	file, err := load(text)
	testkit.Must(t, err)
	assertions, err := file.Run(t.Context(), target)
	testkit.Must(t, err)
	for i, a := range assertions {
		_, words, fails := strings.Cut(a.Name, "=> ")
		if said := a.Expected + " | " + a.Actual; a.Passed == fails || !strings.Contains(said, words) || a.Name != file.Names()[i] || len(said) > 2000 {
			t.Errorf("%s: passed is %v: %s", a.Name, a.Passed, said)
		}
	}
}

func TestRequestsInheritAndAreEncoded(t *testing.T) {
	expect(t, serve(t, nil), `
defaults: {status: 200, request: {headers: {Who: ada}}}
templates:
  post: {request: {method: post, path: /echo/}, json: {type: application/json}}
  nobody: {use: post, request: {headers: {who: null}}}
steps:
  - {name: typed, request: "GET /echo/a b?x[y]=é&z=100%25", json: {line: "GET /echo/a%20b?x%5By%5D=%C3%A9&z=100%25", who: ada}}
  - {name: query, request: {path: "/echo/?a=1", query: {z: "a+b c", b: [1, 2]}}, json: {line: "GET /echo/?a=1&z=a%2Bb%20c&b=1&b=2"}}
  - name: group
    use: nobody
    steps:
      - {name: json, request: {json: {a: null}}, json: {who: "", body: '{"a":null}'}}
      - {name: text, request: {body: "{$${x}"}, json: {body: "{$${x}"}}
      - {name: "adds up => json.type", request: {body: x, headers: {Content-Type: text/plain}}, json: {body: x}}
      - {name: "then => GET /gone: status: 200 | 404, with 404 page", request: {json: 1}, then: [{request: /gone}]}
`)
}

func TestExpectations(t *testing.T) {
	expect(t, serve(t, nil), `
defaults: {status: [200, 204], request: /say}
steps:
  - {name: csv, request: {query: {body: "\uFEFF\"a\",b\r\n\"x,\"\"y\",2\n"}}, media_type: text/csv, csv: [[a, b], ['x,"y', 2]]}
  - {name: "=> body: CSV", request: {query: {body: "a,b\nx,y,2"}}, csv: []}
  - {name: "=> media_type", media_type: text/plain}
  - {name: headers, headers: {CONTENT-length: 0, ETag: {$absent: true}}, body: ""}
  - {name: "=> headers.etag", headers: {ETag: x}}
  - {name: "=> body: JSON | an empty body", json: {}}
  - {name: "trailing => body: JSON", request: {query: {body: "{}{}"}}, json: {}}
  - {name: schema, request: {query: {body: '{"id": 1}'}}, schema: schemas/book.json}
  - {name: "=> json.id: valid by the schema | got string, want integer", request: {query: {body: '{"id": "1"}'}}, schema: {$ref: schemas/book.json}}
`)
}

func TestOneRefusalForEverythingScoresNothing(t *testing.T) {
	expect(t, serve(t, nil), `steps: [{name: "=> 404 for every one", request: /a, status: 404}, {name: "=> 200", request: /b, status: 200}]`)
	expect(t, serve(t, nil), `steps: [{name: alone, request: /a, status: 404}]`)
}

func TestCaptures(t *testing.T) {
	expect(t, serve(t, nil), `
defaults: {status: 200, request: /say}
steps:
  - name: kept though the step fails => json.n
    request: {query: {location: "http://localhost:8080/echo/1", body: '{"n": 7, "s": "a/.", "op": {"$not": 1}, "next": {"href": "?body=more"}, "far": "http://127.0.0.1:9/"}'}}
    capture: {n: json.n, s: json.s, op: json.op, next: json.next, far: json.far, at: headers.Location}
    json: {n: 8}
  - {name: typed, request: {method: PUT, path: "/echo/${s}", json: ["${n}", "#${n}"]}, json: {line: PUT /echo/a%2F., body: '[7,"#7"]'}}
  - {name: absolute, request: "GET ${at}/x", json: {line: GET /echo/1/x}}
  - {name: relative, request: "${next}", body: more}
  - {name: "=> and not to http://127.0.0.1:8080", request: "${far}"}
  - {name: "=> which is no link", request: "${n}"}
  - {name: "no operator => json", request: {query: {body: 2}}, json: "${op}"}
  - {name: "no pattern => body", request: {query: {body: a/x}}, body: {$pattern: "${s}"}}
  - {name: again => json.gone, request: {query: {body: "{}"}}, capture: {n: json.gone}}
  - {name: '=> ${n}: a value | the step "again', request: "/echo/${n}"}
`)
}

func TestConcurrentRequestsAreAllInFlightAtOnce(t *testing.T) {
	var arrived atomic.Int32
	together := make(chan struct{})
	expect(t, serve(t, map[string]http.HandlerFunc{"/last": func(w http.ResponseWriter, _ *http.Request) {
		if arrived.Add(1) == 8 {
			close(together)
			return
		}
		<-together
		w.WriteHeader(http.StatusConflict)
	}}), `
steps:
  - {name: race, request: /last, concurrent: {copies: 8, statuses: {200: 1, 409: 7}}}
  - {name: '=> statuses: {"200":2} | {"200":2,"404":2}', concurrent: {requests: [/say, /gone], copies: 2, statuses: {200: 2}}}
`)
}

type sqlError string

func (e sqlError) Error() string    { return "SQLSTATE " + string(e) }
func (e sqlError) SQLState() string { return string(e) }

func TestDatabases(t *testing.T) {
	var stock atomic.Int32
	target := serve(t, map[string]http.HandlerFunc{"/buy": func(http.ResponseWriter, *http.Request) { stock.Add(-1) }})
	target.Databases = map[string]func(context.Context, string) ([]map[string]any, error){
		"db": func(ctx context.Context, sql string) ([]map[string]any, error) {
			switch sql {
			case "restock":
				stock.Store(5)
			case "locked":
				<-ctx.Done()
				return nil, ctx.Err()
			case "23503", "42601":
				return nil, sqlError(sql)
			}
			return []map[string]any{{"sql": sql, "stock": float64(stock.Load())}}, nil
		},
	}
	expect(t, target, `
defaults: {status: 200, database: db, given: restock}
steps:
  - {name: rows, request: /buy, rows: {sql: s, match: [{stock: 4}]}, then: {request: /buy, rows: {sql: s, match: [{stock: 3}]}}}
  - {name: same, request: /say, unchanged: s}
  - {name: '=> "stock":5}] became', request: /buy, unchanged: s}
  - {name: quoted, request: {path: /say, query: {body: 'a''\'}}, capture: {v: body}, rows: {sql: "${v}", match: [{sql: 'E''a''''\\'''}]}}
  - {name: "=> holds a lock", request: /say, timeout: 20ms, given: locked}
  - {name: "=> 23503", request: /say, given: "23503"}
`)
	file, err := load(`steps: {name: bad, request: /say, status: 200, given: {sql: "42601", database: db}}`)
	testkit.Must(t, err)
	if _, err := file.Run(t.Context(), target); !errors.Is(err, sqlError("42601")) {
		t.Errorf("bad SQL gave %v", err)
	}
	if _, err := file.Run(t.Context(), serve(t, nil)); err == nil {
		t.Error("it ran without its database")
	}
}

func TestStubs(t *testing.T) {
	rules, err := stub.Parse("pay.yaml", []byte("rules: {path: /pay}"))
	testkit.Must(t, err)
	pay := stub.New(rules)
	defer pay.Close()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	pay.Serve(l)
	target := serve(t, map[string]http.HandlerFunc{"/buy": func(w http.ResponseWriter, _ *http.Request) {
		status := http.StatusBadGateway
		if response, err := http.Post("http://"+l.Addr().String()+"/pay", "", strings.NewReader(`{"cents": 5}`)); err == nil {
			status = response.StatusCode
			response.Body.Close()
		}
		w.WriteHeader(status)
	}})
	target.Stubs = map[string]*stub.Stub{"pay": pay}
	const text = `
defaults: {request: /buy}
steps:
  - {name: down, fail: {pay: 503}, status: 503}
  - {name: dropped, fail: {pay: drop}, status: 502}
  - {name: "=> none within 50ms", fail: {pay: hang}, timeout: 50ms, status: 502}
  - {name: up again, status: 200}
  - {name: calls, status: 200, calls: {pay: [{method: POST, json: {cents: 5}}]}}
  - {name: "=> calls.pay: []", status: 200, calls: {pay: []}}
`
	expect(t, target, text)
	file, _ := load(text)
	if databases, stubs := file.Needs(); len(databases) != 0 || !slices.Equal(stubs, []string{"pay"}) {
		t.Errorf("it needs %v and %v", databases, stubs)
	}
}

func TestAServerThatMisbehavesOnlyFails(t *testing.T) {
	raw := func(first, forever string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			for _, err := io.WriteString(conn, first); err == nil && forever != ""; {
				_, err = io.WriteString(conn, strings.Repeat(forever, 1000))
			}
		}
	}
	expect(t, serve(t, map[string]http.HandlerFunc{
		"/hang":     func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"/redirect": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/say", http.StatusFound) },
		"/gzip": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			defer z.Close()
			fmt.Fprint(z, cmp.Or(r.FormValue("body"), strings.Repeat(" ", 2*maxBody)))
		},
		"/closed":   raw("", ""),
		"/noise":    raw(strings.Repeat("\xff", 9000)+"\r\n\r\n", ""),
		"/short":    raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}", ""),
		"/endless":  raw("HTTP/1.1 200 OK\r\n\r\n", "0123456789"),
		"/headers":  raw("HTTP/1.1 200 OK\r\n", "A: b\r\n"),
		"/continue": raw("", "HTTP/1.1 100 Continue\r\n\r\n"),
		"/deep":     raw("HTTP/1.1 200 OK\r\n\r\n"+strings.Repeat("[", 1e5), ""),
	}), `
defaults: {status: 200}
steps:
  - {name: "=> none within 20ms", request: /hang, timeout: 20ms}
  - {name: "2 => none within 20ms", request: /hang, timeout: 20ms}
  - {name: "3 => none within 20ms", request: /hang, timeout: 20ms}
  - {name: "=> none within 4ms", request: /hang, timeout: 20ms}
  - {name: "=> 302", request: /redirect}
  - {name: gzip, request: "/gzip?body=1", json: 1}
  - {name: "bomb => more than 4096 KiB", request: /gzip}
  - {name: "=> closed with no answer", request: /closed}
  - {name: "=> malformed", request: /noise}
  - {name: "=> breaks off", request: /short}
  - {name: "=> more than 4096 KiB", request: /endless}
  - {name: "=> more than 256 KiB", request: /endless, concurrent: {copies: 20}}
  - {name: "=> 64 KiB of headers", request: /headers}
  - {name: "100 => 64 KiB of headers", request: /continue}
  - {name: "=> body: JSON", request: /deep, json: []}
`)
}

func TestADeadlineFailsWhatIsLeftAndCancellingIsAnError(t *testing.T) {
	file, err := load("steps: [{name: a, request: /, status: 200}, {name: b, request: /, status: 200}]")
	testkit.Must(t, err)
	target := serve(t, map[string]http.HandlerFunc{"/": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	assertions, err := file.Run(ctx, target)
	if err != nil || len(assertions) != 2 || slices.ContainsFunc(assertions, func(a evidence.Assertion) bool { return a.Passed }) {
		t.Errorf("got %v, %v", assertions, err)
	}
	ctx, cancel = context.WithCancel(t.Context())
	cancel()
	if _, err := file.Run(ctx, target); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestABadFileIsRefusedWithLineAndMend(t *testing.T) {
	const good = "name: b, request: /, status: 200"
	for step, words := range map[string]string{
		"request: /, status: 200":                              "no name",
		"name: a, request: /, status: 200":                     "two steps",
		"name: b, request: /, json: {}":                        "no status",
		"name: b, status: 200":                                 "no request",
		"name: b, request: GET http://x/, status: 200":         "not a request",
		"name: b, request: /100%, status: 200":                 "escape",
		"name: b, request: '/${id}', status: 200":              "captures id",
		"name: b, request: /, status: 20":                      "not the status",
		"name: b, steps: []":                                   "no steps",
		good + ", jsno: 1":                                     "unknown key",
		good + ", use: lop":                                    "no template",
		good + ", use: loop":                                   "uses itself",
		good + ", json: {$size: 1}":                            "no operator",
		good + ", json: '${id}'":                               "captures id",
		good + ", capture: {id: id}":                           "cannot be captured",
		good + ", given: select 1":                             "no database",
		good + ", database: d, rows: {sql: select 1}":          "nothing is expected",
		good + ", fail: {pay: slow}":                           "not a way to fail",
		good + ", timeout: 5":                                  "length of time",
		good + ", concurrent: {copies: 65}":                    "from 2 to 64",
		good + ", schema: {type: text}":                        "metaschema",
		good + ", schema: gone.json":                           "not exist",
		good + ", schema: {$ref: 'file:///nowhere/some.json'}": "only hidden files",
	} {
		_, err := load("steps:\n  [{name: a, request: /, status: 200}, {" + step + "}]\ntemplates: {loop: {use: loop}}")
		if err == nil || !strings.HasPrefix(err.Error(), "api.yaml:") || !strings.Contains(err.Error(), words) || hint.Of(err) == nil {
			t.Errorf("%s: %v", step, err)
		}
	}
}
