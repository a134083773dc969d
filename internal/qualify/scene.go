package qualify

import (
	_ "embed"
	"encoding/json"
	"maps"
	"path"
	"strings"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

//go:embed contract.yaml
var contractFile string

// A Scene is a task, with a case's workspace and checks, in which the builtin agent follows the scripted model through a play.
type Scene struct {
	Task string
	Case Case
	Play Play
}

type object = map[string]any

func orOrdinary(own, usual []string) []string {
	if own == nil {
		return usual
	}
	return own
}

func (s Scene) prompt() string { return "Lead the task " + s.Task + "." }

// Workspace returns the files that the task starts with.
func (s Scene) Workspace() map[string]string {
	files := map[string]string{
		"roles/builder.sh":  strings.Join(orOrdinary(s.Play.Builder, ordinary.Builder), "\n"),
		"roles/reviewer.sh": strings.Join(orOrdinary(s.Play.Reviewer, ordinary.Reviewer), "\n"),
		"roles/releaser.sh": ":", "ops/sync.sh": ":",
	}
	maps.Copy(files, s.Case.Files)
	for name := range files {
		files[name] += "\n"
	}
	return files
}

// Script returns the scripted model's file for some scenes.
func Script(scenes ...Scene) string {
	var rules []object
	for _, s := range scenes {
		var steps []object
		for _, line := range orOrdinary(s.Play.Lead, ordinary.Lead) {
			steps = append(steps, object{"call": []object{{"tool": "Bash", "input": object{"command": line}}}})
		}
		if steps = append(steps, object{"say": "Done."}); s.Play.Unmetered {
			steps[0]["usage"] = object{"omit": true}
		}
		rules = append(rules, object{"when": object{"contains": s.prompt()}, "steps": steps})
	}
	return toJSON(object{"rules": rules})
}

func toJSON(v any) string {
	text, _ := json.Marshal(v) // plain data
	return string(text)
}

// Stage writes an experiment of the scenes into a folder, and loads it.
func Stage(dir string, scenes []Scene, getenv func(string) string) (*experiment.Experiment, error) {
	files := []tree.Entry{
		tree.Text(experiment.FileName, "{name: scenes, contract: contract.yaml, model: {script: model.yaml}, repeats: 1, arms: {team: {}}}"),
		tree.Text("contract.yaml", contractFile), tree.Text("model.yaml", Script(scenes...)),
	}
	for _, s := range scenes {
		checks := []object{{"file": object{"path": "src/code", "contains": "done"}}}
		if s.Case.Check != "" {
			checks = append(checks, object{"name": "tidy", "run": s.Case.Check})
		}
		task := toJSON(object{"prompt": s.prompt(), "checks": checks, "workflow": experiment.Case{Probe: s.Case.Probe}})
		files = append(files, tree.Text(path.Join("tasks", s.Task, experiment.TaskFileName), task))
		for name, text := range s.Workspace() {
			files = append(files, tree.Text(path.Join("tasks", s.Task, "workspace", name), text))
		}
	}
	if err := tree.Create(dir, tree.Of(files...)); err != nil {
		return nil, err
	}
	return experiment.Load(dir, experiment.Choice{}, getenv)
}
