package tree

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ablate/ablate/internal/tree/gitindex"
)

// A refill builds an image from a spare. What is the same in both is moved over, a whole folder at once where it can
// be. Each other folder is built anew and in order, since an old one keeps its attributes, and on some file systems
// lists last what was put in it last.
type refill struct {
	*laid
	ctx     context.Context
	from    []int            // by node: the spare's that it can be moved from, or 0
	pending map[*Listing]int // counts the files whose content is still to be read from each
}

// refill makes an empty folder hold an image. After an error the folder and the spare may hold anything.
func (f *Folder) refill(ctx context.Context, m *Image, s *spare, owner Owner) (err error) {
	r := &refill{laid: &laid{image: m, spare: s, blobs: make([]blob, len(m.nodes))}, ctx: ctx, pending: map[*Listing]int{}}
	old, err := r.gather()
	defer s.blanks.dir.Close()
	if err != nil {
		return err
	}
	defer old.Close()
	top, err := f.root.Open(".")
	if err != nil {
		return err
	}
	defer top.Close()
	if err := r.build(old, top, 0); err != nil {
		return err
	}
	for l := range r.pending {
		if err := r.stream(f.root, l); err != nil {
			return err
		}
	}
	s.image, s.kept, s.blobs = nil, nil, nil
	if err := r.settle(f.root, top, owner); err != nil {
		return err
	}
	f.laid = r.laid
	return nil
}

// gather settles what to take from the spare, and readies the blanks for the rest. If it has too few, it starts over
// with an empty spare. It returns the spare's tree, or nil.
func (r *refill) gather() (old *os.File, err error) {
	s := r.spare
	blanksDir := filepath.Join(s.dir, "blanks")
	if s.image != nil {
		if unwanted, enough := r.match(); enough {
			if s.blanks.dir, err = os.Open(blanksDir); err != nil {
				return nil, err
			}
			root, err := os.OpenRoot(s.treeDir())
			if err != nil {
				return nil, err
			}
			defer root.Close()
			for _, name := range unwanted {
				if err := s.blanks.giveBack(root, name); err != nil {
					return nil, err
				}
			}
			return root.Open(".")
		}
	}
	*s, r.from = spare{dir: s.dir}, make([]int, len(r.image.nodes))
	clear(r.blobs)
	if err := cmp.Or(Remove(s.dir), os.MkdirAll(blanksDir, 0o700)); err != nil {
		return nil, err
	}
	if s.blanks.dir, err = os.Open(blanksDir); err != nil {
		return nil, err
	}
	return nil, s.blanks.stock(r.ctx, r.image)
}

// match finds what the image and the spare share. It returns the spare's other files, and whether with those there
// are blanks enough.
func (r *refill) match() (unwanted []string, enough bool) {
	s, nodes := r.spare, r.image.nodes
	r.from = make([]int, len(nodes))
	// A link cannot be made from a blank. If one is missing all are made again, so that it does not stand out.
	relink := slices.ContainsFunc(nodes, func(n node) bool { return n.Kind == Link && !n.passing && s.has(n) == 0 })
	used := make([]bool, len(s.kept))
	var needed [Gone]int
	for i, n := range slices.Backward(nodes) {
		j := s.has(n)
		switch old := s.image.nodes[j]; {
		case j != 0 && old.end-old.first == n.end-n.first && !slices.Contains(r.from[n.first:n.end], 0) && (n.Kind != Link || !relink):
			r.from[i], r.blobs[i], used[j] = j, s.blobs[j], true
		case !n.passing:
			needed[n.Kind]++
		}
	}
	for j, n := range s.image.nodes {
		if s.kept[j] && !used[j] && n.Kind == File {
			unwanted = append(unwanted, n.path)
		}
	}
	return unwanted, needed[File] <= len(s.blanks.names[File])+len(unwanted) && needed[Dir] <= len(s.blanks.names[Dir])
}

// build fills the empty folder of a node. old is the spare's folder at the same path, or nil.
func (r *refill) build(old, dir *os.File, parent int) (err error) {
	nodes := r.image.nodes
	for i := nodes[parent].first; i < nodes[parent].end && err == nil; i++ {
		switch n := nodes[i]; {
		case r.from[i] != 0:
			err = move(old, n.base(), dir, n.base())
		case n.Kind == Link:
			err = unix.Symlinkat(n.Target, int(dir.Fd()), n.base())
			r.blobs[i], _ = gitindex.Blob(int64(len(n.Target)), Text("", n.Target).WriteTo)
		case n.passing:
			err = cmp.Or(create(dir, n.base(), n.Kind), r.complete(old, dir, i))
		default:
			err = cmp.Or(r.spare.blanks.draw(n.Kind, dir, n.base()), r.complete(old, dir, i))
		}
	}
	return cmp.Or(err, r.ctx.Err())
}

// complete gives its mode and content to the empty file or folder of a node.
func (r *refill) complete(oldParent, parent *os.File, i int) error {
	n := r.image.nodes[i]
	switch {
	case n.Kind == File && n.reread == nil:
		r.pending[n.listing]++
		return nil
	case n.Kind == File:
		fd, err := unix.Openat(int(parent.Fd()), n.base(), unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		return r.write(os.NewFile(uintptr(fd), n.path), i, n.reread)
	}
	dir, err := openDir(parent, n.base())
	if err != nil {
		return err
	}
	defer dir.Close()
	var old *os.File
	if oldParent != nil {
		old, _ = openDir(oldParent, n.base()) // without it, nothing below was kept
		defer old.Close()
	}
	return cmp.Or(dir.Chmod(n.Mode), r.build(old, dir, i))
}

// stream writes the files that are pending from a layer, and reads it no further than that takes.
func (r *refill) stream(root *os.Root, l *Listing) error {
	c := cursor{dirs: []*os.Root{root}}
	defer c.leave(0)
	nth, left := -1, r.pending[l]
	for e, err := range Until(r.ctx, l.src) {
		if err != nil {
			return err
		}
		nth++
		i := r.image.at[e.Path]
		if n := r.image.nodes[i]; r.from[i] != 0 || n.Kind != File || n.listing != l || n.nth != nth || n.reread != nil {
			continue
		}
		dir, base, err := c.reach(e.Path)
		if err != nil {
			return err
		}
		file, err := dir.OpenFile(base, os.O_WRONLY, 0)
		if err == nil {
			err = r.write(file, i, e.WriteTo)
		}
		if left--; err != nil || left == 0 {
			return err
		}
	}
	return errors.New("a layer has changed since it was listed")
}

func (r *refill) write(file *os.File, i int, content func(io.Writer) error) (err error) {
	n := r.image.nodes[i]
	r.blobs[i], err = gitindex.Blob(n.Size, func(hash io.Writer) error { return content(io.MultiWriter(file, hash)) })
	return errors.Join(err, finish(file, n.Mode))
}
