package bench

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/servers"
)

// BenchmarkFleet runs ablate-fleet on Temporal's dev server and SeaweedFS, with all its workers on this machine.
//
// Scaling times a whole run of 64 trials that each wait 10 s, on one worker and on four, with four jobs each. The aim
// is 3.5 times the throughput. History runs trials that only print, and reads the longest history from Temporal, which
// ends a workflow at 51,200 events or 50 MB.
func BenchmarkFleet(b *testing.B) {
	s := servers.Start(b)
	program := servers.Build(b)
	s.Await(b)
	onFleet(b, s, program, 1, 4, "echo 42") // or the one worker would pay for the servers' cold start
	b.Run("scaling", func(b *testing.B) {
		agent := "sleep 10; echo 42"
		if testing.Short() {
			agent = "echo 42"
		}
		var one, four time.Duration
		for b.Loop() {
			took, _ := onFleet(b, s, program, 1, sized(64), agent)
			one += took
			took, _ = onFleet(b, s, program, 4, sized(64), agent)
			four += took
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(one.Seconds()/float64(b.N), "one-worker-s")
		b.ReportMetric(four.Seconds()/float64(b.N), "four-workers-s")
		b.ReportMetric(one.Seconds()/four.Seconds(), "x-throughput")
	})
	counts := []int{20, 2000}
	if testing.Short() {
		counts = counts[:1]
	}
	for _, trials := range counts {
		b.Run(fmt.Sprint("history-", trials), func(b *testing.B) {
			for b.Loop() {
				took, queue := onFleet(b, s, program, 2, trials, "echo 42")
				var workflows, events, size int
				testkit.Eventually(b, "Temporal lists the workflows", func() bool {
					workflows, events, size = s.Histories(b, queue)
					return workflows > trials
				})
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(trials)/took.Seconds(), "trials/s")
				b.ReportMetric(float64(workflows), "workflows")
				b.ReportMetric(float64(events), "most-events")
				b.ReportMetric(float64(size), "most-bytes")
			}
		})
	}
}

// onFleet times a run on workers that are ready for it, and on a queue of its own.
func onFleet(b *testing.B, s *servers.Servers, program string, workers, trials int, agent string) (_ time.Duration, queue string) {
	dir := testkit.Files(b, map[string]string{
		"ablate.yaml":       fmt.Sprintf("{agent: {command: %q}, repeats: %d, arms: {a: {}, b: {}}}", agent, trials/2),
		"tasks/t/task.yaml": "{prompt: Answer., checks: [{answer: {equals: 42}}]}",
	})
	queue = filepath.Base(dir)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append(args, "--queue", queue, "--store", "s3://"+servers.Bucket)...)
		cmd.Dir, cmd.Env = dir, append(s.Environ(), "PATH=/usr/bin:/bin", "HOME="+b.TempDir())
		return cmd
	}
	for range workers {
		worker := command("worker", "--jobs", "4")
		log, err := worker.StderrPipe()
		testkit.Must(b, err)
		testkit.Must(b, worker.Start())
		defer func() {
			_ = worker.Process.Kill()
			_ = worker.Wait()
		}()
		if line, _ := bufio.NewReader(log).ReadString('\n'); !strings.Contains(line, "is ready") {
			b.Fatalf("the worker says: %s", line)
		}
		go io.Copy(io.Discard, log) //nolint:errcheck // it ends with the worker
	}
	var out strings.Builder
	run := command("run", "--out", "run", "--jobs", fmt.Sprint(4*workers))
	run.Stderr = &out
	took := timed(b, run.Run)
	if passed := strings.Count(out.String(), "] passed "); passed != trials {
		b.Fatalf("%d trials passed:\n%s", passed, &out)
	}
	return took, queue
}
