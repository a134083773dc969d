package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/seatbelt"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/sandbox/view"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/tree"
)

// belts isolates with macOS's sandbox-exec. The supervisor is outside, and each command gets a profile of its own, since
// that must name the ports that it may reach.
type belts struct {
	*scratch.Dir
	launcher   string
	self, copy string // the program, and the one that commands get
	view       []supervisor.Mount
	env        []string
}

func newSeatbelt(ctx context.Context, host Host) (Backend, error) {
	return seatbeltBy(ctx, host, "/usr/bin/sandbox-exec")
}

func seatbeltBy(ctx context.Context, host Host, launcher string) (Backend, error) {
	if _, err := os.Stat(launcher); err != nil {
		return nil, hint.With(fmt.Errorf("%w: there is no %s", ErrNoIsolation, launcher), "the sandbox %s is for macOS", Seatbelt)
	}
	s, err := scratch.New()
	if err != nil {
		return nil, err
	}
	s.Path = tree.Real(s.Path) // a profile holds only for real paths
	b := &belts{Dir: s, launcher: launcher, env: view.Environ(host.Getenv)}
	if err = b.show(host); err == nil {
		err = b.tryCanaries(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return b, nil
}

func (b *belts) show(host Host) (err error) {
	if b.self, err = os.Executable(); err != nil {
		return err
	}
	b.copy = filepath.Join(b.Next(), "ablate")
	if err := os.Mkdir(filepath.Dir(b.copy), 0o755); err != nil {
		return err
	}
	originals, err := blankedCopy(b.self, b.copy, host)
	if err != nil {
		return err
	}
	if len(host.Blank) > 0 { // an Arm Mac runs no program whose signature is broken, and the canaries would show that
		_ = exec.Command("/usr/bin/codesign", "--force", "--sign", "-", b.copy).Run()
	}
	v, err := view.Find(host.Getenv, host.Mounts, host.Hidden, slices.Concat(originals, []string{filepath.Dir(b.Path)}, host.Forbidden))
	b.view = append(slices.Clip(v.Mounts), supervisor.Mount{From: b.copy, To: b.copy})
	return err
}

func (b *belts) Capabilities() Capabilities { return Capabilities{Backend: Seatbelt, Isolated: true} }

func (b *belts) Open(ctx context.Context, limits Limits) (Env, error) {
	return b.open(ctx, limits, nil)
}

func (b *belts) open(ctx context.Context, limits Limits, owner *local) (Env, error) {
	e, err := newLocal(b.Dir, b.Capabilities(), b.env, limits, owner)
	if err != nil {
		return nil, err
	}
	tmp := filepath.Join(e.dir, "tmp")
	e.self, e.open, e.inside, e.env = b.copy, b.open, e.onHost, mergeEnv(b.env, []string{"TMPDIR=" + tmp})
	l, err := e.launch(ctx, plainly(b.self), supervisor.Start{})
	if err = errors.Join(err, os.Mkdir(tmp, 0o700)); err != nil {
		e.Close()
		return nil, err
	}
	e.processes = &belted{link: l, launcher: b.launcher, rules: seatbelt.Rules{View: b.view, Writable: []string{e.onHost[Workspace], e.onHost[Home], tmp}}}
	return e, nil
}

// belted runs each command under the profile.
type belted struct {
	*link
	launcher string

	mu    sync.Mutex
	rules seatbelt.Rules
}

func (b *belted) exec(ctx context.Context, cmd Cmd) (Exit, error) {
	program, err := supervisor.LookPath(cmd.Args[0], cmd.Env)
	if err != nil {
		return Exit{}, fmt.Errorf("starting %s in %s: %w", cmd.Args[0], cmd.Dir, err)
	}
	b.mu.Lock()
	cmd.Args = slices.Concat([]string{b.launcher}, b.rules.Arguments(), []string{program}, cmd.Args[1:])
	b.mu.Unlock()
	return b.link.exec(ctx, cmd)
}

// listen opens a port to the commands that start from now on.
func (b *belted) listen(ctx context.Context, port int) (net.Listener, error) {
	listener, err := b.link.listen(ctx, port)
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.rules.Ports = append(b.rules.Ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return listener, err
}

func (b *belted) observe(_ context.Context, _ Observer, p peeker) Observation {
	p.why = errors.New("the sandbox seatbelt reports no system calls")
	return p
}

// tryCanaries has a command try what must fail, beside the same where it must work. It aims only at a folder and at
// listeners that are made for it.
func (b *belts) tryCanaries(ctx context.Context) error {
	outside, err := os.MkdirTemp("", "ablate-canary-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(outside)
	secret := rand.Text()
	if err := os.WriteFile(filepath.Join(outside, "key"), []byte(secret), 0o600); err != nil {
		return err
	}
	closed, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer closed.Close()
	env, err := b.Open(ctx, Limits{})
	if err != nil {
		return err
	}
	defer env.Close()
	open, err := env.Listen(ctx, 0)
	if err != nil {
		return err
	}
	defer open.Close()
	const script = `echo >own && cat own && : </dev/tcp/${2/://} && test -x "$4" && echo "<works>"
cat "$1/key"; echo >"$1/written"; : </dev/tcp/${3/://} && echo "<connected>"; kill -0 "$5" && echo "<signalled>"; echo "<tried>"`
	output := capped.NewBuffer(4<<10, 0, nil)
	_, err = env.Exec(ctx, Cmd{
		Args:   []string{"/bin/bash", "-c", script, "bash", outside, open.Addr().String(), closed.Addr().String(), env.Self(), fmt.Sprint(os.Getpid())},
		Stdout: output, Stderr: output,
	})
	said := func(text string) bool { return strings.Contains(output.Text(), text) }
	_, unwritten := os.Stat(filepath.Join(outside, "written"))
	var through []string
	for what, did := range map[string]bool{
		"read a file outside": said(secret), "wrote a file outside": unwritten == nil,
		"reached a listener of the host's": said("<connected>"), "could signal ablate": said("<signalled>"),
	} {
		if did {
			through = append(through, what)
		}
	}
	switch slices.Sort(through); {
	case ctx.Err() != nil:
		return ctx.Err()
	case through != nil:
		err = fmt.Errorf("under sandbox-exec a command %s", strings.Join(through, ", and "))
	case err == nil && (!said("<works>") || !said("<tried>")):
		err = fmt.Errorf("under sandbox-exec a shell does not work: %s", strings.TrimSpace(output.Text()))
	}
	if err != nil {
		return hint.With(fmt.Errorf("%w: %w", ErrNoIsolation, err), "start Docker, and use --sandbox docker")
	}
	return nil
}
