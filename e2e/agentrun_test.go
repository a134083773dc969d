package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/wire"
)

// agentPath skips a test for want of an agent or of other programs from npm, and returns a PATH that has them.
func agentPath(t *testing.T, name string, others ...string) string {
	t.Helper()
	need(t, "sandbox")
	adapter, err := agent.Lookup(name)
	testkit.Must(t, err)
	modules := filepath.Join(os.Getenv("ABLATE_TEST_AGENTS"), "node_modules")
	for _, program := range append(others, adapter.VersionCommand[0]) {
		if _, err := os.Stat(filepath.Join(modules, ".bin", program)); err != nil || !filepath.IsAbs(modules) {
			testkit.Skip(t, "needs %s: install it with npm install --prefix DIR, and set ABLATE_TEST_AGENTS=DIR", program)
		}
	}
	dirs := []string{filepath.Join(modules, ".bin"), need(t, "node"), "/usr/bin", "/bin"}
	if name == "opencode" {
		if ofCodex, _ := filepath.Glob(modules + "/@openai/codex-*/vendor/*/codex-path/rg"); len(ofCodex) > 0 {
			dirs = append(dirs, filepath.Dir(ofCodex[0]))
		} else {
			dirs = append(dirs, need(t, "rg"))
		}
	}
	return "PATH=" + strings.Join(dirs, ":")
}

func ablate(t *testing.T, dir string, env []string, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(program(), args...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, t.Output(), slices.Concat(environ(), []string{"HOME=" + t.TempDir()}, env)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("ablate %v: %v\n%s", args, err, out)
	}
	return out
}

type agentRun struct {
	dir    string
	rows   []evidence.Row
	Origin string
	Spend  evidence.Spend
}

func runAgent(t *testing.T, dir, out string, env []string, more ...string) agentRun {
	t.Helper()
	r := agentRun{dir: filepath.Join(dir, out)}
	testkit.Must(t, json.Unmarshal(ablate(t, dir, env, append([]string{"run", "--out", out, "--json", "--jobs", "2"}, more...)...), &r))
	opened, err := evidence.Open(r.dir)
	testkit.Must(t, err)
	table, err := opened.Table(contract.Judge)
	testkit.Must(t, err)
	r.rows = table.Rows
	return r
}

func (r agentRun) tallies(t *testing.T, want string, columns ...string) {
	t.Helper()
	csv, err := report(r.dir)
	testkit.Must(t, err)
	got, err := count(csv, columns...)
	if err != nil || got != want {
		t.Errorf("got %v\n%s", err, got)
		for _, row := range r.rows {
			t.Log(row.Arm, row.Detail)
		}
	}
}

// seen is a trial with what its evidence shows.
type seen struct {
	*evidence.Trial
	first, last    string // all the text of those requests of the main conversation
	delegated      int64  // tokens of the other conversations
	models         map[string]bool
	hosts, changes []string
}

func (r agentRun) trial(t *testing.T, task, arm string) seen {
	t.Helper()
	trial, err := evidence.OpenTrial(filepath.Join(r.dir, "trials", task, arm, "1"))
	testkit.Must(t, err)
	s := seen{Trial: trial, models: map[string]bool{}}
	testkit.Must(t, trial.Exchanges(func(x *wire.Exchange) {
		switch s.models[x.Model] = true; {
		case x.Turn == 0:
		case x.Thread != "":
			s.delegated += x.Reply.Usage.Total()
		case s.first == "":
			s.first = texts(x.Request)
		default:
			s.last = texts(x.Request)
		}
	}))
	events, err := trial.Events()
	testkit.Must(t, err)
	for _, e := range events {
		if e.Source == evidence.FromProxy {
			s.hosts = append(s.hosts, e.Host)
		}
	}
	for e, err := range trial.Changes(nil) {
		testkit.Must(t, err)
		s.changes = append(s.changes, e.Path)
	}
	return s
}

// texts joins the strings of a request, without help from the code that reads protocols.
func texts(body []byte) string {
	var all strings.Builder
	decoder := json.NewDecoder(strings.NewReader(string(body)))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		fmt.Fprintln(&all, token)
	}
	return all.String()
}

func (s seen) opensWith(t *testing.T, want bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(s.first, part) != want {
			t.Errorf("that the first request of %s holds %.60q is %v", s.Arm, part, !want)
		}
	}
}

func (s seen) file(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.Dir, name))
	if os.IsNotExist(err) {
		data, err = os.ReadFile(filepath.Join(s.Dir, name+evidence.Compressed))
		testkit.Must(t, err)
		decoder, _ := zstd.NewReader(nil)
		defer decoder.Close()
		data, err = decoder.DecodeAll(data, nil)
	}
	testkit.Must(t, err)
	return data
}
