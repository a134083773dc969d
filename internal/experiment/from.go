package experiment

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// A Workspace is where a task's files come from: a source, or the work on another task.
type Workspace struct {
	Source
	From      string `json:"from,omitempty" doc:"Another task's id. A trial starts from what the same arm's same repeat of that left, or from its reference if it is not in the run."`
	Reference bool   `json:"reference,omitempty" doc:"With from, always start from that task's reference."`
}

// IsZero reports whether the workspace names nothing.
func (w Workspace) IsZero() bool { return w.Source.IsZero() && w.From == "" }

func (t *Task) validateFrom() error {
	switch w := t.Workspace; {
	case w.From == "" && (t.Doc.Has("workspace.from") || t.Doc.Has("workspace.reference")):
		return hint.With(t.Doc.Errorf("workspace", "the workspace names no task to start from"), "write workspace: {from: TASK}")
	case w.From == "":
	case !w.Source.IsZero():
		return hint.With(t.Doc.Errorf("workspace", "the workspace is both a repository and another task's"), "keep one of git and from")
	case filepath.Base(w.From) != w.From || w.From == "." || w.From == "..":
		return hint.With(t.Doc.Errorf("workspace.from", "%q is not a task's id", w.From), "an id is the name of the task's folder")
	case tree.IsDir(filepath.Join(t.Dir, workspaceDir)):
		return hint.With(t.Doc.Errorf("workspace.from", "the task has a %s/ of its own too", workspaceDir), "rename that to %s/, which is laid over the earlier work", OverlayDir)
	case t.Setup.Inputs != nil:
		return hint.With(t.Doc.Errorf("setup.inputs", "a setup cannot be shared where the workspace is another task's work"), "move it to task %s, or write setup: LINE", w.From)
	}
	return nil
}

// findParents gives each task the one that it starts from: one of the experiment's, or else a folder beside its own.
func (e *Experiment) findParents() error {
	var errs []error
	for i := range e.Tasks {
		errs = append(errs, e.findParent(&e.Tasks[i], nil))
	}
	for _, task := range e.Involved() {
		if !slices.Contains(e.Private, task.Dir) {
			e.Private = append(e.Private, task.Dir)
		}
	}
	return errors.Join(errs...)
}

func (e *Experiment) findParent(t *Task, later []string) (err error) {
	id := t.Workspace.From
	if id == "" {
		return nil
	}
	if later = append(later, t.ID); slices.Contains(later, id) {
		return hint.With(t.Doc.Errorf("workspace.from", "the tasks start from each other: %s from %s", strings.Join(later, " from "), id), "give one of them a workspace of its own")
	}
	var parent Task
	beside := filepath.Dir(t.Dir)
	switch i := slices.IndexFunc(e.Tasks, func(other Task) bool { return other.ID == id }); {
	case i >= 0:
		parent = e.Tasks[i]
	case isFile(filepath.Join(beside, id, TaskFileName)):
		if parent, err = LoadTask(filepath.Join(beside, id)); err != nil {
			return err
		}
	default:
		ids := slices.DeleteFunc(folders(beside), func(name string) bool { return !isFile(filepath.Join(beside, name, TaskFileName)) })
		for _, other := range e.Tasks {
			ids = append(ids, other.ID)
		}
		ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(name string) bool { return name == t.ID })
		err = t.Doc.Errorf("workspace.from", "there is no task %q, in the experiment or beside this one", id)
		if len(ids) == 0 {
			return hint.With(err, "put its folder beside this task's, or list it under tasks")
		}
		return hint.With(err, "%s", hint.Choices(id, ids))
	}
	t.Parent = &parent
	return e.findParent(t.Parent, later)
}

// Involved lists the chosen tasks, each followed by its own copies of those that it starts from.
func (e *Experiment) Involved() (tasks []*Task) {
	for i := range e.Tasks {
		for t := &e.Tasks[i]; t != nil; t = t.Parent {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// Chained reports whether a task's trials start from those of another.
func (e *Experiment) Chained(t *Task) bool {
	return t.Parent != nil && !t.Workspace.Reference && slices.ContainsFunc(e.Tasks, func(other Task) bool { return other.ID == t.Parent.ID })
}

// Units counts the tasks that are independent of each other. A chain is one.
func (e *Experiment) Units() (n int) {
	for i := range e.Tasks {
		if !e.Chained(&e.Tasks[i]) {
			n++
		}
	}
	return n
}
