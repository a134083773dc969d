package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/sandbox/view"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/tree"
)

// namespaces isolates with Linux's user, mount, PID, network, IPC and UTS namespaces.
type namespaces struct {
	*scratch.Dir
	root    string // stays empty: each sandbox mounts its own root on it
	view    view.View
	few     func(view.Few) (view.View, error)
	env     []string
	cgroups *cgroups // nil where this user may make none
	caps    Capabilities
	spares  *tree.Spares
	reserve reserve
}

func newNamespaces(ctx context.Context, host Host) (Backend, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s, err := scratch.New()
	if err != nil {
		return nil, err
	}
	n := &namespaces{Dir: s, root: s.Next(), env: view.Environ(host.Getenv), reserve: reserve{start: startInNamespaces}}
	n.spares = tree.NewSpares(s.Next(), tree.Owner{User: insideID, Group: insideID})
	shown := self
	if len(host.Blank) > 0 {
		shown = s.Next()
		originals, err := blankedCopy(self, shown, host)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		host.Forbidden = append(originals, host.Forbidden...)
	}
	forbidden, program := append([]string{filepath.Dir(s.Path)}, host.Forbidden...), supervisor.Mount{From: shown, To: insideSelf, IsFile: true}
	n.view, err = view.Find(host.Getenv, host.Mounts, host.Hidden, forbidden)
	if err = errors.Join(err, os.Mkdir(n.root, 0o755)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	n.view.Mounts = append(n.view.Mounts, program)
	var views sync.Map
	n.few = func(few view.Few) (view.View, error) {
		find, _ := views.LoadOrStore(fmt.Sprint(few), sync.OnceValues(func() (view.View, error) {
			v, err := view.Only(few, self, host.Getenv, host.Mounts, host.Hidden, forbidden)
			v.Mounts = append(v.Mounts, program)
			return v, err
		}))
		return find.(func() (view.View, error))()
	}

	n.use(findCgroups(filepath.Base(s.Path)))
	if err = n.probe(ctx); err != nil && n.cgroups != nil {
		n.use(nil)
		err = n.probe(ctx)
	}
	switch {
	case err == nil:
		return n, nil
	case ctx.Err() != nil:
		err = ctx.Err()
	default:
		// Linux says ENOSPC when the limit on namespaces is reached.
		cause := strings.Replace(err.Error(), "starting a sandbox: "+unix.ENOSPC.Error(), "no more namespaces are allowed", 1)
		err = hint.With(fmt.Errorf("%w: %s", ErrNoIsolation, cause), "%s", remedy(self, os.ReadFile))
	}
	return nil, errors.Join(err, n.Close())
}

func (n *namespaces) use(groups *cgroups) {
	n.cgroups, n.caps = groups, Capabilities{Backend: Namespace, Isolated: true, Memory: "watchdog"}
	switch {
	case groups != nil:
		n.caps.Memory, n.caps.Processes = "cgroup", "cgroup"
	case !hostRoot() && kernelAtLeast(5, 14): // from when the count is kept for each namespace; root is exempt
		n.caps.Processes = "rlimit"
	}
}

func (n *namespaces) probe(ctx context.Context) error {
	env, err := n.Open(ctx, Limits{Memory: 1 << 30, Processes: 256})
	if err != nil {
		return err
	}
	exit, err := env.Exec(ctx, Cmd{Args: []string{"/bin/sh", "-c", ":"}})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("a shell exits with status %d", exit.Code)
	}
	return errors.Join(err, env.Close())
}

func (n *namespaces) Capabilities() Capabilities { return n.caps }

func (n *namespaces) Open(ctx context.Context, limits Limits) (Env, error) {
	return n.open(ctx, limits, nil)
}

func (n *namespaces) open(ctx context.Context, limits Limits, owner *local) (Env, error) {
	e, err := newLocal(n.Dir, n.caps, n.env, limits, owner)
	if err != nil {
		return nil, err
	}
	if err := n.start(ctx, e, limits); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (n *namespaces) start(ctx context.Context, e *local, limits Limits) (err error) {
	e.self, e.open, e.inside, e.spares = insideSelf, n.open, insideAreas(), n.spares
	shown := n.view
	if limits.Only != nil {
		if shown, err = n.few(*limits.Only); err != nil {
			return err
		}
	}
	start := supervisor.Start{
		Root: n.root, TmpSize: limits.Memory, Mounts: shown.Mounts, Links: shown.Links, GuardProc: hostRoot(),
		Files: map[string]string{
			"/etc/passwd": userTable(insideID, insideID), "/etc/group": groupTable(insideID),
			"/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
		},
	}
	for _, area := range areas {
		start.Writable = append(start.Writable, supervisor.Mount{From: e.onHost[area], To: e.inside[area]})
	}
	var files []*os.File
	var oomKills func() int
	var starved func() bool
	if n.cgroups != nil {
		group, err := n.cgroups.create(filepath.Base(e.dir), limits)
		if err != nil {
			return fmt.Errorf("making a control group: %w", err)
		}
		defer closeAll(group.files)
		oomKills, starved, e.release = group.oomKills, group.starved, group.remove
		start.Groups, files = group.kinds, group.files
	} else {
		start.Memory = limits.Memory
		if n.caps.Processes != "" {
			start.Processes = limits.Processes
		}
	}
	l, err := e.launch(ctx, n.reserve.take, start, files...)
	if err == nil && oomKills != nil {
		l.oomKills, l.starved = oomKills, starved
	}
	return err
}

func startInNamespaces() (*link, error) {
	return startSupervisor("/proc/self/exe", &syscall.SysProcAttr{
		Setsid: true,
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
			unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: insideID, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: insideID, HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN},
	})
}

func (n *namespaces) Close() error {
	n.reserve.close()
	return n.Dir.Close()
}

// hostRoot reports whether this user owns the kernel's settings, whatever number it has in its own namespace.
func hostRoot() bool {
	var stat unix.Stat_t
	return unix.Stat("/proc/sys/kernel/core_pattern", &stat) != nil || int(stat.Uid) == os.Geteuid()
}

func kernelAtLeast(major, minor int) bool {
	var name unix.Utsname
	var x, y int
	if unix.Uname(&name) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &x, &y) // unreadable counts as old
	}
	return x > major || x == major && y >= minor
}
