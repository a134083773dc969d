package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
)

// A container is how the sandboxes of a task that brings an image are made. All that is done for such a task, down to
// its servers and services, carries it in its context.
type container struct {
	sandbox.TaskBackend
	key   string
	tests memo[[]tree.Entry] // what the image itself has where the hidden files go
}

type containerKey struct{}

func containerOf(ctx context.Context) *container {
	c, _ := ctx.Value(containerKey{}).(*container)
	return c
}

// backend returns the one for the task in hand.
func (h *Host) backend(ctx context.Context) sandbox.Backend {
	if c := containerOf(ctx); c != nil {
		return c
	}
	return h.Backend
}

// inImage returns the key of a result that depends on the image in which it is made.
func inImage(ctx context.Context, key string) string {
	if c := containerOf(ctx); c != nil {
		return evidence.Hash(key, c.key)
	}
	return key
}

// enter returns the context for working on a task.
func (h *Host) enter(ctx context.Context, task *evidence.Task) (context.Context, error) {
	i := task.Image
	if i == nil {
		return ctx, nil
	}
	spec := sandbox.Container{
		Image: task.ImageDigest, Workspace: i.Workspace, User: i.User, Writable: i.Writable, CPUs: i.CPUs, Memory: int64(i.Memory),
		Env: environOf(i.Env), Bare: task.Verifier != nil && task.Git == "",
	}
	key := evidence.Hash(spec)
	c, err := h.containers.get(key, func() (*container, error) {
		tasks, ok := h.Backend.(*sandbox.Tasks)
		if !ok {
			return nil, errors.New("this sandbox takes no task's image")
		}
		backend, err := tasks.For(ctx, spec)
		return &container{TaskBackend: backend, key: key}, err
	})
	if err == nil && c.AtRoot() && task.Verifier == nil {
		err = hint.With(errors.New("the workspace cannot be the root folder"), "name another in image.workspace")
	}
	if err != nil {
		return ctx, fmt.Errorf("task %s: %w", task.ID, err)
	}
	return context.WithValue(ctx, containerKey{}, c), nil
}

func environOf(variables map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

// ownLimits returns an arm's, with those that a task sets in their place.
func ownLimits(limits experiment.Limits, task *evidence.Task, probe Probe) experiment.Limits {
	if task.Timeout > 0 && probe == NoProbe {
		limits.Time = task.Timeout
	}
	if task.Image != nil && task.Image.Memory > 0 {
		limits.Memory = task.Image.Memory
	}
	return limits
}

// seeds returns what a task's image has in the folders that the areas cover, and its skills where an agent looks for them.
func (p *Preparer) seeds(ctx context.Context, task *evidence.Task, arm *evidence.Arm) (layers []evidence.Placed, _ error) {
	c := containerOf(ctx)
	if c == nil {
		return nil, nil
	}
	add := func(area sandbox.Area, key string, files func() (tree.Source, error)) error {
		made, err := p.kept(evidence.Hash(task.ImageDigest, area, key), step{what: "reading the image of task " + task.ID}, func() (made evidence.Prepared, _ error) {
			src, err := files()
			if err != nil {
				return made, err
			}
			l, err := p.Inputs.Put(src, evidence.Compressed, p.Secrets)
			if l != "" {
				made.Layers = []evidence.Placed{{Area: string(area), Layer: l}}
			}
			return made, err
		})
		layers = append(layers, made...)
		return err
	}
	for _, area := range []sandbox.Area{sandbox.Workspace, sandbox.Home} {
		dir, workspace := c.Seed(area), c.Seed(sandbox.Workspace)
		if dir == "" {
			continue
		}
		if err := add(area, dir+":"+workspace, func() (tree.Source, error) {
			return tree.Edit(c.Files(ctx, dir), func(e *tree.Entry) bool {
				return area == sandbox.Workspace || workspace == "" || !tree.Within(dir+"/"+e.Path, workspace)
			}), nil
		}); err != nil {
			return nil, err
		}
	}
	if adapter, err := agent.Lookup(arm.Agent.Name); err == nil && adapter.Place != nil && task.Image.Skills != "" {
		err := add(sandbox.Home, evidence.Hash(task.Image.Skills, arm.Agent.Name), func() (tree.Source, error) { return c.skills(ctx, task.Image.Skills, adapter) })
		return layers, err
	}
	return layers, nil
}

func (c *container) skills(ctx context.Context, dir string, adapter agent.Adapter) (tree.Source, error) {
	entries, err := tree.Hold(c.Files(ctx, dir))
	if err != nil {
		return nil, err
	}
	var change agent.Change
	for _, file := range entries {
		if name, rest, _ := strings.Cut(file.Path, "/"); rest == experiment.SkillFile {
			skill := agent.Folder{Name: name}
			for _, e := range entries {
				if rest, ok := strings.CutPrefix(e.Path, name+"/"); ok {
					e.Path = rest
					skill.Entries = append(skill.Entries, e)
				}
			}
			change.Skills = append(change.Skills, skill)
		}
	}
	placed, err := adapter.Place(change)
	return tree.Of(placed...), err
}
