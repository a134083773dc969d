package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/tree"
)

const control = 3

// Taking over during initialisation spares each sandbox the start-up of the packages that come later, and lets any
// program that opens sandboxes, a test included, be their supervisor.
func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		go Serve(control)
		select {}
	}
}

// Serve answers the requests on a socket, and then ends the process. Privileges and control groups belong to threads, so it
// needs a goroutine of its own, whose thread is not the main one and starts every child.
func Serve(socket int) {
	runtime.LockOSThread()
	s := &server{control: socket, running: map[int]int{}, spawned: make(chan struct{}, 1)}
	s.serve()
	syscall.Exit(0)
}

type server struct {
	control  int
	start    Start
	attr     syscall.SysProcAttr
	oomKills atomic.Int64

	sending sync.Mutex

	mu       sync.Mutex
	running  map[int]int // the ID of each exec in progress, by process
	groups   []int       // every process group that was started
	children bool        // whether there may be a child to wait for
	spawned  chan struct{}
}

func (s *server) serve() {
	syscall.CloseOnExec(s.control)
	go s.reap()
	for {
		m, fds, err := Decode(func(data, rights []byte) (int, int, error) {
			n, rightsLen, _, _, err := syscall.Recvmsg(s.control, data, rights, 0)
			return n, rightsLen, err
		})
		if err != nil {
			// On another thread, since this one's calls may be waiting for an observer that has gone.
			var cleaning sync.WaitGroup
			cleaning.Go(s.abandon)
			cleaning.Wait()
			return
		}
		switch m.Op {
		case OpStart:
			s.start, s.attr = *m.Start, syscall.SysProcAttr{Setsid: true}
			s.answer(m.ID, s.confine(fds))
		case OpExec:
			s.exec(m, fds)
		case OpKill:
			s.kill(m.ID)
		case OpSocket:
			s.socket(m.ID)
		case OpObserve:
			s.observe(m)
		case OpSweep:
			s.answer(m.ID, s.sweep())
		case OpQuit:
			_ = s.sweep() // nobody is left to tell
			return
		}
	}
}

func (s *server) send(m Message, fds ...int) {
	s.sending.Lock()
	defer s.sending.Unlock()
	for frame, rights := Encode(m, fds...); len(frame) > 0; {
		n, err := syscall.SendmsgN(s.control, frame, rights, nil, 0)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil {
			return // the parent is gone, as serve is about to find
		}
		frame, rights = frame[n:], nil
	}
}

func (s *server) answer(id int, err error) {
	m := Message{ID: id}
	if err != nil {
		m.Err = err.Error()
	}
	s.send(m)
}

func (s *server) socket(id int) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		s.answer(id, err)
		return
	}
	s.send(Message{ID: id}, fd)
	syscall.Close(fd)
}

func (s *server) exec(m Message, fds []int) {
	var files []uintptr
	for _, fd := range fds {
		files = append(files, uintptr(fd))
		defer syscall.Close(fd)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var pid int
	attr := s.attr
	if u := m.User; u != nil && u.ID+u.Group != 0 {
		attr.Credential = &syscall.Credential{Uid: u.ID, Gid: u.Group, Groups: u.Groups}
		for _, fd := range fds {
			_ = syscall.Fchown(fd, int(u.ID), int(u.Group)) // or it could not open /dev/stdout
		}
	}
	program, err := LookPath(m.Args[0], m.Env)
	if err == nil {
		err = s.limited(func() (err error) {
			pid, err = syscall.ForkExec(program, m.Args, &syscall.ProcAttr{Dir: m.Dir, Env: m.Env, Files: files, Sys: &attr})
			return err
		})
	}
	if err != nil {
		s.answer(m.ID, fmt.Errorf("starting %s in %s: %w", m.Args[0], m.Dir, err))
		return
	}
	if s.start.Contained {
		// When memory runs out, the kernel is to kill a command, and not this process.
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0) // it may have ended
	}
	s.running[pid], s.groups, s.children = m.ID, append(s.groups, pid), true
	select {
	case s.spawned <- struct{}{}:
	default:
	}
}

// LookPath finds a program on the PATH of some variables.
func LookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, entry := range env {
		dirs, ok := strings.CutPrefix(entry, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(dirs) {
			file := filepath.Join(dir, name)
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
				return file, nil
			}
		}
	}
	return "", errors.New("no such program on the PATH")
}

func (s *server) kill(id int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for pid, execID := range s.running {
		if execID == id {
			_ = syscall.Kill(-pid, syscall.SIGKILL) // it may have just ended
		}
	}
}

// reap collects every child, orphans included, and reports the end of those that were asked for.
func (s *server) reap() {
	for range s.spawned {
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			s.mu.Lock()
			id, asked := s.running[pid]
			delete(s.running, pid)
			if errors.Is(err, syscall.ECHILD) {
				s.children = len(s.spawned) > 0
				s.mu.Unlock()
				break
			}
			s.mu.Unlock()
			if asked {
				code := status.ExitStatus()
				if status.Signaled() {
					code = 128 + int(status.Signal())
				}
				s.send(Message{ID: id, Code: code, OOMKills: int(s.oomKills.Load())})
			}
		}
	}
}

// sweep kills until no child is left.
func (s *server) sweep() error {
	deadline := time.Now().Add(time.Minute)
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		s.mu.Lock()
		s.killAll()
		children := s.children
		s.groups = nil
		s.mu.Unlock()
		if !children {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.New("a process does not die")
		}
		time.Sleep(pause)
	}
}

// abandon cleans up after a parent that was killed. The folders themselves are left to the next start.
func (s *server) abandon() {
	_ = s.sweep()
	for _, m := range s.start.Writable {
		entries, _ := os.ReadDir(m.To)
		for _, entry := range entries {
			_ = tree.Remove(filepath.Join(m.To, entry.Name()))
		}
	}
}
