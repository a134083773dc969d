package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/yamlfile"
)

const tasksDir = "tasks"

// write makes the task's folder in parent, unless it is there.
func (d *draft) write(parent string) (Task, error) {
	dir := filepath.Join(parent, d.id)
	if _, err := os.Lstat(dir); err == nil {
		task, _ := experiment.LoadTask(dir) // what the user has made of it is for a run to judge
		return summary(d.id, task, true, nil), nil
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return Task{}, err
	}
	// A folder that is there is whole, since tasks/* passes over one that starts with a dot.
	scratch, err := os.MkdirTemp(parent, ".import-")
	if err != nil {
		return Task{}, err
	}
	defer tree.Remove(scratch) //nolint:errcheck // only the draft of a failed import could be left
	made := filepath.Join(scratch, d.id)
	entries := []tree.Entry{tree.Text(experiment.TaskFileName, d.text()), tree.Text("prompt.md", strings.TrimSpace(d.Prompt)+"\n")}
	for _, e := range d.workspace {
		e.Path = "workspace/" + e.Path
		entries = append(entries, e)
	}
	if err := tree.Create(made, tree.Of(append(entries, d.files...)...)); err != nil {
		return Task{}, err
	}
	task, err := experiment.LoadTask(made)
	if err != nil {
		return Task{}, err
	}
	return summary(d.id, task, false, d.warnings), os.Rename(made, dir)
}

func summary(id string, task experiment.Task, existed bool, warnings []string) Task {
	todo := append([]string{}, task.Todo()...)
	return Task{ID: id, Existed: existed, Checks: len(task.Checks) - len(todo), Todo: todo, Warnings: append([]string{}, warnings...)}
}

func comment(text string) (lines string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines += strings.TrimSpace("# "+regexp.MustCompile(`[\pC\p{Zl}\p{Zp}]`).ReplaceAllString(line, " ")) + "\n"
	}
	return lines
}

func (d *draft) text() string {
	var text strings.Builder
	for _, said := range slices.Concat(d.comments, d.warnings) {
		text.WriteString(comment(said))
	}
	if len(d.Tags) > 0 {
		text.WriteString(yamlfile.Key("tags", d.Tags))
	}
	if d.Image != nil {
		text.WriteString(yamlfile.Key("image", d.Image))
	}
	if d.Solution != nil {
		text.WriteString(yamlfile.Key("solution", d.Solution))
	}
	if d.Setup.Run != "" {
		text.WriteString(yamlfile.Key("setup", d.Setup.Run))
	}
	return text.String() + yamlfile.Key("checks", d.Checks)
}

// writeExperiment sets an arm without the skill or the plugin, if there is one, against an arm with it, unless the file is there.
func (s *suite) writeExperiment(file string) (written bool, _ error) {
	if _, err := os.Lstat(file); err == nil {
		s.warn("%s is there already, and is left as it is. The tasks are in %s/* beside it.", file, tasksDir)
		return false, nil
	}
	home, _ := filepath.Abs(filepath.Dir(file)) // Import has tried it
	relative := func(dirs []string) (names []experiment.Template) {
		for _, dir := range dirs {
			names = append(names, experiment.Literal(tree.Relative(home, dir)))
		}
		return names
	}
	type arm struct {
		Skills  []experiment.Template `json:"skills,omitempty"`
		Plugins []experiment.Template `json:"plugins,omitempty"`
	}
	text := comment("`ablate schema experiment` describes every key.") + yamlfile.Key("agent", s.agent) +
		yamlfile.Key("model", experiment.Literal(s.model)) + yamlfile.Key("repeats", cmp.Or(s.repeats, 3))
	// The turns of sub-agents count here, so a case's own low limit would be harder on the arm that uses them.
	var limits experiment.Limits
	if s.limits.Turns > experiment.DefaultLimits.Turns {
		limits.Turns = s.limits.Turns
	}
	if s.limits.Time > experiment.DefaultLimits.Time {
		limits.Time = s.limits.Time
	}
	if limits != (experiment.Limits{}) {
		text += yamlfile.Key("limits", limits)
	}
	arms := yamlfile.Key("arms", struct {
		Without arm `json:"without"`
		With    arm `json:"with"`
	}{With: arm{relative(s.change.Skills), relative(s.change.Plugins)}})
	if len(s.change.Paths()) == 0 {
		s.warn("No skill or plugin came with these cases, so %s has only a baseline. Add an arm with your change.", file)
		arms = yamlfile.Key("arms", map[string]arm{"baseline": {}})
	}
	text += yamlfile.Key("tasks", []string{tasksDir + "/*"}) + arms
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = fmt.Fprint(f, text)
	if err = errors.Join(err, f.Close()); err != nil {
		os.Remove(file)
	}
	return err == nil, err
}
