package tree

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// LeastRoom is what a path counts for, so that a great many empty ones fill a limit too.
const LeastRoom = 4 << 10

// Written returns the room on disk of the paths below some folders that were made or written since a moment. It stops counting once
// past most. Programs may be at work there, so it passes over whatever it cannot read, and opens nothing but folders.
func Written(dirs []string, since time.Time, most int64) int64 {
	w := &weighing{since: since.UnixNano(), most: most, linked: map[uint64]bool{}}
	for _, dir := range dirs {
		w.folder(unix.AT_FDCWD, dir, 0)
	}
	return w.room
}

type weighing struct {
	since, most, room int64
	linked            map[uint64]bool // the files with several names that have been counted
}

func (w *weighing) folder(parent int, name string, depth int) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	for w.room <= w.most {
		names, _ := dir.Readdirnames(1024)
		if len(names) == 0 {
			return
		}
		for _, name := range names {
			var s unix.Stat_t
			if unix.Fstatat(fd, name, &s, unix.AT_SYMLINK_NOFOLLOW) != nil {
				continue
			}
			isDir := s.Mode&unix.S_IFMT == unix.S_IFDIR
			// A chmod or a rename takes no room, and an archive's files are new whatever their dates.
			if s.Ctim.Nano() > w.since && !w.linked[s.Ino] && (s.Mtim.Nano() > w.since || birthTime(fd, name, &s) > w.since) {
				if w.room += max(s.Blocks*512, LeastRoom); s.Nlink > 1 && !isDir {
					w.linked[s.Ino] = true
				}
			}
			if isDir && depth < MaxDepth {
				w.folder(fd, name, depth+1)
			}
		}
	}
}
