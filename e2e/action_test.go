package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/ablate/ablate/internal/testkit"
)

// A job runs the shell steps of action.yml as a runner does.
type job struct {
	dir    string            // the checkout
	env    []string          // the job's own
	values map[string]string // of the expressions

	log, summary string
	code         int // of the step that failed
}

func (j *job) expand(t *testing.T, text string) string {
	return regexp.MustCompile(`\$\{\{ (.*?) \}\}`).ReplaceAllStringFunc(text, func(expression string) string {
		value, ok := j.values[expression[4:len(expression)-3]]
		if !ok {
			t.Fatalf("%s has no value", expression)
		}
		return value
	})
}

// run returns the action's outputs, and as "artifact" the folder that it would upload.
func (j *job) run(t *testing.T, inputs map[string]string) map[string]string {
	t.Helper()
	var action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{ Value string }
		Runs    struct {
			Steps []struct {
				ID, Run, If string
				Dir         string `yaml:"working-directory"`
				Env, With   map[string]string
			}
		}
	}
	text, err := os.ReadFile("../action.yml")
	testkit.Must(t, err)
	testkit.Must(t, yaml.Unmarshal(text, &action))
	j.values, j.log, j.code = map[string]string{}, "", 0
	for name, input := range action.Inputs {
		j.values["inputs."+name] = cmp.Or(inputs[name], input.Default)
	}
	temp, outputs := t.TempDir(), map[string]string{}
	for _, step := range action.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("the script of step %s has an expression, by which an input would become code", step.ID)
		}
		if j.code != 0 && !strings.Contains(step.If, "always()") {
			continue
		}
		if step.Run == "" {
			outputs["artifact"] = j.expand(t, step.With["path"])
			continue
		}
		testkit.Write(t, temp, map[string]string{"step.sh": step.Run, "output": ""})
		cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", temp+"/step.sh")
		cmd.Dir, cmd.Env = filepath.Join(j.dir, j.expand(t, step.Dir)), slices.Concat(environ(), j.env, []string{
			"HOME=" + t.TempDir(), "CI=true", "GITHUB_ACTIONS=true", "GITHUB_WORKSPACE=" + j.dir, "RUNNER_TEMP=" + temp,
			"GITHUB_OUTPUT=" + temp + "/output", "GITHUB_STEP_SUMMARY=" + temp + "/summary",
		})
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+j.expand(t, value))
		}
		out, err := cmd.CombinedOutput()
		j.log, j.code = j.log+string(out), cmp.Or(j.code, exitCode(err))
		written, _ := os.ReadFile(temp + "/output")
		for _, m := range regexp.MustCompile(`(?m)^(\w+)(?:=(.*)|<<\w+\n(.*)\n\w+)$`).FindAllStringSubmatch(string(written), -1) {
			j.values["steps."+step.ID+".outputs."+m[1]] = m[2] + m[3]
		}
	}
	t.Log(j.log)
	for name, output := range action.Outputs {
		outputs[name] = j.expand(t, output.Value)
	}
	page, _ := os.ReadFile(temp + "/summary")
	j.summary = string(page)
	return outputs
}

// commands returns the lines of the log that a runner would obey.
func (j *job) commands() (lines []string) {
	resume := ""
	for line := range strings.Lines(j.log) {
		switch line = strings.TrimSpace(line); {
		case resume != "":
			if line == resume {
				resume = ""
			}
		case strings.HasPrefix(line, "::stop-commands::"):
			resume = "::" + strings.TrimPrefix(line, "::stop-commands::") + "::"
		case strings.HasPrefix(line, "::") || strings.Contains(line, "##["):
			lines = append(lines, line)
		}
	}
	return lines
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(environ(), "HOME="+t.TempDir()), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// pullRequest makes a change in a repository, and checks out its merge at a depth of one, as actions/checkout does.
func pullRequest(t *testing.T, origin, change string) *job {
	t.Helper()
	head := shell(t, origin, "git checkout -q --detach main; "+change+`; git add -A; git commit -qm change; git rev-parse HEAD; git update-ref refs/pull/1/head HEAD
		git checkout -q --detach main; git merge -q --no-ff -m merge refs/pull/1/head; git update-ref refs/pull/1/merge HEAD`)
	dir := testkit.Files(t, map[string]string{
		"event.json":                   fmt.Sprintf(`{"pull_request": {"head": {"sha": %q}, "base": {"sha": %q}}}`, head, shell(t, origin, "git rev-parse main~")),
		"shop/left-by-an-earlier-step": "",
	})
	shell(t, dir+"/shop", "git init -q 2>&1; git remote add origin file://"+origin+"; git fetch -q --depth=1 origin refs/pull/1/merge; git checkout -q FETCH_HEAD")
	return &job{dir: dir + "/shop", env: []string{"GITHUB_EVENT_PATH=" + dir + "/event.json"}}
}

func TestTheActionGatesAPullRequest(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	need(t, "sandbox")
	need(t, "git")
	need(t, "bash")
	const hostile = "##[error]forged\n::error::forged"
	keys := testkit.Files(t, map[string]string{"model.yaml": fmt.Sprintf(
		`rules: [{when: {contains: be careless}, steps: [{say: %q}]}, {when: {contains: be careful}, steps: [{say: right}]}, {steps: [{say: wrong}]}]`, hostile)})
	live := (&upstream{}).play(t, keys+"/model.yaml", -1)
	origin := testkit.Files(t, map[string]string{
		"AGENTS.md":               "In this repository, just answer.\n",
		"evals/ablate.yaml":       "{model: claude-haiku-4-5-20251001, repeats: 7}",
		"evals/tasks/a/task.yaml": "{prompt: Go., workspace: {git: ../../.., ref: main~}, checks: [{answer: {equals: right}}]}",
		"evals/my policy.yaml":    fmt.Sprintf("{version: 1.0.0, upstreams: [%q]}", strings.TrimPrefix(live[0], "ANTHROPIC_BASE_URL=")),
	})
	shell(t, keys, `ablate observer keygen --out observer; ablate observer keygen --out authority; ablate observer keygen --out other
		ablate observer qualify --observer-key observer.key --authority-key authority.key --out `+origin+`/evals/qualification.json; cp *.pub `+origin+"/evals")
	shell(t, origin, "git init -q -b main; git commit -q --allow-empty -m first; git add -A; git commit -qm base")
	private := shell(t, keys, "cat observer.key")
	signed := map[string]string{
		"binary": "ablate", "experiment": "evals", "policy": "evals/my policy.yaml", "observer-key": private, "fail-on": "diagnostic",
		"trusted-observer-key": "evals/other.pub\nevals/observer.pub\n", "trusted-qualification-key": "evals/authority.pub", "qualification": "evals/qualification.json",
	}
	expect := func(j *job, outputs map[string]string, code int, decision string, commands ...string) {
		t.Helper()
		if j.code != code || outputs["decision"] != decision || !strings.HasPrefix(j.summary, "# ablate: "+decision) {
			t.Fatalf("exit code %d, outputs %v, and the summary:\n%s", j.code, outputs, j.summary)
		}
		if got := j.commands(); !slices.EqualFunc(got, commands, func(line, pattern string) bool { return regexp.MustCompile(pattern).MatchString(line) }) {
			t.Errorf("the runner would obey %q", got)
		}
	}

	// A better set-up passes, and its evidence still does after the trip through an artifact.
	j := pullRequest(t, origin, "echo In this repository, be careful. >AGENTS.md; cp evals/other.pub evals/authority.pub")
	fork := *j
	j.env = append(slices.Clip(j.env), live...)
	outputs := j.run(t, signed)
	expect(j, outputs, 0, "PASS", `^::notice title=ablate%3A PASS,file=AGENTS.md,line=1::`, `^::notice title=ablate%3A not used,file=evals/authority.pub,`)
	if outputs["verdict"] != "improved" {
		t.Errorf("outputs %v", outputs)
	}
	testkit.Must(t, validate(t, "ci", []byte(shell(t, outputs["artifact"], "cat ci-result.json"))))
	testkit.Must(t, search(filepath.Dir(outputs["run"]), madeUpKey, strings.Split(private, "\n")[1]))
	shell(t, outputs["artifact"], fmt.Sprintf(`test -s junit.xml; test -s summary.md; tar -xzf run.tar.gz
		ablate gate run --commit %s --policy '%s/evals/my policy.yaml' --qualification %[2]s/evals/qualification.json \
			--trusted-observer-key %[3]s/observer.pub --trusted-qualification-key %[3]s/authority.pub`, shell(t, j.dir, "git rev-parse HEAD"), origin, keys))

	// A fork has no secrets.
	signed["observer-key"] = ""
	expect(&fork, fork.run(t, signed), 2, "DIAGNOSTIC_ONLY", `^::error title=ablate%3A DIAGNOSTIC_ONLY \(no_model_key\),file=AGENTS.md,`, "not used")

	// With no keys but the model's, a worse one is blocked. Neither what the agent says nor a file's name becomes a command.
	shell(t, origin, "git branch -f main refs/pull/1/merge")
	firstDay := map[string]string{"binary": "ablate", "working-directory": "evals"}
	j = pullRequest(t, origin, `echo In this repository, be careless. >AGENTS.md; d=$(printf 'a,b\n::error::c'); mkdir "$d"; echo A rule for this folder. >"$d/AGENTS.md"`)
	j.env = append(j.env, live...)
	outputs = j.run(t, firstDay)
	expect(j, outputs, 1, "BLOCK", `^::error title=ablate%3A BLOCK .*,file=AGENTS.md,`, `,file=a%2Cb%0A%3A%3Aerror%3A%3Ac/AGENTS.md,`)
	if !strings.Contains(j.log, "##[error]forged") {
		t.Error("the agent's words are not in the log, so nothing is shown of them")
	}
	shell(t, outputs["artifact"], "test -s run.tar.gz")

	// Most pull requests leave the set-up alone. That is not said of a checkout that lacks the change.
	j = pullRequest(t, origin, "echo text >README.md")
	const echo = "#!/bin/sh\necho \"${0##*/} $* in ${PWD##*/}\"\n"
	ubuntu := testkit.Files(t, map[string]string{"sudo": echo, "npm": echo, "sysctl": "#!/bin/sh\necho 1\n"})
	j.env = append(j.env, "RUNNER_ENVIRONMENT=github-hosted", strings.Replace(environ()[0], "PATH=", "PATH="+ubuntu+":", 1))
	firstDay["agent-packages"] = "one@1 *\n$(two)\n"
	expect(j, j.run(t, firstDay), 0, "UNCHANGED")
	if !strings.Contains(j.log, "-- one@1 * $(two) in agents\nsudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0") {
		t.Error("the agent was not installed, or the sandbox not allowed")
	}
	shell(t, j.dir, "git fetch -q origin main; git checkout -q FETCH_HEAD")
	expect(j, j.run(t, firstDay), 1, "ERROR", "^::error title=ablate%3A ERROR::.*not of the pull request")
}
