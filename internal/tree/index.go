package tree

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
)

// A Stamp is enough of an entry to tell whether it has changed.
type Stamp struct {
	Kind   Kind
	Mode   fs.FileMode
	Size   int64
	Target string
	Sum    [sha256.Size]byte
}

// An Index holds a stamp for each path of a tree.
type Index map[string]Stamp

// Track passes src on, and updates the index to what laying it would give. The reader must take each file's content.
func (x Index) Track(src Source) Source {
	return Edit(src, func(e *Entry) bool {
		for dir := path.Dir(e.Path); dir != "." && dir != "/" && x[dir].Kind != Dir; dir = path.Dir(dir) {
			x[dir] = Stamp{Kind: Dir, Mode: 0o755}
		}
		if x[e.Path].Kind == Dir && e.Kind != Dir {
			maps.DeleteFunc(x, func(name string, _ Stamp) bool { return Within(name, e.Path) })
		}
		switch e.Kind {
		case Gone:
			delete(x, e.Path)
		case File:
			original := *e
			e.WriteTo = func(w io.Writer) (err error) {
				x[original.Path], err = stamp(original, w)
				return err
			}
		default:
			x[e.Path], _ = stamp(*e, nil)
		}
		return true
	})
}

// Add updates the index to what laying src would give, without laying it anywhere.
func (x Index) Add(src Source) error {
	for e, err := range x.Track(src) {
		if err == nil && e.Kind == File {
			err = e.WriteTo(io.Discard)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type counter struct{ n int64 }

func (c *counter) Write(p []byte) (int, error) {
	c.n += int64(len(p))
	return len(p), nil
}

// stamp makes an entry's stamp, and copies a file's content to w on the way.
func stamp(e Entry, w io.Writer) (Stamp, error) {
	s := Stamp{Kind: e.Kind, Mode: laidMode(e), Target: e.Target}
	if e.Kind != File {
		return s, nil
	}
	hash, size := sha256.New(), &counter{}
	err := e.WriteTo(io.MultiWriter(w, hash, size))
	s.Size = size.n
	hash.Sum(s.Sum[:0])
	return s, err
}

// Holds reports whether the index has this entry of a Folder just as it is.
func (x Index) Holds(e Entry) (bool, error) {
	old, ok := x[e.Path]
	if !ok || old.Kind != e.Kind || old.Size != e.Size {
		return false, nil
	}
	if e.known != nil {
		return *e.known == old, nil
	}
	now, err := stamp(e, io.Discard)
	return now == old, err
}

// Changes returns the entries that turn the indexed tree into the folder, at or below the path under, which is "."
// for all. It fails past most of them, unless that is 0.
func (x Index) Changes(f *Folder, under string, most int) ([]Entry, error) {
	wanted := func(name string) bool { return under == "." || Within(name, under) }
	var changes []Entry
	present := make(map[string]Kind, len(x))
	for e, err := range f.Walk(func(name string) bool { return !wanted(name) && !Within(under, name) }) {
		if err != nil {
			return nil, err
		}
		if present[e.Path] = e.Kind; !wanted(e.Path) {
			continue
		}
		same, err := x.Holds(e)
		if err != nil {
			return nil, err
		}
		if same {
			continue
		}
		if changes = append(changes, e); most > 0 && len(changes) > most {
			return nil, fmt.Errorf("%w: more than %d paths changed", ErrTooLarge, most)
		}
	}
	present["."] = Dir
	var gone []string
	for name := range x {
		// Name only the top of what went: below it there may now be a file or a link.
		if _, ok := present[name]; !ok && wanted(name) && (name == under || present[path.Dir(name)] == Dir) {
			gone = append(gone, name)
		}
	}
	slices.Sort(gone)
	for _, name := range gone {
		changes = append(changes, Entry{Path: name, Kind: Gone})
	}
	return changes, nil
}
