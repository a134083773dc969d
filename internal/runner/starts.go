package runner

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial"
	"github.com/ablate/ablate/internal/trial/delivery"
)

type startKey struct{ task, arm string }

// inspected is what the trials of one task and arm start from, with what its workspace holds.
type inspected struct {
	arm *evidence.Arm
	trial.Start
	paths  map[string]tree.Kind
	setup  *delivery.Setup
	pieces []delivery.Piece
}

// A start is what is kept of that.
type start struct {
	trial.Start
	pieces []delivery.Piece
	shape  string // starts that share it are delivered alike
}

// setUp runs every set-up command and looks over the results, so that what is wrong with any task shows before
// the first trial is paid for.
func (r *runner) setUp(ctx context.Context) error {
	r.starts = map[startKey]start{}
	wanted, contexts := map[string]bool{}, map[string]bool{}
	for _, j := range r.work.todo {
		wanted[j.Slot.Task], wanted[j.first().Slot.Task] = true, true
	}
	for _, arm := range r.draft.Arms {
		for e, err := range r.host.Inputs.Read(arm.Context, r.host.Secrets) {
			if contexts[e.Path] = true; err != nil {
				return err
			}
		}
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.Jobs)
	for i := range r.draft.Tasks {
		task := &r.draft.Tasks[i]
		if !wanted[task.ID] {
			continue
		}
		group.Go(func() error {
			arms, err := r.inspect(ctx, task, contexts)
			if err != nil {
				return err
			}
			warnings, err := r.review(ctx, i, arms)
			shape := []string{task.Workdir}
			for _, a := range arms {
				shape = append(shape, a.setup.Shape())
			}
			mu.Lock()
			defer mu.Unlock()
			r.warnings[task.ID] = warnings
			for _, a := range arms {
				r.starts[startKey{task.ID, a.arm.ID}] = start{a.Start, a.pieces, evidence.Hash(shape)}
			}
			return err
		})
	}
	return group.Wait()
}

// inspect sets a task up for each arm, and reads the results. contexts holds the paths that any context has.
func (r *runner) inspect(ctx context.Context, task *evidence.Task, contexts map[string]bool) (arms []inspected, err error) {
	for i := range r.draft.Arms {
		arm := &r.draft.Arms[i]
		if arm.Skipped() {
			continue
		}
		a := inspected{arm: arm, paths: map[string]tree.Kind{".": tree.Dir}, setup: &delivery.Setup{Arm: arm}}
		if a.Start, err = r.site.Start(ctx, task, arm); err != nil {
			return nil, err
		}
		if a.setup.Scaffold, err = r.site.Scaffold(ctx, arm); err != nil {
			return nil, err
		}
		a.setup.Prompt, _ = arm.Prompt.Expand(r.Getenv) // obstacles has reported any error
		for _, placed := range a.Layers {
			layer := r.host.Inputs.Place(placed, r.host.Secrets)
			if placed.Area == string(sandbox.Workspace) {
				layer = tree.Edit(layer, a.note)
			}
			if err := a.setup.Lay(placed, layer, contexts); err != nil {
				return nil, err
			}
		}
		arms = append(arms, a)
	}
	for i := range arms {
		arms[i].pieces = r.pieces(task, arms[i], arms)
	}
	return arms, nil
}

func (a inspected) note(e *tree.Entry) bool {
	if a.paths[e.Path] == tree.Dir && e.Kind != tree.Dir {
		maps.DeleteFunc(a.paths, func(name string, _ tree.Kind) bool { return tree.Within(name, e.Path) })
	}
	if a.paths[e.Path] = e.Kind; e.Kind == tree.Gone {
		delete(a.paths, e.Path)
	}
	for dir := path.Dir(e.Path); a.paths[dir] != tree.Dir && dir != "/"; dir = path.Dir(dir) {
		a.paths[dir] = tree.Dir
	}
	return true
}

// rivals returns the arms that a is compared with, either way round.
func rivals(a inspected, arms []inspected) []inspected {
	return slices.DeleteFunc(slices.Clone(arms), func(b inspected) bool { return a.arm.Baseline != b.arm.ID && b.arm.Baseline != a.arm.ID })
}

// pieces returns what to look for in an arm's requests.
func (r *runner) pieces(task *evidence.Task, a inspected, arms []inspected) []delivery.Piece {
	var others []*delivery.Setup
	for _, rival := range rivals(a, arms) {
		others = append(others, rival.setup)
	}
	if others == nil {
		others = append(others, a.setup.Bare())
	}
	all := delivery.Pieces(task, a.setup, others)
	// A spec holds no secret, and a line with a marker in it would be looked for in vain.
	var kept []delivery.Piece
	for _, p := range all {
		had := len(p.Lines)
		p.Lines = slices.DeleteFunc(p.Lines, func(l delivery.Line) bool { return r.host.Secrets.Text(l.Text) != l.Text })
		p.Traces = slices.DeleteFunc(p.Traces, func(text string) bool { return r.host.Secrets.Text(text) != text })
		if len(p.Lines) > 0 || had == 0 {
			kept = append(kept, p)
		}
	}
	return kept
}

// load runs each arm's prepare, for the starts that an agent will have.
func (r *runner) load(ctx context.Context) (err error) {
	done := map[startKey]bool{}
	for _, j := range r.work.todo {
		first := j.first() // no server may learn of the reference that stands in for a parent's work
		key := startKey{first.Slot.Task, j.Slot.Arm}
		if j.free() || done[key] {
			continue
		}
		s := r.starts[key]
		if s.Start, err = r.site.Prepare(ctx, first.Task, j.Arm, s.Start); err != nil {
			return err
		}
		for _, text := range s.Warnings {
			r.noteOnce(fmt.Sprintf("warning: in arm %s, %s", j.Arm.Name, text))
		}
		r.starts[key], done[key] = s, true
	}
	return nil
}

func (a inspected) String() string { return fmt.Sprint("arm ", a.arm.ID) }
