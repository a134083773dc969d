package trial

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
)

// An Inheritance is what a trial is left by its parent, to be laid over the layers that the parent started from.
type Inheritance struct {
	Parent  *evidence.Parent `json:"parent"`
	Changes evidence.Layer   `json:"changes,omitempty"`
	// Allow has the further hosts that the task's setup may reach.
	Allow []experiment.Template `json:"allow,omitempty"`
}

// Bequeath stores a trial's work for the one that follows it. The arm's set-up is what is being tested, so that stays as it
// was given, whatever the agent did to it.
func (p *Preparer) Bequeath(parent *evidence.Trial, arm *evidence.Arm) (*Inheritance, error) {
	given, err := p.contextOf(arm)
	if err = errors.Join(err, parent.Verify(), p.Inputs.Verify(parent.AllLayers()...)); err != nil {
		return nil, err
	}
	var gone []string
	work := tree.Edit(parent.Changes(p.Secrets), func(e *tree.Entry) bool {
		if _, ours := given[e.Path]; agent.InSetup(e.Path) || ours && (path.Ext(e.Path) == ".md" || e.Kind == tree.Gone && given[e.Path].Kind != tree.Dir) {
			return false
		}
		if e.Kind == tree.Gone {
			gone = append(gone, e.Path)
		}
		return true
	})
	restored := tree.Edit(p.Inputs.Read(arm.Context, p.Secrets), func(e *tree.Entry) bool {
		return slices.ContainsFunc(gone, func(dir string) bool { return tree.Within(e.Path, dir) })
	})
	changes, err := p.Inputs.Put(tree.Join(work, restored), evidence.Compressed, p.Secrets)
	return &Inheritance{parent.AsParent(), changes, p.Install.Allow}, err
}

func (h *Host) contextOf(arm *evidence.Arm) (tree.Index, error) {
	given := tree.Index{}
	return given, given.Add(h.Inputs.Read(arm.Context, h.Secrets))
}

// An inheritanceFault is a failure to set a trial up on its parent's work.
type inheritanceFault struct{ error }

func (f inheritanceFault) Unwrap() error { return f.error }

// inherit makes the layers that a trial starts from, of those that its parent did.
func (a *attempt) inherit(ctx context.Context) error {
	if a.Inheritance == nil {
		return nil
	}
	task, arm := &a.Task, &a.Arm
	layers, failure, err := a.withWork(ctx, task, arm.Limits, a.Layers, a.Inheritance.Changes)
	if err != nil {
		return inheritanceFault{err}
	}
	if failure != "" { // which the agent may mend, as anyone who took over that work would have to
		a.seal.Warnings = append(a.seal.Warnings, fmt.Sprintf("the dependencies of the work that it started from could not be installed (%s)", lastLine(failure)))
	}
	given, err := a.contextOf(arm)
	if err != nil {
		return err
	}
	overlay, err := a.Inputs.Put(tree.Edit(a.Inputs.Read(task.Workspace, a.Secrets), func(e *tree.Entry) bool {
		_, ours := given[e.Path]
		return !ours && (!arm.Replaces || !agent.InSetup(e.Path))
	}), evidence.Plain, a.Secrets)
	if task.Workdir != "" && task.Workdir != "." && err == nil { // which the agent may have removed, or never made
		var dir evidence.Layer
		dir, err = a.Inputs.Put(tree.Of(tree.Entry{Path: task.Workdir, Kind: tree.Dir, Mode: 0o755}), evidence.Plain, a.Secrets)
		layers = with(layers, dir, "")
	}
	// What runs here may be the agent's own code, so it gets none of the variables of install.
	p := &Preparer{Host: a.Host, Install: experiment.Install{Allow: a.Inheritance.Allow}}
	run := func(wanted bool, s step) {
		if !wanted || err != nil {
			return
		}
		s.mayFail = true
		made, failed := p.execute(ctx, layers, s, arm.Limits)
		if errors.As(failed, &commandFailure{}) { // only what fails twice can be the work's fault
			made, failed = p.execute(ctx, layers, s, arm.Limits)
		}
		switch layers = append(layers, made.Layers...); {
		case errors.As(failed, &commandFailure{}):
			a.seal.Warnings = append(a.seal.Warnings, fmt.Sprintf("%s failed on the work that it started from (%s)", s.what, lastWords(failed, made.Output)))
		case failed != nil:
			err = inheritanceFault{fmt.Errorf("%s, on what %s left: %w", s.what, task.From.Task, failed)}
		}
	}
	// The agent may have left the repository in any state, and the next has to take it so.
	run(task.Git == evidence.OwnHistory, step{what: "reading the repository", line: "(" + gitNoteDirty + ") || true"})
	layers = with(with(layers, overlay, ""), arm.AgentFiles, task.Workdir)
	run(task.Setup != "", setupOf(task))
	run(task.Git != "", step{what: "committing", line: "(" + gitFold + ") || true"})
	a.Layers, a.seal.Layers = layers, layers
	return err
}

// withWork lays earlier work over a start, and installs the dependencies that it added. It also returns why that failed,
// if that is the work's fault.
func (h *Host) withWork(ctx context.Context, task *evidence.Task, limits experiment.Limits, start []evidence.Placed, work evidence.Layer) (layers []evidence.Placed, failure string, _ error) {
	if work == "" {
		return slices.Clone(start), "", nil
	}
	layers = append(slices.Clone(start), evidence.Placed{Area: string(sandbox.Workspace), Layer: work, Inherited: true})
	if task.Reinstall.Run == "" {
		return layers, "", nil
	}
	before, err := h.index(ctx, start)
	if err != nil {
		return nil, "", err
	}
	env, filled, err := h.open(ctx, limits, layers)
	if err != nil {
		return nil, "", err
	}
	defer env.Close()
	left := workspace{start: before}
	if left.folder, err = env.Snapshot(ctx, sandbox.Workspace); err != nil {
		return nil, "", err
	}
	if failure, err = h.install(ctx, task, left, env); err != nil {
		return nil, "", err
	}
	for _, area := range []sandbox.Area{sandbox.Workspace, sandbox.Home} {
		kept, err := h.keep(ctx, env, area, filled)
		if err != nil {
			return nil, "", err
		}
		layers = append(layers, kept...)
	}
	return layers, failure, nil
}

// index lists the workspace that some layers make.
func (h *Host) index(ctx context.Context, layers []evidence.Placed) (tree.Index, error) {
	own := only(sandbox.Workspace, layers)
	if len(own) == 0 {
		return tree.Index{}, nil
	}
	image, err := h.image(ctx, own, own[0] == layers[0])
	if err != nil {
		return nil, err
	}
	return image.Index(), nil
}

// withReference lays a task's reference over its start, as if a trial had left it.
func (p *Preparer) withReference(ctx context.Context, task *evidence.Task, limits experiment.Limits, start []evidence.Placed) ([]evidence.Placed, error) {
	key := evidence.Hash(start, task.Hash, task.Solution, task.SolutionFiles, task.InStack)
	layers, err := p.kept(key, step{what: "the reference of task " + task.ID}, func() (made evidence.Prepared, err error) {
		work := p.Inputs.Read(task.SolutionFiles, p.Secrets)
		if task.Solution != nil && task.Solution.Run != "" {
			env, filled, err := p.open(ctx, limits, start)
			if err != nil {
				return made, err
			}
			defer env.Close()
			_, failure, err := p.solve(ctx, task, start, env)
			if failure != "" {
				err = errors.New(failure)
			}
			if err != nil {
				return made, err
			}
			kept, err := p.keep(ctx, env, sandbox.Workspace, filled)
			if work = tree.Of(); err != nil {
				return made, err
			}
			for _, placed := range kept {
				work = p.Inputs.Read(placed.Layer, p.Secrets)
			}
		}
		l, err := p.Inputs.Put(tree.Edit(work, func(e *tree.Entry) bool {
			return !agent.InSetup(e.Path) && !experiment.MatchesPath(e.Path, task.Generated)
		}), evidence.Compressed, p.Secrets)
		if err != nil {
			return made, err
		}
		var failure string
		if made.Layers, failure, err = p.withWork(ctx, task, limits, start, l); failure != "" && err == nil {
			err = errors.New(failure)
		}
		return made, err
	})
	return slices.Clone(layers), err
}
