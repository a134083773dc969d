package supervisor

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ablate/ablate/internal/sandbox/notify"
)

// confine applies the Start request. It runs on the thread that starts the children.
func (s *server) confine(groups []int) error {
	if s.start.Contained {
		return errors.Join(withhold(), guard())
	}
	if s.start.Root == "" {
		// Adopt the orphans, so that even a daemon can be found and ended.
		return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	}
	if os.Getpid() != 1 {
		return errors.New("the supervisor is not in a namespace of its own")
	}
	if err := buildRoot(s.start); err != nil {
		return err
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("raising the loopback interface: %w", err)
	}
	if err := unix.Sethostname([]byte("sandbox")); err != nil {
		return fmt.Errorf("setting the host name: %w", err)
	}
	if err := s.join(groups); err != nil {
		return fmt.Errorf("joining a control group: %w", err)
	}
	if s.start.Memory > 0 {
		go s.watchMemory()
	}
	return guard()
}

// withhold keeps from the children the capabilities that a container's first process has only to watch them.
func withhold() error {
	header, sets := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(header, &sets[0]); err != nil || sets[0].Effective&(1<<unix.CAP_SYS_PTRACE) == 0 {
		return err
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0
	return errors.Join(unix.Capset(header, &sets[0]),
		unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_PTRACE, 0, 0, 0), unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SETPCAP, 0, 0, 0))
}

// guard keeps the children from gaining any power, over the supervisor or otherwise.
func guard() error {
	deafen()
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0) // not every kernel has key rings
	return errors.Join(
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), // no child may trace the supervisor or take its socket
	)
}

// join puts the children to come in the control groups, and leaves the rest of the supervisor outside: a child
// that exhausts a limit must not bring it down, or the agent's failure would read as a broken sandbox.
func (s *server) join(fds []int) error {
	for i, kind := range s.start.Groups {
		if kind == Directory {
			s.attr.UseCgroupFD, s.attr.CgroupFD = true, fds[i]
			continue
		}
		if _, err := unix.Write(fds[i], []byte("0")); err != nil {
			return err
		}
		unix.Close(fds[i])
	}
	return nil
}

// limited calls spawn under the limit on processes, and keeps some room above it for the supervisor's own threads.
func (s *server) limited(spawn func() error) error {
	var old unix.Rlimit
	if s.start.Processes == 0 || unix.Getrlimit(unix.RLIMIT_NPROC, &old) != nil {
		return spawn()
	}
	const room = 32
	hard := min(old.Max, uint64(s.start.Processes)+room)
	if err := unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: hard - min(hard/2, room), Max: hard}); err != nil {
		return err
	}
	return errors.Join(spawn(), unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: hard, Max: hard}))
}

// deafen removes Go's signal handlers. The first process of a namespace gets from within only the signals that it
// handles, so now `kill 1` does nothing; ignoring them instead would pass on to the children.
func deafen() {
	var byDefault [4]uint64 // a zeroed struct sigaction
	for signal := syscall.Signal(1); signal <= 64; signal++ {
		if signal != unix.SIGURG { // the runtime preempts with it
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
		}
	}
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

func (s *server) killAll() {
	if os.Getpid() == 1 {
		_ = unix.Kill(-1, unix.SIGKILL) // all of this namespace; it fails when there is nothing left
		return
	}
	if !s.children {
		return
	}
	// The children of each one killed are adopted, and die in the next round.
	for _, p := range processes() {
		if p.parent == os.Getpid() {
			_ = unix.Kill(p.pid, unix.SIGKILL)
		}
	}
}

// observe puts the thread that starts the children under a filter, which they inherit.
func (s *server) observe(m Message) {
	fd, err := notify.Install(m.Writes)
	if err != nil {
		s.answer(m.ID, err)
		return
	}
	s.send(Message{ID: m.ID}, fd)
	unix.Close(fd)
}
