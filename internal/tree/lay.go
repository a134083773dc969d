package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Lay puts src over the folder. Folders merge; anything else in an entry's way is replaced, never written through,
// so a link that was left there redirects nothing.
func (f *Folder) Lay(src Source) error {
	c := cursor{dirs: []*os.Root{f.root}}
	defer c.leave(0)
	for e, err := range src {
		if err != nil {
			return err
		}
		if err := checkPath(e.Path); err != nil {
			return err
		}
		dir, base, err := c.reach(e.Path)
		if err == nil {
			err = put(dir, base, e)
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", e.Path, err)
		}
	}
	return nil
}

func checkPath(name string) error {
	if !filepath.IsLocal(name) || path.Clean(name) != name || name == "." {
		return fmt.Errorf("%q is not a path inside the folder", name)
	}
	return nil
}

// A cursor keeps open the folders that lead to the last entry, since the next is most often beside it.
type cursor struct {
	names []string
	dirs  []*os.Root // one more than names: the root comes first
}

func (c *cursor) leave(depth int) {
	for _, dir := range c.dirs[depth+1:] {
		dir.Close()
	}
	c.names, c.dirs = c.names[:depth], c.dirs[:depth+1]
}

// reach returns the folder that holds a path, and the path's last part.
func (c *cursor) reach(name string) (*os.Root, string, error) {
	parts := strings.Split(name, "/")
	dir, err := c.enter(parts[:len(parts)-1])
	return dir, parts[len(parts)-1], err
}

func (c *cursor) enter(names []string) (*os.Root, error) {
	shared := 0
	for shared < min(len(names), len(c.names)) && names[shared] == c.names[shared] {
		shared++
	}
	c.leave(shared)
	for _, name := range names[shared:] {
		parent := c.dirs[len(c.dirs)-1]
		if err := makeDir(parent, name); err != nil {
			return nil, err
		}
		dir, err := parent.OpenRoot(name)
		if err != nil {
			return nil, err
		}
		c.names, c.dirs = append(c.names, name), append(c.dirs, dir)
	}
	return c.dirs[len(c.dirs)-1], nil
}

func makeDir(parent *os.Root, name string) error {
	if info, err := parent.Lstat(name); err == nil && info.IsDir() {
		return nil
	}
	return replace(parent, name, func() error { return parent.Mkdir(name, 0o755) })
}

// replace calls create, and if something is in the way, removes that and calls it again.
func replace(dir *os.Root, name string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := dir.RemoveAll(name); err != nil {
		return err
	}
	return create()
}

func put(dir *os.Root, name string, e Entry) error {
	switch e.Kind {
	case Gone:
		return dir.RemoveAll(name)
	case Link:
		return replace(dir, name, func() error { return dir.Symlink(e.Target, name) })
	case Dir:
		if err := makeDir(dir, name); err != nil {
			return err
		}
		return dir.Chmod(name, laidMode(e))
	}
	var file *os.File
	err := replace(dir, name, func() (err error) {
		file, err = dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	if err := errors.Join(e.WriteTo(file), finish(file, laidMode(e))); err != nil || e.ModTime.IsZero() {
		return err
	}
	return dir.Chtimes(name, e.ModTime, e.ModTime)
}

// laidMode is the mode that Lay gives an entry: its own, but with what the owner needs to fill and read the tree.
func laidMode(e Entry) fs.FileMode {
	switch e.Kind {
	case Dir:
		return e.Mode | 0o700
	case File:
		return e.Mode | 0o400
	}
	return 0
}
