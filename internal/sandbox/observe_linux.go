package sandbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ablate/ablate/internal/sandbox/notify"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
)

// A readWatch hears of reads by inotify, which no way of opening a file escapes, but which names no process.
type readWatch struct {
	*peeker
	Observer
	events *os.File

	mu   sync.Mutex
	dirs map[int32]string // by watch
}

func (l *link) observe(ctx context.Context, o Observer, p peeker) Observation {
	observation, listener := l.listenFor(o, &p)
	if listener == nil {
		return observation
	}
	fds, err := l.call(ctx, supervisor.Message{Op: supervisor.OpObserve, Writes: o.Writes != nil})
	if err == nil && len(fds) != 1 {
		err = errors.New("no descriptor is free")
	}
	if err == nil {
		err = listener.Hear(fds[0])
	}
	if err != nil {
		p.why = fmt.Errorf("asking the kernel to report system calls: %w", err)
	}
	return observation
}

// listenFor watches the observer's files, and returns a listener that hears nothing yet. It returns none if that fails.
func (l *link) listenFor(o Observer, p *peeker) (Observation, *notify.Listener) {
	var observation Observation = p
	tell := o.Attempt
	if len(o.Files) > 0 {
		w, err := watchReads(p, o)
		if p.why = err; err != nil {
			return p, nil
		}
		observation, l.observers = w, append(l.observers, func() { w.events.Close() })
		tell = func(a notify.Attempt) bool {
			w.catchUp(nil) // so that a read stands before what followed it
			return o.Attempt(a)
		}
	}
	listener := notify.NewListener(o.Writes, tell)
	l.observers = append(l.observers, listener.Close)
	return observation, listener
}

func watchReads(p *peeker, o Observer) (*readWatch, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("watching files, which fs.inotify.max_user_instances limits: %w", err)
	}
	w := &readWatch{peeker: p, Observer: o, events: os.NewFile(uintptr(fd), "inotify"), dirs: map[int32]string{}}
	raw, err := w.events.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, w.events.Close())
	}
	w.catchUp(nil)
	go func() {
		_ = raw.Read(func(uintptr) bool { // until it is closed
			w.catchUp(nil)
			return false
		})
	}()
	return w, nil
}

// catchUp tells of the reads so far, and watches any folder that has appeared. The reads of a file that own then makes
// are not told.
func (w *readWatch) catchUp(own func() (name string)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	raw, err := w.events.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) { // it fails once the sandbox is closed
		for _, name := range w.Files {
			dir := path.Dir(name)
			if id, err := unix.InotifyAddWatch(int(fd), path.Join(w.workspace, dir), unix.IN_ACCESS|unix.IN_CLOSE_NOWRITE|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW); err == nil {
				w.dirs[int32(id)] = dir
			}
		}
		if w.drain(int(fd), ""); own != nil {
			w.drain(int(fd), own())
		}
	})
}

func (w *readWatch) drain(fd int, except string) {
	var buffer [4096]byte
	for last := ""; ; {
		n, err := unix.Read(fd, buffer[:])
		if err != nil || n <= 0 {
			return
		}
		for rest := buffer[:n]; len(rest) >= unix.SizeofInotifyEvent; {
			id, end := int32(binary.NativeEndian.Uint32(rest)), unix.SizeofInotifyEvent+int(binary.NativeEndian.Uint32(rest[12:]))
			name := path.Join(w.dirs[id], string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")))
			if rest = rest[end:]; id < 0 {
				w.Read("") // the queue has overflowed
			} else if name != last && name != except && slices.Contains(w.Files, name) {
				w.Read(name)
				last = name
			}
		}
	}
}

func (w *readWatch) Peek(name string, limit int64) (data []byte, ok bool) {
	w.catchUp(func() string {
		// A child forked meanwhile would close the file later, and that would be told as a read.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		data, ok = w.peeker.Peek(name, limit)
		return name
	})
	return data, ok
}
