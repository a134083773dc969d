package notify

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	page = 4096
	// These are past the kernel's own limits, so a call that exceeds them fails anyway.
	longestString, mostArgBytes = 128 << 10, 8 << 20
)

// A reader takes a call's arguments from the memory of its process.
type reader struct {
	calls  map[uint32]call
	wanted func(path string) bool // of writes
	*lineage
}

func (r *reader) read(n *notification) (attempts []Attempt, err error) {
	c, m := r.calls[n.number], &memory{pid: int(n.thread), pages: map[uint64][]byte{}}
	defer m.close()
	a := Attempt{Kind: c.kind}
	switch {
	case c.kind == Connect:
		if a.IP, a.Port = m.address(n.args[1]); a.IP != nil {
			attempts = []Attempt{a}
		}
	case n.number == unix.SYS_OPENAT2 && m.word(n.args[2])&writing == 0:
	default:
		for _, at := range c.paths {
			if a.Path = m.path(at, n); c.kind == Write {
				a.Path = m.resolve(a.Path, c.flags > 0 || c.follows)
			}
			if c.kind != Write || r.wanted(a.Path) && (!c.makes || !m.exists(a.Path, 0)) {
				a.Missing = c.removes && !m.exists(a.Path, unix.O_NOFOLLOW)
				attempts = append(attempts, a)
			}
		}
	}
	if c.kind == Exec {
		attempts[0].Args, attempts[0].Dir = m.list(n.args[c.paths[0].name+1]), m.link("cwd")
		if output, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/1", m.pid)); path.IsAbs(output) {
			attempts[0].Output = output
		}
		attempts[0].Missing = !m.exists(a.Path, 0)
	}
	if errors.Is(m.err, unix.EFAULT) || errors.Is(m.err, unix.E2BIG) || errors.Is(m.err, unix.ENOENT) {
		return nil, nil // a bad pointer or descriptor, on which the call is about to fail too
	}
	for i := range attempts {
		err = errors.Join(err, r.place(m.pid, &attempts[i]))
	}
	return attempts, errors.Join(m.err, err)
}

// A memory is that of a process which is waiting. It keeps its first error.
type memory struct {
	pid   int
	root  int // a descriptor, once it is needed
	pages map[uint64][]byte
	err   error
}

// from returns the bytes from an address to the end of its page.
func (m *memory) from(address uint64) []byte {
	start := address &^ (page - 1)
	if m.err != nil {
		return nil
	}
	if m.pages[start] == nil {
		data := make([]byte, page)
		local := []unix.Iovec{{Base: &data[0]}}
		local[0].SetLen(page)
		if _, m.err = unix.ProcessVMReadv(m.pid, local, []unix.RemoteIovec{{Base: uintptr(start), Len: page}}, 0); errors.Is(m.err, unix.EPERM) {
			m.err = m.readFile(data, start)
		}
		if m.err != nil {
			return nil
		}
		m.pages[start] = data
	}
	return m.pages[start][address-start:]
}

// readFile takes the slower way, which an older Docker engine's filter leaves open.
func (m *memory) readFile(data []byte, address uint64) error {
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/mem", m.pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = unix.Pread(fd, data, int64(address))
	return err
}

func (m *memory) bytes(address uint64, n int) []byte {
	data := make([]byte, n)
	for got := 0; got < n && m.err == nil; {
		got += copy(data[got:], m.from(address+uint64(got)))
	}
	return data
}

func (m *memory) word(address uint64) uint64 { return binary.NativeEndian.Uint64(m.bytes(address, 8)) }

func (m *memory) text(address uint64) string {
	var text []byte
	for m.err == nil {
		part, _, ended := bytes.Cut(m.from(address+uint64(len(text))), []byte{0})
		if text = append(text, part...); ended {
			break
		}
		if len(text) > longestString {
			m.err = unix.E2BIG
		}
	}
	return string(text)
}

func (m *memory) list(address uint64) (texts []string) {
	for size := 0; address != 0 && m.word(address) != 0 && m.err == nil; address += 8 {
		texts = append(texts, m.text(m.word(address)))
		if size += len(texts[len(texts)-1]) + 9; size > mostArgBytes {
			m.err = unix.E2BIG
		}
	}
	return texts
}

// address returns an Internet address, or none for a socket of another family.
func (m *memory) address(at uint64) (ip []byte, port uint16) {
	switch binary.NativeEndian.Uint16(m.bytes(at, 2)) {
	case unix.AF_INET:
		ip = m.bytes(at+4, 4)
	case unix.AF_INET6:
		ip = m.bytes(at+8, 16)
	default:
		return nil, 0
	}
	return ip, binary.BigEndian.Uint16(m.bytes(at+2, 2))
}

func (m *memory) link(name string) (target string) {
	if m.err == nil {
		target, m.err = os.Readlink(fmt.Sprintf("/proc/%d/%s", m.pid, name))
	}
	return target
}

func (m *memory) path(at pathAt, n *notification) string {
	name := m.text(n.args[at.name])
	// Some programs reach a folder through its descriptor.
	for _, own := range []string{"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"} {
		if rest, ok := strings.CutPrefix(name, own); ok {
			fd, below, _ := strings.Cut(rest, "/")
			if target := m.link("fd/" + fd); path.IsAbs(target) {
				return path.Join(target, below)
			}
		}
	}
	switch {
	case path.IsAbs(name):
		return path.Clean(name)
	case at.dir == cwd || int32(n.args[at.dir]) == unix.AT_FDCWD:
		return path.Join(m.link("cwd"), name)
	}
	return path.Join(m.link(fmt.Sprint("fd/", int32(n.args[at.dir]))), name)
}

// open finds a path as the process would, following links within its own root.
func (m *memory) open(name string, flags uint64) (int, error) {
	if m.root == 0 {
		root, err := unix.Open(fmt.Sprintf("/proc/%d/root", m.pid), unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, errors.ErrUnsupported
		}
		m.root = root
	}
	if strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/memfd:") {
		return 0, errors.ErrUnsupported // what /proc/self means depends on who asks
	}
	return unix.Openat2(m.root, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | flags, Resolve: unix.RESOLVE_IN_ROOT})
}

func (m *memory) close() {
	if m.root != 0 {
		unix.Close(m.root)
	}
}

// exists reports whether the process may find a file at a path.
func (m *memory) exists(name string, flags uint64) bool {
	fd, err := m.open(name, flags)
	if err == nil {
		unix.Close(fd)
	}
	return !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR)
}

// resolve returns a path without the links among its folders, and with last, without one at its end.
func (m *memory) resolve(name string, last bool) string {
	dir, base := path.Split(name)
	if last {
		dir, base = name, ""
	}
	fd, err := m.open(dir, 0)
	if err != nil && last {
		return m.resolve(name, false)
	} else if err != nil {
		return name
	}
	defer unix.Close(fd)
	if target, err := os.Readlink(fmt.Sprint("/proc/self/fd/", fd)); err == nil && path.IsAbs(target) {
		return path.Join(target, base)
	}
	return name
}
