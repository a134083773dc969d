// Package scratch makes temporary folders that do not outlive a killed process for long. The owner holds a lock on
// its folder, so the next start can tell what was left behind, and remove that alone.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// A Dir is a temporary folder. Its parent holds those of all this user's ablate processes, and nothing else.
type Dir struct {
	Path  string
	lock  *os.File
	count atomic.Int64
	disk  gauge
}

// New makes a folder, after removing those whose owners are dead.
func New() (*Dir, error) {
	d, err := claim(filepath.Join(os.TempDir(), fmt.Sprintf("ablate-%d", os.Geteuid())))
	return d, hint.With(err, "set TMPDIR to a folder of yours with room for the workspaces")
}

func claim(parent string) (*Dir, error) {
	if err := os.Mkdir(parent, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	if info, err := os.Lstat(parent); err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return nil, fmt.Errorf("%s is not this user's folder", parent)
	}
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	// Under the parent's lock, no folder is seen between its creation and its own lock.
	guard, err := lock(parent, 0)
	if err != nil {
		return nil, err
	}
	defer guard.Close()
	others, _ := os.ReadDir(parent)
	for _, other := range others {
		dir := filepath.Join(parent, other.Name())
		if held, err := lock(dir, syscall.LOCK_NB); err == nil {
			_ = (&Dir{Path: dir, lock: held}).Close() // the start after this one tries again
		}
	}
	d := &Dir{}
	if d.Path, err = os.MkdirTemp(parent, ""); err != nil {
		return nil, err
	}
	if d.lock, err = lock(d.Path, 0); err != nil {
		return nil, err
	}
	d.disk.look(d.Path) // for the first watch to start from
	return d, nil
}

func lock(dir string, how int) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|how); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// InUse reports whether a path may be that of a folder whose owner is alive.
func InUse(dir string) bool {
	held, err := lock(dir, syscall.LOCK_NB)
	if err == nil {
		held.Close()
	}
	return err != nil && !errors.Is(err, os.ErrNotExist)
}

// Next returns a path in the folder that it has not returned before.
func (d *Dir) Next() string { return filepath.Join(d.Path, strconv.FormatInt(d.count.Add(1), 10)) }

// Close removes the folder.
func (d *Dir) Close() error {
	defer d.lock.Close()
	return tree.Remove(d.Path)
}
