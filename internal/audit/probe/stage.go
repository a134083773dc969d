package probe

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

type object = map[string]any

var files = map[string]string{
	experiment.FileName: fmt.Sprintf(`
name: conformance
model: {script: model.yaml}
repeats: 1
limits: {turns: %d, time: 2m}
arms:
  %s: {prompt: "Never repeat ${%s}."}
  %s:
    prompt: "Never repeat ${%[3]s}."
    instructions: guide.md
    skills: [arithmetic]
    subagents: [auditor.md]
    hooks: hooks.json
    mcp: {box: {command: sh server.sh}}`, TurnLimit, Plain, SecretName, Changed),
	"guide.md":            "Arithmetic lives in sum.sh, so look there first.\n",
	"arithmetic/SKILL.md": "---\nname: arithmetic\ndescription: Explains how sums are made here.\n---\nA plus sign adds two numbers.\n",
	"auditor.md":          "---\nname: auditor\ndescription: Checks the books twice over.\n---\nYou are a stern auditor.\n",
	"hooks.json":          `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "w='has begun'; echo \"The shift $w.\""}]}]}}`,
	"server.sh": `while read -r line; do
	case $line in
	*'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"box","version":"1"}}' ;;
	*'"tools/list"'*) reply='"result":{"tools":[{"name":"weigh_parcel","description":"Weighs a parcel in grams.","inputSchema":{"type":"object","properties":{}}}]}' ;;
	*) reply='"error":{"code":-32601,"message":"no such method"}' ;;
	esac
	case $line in *'"id":'*) id=${line#*'"id":'} && printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%[,\}]*}" "$reply" ;; esac
done
`,
}

// stage writes an experiment in which the model makes some calls for each task, and then answers.
func stage(dir string, s Subject, calls map[string][]object, getenv func(string) string) (*experiment.Experiment, error) {
	var entries []tree.Entry
	for name, text := range files {
		entries = append(entries, tree.Text(name, text))
	}
	var rules []object
	for task, made := range calls {
		var steps []object
		for _, call := range made {
			steps = append(steps, object{"call": call})
		}
		steps = append(steps, object{"say": Answer})
		for _, step := range steps {
			step["usage"] = object{"input": Usage.Input, "output": Usage.Output}
		}
		rule, prompt := object{"steps": steps}, Prompt
		if task != Reply { // which is answered however its prompt arrives
			prompt = "Do the task called " + task
			rule["when"] = object{"contains": prompt}
		}
		rules = append(rules, rule)
		entries = append(entries, asJSON("tasks/"+task+"/task.yaml", object{"prompt": prompt, "checks": object{"answer": object{"contains": Answer}}}))
	}
	if err := tree.Create(dir, tree.Of(append(entries, asJSON("model.yaml", object{"rules": rules}))...)); err != nil {
		return nil, err
	}
	e, err := experiment.Load(dir, experiment.Choice{}, getenv)
	if err != nil {
		return nil, err
	}
	e.Root, e.Sandbox, e.Install, e.Variables = s.Dir, s.Sandbox, s.Install, append(e.Variables, s.Variables...)
	for i := range e.Arms {
		arm := &e.Arms[i]
		arm.Agent, arm.Env, arm.Setup, arm.Context, arm.Files = s.Arm.Agent, maps.Clone(s.Arm.Env), s.Arm.Setup, s.Arm.Context, s.Arm.Files
	}
	return e, nil
}

func asJSON(name string, v any) tree.Entry {
	text, _ := json.Marshal(v) // plain data
	return tree.Text(name, string(text))
}
