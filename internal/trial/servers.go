package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mcp"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/service"
)

// farewell is how long a local server may take to save its state once its input has ended.
const farewell = 2 * time.Second

// A serverFault is the failure of an MCP server, which is neither the agent's nor the sandbox's.
type serverFault struct{ error }

func (f serverFault) Unwrap() error { return f.error }

// servers are an arm's MCP servers, for as long as one workspace lasts.
type servers struct {
	list []*server
	// broken ends when one of them dies, hangs or answers nonsense. Its cause is that server.
	broken context.Context
	fail   context.CancelCauseFunc
	asking atomic.Int64 // requests in flight
}

type server struct {
	evidence.Server
	front   *mcp.Server
	fault   error
	written bool        // it has had a call that may have changed it
	hidden  *secret.Set // its credentials

	// These are of a local one.
	*sidecar
	kill   context.CancelFunc
	exited chan struct{}
	exit   sandbox.Exit
	stderr *capped.Buffer
}

// Error makes a server the cause of its group's end.
func (s *server) Error() string { return s.Name }

// A witness is told what the servers do. Its log takes what the local ones print.
type witness struct {
	call func(s *server, c mcp.Call)
	log  io.Writer
}

// startServers starts an arm's servers, all at once, and waits for them.
func (h *Host) startServers(ctx context.Context, main sandbox.Env, arm *evidence.Arm, start Start, services *service.Set, w witness) (*servers, error) {
	all := &servers{}
	all.broken, all.fail = context.WithCancelCause(context.Background())
	errs := make([]error, len(arm.Servers))
	var starting sync.WaitGroup
	for i, written := range arm.Servers {
		s := &server{Server: written}
		all.list = append(all.list, s)
		starting.Go(func() {
			u, err := h.upstream(s)
			u.Root, u.OnCall = main.Path(sandbox.Workspace), func(c mcp.Call) {
				s.written = s.written || s.mayWrite(c)
				w.call(s, c)
			}
			u.OnFault = func(err error) {
				s.fault = err
				all.fail(s)
			}
			if err == nil && !s.Remote() {
				if s.sidecar, err = h.openSidecar(ctx, main, arm.Limits, s.Program, start.Servers[s.Name], nil); err == nil {
					s.stderr = capped.NewBuffer(0, 2<<10, h.Secrets)
					err = s.join(ctx, services)
				}
				if err == nil {
					s.launch(ctx, &u, w.log)
				}
			}
			if errs[i] = err; err != nil {
				return
			}
			if s.front, err = mcp.Connect(ctx, u); err != nil && ctx.Err() == nil {
				err = s.explain("did not start", err)
			}
			errs[i] = err
		})
	}
	starting.Wait()
	if err := cmp.Or(errs...); err != nil {
		all.close()
		return nil, err
	}
	return all, nil
}

// join gives a local server the services, if it asks for them. Its own variables go over theirs.
func (s *server) join(ctx context.Context, services *service.Set) error {
	if !s.Services {
		return nil
	}
	variables, err := services.Share(ctx, s.Env)
	s.cmd.Env = append(variables, s.cmd.Env...)
	return err
}

// upstream says how to reach a server, and what the agent must not learn from it.
func (h *Host) upstream(s *server) (mcp.Upstream, error) {
	x := expander{getenv: h.Getenv}
	u := mcp.Upstream{
		Name: s.Name, URL: x.text(s.URL), Transport: s.Type, Headers: map[string]string{},
		StartTimeout: time.Duration(s.StartTimeout), CallTimeout: time.Duration(s.CallTimeout),
	}
	for name, value := range s.Headers {
		u.Headers[name] = x.text(value)
	}
	inSandbox := func(name string) string { return cmp.Or(h.Getenv(name), "$") }
	line := string(s.URL) + " " + string(s.Command)
	for _, arg := range s.Args {
		line += " " + string(arg)
	}
	for _, values := range []map[string]experiment.Template{s.Headers, s.Program.Env} {
		for name, value := range values {
			line += "\n" + name + "=" + string(value)
		}
	}
	for _, name := range experiment.Variables(s.Templates()...) {
		line += "\n" + name + "=${" + name + "}"
	}
	line, _ = experiment.Template(line).Expand(inSandbox) // cannot fail, as each is set
	var hidden []secret.Secret
	for i, credential := range slices.Sorted(slices.Values(secret.Credentials(line))) {
		hidden = append(hidden, secret.Secret{Name: fmt.Sprint("CREDENTIAL_", i), Value: credential})
	}
	if s.hidden = secret.NewSet(hidden...); !s.hidden.Empty() {
		u.Redact = s.hidden.Text
	}
	return u, x.err
}

// launch starts a local server, and tells u the way to it.
func (s *server) launch(ctx context.Context, u *mcp.Upstream, log io.Writer) {
	var running context.Context
	running, s.kill = context.WithCancel(context.WithoutCancel(ctx))
	s.exited = make(chan struct{})
	cmd := s.cmd
	cmd.Stderr = io.MultiWriter(s.stderr, log)
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	if cmd.Stdin, cmd.Stdout = stdin, stdout; u.URL == "" {
		u.Pipe = pipes{replies, requests}
	} else {
		cmd.Stdout, u.Dial = cmd.Stderr, func(ctx context.Context, _, _ string) (net.Conn, error) {
			address, _ := url.Parse(u.URL) // Connect has
			port, _ := strconv.Atoi(cmp.Or(address.Port(), "80"))
			return s.Dial(ctx, port)
		}
	}
	go func() {
		s.exit, _ = s.Exec(running, cmd) // a sandbox that breaks is a server that dies
		close(s.exited)
		stdin.Close()
		stdout.Close()
	}()
}

// pipes are a stdio server's output and input.
type pipes struct {
	*io.PipeReader
	*io.PipeWriter
}

func (p pipes) Close() error { return errors.Join(p.PipeWriter.Close(), p.PipeReader.Close()) }

// explain words a server's fault, with what its sandbox saw of it.
func (s *server) explain(what string, cause error) error {
	err := fmt.Errorf("the MCP server %s %s: %w", s.Name, what, cause)
	if s.Remote() {
		return serverFault{err}
	}
	select {
	case <-s.exited:
		if err = fmt.Errorf("%w (exit status %d)", err, s.exit.Code); s.exit.OutOfMemory {
			err = fmt.Errorf("%w, out of memory", err)
		} else if s.exit.OverDisk {
			err = fmt.Errorf("%w, past limits.disk", err)
		}
		if words := lastWordsOf(s.stderr.Text()); words != "" {
			err = fmt.Errorf("%w: %s", err, words)
		}
	case <-time.After(100 * time.Millisecond):
		err = hint.With(err, "if it is only slow, raise its start_timeout or call_timeout")
	}
	if refused := s.hatch.refusals(); refused != "" {
		return serverFault{hint.With(err, "it was refused %s: add that to the server's allow, or install what it needs in its setup", refused)}
	}
	return serverFault{hint.With(err, "it runs in the workspace, in a sandbox of its own: give it variables with env, hosts with allow, and its code with files")}
}

// lastWordsOf picks the line that says why a program died. Runtimes print a stack or their version after it.
func lastWordsOf(stderr string) string {
	words := lastLine(stderr)
	for line := range strings.Lines(stderr) {
		if strings.Contains(line, "Error") && len(line) < 500 && line[0] != ' ' {
			words = strings.TrimSpace(line)
		}
	}
	return words
}

// outwait lets the calls in flight end, or show themselves to be hung. Without it, one that began late in a trial
// would count as the agent's slowness, and only in the arm that has the server.
func (all *servers) outwait(ctx context.Context) {
	for all.asking.Load() > 0 && ctx.Err() == nil && all.broken.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}

// settle finds out whether a call that the agent did not see the end of had hung. It returns any server's fault.
func (all *servers) settle(ctx context.Context) error {
	for _, s := range all.list {
		s.front.Settle(ctx)
	}
	return all.err()
}

// err returns the fault of the first server that had one.
func (all *servers) err() error {
	if s, ok := errors.AsType[*server](context.Cause(all.broken)); ok {
		return s.explain("failed", s.fault)
	}
	return nil
}

// mayWrite reports whether a call is of a tool that does not say that it only reads.
func (s *server) mayWrite(c mcp.Call) bool {
	return c.Method == "tools/call" && !slices.ContainsFunc(s.front.Info().Tools, func(t mcp.Tool) bool { return t.Name == c.Name && t.ReadOnly })
}

// warnings says what the stopped servers may have done to the comparison. reset is set if each trial begins with one.
func (all *servers) warnings(reset bool) (texts []string) {
	for _, s := range all.list {
		if len(s.hidden.Found()) > 0 {
			texts = append(texts, fmt.Sprintf("the MCP server %s repeated a credential of its own, and the agent got a marker in its place", s.Name))
		}
		if s.Remote() && s.written && !reset {
			texts = append(texts, fmt.Sprintf("the remote server %s had calls that are not marked read-only, and with no prepare per trial, later trials may have found what they stored", s.Name))
		}
	}
	return texts
}

func (all *servers) names() (names []string) {
	for _, s := range all.list {
		names = append(names, s.Name)
	}
	return names
}

func (all *servers) handlers() map[string]http.Handler {
	handlers := map[string]http.Handler{}
	for _, s := range all.list {
		handlers[s.Name] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				all.asking.Add(1)
				defer all.asking.Add(-1)
			}
			s.front.ServeHTTP(w, r)
		})
	}
	return handlers
}

// stop ends the sessions, and then every process of the local servers. Their sandboxes stay.
func (all *servers) stop(ctx context.Context, wait time.Duration) (err error) {
	for _, s := range all.list {
		if s.front != nil {
			s.front.Close()
		}
	}
	deadline, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for _, s := range all.list {
		if s.kill == nil {
			continue
		}
		select {
		case <-s.exited:
		case <-deadline.Done():
		}
		s.kill()
		<-s.exited
		s.kill, err = nil, errors.Join(err, s.Sweep(ctx))
	}
	return err
}

func (all *servers) close() {
	_ = all.stop(context.Background(), 0) // closing a sandbox ends what a sweep could not
	for _, s := range all.list {
		if s.sidecar != nil {
			s.close()
		}
	}
}
