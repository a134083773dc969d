package notify

import (
	"errors"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id        uint64
		thread    int32
		_         uint32
		number, _ uint32
		_         uint64
		args      [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		_     int32
		flags uint32
	}
)

// A Listener hears the attempts under some filters.
type Listener struct {
	tell    func(Attempt) bool
	hearing sync.WaitGroup

	mu     sync.Mutex
	reader reader
	files  []*os.File
}

// NewListener returns one that tells of one attempt at a time, and of writes only where wanted. The process goes on when
// tell returns true, and otherwise waits to be killed.
func NewListener(wanted func(path string) bool, tell func(Attempt) bool) *Listener {
	return &Listener{tell: tell, reader: reader{calls: calls(), wanted: wanted, lineage: newLineage()}}
}

// Lose tells that some attempts will not be heard.
func (l *Listener) Lose() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tell(Attempt{Kind: Lost})
}

// Hear takes over a descriptor from Install.
func (l *Listener) Hear(fd int) error {
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return err
	}
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) // only quicker, and from Linux 6.6
	file := os.NewFile(uintptr(fd), "seccomp")
	raw, err := file.SyscallConn()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files = append(l.files, file)
	l.hearing.Go(func() {
		for err := error(nil); err == nil; {
			err = raw.Read(func(fd uintptr) bool {
				// To receive would block whatever the descriptor's mode.
				waiting := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
				if _, err := unix.Poll(waiting, 0); err != nil || waiting[0].Revents&unix.POLLIN == 0 {
					return err != nil
				}
				l.mu.Lock()
				defer l.mu.Unlock()
				l.reader.answer(fd, l.tell)
				return true
			})
		}
	})
	return nil
}

// Close stops listening. From then on, what would have been told fails.
func (l *Listener) Close() {
	l.mu.Lock()
	files := l.files
	l.mu.Unlock()
	for _, file := range files {
		file.Close()
	}
	l.hearing.Wait()
}

func ioctl[T any](fd, request uintptr, argument *T) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(unsafe.Pointer(argument)))
		if errno == 0 {
			return nil
		} else if errno != unix.EINTR {
			return errno
		}
	}
}

func (r *reader) answer(fd uintptr, tell func(Attempt) bool) {
	var n notification
	if ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, &n) != nil {
		return // the process has died
	}
	attempts, err := r.read(&n)
	if ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &n.id) != nil {
		return // and what was read may be another's
	}
	if err != nil {
		attempts = []Attempt{{Kind: Lost}}
	}
	for _, a := range attempts {
		if !tell(a) {
			return
		}
	}
	_ = ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_SEND, &response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}) // it may have died since
}
