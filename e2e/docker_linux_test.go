package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/sandbox/engine"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/docker"
)

func TestNoContainerOutlivesAKillAndTheRunResumes(t *testing.T) {
	t.Parallel()
	testkit.Slow(t)
	host, image := docker.Need(t)
	client, err := engine.Connect(t.Context(), testkit.Getenv("DOCKER_HOST", host))
	testkit.Must(t, err)
	mark, gate, temporary := testkit.Mark(), testkit.PublicDir(t), testkit.PublicDir(t)
	dir := testkit.Files(t, map[string]string{
		"ablate.yaml": fmt.Sprintf(`{agent: {command: "test -e %s/go || setsid sleep %s; echo ok"}, repeats: 1, sandbox: {image: %s, mounts: [%[1]q]}, arms: {a: {}}}`,
			gate, mark, image),
		"tasks/t/task.yaml": "{prompt: Go., checks: [{answer: {equals: ok}}]}",
	})
	env := []string{"DOCKER_HOST=" + host, "TMPDIR=" + temporary}
	containers := func() (n int) {
		owners, err := client.Labelled(t.Context(), "ablate.owner")
		testkit.Must(t, err)
		for _, owner := range owners {
			if strings.Contains(owner, temporary) {
				n++
			}
		}
		return n
	}
	run := exec.Command(program(), "run", "--out", "run")
	run.Dir, run.Env, run.Stderr = dir, append(environ(), env...), t.Output()
	testkit.Must(t, run.Start())
	defer run.Process.Kill() //nolint:errcheck // only if the test has failed
	testkit.Eventually(t, "the agent runs in a container", func() bool { return testkit.Running(mark) > 0 && containers() == 1 })
	testkit.Must(t, run.Process.Kill())
	_ = run.Wait()
	testkit.Eventually(t, "it is gone", func() bool { return testkit.Running(mark) == 0 && containers() == 0 })

	testkit.Write(t, gate, map[string]string{"go": ""})
	runAgent(t, dir, "run", env).tallies(t, "1 passed\n", "status")
}
