package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/testkit/docker"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func backend(t *testing.T, name string, host Host) Backend {
	t.Helper()
	if host.Getenv == nil {
		host.Getenv = testkit.Getenv("PATH", "/usr/bin:/bin")
	}
	if getenv := host.Getenv; name == Docker {
		var engine string
		engine, host.Image = docker.Need(t)
		host.Getenv = func(name string) string { return cmp.Or(map[string]string{"DOCKER_HOST": engine}[name], getenv(name)) }
	}
	b, err := New(t.Context(), name, host)
	if errors.Is(err, ErrNoIsolation) {
		testkit.Skip(t, "needs user namespaces: %v", err)
	}
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, b.Close()) })
	return b
}

func open(t *testing.T, b Backend, limits Limits) Env {
	t.Helper()
	env, err := b.Open(t.Context(), limits)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, env.Close()) })
	return env
}

func shell(t *testing.T, env Env, line string) (string, Exit) {
	t.Helper()
	var out bytes.Buffer
	exit, err := env.Exec(t.Context(), Cmd{Args: Shell(line), Stdout: &out, Stderr: &out})
	testkit.Must(t, err)
	return strings.TrimSpace(out.String()), exit
}

func expect(t *testing.T, env Env, line, want string) {
	t.Helper()
	if got, _ := shell(t, env, line); got != want {
		t.Errorf("%s\n got %q\nwant %q", line, got, want)
	}
}

func eachBackend(t *testing.T, test func(*testing.T, Backend)) {
	for _, name := range []string{Namespace, Docker, None} {
		t.Run(name, func(t *testing.T) { test(t, backend(t, name, Host{})) })
	}
}

func eachIsolating(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range []string{Namespace, Docker} {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

func TestCommandsShareOneEnvironmentAndNoOther(t *testing.T) {
	t.Setenv("HOST_ONLY", "value")
	eachBackend(t, func(t *testing.T, b Backend) {
		env, other := open(t, b, Limits{}), open(t, b, Limits{})
		testkit.Must(t, env.CopyIn(t.Context(), Workspace, tree.Of(tree.Text("dir/in", "copied"))))
		expect(t, env, `cat dir/in >out; ls -A ~; echo "$PWD $HOME $HOST_ONLY"`, env.Path(Workspace)+" "+env.Path(Home))
		expect(t, env, "cat out; cat", "copied")
		expect(t, other, "ls -A", "")

		var stdout, stderr bytes.Buffer
		exit, err := env.Exec(t.Context(), Cmd{
			Args: Shell(`cat - in; echo $LANG >&2; exit 7`), Dir: "dir", Env: []string{"LANG=mine"},
			Stdin: strings.NewReader("typed "), Stdout: &stdout, Stderr: &stderr,
		})
		if got := fmt.Sprint(exit.Code, err, stdout.String(), stderr.String()); got != "7 <nil>typed copiedmine\n" {
			t.Errorf("got %q", got)
		}
		if _, err := env.Exec(t.Context(), Cmd{Args: []string{"no-such-program"}}); err == nil {
			t.Error("a missing program started")
		}
	})
}

func TestASandboxBesideSharesOnlyTheWorkspace(t *testing.T) {
	eachBackend(t, func(t *testing.T, b Backend) {
		main := open(t, b, Limits{})
		side, err := main.Beside(t.Context(), Limits{})
		testkit.Must(t, err)
		expect(t, side, "echo shared >file; echo private >~/file", "")
		testkit.Must(t, side.Close())
		expect(t, main, "cat file; ls ~", "shared")
	})
}

func TestSnapshotReadsWhatACommandLocked(t *testing.T) {
	eachBackend(t, func(t *testing.T, b Backend) {
		env := open(t, b, Limits{})
		shell(t, env, "mkdir d; echo text >d/f; mkfifo pipe; chmod 0 d/f d .")
		folder, err := env.Snapshot(t.Context(), Workspace)
		testkit.Must(t, err)
		index := tree.Index{}
		testkit.Must(t, index.Add(folder.Walk(nil)))
		if len(index) != 2 || index["d/f"].Size != 5 {
			t.Errorf("got %v", index)
		}
		for range 2 {
			shell(t, env, "chmod 0 d")
			testkit.Must(t, env.Sweep(t.Context()))
			folder, err = env.Snapshot(t.Context(), Workspace)
			testkit.Must(t, err)
			if d, _ := folder.Entry("d"); d.Mode != 0o700 {
				t.Errorf("locked again, and left at %v", d.Mode)
			}
		}
	})
}

func TestALargeWorkspaceIsOrdinaryAndNewEachTime(t *testing.T) {
	var files []tree.Entry
	for i := range 1000 {
		files = append(files, tree.Text(fmt.Sprintf("d%d/f%d", i%10, i), "first"))
	}
	listing, err := tree.List(t.Context(), tree.Of(files...))
	testkit.Must(t, err)
	b, image := backend(t, Namespace, Host{}), tree.NewImage(listing)
	var kept []string
	for _, area := range []Area{Workspace, Home} {
		env := open(t, b, Limits{})
		testkit.Must(t, env.Fill(t.Context(), area, image))
		cd := "cd " + env.Path(area) + "; "
		expect(t, env, cd+`find . -mindepth 1 -printf '%y %m %u %g\n' | sort | uniq -c | xargs; find . -links +1 -type f; cat d1/f1 d2/f2`,
			"10 d 755 agent agent 1000 f 644 agent agent\nfirstfirst")
		// The inode shows that mv renamed the folder, and did not copy it.
		expect(t, env, cd+`i=$(stat -c %i d3); mv d3 moved; test $i = $(stat -c %i moved) && ln d1/f1 hard && echo more >>hard && cat d1/f1`, "firstmore")
		out, _ := shell(t, env, cd+`stat -c '%i %w' d9/f9; exec 3>>d2/f2; chmod 0 d4 .; while :; do echo late >&3; done &`)
		kept = append(kept, out)
		testkit.Must(t, env.Close())
	}
	if tree.ShowsChanges(t.TempDir()) && kept[0] != kept[1] {
		t.Errorf("an untouched file was copied again: %q", kept)
	}
}

func TestNothingSurvivesASweepOrAClose(t *testing.T) {
	eachBackend(t, func(t *testing.T, b Backend) {
		for _, end := range []func(Env) error{func(e Env) error { return e.Sweep(t.Context()) }, Env.Close} {
			env, mark := open(t, b, Limits{}), testkit.Mark()
			// The daemon keeps the output pipe, which must not hold up Exec.
			expect(t, env, `setsid sh -c 'trap "" TERM HUP; sleep `+mark+` & wait' & echo started`, "started")
			testkit.Eventually(t, "the daemon runs", func() bool { return testkit.Running(mark) > 0 })
			testkit.Must(t, end(env))
			if n := testkit.Running(mark); n > 0 {
				t.Errorf("%d processes survive", n)
			}
		}
	})
}

func TestACancelledCommandIsKilled(t *testing.T) {
	eachBackend(t, func(t *testing.T, b Backend) {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		env := open(t, b, Limits{})
		if exit, err := env.Exec(ctx, Cmd{Args: Shell("trap '' TERM; yes")}); err == nil && exit.Code != 137 {
			t.Errorf("exit %d", exit.Code)
		}
		expect(t, env, "echo alive", "alive")
	})
}

func TestLoopbackIsTheSandboxsOwn(t *testing.T) {
	eachIsolating(t, func(t *testing.T, name string) {
		testkit.Need(t, "bash")
		env := open(t, backend(t, name, Host{}), Limits{})
		inside, err := env.Listen(t.Context(), 0)
		testkit.Must(t, err)
		defer inside.Close()
		go func() {
			for conn, err := inside.Accept(); err == nil; conn, err = inside.Accept() {
				fmt.Fprint(conn, "hello")
				conn.Close()
			}
		}()
		outside, err := net.Listen("tcp", "127.0.0.2:0")
		testkit.Must(t, err)
		defer outside.Close()
		reach := func(l net.Listener) string {
			return "bash -c 'cat </dev/tcp/" + strings.Replace(l.Addr().String(), ":", "/", 1) + "' 2>/dev/null || echo refused"
		}
		expect(t, env, reach(inside), "hello")
		expect(t, env, reach(outside), "refused")
		expect(t, env, "tail -n +3 /proc/net/dev | grep -v ': *0 ' | cut -d: -f1; tail -n +2 /proc/net/route", "lo")

		conn, err := env.Dial(t.Context(), inside.Addr().(*net.TCPAddr).Port)
		testkit.Must(t, err)
		defer conn.Close()
		if got, _ := io.ReadAll(conn); string(got) != "hello" {
			t.Errorf("dialled and got %q", got)
		}
	})
}

func TestCommandsHaveNoPowerOverTheSandbox(t *testing.T) {
	eachIsolating(t, func(t *testing.T, name string) {
		env := open(t, backend(t, name, Host{}), Limits{})
		expect(t, env, "grep -E '^(CapEff|CapPrm|CapAmb|NoNewPrivs|SigIgn)' /proc/self/status | tr -d '0 \t\n'", "SigIgn:CapPrm:CapEff:CapAmb:NoNewPrivs:1")
		expect(t, env, "for f in / /usr /etc /dev /sandbox /proc/sys/kernel/core_pattern /tmp . ~; do test -w $f && echo $f; done",
			"/tmp\n.\n/sandbox/home")
		expect(t, env, "cat /proc/1/environ 2>/dev/null || echo closed; ls /etc/shadow /root /home 2>/dev/null; id -un", "closed\nagent")
		shell(t, env, "for s in TERM INT QUIT SEGV ABRT KILL STOP; do kill -$s 1; done; kill -9 -1")
		expect(t, env, "echo alive", "alive")
	})
}

func TestPrivateFoldersAreCoveredUnderAMount(t *testing.T) {
	eachIsolating(t, func(t *testing.T, name string) {
		dir := testkit.Files(t, map[string]string{
			"top/open": "", "top/experiment/ablate.yaml": "", "top/experiment/tools/tool": "", "top/experiment/tasks/t/bin/x": "",
			"top/home/.claude/CLAUDE.md": "", "top/home/.claude.json": "private", "top/home/notes": "", "beside": "",
		})
		testkit.Must(t, os.Symlink("top", dir+"/alias"))
		env := open(t, backend(t, name, Host{
			Getenv: testkit.Getenv("HOME", dir+"/top/home", "PATH", dir+"/top/experiment/tasks/t/bin"),
			Mounts: []string{dir + "/alias", dir + "/top/experiment/tools"},
			Hidden: []string{dir + "/alias/experiment"}, Forbidden: []string{dir + "/top/experiment/tasks/t"},
		}), Limits{})
		expect(t, env, "cd "+dir+"; find ./top ./beside -type f ! -name .claude.json 2>/dev/null | sort; cat alias/home/.claude.json; touch top/new 2>/dev/null || echo read-only",
			"./top/experiment/tools/tool\n./top/home/notes\n./top/open\nread-only")
	})
}

func TestToolchainsAreFoundWhereverTheyLie(t *testing.T) {
	tool := func(data string) string {
		return "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/" + data + "\"\n"
	}
	home := testkit.Files(t, map[string]string{
		".nvm/versions/node/v1/bin/node": tool("../lib/data"), ".nvm/versions/node/v1/lib/data": "node ",
		".pyenv/shims/python": tool("../versions/3/data"), ".pyenv/versions/3/data": "python ", ".pyenv/.git/HEAD": "",
		"sdk/go/bin/go": tool("../pkg/tool/data"), "sdk/go/pkg/tool/data": "go ",
		"npm/node_modules/cli/main": tool("../dep/data"), "npm/node_modules/dep/data": "cli ",
		".local/bin/keep": "", ".local/share/diary": "", "diary": "",
		"project/bin/run": "", "project/lib/source": "", "project/.git/HEAD": "",
	})
	testkit.Must(t, os.Symlink("../../npm/node_modules/cli/main", home+"/.local/bin/cli"))
	path := home
	for _, dir := range []string{".nvm/versions/node/v1/bin", ".pyenv/shims", "sdk/go/bin", ".local/bin", "project/bin"} {
		path += ":" + filepath.Join(home, dir)
	}
	env := open(t, backend(t, Namespace, Host{Getenv: testkit.Getenv("HOME", home, "PATH", path)}), Limits{})
	expect(t, env, "node; python; go; cli; find "+home+" -name diary -o -name source", "node python go cli")
}

func TestLimitsStopTheCommandAndNotTheSandbox(t *testing.T) {
	eachIsolating(t, func(t *testing.T, name string) {
		b := backend(t, name, Host{})
		env := open(t, b, Limits{Memory: 64 << 20, Processes: 64})
		if _, exit := shell(t, env, `x=$(head -c 200000000 /dev/zero | tr '\0' x); sleep 60`); !exit.OutOfMemory || exit.Code == 0 {
			t.Errorf("a hog ended with %+v", exit)
		}
		if b.Capabilities().Processes == "" {
			testkit.Skip(t, "this machine offers no limit on processes")
		}
		if out, _ := shell(t, env, "exec 2>/dev/null; for i in $(seq 200); do sleep 60 & done; echo all started"); out != "" {
			t.Errorf("past the limit: %s", out)
		}
		testkit.Must(t, env.Sweep(t.Context()))
		expect(t, env, "echo alive", "alive")
	})
}

func TestACommandIsKilledPastTheLimitOnDisk(t *testing.T) {
	eachBackend(t, func(t *testing.T, b Backend) {
		env := open(t, b, Limits{Disk: 1 << 20})
		if _, exit := shell(t, env, "for i in $(seq 200); do head -c 500000 /dev/zero >>~/log; sleep 0.05; done"); !exit.OverDisk || exit.Code == 0 {
			t.Errorf("a writer ended with %+v", exit)
		}
		if _, exit := shell(t, env, "head -c 900000 /dev/zero >file"); exit != (Exit{}) {
			t.Errorf("the next command ended with %+v", exit)
		}
	})
}

func TestAMachineThatIsShortOfMemoryIsNoFailureOfTheCommand(t *testing.T) {
	b := backend(t, Namespace, Host{}).(*namespaces)
	if b.cgroups == nil {
		return // nothing tells who killed a process
	}
	// A small group above the sandbox's stands for the machine.
	machine, err := b.cgroups.create("machine", Limits{Memory: 32 << 20})
	testkit.Must(t, err)
	closeAll(machine.files)
	t.Cleanup(func() { testkit.Must(t, machine.remove()) })
	if len(machine.dirs) == 1 {
		testkit.Must(t, os.WriteFile(machine.dirs[0]+"/cgroup.subtree_control", []byte("+memory +pids"), 0o644))
	}
	b.cgroups = &cgroups{b.cgroups.memory + "machine/", b.cgroups.pids + "machine/"}
	limits, greedy := Limits{Memory: 128 << 20}, Cmd{Args: Shell(`x=$(head -c 200000000 /dev/zero | tr '\0' x)`)}
	if exit, err := open(t, b, limits).Exec(t.Context(), greedy); err != nil || !exit.OutOfMemory {
		t.Errorf("a command that took all of the machine ended with %+v, %v", exit, err)
	}
	shell(t, open(t, b, limits), "head -c 20000000 /dev/zero >/tmp/neighbour")
	if _, err = open(t, b, limits).Exec(t.Context(), greedy); !errors.Is(err, errStarved) {
		t.Errorf("got %v", err)
	}
}

func TestAllThisHoldsForAnOrdinaryUser(t *testing.T) {
	testkit.Slow(t)
	if backend(t, Namespace, Host{}); os.Geteuid() != 0 {
		return // the other tests have just shown it
	}
	self, err := os.Executable()
	testkit.Must(t, err)
	cmd := exec.Command(testkit.PublicCopy(t, self), "-test.v", "-test.skip", t.Name()+"|/docker")
	testkit.AsNobody(t, cmd)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if bytes.Contains(out, []byte("--- SKIP")) {
		testkit.Skip(t, "as an ordinary user:\n%s", out)
	}
}

func TestTheRemedyNamesTheObstacle(t *testing.T) {
	for file, want := range map[string]string{
		"/proc/sys/kernel/apparmor_restrict_unprivileged_userns=1": `profile ablate "/opt/ablate" flags=(unconfined)`,
		"/proc/sys/user/max_user_namespaces=0":                     "sysctl -w user.max_user_namespaces",
		"/proc/sys/kernel/unprivileged_userns_clone=0":             "unprivileged_userns_clone=1",
		"/.dockerenv=": "--security-opt",
	} {
		name, value, _ := strings.Cut(file, "=")
		got := remedy("/opt/ablate", func(asked string) ([]byte, error) {
			if asked != name {
				return nil, os.ErrNotExist
			}
			return []byte(value + "\n"), nil
		})
		if kernelAtLeast(5, 12) && !strings.Contains(got, want) {
			t.Errorf("with %s the remedy is %q", file, got)
		}
	}
}

func TestVersion2GroupsGoWhereControllersAreDelegated(t *testing.T) {
	root := testkit.Files(t, map[string]string{
		"user/cgroup.subtree_control": "cpu memory pids\n", "user/app/cgroup.subtree_control": "pids\n",
		"user/app/shell/cgroup.subtree_control": "",
	})
	if memory, pids := cgroupParents(root, "0::/user/app/shell\n"); memory != root+"/user" || pids != memory {
		t.Errorf("got %s and %s", memory, pids)
	}
}
