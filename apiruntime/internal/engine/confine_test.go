package engine

import "testing"

func TestOnlyAnObjectPassesAGuard(t *testing.T) {
	const keyed = `"parameters": {"key": "string"}, "query": "select 1 as n", "properties": {"n": "integer"}}`
	serve(t, "", files{
		"_g.ts":   `export const f = (ctx) => ctx.one("select id from guest where key = $1", ctx.params.key)`,
		"_g.star": `def f(ctx): return ctx.one("select id from guest where key = $1", ctx.params["key"])`,
		"ts.json": `{"guard": "_g.ts:f", ` + keyed, "star.json": `{"guard": "_g.star:f", ` + keyed,
	}).expect("GET /ts?key=k1", "200 ", "GET /star?key=k1", "200 ", "GET /ts?key=no", "500 ...the guard returns null", "GET /star?key=no", "500 ...the guard returns null")
}

func TestARejectionCannotBeLost(t *testing.T) {
	serve(t, "", files{"s.ts": `const wipe = (ctx) => ctx.sql("delete from booking"), refuse = async (ctx) => ctx.reject(403, "no"), fail = async () => { throw new Error("lost") }
		export default {operations: {
			caught: {run(ctx) { wipe(ctx); try { ctx.reject(403, "no") } catch {} }},
			unawaited: {run(ctx) { refuse(ctx); wipe(ctx) }},
			thrown: {run(ctx) { wipe(ctx); fail() }},
			handled: {async run() { try { await fail() } catch { return 1 } }},
			on: {run(ctx) { try { ctx.sql("select 1/0") } catch {} wipe(ctx) }},
		}}`,
	}).expect("POST /s/caught", "403 ", "POST /s/unawaited", "403 ", "POST /s/thrown", "500 ...lost", "POST /s/handled", "200 1",
		"POST /s/on", "500 ...went on after", "DELETE /rooms/1", "409 ")
}

func TestIncludeShowsOnlyWhatAnyoneMayRead(t *testing.T) {
	const guest = `{"table": "guest", "properties": {"id": "integer", "key": "string"}, "operations": `
	serve(t, "", files{
		"listed.json": guest + `{"list": {}}}`, "narrow.json": guest + `{"read": {"where": "id = 2"}}}`,
		"keyed.json": guest + `{"read": {"parameters": {"Key": {"in": "header", "required": true}}}}}`,
		"b.json": `{"table": "booking", "properties": {"id": "integer"}, "operations": {"read": {}}, "formats": "jsonapi", "relations": {"room": "rooms",
			"a": {"resource": "listed", "column": "guest_id"}, "b": {"resource": "narrow", "column": "guest_id"}, "c": {"resource": "keyed", "column": "guest_id"}}}`,
	}).expect("GET /b/1?include=room", "200 ...Attic", "GET /b/1?include=a", "400 ", "GET /b/1?include=b", "400 ", "GET /b/1?include=c", "400 ")
}

func TestAWriteHoldsToWhere(t *testing.T) {
	serve(t, "", files{"b.ts": `export default {table: "booking", guard: () => ({guest: 1}), where: "guest_id = :guest",
		properties: {id: "integer", guestId: "integer", arrives: "date", nights: "integer"}, relations: {room: "rooms"}}`,
	}).expect(
		`POST /b {"guestId":2,"room":2,"arrives":"2024-01-01","nights":1}`, `403 {"code":"out_of_reach"`,
		`PATCH /b/1 {"guestId":2}`, "403 ", `PATCH /b/1 {"room":3}`, `422 ..."field":"/room"`,
		`PATCH /b/1 {"nights":3}`, `200 {"id":1,"guestId":1,..."room":1}`, "DELETE /rooms/2", "204 ",
		"GET /openapi.json", `200 ..."/b/{id}"..."403"`, "DELETE /b/1", "204 ",
	)
}

func TestAStatementIsKnownByItsFirstWords(t *testing.T) {
	serve(t, "", files{"s.ts": `export default {operations: {
		comment: {run: (ctx) => ctx.one("-- pending\n/* a /* start */ */ select 1 /* b */ ending")},
		save: {run(ctx) { ctx.sql("set local lock_timeout = 9"); ctx.sql("savepoint a"); ctx.sql("rollback to a") }},
		undo: {run: (ctx) => ctx.sql("rollback -- to the start")}, zone: {run: (ctx) => ctx.sql("set/**/time zone 1")},
	}}`}).expect("POST /s/comment", `200 {"ending":1}`, "POST /s/save", "204 ", "POST /s/undo", "500 ...cannot end", "POST /s/zone", "500 ...cannot end")
}
