// Package workflow tests a workflow against its contract. It drafts the contract, derives cases from it, and writes them
// as ordinary tasks with an experiment for the one runner.
package workflow

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// A Target is a workflow's folder with its contract.
type Target struct {
	*experiment.Contract
	File string // of the contract, as the user would name it
	Dir  string // the workflow's folder
	// elsewhere lists further folders that may hold its files.
	elsewhere []string
}

// Locate returns the contract that a command means when it names none: the experiment's, or else the usual file.
func Locate(experimentFile string, getenv func(string) string) string {
	if e, err := experiment.Settings(experimentFile, getenv); err == nil && e.File.Contract != "" {
		if filepath.IsAbs(e.File.Contract) {
			return e.File.Contract
		}
		return shown(filepath.Join(e.Dir(), e.File.Contract))
	}
	return filepath.Join(filepath.Dir(experimentFile), experiment.ContractFileName)
}

// Open reads a contract, or the one in a folder. root, if it is given, stands in place of the contract's own.
func Open(file, root string) (*Target, error) {
	if tree.IsDir(file) {
		file = filepath.Join(file, experiment.ContractFileName)
	}
	c, doc, err := experiment.LoadContract(file)
	if err != nil {
		return nil, err
	}
	t := &Target{Contract: c, File: file}
	switch t.Dir = cmp.Or(root, t.find(cmp.Or(c.Root, "."))); {
	case tree.IsDir(t.Dir):
		return t, nil
	case root != "":
		return nil, hint.With(fmt.Errorf("there is no folder %s", root), "--target-root takes the workflow's folder")
	}
	return nil, hint.With(doc.Errorf("root", "there is no folder %s", c.Root), "write it relative to this file, or give --target-root")
}

func (t *Target) find(name string) string {
	found := experiment.BesideContract(t.File, name)
	if found == "" || filepath.IsAbs(name) {
		return found
	}
	return shown(found)
}

// Within has the workflow's files sought in an experiment's contexts and workspaces too.
func (t *Target) Within(e *experiment.Experiment) {
	for _, arm := range e.Arms {
		t.elsewhere = append(t.elsewhere, arm.Context.Path)
	}
	for _, task := range e.Tasks {
		t.elsewhere = append(t.elsewhere, task.Workspace.Path+task.Workspace.Git)
	}
	t.elsewhere = slices.DeleteFunc(set(t.elsewhere), func(dir string) bool { return dir == "" })
}

// path returns where a file of the workflow is, or "".
func (t *Target) path(name string) string {
	for _, dir := range append([]string{t.Dir}, t.elsewhere...) {
		if file := filepath.Join(dir, name); tree.Exists(file) && !tree.IsDir(file) {
			return file
		}
	}
	return ""
}

// Command returns the line that starts a command-line workflow, or "" for one that an agent runs.
func (t *Target) Command() string {
	i := slices.IndexFunc(t.Entrypoints, func(e experiment.Entrypoint) bool { return e.Kind == "cli" })
	if i < 0 || t.TargetType == "directory" || t.TargetType != "cli" && i > 0 {
		return ""
	}
	return t.Entrypoints[i].Command
}

func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func shown(name string) string {
	if rel := tree.Relative(".", name); filepath.IsLocal(rel) {
		return rel
	}
	return name
}
