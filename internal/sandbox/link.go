package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/sandbox/supervisor"
)

// A link is the parent's end of a supervisor.
type link struct {
	process *os.Process
	conn    *net.UnixConn
	gone    chan struct{} // closed when the supervisor's end is

	oomKills  func() int  // by the kernel, if a control group counts them
	starved   func() bool // whether those were for want of the machine's memory; asked only after one
	observers []func()    // each ends one

	sending sync.Mutex

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan reply
}

type reply struct {
	supervisor.Message
	fds []int
}

var errSupervisorGone = errors.New("the sandbox's supervisor died")

// unixConn takes over a socket.
func unixConn(socket *os.File) (*net.UnixConn, error) {
	defer socket.Close()
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func newLink(socket *os.File) (*link, error) {
	conn, err := unixConn(socket)
	return &link{conn: conn, gone: make(chan struct{}), waiting: map[int]chan reply{}, oomKills: func() int { return 0 }}, err
}

func startSupervisor(program string, attr *syscall.SysProcAttr) (*link, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	l, err := newLink(ours)
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, errors.Join(err, l.conn.Close())
	}
	defer null.Close()
	l.process, err = os.StartProcess(program, []string{supervisor.Name}, &os.ProcAttr{
		Dir: "/", Env: []string{"GOMAXPROCS=1"}, Files: []*os.File{null, null, null, theirs}, Sys: attr,
	})
	if err != nil {
		l.conn.Close()
		return nil, fmt.Errorf("starting a sandbox: %w", errors.Unwrap(err))
	}
	go l.receive()
	return l, nil
}

// plainly returns the way to start a supervisor that has no namespaces of its own.
func plainly(program string) func() (*link, error) {
	return func() (*link, error) { return startSupervisor(program, &syscall.SysProcAttr{Setsid: true}) }
}

func socketPair() (a, b *os.File, err error) {
	// The lock keeps a concurrent fork from inheriting the pair, and so from holding a dead parent's end open.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox"), nil
}

func (l *link) receive() {
	defer close(l.gone)
	for {
		m, fds, err := supervisor.Decode(func(data, rights []byte) (int, int, error) {
			n, rightsLen, _, _, err := l.conn.ReadMsgUnix(data, rights)
			return n, rightsLen, err
		})
		if err != nil {
			return
		}
		l.mu.Lock()
		if waiter, ok := l.waiting[m.ID]; ok {
			waiter <- reply{m, fds}
			delete(l.waiting, m.ID)
		}
		l.mu.Unlock()
	}
}

func (l *link) send(m supervisor.Message, files ...*os.File) error {
	var fds []int
	for _, f := range files {
		fds = append(fds, int(f.Fd()))
	}
	defer runtime.KeepAlive(files)
	frame, rights := supervisor.Encode(m, fds...)
	l.sending.Lock()
	defer l.sending.Unlock()
	n, _, err := l.conn.WriteMsgUnix(frame, rights, nil)
	if err == nil && n < len(frame) {
		_, err = l.conn.Write(frame[n:])
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errSupervisorGone, err)
	}
	return nil
}

// ask sends a request, and returns its ID and a function that waits for the reply.
func (l *link) ask(m supervisor.Message, files ...*os.File) (int, func() (reply, error), error) {
	waiter := make(chan reply, 1)
	l.mu.Lock()
	l.lastID++
	m.ID = l.lastID
	l.waiting[m.ID] = waiter
	l.mu.Unlock()
	return m.ID, func() (r reply, err error) {
		select {
		case r = <-waiter:
		case <-l.gone:
			return r, errSupervisorGone
		}
		if r.Err != "" {
			err = errors.New(r.Err)
		}
		return r, err
	}, l.send(m, files...)
}

// call makes a request that the supervisor answers promptly.
func (l *link) call(ctx context.Context, m supervisor.Message, files ...*os.File) (fds []int, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	_, wait, err := l.ask(m, files...)
	if err != nil {
		return nil, err
	}
	r, err := wait()
	return r.fds, err
}

func (l *link) sweep(ctx context.Context) error {
	_, err := l.call(ctx, supervisor.Message{Op: supervisor.OpSweep})
	return err
}

// close returns once the supervisor and all that it started are dead.
func (l *link) close() {
	_ = l.send(supervisor.Message{Op: supervisor.OpQuit}) // it may be dead already
	overdue := time.AfterFunc(10*time.Second, func() { _ = l.process.Kill() })
	defer overdue.Stop()
	_, _ = l.process.Wait()
	l.conn.Close()
	for _, end := range l.observers {
		end()
	}
}
