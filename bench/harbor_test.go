package bench

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/sandbox/engine"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/docker"
	"github.com/ablate/ablate/internal/tree"
)

// BenchmarkHarbor runs 20 trials under ablate and under Harbor. The aim is at most a third of Harbor's time.
func BenchmarkHarbor(b *testing.B) {
	installed := os.Getenv("ABLATE_BENCH_HARBOR")
	if installed == "" {
		b.Skip("needs Harbor with all its dependencies: see docs/performance.md")
	}
	count := sized(20)
	both := besideHarbor(b, installed, build(b), count)
	var ours, theirs time.Duration
	for b.Loop() {
		our, their := both()
		ours, theirs = ours+our, theirs+their
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N*count), "ablate-s/trial")
	b.ReportMetric(theirs.Seconds()/float64(b.N*count), "harbor-s/trial")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-harbor")
}

// besideHarbor returns a function that runs the same Harbor tasks under ablate and under Harbor, in turn, on one engine and two
// at a time. The agent is the same shell line, and the image is there already, so it is the harness that is timed. Each whole
// command counts, and each reward must be the expected one.
//
// Harbor and docker-compose are installed in the bin of an environment. The docker program is the PATH's.
func besideHarbor(b *testing.B, installed, program string, trials int) func() (ours, theirs time.Duration) {
	host, base := docker.Need(b)
	image := withRoot(b, host, base)
	const solve = "echo 42 >answer.txt"
	wanted, repeats := map[string]float64{"right": 1, "wrong": 0}, trials/2
	files := map[string]string{
		"ablate.yaml": fmt.Sprintf("{agent: {command: %q}, repeats: %d, arms: {a: {}}}", solve, repeats),
		// This spares Harbor a network for each trial, which ablate's lack, and Docker's wait for a container to stop.
		"quick.yaml": "services: {main: {network_mode: none, stop_grace_period: 0s}}",
	}
	for task, answer := range map[string]string{"right": "42", "wrong": "43"} {
		files["tasks/"+task+"/task.toml"] = fmt.Sprintf("[environment]\ndocker_image = %q\nworkdir = \"/tmp\"\n", image)
		files["tasks/"+task+"/environment/Dockerfile"] = "FROM " + image
		files["tasks/"+task+"/instruction.md"] = "Write the answer to answer.txt."
		files["tasks/"+task+"/solution/solve.sh"] = "#!/bin/bash\n" + solve
		files["tasks/"+task+"/tests/test.sh"] = "#!/bin/bash\nif grep -qx " + answer + " answer.txt; then echo 1; else echo 0; fi >/logs/verifier/reward.txt"
	}
	dir, home := testkit.Files(b, files), b.TempDir()
	plugins := filepath.Join(home, ".docker", "cli-plugins")
	testkit.Must(b, os.MkdirAll(plugins, 0o755))
	testkit.Must(b, os.Symlink(filepath.Join(installed, "bin", "docker-compose"), filepath.Join(plugins, "docker-compose")))
	env := []string{
		"PATH=" + filepath.Dir(testkit.Need(b, "docker")) + ":/usr/bin:/bin", "HOME=" + home, "DOCKER_HOST=" + host,
		"HARBOR_TELEMETRY=0", "LITELLM_LOCAL_MODEL_COST_MAP=True", // or it would call out
	}
	run := func(args ...string) time.Duration {
		return timed(b, func() error {
			cmd := exec.CommandContext(b.Context(), args[0], args[1:]...)
			cmd.Dir, cmd.Env = dir, env
			if out, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w\n%s", args[0], err, out)
			}
			return nil
		})
	}
	return func() (ours, theirs time.Duration) {
		out := b.TempDir()
		theirs = run(filepath.Join(installed, "bin", "harbor"), "run", "--path", "tasks", "--agent", "oracle", "--n-attempts", fmt.Sprint(repeats),
			"--n-concurrent", fmt.Sprint(jobs), "--jobs-dir", out, "--job-name", "job", "--extra-docker-compose", "quick.yaml", "--quiet")
		ours = run(program, "run", "--jobs", fmt.Sprint(jobs), "--out", out+"/run", "--no-verify")
		for task, reward := range wanted {
			allHave(b, out+"/job/"+task+"__*/result.json", "verifier_result.rewards.reward", reward, repeats)
			allHave(b, out+"/run/trials/"+task+"/a/*/grades.jsonl", "checks.0.reward", reward, repeats)
		}
		return ours, theirs
	}
}

// withRoot returns an image in which root has that name, by which Harbor asks for it.
func withRoot(b *testing.B, host, base string) (image string) {
	client, err := engine.Connect(b.Context(), testkit.Getenv("DOCKER_HOST", host))
	testkit.Must(b, err)
	defer client.Close()
	recipe := tree.Text("Dockerfile", "FROM "+base+"\nRUN echo root:x:0:0::/root:/bin/sh >/etc/passwd && echo root:x:0: >/etc/group && mkdir /root")
	testkit.Must(b, client.Build(b.Context(), base+"-root", tree.Of(recipe), false, io.Discard))
	return base + "-root"
}

// allHave fails unless so many JSON files match a pattern, each with a number at a path.
func allHave(b *testing.B, pattern, path string, want float64, count int) {
	names, err := filepath.Glob(pattern)
	if testkit.Must(b, err); len(names) != count {
		b.Fatalf("%d files match %s, and not %d", len(names), pattern, count)
	}
	for _, name := range names {
		text, err := os.ReadFile(name)
		testkit.Must(b, err)
		if got := gjson.GetBytes(text, path); got.Type != gjson.Number || got.Num != want {
			b.Fatalf("%s has %q at %s, and not %v. %s", name, got.Raw, path, want, gjson.GetBytes(text, "exception_info.exception_message"))
		}
	}
}
