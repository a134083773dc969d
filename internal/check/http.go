package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/check/httpcheck"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
)

// Steps reads the file of an http check from among the hidden files.
func Steps(c *experiment.HTTPCheck, hidden tree.Source) (*httpcheck.File, error) {
	return httpcheck.Load(c.Steps(), func(name string) ([]byte, error) {
		for e, err := range hidden {
			if err != nil {
				return nil, err
			}
			if e.Path == name && e.Kind == tree.File {
				var text strings.Builder
				err := e.WriteTo(&text)
				return []byte(text.String()), err
			}
		}
		return nil, fmt.Errorf("%s/%s: %w", experiment.HiddenDir, name, fs.ErrNotExist)
	})
}

// checkHTTP starts the solution in a sandbox of its own, which has no hidden file, and sends the requests from outside.
func checkHTTP(ctx context.Context, g *grader, c experiment.Check) (finding, error) {
	if g.Result == nil {
		return finding{}, errNoResult
	}
	steps, err := Steps(c.HTTP, g.Hidden)
	if err != nil {
		return finding{}, err
	}
	env, unfit, err := g.openResult(ctx)
	if err != nil {
		return finding{}, err
	}
	defer env.Close()
	if unfit.wrong != "" {
		g.seen.tried = true
		return unanswered(steps, unfit), nil
	}
	services, err := g.Serve(ctx, env)
	if err != nil {
		return finding{}, err
	}
	defer services.Close()
	s, err := g.start(ctx, env, cmp.Or(c.HTTP.Start, "sh start.sh"), services)
	if err != nil {
		return finding{}, err
	}
	var f finding
	if f.wrong = s.await(ctx, time.Duration(cmp.Or(c.HTTP.Wait, g.task.Wait, experiment.DefaultStartTimeout))); f.wrong != "" {
		f = unanswered(steps, f)
	} else {
		g.watch(ctx, s)
		limited, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(c.Timeout, experiment.DefaultCheckTimeout)))
		defer cancel()
		f.assertions, err = steps.Run(limited, httpcheck.Target{
			Dial: s.dial, Host: fmt.Sprint("127.0.0.1:", s.port), Databases: services.Databases(), Stubs: services.Stubs(),
		})
		f.wrong = failures(f.assertions)
		g.watch(ctx, s)
	}
	if err = errors.Join(err, s.stop(ctx)); f.wrong != "" {
		f.output, err = s.log.Text(), cmp.Or(services.Err(), err)
	}
	g.seen.tried = g.seen.tried || err == nil
	return f, err
}

// unanswered fails every assertion, for the one reason.
func unanswered(steps *httpcheck.File, f finding) finding {
	for _, name := range steps.Names() {
		f.assertions = append(f.assertions, evidence.Assertion{Name: name})
	}
	return f
}

// failures sums up those of some assertions, or returns "".
func failures(all []evidence.Assertion) string {
	failed := slices.DeleteFunc(slices.Clone(all), func(a evidence.Assertion) bool { return a.Passed })
	if len(failed) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d assertions failed, the first %q: expected %s; got %s", len(failed), len(all), failed[0].Name, failed[0].Expected, failed[0].Actual)
}

// tallies counts the assertions of all the http checks that decide, and of each that has a name.
func tallies(task *evidence.Task, results []evidence.CheckResult) map[string]float64 {
	metrics := map[string]float64{}
	count := func(passedName, totalName string, r evidence.CheckResult) {
		passed, of := share(r)
		metrics[passedName] += float64(passed)
		metrics[totalName] += float64(of)
	}
	for i, r := range results {
		if r.Assertions == nil {
			continue
		}
		if r.Outcome == "" {
			count(experiment.MetricAssertionsPassed, experiment.MetricAssertionsTotal, r)
		}
		if name := task.Checks[i].Name; experiment.IsVariableName(name) && name != "assertions" {
			count(name+"_passed", name+"_total", r)
		}
	}
	return metrics
}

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
	case s.exit.DiskFull:
		return syscall.ENOSPC
	case errors.Is(s.err, context.Canceled):
		return err
	}
	return cmp.Or(s.err, err)
}
