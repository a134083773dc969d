package tree

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// strip moves a refilled folder to its spare, and deletes all in it that has been touched, but for folders.
func (f *Folder) strip() error {
	s := f.laid.spare
	s.image, s.kept, s.blobs = f.laid.image, make([]bool, len(f.laid.marks)), f.laid.blobs
	if err := Remove(s.treeDir()); err != nil { // the folders that the refill emptied
		return err
	}
	if err := os.Rename(f.root.Name(), s.treeDir()); err != nil {
		return err
	}
	top, err := os.Open(s.treeDir())
	if err != nil {
		return err
	}
	defer top.Close()
	return f.sift(top, 0)
}

// sift strips the folder that is at the path of a node.
func (f *Folder) sift(dir *os.File, i int) error {
	s, fd := f.laid.spare, int(dir.Fd())
	parent, whole := s.image.nodes[i], s.kept[i]
	stays := make([]string, 0, parent.end-parent.first) // in order
	for j := parent.first; j < parent.end; j++ {
		n := s.image.nodes[j]
		var stat unix.Stat_t
		there := unix.Fstatat(fd, n.base(), &stat, unix.AT_SYMLINK_NOFOLLOW) == nil
		s.kept[j] = there && f.laid.untouched(j, markOf(&stat))
		isDir := there && n.Kind == Dir && isKind(&stat, Dir)
		if isDir {
			if err := f.siftBelow(dir, j); err != nil {
				return err
			}
		}
		if s.kept[j] || isDir {
			stays = append(stays, n.base())
		} else {
			whole = false
		}
	}
	if s.kept[i] = whole; whole {
		return nil
	}
	names, err := dir.Readdirnames(0)
	for _, base := range names {
		if _, ok := slices.BinarySearch(stays, base); !ok && err == nil {
			err = Remove(filepath.Join(s.treeDir(), path.Join(parent.path, base)))
		}
	}
	return err
}

func (f *Folder) siftBelow(parent *os.File, i int) error {
	s := f.laid.spare
	base := s.image.nodes[i].base()
	if !s.kept[i] { // it may be locked
		if err := unix.Fchmodat(int(parent.Fd()), base, 0o700, 0); err != nil {
			return err
		}
	}
	dir, err := openDir(parent, base)
	if err != nil {
		return err
	}
	defer dir.Close()
	return f.sift(dir, i)
}
