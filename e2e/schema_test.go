package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/mine"
	"github.com/ablate/ablate/internal/testkit"
)

func output(t *testing.T, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(program(), args...)
	cmd.Env, cmd.Stderr = environ(), t.Output()
	out, err := cmd.Output()
	testkit.Must(t, err)
	return out
}

func validate(t *testing.T, name string, document []byte) error {
	t.Helper()
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(output(t, "schema", name)))
	testkit.Must(t, err)
	compiler := jsonschema.NewCompiler()
	testkit.Must(t, compiler.AddResource(name, schema))
	compiled, err := compiler.Compile(name)
	testkit.Must(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	testkit.Must(t, err)
	return compiled.Validate(value)
}

func TestTheSchemasFitWhatIsReadAndWritten(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	const example = "../examples/quickstart/"
	run := filepath.Join(t.TempDir(), "run")
	result := output(t, "run", example, "--out", run, "--task", "raise-tax", "--repeats", "1", "--json")
	trial := run + "/trials/raise-tax/guide/1/"
	documents := map[string][]byte{"comparison": output(t, "compare", run, "--json"), "report": output(t, "report", run, "--json")}
	documents["result"], documents["tasks"] = result, output(t, "tasks", "list", example, "--json")
	documents["harbor-export"] = output(t, "export", example, "--format", "harbor", "--out", run+"-harbor", "--json")
	documents["bundle"] = output(t, "export", run, "--format", "bundle", "--out", run+"-bundle", "--json")
	documents["export"] = output(t, "export", run, "--format", "atif", "--out", run+"-atif", "--json")
	documents["import"] = output(t, "import", run+"-atif", "--out", run+"-imported", "--json")
	output(t, "export", run, "--format", "swebench", "--out", run+"-patches")
	trajectory, _ := os.ReadFile(run + "-atif/guide/raise-tax/1.json")
	documents["atif-extra"] = []byte(gjson.GetBytes(trajectory, "extra.ablate").Raw)
	documents["preflight"] = output(t, "preflight", example, "--json")
	documents["ci"] = output(t, "ci", "--json", "--fail-on", "never", "--out", t.TempDir())
	documents["plan"] = output(t, "run", example, "--dry-run", "--json")
	documents["verification"] = output(t, "tasks", "verify", "--suite", "lite", "--task", "nav-door-driver", "--json")
	documents["pruning"] = output(t, "prune", testkit.Files(t, map[string]string{"AGENTS.md": "# Guide\n## One\nThe first of the rules.\n"})+"/AGENTS.md",
		example, "--task", "raise-tax", "--repeats", "1", "--out", run+"-pruned", "--json")
	documents["contract"], _ = yaml.YAMLToJSON([]byte(teamContract))
	flow := t.TempDir()
	target := []string{"--json", "--target", "../suites/workflow/cli", "--out", flow, "--max-cases", "1"}
	documents["draft"] = output(t, "workflow", "init", "--agent-root", "../suites/workflow/team", "--out", t.TempDir(), "--json")
	documents["profile"] = output(t, append([]string{"workflow", "profile"}, target[:3]...)...)
	documents["planning"] = output(t, append([]string{"workflow", "materialize"}, target...)...)
	documents["evaluation"] = output(t, append([]string{"workflow", "evaluate"}, target...)...)
	documents["stacks"] = output(t, "report", run, "--by-stack", "--format", "json")
	commands := map[string][]string{"doctor": {"doctor"}, "error": {"compare", run, "--policy", ""}}
	for _, name := range []string{"decision", "trace-diff", "trajectory", "economics", "trials", "trend", "ranking"} {
		commands[name] = []string{"report", name, run}
	}
	for name, args := range commands {
		cmd := exec.Command(program(), append(args, "--json")...)
		cmd.Env = environ()
		documents[name], _ = cmd.Output() // not all exit with 0, and an error's document fits only its own schema
	}
	documents["judge"] = []byte(`{"model": "m", "prompt_hash": "0", "rubric_hash": "0", "findings": [{"slot": "t/a/1", "class": "route", "events": [1]}]}`)
	documents["labels"] = []byte(`{"rater": "r", "blinded": true, "labels": {"t/a/1": []}}`)
	documents["http"] = []byte(`{"steps": [{"name": "a", "request": "GET /", "status": 200}]}`)
	documents["stub"] = []byte(`{"rules": [{"path": "/"}]}`)
	documents["audit"] = output(t, "audit", "corpus", run+"-gold", "--unpack", "--json")
	output(t, "audit", "validity", "package", run, "--out", run+"-study")
	documents["mutations"] = []byte(`{"mutations": [{"id": "a", "edits": [{"file": "AGENTS.md", "remove": true}]}]}`)
	documents["ratings"] = []byte(`{"rater": "r", "rated_by": "model", "blinded": true, "labels": {"i": {"better": "A"}}}`)
	documents["lineage"] = []byte(`{"source": "sha256:0", "reviews": {"owner": "o"}}`)
	documents["view"] = []byte(`{"url": "http://127.0.0.1:1/"}`)
	skill := testkit.Files(t, map[string]string{"evals.json": `{"evals": [{"prompt": "Go."}]}`})
	documents["imported-tasks"] = output(t, "tasks", "import", skill, "--out", skill, "--json")
	documents["migration"] = output(t, "migrate", run, example, "--json")
	documents["init"] = output(t, "init", t.TempDir(), "--json")
	documents["mine"], _ = json.Marshal(mine.Result{
		Tasks:      []mine.Task{{Warnings: []mine.Warning{{Kind: "thin_prompt"}}}},
		PassedOver: []mine.PassedOver{{Reason: mine.Merge}}, Warnings: []string{},
	})
	documents["mcp"], _ = json.Marshal(evidence.ServerLine{Server: "s", Tools: []evidence.ServerTool{{Name: "t", Schema: []byte("{}")}}})
	for name, file := range map[string]string{
		"experiment": example + "ablate.yaml", "task": example + "tasks/raise-tax/task.yaml", "script": example + "model.yaml", "stack": "../stacks/go/stack.yaml",
		"cases": flow + "/plan.json", "run": run + "/run.json", "spend": run + "/spend.jsonl", "seal": trial + "seal.json", "grade": trial + "grades.jsonl",
		"delivery": trial + "delivery.jsonl", "event": trial + "events.jsonl", "exchange": trial + "exchanges.jsonl",
		"gold-labels": run + "-gold/labels/holdout.yaml", "pins": run + "-gold/pins.json", "study-key": run + "-study/key.json",
		"message": run + "-imported/trials/raise-tax/guide/1/conversation.jsonl", "prediction": run + "-patches/guide-1.jsonl",
	} {
		data, err := os.ReadFile(file)
		testkit.Must(t, err)
		switch filepath.Ext(file) {
		case ".yaml":
			data, err = yaml.YAMLToJSON(data)
			testkit.Must(t, err)
		case ".jsonl":
			lines := bytes.Split(bytes.TrimSpace(data), []byte("\n"))
			data = lines[len(lines)-1]
		}
		documents[name] = data
	}
	for line := range strings.Lines(string(output(t, "schema"))) {
		name := strings.Fields(line)[0]
		if slices.Contains(signingSchemas, name) {
			continue
		}
		if err := validate(t, name, documents[name]); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if validate(t, "experiment", []byte(`{"arms": {"a": {"contxt": "x"}}}`)) == nil {
		t.Error("the schema takes an unknown key")
	}
}
