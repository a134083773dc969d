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

	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/tree"
)

var areas = []Area{Workspace, Home}

// processes is the way to a sandbox's supervisor: a link to one that this process started, or a remote of one in a container.
type processes interface {
	// exec takes a command with its whole folder and all its variables.
	exec(context.Context, Cmd) (Exit, error)
	listen(ctx context.Context, port int) (net.Listener, error)
	dial(ctx context.Context, port int) (net.Conn, error)
	observe(context.Context, Observer, peeker) Observation
	sweep(context.Context) error
	close()
}

// local is a sandbox on this machine: folders in the scratch space, and a supervisor that runs commands on them.
type local struct {
	processes
	scratch        *scratch.Dir
	dir            string          // holds its own areas, on the host
	onHost, inside map[Area]string // where each area is, and where commands see it
	open           func(context.Context, Limits, *local) (Env, error)
	self           string
	env, trust     []string
	caps           Capabilities
	disk           int64 // its limit
	folders        map[Area]*tree.Folder
	owner          *local       // of its workspace, if that is another
	guests         atomic.Int64 // counts the open sandboxes on its workspace
	spares         *tree.Spares // nil unless every process is sure to end with the sandbox

	// runs counts the commands. The others hold its value at the last sweep, and by area at the unlocking after that.
	runs, swept atomic.Int64
	unlocked    sync.Map

	laid    func(dir string) error // if set, is told of each area that ablate has written to
	reclaim func() error           // if set, is called before ablate reads or writes an area
	stop    func() error           // called before the areas are removed
	release func() error           // called last

	closing sync.Once
}

// newLocal makes the folders of a sandbox. If owner is not nil, the workspace is that one's.
func newLocal(s *scratch.Dir, caps Capabilities, env []string, limits Limits, owner *local) (*local, error) {
	e := &local{scratch: s, dir: s.Next(), caps: caps, env: env, disk: limits.Disk, folders: map[Area]*tree.Folder{}}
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

func (e *local) launch(ctx context.Context, begin func() (*link, error), start supervisor.Start, files ...*os.File) (*link, error) {
	l, err := begin()
	if err != nil {
		return nil, err
	}
	e.processes = l
	_, err = l.call(ctx, supervisor.Message{Op: supervisor.OpStart, Start: &start}, files...)
	return l, err
}

func (e *local) Path(area Area) string      { return e.inside[area] }
func (e *local) Self() string               { return e.self }
func (e *local) Capabilities() Capabilities { return e.caps }

func (e *local) Trust() []string { return e.trust }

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
	err := e.folders[area].Lay(tree.Until(ctx, src))
	if err == nil && e.laid != nil {
		err = e.laid(e.onHost[area])
	}
	return err
}

// unlock undoes any chmod by which a command shut its own user out of an area.
func (e *local) unlock(area Area) error {
	if e.reclaim != nil {
		if err := e.reclaim(); err != nil {
			return err
		}
	}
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
	err := e.sweep(ctx)
	if err == nil {
		e.swept.Store(runs)
	}
	return err
}

func (e *local) Snapshot(_ context.Context, area Area) (*tree.Folder, error) {
	return e.folders[area], e.unlock(area)
}

func (e *local) Listen(ctx context.Context, port int) (net.Listener, error) {
	listener, err := e.listen(ctx, port)
	if err != nil {
		return nil, fmt.Errorf("listening in the sandbox: %w", err)
	}
	return listener, nil
}

func (e *local) Dial(ctx context.Context, port int) (net.Conn, error) {
	conn, err := e.dial(ctx, port)
	if err != nil {
		return nil, fmt.Errorf("connecting to port %d in the sandbox: %w", port, err)
	}
	return conn, nil
}

func (e *local) Close() (err error) {
	e.closing.Do(func() {
		if e.processes != nil {
			e.close()
		}
		if e.stop != nil {
			err = e.stop()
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
		err = errors.Join(err, tree.Remove(e.dir))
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
