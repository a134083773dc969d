package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// MaxDepth bounds the nesting of folders.
const MaxDepth = 128

// A Folder is a tree on disk. No operation on it reaches outside.
type Folder struct {
	root *os.Root
	laid *laid // nil unless it was filled from a spare
}

// Open opens an existing folder.
func Open(dir string) (*Folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Folder{root: root}, nil
}

// Close releases the folder and leaves its files.
func (f *Folder) Close() error { return f.root.Close() }

// Readlink returns the target of name if that is a link.
func (f *Folder) Readlink(name string) (string, bool) {
	target, err := f.root.Readlink(name)
	return target, err == nil
}

// Entry describes one path. It reports false where there is nothing, or nothing that a tree can hold.
func (f *Folder) Entry(name string) (Entry, bool) {
	e, ok, err := f.describe(f.root, name, name)
	return e, ok && err == nil
}

// Walk yields the folder's entries in a fixed order. It passes over pipes, sockets and devices, and over each path
// for which skip, if given, is true.
func (f *Folder) Walk(skip func(name string) bool) Source {
	return func(yield func(Entry, error) bool) {
		if err := f.walk(f.root, Entry{}, skip, yield); err != nil && !errors.Is(err, fs.SkipAll) {
			yield(Entry{}, err)
		}
	}
}

func (f *Folder) walk(dir *os.Root, parent Entry, skip func(string) bool, yield func(Entry, error) bool) (err error) {
	prefix := parent.Path
	if strings.Count(prefix, "/") >= MaxDepth {
		return fmt.Errorf("%w: folders nest deeper than %d", ErrTooLarge, MaxDepth)
	}
	var names []string
	if parent.known != nil {
		names = f.laid.image.names(prefix)
	} else if names, err = list(dir); err != nil {
		return err
	}
	for _, base := range names {
		name := path.Join(prefix, base)
		if skip != nil && skip(name) {
			continue
		}
		e, ok, err := f.describe(dir, base, name)
		if err != nil {
			return err
		}
		if ok && !yield(e, nil) {
			return fs.SkipAll
		}
		if !ok || e.Kind != Dir {
			continue
		}
		sub, err := dir.OpenRoot(base)
		if err != nil {
			return err
		}
		err = f.walk(sub, e, skip, yield)
		sub.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func list(dir *os.Root) ([]string, error) {
	d, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer d.Close()
	names, err := d.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// describe makes the entry for base in dir, whose path in the folder is name.
func (f *Folder) describe(dir *os.Root, base, name string) (e Entry, ok bool, err error) {
	info, err := dir.Lstat(base)
	if err != nil {
		return e, false, err
	}
	e = Entry{Path: name, Mode: info.Mode().Perm(), known: f.laid.known(name, info)}
	switch info.Mode().Type() {
	case fs.ModeDir:
		e.Kind = Dir
	case fs.ModeSymlink:
		e.Kind = Link
		e.Target, err = dir.Readlink(base)
	case 0:
		e.Size, e.ModTime = info.Size(), info.ModTime()
		e.WriteTo = func(w io.Writer) error {
			file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			if err != nil {
				return err
			}
			defer file.Close()
			_, err = io.CopyN(w, file, info.Size())
			return err
		}
	default:
		return e, false, nil
	}
	return e, err == nil, err
}

// Unlock gives the owner back the right to read all of the folder, and to empty it.
func (f *Folder) Unlock() error {
	for e, err := range f.Walk(nil) {
		if err != nil {
			return err
		}
		need := map[Kind]fs.FileMode{File: 0o400, Dir: 0o700}[e.Kind]
		if e.Mode&need != need {
			if err := f.root.Chmod(e.Path, e.Mode|need); err != nil {
				return err
			}
		}
	}
	return nil
}

// clear deletes all that the folder holds.
func (f *Folder) clear() error {
	names, err := list(f.root)
	for _, name := range names {
		err = errors.Join(err, f.root.RemoveAll(name))
	}
	return err
}

// Remove deletes a folder even if its owner has locked parts of it.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if info, err := os.Lstat(dir); err == nil && info.IsDir() && os.Chmod(dir, 0o700) == nil {
		if f, err := Open(dir); err == nil {
			_ = f.Unlock() // whatever stays locked is the error below
			f.Close()
		}
	}
	return os.RemoveAll(dir)
}
