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
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/sandbox"
)

const buildTimeout = 10 * time.Minute

// bindImages gives each task that brings an image its digest. A task that a run has begun keeps the one that it had, wherever
// its name now leads. The others are pulled or built, each once, or left to a fleet. There may be no experiment, and no run.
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
		if err := fleetTakes(t); err != nil && o.Fleet != nil {
			return err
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
	if o.plan = &d.Plan; recipes == nil || o.Fleet != nil {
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

// fleetTakes refuses a task whose image is built. Two builds differ, and that could pass for a difference between arms.
func fleetTakes(t *evidence.Task) error {
	if t.Image == nil || t.Image.Name != "" {
		return nil
	}
	return hint.With(fmt.Errorf("task %s builds its image from a Dockerfile, and a fleet takes only images that have a name", t.ID),
		"build it once, and push it to a registry or load it on each worker; then set image.name in task.yaml, or environment.docker_image in task.toml")
}

// bindOnFleet has the workers find the images of the tasks that lack a digest, and sees that they have those that are needed.
func (r *runner) bindOnFleet(ctx context.Context, site FleetSite) error {
	scheduled := map[string][]*evidence.Task{} // by ID: an arm with a stack has its own copy
	for _, j := range r.work.todo {
		scheduled[j.Task.ID] = append(scheduled[j.Task.ID], j.Task)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, r.Jobs))
	for i := range r.draft.Tasks {
		t := &r.draft.Tasks[i]
		if t.Image == nil || t.ImageDigest != "" && scheduled[t.ID] == nil {
			continue
		}
		group.Go(func() error {
			digest, err := site.Image(ctx, t)
			if err != nil {
				return fmt.Errorf("task %s: %w", t.ID, err)
			}
			for _, own := range append(scheduled[t.ID], t) {
				own.ImageDigest = digest
			}
			return nil
		})
	}
	return group.Wait()
}

// canRunImages returns an error unless the sandbox takes tasks' images, and an engine answers.
func canRunImages(ctx context.Context, e *experiment.Experiment, o Options) error {
	if err := sandbox.TakesImages(cmp.Or(o.Sandbox, e.Sandbox.Backend)); err != nil {
		return err
	}
	images, err := sandbox.NewImages(ctx, o.Getenv, nil)
	if err == nil {
		images.Close()
	}
	return err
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
	if o.Fleet != nil { // a worker may have to pull it
		return p.Tasks[0].Image.Name
	}
	return p.Tasks[0].ImageDigest
}
