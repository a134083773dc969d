package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/report/study"
	"github.com/ablate/ablate/internal/testkit"
)

// Each agent has helpers, temporary files and ids of its own, none of which is the workflow's behaviour.
func TestARealAgentDiffersFromItselfInNothing(t *testing.T) {
	t.Parallel()
	testkit.Slow(t)
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) {
			path := agentPath(t, name)
			work := play{worker: []string{build, "date > out/when; mktemp; ls src | sort | wc -l"}, lead: []string{toWorker, mendSum, toReviewer, pass}}
			// The second arm's lead is slow, so that a sub-agent in the background gets ahead of it.
			slow := strings.NewReplacer("Be the lead of t.", "Take your time over it.", "{call:", "{delay: 400ms, call:").Replace(work.rulesOf("lead", d, "t"))
			files := map[string]string{
				"ablate.yaml":                  fmt.Sprintf("{agent: %s, model: %s, contract: contract.yaml, repeats: 1, arms: {a: {subagents: [agents]}, b: {subagents: [agents], prompt: Take your time over it.}}}", name, d.model),
				"contract.yaml":                teamContract,
				"model.yaml":                   "rules:\n" + slow + work.rules(d, "t"),
				"tasks/t/task.yaml":            "{prompt: Be the lead of t., checks: [{file: {path: src/code, contains: done}}]}",
				"tasks/t/workspace/src/sum.sh": "echo $(($1 - $2))\n",
			}
			maps.Copy(files, teamFiles())
			dir := testkit.Files(t, files)
			runAgent(t, dir, "run", append((&upstream{}).play(t, dir+"/model.yaml", -1), path), "--no-verify", "--no-preflight")
			var diff study.TraceDiff
			testkit.Must(t, json.Unmarshal(output(t, "report", "trace-diff", dir+"/run", "--json"), &diff))
			if c := diff.Diffs[0].Counts; c.Added+c.Removed+c.Changed > 0 || c.Unchanged < 20 {
				t.Errorf("%s", output(t, "report", "trace-diff", dir+"/run"))
			}
		})
	}
}
