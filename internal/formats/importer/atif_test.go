package importer

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence/trace"
	"github.com/ablate/ablate/internal/testkit"
)

// trajectory numbers some steps, each given as its members. more follows them in the document.
func trajectory(more string, steps ...string) string {
	for i := range steps {
		steps[i] = fmt.Sprintf(`{"step_id": %d, %s}`, i+1, steps[i])
	}
	return `{"schema_version": "ATIF-v1.7", "agent": {"name": "a", "version": "1"}, "steps": [` + strings.Join(steps, ",") + "]" + more + "}"
}

const asked = `"source": "user", "message": "Go."`

func replied(prompt, cached, written, output int) string {
	return fmt.Sprintf(`"source": "agent", "message": "ok", "metrics": {"prompt_tokens": %d, "cached_tokens": %d, "completion_tokens": %d, "extra": {"cache_creation_input_tokens": %d}}`,
		prompt, cached, output, written)
}

func called(ref string) string {
	return `, "tool_calls": [{"tool_call_id": "c", "function_name": "Task", "arguments": {}}],
		"observation": {"results": [{"source_call_id": "c", "content": "done", "subagent_trajectory_ref": [` + ref + `]}]}`
}

func TestATrajectoryAddsUpOnlyToWhatItShows(t *testing.T) {
	const totals = `, "final_metrics": {"total_prompt_tokens": 900, "total_cached_tokens": 100, "total_completion_tokens": 90}`
	const stub = `"source": "agent", "message": "Executed Task c"`
	child := trajectory(`, "trajectory_id": "s"`, asked, replied(40, 0, 0, 4))
	for name, c := range map[string]struct{ main, other, want, warning string }{
		"whole input":     {main: trajectory("", asked, replied(412006, 400000, 12000, 260)), want: "412266 6 1 0"},
		"writes apart":    {main: trajectory("", asked, replied(6, 0, 500, 9), replied(550, 500, 20, 9)), want: "1094 56 2 0"},
		"repeated usage":  {main: trajectory(totals, asked, replied(100, 0, 0, 5), replied(100, 0, 0, 5)+called(""), replied(100, 0, 0, 30)+called(""), replied(200, 0, 0, 7)), want: "337 300 2 2", warning: "counts once"},
		"stub output":     {main: trajectory(totals, asked, replied(100, 0, 0, 0), replied(100, 0, 0, 0)+called("")), want: "- 100 1 1", warning: "placeholders"},
		"counted alike":   {main: trajectory("", asked, replied(10, 0, 0, 1)+`, "llm_call_count": 1`, replied(10, 0, 0, 1)+`, "llm_call_count": 3`), want: "22 20 4 0"},
		"no model":        {main: trajectory("", asked, `"source": "agent", "message": "", "llm_call_count": 0`+called(""), replied(10, 0, 0, 2)), want: "12 10 1 1"},
		"totals alone":    {main: trajectory(totals, asked, stub+called(""), stub+called("")), want: "990 800 - 2", warning: "turns are unknown"},
		"one unmetered":   {main: trajectory("", asked, replied(10, 0, 0, 2), `"source": "agent", "message": "ok"`), want: "- - 2 0"},
		"copied":          {main: trajectory("", asked, replied(99, 0, 0, 9)+called("")+`, "is_copied_context": true`, replied(10, 0, 0, 2)), want: "12 10 1 0"},
		"embedded":        {main: trajectory(`, "subagent_trajectories": [`+child+`]`, asked, replied(10, 0, 0, 2)+called(`{"trajectory_id": "s"}`)), want: "56 50 2 1"},
		"in a file":       {main: trajectory("", asked, replied(10, 0, 0, 2)+called(`{"trajectory_path": "t.more.json"}`)), other: child, want: "56 50 2 1"},
		"continued":       {main: trajectory(`, "continued_trajectory_ref": "t.more.json"`, asked, replied(10, 0, 0, 2)), other: trajectory(`, "continued_trajectory_ref": "t.json"`, replied(40, 0, 0, 4)), want: "56 50 2 0"},
		"lost child":      {main: trajectory(totals, asked, replied(10, 0, 0, 2)+called(`{"trajectory_id": "s"}`)), want: "- - - -", warning: "lacks the sub-agent"},
		"outside":         {main: trajectory("", asked, replied(10, 0, 0, 2)+called(`{"trajectory_path": "../outside.json"}`)), want: "- - - -", warning: "not in its folder"},
		"as Python wrote": {main: trajectory("", asked, `"source": "agent", "message": "NaN", "metrics": {"prompt_tokens": "10", "completion_tokens": 2, "logprobs": [-Infinity, NaN]}`), want: "12 - 1 0"},
		"gap":             {main: strings.Replace(trajectory("", asked, replied(10, 0, 0, 2)), `"step_id": 2`, `"step_id": 3`, 1), want: "- - - -", warning: "has the number 3"},
	} {
		_, table, err := importFiles(t, map[string]string{"d/t.json": c.main, "d/t.more.json": c.other, "outside.json": child}, Options{Paths: []string{"d"}})
		testkit.Must(t, err)
		if got := figures(table.Rows[0], "tokens tokens_in turns tool_calls"); got != c.want || len(table.Rows) != 1 || warns(table, c.warning) != (c.warning != "") {
			t.Errorf("%s: got %s in %d rows, with %q", name, got, len(table.Rows), table.Warnings)
		}
	}
}

func TestATrajectoryThatIsCutOffGivesItsWholeSteps(t *testing.T) {
	text := trajectory("", asked, replied(10, 0, 0, 2)+called(""), `"source": "agent", "message": "a \"}] b"`)
	t.Chdir(t.TempDir())
	second := strings.Index(text, `,{"step_id": 3`)
	for end := second; end < len(text)-2; end += 3 {
		testkit.Must(t, os.WriteFile("t.json", []byte("\ufeff"+text[:end]), 0o644))
		run, table, err := importFiles(t, nil, Options{Paths: []string{"t.json"}})
		testkit.Must(t, err)
		trial, err := run.Trial(run.Plan.Schedule()[0])
		testkit.Must(t, err)
		steps, _, err := trace.Read(trial)
		if err != nil || len(steps) != 1 || *steps[0].Result != "done" || len(table.Rows[0].Metrics) > 0 || !warns(table, "t.json is cut off") {
			t.Fatalf("cut at %d: %v, %+v, %+v", end, err, steps, table)
		}
	}
}
