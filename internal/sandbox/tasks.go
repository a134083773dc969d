package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"sync"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/engine"
	"github.com/ablate/ablate/internal/tree"
)

// FromImage stands for the user or the folder that an image itself names.
const FromImage = "image"

// A Container says how the sandboxes of a task that brings its own image differ from the usual.
type Container struct {
	Image string // by its digest
	// Workspace is where that area lies, if not at the usual path. At / it cannot, and only commands are to start there.
	Workspace string
	// User is one of the image's. With one, the home folder is that user's, and each Env is a Machine.
	User     string
	Writable bool
	CPUs     float64
	Memory   int64 // over any Limits
	Env      []string
}

// A TaskBackend makes the sandboxes of a Container.
type TaskBackend interface {
	Backend
	// Seed returns the folder of the image that an area covers, or "".
	Seed(area Area) string
	// Files yields what the image has below a folder.
	Files(ctx context.Context, dir string) tree.Source
	// AtRoot reports whether the task works in /.
	AtRoot() bool
	// Entrypoint is the image's.
	Entrypoint() []string
}

// Tasks is a back end that can also run the tasks that bring an image.
type Tasks struct {
	Backend
	name string
	host Host

	mu     sync.Mutex
	docker *containers
}

// NewTasks is New for an experiment. If all its tasks bring an image, standIn is one of those. It then serves for what belongs to no task,
// unless the experiment has an image too.
func NewTasks(ctx context.Context, name string, host Host, standIn string) (_ *Tasks, err error) {
	t := &Tasks{name: cmp.Or(name, Auto), host: host}
	standsIn := standIn != "" && host.Image == "" && t.refusal() == nil
	if standsIn {
		host.Image = standIn
	}
	if t.Backend, err = New(ctx, name, host); err != nil {
		return nil, err
	}
	if t.docker, _ = t.Backend.(*containers); standsIn {
		t.docker.caps.Image = ""
	}
	return t, nil
}

func (t *Tasks) refusal() error {
	if t.name == Auto || t.name == Docker {
		return nil
	}
	return hint.With(fmt.Errorf("it brings an image, which the sandbox %s cannot run", t.name), "choose the sandbox auto or docker")
}

// Close implements Backend.
func (t *Tasks) Close() (err error) {
	if t.docker != nil && t.Backend != Backend(t.docker) {
		err = t.docker.Close()
	}
	return errors.Join(err, t.Backend.Close())
}

// For returns the back end of a container. It lasts until t is closed.
func (t *Tasks) For(ctx context.Context, spec Container) (TaskBackend, error) {
	t.mu.Lock()
	err := t.refusal()
	if t.docker == nil && err == nil {
		t.docker, err = connectEngine(ctx, t.host)
	}
	t.mu.Unlock()
	if err != nil {
		return nil, err
	}
	c := &containers{site: t.docker.site, spec: spec, caps: t.docker.caps, inside: insideAreas(), seeds: map[Area]string{}}
	if c.image, err = c.engine.Inspect(ctx, spec.Image); engine.Missing(err) {
		return nil, hint.With(fmt.Errorf("the engine has no image %s", spec.Image), "bring it here with docker save and docker load, or run the experiment again")
	} else if err != nil {
		return nil, err
	}
	c.caps.Image = c.image.ID
	if err := c.show(ctx, t.host); err != nil {
		return nil, err
	}
	if spec.Workspace == FromImage {
		c.spec.Workspace = cmp.Or(c.image.Config.WorkingDir, "/")
	}
	if dir := path.Clean(c.spec.Workspace); spec.Workspace != "" && dir != "/" {
		c.inside[Workspace], c.seeds[Workspace] = dir, dir
	}
	if spec.User != "" {
		who, err := c.account(ctx, spec.User)
		if err != nil {
			return nil, err
		}
		if c.as = &who; who.home != "/" && !tree.Within(who.home, c.inside[Workspace]) {
			c.inside[Home], c.seeds[Home] = who.home, who.home
		}
		c.env = mergeEnv(c.env, []string{"USER=" + who.name, "LOGNAME=" + who.name})
	}
	c.env = mergeEnv(c.env, spec.Env)
	return taskContainers{c}, nil
}

type taskContainers struct{ *containers }

func (taskContainers) Close() error            { return nil }
func (c taskContainers) Seed(area Area) string { return c.seeds[area] }
func (c taskContainers) AtRoot() bool          { return path.Clean(c.spec.Workspace) == "/" }
func (c taskContainers) Entrypoint() []string  { return c.image.Config.Entrypoint }

func (c *containers) Files(ctx context.Context, dir string) tree.Source {
	return c.engine.Files(ctx, c.image.ID, dir, map[string]string{ownerLabel: c.owner()})
}
