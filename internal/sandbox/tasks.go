package sandbox

import (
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
	// Bare leaves out the variables that every sandbox has, such as the name under which git commits.
	Bare bool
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
	// Healthcheck returns the command by which the image tells that it is ready, or nil.
	Healthcheck() []string
}

// Tasks is a back end that can also run the tasks that bring an image.
type Tasks struct {
	Backend
	name string
	host Host

	mu     sync.Mutex
	docker *containers
}

// NewTasks is New for an experiment. The back end is a [Tasks].
func NewTasks(ctx context.Context, name string, host Host) (_ Backend, err error) {
	t := &Tasks{name: name, host: host}
	standsIn := host.StandIn != "" && host.Image == "" && TakesImages(name) == nil
	if standsIn {
		host.Image = host.StandIn
	}
	if t.Backend, err = New(ctx, name, host); err != nil {
		return nil, err
	}
	if t.docker, _ = t.Backend.(*containers); standsIn {
		t.docker.caps.Image = ""
	}
	return t, nil
}

// TakesImages returns an error unless the named back end can run a task that brings an image.
func TakesImages(name string) error {
	if name == "" || name == Auto || name == Docker {
		return nil
	}
	return hint.With(fmt.Errorf("it brings an image, which the sandbox %s cannot run", name), "choose the sandbox auto or docker")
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
	err := TakesImages(t.name)
	if t.docker == nil && err == nil {
		t.docker, err = connectEngine(ctx, t.host)
	}
	t.mu.Unlock()
	if err != nil {
		return nil, err
	}
	c := &containers{site: t.docker.site, spec: spec, caps: t.docker.caps, inside: insideAreas(), seeds: map[Area]string{}}
	if c.image, err = c.engine.Inspect(ctx, spec.Image); engine.Missing(err) {
		return nil, lostImage(spec.Image)
	} else if err != nil {
		return nil, err
	}
	c.caps.Image, c.image.Config.Env = c.image.ID, mergeEnv(c.image.Config.Env, spec.Env)
	if err := c.show(ctx, t.host); err != nil {
		return nil, err
	}
	if spec.Workspace == FromImage {
		c.spec.Workspace = path.Join("/", c.image.Config.WorkingDir)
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
	return taskContainers{c}, c.probe(ctx, spec.Image)
}

func lostImage(digest string) error {
	return hint.With(fmt.Errorf("the engine has no image %s", digest), "bring it here with docker save and docker load; to start afresh, give run another --out")
}

type taskContainers struct{ *containers }

func (taskContainers) Close() error            { return nil }
func (c taskContainers) Seed(area Area) string { return c.seeds[area] }
func (c taskContainers) AtRoot() bool          { return path.Clean(c.spec.Workspace) == "/" }
func (c taskContainers) Entrypoint() []string  { return c.image.Config.Entrypoint }

func (c taskContainers) Healthcheck() []string {
	switch test := c.image.Config.Healthcheck.Test; {
	case len(test) < 2: // none, or NONE
		return nil
	case test[0] == "CMD-SHELL":
		return Shell(test[1])
	default:
		return test[1:]
	}
}

func (c *containers) Files(ctx context.Context, dir string) tree.Source {
	return c.engine.Files(ctx, c.image.ID, dir, map[string]string{ownerLabel: c.owner()})
}
