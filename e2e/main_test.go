// Package e2e drives the real program, in real sandboxes. Only the model is scripted.
//
// Besides testscript's own commands, a script has:
//
//	needs WHAT...          skip without these: sandbox, postgres, harbor, runtime, slow (ABLATE_TEST_SLOW), or a program;
//	                       docker also sets $DOCKER_HOST and $IMAGE
//	exits CODE ARGS...     run ablate, which must exit with this code
//	upstream FILE [N]      serve a script on loopback as both providers; its quota ends after N requests
//	served                 print what that upstream has served: "R requests, T tokens"
//	outage                 shut that upstream down
//	tally RUN COLUMN...    print how many trials have each combination of values: "6 baseline passed"
//	edit FILE OLD NEW      replace text in a file
//	tasks N FILE           make tasks/t1 to tasks/tN from a task.yaml
//	absent DIR TEXT...     no file below DIR holds any of the texts, compressed or not
//	mcp-remote             serve MCP on loopback at $MOCK_URL/mcp, for the bearer of $MOCK_KEY
//	port NAME              set a variable to a port of the loopback at which nothing listens
//	checkout DIR           copy this repository there, and put go and what it installs on the PATH
//
// These run what the manual shows. WORDS are in single quotes, and pick the command that is or holds them.
//
//	page FILE                     turn to README.md, or to a file of docs
//	given TEXT VALUE              put a value in the place of a placeholder or a host in that page's commands
//	fixture FILE WORDS            write the page's block that holds these words
//	shown CODE WORDS [ARG...]     run the command in sh, with any more arguments; it must exit with this code
//	serving WORDS TEXT [ARG...]   start one that runs until the script ends, and wait until it prints the text
//
// Inside a sandbox, the program ask sends its input to the model through the gateway and prints the reply, and
// mcp-mock is an MCP server whose one tool runs a line of shell.
package e2e

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/check/listener"
	"github.com/ablate/ablate/internal/cli"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/service"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/docker"
	"github.com/ablate/ablate/internal/testkit/servers"
	"github.com/ablate/ablate/internal/trial/canary"
)

func TestMain(m *testing.M) {
	// Many of the scripts spend their time waiting. A -parallel that is given still counts.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	// In a sandbox these leave by the system call, since the race detector would otherwise sleep a second first.
	testscript.Main(m, map[string]func(){
		"ask":      func() { syscall.Exit(ask()) },
		"mcp-mock": func() { syscall.Exit(mcpMock()) },
		"ablate": func() {
			code := cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
			if slices.Contains(os.Args, agent.BuiltinCommand) || slices.Contains(os.Args, canary.Command) || slices.Contains(os.Args, listener.Command) {
				syscall.Exit(code)
			}
			os.Exit(code)
		},
	})
}

func program() string {
	path, _ := exec.LookPath("ablate") // testscript.Main has put it first on the PATH
	return path
}

// environ is all that the program gets of the environment.
func environ() []string {
	dirs := []string{filepath.Dir(program()), "/usr/bin", "/bin"}
	if git, err := exec.LookPath("git"); err == nil {
		dirs = append(dirs, filepath.Dir(git))
	}
	return []string{
		"PATH=" + strings.Join(dirs, ":"), "GORACE=atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

var isolation = sync.OnceValue(func() error {
	backend, err := sandbox.New(context.Background(), sandbox.Auto, sandbox.Host{Getenv: testkit.Getenv()})
	if err != nil {
		return err
	}
	return backend.Close()
})

var postgres = sync.OnceValue(func() error {
	backend, err := sandbox.New(context.Background(), sandbox.Auto, sandbox.Host{Getenv: testkit.Getenv()})
	if err != nil {
		return err
	}
	defer backend.Close()
	_, err = service.PostgresVersion(context.Background(), backend, false)
	return err
})

// need skips a test for want of something, and returns any folder to add to its PATH.
func need(t testing.TB, what string) string {
	t.Helper()
	if what == "slow" {
		testkit.Slow(t)
		return ""
	}
	if what == "sandbox" {
		if err := isolation(); err != nil {
			testkit.Skip(t, "needs user namespaces: %v", err)
		}
		return ""
	}
	if what == "postgres" {
		if err := postgres(); err != nil {
			testkit.Skip(t, "%v", err)
		}
		return ""
	}
	if what == "runtime" {
		testkit.Runtime(t) // so Caddy is compiled
		return ""
	}
	if what == "harbor" {
		return testkit.Installed(t, "ABLATE_TEST_HARBOR", what, "python3 -m venv DIR && DIR/bin/pip install harbor")
	}
	if name := packages[what]; name != "" {
		dir := filepath.Join(os.Getenv("ABLATE_TEST_AGENTS"), "node_modules", ".bin")
		if _, err := os.Stat(filepath.Join(dir, what)); err != nil || !filepath.IsAbs(dir) {
			testkit.Skip(t, "needs %s: npm install --prefix DIR %s, and set ABLATE_TEST_AGENTS=DIR", what, name)
		}
		return dir + ":" + filepath.Dir(testkit.Need(t, "node"))
	}
	return filepath.Dir(testkit.Need(t, what))
}

// packages holds the programs that are taken from ABLATE_TEST_AGENTS, and never from the PATH.
var packages = map[string]string{
	"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex", "opencode": "opencode-ai", "gemini": "@google/gemini-cli",
	"mcp-server-memory": "@modelcontextprotocol/server-memory", "mcp-server-everything": "@modelcontextprotocol/server-everything",
}

func TestScripts(t *testing.T) { runScripts(t, "testdata") }

// runScripts runs those of a folder, with any more variables.
func runScripts(t *testing.T, dir string, vars ...string) {
	root, err := filepath.Abs("..")
	testkit.Must(t, err)
	testscript.Run(t, testscript.Params{
		Dir: dir, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = slices.Concat(env.Vars, environ(), []string{"EXAMPLES=" + root + "/examples", "SUITES=" + root + "/suites", "TESTDATA=" + root + "/e2e/testdata"}, vars)
			env.Values["t"], env.Values["upstream"], env.Values["reader"] = env.T(), &upstream{}, &reader{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"needs": needs, "exits": exits, "upstream": serve, "served": served, "tally": tally, "edit": edit, "tasks": tasks, "absent": absent,
			"mcp-remote": mcpRemote, "outage": outage, "port": port, "checkout": checkout,
			"page": turnTo, "given": given, "fixture": fixture, "shown": shown, "serving": serving,
		},
	})
}

func port(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimPrefix(servers.Unused(ts.Value("t").(testing.TB)), "127.0.0.1:"))
}

func needs(ts *testscript.TestScript, _ bool, args []string) {
	for _, what := range args {
		if what == "docker" {
			engine, image := docker.Need(ts.Value("t").(testing.TB))
			ts.Setenv("DOCKER_HOST", engine)
			ts.Setenv("IMAGE", image)
		} else if dir := need(ts.Value("t").(testing.TB), what); packages[what] != "" || what == "harbor" {
			ts.Setenv("PATH", dir+":"+ts.Getenv("PATH"))
		} else if dir != "" {
			ts.Setenv("PATH", ts.Getenv("PATH")+":"+dir)
		}
	}
}

func exitCode(err error) int {
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec("ablate", args[1:]...); strconv.Itoa(exitCode(err)) != args[0] {
		ts.Fatalf("wanted exit code %s, got %v", args[0], err)
	}
}

// count tallies the trials of a CSV report by some columns. An empty cell is shown as a dash.
func count(report string, columns ...string) (string, error) {
	rows, err := csv.NewReader(strings.NewReader(report)).ReadAll()
	if err != nil {
		return "", err
	}
	counts := map[string]int{}
	for _, row := range rows[1:] {
		key := ""
		for _, column := range columns {
			i := slices.Index(rows[0], column)
			if i < 0 {
				return "", fmt.Errorf("there is no column %s", column)
			}
			if key += " " + row[i]; row[i] == "" {
				key += "-"
			}
		}
		counts[key]++
	}
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%d%s\n", counts[key], key)
	}
	return text.String(), nil
}

func report(run string) (string, error) {
	cmd := exec.Command(program(), "report", run, "--format", "csv")
	cmd.Env = environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, out)
	}
	return string(out), err
}

func tally(ts *testscript.TestScript, _ bool, args []string) {
	csv, err := report(ts.MkAbs(args[0]))
	ts.Check(err)
	text, err := count(csv, args[1:]...)
	ts.Check(err)
	fmt.Fprint(ts.Stdout(), text)
}

func edit(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], strings.ReplaceAll(args[2], `\n`, "\n"))), 0o644))
}

func tasks(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[0])
	ts.Check(err)
	for i := 1; i <= n; i++ {
		testkit.Write(ts.Value("t").(testing.TB), ts.MkAbs("tasks"), map[string]string{fmt.Sprintf("t%d/task.yaml", i): ts.ReadFile(args[1])})
	}
}

func absent(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(search(ts.MkAbs(args[0]), args[1:]...))
}

func search(dir string, texts ...string) error {
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(file)
		if err == nil && strings.HasSuffix(file, ".zst") {
			decoder, _ := zstd.NewReader(bytes.NewReader(data))
			defer decoder.Close()
			data, err = io.ReadAll(decoder)
		}
		for _, text := range texts {
			if bytes.Contains(append(data, file...), []byte(text)) {
				return fmt.Errorf("%s holds %s", file, text)
			}
		}
		return err
	})
}
