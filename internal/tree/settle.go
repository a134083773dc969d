package tree

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/ablate/ablate/internal/tree/gitindex"
)

// settle gives each path the times that laying it now would, and marks it. It does so for those that came from the
// spare too, whose times would otherwise tell which files the last trial read, and which it left alone.
func (l *laid) settle(root *os.Root, top *os.File, owner Owner) error {
	// The file system's clock lags the program's, and no file may seem newer than one that is written next.
	var stat unix.Stat_t
	if err := cmp.Or(unix.UtimesNanoAt(int(top.Fd()), ".", nil, 0), unix.Fstat(int(top.Fd()), &stat)); err != nil {
		return err
	}
	now := time.Unix(stat.Mtim.Unix())
	l.marks = make([]mark, len(l.image.nodes))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	var index *gitindex.File
	group.Go(func() error { index = l.readTracked(root); return nil })
	err := l.date(&group, top, 0, now)
	if err = cmp.Or(group.Wait(), err); err == nil && index != nil {
		err = l.refresh(root, index, owner)
	}
	if err != nil {
		return err
	}
	return outwait(top, slices.MaxFunc(l.marks, func(a, b mark) int { return cmp.Compare(a.changed, b.changed) }).changed)
}

// date settles what lies below a node. It hands folders to the group while that has room.
func (l *laid) date(group *errgroup.Group, dir *os.File, parent int, now time.Time) error {
	nodes, fd := l.image.nodes, int(dir.Fd())
	for i := nodes[parent].first; i < nodes[parent].end; i++ {
		n, to := nodes[i], now
		if n.Kind == File && !n.modTime.IsZero() {
			to = n.modTime
		}
		if err := l.setTimes(fd, i, to); err != nil {
			return err
		}
		if n.first == n.end {
			continue
		}
		sub, err := openDir(dir, n.base())
		if err != nil {
			return err
		}
		below := func() error {
			defer sub.Close()
			return l.date(group, sub, i, now)
		}
		if !group.TryGo(below) {
			if err := below(); err != nil {
				return err
			}
		}
	}
	return nil
}

var fileTypes = [...]uint32{File: unix.S_IFREG, Dir: unix.S_IFDIR, Link: unix.S_IFLNK}

func isKind(s *unix.Stat_t, kind Kind) bool { return uint32(s.Mode)&unix.S_IFMT == fileTypes[kind] } //nolint:unconvert // narrower on macOS

// setTimes dates a node, which lies in the given folder, and marks it.
func (l *laid) setTimes(dir, i int, to time.Time) error {
	var stat unix.Stat_t
	n, t := l.image.nodes[i], unix.NsecToTimespec(to.UnixNano())
	err := cmp.Or(
		unix.UtimesNanoAt(dir, n.base(), []unix.Timespec{t, t}, unix.AT_SYMLINK_NOFOLLOW),
		unix.Fstatat(dir, n.base(), &stat, unix.AT_SYMLINK_NOFOLLOW),
	)
	if err != nil {
		return &os.PathError{Op: "dating", Path: n.path, Err: err}
	}
	if !isKind(&stat, n.Kind) || n.Kind == File && stat.Size != n.Size {
		return fmt.Errorf("%s is not as it was laid", n.path)
	}
	l.marks[i] = markOf(&stat)
	return nil
}
