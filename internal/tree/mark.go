package tree

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// laid is how a refill left a folder.
type laid struct {
	image *Image
	spare *spare
	marks []mark // by node, as are the blobs
	blobs []blob
}

// A mark is how a refill left a path. The kernel moves an inode's change time whenever its content, mode, links or
// attributes change, and no program can set it back. So a path that still has its mark is as it was laid.
type mark struct {
	inode                   uint64
	size, modified, changed int64
}

func markOf(s *unix.Stat_t) mark { return mark{s.Ino, s.Size, s.Mtim.Nano(), s.Ctim.Nano()} }

func markOfInfo(info fs.FileInfo) mark {
	s := info.Sys().(*syscall.Stat_t)
	return mark{s.Ino, s.Size, info.ModTime().UnixNano(), changeTime(s)}
}

func (l *laid) untouched(i int, now mark) bool { return l.marks[i] == now && !l.image.nodes[i].passing }

// known returns the stamp of a path that nothing has touched since the refill, or nil. So may l be.
func (l *laid) known(name string, info fs.FileInfo) *Stamp {
	if l == nil {
		return nil
	}
	if i := l.image.at[name]; l.untouched(i, markOfInfo(info)) {
		return &l.image.nodes[i].Stamp
	}
	return nil
}

// outwait returns once the file system's clock, which moves in ticks, has passed a change time. Until then a change
// could leave a mark as it was. It reads the clock from an open file or folder.
func outwait(file *os.File, changed int64) error {
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		info, err := file.Stat()
		if err != nil || markOfInfo(info).changed > changed {
			return err
		}
		if err := file.Chmod(info.Mode()); err != nil {
			return err
		}
	}
	return errors.New("the file system's clock stands still")
}

// ShowsChanges reports whether the file system of dir shows each kind of change in a file's change time, as Spares
// need. Linux's tmpfs, for one, misses a write through a memory map.
func ShowsChanges(dir string) bool {
	file, err := os.CreateTemp(dir, "")
	if err != nil {
		return false
	}
	name := file.Name()
	defer os.Remove(name)
	defer file.Close()
	clock, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer clock.Close()
	past := time.Unix(1e9, 0)
	for _, change := range []func() error{
		func() error { _, err := file.WriteString("x"); return err },
		func() error { return os.Chtimes(name, past, past) },
		func() error { return file.Chmod(0o700) },
		func() error { return errors.Join(os.Link(name, name+"link"), os.Remove(name+"link")) },
		func() error {
			page, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
			if err != nil {
				return err
			}
			if page[0] == 'x' { // reading first maps the page, so that the write may need no fault
				page[0] = 'y'
			}
			return unix.Munmap(page)
		},
	} {
		var before, after unix.Stat_t
		if unix.Lstat(name, &before) != nil || outwait(clock, before.Ctim.Nano()) != nil || change() != nil ||
			unix.Lstat(name, &after) != nil || after.Ino != before.Ino || after.Ctim.Nano() <= before.Ctim.Nano() {
			return false
		}
	}
	return true
}
