package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/formats"
	"github.com/ablate/ablate/internal/testkit"
)

// importFiles imports paths among some files, from their folder.
func importFiles(t *testing.T, files map[string]string, o Options) (*evidence.Run, *evidence.Table, error) {
	t.Helper()
	if files != nil {
		t.Chdir(testkit.Files(t, files))
	}
	o.Out = filepath.Join(t.TempDir(), "run")
	if _, _, err := Import(t.Context(), o); err != nil {
		if _, left := os.Stat(o.Out); left == nil {
			t.Errorf("%v left a folder", err)
		}
		return nil, nil, err
	}
	run, err := evidence.Open(o.Out)
	testkit.Must(t, err)
	table, err := run.Table(nil)
	testkit.Must(t, err)
	return run, table, nil
}

// figures gives some metrics of a row, with a dash for one that is unknown.
func figures(row evidence.Row, metrics string) string {
	var cells []string
	for name := range strings.FieldsSeq(metrics) {
		if v, ok := row.Metrics[name]; ok {
			cells = append(cells, fmt.Sprint(v))
		} else {
			cells = append(cells, "-")
		}
	}
	return strings.Join(cells, " ")
}

func warns(table *evidence.Table, text string) bool {
	return slices.ContainsFunc(table.Warnings, func(w string) bool { return strings.Contains(w, text) })
}

func TestATableComesBackAsItWasRead(t *testing.T) {
	for name, text := range map[string]string{
		"matrix.csv": "task,arm,model,trial,status,reason,score,tokens,tidy,findings,from_task,goal_margin,run_reused\n" +
			"org/a,base,m/1,1,passed,,1,10,1,,,0.2,1\norg/a,new,m/1,1,failed,timeout,0.5,20,0,X;Y,,0.2,1\n..,base,m2,3,error,provider,,,,,org/a,0.2,1\n" +
			"..,new,m2,3,not_run,budget,,,,,org/a,0.2,1\nother/a,new,m2,1,no_outcome,,,7,,,,0.2,1\nother/a,base,m2,1,skipped,,,,,,,0.2,1\n",
		"rows.jsonl": `{"task": "a", "arm": "x", "passed": true, "cost_usd": 1.234, "usage": {"n": 5}}` + "\n" + `{"arm": "y", "task": "a", "passed": null}` + "\n",
		"rows.json":  `{"name": "n", "rows": [{"task": "a", "arm": "x", "score": 0.125}, {"task": "a", "arm": "y", "score": 1}]}`,
	} {
		_, got, err := importFiles(t, map[string]string{name: text}, Options{Paths: []string{name}})
		testkit.Must(t, err)
		want, err := formats.ReadCSV(name)
		testkit.Must(t, err)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(evidence.Table{}, "Name", "Path", "Folder"), cmpopts.IgnoreFields(evidence.TableArm{}, "Footing")); diff != "" || len(got.Rows) < 2 {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestANameStaysOnItsLineAndFindsItsOutcome(t *testing.T) {
	_, table, err := importFiles(t, map[string]string{
		"job/t/result.json": harborResult("t\n::error::x", `{"a": 1, "b": 0}`, "", ""), "o.csv": "task,arm,passed\nt?::error::x,a?b,1\n",
	}, Options{Paths: []string{"a\u202eb=job"}, Outcomes: "o.csv"})
	testkit.Must(t, err)
	if row := table.Rows[0]; row.Slot().String() != "t?::error::x/a?b/1" || row.Status != evidence.Passed {
		t.Errorf("got %+v", row)
	}
}

func TestASkillsBenchmarkHasTheArmWithoutItForBaseline(t *testing.T) {
	_, table, err := importFiles(t, map[string]string{"benchmark.json": `{"runs": [
		{"eval_id": 0, "configuration": "with_skill", "result": {"pass_rate": 1, "total": 2, "tokens": 900, "time_seconds": 1.5}},
		{"eval_id": 0, "configuration": "without_skill", "result": {"pass_rate": 0.5, "total": 2, "tokens": 0}},
		{"eval_id": 1, "configuration": "without_skill", "result": {"pass_rate": 0, "total": 0}}]}`}, Options{Paths: []string{"benchmark.json"}})
	testkit.Must(t, err)
	var got []string
	for _, row := range table.Rows {
		got = append(got, fmt.Sprintln(row.Task, row.Arm, row.Status, figures(row, "tokens reported_tokens wall_seconds")))
	}
	want := []string{"eval-0 without_skill failed - - -\n", "eval-1 without_skill error - - -\n", "eval-0 with_skill passed - 900 1.5\n"}
	if diff := cmp.Diff(want, got); diff != "" || table.Arms[1].Baseline != "without_skill" {
		t.Error(diff, table.Arms)
	}
}

func TestWhatCannotBeImportedIsNamed(t *testing.T) {
	files := map[string]string{
		"v2.jsonl": `{"type": "meta", "meta": {"schema_version": "ATIF-v2.0"}}` + "\n{}\n", "v19.json": `{"schema_version": "ATIF-v1.9", "steps": [{}]}`,
		"none.json": `{"schema_version": "ATIF-v1.8", "steps": []}`, "bad.json": `{"schema_version": "ATIF-v1.8", "steps": [{]}}`,
		"t.csv": "task,arm,passed\nt,a,1\nt,b,0\n", "u.csv": "task,arm,passed\nt,a,1\n", "v.csv": "task,arm,passed\nT,a,1\n", "cut.jsonl": `{"task": "t", "arm": "a", "passed": 1}` + "\n{\"task",
		"job/t/result.json": `{"trial_name": "t", "schema_version": 2}`, "empty/notes.txt": "",
	}
	t.Chdir(testkit.Files(t, files))
	for paths, want := range map[string]string{
		"v2.jsonl": "is ATIF-v2.0, and this ablate reads ATIF-v1.0 to ATIF-v1.8", "v19.json": "is ATIF-v1.9", "none.json": "has no steps", "bad.json": "not valid JSON",
		"t.csv u.csv": "both have the trial t/a/1", "t.csv v.csv": "would share a folder", "x=t.csv": "cannot be the one arm x", "cut.jsonl": "after line 1 is broken",
		"job": "version 2 of Harbor's results", "empty": "holds no trial", "x=nothing": "there is no nothing",
	} {
		if _, _, err := importFiles(t, nil, Options{Paths: strings.Fields(paths)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", paths, err)
		}
	}
}
