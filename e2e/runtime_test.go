package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/suites"
)

// onRuntime returns the files of some references on the runtime, each laid over the one before.
func onRuntime(t *testing.T, tasks ...string) map[string]string {
	files := map[string]string{}
	for _, task := range tasks {
		names, err := fs.Glob(suites.Files, "bookshop/tasks/"+task+"/solutions/runtime/api/*")
		testkit.Must(t, err)
		for _, name := range names {
			text, _ := fs.ReadFile(suites.Files, name)
			files["api/"+path.Base(name)] = string(text)
		}
	}
	return files
}

func TestTheRuntime(t *testing.T) {
	t.Parallel()
	testkit.Slow(t)
	need(t, "postgres")
	bin, dir := testkit.Runtime(t), t.TempDir() // whose cache keeps the stack's set-up for the next command

	t.Run("scores fully on each contract", func(t *testing.T) {
		var all struct{ Tasks []runner.Verification }
		out := ablate(t, dir, []string{"PATH=" + bin + ":/usr/bin:/bin"}, argsOf(shownIn(t, "runtime.md", "tasks verify"), "--repeats", "1", "--json")...)
		if testkit.Must(t, json.Unmarshal(out, &all)); len(all.Tasks) != 4 || bytes.Contains(out, []byte(`"warning"`)) {
			t.Errorf("%s", out)
		}
		lines := 0
		for _, text := range onRuntime(t, "v2") {
			lines += strings.Count(text, "\n")
		}
		if lines == 0 || lines > 250 {
			t.Errorf("v2 takes %d lines", lines)
		}
	})

	t.Run("holds no path of its build, and points to its guide", func(t *testing.T) {
		content, err := os.ReadFile(bin + "/caddy")
		testkit.Must(t, err)
		source, _ := filepath.Abs("../apiruntime")
		places, err := exec.Command("go", "env", "GOMODCACHE", "GOROOT").Output()
		testkit.Must(t, err)
		for _, place := range append(strings.Fields(string(places)), source) {
			if bytes.Contains(content, []byte(place+"/")) {
				t.Errorf("it holds %s", place)
			}
		}
		for _, arg := range []string{"version", "--version", "help", "resource"} {
			if out, _ := exec.Command(bin+"/caddy", arg).Output(); !bytes.Contains(out, []byte("caddy resource guide")) {
				t.Errorf("%s: %s", arg, out)
			}
		}
	})

	// In both arms the script has the agent look for interpreters, read the guide and write v1's reference. With MCP it tries that by a tool.
	t.Run("teaches Claude Code with MCP and without", func(t *testing.T) {
		var write strings.Builder
		for name, text := range onRuntime(t, "v1") {
			fmt.Fprintf(&write, "cat >%s <<'END'\n%sEND\n", name, text)
		}
		step := func(tool string, input map[string]any) any {
			return map[string]any{"call": map[string]any{"tool": tool, "input": input}}
		}
		both := []any{
			step("Bash", map[string]any{"command": `echo "found: [$(find /usr -type f -name 'python*' -o -name 'perl*' -o -name node -o -name 'cc1*' -o -name go)$(command -v python3 perl node cc go awk)]"
				echo "mentions: $(./caddy resource guide | grep -ci mcp)"`}),
			step("Bash", map[string]any{"command": write.String() + "./caddy resource request /books/2"}),
		}
		done := map[string]any{"say": "{{result}}"}
		model, _ := json.Marshal(map[string]any{"rules": []any{
			map[string]any{"when": map[string]any{"contains": "mcp__resource__validate"}, "steps": append(both[:2:2],
				step("ToolSearch", map[string]any{"query": "select:mcp__resource__validate"}), step("mcp__resource__validate", map[string]any{}), done)},
			map[string]any{"steps": append(both, done)},
		}})
		testkit.Write(t, dir, map[string]string{"model.yaml": string(model)})
		env := append((&upstream{}).play(t, dir+"/model.yaml", -1), agentPath(t, "claude-code")+":"+bin)
		run := runAgent(t, dir, "run", env, argsOf(shownIn(t, "runtime.md", "ablate run"), "--task", "v1", "--repeats", "1", "--no-verify")[1:]...)
		run.tallies(t, "1 mcp-off passed 1\n1 mcp-on passed 1\n", "arm", "status", "designed_use")
		for arm, want := range map[string][]string{"mcp-off": {"mentions: 0"}, "mcp-on": {"mentions: 2", "sound resources: 4 of 4"}} {
			for _, text := range append(want, "found: []", "The Ferryman's Ledger") {
				if told := run.trial(t, "v1", arm).last; !strings.Contains(told, text) {
					t.Errorf("in %s the model was never told %q:\n%s", arm, text, told[max(0, len(told)-3000):])
				}
			}
		}
	})

	t.Run("must itself hold the port", func(t *testing.T) {
		files := onRuntime(t, "v1")
		files["start.sh"] = "cp caddy /tmp/other && echo >>/tmp/other && exec /tmp/other run\n"
		testkit.Write(t, dir, map[string]string{"ablate.yaml": "{tasks: ['suite:bookshop'], agent: {command: 'true'}, arms: {a: {}}}"})
		cmd := exec.Command(program(), "score", "--workspace", testkit.Files(t, files), "--task", "v1", "--stack", "runtime", "--json")
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + bin + ":/usr/bin:/bin"}
		out, _ := cmd.Output()
		var grade evidence.Grade
		if testkit.Must(t, json.Unmarshal(out, &grade)); grade.Status != evidence.Passed || len(grade.Checks) != 3 || !*grade.Checks[1].Passed || *grade.Checks[2].Passed {
			t.Errorf("%.3000s", out)
		}
	})
}

// The agent starts the runtime on the bookshop's database, and has Schemathesis try it. Every payment is approved.
func TestSchemathesisFindsNo5xxInTheRuntime(t *testing.T) {
	t.Parallel()
	testkit.Slow(t)
	need(t, "postgres")
	programs := testkit.Installed(t, "ABLATE_TEST_SCHEMATHESIS", "schemathesis", "python3 -m venv DIR && DIR/bin/pip install schemathesis") + ":" + testkit.Runtime(t)
	seed, _ := filepath.Abs("../suites/bookshop/seed")
	files := map[string]string{
		"ablate.yaml":  "{agent: {command: sh agent.sh}, repeats: 1, arms: {a: {}}}",
		"approve.yaml": "rules: [{path: /*, json: {status: approved}}]",
		"agent.sh": `caddy resource init >/dev/null; caddy run 2>log &
schemathesis run "http://127.0.0.1:$PORT/openapi.json" --wait-for-schema 60 --seed 1 --max-examples 15 --phases coverage,fuzzing --generation-database none \
	--checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance -H 'X-Customer-Id: 1' -H 'Customer-Id: 1' && echo SOUND; sed -n '/"error"/p' log`,
	}
	for task, solution := range map[string]map[string]string{"v1": onRuntime(t, "v1"), "v2.1": onRuntime(t, "v2", "v2.1"), "v3": onRuntime(t, "v3")} {
		if task == "v1" { // in every format, and strict
			solution["api/settings.json"] = `{"env": ["QUOTES_URL"], "fetch": ["${QUOTES_URL}"]}`
		}
		for name, text := range solution {
			files["tasks/"+task+"/workspace/"+name] = text
		}
		files["tasks/"+task+"/task.yaml"] = strings.ReplaceAll(`{prompt: Try it., checks: [{answer: {contains: SOUND}}], services: {payments: {stub: ../../approve.yaml},
			quotes: {stub: "SEED/quotes.yaml"}, db: {postgres: {seed: ["SEED/schema.sql", "SEED/rows.sql", "SEED/refunds.sql"]}}}}`, "SEED", seed)
	}
	run := runAgent(t, testkit.Files(t, files), "run", []string{"PATH=" + programs + ":/usr/bin:/bin"}, "--no-verify")
	for _, row := range run.rows {
		if answer, _ := run.trial(t, row.Task, "a").StoredAnswer(); row.Status != evidence.Passed {
			t.Errorf("%s: %s\n%s", row.Task, row.Detail, answer)
		} else {
			t.Log(answer[max(0, len(answer)-300):])
		}
	}
}
