// Package plan turns an experiment into a plan that stands by itself: every folder and repository that it names is
// read once, into layers, so that nothing edited during a run reaches its trials.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial"
)

// A Draft is a plan whose layers are in a temporary store, until a run takes them.
type Draft struct {
	evidence.Plan
	Store    evidence.Store
	Secrets  *secret.Set
	Warnings []string
	// Getenv reads the environment, and the variables that the plan has added to it.
	Getenv func(string) string

	scratch *scratch.Dir
	// private paths never become part of a layer that is made from a folder above them.
	private []string
	home    string // the experiment's folder
	sources map[string]imported
	// What the experiment says that bears on tasks with an image.
	allow    []experiment.Template
	mostTime experiment.Duration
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
	lifted map[string]string // credentials that a file spelled out, by the variable that now stands for each
	replay string
}

// Build reads all that an experiment names. It runs nothing of the experiment's, and needs no key. replay is the ID
// of the run whose replies are to stand in for the model, or empty.
func Build(ctx context.Context, e *experiment.Experiment, replay string, getenv func(string) string) (*Draft, error) {
	b := &builder{exp: e, lifted: map[string]string{}, replay: replay}
	b.getenv = func(name string) string { return cmp.Or(b.lifted[name], getenv(name)) }
	d, err := b.build(ctx)
	if err != nil {
		return nil, err
	}
	// Contexts and plugins can name secrets too, which have to be known before anything is stored.
	again := *e
	for _, arm := range d.Arms {
		for _, name := range experiment.Variables(arm.ServerTemplates()...) {
			if !slices.Contains(again.Variables, name) && !trial.Reserved(name) {
				again.Variables = append(slices.Clip(again.Variables), name)
			}
		}
	}
	if len(again.Variables) == len(e.Variables) {
		return d, nil
	}
	d.Close()
	b.exp = &again
	return b.build(ctx)
}

func (b *builder) build(ctx context.Context) (d *Draft, err error) {
	e := b.exp
	if d, err = BuildTasks(ctx, e, b.getenv); err != nil {
		return nil, err
	}
	b.Draft = d
	for _, arm := range e.Arms {
		a, err := b.arm(ctx, arm)
		if err != nil {
			return d.keep(err)
		}
		d.Arms = append(d.Arms, a)
	}
	for i, arm := range d.Arms {
		var cell []string
		for _, other := range d.Arms {
			if slices.Equal(other.Cell, arm.Cell) {
				cell = append(cell, other.ID, other.Hash, other.Baseline)
			}
		}
		d.Arms[i].RivalsHash = evidence.Hash(cell)
		if baseline := d.Arm(arm.Baseline); baseline != nil && baseline.Skipped() && !arm.Skipped() {
			d.warn("%s runs without a verdict, since its baseline needs %s.", arm.Name, strings.Join(baseline.Missing, ", "))
		}
	}
	return d.keep(cmp.Or(b.validateShared(), b.validateReferences(), b.validateImages()))
}

// BuildTasks is Build without the arms.
func BuildTasks(ctx context.Context, e *experiment.Experiment, getenv func(string) string) (*Draft, error) {
	if err := e.Gradable(); err != nil {
		return nil, err
	}
	p := evidence.Plan{
		Name: e.Name, Seed: e.Seed, Repeats: e.Rounds(), StopEarly: e.StopEarly, Goal: e.Goal, Budget: e.Budget, Install: e.Install, Subset: e.Subset,
		LeftOut: max(0, e.AllTasks-len(e.Tasks)), Axes: e.Axes, Variables: slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Variables, e.Install.Env)))),
	}
	if e.Contract != nil {
		rules := *e.Contract
		rules.Review = experiment.ContractReview{} // an approval changes no rule
		p.Contract = &rules
	}
	for _, arm := range e.Arms {
		if arm.Provider != nil && arm.Provider.KeyEnv != "" && !slices.Contains(p.Keys, arm.Provider.KeyEnv) {
			p.Keys = append(p.Keys, arm.Provider.KeyEnv)
		}
	}
	secrets := Secrets(&p, getenv)
	p.Prices = evidence.ByModel(e.Prices, secrets)
	for _, mount := range e.Sandbox.Mounts {
		p.Mounts = append(p.Mounts, secrets.Text(mount))
	}
	d, err := newDraft(p, secrets)
	if err != nil {
		return nil, err
	}
	d.home, d.Getenv, d.Warnings = tree.Real(e.Dir()), getenv, slices.Clone(e.Warnings)
	if d.allow = e.Sandbox.Allow; e.Doc.Has("limits.time") {
		d.mostTime = e.Limits.Time
	}
	for _, name := range slices.Concat(e.Private, []string{d.home}) {
		d.private = append(d.private, tree.Real(name))
	}
	for _, task := range e.Tasks {
		t, err := d.chainedTask(ctx, e, task)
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
	d, err := newDraft(evidence.Plan{
		Install: run.Plan.Install, Mounts: run.Plan.Mounts, Variables: run.Plan.Variables, Tasks: []evidence.Task{*task},
	}, Secrets(&run.Plan, getenv))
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

// realKey is the least length of a provider's key. What is shorter is a word such as "not-needed", for a server that
// wants none. It is kept out of the evidence too, but may be in a workspace by chance, and so is put back.
const realKey = 20

// Secrets returns the values that a plan's evidence must not hold.
func Secrets(p *evidence.Plan, getenv func(string) string) *secret.Set {
	var all []secret.Secret
	for _, name := range slices.Concat(p.Keys, trial.KeyVariables()) {
		value := strings.TrimSpace(getenv(name))
		all = append(all, secret.Secret{Name: name, Value: value, Key: len(value) >= realKey})
	}
	for _, name := range p.Variables {
		all = append(all, secret.Secret{Name: name, Value: getenv(name)})
	}
	return secret.NewSet(all...)
}

// Mounts returns a plan's mounts as paths of this machine.
func Mounts(p *evidence.Plan, secrets *secret.Set) (mounts []string, _ error) {
	for _, stored := range p.Mounts {
		mount, err := secrets.Restore(stored, slices.DeleteFunc(slices.Clone(p.Variables), func(name string) bool {
			return !strings.Contains(stored, "[secret:"+name+"]")
		}))
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

func (d *Draft) task(ctx context.Context, task experiment.Task) (t evidence.Task, err error) {
	t = evidence.Task{
		ID: task.ID, Tags: task.Tags, Solution: task.Solution, Case: task.Workflow,
		Given:   evidence.Given{Prompt: task.Prompt, Workdir: task.Workdir, Setup: task.Setup.Run, Watch: watch(d.Contract, task.Workflow)},
		Grading: evidence.Grading{Checks: task.Checks, AnswerFile: task.AnswerFile},
	}
	if task.Setup.Inputs != nil {
		t.Shared, t.Setup = experiment.Setup{Run: task.Setup.Run, Inputs: task.Setup.Inputs}, task.Setup.Then
	}
	if d.holdsKey(t) {
		return t, keyInFile(task.Doc.Errorf("", "the task holds a provider's key"))
	}
	workspace, err := d.source(ctx, task.Workspace.Source, asWorkspace)
	if err != nil {
		return t, task.Doc.Errorf("workspace", "%w", err)
	}
	t.Workspace, t.Git, t.Commit = workspace.layer, workspace.history, workspace.commit
	d.warnOfHiddenFolder(task.Workspace.Source)
	if task.Parent != nil {
		if err := d.startFromReference(ctx, &t, *task.Parent); err != nil {
			return t, err
		}
	}
	if t.Workspace, err = d.withOverlay(t.Workspace, filepath.Join(task.Dir, experiment.OverlayDir)); err != nil {
		return t, fmt.Errorf("task %s: %w", task.ID, err)
	}
	for dir, layer := range map[string]*evidence.Layer{task.Hidden: &t.Hidden, filepath.Join(task.Dir, experiment.SolutionDir): &t.SolutionFiles} {
		if *layer, err = d.folder(ctx, dir); err != nil {
			return t, fmt.Errorf("task %s: %w", task.ID, err)
		}
	}
	for _, stack := range task.References() {
		if t.Solutions == nil {
			t.Solutions = map[string]evidence.Layer{}
		}
		if t.Solutions[stack], err = d.folder(ctx, filepath.Join(task.Dir, experiment.SolutionsDir, stack)); err != nil {
			return t, fmt.Errorf("task %s: %w", task.ID, err)
		}
	}
	if t.Services, err = d.services(ctx, task); err != nil {
		return t, err
	}
	if err := d.validateSteps(task, t.Hidden); err != nil {
		return t, err
	}
	if task.Commit != nil {
		if err := d.splitCommit(ctx, task, &t); err != nil {
			return t, task.Doc.Errorf("commit", "%w", err)
		}
	}
	if err := d.container(ctx, task, &t); err != nil {
		return t, err
	}
	t.Hash, t.ChecksHash = evidence.Hash(t.Given), evidence.Hash(t.Grading)
	return t, nil
}
