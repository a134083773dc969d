package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
)

// A project is a folder with an experiment, for the tests that need a hold on the process.
type project struct {
	*testing.T
	dir, tmp string
	env      []string
	provider upstream
}

func newProject(t *testing.T, experiment, script string) *project {
	t.Parallel()
	need(t, "sandbox")
	p := &project{T: t, tmp: t.TempDir(), dir: testkit.Files(t, map[string]string{
		"ablate.yaml": experiment + "\narms: {a: {}, b: {}}", "model.yaml": script,
		"tasks/t/task.yaml": "prompt: Say ok.\nchecks: [{answer: {contains: ok}}]",
	})}
	p.env = append(append(environ(), "TMPDIR="+p.tmp), p.provider.play(t, p.dir+"/model.yaml", -1)...)
	return p
}

const sayOK = "rules: [{steps: [{say: ok, usage: {input: 90, output: 10}}]}]"

func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.Command(program(), append([]string{"run", "--out", "run"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = p.dir, p.env, &bytes.Buffer{}
	return cmd
}

func (p *project) ends(cmd *exec.Cmd, code int) string {
	p.Helper()
	if cmd.Process == nil {
		testkit.Must(p, cmd.Start())
	}
	if err := cmd.Wait(); exitCode(err) != code {
		p.Fatalf("wanted exit code %d, got %v\n%s", code, err, cmd.Stderr)
	}
	return fmt.Sprint(cmd.Stderr)
}

func (p *project) tally(want string, columns ...string) {
	p.Helper()
	csv, err := report(p.dir + "/run")
	testkit.Must(p, err)
	if got, err := count(csv, columns...); err != nil || got != want {
		p.Errorf("wanted\n%sgot %v\n%s", want, err, got)
	}
}

func (p *project) files(pattern string) []string {
	files, _ := filepath.Glob(filepath.Join(p.dir, pattern))
	return files
}

func TestNothingOutlivesTheRunAndTheSameCommandResumes(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			// Every trial pays for one request. While the gate is shut, those of the later repeats then hang.
			mark, gate := testkit.Mark(), testkit.Files(t, map[string]string{"shut": ""})
			p := newProject(t, fmt.Sprintf(`
repeats: 10
sandbox: {mounts: [%s]}
agent:
  command: |
    ask
    if [ -e %[1]s/shut ] && [ $ABLATE_REPEAT -gt 3 ]; then
      echo work >file; trap '' INT TERM HUP; setsid sleep %s$ABLATE_REPEAT & wait
    fi`, gate, mark), sayOK)
			bystander := exec.Command("sleep", testkit.Mark())
			testkit.Must(t, bystander.Start())
			defer func() { _, _ = bystander.Process.Kill(), bystander.Wait() }()

			run := p.command("--jobs", "4")
			testkit.Must(t, run.Start())
			testkit.Eventually(t, "four trials hang", func() bool {
				return testkit.Running(mark+"4\x00")+testkit.Running(mark+"5\x00") == 4 && len(p.files("run/trials/t/*/*")) == 6
			})
			if said := p.ends(p.command(), 1); !strings.Contains(said, "another ablate is running") {
				t.Errorf("a second run said %s", said)
			}
			if testkit.Running(madeUpKey) > 0 {
				t.Error("the key is on a command line")
			}
			testkit.Must(t, run.Process.Signal(signal))
			if said := p.ends(run, code); code == 130 && !strings.Contains(said, "resume with: ablate run --out run --jobs 4") {
				t.Errorf("it said %s", said)
			}
			testkit.Eventually(t, "the agents and their files are gone", func() bool {
				left, _ := filepath.Glob(p.tmp + "/*/*/*/workspace/file")
				return testkit.Running(mark) == 0 && len(left) == 0
			})
			if testkit.Running(bystander.Args[1]) != 1 {
				t.Error("another process was killed")
			}
			p.tally("14 not_run\n6 passed\n", "status")

			// A crash may also leave half a line, and a trial half written.
			ledger, err := os.OpenFile(p.dir+"/run/spend.jsonl", os.O_APPEND|os.O_WRONLY, 0)
			testkit.Must(t, err)
			fmt.Fprint(ledger, `{"id":99,"reser`)
			ledger.Close()
			testkit.Must(t, os.Truncate(p.dir+"/run/trials/t/a/1/exchanges.jsonl", 10))
			testkit.Must(t, os.Remove(gate+"/shut"))
			p.ends(p.command(), 0)
			p.tally("20 passed 100\n", "status", "tokens")

			opened, err := evidence.Open(p.dir + "/run")
			testkit.Must(t, err)
			spent, err := opened.Spent()
			const paid = 6 + 4 + 14 + 1
			if requests, usage := p.provider.model.Served(); err != nil || requests != paid || spent.Requests != paid || spent.Tokens != usage.Total() {
				t.Errorf("the upstream served %d requests, and the account says %+v, %v", requests, spent, err)
			}
			if left, _ := filepath.Glob(p.tmp + "/*/*"); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestARequestInFlightAtACrashStaysInTheAccount(t *testing.T) {
	p := newProject(t, "agent: {command: ask}", "rules: [{steps: [{say: ok, delay: 10m}]}]")
	run := p.command("--jobs", "1")
	testkit.Must(t, run.Start())
	testkit.Eventually(t, "a request is sent", func() bool {
		ledger, _ := os.ReadFile(p.dir + "/run/spend.jsonl")
		return bytes.HasSuffix(ledger, []byte("\n"))
	})
	testkit.Must(t, run.Process.Kill())
	p.ends(run, -1)
	opened, err := evidence.Open(p.dir + "/run")
	testkit.Must(t, err)
	if spent, err := opened.Spent(); err != nil || spent.Estimated != 1 || spent.Tokens < 100 {
		t.Errorf("the account says %+v, %v", spent, err)
	}
}

func TestAnIdlePipeOnStandardInputHoldsNothingUp(t *testing.T) {
	p := newProject(t, "repeats: 1\nagent: {command: cat}", sayOK)
	r, w, err := os.Pipe()
	testkit.Must(t, err)
	defer r.Close()
	defer w.Close()
	run := p.command()
	run.Stdin = r
	p.ends(run, 0)
	p.tally("2 passed\n", "status")
}

func TestEndlessOutputCostsBoundedMemoryAndDisk(t *testing.T) {
	p := newProject(t, `
repeats: 2
agent:
  command: if [ $ABLATE_REPEAT = 1 ]; then head -c 1000000000 /dev/zero; head -c 50000000 /dev/zero >&2; fi; echo ok`, sayOK)
	run := p.command()
	testkit.Must(t, run.Start())
	peak := testkit.PeakMiB(run.Process)
	p.ends(run, 0)
	p.tally("4 passed\n", "status")
	// The race detector alone takes some 100 MiB.
	if mib := peak(); mib == 0 || mib > 300 {
		t.Errorf("it took %.0f MiB", mib)
	}
	log, err := os.ReadFile(p.dir + "/run/trials/t/a/1/transcript.log")
	if err != nil || len(log) > 17<<20 || !bytes.Contains(log, []byte("[cut: ")) || !bytes.HasSuffix(log, []byte("ok\n")) {
		t.Errorf("the log has %d bytes, %v", len(log), err)
	}
}

func TestATerminalGetsALivePanelAndAPipePlainLines(t *testing.T) {
	script := testkit.Need(t, "script")
	p := newProject(t, "repeats: 1\nagent: {command: sleep 0.6; echo ok}", sayOK)
	terminal := exec.Command(script, "-qec", "ablate run --out live", "/dev/null")
	terminal.Dir, terminal.Env = p.dir, append([]string{"TERM=xterm", "SHELL=/bin/sh"}, p.env...)
	screen, err := terminal.Output()
	if err != nil || !bytes.Contains(screen, []byte("░ 0/2")) || !bytes.Contains(screen, []byte("\x1b[J")) {
		t.Errorf("the terminal got %q, %v", screen, err)
	}
	if lines := p.ends(p.command(), 0); strings.ContainsAny(lines, "\x1b\r░") || !strings.Contains(lines, "[2/2] passed") {
		t.Errorf("the pipe got %q", lines)
	}
}
