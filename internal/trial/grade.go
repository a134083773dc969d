package trial

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/check"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/delivery"
)

// A workspace is one that an agent has left.
type workspace struct {
	start   tree.Index
	folder  *tree.Folder // nil if the evidence does not hold it whole
	root    string
	changes []tree.Entry // nil if they have not been listed
}

// grade adds a grade to a sealed trial. It reads the answer and the events from the bundle, as a later grading will.
func (h *Host) grade(ctx context.Context, task *evidence.Task, limits experiment.Limits, t *evidence.Trial, left workspace) error {
	if t.Reason == evidence.ReasonWorkspaceLimit {
		return t.AddGrade(check.FailAll(task, t.Detail), h.Secrets)
	}
	answer, err := t.Answer(h.Secrets)
	if err != nil {
		return err
	}
	work := h.toGrade(task, limits, t.Layers, left)
	work.Answer, work.CutShort = &answer, t.Reason != ""
	if work.Events, err = t.Events(); err != nil {
		return err
	}
	if work.Verifier, err = t.VerifierRun(); err != nil {
		return err
	}
	grade, err := check.Grade(ctx, task, work)
	if err != nil {
		return err
	}
	if grade.Sandbox = evidence.Sandbox(h.backend(ctx).Capabilities()); task.Verifier != nil {
		grade.Sandbox = t.Conditions.Sandbox
	}
	return t.AddGrade(grade, h.Secrets)
}

func (h *Host) toGrade(task *evidence.Task, limits experiment.Limits, layers []evidence.Placed, left workspace) check.Work {
	// Checks get the home folder that setup made, and nothing that the agent put there.
	home := only(sandbox.Home, layers)
	var origin func(context.Context) (tree.Index, tree.Source, error)
	if own := slices.DeleteFunc(slices.Clone(layers), func(p evidence.Placed) bool { return p.Inherited }); len(own) < len(layers) {
		origin = func(ctx context.Context) (tree.Index, tree.Source, error) {
			index, err := h.index(ctx, own)
			return index, h.files(own), err
		}
	}
	return check.Work{
		Given: h.files(layers), Origin: origin, Changes: left.changes,
		Start: left.start, Result: left.folder, Root: left.root, Hidden: h.Inputs.Read(task.Hidden, h.Secrets), Secrets: h.Secrets,
		Open: func(ctx context.Context) (sandbox.Env, error) {
			env, _, err := h.openIn(ctx, task.Stack, "", limits, home)
			return env, err
		},
		Env:     stackEnv(task.Stack),
		Install: func(ctx context.Context, env sandbox.Env) (string, error) { return h.install(ctx, task, left, env) },
		Serve: func(ctx context.Context, env sandbox.Env) (check.Services, error) {
			return h.startServices(ctx, task, layers, env)
		},
	}
}

// rebuild lays a workspace and then some changes to it, and calls use on the result.
func (h *Host) rebuild(ctx context.Context, layers []evidence.Placed, changes func(tree.Index) tree.Source, use func(workspace) error) error {
	env, filled, err := h.open(ctx, experiment.Limits{}, only(sandbox.Workspace, layers))
	if err != nil {
		return err
	}
	defer env.Close()
	w := workspace{start: filled[sandbox.Workspace], root: env.Path(sandbox.Workspace)}
	if err := env.CopyIn(ctx, sandbox.Workspace, changes(w.start)); err != nil {
		return err
	}
	if w.folder, err = env.Snapshot(ctx, sandbox.Workspace); err != nil {
		return err
	}
	return use(w)
}

// Regrade grades a trial again from its evidence, and adds the grade to it. No model is called.
func (h *Host) Regrade(ctx context.Context, task *evidence.Task, arm *evidence.Arm, t *evidence.Trial) error {
	task, limits := task.In(arm), arm.Limits
	layers := []evidence.Layer{task.Hidden}
	for _, s := range task.Services {
		layers = append(layers, s.Files)
	}
	for _, placed := range t.Layers {
		layers = append(layers, placed.Layer)
	}
	if err := errors.Join(t.Verify(), h.Inputs.Verify(layers...)); err != nil {
		return err
	}
	if task.Verifier != nil { // its container is gone, and what its script found there is sealed
		return h.grade(ctx, task, limits, t, workspace{})
	}
	ctx, err := h.enter(ctx, task)
	if err != nil {
		return err
	}
	return h.rebuild(ctx, t.Layers, func(tree.Index) tree.Source { return t.Changes(h.Secrets) }, func(w workspace) error {
		if slices.Contains(t.Cut, evidence.ChangesFile) {
			w.folder = nil
		}
		return h.grade(ctx, task, limits, t, w)
	})
}

// GradeFiles grades a tree as if an agent had left it, having started from the layers. With no tree it grades
// that start itself. The answer may be nil.
func (h *Host) GradeFiles(ctx context.Context, task *evidence.Task, layers []evidence.Placed, files tree.Source, answer *string) (grade evidence.Grade, err error) {
	replace := func(start tree.Index) tree.Source {
		if files == nil {
			return tree.Of()
		}
		if task.Stack != nil { // whose dependencies a folder of sources does not bring
			return tree.Edit(files, func(e *tree.Entry) bool { return !experiment.MatchesPath(e.Path, task.Generated) })
		}
		return func(yield func(tree.Entry, error) bool) {
			for name := range start {
				if path.Dir(name) == "." && !yield(tree.Entry{Path: name, Kind: tree.Gone}, nil) {
					return
				}
			}
			files(yield)
		}
	}
	if ctx, err = h.enter(ctx, task); err != nil {
		return grade, err
	} else if task.Verifier != nil {
		return h.gradeInPlace(ctx, task, experiment.DefaultLimits, layers, replace, answer)
	}
	err = h.rebuild(ctx, layers, replace, func(w workspace) (err error) {
		work := h.toGrade(task, experiment.DefaultLimits, layers, w)
		work.Answer = answer
		grade, err = check.Grade(ctx, task, work)
		return err
	})
	return grade.Redacted(h.Secrets), err
}

// GradeUntouched grades a start as if an agent had left it so.
func (h *Host) GradeUntouched(ctx context.Context, task *evidence.Task, layers []evidence.Placed, answer *string) (evidence.Grade, error) {
	return h.GradeFiles(ctx, task, layers, nil, answer)
}

// Search looks for pieces in a sealed trial's requests, and adds what it finds to the trial.
func Search(t *evidence.Trial, arm *evidence.Arm, pieces []delivery.Piece) error {
	adapter, err := agent.Lookup(arm.Agent.Name)
	if err != nil {
		return err
	}
	watcher := delivery.NewWatcher(arm, adapter, pieces)
	if len(pieces) > 0 {
		events, err := t.Events()
		for _, e := range events {
			watcher.Event(e)
		}
		if err := errors.Join(err, t.ServerLines(watcher.Server), t.Exchanges(watcher.Exchange)); err != nil {
			return err
		}
	}
	return t.AddSearch(evidence.Search{RivalsHash: arm.RivalsHash, Pieces: watcher.Result(slices.Contains(t.Cut, evidence.ExchangesFile))})
}
