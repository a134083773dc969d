package importer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
)

func harborResult(task, rewards, exception, more string) string {
	if exception != "" {
		more += fmt.Sprintf(`, "exception_info": {"exception_type": %q, "exception_message": "m"}`, exception)
	}
	return fmt.Sprintf(`{"task_name": %q, "trial_name": "n", "agent_info": {"name": "codex", "version": "unknown"}, "verifier_result": {"rewards": %s}%s}`, task, rewards, more)
}

func TestAHarborRewardCountsOnlyWhereTheAgentHadItsGo(t *testing.T) {
	const zero, one = `{"reward": 0}`, `{"reward": 1.0}`
	const quota = `{"type":"turn.failed","error":{"message":"Quota exceeded."}}` + "\n"
	const skill = "2026-01-01T00:00:00Z ERROR codex_core::codex: failed to load skill /s/pid/SKILL.md: missing YAML frontmatter\n"
	cases := map[string]struct{ rewards, exception, more, log, output, want, published string }{
		"pass":        {rewards: one, want: "passed "},
		"partial":     {rewards: `{"accuracy": 0.5}`, want: "failed "},
		"several":     {rewards: `{"a": 1, "b": 0}`, want: "no_outcome "},
		"unbounded":   {rewards: `{"reward": 7}`, want: "no_outcome "},
		"no reward":   {rewards: "null", want: "error check"},
		"late pass":   {rewards: one, exception: "AgentTimeoutError", want: "passed timeout"},
		"timeout":     {rewards: "null", exception: "AgentTimeoutError", want: "failed timeout"},
		"crash":       {rewards: zero, exception: "NonZeroAgentExitCodeError", want: "failed crashed"},
		"setup":       {rewards: "null", exception: "AgentSetupTimeoutError", want: "error agent"},
		"verifier":    {rewards: "null", exception: "VerifierTimeoutError", want: "error check"},
		"docker":      {rewards: "null", exception: "RuntimeError", want: "error sandbox"},
		"rate limit":  {rewards: zero, exception: "ApiRateLimitError", want: "error provider", published: "failed "},
		"not valid":   {rewards: zero, more: `, "reward_valid": false`, want: "error check", published: "failed "},
		"quota":       {rewards: zero, log: skill + quota, want: "error provider", published: "failed "},
		"recovered":   {rewards: zero, log: quota + `{"type":"turn.completed"}`, want: "failed "},
		"only quoted": {rewards: zero, log: fmt.Sprintf(`{"type":"item.completed","item":{"text":%q}}`, skill+quota), want: "failed "},
		"api error":   {rewards: zero, log: `{"type":"result","subtype":"success","is_error":true,"result":"API Error: 529"}`, want: "error provider", published: "failed "},
		"overflow":    {rewards: zero, log: `{"type":"result","subtype":"success","is_error":true,"result":"Prompt is too long"}`, want: "failed context_overflow"},
		"skill":       {rewards: one, log: skill, want: "invalid not_delivered", published: "passed "},
		"no runner":   {rewards: zero, output: "/tests/test.sh: line 9: uvx: command not found\n", want: "error check", published: "failed "},
	}
	files := map[string]string{"job/unended__x/config.json": `{"trial_name": "n"}`, "job/result.json": `{"n_total_trials": 99}`}
	for name, c := range cases {
		dir := "job/" + name
		files[dir+"/result.json"], files[dir+"/agent/codex.txt"], files[dir+"/verifier/test-stdout.txt"] = harborResult(name, c.rewards, c.exception, c.more), c.log, c.output
	}
	for _, published := range []bool{false, true} {
		_, table, err := importFiles(t, files, Options{Paths: []string{"."}, AsPublished: published})
		testkit.Must(t, err)
		for _, row := range table.Rows {
			want := cases[row.Task].want
			if row.Task == "unended" {
				want = "error interrupted"
			} else if published && cases[row.Task].published != "" {
				want = cases[row.Task].published
			}
			if got := fmt.Sprint(row.Status, " ", row.Reason); got != want || row.Arm != "job" {
				t.Errorf("%s of %s, as published %v: got %q, want %q", row.Task, row.Arm, published, got, want)
			}
		}
		if len(table.Rows) != len(cases)+1 || !warns(table, "has 21 of its 99 trials") {
			t.Errorf("got %d rows, with %q", len(table.Rows), table.Warnings)
		}
	}
}

func TestAJobThatLacksTrialsIsUnfinished(t *testing.T) {
	trial := func(id string) string { return harborResult("t", `{"reward": 1}`, "", `, "id": "`+id+`"`) }
	const three, twice = `{"n_total_trials": 3}`, `{"n_attempts": 2, "agents": [{}], "tasks": [{}, {}]}`
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"whole":          {map[string]string{"j/result.json": `{"n_total_trials": 2}`, "j/config.json": `{"n_attempts": 2, "datasets": [{}]}`}, ""},
		"by its result":  {map[string]string{"j/result.json": three, "j/logs/job.log": ""}, "2 of its 3"},
		"by its config":  {map[string]string{"j/config.json": twice}, "2 of its 4"},
		"of a dataset":   {map[string]string{"j/config.json": `{"n_attempts": 5, "datasets": [{}]}`}, "2 of its 5"},
		"with a copy":    {map[string]string{"j/result.json": three, "j/3/result.json": trial("2")}, "2 of its 3"},
		"with one newer": {map[string]string{"j/result.json": three, "j/3/result.json": `{"trial_name": "n", "schema_version": 2}`}, "2 of its 3"},
		"with none":      {map[string]string{"k/result.json": three}, "0 of its 3"},
	} {
		c.files["j/1/result.json"], c.files["j/2/result.json"] = trial("1"), trial("2")
		_, table, err := importFiles(t, c.files, Options{Paths: []string{"."}, AsPublished: true})
		testkit.Must(t, err)
		if lacks := c.want != ""; lacks != (table.State == evidence.Unfinished) || lacks != warns(table, c.want+" trials. Those") {
			t.Errorf("%s: it is %s, with %q", name, table.State, table.Warnings)
		}
	}
}

func TestHarborsCostsAreReadAsItMeansThem(t *testing.T) {
	tokens := func(input, cached any) string {
		return fmt.Sprintf(`"agent_result": {"n_input_tokens": %v, "n_cache_tokens": %v, "n_output_tokens": 10, "cost_usd": null},
			"agent_execution": {"started_at": "2026-01-16T12:00:00.5", "finished_at": "2026-01-16T12:00:03"}`, input, cached)
	}
	result := func(task, more string) string { return harborResult(task, `{"reward": 0}`, "", ", "+more) }
	run, table, err := importFiles(t, map[string]string{
		"a/1/result.json": result("org/t", tokens(100, 60)), "a/1/verifier/test-stdout.txt": "FAILED test_x",
		"a/2/result.json": result("org/t", tokens("null", "null")),
		"a/3/result.json": result("org/t", tokens(100, "null")),
		"b/1/result.json": result("org/t", tokens(100, 60)), "b/1/agent/trajectory.json": trajectory("", asked, replied(100, 60, 30, 10)),
		"b/2/result.json": result("org/t", tokens(200, 0)), "b/2/agent/trajectory.json": trajectory("", asked, replied(100, 0, 0, 5), replied(100, 0, 0, 5)),
		"b/3/result.json": result("org/t", `"step_results": [{"step_name": "x", `+tokens(100, 60)+`}, {"step_name": "y", `+tokens(50, 0)+`}]`),
	}, Options{Paths: []string{"old=a", "new=b"}})
	testkit.Must(t, err)
	var got []string
	for _, row := range table.Rows {
		got = append(got, fmt.Sprint(row.Arm, row.Repeat, " ", figures(row, "tokens tokens_in cache_read_tokens cache_creation_tokens turns wall_seconds")))
	}
	const want = "old1 110 40 60 - - 2.5, old2 - - - - - 2.5, old3 110 - - - - 2.5, new1 110 10 60 30 1 2.5, new2 105 100 0 0 1 2.5, new3 170 90 60 - - 5"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
	trial, err := run.Trial(run.Plan.Schedule()[0])
	if err != nil || trial.Grades[0].Checks[0].Output != "FAILED test_x" {
		t.Errorf("got %+v, %v", trial, err)
	}
}
