package engine

import (
	"io"
	"net/http"
	"sync"
	"testing"
)

func TestCSVKeepsItsData(t *testing.T) {
	serve(t, "", files{"t.ts": `export default {rows: () => [{v: "a\rb\nc"}, {v: null}, {v: "d"}], properties: {v: "string"}}`}).
		expect("GET /t.csv", "200 v\r\n\"a\rb\nc\"\r\n\"\"\r\nd\r\n")
}

func TestAGuardedStreamOutlastsTheTimeLimit(t *testing.T) {
	a := serve(t, "", files{"settings.json": `{"requestTimeout": 1500}`, "t.ts": `export default {guard: (ctx) => ctx.one("select 1 as a"), properties: {v: "string"},
		query: "select repeat('x', 200) || pg_sleep((n % 256 = 0)::int * 0.2) as v from generate_series(1, 2560) n"}`})
	if got := a.ask("GET /t.csv"); len(got) != len("200 v\r\n")+2560*202 {
		t.Errorf("it has %d bytes, and ends with %q", len(got), got[max(0, len(got)-20):])
	}
	if got := a.ask("HEAD /t.csv"); got != "200 " {
		t.Errorf("HEAD gives %.20q", got)
	}
}

func TestStalledStreamsLeaveConnectionsForOthers(t *testing.T) {
	a := serve(t, "", nil)
	var all sync.WaitGroup
	begun, resume := make(chan bool, 20), make(chan bool)
	for range cap(begun) {
		all.Go(func() {
			err := a.Do(t.Context(), Request{Method: "GET", Target: "/rooms.csv", Header: http.Header{}}, func(int, http.Header) io.Writer {
				begun <- true
				<-resume
				return io.Discard
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	for range 8 {
		<-begun
	}
	if a.expect("GET /rooms/1", "200 "); len(begun) > 0 {
		t.Errorf("%d streams hold a connection", 8+len(begun))
	}
	close(resume)
	all.Wait()
}
