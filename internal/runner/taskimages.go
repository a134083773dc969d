package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/sandbox"
)

const buildTimeout = 10 * time.Minute

// bindImages gives each task that brings an image its digest. A task that a run has begun keeps the one that it had, wherever
// its name now leads. The others are pulled or built, each once. There may be no experiment, and no run.
func bindImages(ctx context.Context, d *plan.Draft, e *experiment.Experiment, run *evidence.Run, o *Options) error {
	backend, network := o.Sandbox, false
	if e != nil {
		backend, network = cmp.Or(backend, e.Sandbox.Backend), e.Sandbox.BuildNetwork
	}
	var recipes []string
	unbound := map[string][]*evidence.Task{} // by recipe
	for i := range d.Tasks {
		t := &d.Tasks[i]
		if t.Image == nil {
			continue
		}
		if err := sandbox.TakesImages(backend); err != nil {
			return fmt.Errorf("task %s: %w", t.ID, err)
		}
		if run != nil && len(run.Starts) > 0 {
			if was := run.Plan.Task(t.ID); was != nil && was.Hash == t.Hash {
				t.ImageDigest = was.ImageDigest
			}
		}
		if key := t.Image.Name + string(t.Image.Context); t.ImageDigest == "" {
			if unbound[key] = append(unbound[key], t); len(unbound[key]) == 1 {
				recipes = append(recipes, key)
			}
		}
	}
	if o.plan = &d.Plan; recipes == nil {
		return nil
	}
	images, err := sandbox.NewImages(ctx, o.Getenv, o.Progress.Note)
	if err != nil {
		return fmt.Errorf("task %s brings an image: %w", unbound[recipes[0]][0].ID, err)
	}
	defer images.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, o.Jobs))
	for _, key := range recipes {
		group.Go(func() error {
			first := unbound[key][0]
			digest, err := images.Digest(ctx, sandbox.Recipe{
				Name: first.Image.Name, Context: d.Store.Read(first.Image.Context, d.Secrets), Hash: string(first.Image.Context),
				Timeout: cmp.Or(time.Duration(first.Image.BuildTimeout), buildTimeout), Network: network,
			}, "task "+first.ID)
			if err != nil {
				return fmt.Errorf("task %s: %w", first.ID, err)
			}
			for _, t := range unbound[key] {
				t.ImageDigest = digest
			}
			return nil
		})
	}
	return group.Wait()
}

// standIn returns an image in which to do what belongs to no task, if every task brings one.
func standIn(run *evidence.Run, o Options) string {
	p := o.plan
	if p == nil && run != nil {
		p = &run.Plan
	}
	if p == nil || len(p.Tasks) == 0 || slices.ContainsFunc(p.Tasks, func(t evidence.Task) bool { return t.Image == nil }) {
		return ""
	}
	return p.Tasks[0].ImageDigest
}
