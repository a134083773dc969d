package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/tree"
)

var areas = []Area{Workspace, Home}

// local is a sandbox on this machine: folders in the scratch space, and a supervisor that runs commands on them.
type local struct {
	scratch        *scratch.Dir
	dir            string          // holds its own areas, on the host
	onHost, inside map[Area]string // where each area is, and where commands see it
	open           func(context.Context, Limits, *local) (Env, error)
	self           string
	env            []string
	caps           Capabilities
	folders        map[Area]*tree.Folder
	link           *link
	owner          *local       // of its workspace, if that is another
	guests         atomic.Int64 // counts the open sandboxes on its workspace
	spares         *tree.Spares // nil unless every process is sure to end with the sandbox

	// runs counts the commands. The others hold its value at the last sweep, and by area at the unlocking after that.
	runs, swept atomic.Int64
	unlocked    sync.Map

	observers []func()     // each ends one
	oomKills  func() int   // by the kernel, if a control group counts them
	release   func() error // called last

	closing sync.Once
}

// newLocal makes the folders of a sandbox. If owner is not nil, the workspace is that one's.
func newLocal(s *scratch.Dir, caps Capabilities, env []string, owner *local) (*local, error) {
	e := &local{scratch: s, dir: s.Next(), caps: caps, env: env, folders: map[Area]*tree.Folder{}, oomKills: func() int { return 0 }}
	e.onHost = map[Area]string{}
	if e.owner = owner; owner != nil {
		owner.guests.Add(1)
	}
	err := os.Mkdir(e.dir, 0o700)
	for _, area := range areas {
		dir := filepath.Join(e.dir, string(area))
		if owner != nil && area == Workspace {
			dir = owner.onHost[area]
		} else if err == nil {
			err = os.Mkdir(dir, 0o755)
		}
		if e.onHost[area] = dir; err == nil {
			var folder *tree.Folder
			if folder, err = tree.Open(dir); err == nil {
				e.folders[area] = folder
			}
		}
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *local) launch(ctx context.Context, program string, attr *syscall.SysProcAttr, start supervisor.Start, files ...*os.File) (err error) {
	if e.link, err = startSupervisor(program, attr); err != nil {
		return err
	}
	_, err = e.link.call(ctx, supervisor.Message{Op: supervisor.OpStart, Start: &start}, files...)
	return err
}

func (e *local) Path(area Area) string      { return e.inside[area] }
func (e *local) Self() string               { return e.self }
func (e *local) Capabilities() Capabilities { return e.caps }

func (e *local) Beside(ctx context.Context, limits Limits) (Env, error) {
	e.runs.Add(1) // what runs there can lock the workspace too
	return e.open(ctx, limits, e)
}

func (e *local) Fill(ctx context.Context, area Area, image *tree.Image) error {
	if e.spares == nil || e.owner != nil && area == Workspace {
		return e.CopyIn(ctx, area, image.Entries())
	}
	return e.spares.Fill(ctx, e.folders[area], image)
}

func (e *local) CopyIn(ctx context.Context, area Area, src tree.Source) error {
	if err := e.unlock(area); err != nil {
		return err
	}
	return e.folders[area].Lay(tree.Until(ctx, src))
}

// unlock undoes any chmod by which a command shut its own user out of an area.
func (e *local) unlock(area Area) error {
	runs := e.runs.Load()
	if last, _ := e.unlocked.Load(area); runs == 0 || last == runs {
		return nil
	}
	still := e.swept.Load() == runs && e.guests.Load() == 0 && e.owner == nil
	err := os.Chmod(e.onHost[area], 0o755)
	if err == nil {
		err = e.folders[area].Unlock()
	}
	if err == nil && still {
		e.unlocked.Store(area, runs)
	}
	return err
}

func (e *local) Sweep(ctx context.Context) error {
	runs := e.runs.Load()
	_, err := e.link.call(ctx, supervisor.Message{Op: supervisor.OpSweep})
	if err == nil {
		e.swept.Store(runs)
	}
	return err
}

func (e *local) Snapshot(_ context.Context, area Area) (*tree.Folder, error) {
	return e.folders[area], e.unlock(area)
}

// socket returns a TCP socket of the sandbox's network, after use has bound or connected it. It keeps that
// network wherever it goes, so nothing inside has to forward for it.
func (e *local) socket(ctx context.Context, use func(fd int) error) (*os.File, error) {
	fds, err := e.link.call(ctx, supervisor.Message{Op: supervisor.OpSocket})
	if err != nil {
		return nil, err
	}
	if len(fds) != 1 {
		return nil, errors.New("no descriptor is free for a socket")
	}
	if err := use(fds[0]); err != nil {
		syscall.Close(fds[0])
		return nil, err
	}
	return os.NewFile(uintptr(fds[0]), "socket"), nil
}

func loopback(port int) syscall.Sockaddr {
	return &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}
}

func (e *local) Listen(ctx context.Context, port int) (net.Listener, error) {
	f, err := e.socket(ctx, func(fd int) error {
		return errors.Join(syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1), syscall.Bind(fd, loopback(port)), syscall.Listen(fd, syscall.SOMAXCONN))
	})
	if err != nil {
		return nil, fmt.Errorf("listening in the sandbox: %w", err)
	}
	defer f.Close()
	return net.FileListener(f)
}

func (e *local) Dial(ctx context.Context, port int) (net.Conn, error) {
	f, err := e.socket(ctx, func(fd int) error {
		// On loopback only a full backlog makes connect wait.
		_ = syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_SNDTIMEO, &syscall.Timeval{Sec: 5})
		for {
			err := syscall.Connect(fd, loopback(port))
			if errors.Is(err, syscall.EISCONN) {
				return nil
			}
			if !errors.Is(err, syscall.EINTR) {
				return err
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("connecting to port %d in the sandbox: %w", port, err)
	}
	defer f.Close()
	return net.FileConn(f)
}

func (e *local) Close() (err error) {
	e.closing.Do(func() {
		if e.link != nil {
			e.link.close()
		}
		for _, end := range e.observers {
			end()
		}
		if e.owner != nil {
			e.owner.guests.Add(-1)
		}
		for area, folder := range e.folders {
			_ = os.Chmod(e.onHost[area], 0o755) // if it matters, Remove fails
			if e.spares != nil && e.guests.Load() == 0 {
				e.spares.Keep(folder)
			}
			folder.Close()
		}
		err = tree.Remove(e.dir)
		if e.release != nil {
			err = errors.Join(err, e.release())
		}
	})
	return err
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
