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
	"sync"
	"sync/atomic"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/engine"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/sandbox/view"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/tree"
)

// ownerLabel marks a container with the machine and the scratch folder of the process that made it.
const ownerLabel = "ablate.owner"

// containers isolates with a Docker engine. The areas are folders of the host, and all else goes through a relay.
type containers struct {
	*site
	image  engine.Image
	caps   Capabilities
	mounts []engine.Mount // read-only
	env    []string
	trust  []string
	search string // the image's own PATH
	inside map[Area]string

	// For a task's own image:
	spec     Container
	seeds    map[Area]string
	as       *account // nil unless its sandboxes are Machines
	accounts atomic.Pointer[map[string][][]string]
	owners   atomic.Pointer[map[Area][]engine.Owner]
}

// A site is what the containers of all images share.
type site struct {
	*scratch.Dir
	engine *engine.Client
	shown  sync.Map // by architecture, a function that returns a hostView
	// Commands run as this user, whose files the areas are made if that is not ablate's own.
	user, group int
	lent        bool
}

func newContainers(ctx context.Context, host Host) (Backend, error) {
	c, err := connectEngine(ctx, host)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(host.Image, "sha256:") {
		c.image, err = c.engine.Image(ctx, host.Image, func() { host.note("pulling the image " + host.Image) })
	} else if c.image, err = c.engine.Inspect(ctx, host.Image); engine.Missing(err) { // no registry knows an image by that
		err = lostImage(host.Image)
	}
	if err == nil {
		c.caps.Image, err = c.image.ID, c.show(ctx, host)
	}
	if err == nil {
		err = c.probe(ctx, host.Image)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// connectEngine returns a back end that has no image yet.
func connectEngine(ctx context.Context, host Host) (_ *containers, err error) {
	client, err := engine.Connect(ctx, host.Getenv)
	if err != nil {
		return nil, err
	}
	s, err := scratch.New()
	if err != nil {
		return nil, err
	}
	c := &containers{site: &site{Dir: s, engine: client, user: os.Geteuid(), group: os.Getegid()}, inside: insideAreas()}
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
	c.caps = Capabilities{Backend: Docker, Isolated: true}
	if client.MemoryLimit {
		c.caps.Memory = "cgroup"
	}
	if client.PidsLimit {
		c.caps.Processes = "cgroup"
	}
	return c, nil
}

// keeper returns this process's user as a container sees it, or nil if it needs no file to be its own.
func (c *site) keeper() *supervisor.User {
	if c.lent {
		return nil
	}
	return &supervisor.User{ID: uint32(c.user), Group: uint32(c.group)}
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

// A hostView is what every container of one architecture gets of the host.
type hostView struct {
	mounts, users []engine.Mount
	programs      bool
	trust         []string // the variables that name its certificates
}

func (c *site) view(ctx context.Context, host Host, architecture string) (h hostView, _ error) {
	self, err := LinuxProgram(host.Getenv, architecture)
	if err != nil {
		return h, err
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
		return h, err
	}
	h.mounts = []engine.Mount{engine.Bind(program, insideSelf, true)}
	h.users = []engine.Mount{engine.Bind(users, "/etc/passwd", true), engine.Bind(groups, "/etc/group", true)}
	certificates := c.Next()
	if h.trust, err = copyCertificates(host.Getenv, certificates); err != nil {
		return h, err
	} else if h.trust != nil {
		h.mounts = append(h.mounts, engine.Bind(certificates, insideCertificates, true))
	}
	v, err := view.Asked(host.Getenv, host.Mounts, host.Hidden, append([]string{path.Dir(c.Path)}, host.Forbidden...))
	for i, m := range v.Mounts {
		if m.From == "" && !m.IsFile { // a cover, in which the folders for the mounts below it must be there already
			m.From = c.Next()
			err = errors.Join(err, cover(m.From, m.To, v.Mounts[i+1:]))
		}
		h.mounts = append(h.mounts, engine.Bind(cmp.Or(m.From, emptyFile), m.To, true))
		// An image lacks the host's links, so what was named through one is mounted at that name too.
		for _, named := range host.Mounts {
			if resolved := tree.Real(named); resolved != named && tree.Within(m.To, resolved) {
				h.mounts = append(h.mounts, engine.Bind(cmp.Or(m.From, emptyFile), named+m.To[len(resolved):], true))
			}
		}
	}
	if err != nil {
		return h, err
	}
	if host.Programs == nil {
		return h, nil
	}
	dir, err := host.Programs(ctx, architecture)
	if h.programs = dir != ""; h.programs {
		h.mounts = append(h.mounts, engine.Bind(dir, insidePrograms, true))
	}
	return h, err
}

// show decides the mounts and the variables of the image's containers.
func (c *containers) show(ctx context.Context, host Host) error {
	once, _ := c.shown.LoadOrStore(c.image.Architecture, sync.OnceValues(func() (hostView, error) { return c.view(ctx, host, c.image.Architecture) }))
	h, err := once.(func() (hostView, error))()
	c.trust = unlessSet(h.trust, c.spec.Env)
	if c.mounts = h.mounts; c.spec.User == "" {
		c.mounts = slices.Concat(h.mounts, h.users)
	}
	search := "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	for _, entry := range c.image.Config.Env {
		if dirs, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = dirs
		}
	}
	if c.search = search; h.programs {
		search = insidePrograms + "/bin:" + search
	}
	if c.env = mergeEnv(c.image.Config.Env, []string{"PATH=" + search}); !c.spec.Bare {
		c.env = mergeEnv(view.Identity(), c.env)
	}
	if !c.spec.Writable || c.spec.User == "" {
		c.unsetCaches(ctx)
	}
	return err
}

func (c *containers) probe(ctx context.Context, image string) error {
	env, err := c.Open(ctx, Limits{Memory: 1 << 30, Processes: 256})
	if err == nil {
		var exit Exit
		exit, err = env.Exec(ctx, Cmd{Args: Shell(": >probe && test -x /bin/bash")})
		folder, unread := env.Snapshot(ctx, Workspace)
		if _, shared := folder.Entry("probe"); err == nil && !shared {
			err = errors.Join(unread, errors.New("what a container writes does not reach this machine"))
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
	e, err := newLocal(c.Dir, c.caps, c.env, limits, owner)
	if err != nil {
		return nil, err
	}
	e.self, e.open, e.inside, e.trust = insideSelf, c.open, c.inside, c.trust
	if c.lent && c.as == nil {
		e.laid = c.lend
	}
	if err := c.start(ctx, e, limits); err != nil {
		e.Close()
		return nil, err
	}
	if c.as == nil {
		return e, nil
	}
	m := &Machine{local: e, backend: c, remote: e.processes.(*remote)}
	e.reclaim = func() error { return m.hand(false) }
	return m, nil
}

// rootCapabilities are what package managers need, and to end another user's process. The last two are the relay's
// alone, which reads the calls of every user's commands.
var rootCapabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETUID", "SETGID", "KILL", "SYS_PTRACE", "SETPCAP"}

// loosen gives a container what its task asks for.
func (c *containers) loosen(config *engine.Config) {
	h := &config.HostConfig
	if c.as != nil {
		config.User, h.CapAdd = "0:0", rootCapabilities
	}
	if c.spec.Writable {
		h.ReadonlyRootfs, h.Tmpfs = false, nil
	}
	delete(h.Tmpfs, c.inside[Home])
	if delete(h.Tmpfs, c.inside[Workspace]); c.engine.CPUCfsQuota {
		h.NanoCPUs = int64(min(c.spec.CPUs, float64(c.engine.NCPU)) * 1e9)
	}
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
	c.loosen(&config)
	limits.Memory = cmp.Or(c.spec.Memory, limits.Memory)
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
	if home, workspace := c.inside[Home], c.inside[Workspace]; tree.Within(workspace, home) { // or the engine would make it, as root's
		if err := os.MkdirAll(e.onHost[Home]+workspace[len(home):], 0o755); err != nil {
			return err
		}
	}
	for _, area := range areas {
		if c.lent && c.as == nil && (e.owner == nil || area != Workspace) {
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
