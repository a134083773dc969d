package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

// The files of a folder of cases.
const (
	tasksDir   = "tasks"
	agentsDir  = "agents"
	recordFile = "generated.json"
)

// A unit is a task's folder, or a single file under the name ".". It is written whole or not at all.
type unit map[string]string

func (u unit) write(at string) error {
	for name, text := range u {
		file := filepath.Join(at, name)
		if err := tree.WriteFile(file, []byte(text)); err != nil {
			return err
		}
	}
	return nil
}

// hash takes no notice of line ends, which git may change.
func (u unit) hash() string {
	plain := map[string]string{}
	for name, text := range u {
		plain[name] = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return evidence.Hash(plain)[:16]
}

// read returns what stands at a path, or nil if nothing does.
func read(at string) (u unit, err error) {
	if _, err := os.Lstat(at); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	u = unit{}
	return u, filepath.WalkDir(at, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, _ := filepath.Rel(at, file) // it is below
		text := []byte(entry.Type().String())
		if entry.Type().IsRegular() {
			text, err = os.ReadFile(file)
		}
		u[name] = string(text)
		return err
	})
}

// task returns the files of a case whose folder is dir.
func (t *Target) task(c Case, dir string) unit {
	file := struct {
		Prompt    string               `json:"prompt"`
		Workspace string               `json:"workspace"`
		Tags      []string             `json:"tags,omitempty"`
		Checks    []experiment.Check   `json:"checks"`
		Solution  *experiment.Solution `json:"solution,omitempty"`
		Workflow  experiment.Case      `json:"workflow"`
	}{Prompt: c.Prompt, Workspace: tree.Relative(dir, t.Dir), Checks: c.Checks, Workflow: c.Case}
	for _, tag := range c.Covers {
		if kind, name, _ := strings.Cut(tag, ":"); kind+":" == ofSafety {
			file.Tags = append(file.Tags, strings.Split(name, ":")...)
		} else if kind+":" == ofDimension {
			file.Tags = append(file.Tags, name)
		}
	}
	if file.Tags = set(file.Tags); c.Answer != "" {
		file.Solution = &experiment.Solution{Answer: c.Answer}
	}
	u := unit{experiment.TaskFileName: yamlfile.Encode(file)}
	if c.Title != "" {
		u[experiment.TaskFileName] = "# " + strings.Join(strings.Fields(c.Title), " ") + "\n" + u[experiment.TaskFileName]
	}
	for folder, files := range map[string]map[string]string{experiment.OverlayDir: c.Files, experiment.HiddenDir: c.Hidden, experiment.SolutionDir: c.Solution} {
		for name, text := range files {
			u[folder+"/"+name] = text
		}
	}
	return u
}

// subjectKeys writes who does the tasks, for an experiment in dir.
func subjectKeys(s experiment.Subject, dir string) yaml.MapSlice {
	keys := yaml.MapSlice{{Key: "agent", Value: s.Agent.Name}}
	if s.Agent.Command != "" {
		keys[0].Value = map[string]any{"command": s.Agent.Command}
	}
	if s.Model.Script != "" {
		keys = append(keys, yaml.MapItem{Key: "model", Value: map[string]any{"script": experiment.Literal(tree.Relative(dir, s.Model.Script))}})
	} else if s.Model.Name != "" {
		keys = append(keys, yaml.MapItem{Key: "model", Value: s.Model.Name})
	}
	if s.Provider != nil {
		keys = append(keys, yaml.MapItem{Key: "provider", Value: s.Provider})
	}
	if s.Auth != "" {
		keys = append(keys, yaml.MapItem{Key: "auth", Value: s.Auth})
	}
	return keys
}

func lines(keys yaml.MapSlice) (text string) {
	for _, item := range keys {
		text += yamlfile.Encode(map[string]any{fmt.Sprint(item.Key): item.Value})
	}
	return text
}

// experiment returns the units that run the cases in dir: its ablate.yaml, and any sub-agents that the roles need.
func (t *Target) experiment(dir string, s experiment.Subject) map[string]unit {
	units, arm := map[string]unit{}, map[string]any{}
	adapter, _ := agent.Lookup(s.Agent.Name) // an unknown one is refused with the experiment
	if script := t.unrunnable(); script != "" {
		arm["setup"] = experiment.Literal("chmod +x '" + script + "'")
	}
	for _, name := range t.Files() {
		role := slices.IndexFunc(t.Roles, func(r experiment.Role) bool { return r.Path == name && r.ID != t.MainRole() })
		order := "Follow the instructions in " + name + "."
		// The agent finds by itself only what lies where it looks.
		switch {
		case s.Agent.Command != "" || path.Ext(name) != ".md":
		case role < 0 && arm["prompt"] == nil && (strings.Contains(name, "/") || !experiment.MatchesPath(name, adapter.Looks[agent.Instructions])):
			arm["prompt"] = experiment.Literal(order)
		case role >= 0 && len(adapter.Looks[agent.Subagent]) > 0 && !experiment.MatchesPath(name, adapter.Looks[agent.Subagent]):
			r := t.Roles[role]
			front := lines(yaml.MapSlice{{Key: "name", Value: r.Names()[0]}, {Key: "description", Value: "The workflow's role " + r.ID + "."}})
			units[agentsDir+"/"+slug(r.ID)+".md"], arm["subagents"] = unit{".": "---\n" + front + "---\n" + order + "\n"}, []string{agentsDir}
		}
	}
	keys := slices.Concat(yaml.MapSlice{{Key: "name", Value: "workflow"}}, subjectKeys(s, dir), yaml.MapSlice{
		{Key: "contract", Value: experiment.Literal(tree.Relative(dir, t.File))}, {Key: "repeats", Value: 1},
		{Key: "goal", Value: map[string]string{"metric": experiment.OutcomeConforms}}, {Key: "arms", Value: map[string]any{ownArm: arm}},
	})
	units[experiment.FileName] = unit{".": "# Runs the cases in tasks/. Once you edit this file or a task, `ablate workflow` leaves that alone.\n" + lines(keys)}
	return units
}

// Written says what Materialize did, by paths in the folder of cases.
type Written struct {
	Experiment string   `json:"experiment"`
	Written    []string `json:"written"`
	Unchanged  []string `json:"unchanged"`
	Kept       []string `json:"kept" doc:"These are yours, or have your edits, and differ from the plan."`
	Removed    []string `json:"removed" doc:"These had no edits, and are no longer in the plan."`
}

// Materialize writes a valid plan's cases into dir as tasks, with an experiment that runs them. It replaces or removes
// only what it wrote itself and finds as it left it.
func (t *Target) Materialize(p *Plan, dir string, s experiment.Subject) (*Written, error) {
	units, record := t.experiment(dir, s), map[string]string{}
	for _, c := range p.Cases {
		units[tasksDir+"/"+c.ID] = t.task(c, filepath.Join(dir, tasksDir, c.ID))
	}
	if data, err := os.ReadFile(filepath.Join(dir, recordFile)); err == nil {
		if json.Unmarshal(data, &record) != nil || record == nil {
			return nil, hint.With(fmt.Errorf("%s is not ablate's record of what it wrote", filepath.Join(dir, recordFile)), "move it, or choose another folder with --out")
		}
	}
	w := &Written{filepath.Join(dir, experiment.FileName), []string{}, []string{}, []string{}, []string{}}
	var errs []error
	for _, name := range set(slices.AppendSeq(slices.Collect(maps.Keys(units)), maps.Keys(record))) {
		at, wanted := filepath.Join(dir, name), units[name]
		ours := name == experiment.FileName || filepath.IsLocal(name) && path.Clean(name) == name && slices.Contains([]string{tasksDir, agentsDir}, path.Dir(name))
		if info, err := os.Lstat(filepath.Dir(at)); !ours || name != experiment.FileName && err == nil && !info.IsDir() {
			if wanted != nil {
				errs = append(errs, hint.With(fmt.Errorf("%s is not a folder", filepath.Dir(at)), "remove it, or choose another folder with --out"))
			}
			continue
		}
		switch found, err := read(at); {
		case err != nil:
			errs = append(errs, err)
		case found != nil && wanted != nil && found.hash() == wanted.hash():
			w.Unchanged, record[name] = append(w.Unchanged, name), wanted.hash()
		case found != nil && found.hash() != record[name]:
			w.Kept = append(w.Kept, name)
		case wanted == nil:
			w.Removed, errs = append(w.Removed, name), append(errs, os.RemoveAll(at))
			delete(record, name)
		default:
			w.Written, errs, record[name] = append(w.Written, name), append(errs, os.RemoveAll(at), wanted.write(at)), wanted.hash()
		}
	}
	return w, errors.Join(append(errs, evidence.WriteFile(filepath.Join(dir, recordFile), plainjson.Indented(record)))...)
}
