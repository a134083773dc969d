package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/engine"
	"github.com/ablate/ablate/internal/sandbox/view"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/tree"
)

// ownerLabel marks a container with the machine and the scratch folder of the process that made it.
const ownerLabel = "ablate.owner"

// containers isolates with a Docker engine. The areas are folders of the host, and all else goes through a relay.
type containers struct {
	*scratch.Dir
	engine *engine.Client
	image  engine.Image
	caps   Capabilities
	mounts []engine.Mount // read-only
	env    []string
	// Commands run as this user, whose files the areas are made if that is not ablate's own.
	user, group int
	lent        bool
}

func newContainers(ctx context.Context, host Host) (_ Backend, err error) {
	client, err := engine.Connect(ctx, host.Getenv)
	if err != nil {
		return nil, err
	}
	s, err := scratch.New()
	if err != nil {
		return nil, err
	}
	c := &containers{Dir: s, engine: client, user: os.Geteuid(), group: os.Getegid()}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Close())
		}
	}()
	switch {
	case client.Rootless():
		c.user, c.group = 0, 0
	case c.user == 0:
		c.user, c.group, c.lent = insideID, insideID, true
	}
	if err := c.removeAbandoned(ctx); err != nil {
		return nil, err
	}
	if host.Image == "" {
		return nil, hint.With(errors.New("the sandbox docker needs an image"), "set sandbox.image to one that has git and your toolchains; `ablate init` picks one")
	}
	if c.image, err = client.Image(ctx, host.Image, func() { host.note("pulling the image " + host.Image) }); err != nil {
		return nil, err
	}
	c.caps = Capabilities{Backend: Docker, Isolated: true, Image: c.image.ID}
	if client.MemoryLimit {
		c.caps.Memory = "cgroup"
	}
	if client.PidsLimit {
		c.caps.Processes = "cgroup"
	}
	if err := c.show(ctx, host); err != nil {
		return nil, err
	}
	return c, c.probe(ctx, host.Image)
}

func (c *containers) owner() string {
	machine, _ := os.Hostname() // then none is told from another
	return fmt.Sprintf("%s:%d:%s", machine, os.Geteuid(), c.Path)
}

// removeAbandoned removes the containers that a killed process had made and not yet started. The rest ended with it.
func (c *containers) removeAbandoned(ctx context.Context) error {
	owners, err := c.engine.Labelled(ctx, ownerLabel)
	for id, owner := range owners {
		if dir, ours := strings.CutPrefix(owner, strings.TrimSuffix(c.owner(), c.Path)); ours && !scratch.InUse(dir) {
			err = errors.Join(err, c.engine.Remove(id))
		}
	}
	return err
}

// show decides what every container gets of the host.
func (c *containers) show(ctx context.Context, host Host) error {
	self, err := linuxProgram(host.Getenv, c.image.Architecture)
	if err != nil {
		return err
	}
	// A copy, since an engine in a virtual machine sees only some of the host's folders.
	program, emptyFile, users, groups := c.Next(), c.Next(), c.Next(), c.Next()
	_, err = blankedCopy(self, program, host)
	err = errors.Join(err, os.WriteFile(emptyFile, nil, 0o644),
		os.WriteFile(users, []byte(userTable(c.user, c.group)), 0o644), os.WriteFile(groups, []byte(groupTable(c.group)), 0o644))
	for _, name := range []string{program, emptyFile, users, groups} {
		err = errors.Join(err, os.Chmod(name, 0o755)) // whatever the umask
	}
	if err != nil {
		return err
	}
	c.mounts = []engine.Mount{engine.Bind(program, insideSelf, true), engine.Bind(users, "/etc/passwd", true), engine.Bind(groups, "/etc/group", true)}
	v, err := view.Asked(host.Getenv, host.Mounts, host.Hidden, append([]string{path.Dir(c.Path)}, host.Forbidden...))
	for i, m := range v.Mounts {
		if m.From == "" && !m.IsFile { // a cover, in which the folders for the mounts below it must be there already
			m.From = c.Next()
			err = errors.Join(err, cover(m.From, m.To, v.Mounts[i+1:]))
		}
		c.mounts = append(c.mounts, engine.Bind(cmp.Or(m.From, emptyFile), m.To, true))
		// An image lacks the host's links, so what was named through one is mounted at that name too.
		for _, named := range host.Mounts {
			if resolved := tree.Real(named); resolved != named && tree.Within(m.To, resolved) {
				c.mounts = append(c.mounts, engine.Bind(cmp.Or(m.From, emptyFile), named+m.To[len(resolved):], true))
			}
		}
	}
	if err != nil {
		return err
	}

	search := "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	for _, entry := range c.image.Config.Env {
		if dirs, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = dirs
		}
	}
	if host.Programs != nil {
		dir, err := host.Programs(ctx, c.image.Architecture)
		if err != nil {
			return err
		}
		if dir != "" {
			c.mounts, search = append(c.mounts, engine.Bind(dir, insidePrograms, true)), insidePrograms+"/bin:"+search
		}
	}
	c.env = mergeEnv(view.Identity(), c.image.Config.Env, []string{"PATH=" + search})
	return nil
}

func (c *containers) probe(ctx context.Context, image string) error {
	env, err := c.Open(ctx, Limits{Memory: 1 << 30, Processes: 256})
	if err == nil {
		var exit Exit
		exit, err = env.Exec(ctx, Cmd{Args: Shell(": >probe && test -x /bin/bash")})
		if _, shared := env.(*local).folders[Workspace].Entry("probe"); err == nil && !shared {
			err = errors.New("what a container writes does not reach this machine")
		} else if exit.Code == 0 {
			c.env = append(c.env, "SHELL=/bin/bash")
		}
		err = errors.Join(err, env.Close())
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return hint.With(fmt.Errorf("a container of the image %s does not work: %w", image, err),
		"the image needs sh, and the engine must share %s with this user; TMPDIR chooses another folder", path.Dir(c.Path))
}

func (c *containers) Capabilities() Capabilities { return c.caps }

func (c *containers) Close() error {
	c.engine.Close()
	return c.Dir.Close()
}

func (c *containers) Open(ctx context.Context, limits Limits) (Env, error) {
	return c.open(ctx, limits, nil)
}

func (c *containers) open(ctx context.Context, limits Limits, owner *local) (Env, error) {
	e, err := newLocal(c.Dir, c.caps, c.env, owner)
	if err != nil {
		return nil, err
	}
	e.self, e.open, e.inside = insideSelf, c.open, insideAreas()
	if c.lent {
		e.laid = c.lend
	}
	if err := c.start(ctx, e, limits); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (c *containers) start(ctx context.Context, e *local, limits Limits) error {
	config := engine.Config{
		Image: c.image.ID, User: fmt.Sprintf("%d:%d", c.user, c.group), Hostname: "sandbox", WorkingDir: "/",
		Entrypoint: []string{insideSelf, relayName}, Env: []string{"GOMAXPROCS=1"}, Labels: map[string]string{ownerLabel: c.owner()},
		HostConfig: engine.HostConfig{
			NetworkMode: "none", ReadonlyRootfs: true, CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
			Mounts: slices.Clone(c.mounts), Tmpfs: map[string]string{"/tmp": "exec,mode=1777", "/var/tmp": "exec,mode=1777"},
		},
	}
	// The relay is under the same limits as the commands, and has its own share of them.
	const relayMemory, relayThreads = 32 << 20, 32
	if h := &config.HostConfig; limits.Memory > 0 && c.engine.MemoryLimit {
		if h.Memory, h.ShmSize = limits.Memory+relayMemory, limits.Memory; c.engine.SwapLimit {
			h.MemorySwap = h.Memory
		}
	}
	for name := range config.HostConfig.Tmpfs {
		if limits.Memory > 0 { // what fills one cannot be killed, so it may not take all
			config.HostConfig.Tmpfs[name] += fmt.Sprint(",size=", limits.Memory/2)
		}
	}
	if limits.Processes > 0 && c.engine.PidsLimit {
		config.HostConfig.PidsLimit = int64(limits.Processes) + relayThreads
	}
	for _, area := range areas {
		if c.lent && (e.owner == nil || area != Workspace) {
			if err := c.lend(e.onHost[area]); err != nil {
				return err
			}
		}
		config.HostConfig.Mounts = append(config.HostConfig.Mounts, engine.Bind(e.onHost[area], e.inside[area], false))
	}
	stderr := capped.NewBuffer(512, 0, nil)
	container, err := c.engine.Start(ctx, config, stderr)
	if err != nil {
		return err
	}
	e.stop = container.Remove
	r, err := newRemote(ctx, container, e.inside[Workspace])
	if err != nil {
		if said := strings.TrimSpace(stderr.Text()); said != "" {
			err = hint.With(fmt.Errorf("ablate does not start in it: %s", said), "a build with CGO_ENABLED=0 needs no library of the image's")
		}
		return err
	}
	e.processes = r
	return nil
}

// lend gives all in a folder to the containers' user. A command may be at work in it, so no link is followed.
func (c *containers) lend(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = root.Lchown(name, c.user, c.group)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}
