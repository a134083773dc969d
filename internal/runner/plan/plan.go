// Package plan turns an experiment into a plan that stands by itself: every folder and repository that it names is
// read once, into layers, so that nothing edited during a run reaches its trials.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/trial"
)

// A Draft is a plan whose layers are in a temporary store, until a run takes them.
type Draft struct {
	evidence.Plan
	Store    evidence.Store
	Secrets  *secret.Set
	Warnings []string

	scratch *scratch.Dir
	// private paths never become part of a layer that is made from a folder above them.
	private []string
	sources map[string]imported
}

func newDraft(p evidence.Plan, secrets *secret.Set) (*Draft, error) {
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	return &Draft{Plan: p, Store: evidence.Store(dir.Next()), Secrets: secrets, scratch: dir, sources: map[string]imported{}}, nil
}

// Close removes the temporary store.
func (d *Draft) Close() error { return d.scratch.Close() }

// keep returns the draft, or on an error removes it.
func (d *Draft) keep(err error) (*Draft, error) {
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

type builder struct {
	*Draft
	exp    *experiment.Experiment
	getenv func(string) string
}

// Build reads all that an experiment names. It runs nothing of the experiment's, and needs no key.
func Build(ctx context.Context, e *experiment.Experiment, getenv func(string) string) (*Draft, error) {
	d, err := BuildTasks(ctx, e, getenv)
	if err != nil {
		return nil, err
	}
	b := &builder{d, e, getenv}
	for _, arm := range e.Arms {
		a, err := b.arm(ctx, arm)
		if err != nil {
			return d.keep(err)
		}
		d.Arms = append(d.Arms, a)
	}
	return d.keep(b.validateShared())
}

// BuildTasks is Build without the arms.
func BuildTasks(ctx context.Context, e *experiment.Experiment, getenv func(string) string) (*Draft, error) {
	var keys []string
	for _, arm := range e.Arms {
		if arm.Provider != nil {
			keys = append(keys, arm.Provider.KeyEnv)
		}
	}
	variables := slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Variables, e.Install.Env))))
	set := secrets(variables, keys, getenv)
	d, err := newDraft(evidence.Plan{
		Name: e.Name, Seed: e.Seed, Repeats: e.Repeats, Goal: e.Goal, Budget: e.Budget, Install: e.Install,
		Prices: evidence.ByModel(e.Prices, set), Subset: e.Subset, Axes: e.Axes, Variables: variables,
	}, set)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(e.Private, []string{e.Dir()}) {
		d.private = append(d.private, realPath(name))
	}
	for _, task := range e.Tasks {
		t, err := d.task(ctx, task)
		if err != nil {
			return d.keep(err)
		}
		d.Tasks = append(d.Tasks, t)
	}
	return d, nil
}

// FromRun returns a draft of one task as a run stored it.
func FromRun(run *evidence.Run, id string, getenv func(string) string) (*Draft, error) {
	task := run.Plan.Task(id)
	if task == nil {
		var ids []string
		for _, t := range run.Plan.Tasks {
			ids = append(ids, t.ID)
		}
		return nil, hint.With(fmt.Errorf("the run has no task %q", id), "%s", hint.Choices(id, ids))
	}
	d, err := newDraft(evidence.Plan{Install: run.Plan.Install, Tasks: []evidence.Task{*task}}, Secrets(&run.Plan, getenv))
	if err != nil {
		return nil, err
	}
	return d.keep(cmp.Or(run.Inputs().Verify(d.Layers()...), d.Store.Import(run.Inputs(), d.Layers()...)))
}

// Folder stores a folder as it would be for a workspace.
func (d *Draft) Folder(ctx context.Context, dir string) (evidence.Layer, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	files, err := d.source(ctx, experiment.Source{Path: abs}, asWorkspace)
	return files.layer, err
}

// Secrets returns the values that a stored plan's evidence must not hold.
func Secrets(p *evidence.Plan, getenv func(string) string) *secret.Set {
	var keys []string
	for _, arm := range p.Arms {
		if arm.Provider != nil {
			keys = append(keys, arm.Provider.KeyEnv)
		}
	}
	return secrets(p.Variables, keys, getenv)
}

func secrets(variables, keys []string, getenv func(string) string) *secret.Set {
	var all []secret.Secret
	for _, name := range slices.Concat(keys, trial.KeyVariables()) {
		all = append(all, secret.Secret{Name: name, Value: strings.TrimSpace(getenv(name)), Key: true})
	}
	for _, name := range variables {
		all = append(all, secret.Secret{Name: name, Value: getenv(name)})
	}
	return secret.NewSet(all...)
}

func (d *Draft) task(ctx context.Context, task experiment.Task) (t evidence.Task, err error) {
	t = evidence.Task{
		ID: task.ID, Tags: task.Tags, Solution: task.Solution,
		Given:   evidence.Given{Prompt: task.Prompt, Workdir: task.Workdir, Setup: task.Setup},
		Grading: evidence.Grading{Checks: task.Checks, AnswerFile: task.AnswerFile},
	}
	if d.holdsKey(t) {
		return t, keyInFile(task.Doc.Errorf("", "the task holds a provider's key"))
	}
	workspace, err := d.source(ctx, task.Workspace, asWorkspace)
	if err != nil {
		return t, task.Doc.Errorf("workspace", "%w", err)
	}
	t.Workspace, t.Git, t.Commit = workspace.layer, workspace.repository, workspace.commit
	for name, layer := range map[string]*evidence.Layer{experiment.HiddenDir: &t.Hidden, experiment.SolutionDir: &t.SolutionFiles} {
		dir := filepath.Join(task.Dir, name)
		if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
			continue
		}
		files, err := d.source(ctx, experiment.Source{Path: dir}, asOverlay)
		if err != nil {
			return t, fmt.Errorf("task %s: %w", task.ID, err)
		}
		*layer = files.layer
	}
	t.Hash, t.ChecksHash = evidence.Hash(t.Given), evidence.Hash(t.Grading)
	return t, nil
}

func realPath(name string) string {
	if real, err := filepath.EvalSymlinks(name); err == nil {
		return real
	}
	return name
}
