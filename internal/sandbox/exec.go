package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
)

func (e *local) Exec(ctx context.Context, cmd Cmd) (Exit, error) {
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	e.runs.Add(1)
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	quota := e.quota(cmd, kill)
	diskWasFull := e.scratch.WatchDisk(quota.notice)
	cmd.Dir, cmd.Env = filepath.Join(e.Path(Workspace), cmd.Dir), mergeEnv(e.environ(), cmd.Env)
	exit, err := e.exec(ctx, cmd)
	exit.DiskFull = diskWasFull()
	exit.OverDisk = quota.passed()
	return exit, err
}

func (l *link) exec(ctx context.Context, cmd Cmd) (Exit, error) { return l.start(ctx, cmd) }

// start gives the command some files after its three streams, and closes them.
func (l *link) start(ctx context.Context, cmd Cmd, more ...*os.File) (Exit, error) {
	s, err := connect(cmd)
	if err != nil {
		closeAll(more)
		return Exit{}, err
	}
	s.theirs = append(s.theirs, more...)
	killsBefore := l.oomKills()
	id, wait, err := l.ask(supervisor.Message{Op: supervisor.OpExec, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env, User: cmd.user}, s.theirs...)
	closeAll(s.theirs)
	var r reply
	if err == nil {
		stop := context.AfterFunc(ctx, func() { _ = l.send(supervisor.Message{ID: id, Op: supervisor.OpKill}) })
		r, err = wait()
		stop()
	}
	err = errors.Join(err, s.finish())
	killed := l.oomKills() > killsBefore
	if killed && l.starved() {
		err = errors.Join(err, errStarved)
	}
	return Exit{Code: r.Code, OutOfMemory: r.OOMKills > 0 || killed}, err
}

// errStarved keeps a neighbour's appetite from being taken for a command's own failure.
var errStarved = hint.With(errors.New("the machine ran out of memory, and killed a process of a sandbox that was within its limit"),
	"lower --jobs or limits.memory, until the one times the other fits in the machine")

// environ adds the home folder to the variables, and to the PATH the places in it where setup may install programs.
// A virtual environment comes first, as if it had been activated.
func (e *local) environ() []string {
	home := e.Path(Home)
	env := append(slices.Clone(e.env), "HOME="+home)
	for i, entry := range env {
		if strings.HasPrefix(entry, "PATH=") {
			env[i] = "PATH=" + home + "/.venv/bin:" + env[i][len("PATH="):] + ":" + home + "/.local/bin:" + home + "/go/bin:" + home + "/.cargo/bin"
		}
	}
	return env
}

// mergeEnv joins lists of variables. Of two with one name, the later stays.
func mergeEnv(lists ...[]string) []string {
	var env []string
	for _, entry := range slices.Concat(lists...) {
		name, _, _ := strings.Cut(entry, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), entry)
	}
	return env
}

// streams are the pipes to one command.
type streams struct {
	theirs  []*os.File // its standard input, output and error
	stdin   *os.File
	outputs []*os.File
	copied  chan error
}

func connect(cmd Cmd) (_ *streams, err error) {
	s := &streams{copied: make(chan error, 2)}
	defer func() {
		if err != nil {
			closeAll(s.theirs)
			_ = s.finish()
		}
	}()
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs, s.stdin = append(s.theirs, r), w
	go func() {
		if cmd.Stdin != nil {
			_, _ = io.Copy(w, cmd.Stdin) // a command need not read its input
		}
		w.Close()
	}()
	for i, dst := range []io.Writer{cmd.Stdout, cmd.Stderr} {
		if i == 1 && cmd.Stderr == cmd.Stdout {
			s.theirs = append(s.theirs, s.theirs[1]) // one pipe keeps the two in order
			break
		}
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		s.theirs, s.outputs = append(s.theirs, w), append(s.outputs, r)
		if dst == nil {
			dst = io.Discard
		}
		go s.pump(r, dst)
	}
	return s, nil
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// pump copies until the pipe ends or finish interrupts it. A child left in the background may hold the pipe open,
// so after an interruption it takes only what the pipe already holds, and discards whatever comes later.
func (s *streams) pump(pipe *os.File, dst io.Writer) {
	defer pipe.Close()
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	var failure error
	write := func(n int) {
		if n > 0 && failure == nil {
			_, failure = dst.Write(buffer[:n])
		}
	}
	var err error
	for err == nil {
		var n int
		n, err = pipe.Read(buffer[:])
		write(n)
	}
	if raw, rawErr := pipe.SyscallConn(); rawErr == nil && errors.Is(err, os.ErrDeadlineExceeded) {
		const largestPipe = 1 << 20
		_ = raw.Control(func(fd uintptr) {
			for total, n := 0, 1; n > 0 && total < largestPipe; total += n {
				n, _ = syscall.Read(int(fd), buffer[:]) // the pipe does not block: empty is an error
				write(n)
			}
		})
	}
	s.copied <- failure
	if pipe.SetReadDeadline(time.Time{}) == nil {
		_, _ = io.Copy(io.Discard, pipe)
	}
}

// finish waits for the output of a command that has ended.
func (s *streams) finish() error {
	s.stdin.Close()
	for _, pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Unix(1, 0)) // fails if the pipe has ended
	}
	var errs []error
	for range s.outputs {
		errs = append(errs, <-s.copied)
	}
	return errors.Join(errs...)
}
