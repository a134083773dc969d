package report

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	reader "github.com/ablate/ablate/internal/formats"
	"github.com/ablate/ablate/internal/hint"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs; if that is meant, run go test -update:\n%s", path, diff)
	}
}

func TestSummariesReadAsRecorded(t *testing.T) {
	var all strings.Builder
	for _, e := range examples() {
		all.WriteString("-- " + e.name + " --\n" + written(t, "summary", e.table))
	}
	golden(t, "summaries.txt", all.String())
}

func TestFormatsReadAsRecorded(t *testing.T) {
	golden(t, "runs.md", written(t, "md", named("simulated"), named("gaps")))
	golden(t, "matrix.csv", written(t, "csv", full()))
	golden(t, "run.xml", written(t, "junit", table("10 e1", "1T 11", "ss ss")))
	// The last digits of a bound differ between processors.
	golden(t, "run.json", regexp.MustCompile(`\d+\.\d{7,}`).ReplaceAllStringFunc(written(t, "json", table("0 1", "1 e")), func(n string) string {
		v, _ := strconv.ParseFloat(n, 64)
		return figures(v, 6)
	}))
}

func TestAnOrdinaryRunHasNoColumnOfSettings(t *testing.T) {
	const want = "task,arm,trial,status,reason,passed,score,turns,tool_calls,unique_tools,tokens_in,tokens_out," +
		"cache_creation_tokens,cache_read_tokens,wall_seconds,first_correct_file_turn,findings,tokens,cost_usd,model,agent"
	if got, _, _ := strings.Cut(written(t, "csv", named("gaps")), "\n"); got != want {
		t.Errorf("header %s", got)
	}
}

func reread(t *testing.T, table *evidence.Table) *evidence.Table {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.csv")
	if err := os.WriteFile(path, []byte(written(t, "csv", table)), 0o600); err != nil {
		t.Fatal(err)
	}
	read, err := reader.ReadCSV(path)
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func TestTheCSVReportGivesTheRunsOwnVerdicts(t *testing.T) {
	// A file has no trial's detail to quote, and is not expected to have counted tokens.
	ignore := cmp.Options{
		cmpopts.IgnoreFields(compare.Result{}, "Name", "Origin"),
		cmpopts.IgnoreFields(compare.Comparison{}, "Warnings", "Changes"),
		cmpopts.IgnoreMapEntries(func(_ string, r compare.Ratio) bool { return r.Pairs == 0 }),
	}
	for _, e := range examples() {
		read := reread(t, e.table)
		if diff := cmp.Diff(compared(t, e.table).Result, compared(t, read).Result, ignore); diff != "" {
			t.Errorf("%s: %s", e.name, diff)
		}
		if (read.Origin == evidence.Simulated) != (e.table.Origin == evidence.Simulated) {
			t.Errorf("%s: origin %s", e.name, read.Origin)
		}
	}
}

func TestSeveralRunsMakeOneDocument(t *testing.T) {
	a, b := table("1", "0"), full()
	for _, c := range [][3]string{{"runs/one/", "runs/two/" + evidence.ManifestFile, "one two"}, {"a/run", "b/run", "a/run b/run"}} {
		a.Path, b.Path = c[0], c[1]
		if got := strings.Join(runNames([]Run{{Table: a}, {Table: b}}), " "); got != c[2] {
			t.Errorf("the runs at %q are called %s", c[:2], got)
		}
	}
	a.Path, b.Path = "", ""
	rows, err := csv.NewReader(strings.NewReader(written(t, "csv", a, b))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	last := len(rows[0]) - 1
	if len(rows) != 19 || rows[0][last] != "run" || rows[1][last] != "guide-check" || rows[18][last] != "guide-check (2)" {
		t.Errorf("%q", rows)
	}
	var documents []Document
	if err := json.Unmarshal([]byte(written(t, "json", a, b)), &documents); err != nil || len(documents) != 2 || len(documents[1].Trials) != 16 {
		t.Errorf("%v, %d documents", err, len(documents))
	}
}

func TestTextFromAgentsAndUsersStaysText(t *testing.T) {
	const text = "=SUM(A1) \x1b[2J\u202e<img src=x> [link](http://example.invalid) @name | `code`\n# heading"
	run := table("0e", "11")
	run.Name, run.Warnings = text, []string{text}
	for i := range run.Rows {
		row := &run.Rows[i]
		row.Task, row.Reason, row.Detail, row.Tools = text, text, text, []string{"+tool", "-tool"}
		row.Outcomes = map[string]*float64{"@" + text: nil}
		row.Pieces = []evidence.Piece{{Name: text, Arm: "guide"}}
	}
	for format, live := range map[string][]string{
		"summary": {"\x1b", "\u202e", "\n# heading"},
		"md":      {"\x1b", "\u202e", "\n# heading", "<img", " [link]", "p://", "@name", "name |", " `code"},
		"csv":     {"\x1b", "\u202e", "\n# heading", "\n=", ",=", ",+", ";-", ",@"},
		"json":    {"\x1b", "<img"},
		"junit":   {"\x1b", "\u202e", "<img"},
	} {
		out := written(t, format, run)
		for _, s := range live {
			if strings.Contains(out, s) || !strings.Contains(out, "SUM(A1)") {
				t.Errorf("%s has %q, or has lost the text:\n%s", format, s, out)
			}
		}
	}
	if row := reread(t, run).Rows[0]; !strings.HasPrefix(row.Task, "=SUM") || !cmp.Equal(row.Tools, []string{"+tool", "-tool"}) {
		t.Errorf("read back as %q, %q", row.Task, row.Tools)
	}
}

func TestAnUnknownFormatNamesTheKnownOnes(t *testing.T) {
	if hints := hint.Of(WriteAll(io.Discard, "jsn", nil)); len(hints) != 1 || !strings.Contains(hints[0], "md, html, csv, json") {
		t.Errorf("hints: %q", hints)
	}
}

func TestASavingThatIsWithheldIsNotCalledUnknown(t *testing.T) {
	c := &compare.Comparison{
		Baseline: "a", Candidate: "b", Effect: compare.Effect{Metric: "tokens", Verdict: compare.Inconclusive, Reasons: []string{compare.ReasonGuardrail}},
		Guardrail: &compare.Effect{Metric: "passed", Verdict: compare.Inconclusive}, Ratios: map[string]compare.Ratio{"tokens": {Ratio: new(0.002), Claim: compare.Lower}},
	}
	if got := sentence(&evidence.Table{}, c); !strings.Contains(got, "no claim about b against a on pass rate.") || !strings.HasSuffix(got, "took >99% fewer tokens.") {
		t.Error(got)
	}
}
