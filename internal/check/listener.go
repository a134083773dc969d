package check

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ablate/ablate/internal/check/listener"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
)

// sightings are what the http checks have seen on the solution's port.
type sightings struct {
	tried     bool // an http check got as far as a result
	processes []listener.Process
	err       error // of a look that failed
}

const lookTimeout = 30 * time.Second

// watch notes who listens now, if any check asks. A look that fails spoils only that check.
func (g *grader) watch(ctx context.Context, s *solution) {
	asks, sum := false, false
	for _, c := range g.task.Checks {
		if c.Listener != nil {
			asks, sum = true, sum || c.Listener.IdenticalTo != ""
		}
	}
	if !asks {
		return
	}
	found, err := g.listeners(ctx, s, sum)
	if g.seen.processes = append(g.seen.processes, found...); err != nil {
		g.seen.err = fmt.Errorf("%w: the process on the port could not be sought: %w", errUnobserved, err)
	}
}

// listeners finds the processes on the solution's port, at any address.
func (g *grader) listeners(ctx context.Context, s *solution, sum bool) (found []listener.Process, _ error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	exit, err := s.env.Exec(ctx, sandbox.Cmd{
		Args: []string{s.env.Self(), listener.Command, fmt.Sprint("-port=", s.port), fmt.Sprint("-sum=", sum)}, Stdout: &stdout, Stderr: &stderr,
	})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("exit status %d, after %s", exit.Code, g.quote(strings.TrimSpace(stderr.String())))
	} else if err == nil {
		err = json.Unmarshal(stdout.Bytes(), &found)
	}
	return found, err
}

// elsewhere reports whether a solution that does not answer has its port open at another address.
func (g *grader) elsewhere(ctx context.Context, s *solution) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // it is only for a better message
	defer cancel()
	if found, _ := g.listeners(ctx, s, false); len(found) == 0 {
		return false
	}
	conn, err := s.dial(ctx) // since it may only have been late
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

func checkListener(_ context.Context, g *grader, c experiment.Check) (finding, error) {
	want, sum := c.Listener, ""
	if !g.seen.tried {
		return finding{}, fmt.Errorf("%w: no http check has started the solution", errUnobserved)
	}
	if want.IdenticalTo != "" {
		resolved, _ := tree.Resolve(g.Root, want.IdenticalTo, func(name string) (string, bool) { return g.Start[name].Target, g.Start[name].Kind == tree.Link })
		given, ok := g.Start[strings.TrimPrefix(resolved, g.Root+"/")]
		if !ok || given.Kind != tree.File {
			return finding{}, fmt.Errorf("%w: the agent was given no file %s", errUnobserved, want.IdenticalTo)
		}
		sum = fmt.Sprintf("%x", given.Sum)
	}
	args, err := regexp.Compile(want.Args)
	if err != nil {
		return finding{}, err
	}
	for _, p := range g.seen.processes {
		isNamed := func(pattern string) bool {
			named, _ := path.Match(pattern, path.Base(p.Program)) // a task's are valid
			return named
		}
		found := fmt.Sprintf("the port was held by %s, run as %s", g.quote(strings.TrimPrefix(p.Program, g.Root+"/")), g.quote(p.Args))
		switch {
		case p.Program == "":
			return wrong("the port was held by a process that hides what it is"), nil
		case len(want.Program) > 0 && !slices.ContainsFunc(want.Program, isNamed):
			return wrong("%s, and not by %s", found, strings.Join(want.Program, " or ")), nil
		case !args.MatchString(p.Args):
			return wrong("%s, which does not match `%s`", found, want.Args), nil
		case sum != "" && p.Sum != sum:
			return wrong("%s, which is not %s as the agent was given it", found, want.IdenticalTo), nil
		}
	}
	// A solution that crashes has not gone round its framework, so other checks of the outcome are left to say.
	joined := slices.ContainsFunc(g.task.Checks, func(o experiment.Check) bool { return !o.Decides() && o.Outcome == c.Outcome && o.Listener == nil })
	if len(g.seen.processes) == 0 && g.seen.err == nil && !joined {
		return wrong("nothing listened on the port"), nil
	}
	return finding{}, g.seen.err
}
