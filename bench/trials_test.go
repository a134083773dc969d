package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ablate/ablate/internal/testkit"
)

const trials, jobs = 200, 2

// The agent that only prints its answer, and the check of that.
const echo, isAnswer = "echo 42", "answer: {equals: 42}"

// BenchmarkTrials runs 200 trials of an agent that only prints its answer, two at a time, through the built program.
// In turn with that it starts bare bubblewrap as often, with the same namespaces and the same command.
// With an answer check the aim is at most 2.5 times that floor. A run check needs a
// second sandbox, and is measured beside it.
func BenchmarkTrials(b *testing.B) {
	bwrap := testkit.Need(b, "bwrap")
	program := build(b)
	b.Run("answer", func(b *testing.B) { measure(b, program, bwrap, isAnswer) })
	b.Run("run", func(b *testing.B) { measure(b, program, bwrap, `run: grep -q 42 "$ABLATE_ANSWER_FILE"`) })
}

// sized returns a count, or under -short a tenth of it, which only shows that a benchmark works.
func sized(count int) int {
	if testing.Short() {
		return max(1, count/10)
	}
	return count
}

func build(b *testing.B) (program string) {
	program = filepath.Join(b.TempDir(), "ablate")
	cmd := exec.Command("go", "build", "-o", program, "../cmd/ablate")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	testkit.Must(b, cmd.Run())
	return program
}

func measure(b *testing.B, program, bwrap, check string) {
	var ours, floor time.Duration
	var mib float64
	for b.Loop() {
		floor += timed(b, func() error { return bareStarts(bwrap) })
		took, peak := load{agent: echo, check: check, trials: trials, jobs: jobs}.run(b, program)
		ours, mib = ours+took, max(mib, peak)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N), "ablate-s")
	b.ReportMetric(floor.Seconds()/float64(b.N), "bwrap-s")
	b.ReportMetric(ours.Seconds()/floor.Seconds(), "x-floor")
	b.ReportMetric(mib, "peak-MiB")
}

// A load is a run of ten tasks and two arms, in which every trial must pass.
type load struct {
	agent, check string
	trials, jobs int
}

// run returns the time of the whole command, and the peak memory of its main process.
func (l load) run(b *testing.B, program string) (took time.Duration, mib float64) {
	const tasks = 10
	files := map[string]string{"ablate.yaml": fmt.Sprintf("agent: {command: %q}\nrepeats: %d\narms: {a: {}, b: {}}\n", l.agent, l.trials/tasks/2)}
	for i := range tasks {
		files[fmt.Sprintf("tasks/%d/task.yaml", i)] = "prompt: What is the answer?\nchecks:\n  - " + l.check
	}
	run := exec.Command(program, "run", testkit.Files(b, files), "--jobs", fmt.Sprint(l.jobs), "--out", filepath.Join(b.TempDir(), "run"))
	var out strings.Builder
	var peak func() float64
	run.Env, run.Stderr = []string{"PATH=/usr/bin:/bin", "HOME=" + b.TempDir()}, &out
	took = timed(b, func() error {
		if err := run.Start(); err != nil {
			return err
		}
		peak = testkit.PeakMiB(run.Process)
		return run.Wait()
	})
	if passed := strings.Count(out.String(), "] passed "); passed != l.trials {
		b.Fatalf("%d trials passed:\n%s", passed, &out)
	}
	return took, peak()
}

func timed(b *testing.B, work func() error) time.Duration {
	start := time.Now()
	testkit.Must(b, work())
	return time.Since(start)
}

func bareStarts(bwrap string) error {
	var group errgroup.Group
	group.SetLimit(jobs)
	for range trials {
		group.Go(exec.Command(bwrap, "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev",
			"sh", "-c", echo).Run)
	}
	return group.Wait()
}
