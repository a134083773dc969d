package scratch

import (
	"sync"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/tree"
)

// A gauge holds what all the watches of a disk have seen of it.
type gauge struct {
	mu            sync.Mutex
	seen          reading
	bytes, inodes int64 // free at the last look
}

type reading struct {
	taken int64 // the sum of all falls in its free room
	full  int   // how often it was full
}

func (g *gauge) read() reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.seen
}

func (g *gauge) look(dir string) reading {
	const least = 256 << 10
	g.mu.Lock()
	defer g.mu.Unlock()
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return g.seen
	}
	bytes, inodes := int64(fs.Bavail*uint64(fs.Bsize)), int64(fs.Ffree)
	g.seen.taken += max(0, g.bytes-bytes, (g.inodes-inodes)*tree.LeastRoom)
	if g.bytes, g.inodes = bytes, inodes; bytes < least || fs.Files > 0 && inodes == 0 {
		g.seen.full++
	}
	return g.seen
}

// WatchDisk looks at the folder's disk ten times a second, and once more when it is stopped. After each look it tells how much
// room anyone has taken there since it began, and it never does so twice at once. Stop reports whether this or any other watch
// has seen the disk full meanwhile: a program that meets a full disk often frees some room at once.
func (d *Dir) WatchDisk(tell func(taken int64)) (stop func() (wasFull bool)) {
	before, ticker, done := d.disk.read(), time.NewTicker(100*time.Millisecond), make(chan struct{})
	var telling sync.Mutex
	stopped := false
	look := func(last bool) {
		telling.Lock()
		defer telling.Unlock()
		if !stopped {
			stopped = last
			tell(d.disk.look(d.Path).taken - before.taken)
		}
	}
	go func() {
		for {
			select {
			case <-ticker.C:
				look(false)
			case <-done:
				return
			}
		}
	}()
	return func() bool {
		ticker.Stop()
		close(done)
		look(true)
		return d.disk.read().full > before.full
	}
}
