package notify

import (
	"errors"
	"os"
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

// A Listener hears the attempts under one filter.
type Listener struct {
	file *os.File
	done chan struct{}
}

// Listen takes over a descriptor from Install, and tells of one attempt at a time, and of writes only
// where wanted. The process goes on when tell
// returns true, and otherwise waits to be killed.
func Listen(fd int, wanted func(path string) bool, tell func(Attempt) bool) (*Listener, error) {
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) // only quicker, and from Linux 6.6
	l := &Listener{os.NewFile(uintptr(fd), "seccomp"), make(chan struct{})}
	raw, err := l.file.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, l.file.Close())
	}
	r := &reader{calls: calls(), wanted: wanted, lineage: newLineage()}
	go func() {
		defer close(l.done)
		for err := error(nil); err == nil; {
			err = raw.Read(func(fd uintptr) bool {
				// To receive would block whatever the descriptor's mode.
				waiting := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
				if _, err := unix.Poll(waiting, 0); err != nil || waiting[0].Revents&unix.POLLIN == 0 {
					return err != nil
				}
				r.answer(fd, tell)
				return true
			})
		}
	}()
	return l, nil
}

// Close stops listening. From then on, what would have been told fails.
func (l *Listener) Close() {
	l.file.Close()
	<-l.done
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
