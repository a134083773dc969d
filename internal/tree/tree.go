// Package tree moves file trees between folders, archives and sandboxes, as streams of entries. It is written for
// trees that an agent made: nothing here follows a link out of a folder, or opens a pipe or a device.
package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"
	"time"
)

// A Kind is what an entry is.
type Kind byte

// The kinds.
const (
	File Kind = iota
	Dir
	Link
	Gone // removes the path, and all below it, from the tree that the entry is laid over
)

// An Entry is one path of a tree.
type Entry struct {
	Path    string // relative, with slashes
	Kind    Kind
	Mode    fs.FileMode // the permission bits
	Size    int64       // of a File, as stored
	Target  string      // of a Link
	ModTime time.Time   // of a File; zero means the moment at which it is laid
	// WriteTo writes a File's content. It may be called again, or later, only if the entry came from a Folder.
	WriteTo func(io.Writer) error
	// Reread, if set, writes the same at any later time. Whoever replaces WriteTo with other content must clear it.
	Reread func(io.Writer) error
	// Marked names the variables whose markers still stand in it, where it was read as a layer stores it.
	Marked []string

	known *Stamp // of an entry that is untouched since its Folder was filled from a spare
}

// A Source yields the entries of a tree, a folder before what it holds. It ends at its first error.
type Source = iter.Seq2[Entry, error]

// ErrTooLarge is wrapped by the errors for a tree that passes a limit on its depth, count or size.
var ErrTooLarge = errors.New("too large")

// Of returns a source of the given entries.
func Of(entries ...Entry) Source {
	return func(yield func(Entry, error) bool) {
		for _, e := range entries {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// Join returns the entries of one source after another.
func Join(sources ...Source) Source {
	return func(yield func(Entry, error) bool) {
		for _, src := range sources {
			for e, err := range src {
				if !yield(e, err) || err != nil {
					return
				}
			}
		}
	}
}

// Text returns a file entry with the given content.
func Text(name, content string) Entry {
	return Entry{Path: name, Mode: 0o644, Size: int64(len(content)), WriteTo: func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}}
}

// Edit returns src with each entry passed through edit, which leaves it out by returning false.
func Edit(src Source, edit func(*Entry) bool) Source {
	return func(yield func(Entry, error) bool) {
		for e, err := range src {
			if err == nil && !edit(&e) {
				continue
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

// Until returns src, ended by an error once ctx has ended.
func Until(ctx context.Context, src Source) Source {
	return func(yield func(Entry, error) bool) {
		for e, err := range src {
			if err = errors.Join(err, ctx.Err()); !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// Plain drops what differs between two checkouts of the same files: times, and all modes but the right to run.
func Plain(src Source) Source {
	return Edit(src, func(e *Entry) bool {
		runs := e.Kind == Dir || e.Mode&0o100 != 0
		e.ModTime, e.Mode = time.Time{}, 0o644
		if runs {
			e.Mode = 0o755
		}
		return true
	})
}

// Resolve follows the links in name as the kernel would in a tree mounted at root, an absolute path. It returns an
// absolute path, which may lie outside root, or false for a loop and for a way back up from a
// folder outside, which may itself be a link. readlink is asked only about paths in the tree.
func Resolve(root, name string, readlink func(name string) (string, bool)) (string, bool) {
	const mostLinks = 40 // as in Linux
	at, todo := root, strings.Split(name, "/")
	for links := 0; len(todo) > 0; {
		parent := at
		if todo[0] == ".." && !Within(at, root) && !Within(root, at) {
			return "", false
		}
		at, todo = path.Join(at, todo[0]), todo[1:]
		if at == root || !Within(at, root) {
			continue
		}
		target, ok := readlink(strings.TrimPrefix(at[len(root):], "/"))
		if !ok {
			continue
		}
		if links++; links > mostLinks {
			return "", false
		}
		at, todo = parent, append(strings.Split(target, "/"), todo...)
		if path.IsAbs(target) {
			at = "/"
		}
	}
	return at, true
}

// Hold reads a tree into memory, so that its files can be read in any order and more than once.
func Hold(src Source) (entries []Entry, _ error) {
	for e, err := range src {
		if err == nil && e.Kind == File {
			var content strings.Builder
			err = e.WriteTo(&content)
			held := Text(e.Path, content.String())
			e.Size, e.WriteTo = held.Size, held.WriteTo
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}
