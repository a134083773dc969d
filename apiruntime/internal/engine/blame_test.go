package engine

import "testing"

func TestBadDataIsPutDownToItsSource(t *testing.T) {
	serve(t, "CREATE TABLE day (id date PRIMARY KEY, token uuid, at timestamptz); INSERT INTO day VALUES ('2024-01-01', NULL, '2024-01-01T08:00Z')", files{
		"days.json":  `{"table": "day", "properties": {"id": "string", "token": "string", "at": "datetime"}, "filters": {"token": "in", "at": "exact"}}`,
		"ratio.json": `{"query": "select id, 1 / (id - 1) as v from site", "properties": {"id": "integer", "v": "integer"}}`,
		"cast.json":  `{"query": "select city::int as v from site", "properties": {"v": "integer"}}`,
	}).expect(
		"GET /ratio", `500 {"code":"bad_sql"`, "GET /ratio/1", "500 ", "GET /cast", "500 ",
		"GET /days/never", "404 ", "DELETE /days/2024-13-01", "404 ",
		"GET /days?token=x", `400 ..."definition":"days.json#/filters/token","parameter":"token"`,
		`PATCH /days/2024-01-01 {"token":"x"}`, `422 ..."field":"/token"`,
		"GET /days?at=2024-01-01T10:00:00+02:00", `200 ..."total":1`,
		`PATCH /days/2024-01-01 Content-Type:application/vnd.api+json {"data":{"type":"days","id":"2024-01-01","relationships":{"token":{}}}}`, "422 ...no relationship",
		"GET /?format=jsonld", `200 {"@context"`,
	)
}

func TestAMistakeIsToldItsMend(t *testing.T) {
	serve(t, "CREATE TABLE n (id int GENERATED ALWAYS AS IDENTITY); CREATE VIEW v AS SELECT * FROM n", files{
		"log.ts":   `export default {operations: {a_b: {run() { console.log(1) }}}}`,
		"log_a.ts": `export default {operations: {b: {run() {}}}}`,
		"v.json":   `{"table": "v", "properties": {"id": "integer"}}`,
		"nul.json": `{"operations": {"f": {"run": "_nul.star:f"}}}`, "_nul.star": "def f(ctx):\n  ctx.log(1)\x00\n  ctx.reject(403, 'no')\n",
	}).expect("POST /log/a_b", "500 ...use ctx.log", "POST /log_a/b", "500 ...log_a_b is the full name", "GET /v", "500 ...an input without that column",
		"POST /nul/f", "500 ..._nul.star:2: it has a NUL")
}
