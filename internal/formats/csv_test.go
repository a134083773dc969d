package formats

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

func read(t *testing.T, text string, columns ...string) (*evidence.Table, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trials.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	mappings, err := ParseMappings(columns)
	if err != nil {
		return nil, err
	}
	return ReadCSV(path, mappings...)
}

func mustRead(t *testing.T, text string) *evidence.Table {
	t.Helper()
	table, err := read(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	want := &evidence.Table{
		Name: "trials.csv", Origin: evidence.Imported, State: evidence.Finished,
		Arms: []evidence.TableArm{{ID: "old", Name: "old"}, {ID: "new", Name: "new", Baseline: "old"}},
		Rows: []evidence.Row{
			{Task: "café", Arm: "old", Repeat: 1, Status: evidence.Failed, Score: new(0.5), Metrics: map[string]float64{"tokens": 12345, "cost_usd": 1.234}},
			{Task: "café", Arm: "new", Repeat: 1, Status: evidence.Passed, Score: new(1.0), Metrics: map[string]float64{"tokens": 900}},
		},
	}
	const header = "task,arm,trial,passed,score,tokens,cost_usd\n"
	for name, text := range map[string]string{
		"plain":              header + "café,old,1,0,0.5,12345,1.234\ncafé,new,1,1,1,900,\n",
		"from a spreadsheet": "\ufeffTask,ARM,Trial,Passed,Score,Tokens,Cost USD,\r\ncafé,old,1,FALSE,50%,\"12,345\",$1.234,\r\n,,,,,,,\r\ncafé,new,1,TRUE,100%,900,#N/A,\r\n",
		"in German":          "sep=;\ntask;arm;trial;passed;score;tokens;cost_usd\ncafé;old;1;FALSCH;0,5;12.345;1,234\ncafé;new;1;WAHR;1;900;\n",
		"tabs and a title":   "Results, 5\" run\n\ntask\tarm\ttrial\tpassed\tscore\tcost_usd\ttokens\ncafé\told\t1\tno\t0.5\t1.234\t12 345\ncafé\tnew\t1\tyes\t1\t\t900\n",
		"from a data frame":  "," + header + "0,café,old,0.0,0.0,0.5,1.2345e4,1.234\n1,cafe\u0301,new,0.0,1.0,1.0,900.0,NaN\n",
		"typed":              "task, arm, passed, score, tokens, cost_usd, note\ncafé , old, FAIL, .5, 12345, 1.234, \"slow, odd\"\ncafé, new, Pass, 1, 900, -, ok",
		"joined, with marks": header + "café,old,1,0,0.5,12345,1.234\n\ufeff\"Task\",Arm,Trial,Passed,Score,Tokens,Cost USD\ncafé,new,1,1,1,900,\n",
		"in Markdown":        "|task|arm|passed|score|tokens|cost_usd|\n|---|:--|--:|---|---|---|\n|café|old|0|0.5|12345|1.234|\n|café|new|1|1|900||\n",
		"joined end to end":  header + "café,old,1,0,0.5,12345,1.234\n" + header + "café,new,1,1,1,900,\n",
	} {
		if diff := cmp.Diff(want, mustRead(t, text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestWhatCouldBeMisreadIsRefusedWithItsLineAndTheMend(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "is empty",
		"task,arm,passed\n":          "no trials",
		"task;variant;passed\nt;a;1": "no column named arm",
		"task,arm,ok\nt,a,1":         "no column named passed or score",

		"task,arm,passed\nt,a,1\narm,task,passed\nb,t,1":            ":3: this is a second header",
		`{"task": "t", "arm": "a", "passed": 1, "passed": 0}`:       `:1: the row has two values for "passed"`,
		strings.Repeat(`{"a":`, 70) + "1" + strings.Repeat("}", 70): ":1: objects nest deeper than 64",
		"task,arm" + strings.Repeat(",", mostColumns) + "passed":    "more than 1000 columns",

		"task,arm,passed,Passed\nt,a,1,0":                          `:1: two columns are named "Passed"`,
		"title\ntask,arm,passed\n\nt,a,maybe":                      `:4: passed is "maybe"`,
		"task,arm,passed\nt,a,0.5":                                 `:2: passed is "0.5"`,
		"task,arm,score\nt,a,85":                                   `:2: score is "85"`,
		"task,arm,score\nt,a,0,5":                                  ":2: the header has 3 cells, but this row has 4",
		"task,arm,score,tokens\nt,a,1,\nt,b,0,5,":                  ":3: the header has 4 cells, but this row has 5",
		"task,arm,score,passed\nt,a,1":                             ":2: the header has 4 cells, but this row has 3",
		"task,arm,passed\n\"t,a,1\nt,b,1":                          ":2: ",
		"task,arm,passed\nt,a,1\nTotal,,1":                         `:3: arm is ""`,
		"task,arm,passed\nt,old,1\nu,Old.,1":                       `:3: arm is "Old.", but line 2 has "old"`,
		"task,arm,trial,passed\nt,a,1,1\nt,a,1,0":                  `:3: trial 1 of task "t" in arm "a" is already on line 2`,
		"task,arm,trial,passed\nt,a,first,1":                       `:2: trial is "first"`,
		"task,arm,status,passed\nt,a,failed,1":                     "but the status is failed",
		"task,arm,status,passed\nt,a,done,1":                       `:2: status is "done"`,
		"task,arm,passed,tokens\nt,a,1,-5":                         `:2: tokens is "-5"`,
		"task,arm,passed,tokens\nt,a,1,12k":                        `:2: tokens is "12k"`,
		"task,arm,passed,tokens\nt,a,1,Inf":                        `:2: tokens is "Inf"`,
		"task,arm,passed,tokens\nt,a,1,1.2.3":                      `:2: tokens is "1.2.3"`,
		"task,arm,passed,tokens\nt,a,1,1.234":                      "could group thousands",
		"task;arm;passed;cost_usd\nt;a;1;1,234":                    "could group thousands",
		"task,arm,model,passed\nt,a,x,1\nt,a,y,1\nu,a,,":           `:4: model is ""`,
		"task,arm,passed,goal_margin\nt,a,1,10":                    `:2: goal_margin is "10"`,
		"task,arm,passed,run_extended\nt,a,1,1\nt,b,1,":            `:3: run_extended is ""`,
		"task,arm,trial,status,passed,run\nt,a,1,,1,x\nu,a,1,,1,y": `:3: run is "y"`,
	} {
		_, err := read(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "trials.csv") || len(hint.Of(err)) == 0 {
			t.Errorf("%q: got %v with hints %q, want %q", text, err, hint.Of(err), want)
		}
	}
}

func statuses(t *evidence.Table) string {
	var all []string
	for _, row := range t.Rows {
		all = append(all, fmt.Sprint(row.Status, "/", row.Repeat))
	}
	return strings.Join(all, " ")
}

func TestAnEmptyResultIsMissingAndNotAFailure(t *testing.T) {
	table := mustRead(t, "task,arm,status,passed,score\nt,a,,1,\nt,a,,,0.5\nt,a,Error,0,\nt,a,Not run,,\n")
	if got := statuses(table); got != "passed/1 error/2 error/3 not_run/4" || table.Goal.Metric != "" {
		t.Errorf("%s, goal %+v", got, table.Goal)
	}
}

func TestAFileOfScoresIsAboutTheScore(t *testing.T) {
	table := mustRead(t, "task,arm,score\nt,a,1\nt,a,0.9\nt,b,\n")
	if got := statuses(table); got != "passed/1 failed/2 error/1" || table.Goal.Metric != "score" {
		t.Errorf("%s, goal %+v", got, table.Goal)
	}
	if !strings.Contains(fmt.Sprint(table.Warnings), "paired in the order of their rows") {
		t.Errorf("warnings: %q", table.Warnings)
	}
}

func TestAColumnSplitsArmsIntoCellsOnlyIfItVariesWithinOne(t *testing.T) {
	got := mustRead(t, "task,arm,model,agent,passed\nt,a,x,p,1\nt,b,x,q,1\nt,b,y,q,1\nt,a,y,p,1\nt,b,z,q,1\n")
	want := []evidence.TableArm{
		{ID: "a@x", Name: "a", Cell: []string{"x"}, Model: "x", Agent: "p"},
		{ID: "b@x", Name: "b", Cell: []string{"x"}, Model: "x", Agent: "q", Baseline: "a@x"},
		{ID: "b@y", Name: "b", Cell: []string{"y"}, Model: "y", Agent: "q", Baseline: "a@y"},
		{ID: "a@y", Name: "a", Cell: []string{"y"}, Model: "y", Agent: "p"},
		{ID: "b@z", Name: "b", Cell: []string{"z"}, Model: "z", Agent: "q"},
	}
	if diff := cmp.Diff(want, got.Arms); diff != "" || !strings.Contains(fmt.Sprint(got.Warnings), "b@z is compared with nothing") {
		t.Errorf("%s, warnings %q", diff, got.Warnings)
	}
}

func TestAnArmCalledBaselineIsOneWhereverItIsSorted(t *testing.T) {
	if arms := mustRead(t, "task,arm,passed\nt,agents-md,1\nt,Baseline,0\n").Arms; arms[0].Baseline != "Baseline" || arms[1].Baseline != "" {
		t.Errorf("got %+v", arms)
	}
}

func TestOtherColumnsAreOutcomesMetricsOrNotes(t *testing.T) {
	got := mustRead(t, "task,arm,passed,used,lines,typo,note\nt,a,1,yes,12,1,fine\nt,b,1,,0,1,odd\nu,a,1,,1,l,\n")
	for i, want := range []evidence.Row{
		{Outcomes: map[string]*float64{"used": new(1.0)}, Metrics: map[string]float64{"lines": 12}},
		{Outcomes: map[string]*float64{"used": nil}, Metrics: map[string]float64{"lines": 0}},
		{Metrics: map[string]float64{"lines": 1}},
	} {
		if diff := cmp.Diff(want, evidence.Row{Outcomes: got.Rows[i].Outcomes, Metrics: got.Rows[i].Metrics}); diff != "" {
			t.Errorf("row %d: %s", i, diff)
		}
	}
	if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "typo is ignored, since line 4") {
		t.Errorf("warnings: %q", got.Warnings)
	}
}

func TestTheStateFollowsFromWhyTrialsDidNotRun(t *testing.T) {
	for reason, want := range map[string]evidence.State{"budget": evidence.BudgetCut, "Quota": evidence.Unfinished, "": evidence.Finished} {
		if got := mustRead(t, "task,arm,status,reason,passed\nt,a,not_run,"+reason+",\n").State; got != want {
			t.Errorf("%q: %s, want %s", reason, got, want)
		}
	}
}

func TestAFileCannotCallItselfLive(t *testing.T) {
	if got := mustRead(t, "task,arm,passed,run_origin\nt,a,1,live\n").Origin; got != evidence.Imported {
		t.Errorf("origin %s", got)
	}
}

func TestALowTallyIsNoOutcome(t *testing.T) {
	row := mustRead(t, "task,arm,passed,api_passed,api_total,one_passed,one_total,lint_passed\nt,a,0,1,4,0,1,1\n").Rows[0]
	if got := fmt.Sprint(row.Metrics, len(row.Outcomes)); got != "map[api_passed:1 api_total:4 one_passed:0 one_total:1] 1" {
		t.Error(got)
	}
}

func TestOtherColumnsAreReadAsPeopleSaveThem(t *testing.T) {
	want := mustRead(t, "task,arm,score,used,size,api_passed,api_total\nt,a,0.5,1,1.234,1,1\n").Rows
	for _, text := range []string{
		"task,arm,score,used,size,API passed,API Total\nt,a,0.5,1.0,1.234,1,1\n",
		"task;arm;score;used;size;api_passed;api_total\nt;a;0,5;1,00;1,234;1;1\n",
		"task,arm,score,used,size,api_passed,api_total\nt,a,\"0,5\",PASS,\"1,234\",1,1\n",
	} {
		if diff := cmp.Diff(want, mustRead(t, text).Rows); diff != "" || want[0].Metrics["size"] != 1.234 || len(want[0].Outcomes) != 1 {
			t.Errorf("%q: %s", text, diff)
		}
	}
	for text, warning := range map[string]string{
		"task;arm;passed;size\nt;a;1;1,234\n":    "could group thousands",
		"task,arm,score\nt,a,0.5\nAverage,a,0.5": `Line 3 counts as a trial of the task "Average"`,
	} {
		if got := fmt.Sprint(mustRead(t, text).Warnings); !strings.Contains(got, warning) {
			t.Errorf("%q: %s", text, got)
		}
	}
}

func TestAReasonIsMasked(t *testing.T) {
	if got := mustRead(t, "task,arm,passed,reason\nt,a,0,no mail to ann@corp.example\n").Rows[0].Reason; got != "no mail to [e-mail]" {
		t.Error(got)
	}
}
