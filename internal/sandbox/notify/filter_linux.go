package notify

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call says where a system call has its arguments.
type call struct {
	kind    Kind
	paths   []pathAt
	follows bool // a link at the end of its path, as every open does
	makes   bool // it does nothing to a path that is there
	removes bool // and to one that is not
	flags   int  // the argument that says whether an open is for writing; 0 if the call always counts
}

// A pathAt is the argument that holds a path, and the one with the folder that it is relative to, or cwd.
type pathAt struct{ dir, name int }

const cwd = -1

const writing = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

func calls() map[uint32]call {
	all := map[uint32]call{
		unix.SYS_EXECVE:    {kind: Exec, paths: []pathAt{{cwd, 0}}},
		unix.SYS_EXECVEAT:  {kind: Exec, paths: []pathAt{{0, 1}}},
		unix.SYS_CONNECT:   {kind: Connect},
		unix.SYS_OPENAT:    {kind: Write, paths: []pathAt{{0, 1}}, flags: 2},
		unix.SYS_OPENAT2:   {kind: Write, follows: true, paths: []pathAt{{0, 1}}},
		unix.SYS_RENAMEAT2: {kind: Write, paths: []pathAt{{0, 1}, {2, 3}}},
		unix.SYS_UNLINKAT:  {kind: Write, removes: true, paths: []pathAt{{0, 1}}},
		unix.SYS_MKDIRAT:   {kind: Write, makes: true, paths: []pathAt{{0, 1}}},
		unix.SYS_LINKAT:    {kind: Write, paths: []pathAt{{0, 1}, {2, 3}}}, // the new name can write the old
		unix.SYS_SYMLINKAT: {kind: Write, paths: []pathAt{{1, 2}}},
		unix.SYS_TRUNCATE:  {kind: Write, follows: true, paths: []pathAt{{cwd, 0}}},
	}
	maps.Copy(all, olderCalls())
	return all
}

// Install makes the calling thread, and all that it starts, wait at each exec and connect, and with writes at each
// change to a path. It returns the descriptor on which to Listen.
func Install(writes bool) (int, error) {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return 0, errors.ErrUnsupported
	}
	const (
		load, equals, hasBits, give = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET, unix.BPF_RET
		numberAt, archAt, argsAt    = 0, 4, 16
		x32                         = 0x40000000
	)
	type step = unix.SockFilter
	allow, tell := step{Code: give, K: unix.SECCOMP_RET_ALLOW}, step{Code: give, K: unix.SECCOMP_RET_USER_NOTIF}
	// By io_uring, or as another architecture, a program could do all this unseen.
	absent := step{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	program := []step{
		{Code: load, K: archAt}, {Code: equals, K: arch, Jt: 1}, absent,
		{Code: load, K: numberAt}, {Code: hasBits, K: x32, Jf: 1}, absent,
		{Code: equals, K: unix.SYS_IO_URING_SETUP, Jf: 1}, absent,
	}
	all := calls()
	for _, number := range slices.Sorted(maps.Keys(all)) {
		switch c := all[number]; {
		case c.kind == Write && !writes:
		case c.flags > 0:
			program = append(program, step{Code: equals, K: number, Jf: 4}, step{Code: load, K: uint32(argsAt + 8*c.flags)}, step{Code: hasBits, K: writing, Jf: 1}, tell, allow)
		default:
			program = append(program, step{Code: equals, K: number, Jf: 1}, tell)
		}
	}
	program = append(program, allow)
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	var errno unix.Errno
	// The flag that keeps a signal from repeating a call came with Linux 5.19.
	for _, more := range []uintptr{unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0} {
		var fd uintptr
		flags := unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW | more
		if fd, _, errno = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter))); errno == 0 {
			return int(fd), nil
		}
	}
	return 0, errno
}
