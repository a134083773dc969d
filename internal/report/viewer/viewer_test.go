package viewer

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
)

func makeRun(t *testing.T, dir, prompt string) {
	run, err := evidence.Create(dir, evidence.Plan{Name: filepath.Base(dir), Repeats: 1, Tasks: []evidence.Task{{ID: "t"}}, Arms: []evidence.Arm{{ID: "a", Name: "a"}}}, nil)
	testkit.Must(t, err)
	recorder, err := evidence.NewRecorder(run.Staging(), nil)
	testkit.Must(t, err)
	recorder.Text(evidence.PromptFile, prompt, false)
	trial, err := recorder.Seal(evidence.Seal{Run: run.ID, Slot: evidence.Slot{Task: "t", Arm: "a", Repeat: 1}})
	testkit.Must(t, err)
	testkit.Must(t, errors.Join(run.Commit(trial), run.Close()))
}

func TestOnlyItsOwnRunsAreServedAndOnlyToItsOwnPages(t *testing.T) {
	dir := testkit.Files(t, map[string]string{"in/notes.txt": "private", "in/newer/run.json": `{"format": 99}`, "in/newer/spend.jsonl": "", "in/other/run.json": "{}"})
	makeRun(t, dir+"/in/.ablate/runs/own", "shown")
	makeRun(t, dir+"/in/holed", "private")
	makeRun(t, dir+"/out", "private")
	testkit.Must(t, errors.Join(
		os.Symlink("../out", dir+"/in/link"),
		os.Rename(dir+"/in/holed/trials/t", dir+"/moved"), os.Symlink(dir+"/moved", dir+"/in/holed/trials/t"),
	))
	const slot, own = "&task=t&arm=a&repeat=1", "/trial?run=.ablate/runs/own&task=t&arm=a&repeat=1"
	handler := New(dir + "/in")
	for _, c := range []struct {
		method, host, path, site string
		status                   int
		has                      string
	}{
		{path: "/", status: 200, has: "3 runs"},
		{path: "/", status: 200, has: "format 99"},
		{path: own, status: 200, has: "shown"},
		{path: own, host: "LocalHost", site: "same-origin", status: 200},
		{path: own, host: "[::1]:9", status: 200},
		{path: own, host: "elsewhere.example:8080", status: 403},
		{path: own, host: "127.0.0.1.elsewhere.example", status: 403},
		{path: own, site: "cross-site", status: 403},
		{path: own, method: "POST", status: 405},
		{path: own + "0", status: 404},
		{path: "/notes.txt", status: 404},
		{path: "/.ablate/runs/own/run.json", status: 404},
		{path: "/run", status: 404},
		{path: "/trial?run=../out" + slot, status: 404},
		{path: "/trial?run=" + dir + "/out" + slot, status: 404},
		{path: "/trial?run=link" + slot, status: 404},
		{path: "/stamp?run=link", status: 404},
		{path: "/trial?run=.ablate/runs/own&task=../../../../../out/trials/t&arm=a&repeat=1", status: 404},
		{path: "/trial?run=holed" + slot, status: 500, has: "which view does not follow"},
	} {
		request, answer := httptest.NewRequest(c.method, "http://127.0.0.1:8080"+c.path, nil), httptest.NewRecorder()
		if request.Header.Set("Sec-Fetch-Site", c.site); c.host != "" {
			request.Host = c.host
		}
		handler.ServeHTTP(answer, request)
		if body := answer.Body.String(); answer.Code != c.status || !strings.Contains(body, c.has) || strings.Contains(body, "private") {
			t.Errorf("%+v: got %d %.300s", c, answer.Code, body)
		}
	}
	answer := httptest.NewRecorder()
	if New(dir+"/out").ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost/run?run=.", nil)); answer.Code != 200 {
		t.Errorf("a run that is the folder itself: got %d %s", answer.Code, answer.Body)
	}
}
