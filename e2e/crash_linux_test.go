package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
)

// Each run is killed and resumed until it ends by itself, and new ones follow until 50 kills have landed, unsigned and as many signed.
func TestAHundredKillsLoseDoubleAndCorruptNoTrial(t *testing.T) {
	testkit.Slow(t)
	for seed, name := range []string{"unsigned", "signed"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "repeats: 10\nagent: {command: ask}", sayOK)
			random, keys, flags := rand.New(rand.NewPCG(uint64(seed), 9)), t.TempDir(), []string{"--jobs", "2"}
			if name == "signed" {
				p.ends(p.other("observer", "keygen", "--out", keys+"/o"), 0)
				flags = append(flags, "--sign", keys+"/o.key")
			}
			for kills := 0; kills < 50 && !t.Failed(); {
				testkit.Must(t, os.RemoveAll(p.dir+"/run"))
				before, _ := p.provider.model.Served()
				kills += p.killUntilDone(random, flags)
				p.tally("10 a passed 100\n10 b passed 100\n", "arm", "status", "tokens")
				opened, err := evidence.Open(p.dir + "/run")
				testkit.Must(t, err)
				spent, err := opened.Spent()
				if served, _ := p.provider.model.Served(); err != nil || spent.Requests < served-before {
					t.Errorf("the upstream served %d requests, and the account says %+v, %v", served-before, spent, err)
				}
				if name == "signed" {
					p.ends(p.other("observer", "verify", "run", "--trusted-observer-key", keys+"/o.pub"), 0)
				}
				if out, _ := p.other("gate", "run", "--json").Output(); !strings.Contains(string(out), "DIAGNOSTIC_ONLY") || spoilt.Match(out) {
					t.Errorf("the gate says %s", out)
				}
			}
		})
	}
}

var spoilt = regexp.MustCompile(`"rule": "(integrity|unfinished|rerun|missing)"`)

// other is any command but run.
func (p *project) other(args ...string) *exec.Cmd {
	cmd := p.command()
	cmd.Args = append(cmd.Args[:1], args...)
	return cmd
}

// killUntilDone holds that a trial is announced at most once, and that its seal then stays as it is.
func (p *project) killUntilDone(random *rand.Rand, flags []string) (kills int) {
	seals, announced := map[string]string{}, map[string]bool{}
	for ; ; kills++ {
		// A kill falls in the start, or after one or two trials, so that a run advances on a machine of any speed.
		after, delay := random.IntN(3), time.Duration(random.Int64N(int64(60*time.Millisecond)))
		run := p.command(flags...)
		run.Stderr = nil
		pipe, err := run.StderrPipe()
		testkit.Must(p, err)
		testkit.Must(p, run.Start())
		kill := func() { time.AfterFunc(delay, func() { _ = run.Process.Kill() }) } // it may have ended
		if after == 0 {
			kill()
		}
		var said strings.Builder
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			fmt.Fprintln(&said, lines.Text())
			if _, rest, is := strings.Cut(lines.Text(), "] passed "); is {
				trial := strings.Fields(rest)[0]
				if announced[trial] {
					p.Fatalf("%s was run twice:\n%s", trial, &said)
				}
				announced[trial] = true
				if after--; after == 0 {
					kill()
				}
			}
		}
		code := exitCode(run.Wait())
		for _, file := range p.files("run/trials/t/*/*/seal.json") {
			if _, known := seals[file]; !known {
				text, err := os.ReadFile(file)
				testkit.Must(p, err)
				seals[file] = string(text)
			}
		}
		for file, was := range seals {
			if text, err := os.ReadFile(file); string(text) != was {
				p.Fatalf("after %d kills %s is lost or changed: %v\n%s", kills, filepath.Dir(file), err, &said)
			}
		}
		switch {
		case code == 0 && len(seals) == 20:
			return kills
		case code != -1 || len(seals) < len(announced):
			p.Fatalf("after %d kills it exited with %d, with %d trials kept of %d announced:\n%s", kills, code, len(seals), len(announced), &said)
		}
	}
}
