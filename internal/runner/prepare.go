package runner

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial"
	"github.com/ablate/ablate/internal/trial/delivery"
)

type startKey struct{ task, arm string }

// A start is what the trials of one task and arm start from.
type start struct {
	layers []evidence.Placed
	pieces []delivery.Piece
}

// inspected is a start being looked over, with what its workspace holds.
type inspected struct {
	arm    *evidence.Arm
	layers []evidence.Placed
	paths  map[string]tree.Kind
	texts  map[string]string // the instructions: by path, and the arm's prompt
}

// prepare runs every set-up command and looks over the results, so that what is wrong with any task shows before
// the first trial is paid for.
func (r *runner) prepare(ctx context.Context) error {
	preparer := &trial.Preparer{Host: r.host, Install: r.draft.Install, Running: func(what string) { r.Progress.Note("running " + what) }}
	r.starts = map[startKey]start{}
	wanted := map[string]bool{}
	for _, j := range r.work.todo {
		wanted[j.Slot.Task] = true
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
			arms, err := r.inspect(ctx, preparer, task)
			if err != nil {
				return err
			}
			warnings, err := r.review(ctx, i, arms)
			mu.Lock()
			defer mu.Unlock()
			r.warnings[task.ID] = warnings
			for _, a := range arms {
				r.starts[startKey{task.ID, a.arm.ID}] = start{a.layers, r.pieces(task, a, arms)}
			}
			return err
		})
	}
	return group.Wait()
}

// inspect prepares a task for each arm, and reads the results.
func (r *runner) inspect(ctx context.Context, preparer *trial.Preparer, task *evidence.Task) (arms []inspected, err error) {
	for i := range r.draft.Arms {
		a := inspected{arm: &r.draft.Arms[i], paths: map[string]tree.Kind{".": tree.Dir}, texts: map[string]string{}}
		if a.arm.Skipped() {
			continue
		}
		if a.layers, err = preparer.Start(ctx, task, a.arm); err != nil {
			return nil, err
		}
		a.texts[delivery.Prompt], _ = a.arm.Prompt.Expand(r.Getenv) // obstacles has reported any error
		for _, placed := range a.layers {
			if placed.Area != string(sandbox.Workspace) {
				continue
			}
			if err := a.read(r.host.Inputs.Place(placed, r.host.Secrets)); err != nil {
				return nil, err
			}
		}
		arms = append(arms, a)
	}
	return arms, nil
}

func (a inspected) read(layer tree.Source) error {
	for e, err := range layer {
		if err != nil {
			return err
		}
		if a.paths[e.Path] == tree.Dir && e.Kind != tree.Dir {
			maps.DeleteFunc(a.paths, func(name string, _ tree.Kind) bool { return tree.Within(name, e.Path) })
			maps.DeleteFunc(a.texts, func(name, _ string) bool { return tree.Within(name, e.Path) })
		}
		if delivery.IsInstructions(e.Path) {
			var text strings.Builder
			if e.Kind == tree.File && e.Size < 4<<20 {
				if err := e.WriteTo(&text); err != nil {
					return err
				}
			}
			a.texts[e.Path] = text.String()
		}
		if a.paths[e.Path] = e.Kind; e.Kind == tree.Gone {
			delete(a.paths, e.Path)
		}
		for dir := path.Dir(e.Path); a.paths[dir] != tree.Dir && dir != "/"; dir = path.Dir(dir) {
			a.paths[dir] = tree.Dir
		}
	}
	return nil
}

// rivals returns the arms that a is compared with, either way round.
func rivals(a inspected, arms []inspected) []inspected {
	return slices.DeleteFunc(slices.Clone(arms), func(b inspected) bool { return a.arm.Baseline != b.arm.ID && b.arm.Baseline != a.arm.ID })
}

// pieces returns what to look for in an arm's requests: its own instructions, and those of its rivals.
func (r *runner) pieces(task *evidence.Task, a inspected, arms []inspected) (all []delivery.Piece) {
	for _, owner := range append(rivals(a, arms), a) {
		others, against := []string{task.Prompt}, rivals(owner, arms)
		for _, rival := range against {
			others = slices.AppendSeq(others, maps.Values(rival.texts))
		}
		if len(against) > 0 {
			all = append(all, delivery.Pieces(owner.arm.ID, owner.texts, others, task.Workdir)...)
		}
	}
	// A spec holds no secret, and a line with a marker in it would be looked for in vain.
	for i, piece := range all {
		all[i].Lines = slices.DeleteFunc(piece.Lines, func(line string) bool { return r.host.Secrets.Text(line) != line })
	}
	return slices.DeleteFunc(all, func(p delivery.Piece) bool { return len(p.Lines) == 0 })
}

func (a inspected) String() string { return fmt.Sprint("arm ", a.arm.ID) }
