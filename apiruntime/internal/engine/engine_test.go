package engine

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ablate/ablate/apiruntime/internal/catalog"
	"github.com/ablate/ablate/apiruntime/internal/db"
	"github.com/ablate/ablate/apiruntime/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type files = map[string]string

const (
	sites = `{"table": "site", "properties": {"id": "integer", "city": "string"}, "relations": {"rooms": {"resource": "rooms", "by": "site_id"}}}`
	rooms = `{"table": "room", "where": "listed", "properties": {"id": "integer", "name": "string", "nightlyRate": "integer"}, "relations": {"site": "sites"},
		"filters": {"name": "contains", "id": "in", "city": {"property": "site.city"}, "rate": {"property": "nightlyRate", "match": "gt"}}, "sort": "name"}`
)

type api struct {
	*Engine
	t   *testing.T
	url string
}

func serve(t *testing.T, schema string, definitions files, env ...string) api {
	t.Parallel()
	dir, url := t.TempDir(), testkit.Database(t, schema)
	testkit.Write(t, dir, files{"sites.json": sites, "rooms.json": rooms})
	testkit.Write(t, dir, definitions)
	e := &Engine{Live: &catalog.Live{Dir: dir, Pool: db.Open(url)}, Log: func(bool, string) {}, Getenv: func(string) string { return strings.Join(env, "") }}
	t.Cleanup(e.Pool.Close)
	e.Refresh(t.Context(), true)
	return api{e, t, url}
}

// ask takes METHOD PATH, then any header as NAME:VALUE, and then any body.
func (a api) ask(request string) string {
	words := append(strings.SplitN(request, " ", 3), "")
	q := Request{Method: words[0], Target: words[1], Header: http.Header{}, Body: words[2]}
	if m := regexp.MustCompile(`^([A-Z][\w-]+):(\S+) ?`).FindStringSubmatch(q.Body); m != nil {
		q.Header.Set(m[1], m[2])
		q.Body = q.Body[len(m[0]):]
	}
	var out strings.Builder
	if err := a.Do(a.t.Context(), q, func(status int, _ http.Header) io.Writer { fmt.Fprint(&out, status, " "); return &out }); err != nil {
		return out.String() + "BROKE OFF"
	}
	return out.String()
}

// expect takes requests and answers in turn. In an answer, ... is any text, and so is what follows.
func (a api) expect(pairs ...string) {
	a.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got := a.ask(pairs[i])
		if !regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pairs[i+1]), `\.\.\.`, ".*")).MatchString(got) {
			a.t.Errorf("%.200s\n got %.600s\nwant %s", pairs[i], got, pairs[i+1])
		}
		if got[0] >= '4' && !strings.Contains(got, "(caddy resource guide ") {
			a.t.Errorf("%.200s has no hint: %s", pairs[i], got)
		}
	}
}

func TestBadRequestsGetAHint(t *testing.T) {
	serve(t, "", files{"settings.json": `{"maxBody": 300}`}).expect(
		"GET /room", `404 {"code":"no_route",...did you mean /rooms?`,
		"PUT /rooms/1", `405 {"code":"no_method"`,
		"GET /rooms Accept:text/html", "406 ",
		"GET /rooms?nme=a", `400 {"code":"unknown_parameter",...did you mean name?..."parameter":"nme"`,
		"GET /rooms?rate=1&rate=2", "400 ...more than once",
		"GET /rooms?rate=1.5", `400 ..."definition":"rooms.json#/filters/rate"`,
		"GET /rooms?name=%zz", "400 ", "GET /rooms?name=%00", "400 ", "GET /rooms?name=%ff", "400 ",
		"GET /rooms?sort=name;drop", "400 ", "GET /rooms?sort=nightlyRate", "400 ", "GET /rooms?id=1,x", "400 ",
		"GET /rooms?rate=9223372036854775807", `200 {"items":[]`,
		"GET /rooms?name='or''='", `200 {"items":[]`,
		"GET /rooms?name=%25", `200 ..."total":1,`,
		"GET /rooms?id=2,3,4&city=Ghent", `200 {"items":[{"id":2,...}],"total":1,`,
		"GET /rooms/3", "404 ", "GET /rooms/9999999999", "404 ", "GET /rooms/1%2F", "404 ", "GET /rooms/%00", "404 ",
		"POST /sites {", `400 {"code":"bad_body"`, "POST /sites []", "400 ", `POST /sites {"city":"a"} {}`, "400 ",
		`POST /sites {"city":"a","city":"b"}`, "400 ...twice",
		"POST /sites "+strings.Repeat("[", 200), "400 ...nested",
		"POST /sites "+strings.Repeat(" ", 400), "413 ",
		`POST /sites Content-Type:text/plain {}`, "415 ",
		`POST /sites {}`, "422 ...city is missing",
		`POST /sites {"city":"a\u0000"}`, "422 ",
		`POST /sites {"city":"a","id\" = 1; --":1}`, "422 ...there is no member",
	)
}

func TestTheDatabasesErrorsAreTranslated(t *testing.T) {
	serve(t, "", nil).expect(
		`POST /sites {"city":"Ghent"}`, `409 {"code":"conflict",..."field":"/city"}`,
		`PATCH /rooms/1 {"site":9}`, `422 {"code":"constraint",..."field":"/site"}`,
		`PATCH /rooms/1 {"nightlyRate":13}`, "422 ...room_nightly_rate_check",
		`PATCH /rooms/1 {"nightlyRate":3000000000}`, "422 ...out of range",
		"DELETE /rooms/1", "409 ...rows of booking refer to it",
		"DELETE /rooms/2", "204 ", "GET /sites/1", `200 {"id":1,"city":"Ghent","rooms":[1]}`,
	)
}

func TestEachTypeGoesInAndComesOut(t *testing.T) {
	const row = `"at":"2024-03-10T08:30:00+00:00","day":"2024-02-29","price":1.10,"ok":false,"tags":["a\"b","c,\\\\"],"extra":{"k":[1]},"mood":"glad","big":9007199254740993}`
	serve(t, `CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE "Odd Things" (code uuid PRIMARY KEY, at timestamp, day date, price numeric, ok boolean,
		tags text[], extra jsonb, mood mood, big bigint)`, files{"odd.json": `{"table": "\"Odd Things\"", "identifier": "code", "filters": {"mood": {}, "undated": {"property": "day", "match": "null"}},
		"properties": {"code": "string", "at": "datetime", "day": "date", "price": "number", "ok": "boolean", "tags": "array", "extra": "object", "mood": "string", "big": "integer"}}`,
	}).expect(
		`POST /odd {"code":"00000000-0000-4000-8000-000000000001",`+strings.Replace(row, "08:30:00+00", "09:30:00+01", 1), `201 {"code":"00000000-0000-4000-8000-000000000001",`+row,
		"GET /odd/nothing", "404 ", "GET /odd?mood=sad", "400 ", "GET /odd?mood=glad&undated=false", `200 ..."total":1`, "GET /odd?undated=true", `200 ..."total":0`,
	)
}

func TestABrokenDefinitionFailsAlone(t *testing.T) {
	a := serve(t, "", nil)
	const guests = `{"table": "guest", "properties": {"id": "integer"}, "operations": {"list": {}}, `
	for text, want := range map[string]string{
		"{\n\n,": `syntax...line 3..."x.json"`,
		`{"table": "gest", "properties": {"id": "integer"}}`:   `bad_reference...did you mean guest?...x.json#/table`,
		`{"table": "guest", "properties": {"ky": "string"}}`:   `bad_reference...did you mean key?...x.json#/properties/ky`,
		`{"table": "guest", "properties": {"key": "integer"}}`: `type_mismatch...x.json#/properties/key`,
		`{"table": "guest", "properties": {"id": "int"}}`:      `bad_value...x.json#/properties/id/type`,
		`{"table": "guest", "properties": {"id": "integer"}}`:  `bad_value...gives the column key no value`,
		guests + `"where": "ky = 1"}`:                          `bad_sql...x.json#/where`,
		guests + `"where": "key = :key or key = ':no'"}`:       `bad_sql...no variable :key`,
		guests + `"filters": {"a": {"sql": "id = :value"}}}`:   `bad_sql...x.json#/filters/a`,
		guests + `"filters": {"id": {"maxLength": 1}}}`:        `bad_value...are for string`,
		guests + `"filters": {"page": {"property": "id"}}}`:    `bad_value...one name`,
		guests + `"relations": {"site": "sites"}}`:             `bad_sql...x.json#/relations/site`,
		guests + `"guard": "_none.star:f"}`:                    `bad_reference...x.json#/guard`,
		guests + `"order": "-key"}`:                            `bad_reference...x.json#/order/0`,
	} {
		testkit.Write(t, a.Dir, files{"x.json": text})
		a.Refresh(t.Context(), true)
		a.expect("GET /x", `500 {"code":"`+want, "GET /x/1", "500 ", "GET /rooms/1", "200 ", "GET /openapi.json", "200 ")
	}
	// Those who refer to a resource need only its rows.
	testkit.Write(t, a.Dir, files{"sites.json": strings.Replace(sites, "{", `{"sort": "none",`, 1)})
	a.Refresh(t.Context(), true)
	a.expect("GET /sites", "500 ", "GET /rooms/1", "200 ")
}

func (a api) eventually(request, want string) {
	a.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !strings.HasPrefix(a.ask(request), want) && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	a.expect(request, want)
}

func TestAChangeIsServedAndALostDatabaseFoundAgain(t *testing.T) {
	a := serve(t, "", nil)
	go a.Watch(t.Context())
	testkit.Write(t, a.Dir, files{"lib/_n.ts": "export const n = 1", "n.ts": `import {n} from "./lib/_n"; export default {operations: {get: {method: "GET", run: () => n}}}`})
	a.eventually("GET /n/get", "200 1")
	testkit.Write(t, a.Dir, files{"lib/_n.ts": "export const n = 22"})
	a.eventually("GET /n/get", "200 22")

	name := regexp.MustCompile(`test\d+`).FindString(a.url)
	admin := func(sql string) {
		testkit.Must(t, testkit.Exec(testkit.Maintenance(), strings.ReplaceAll(sql, "NAME", name)))
	}
	const cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'NAME'"
	for _, request := range []string{"GET /rooms/1", "PATCH /rooms/1 {}"} {
		admin(cut)
		a.expect(request, "200 ")
	}
	admin("ALTER DATABASE NAME ALLOW_CONNECTIONS false")
	admin(cut)
	a.expect("GET /rooms/1", `503 {"code":"database_unavailable"`)
	a.Refresh(t.Context(), true)
	a.expect("GET /rooms/1", "503 ")
	admin("ALTER DATABASE NAME ALLOW_CONNECTIONS true")
	a.eventually("GET /rooms/1", "200 ")
}

func TestBothLanguagesHaveOneContext(t *testing.T) {
	var calls atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1); r.URL.Path == "/open/away" {
			http.Redirect(w, r, "/shut", http.StatusFound)
		}
		fmt.Fprint(w, `{"a":1}`)
	}))
	t.Cleanup(other.Close)
	const rename = `ctx.sql("update room set name = $1", "Changed"), `
	// Each is an expression of both.
	cases := [][2]string{
		{`[ctx.input["text"], ctx.request["method"], ctx.json.decode(ctx.json.encode({"a": [1.5]}))]`, `200 ["'x","POST",{"a":[1.5]}]`},
		{`ctx.sql("select $1::int[] as a, $2::jsonb as b, 2::numeric as c, '2024-01-02'::date as d", [1, 2], [3])`, `200 [{"a":[1,2],"b":[3],"c":2,"d":"2024-01-02"}]`},
		{`ctx.crypto.hmac("key", "The quick brown fox jumps over the lazy dog")`, `200 "f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8"`},
		{`ctx.fetch(ctx.env("URL") + "/open/it", {"json": 1})["json"]`, `200 {"a":1}`},
		{`ctx.fetch(ctx.env("URL") + "/open/away")["status"]`, "200 302"},
		{`ctx.fetch(ctx.env("URL") + "/open/../shut")`, `500 {"code":"not_allowed"`},
		{`ctx.fetch(ctx.env("URL") + "/opened")`, `500 {"code":"not_allowed"`},
		{`ctx.env("OTHER")`, `500 {"code":"not_allowed"`},
		{`ctx.sql("select " + ctx.input["text"])`, `500 {"code":"spliced_sql"`},
		{`ctx.sql("select $1")`, `500 {"code":"bad_sql"`},
		{`[` + rename + `ctx.reject(402, "no", {"code": "unpaid"})]`, `402 {"code":"unpaid","message":"no"`},
		{`[` + rename + `ctx.sql("commit")]`, `500 {"code":"bad_sql"`},
		{`[` + rename + `ctx.nothing()]`, `500 {"code":"script_failed","message":"...FILE:`},
		{`[` + rename + `spin()]`, `500 {"code":"script_timeout"`},
		{`[` + rename + `ctx.sql("select pg_sleep(60)")]`, `500 {"code":"script_timeout"`},
		{`ctx.respond(202, "soon")`, "202 soon"},
	}
	ts, star := "function spin() { for (;;); }\n", "def spin():\n  while True:\n    pass\n"
	var operations, pairs []string
	for i, c := range cases {
		ts += fmt.Sprintf("export const f%d = %s(ctx: any) => %s\n", i, []string{"", "async "}[i%2], c[0])
		star += fmt.Sprintf("def f%d(ctx):\n  return %s\n", i, c[0])
		for _, ext := range []string{"ts", "star"} {
			operations = append(operations, fmt.Sprintf(`"%s%d": {"input": {"text": "string"}, "run": "_f.%[1]s:f%[2]d"}`, ext, i))
			pairs = append(pairs, fmt.Sprintf(`POST /f/%s%d {"text": "'x"}`, ext, i), strings.ReplaceAll(c[1], "FILE", "_f."+ext))
		}
	}
	a := serve(t, "", files{
		"settings.json": `{"env": "URL", "fetch": "${URL}/open", "scriptTimeout": 700}`, "_f.ts": ts, "_f.star": star,
		"f.json": `{"operations": {` + strings.Join(operations, ",") + `}}`,
	}, other.URL)
	a.expect(append(pairs, "GET /rooms?name=Changed", `200 {"items":[]`)...)
	if calls.Load() != 4 {
		t.Errorf("the other service had %d calls", calls.Load())
	}
}

func TestScriptsKeepNoStateAndCannotSlipPast(t *testing.T) {
	serve(t, "", files{"s.ts": `let n = 0
		const deep = () => deep() + 1
		export default {table: "room", properties: {id: "integer"}, guard: (ctx) => ctx.request.query.open === "no" ? false : {}, parameters: {open: "string"}, operations: {
			count: {run: () => ++n}, deep: {run: deep}, cycle: {run() { const a = []; a.push(a); return a }},
			write: {method: "GET", run: (ctx) => ctx.sql("delete from booking")},
			swallow: {run(ctx) { ctx.sql("delete from booking"); try { ctx.sql("select 1/0") } catch {} }},
		}}`,
	}).expect(
		"POST /s/count", "200 1", "POST /s/count", "200 1", "POST /s/count?open=no", "500 ...the guard returns a boolean",
		"POST /s/deep", "500 ...too deep", "POST /s/cycle", "500 ...nested", "GET /s/write", "500 ...a GET cannot write",
		"POST /s/swallow", "500 ...went on after", "DELETE /rooms/1", "409 ",
	)
}

func TestWritersOfARowTakeTurns(t *testing.T) {
	a := serve(t, "", files{"r.ts": `export default {table: "room", properties: {id: "integer", nightlyRate: "integer"}, operations: {
		raise: {path: "/{id}", run(ctx) { ctx.sql("update room set nightly_rate = $2 where id = $1", ctx.id, ctx.item.nightlyRate + 1) }}}}`})
	var all sync.WaitGroup
	for range 40 {
		all.Go(func() { a.expect("POST /r/1", "200 ") })
	}
	all.Wait()
	a.expect("GET /rooms/1", `200 ..."nightlyRate":120`)
}

func TestTheFormats(t *testing.T) {
	const jsonapi, jsonld = "Content-Type:application/vnd.api+json ", "Content-Type:application/ld+json "
	serve(t, "", files{"late.json": `{"query": "select 1 / (20000 - n) as v from generate_series(:from, 20000) n", "parameters": {"from": "integer"}, "properties": {"v": "integer"}}`}).expect(
		"GET /rooms.csv?rate=60&sort=name", "200 id,name,nightlyRate,site\r\n4,\"100% \"\"Sea\"\", view\",70,2\r\n1,Attic",
		"GET /rooms?rate=999 Accept:application/json;q=0.5,text/*", "200 id,name,nightlyRate,site\r\n",
		"GET /late.csv?from=20000", "500 ", "GET /late.csv?from=1", "200 v\r\n0\r\n...BROKE OFF",
		"GET /rooms?pageSize=1&page=2&format=jsonld", `200 {"@context":"/contexts/rooms","@id":"/rooms","@type":"hydra:Collection","hydra:totalItems":3,`+
			`"hydra:member":[{"@id":"/rooms/2",..."site":"/sites/1"}],..."hydra:next":"/rooms?format=jsonld&page=3&pageSize=1"`,
		"GET /contexts/rooms", `200 ..."site":{"@type":"@id"}`, "GET /docs.jsonld", "200 ...hydra:ApiDocumentation",
		"GET / Accept:application/ld+json", `200 ..."rooms":"/rooms"`,
		"PATCH /rooms/1 "+jsonld+`{"@id":"/rooms/1","site":"/sites/2"}`, `200 ..."site":2}`,
		"PATCH /rooms/1 "+jsonapi+`{"data":{"type":"rooms","id":"1","relationships":{"site":{"data":{"type":"sites","id":"1"}}}}}`, `200 ..."site":1}`,
		"PATCH /rooms/1?format=jsonapi "+jsonapi+`{"data":{"type":"rooms","id":"1","relationships":{"site":{"data":{"type":"sites","id":"9"}}}}}`, `422 ..."pointer":"/data/relationships/site"`,
		"GET /sites/1?format=jsonapi&include=rooms", `200 ..."included":[{"type":"rooms","id":"1",...{"type":"rooms","id":"2",`,
	)
}
