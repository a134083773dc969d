package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/ablate/ablate/internal/testkit"
)

func TestATranscriptIsTheSameHoweverItIsSaved(t *testing.T) {
	text := jsonLines(claudeSession(shell, "")...)
	marked, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	for name, saved := range map[string]string{
		"CR": strings.ReplaceAll(text, "\n", "\r"), "UTF-16": marked, "UTF-16 with no mark": marked[2:],
		"joined from files with marks": "\uFEFF" + strings.ReplaceAll(text, "\n", "\n\uFEFF"),
	} {
		_, table, err := importFiles(t, map[string]string{"mes données/é.jsonl": saved}, Options{Paths: []string{"mes données"}})
		if err != nil || len(table.Rows) != 1 || figures(table.Rows[0], sums) != "2 1 20 10 200 230" {
			t.Errorf("%s: %v, %+v", name, err, table)
		}
	}
}

func TestATranscriptThatIsTooLargeIsRefusedWithItsLimit(t *testing.T) {
	for name, text := range map[string]string{
		"lines": jsonLines(claudeSession(shell, "")...), "stream": transcriptCases()["gemini's stream"].files["x.jsonl"],
		"document": trajectory("", asked), "traces": otlpExport(otlpSpan("a", 1, 0, requested()...)),
	} {
		dir := testkit.Files(t, map[string]string{"in/x": text + strings.Repeat("\n", headSize)})
		testkit.Must(t, os.Truncate(dir+"/in/x", largestText+1))
		for _, path := range []string{"/in/x", "/in"} {
			if _, _, err := Import(t.Context(), Options{Paths: []string{dir + path}, Out: dir + "/run"}); err == nil || !strings.Contains(err.Error(), "limit of 256 MiB") {
				t.Errorf("%s, as %s: %v", name, path, err)
			}
		}
	}
}

// Each reader is given the file, as --format would, and so is Harbor's as the result of a trial.
func FuzzReaders(f *testing.F) {
	for _, c := range transcriptCases() {
		if text, ok := c.files["x.jsonl"]; ok && len(c.files) == 1 && c.warning == "" {
			f.Add(text)
		}
	}
	f.Add(trajectory("", asked, replied(110, 100, 0, 5)))
	f.Add(otlpExport(otlpSpan("a", 1, 0, requested()...)))
	f.Add(harborResult("t", `{"reward": 1}`, "", ""))
	f.Add(`{"runs": [{"eval_id": 0, "configuration": "with_skill", "result": {"pass_rate": 1}}]}`)
	dir := f.TempDir()
	file := filepath.Join(dir, "job", "t", "result.json")
	testkit.Must(f, os.MkdirAll(filepath.Dir(file), 0o700))
	o := Options{Out: filepath.Join(dir, "run")}
	w, err := newWriter(o, "fuzz") // nothing is written to it
	testkit.Must(f, err)
	defer w.undo()
	f.Fuzz(func(t *testing.T, text string) {
		testkit.Must(t, os.WriteFile(file, []byte(text), 0o600))
		for _, r := range readers {
			j := &job{Options: o, writer: w, ctx: t.Context(), taken: map[string]bool{}, harborJobs: map[string]harborJob{}}
			in, err := j.open(map[bool]string{false: file, true: filepath.Dir(file)}[r.folders])
			testkit.Must(t, err)
			if !r.recognise(in) && r.folders {
				continue
			}
			_ = r.read(in, func(trial *Trial) error { // to refuse the file is sound
				trial.complete()
				if u := trial.Usage; u != nil && min(u.Input, u.Output, u.CacheRead, u.CacheWrite) < 0 {
					t.Errorf("%s counts %+v", r.name, *u)
				}
				if g := trial.Grade; g != nil && g.Score != nil && !(*g.Score >= 0 && *g.Score <= 1) {
					t.Errorf("%s scores %v", r.name, *g.Score)
				}
				return nil
			})
		}
	})
}
