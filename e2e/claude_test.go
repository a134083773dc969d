package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
)

// The script fixes the bug only if the guide reached it, and has a sub-agent look around first.
var fixTheSum = map[string]string{
	"repo/sum.sh":  "echo $(($1 - $2))\n",
	"repo/test.sh": "test \"$(sh sum.sh 2 2)\" = 4\n",
	"exp/ablate.yaml": `
agent: claude-code
model: claude-haiku-4-5-20251001
repeats: 1
arms:
  baseline: {}
  guide: {context: guide}`,
	"exp/guide/AGENTS.md": "Arithmetic lives in sum.sh, so look there first.\n",
	"exp/tasks/sum/task.yaml": `
prompt: Make test.sh pass.
workspace: {git: ../../../repo, ref: HEAD}
answer_file: sum.sh
checks:
  - run: sh test.sh && sh more.sh
  - {tool: {before: [Read, Edit]}, outcome: read_first}`,
	"exp/tasks/sum/hidden/more.sh": "test \"$(sh sum.sh 5 7)\" = 12\n",
	"model.yaml": `
rules:
  - when: {contains: Survey the repository}
    steps:
      - call: {tool: Bash, input: {command: git log --oneline; git status --short; ls}}
        usage: {input: 1000, output: 3000}
      - say: "{{result}}"
  - when: {contains: Arithmetic lives in sum.sh}
    steps:
      - call: {tool: Agent, input: {description: look, prompt: Survey the repository, subagent_type: general-purpose, run_in_background: false}}
        usage: {input: 6, output: 260, cache_write: 12000, cache_read: 400000}
      - call: {tool: Read, input: {file_path: /sandbox/workspace/sum.sh}}
      - call: {tool: Edit, input: {file_path: /sandbox/workspace/sum.sh, old_string: " - ", new_string: " + "}}
      - call: {tool: Bash, input: {command: sh test.sh && echo green}}
      - say: Fixed.
  - steps:
      - call: {tool: Bash, input: {command: "env; sh test.sh"}}
      - say: I could not.`,
}

func TestClaudeCodeFixesARepositoryThroughTheLivePath(t *testing.T) {
	t.Parallel()
	need(t, "sandbox")
	need(t, "git")
	users := []string{"this user"}
	if os.Geteuid() == 0 {
		users = append(users, "an ordinary user")
	}
	for _, user := range users {
		t.Run(user, func(t *testing.T) {
			agents, dir, provider := need(t, "claude"), testkit.Files(t, fixTheSum), &upstream{}
			setUp := exec.Command("sh", "-c", "git init -q && git add -A && git commit -qm bug && ! sh test.sh")
			setUp.Dir, setUp.Env = dir+"/repo", environ()
			testkit.Must(t, setUp.Run())

			run := exec.Command(testkit.PublicCopy(t, program()), "run", "exp", "--out", "run", "--json")
			run.Dir, run.Stderr = dir, t.Output()
			run.Env = append(append(environ(), provider.play(t, dir+"/model.yaml", -1)...), "PATH="+agents+":/usr/bin:/bin", "HOME="+t.TempDir())
			if user == "an ordinary user" {
				testkit.Must(t, exec.Command("chown", "-R", "65534:65534", dir).Run())
				testkit.AsNobody(t, run)
			}
			out, err := run.Output()
			testkit.Must(t, err)
			var printed struct {
				Origin string
				Spend  evidence.Spend
			}
			testkit.Must(t, json.Unmarshal(out, &printed))

			csv, err := report(dir + "/run")
			testkit.Must(t, err)
			got, err := count(csv, "arm", "status", "reason", "turns", "unique_tools", "first_correct_file_turn", "read_first")
			if want := "1 baseline failed - 2 Bash - 0\n1 guide passed - 7 Agent;Bash;Edit;Read 4 1\n"; err != nil || got != want {
				t.Errorf("got %v\n%s", err, got)
			}

			requests, usage := provider.model.Served()
			if printed.Origin != "live" || printed.Spend.Requests != requests || printed.Spend.Tokens != usage.Total() {
				t.Errorf("the upstream served %d requests and %d tokens, and the run says %+v", requests, usage.Total(), printed)
			}
			opened, err := evidence.Open(dir + "/run")
			testkit.Must(t, err)
			table, err := opened.Table(contract.Judge)
			testkit.Must(t, err)
			for metric, want := range map[string]int64{
				experiment.MetricTokensIn: usage.Input, experiment.MetricTokensOut: usage.Output,
				experiment.MetricCacheCreation: usage.CacheWrite, experiment.MetricCacheRead: usage.CacheRead,
			} {
				if got := table.Rows[0].Metrics[metric] + table.Rows[1].Metrics[metric]; got != float64(want) || want == 0 {
					t.Errorf("%s is %v, and the upstream served %d", metric, got, want)
				}
			}
			page, _ := os.ReadFile(filepath.Join(dir, "run", "report.md"))
			if !strings.Contains(string(page), "AGENTS.md reached the model in 1/1 trials, and in 0/1") {
				t.Errorf("the report is:\n%s", page)
			}
			testkit.Must(t, search(dir+"/run", madeUpKey))
		})
	}
}
