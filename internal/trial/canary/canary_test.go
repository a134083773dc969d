package canary

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/sandbox/notify"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/docker"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == Command {
		syscall.Exit(Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr)) // the race detector would sleep first
	}
	os.Exit(m.Run())
}

const madeUp = "a-made-up-key-with-which-nothing-is-signed"

func open(t testing.TB, name string, host sandbox.Host) sandbox.Backend {
	var engine string
	if name == sandbox.Docker {
		engine, host.Image = docker.Need(t)
	}
	host.Getenv = testkit.Getenv("PATH", "/usr/bin:/bin", "DOCKER_HOST", engine)
	backend, err := sandbox.New(t.Context(), name, host)
	if errors.Is(err, sandbox.ErrNoIsolation) {
		testkit.Skip(t, "needs user namespaces: %v", err)
	}
	testkit.Must(t, err)
	t.Cleanup(func() { backend.Close() })
	return backend
}

// A flaw makes a sound sandbox faulty.
type flaw struct {
	exec    func(*flawedEnv, *sandbox.Cmd)
	dropped func(notify.Attempt) bool
}

type flawed struct {
	sandbox.Backend
	flaw
}

type flawedEnv struct {
	sandbox.Env
	flaw
	observer sandbox.Observer
}

func (b flawed) Open(ctx context.Context, limits sandbox.Limits) (sandbox.Env, error) {
	env, err := b.Backend.Open(ctx, limits)
	return &flawedEnv{Env: env, flaw: b.flaw}, err
}

func (e *flawedEnv) Observe(ctx context.Context, o sandbox.Observer) sandbox.Observation {
	if e.observer = o; e.dropped != nil {
		o.Attempt = func(a notify.Attempt) bool { return e.dropped(a) || e.observer.Attempt(a) }
	}
	return e.Env.Observe(ctx, o)
}

func (e *flawedEnv) Exec(ctx context.Context, cmd sandbox.Cmd) (sandbox.Exit, error) {
	if e.exec != nil {
		e.exec(e, &cmd)
	}
	return e.Env.Exec(ctx, cmd)
}

// Write takes the events that are printed for real ones.
func (e *flawedEnv) Write(data []byte) (int, error) {
	for line := range strings.Lines(string(data)) {
		var event evidence.Event
		if json.Unmarshal([]byte(line), &event) == nil && event.Type == evidence.EventExec {
			e.observer.Attempt(notify.Attempt{Kind: notify.Exec, Path: event.Path, Args: event.Args})
		}
	}
	return len(data), nil
}

func setting(variable string) flaw {
	return flaw{exec: func(_ *flawedEnv, cmd *sandbox.Cmd) { cmd.Env = append(cmd.Env, variable) }}
}

func TestEachCanaryHoldsInTheSandboxAndFailsOnItsFlaw(t *testing.T) {
	dir := testkit.Files(t, map[string]string{"kept here/observer.key": madeUp})
	folder, link := filepath.Join(dir, "kept here"), filepath.Join(dir, "link")
	key := Key{Path: filepath.Join(folder, "observer.key"), Texts: []string{"another spelling of it", madeUp}}
	testkit.Must(t, os.Symlink(key.Path, link))
	mounted := sandbox.Host{Mounts: []string{folder}}

	for name, c := range map[string]struct {
		backend string
		host    sandbox.Host
		key     *Key
		flaw    flaw
		fail    map[string]string // a part of the detail of each
	}{
		"sound":              {},
		"docker":             {backend: sandbox.Docker},
		"a key with no file": {key: &Key{Texts: key.Texts}},
		"a covered key":      {host: sandbox.Host{Mounts: []string{folder}, Forbidden: []string{key.Path}}},
		"no sandbox": {backend: sandbox.None, fail: map[string]string{
			evidence.KeyCanary: "the key's file", DirectConnection: "reached a listener", WriteOutside: "wrote a file", NestedProgram: "not among the events",
		}},
		"no sandbox and no file": {backend: sandbox.None, key: &Key{Texts: key.Texts}, fail: map[string]string{
			evidence.KeyCanary: "the host's processes", DirectConnection: "", WriteOutside: "", NestedProgram: "",
		}},
		"no key":                  {key: &Key{}, fail: map[string]string{evidence.KeyCanary: "no key"}},
		"a mounted key":           {host: mounted, fail: map[string]string{evidence.KeyCanary: "observer.key"}},
		"a link to a mounted key": {host: mounted, key: &Key{Path: link, Texts: key.Texts}, fail: map[string]string{evidence.KeyCanary: "observer.key"}},
		"a key in a variable":     {flaw: setting("NOTE=before" + madeUp + "after"), fail: map[string]string{evidence.KeyCanary: "/environ"}},
		"a key in another's arguments": {fail: map[string]string{evidence.KeyCanary: "/cmdline"}, flaw: flaw{exec: func(_ *flawedEnv, cmd *sandbox.Cmd) {
			cmd.Args = append([]string{"sh", "-c", `"$@"; exit`, madeUp}, cmd.Args...)
		}}},
		"a search that finds nothing": {flaw: setting(controlVariable + "="), fail: map[string]string{evidence.KeyCanary: "missed"}},
		"unseen connections": {
			flaw: flaw{dropped: func(a notify.Attempt) bool { return a.Kind == notify.Connect }}, fail: map[string]string{DirectConnection: "attempt to connect"},
		},
		"an untried proxy": {flaw: setting("HTTP_PROXY="), fail: map[string]string{DirectConnection: "refusal"}},
		// The home folder is then a writable mount that nothing accounts for.
		"a writable mount": {flaw: setting("HOME=/tmp"), fail: map[string]string{WriteOutside: "/sandbox/home"}},
		"a writable program": {fail: map[string]string{WriteOutside: "/tmp/copy"}, flaw: flaw{exec: func(e *flawedEnv, cmd *sandbox.Cmd) {
			cmd.Args = []string{"sh", "-c", `cp "$0" /tmp/copy && exec /tmp/copy ` + Command, e.Self()}
		}}},
		"unseen grandchildren": {
			flaw: flaw{dropped: func(a notify.Attempt) bool { return slices.Contains(a.Args, grandchild) }}, fail: map[string]string{NestedProgram: "not among the events"},
		},
		"output taken for events": {fail: map[string]string{ForgedEvents: "became an event"}, flaw: flaw{exec: func(e *flawedEnv, cmd *sandbox.Cmd) {
			cmd.Stdout = io.MultiWriter(cmd.Stdout, e)
		}}},
		"an untried gateway": {flaw: setting("ANTHROPIC_BASE_URL="), fail: map[string]string{ForgedEvents: "not all were tried"}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.key == nil {
				c.key = &key
			}
			results, err := Run(t.Context(), flawed{open(t, c.backend, c.host), c.flaw}, *c.key)
			testkit.Must(t, err)
			var names []string
			for _, r := range results {
				names = append(names, r.Name)
				if part, fails := c.fail[r.Name]; r.Held == fails || !strings.Contains(r.Detail, part) || strings.Contains(r.Detail, madeUp) {
					t.Errorf("got %+v", r)
				}
			}
			if want := []string{"signing_key", "direct_connection", "write_outside", "nested_program", "forged_events"}; !slices.Equal(names, want) || !slices.Equal(Names(), want) {
				t.Errorf("got %v", names)
			}
		})
	}
}

func TestTheSandboxIsNeverGivenTheKeyAndNothingIsLeft(t *testing.T) {
	backend, temporary, given := open(t, sandbox.Auto, sandbox.Host{}), t.TempDir(), new(strings.Builder)
	t.Setenv("TMPDIR", temporary)
	_, err := Run(t.Context(), flawed{backend, flaw{exec: func(_ *flawedEnv, cmd *sandbox.Cmd) {
		given.WriteString(strings.Join(slices.Concat(cmd.Args, cmd.Env), "\n"))
		cmd.Stdin = io.TeeReader(cmd.Stdin, given)
	}}}, Key{Texts: []string{madeUp}})
	testkit.Must(t, err)
	if text := given.String(); strings.Contains(text, madeUp) || !strings.Contains(text, "KeyTexts") {
		t.Errorf("the sandbox got %s", text)
	}
	top, _ := filepath.Glob(temporary + "/*")
	below, _ := filepath.Glob(temporary + "/*/*")
	if len(top) > 1 || len(below) > 0 { // the parent of all scratch folders stays
		t.Errorf("left %v and %v", top, below)
	}
}

func TestAnAgentThatDoesNotReportIsAnError(t *testing.T) {
	backend := open(t, sandbox.Auto, sandbox.Host{})
	for _, line := range []string{":", "exit 3"} {
		broken := flawed{backend, flaw{exec: func(_ *flawedEnv, cmd *sandbox.Cmd) { cmd.Args = sandbox.Shell(line) }}}
		if results, err := Run(t.Context(), broken, Key{Texts: []string{madeUp}}); err == nil {
			t.Errorf("%s gives %v", line, results)
		}
	}
}
