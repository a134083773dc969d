package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
)

// A solution is the agent's server, started.
type solution struct {
	env  sandbox.Env
	port int
	log  *capped.Buffer
	kill context.CancelFunc

	ended chan struct{} // closed when its start line has
	exit  sandbox.Exit
	err   error
}

func (g *grader) start(ctx context.Context, env sandbox.Env, line string, services Services) (*solution, error) {
	port, err := sandbox.Port(ctx, env, experiment.SolutionPort)
	if err == nil && g.task.Workdir != "" && g.task.Workdir != "." {
		err = env.CopyIn(ctx, sandbox.Workspace, tree.Of(tree.Entry{Path: g.task.Workdir, Kind: tree.Dir, Mode: 0o755})) // even if the agent removed it
	}
	if err != nil {
		return nil, err
	}
	s := &solution{env: env, port: port, log: capped.NewBuffer(maxOutput, maxOutput, g.Secrets), ended: make(chan struct{})}
	ctx, s.kill = context.WithCancel(ctx)
	// What it leaves in the background keeps the pipe open, and so stays in the log.
	held := `{ ( eval "$ABLATE_START" ) 2>&1; echo $? >"$HOME/.status"; } | cat; exit "$(cat "$HOME/.status")"`
	go func() {
		defer close(s.ended)
		s.exit, s.err = env.Exec(ctx, sandbox.Cmd{
			Args: sandbox.Shell(held), Dir: g.task.Workdir, Stdout: s.log, Stderr: s.log,
			Env: slices.Concat(g.Env, services.Env(), []string{fmt.Sprint("PORT=", port), "ABLATE_START=" + line, "ABLATE_WORKSPACE=" + env.Path(sandbox.Workspace)}),
		})
	}()
	return s, nil
}

func (s *solution) dial(ctx context.Context) (net.Conn, error) { return s.env.Dial(ctx, s.port) }

// daemonGrace is how long a server may take to listen after its start line has ended well, and let go of its output.
const daemonGrace = 10 * time.Second

// await returns why the solution does not listen, or "" once it does.
func (s *solution) await(ctx context.Context, wait time.Duration) string {
	began, ended := time.Now(), s.ended
	for deadline := began.Add(wait); time.Now().Before(deadline) && ctx.Err() == nil; {
		if conn, err := s.dial(ctx); err == nil {
			conn.Close()
			return ""
		}
		select {
		case <-ended:
			switch ended = nil; {
			case s.exit.OutOfMemory:
				return "the solution ran out of memory before it listened"
			case s.exit.OverDisk:
				return "the solution wrote more than limits.disk before it listened"
			case s.exit.Code != 0 || s.err != nil:
				return fmt.Sprintf("the solution ended with exit status %d before it listened", s.exit.Code)
			case time.Until(deadline) > daemonGrace:
				deadline = time.Now().Add(daemonGrace)
			}
		case <-time.After(min(5*time.Millisecond+time.Since(began)/20, 100*time.Millisecond)):
		}
	}
	if ended == nil {
		return "the solution ended, and left nothing that listens on 127.0.0.1 at $PORT"
	}
	return fmt.Sprintf("the solution did not listen on 127.0.0.1 at $PORT within %s", experiment.Duration(wait))
}

// stop ends all its processes. An error is the sandbox's.
func (s *solution) stop(ctx context.Context) error {
	s.kill()
	err := s.env.Sweep(context.WithoutCancel(ctx))
	switch <-s.ended; {
	case s.exit.DiskFull && !s.exit.OverDisk:
		return syscall.ENOSPC
	case errors.Is(s.err, context.Canceled):
		return err
	}
	return cmp.Or(s.err, err)
}
