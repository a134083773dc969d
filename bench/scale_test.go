package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/testkit"
)

// BenchmarkScale runs 2,000 trials and then 20,000. The aim is at most 11 times the time, in under 100 MiB.
func BenchmarkScale(b *testing.B) {
	program := build(b)
	var few, many time.Duration
	var mib float64
	count := 20 * sized(sized(100))
	for b.Loop() {
		first, _ := load{agent: echo, check: isAnswer, trials: count, jobs: jobs}.run(b, program)
		second, peak := load{agent: echo, check: isAnswer, trials: 10 * count, jobs: jobs}.run(b, program)
		few, many, mib = few+first, many+second, max(mib, peak)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(few.Seconds()/float64(b.N), "few-s")
	b.ReportMetric(many.Seconds()/float64(b.N), "many-s")
	b.ReportMetric(many.Seconds()/few.Seconds(), "x-few")
	b.ReportMetric(mib, "peak-MiB")
}

// BenchmarkWaiting runs 200 agents at once, each of which waits ten seconds. What the run takes beyond those is
// reported; under ten more means that all were alive together.
func BenchmarkWaiting(b *testing.B) {
	program, count, wait := build(b), sized(200), sized(10)
	var beyond time.Duration
	var mib float64
	for b.Loop() {
		took, peak := load{agent: fmt.Sprintf("sleep %d; %s", wait, echo), check: isAnswer, trials: count, jobs: count}.run(b, program)
		beyond, mib = beyond+took-time.Duration(wait)*time.Second, max(mib, peak)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(beyond.Seconds()/float64(b.N), "beyond-s")
	b.ReportMetric(mib, "peak-MiB")
}

// BenchmarkVersion is the median of 101 runs of ablate --version. The aim is under 15 ms.
func BenchmarkVersion(b *testing.B) {
	program := build(b)
	var times []time.Duration
	for b.Loop() {
		for range sized(101) {
			cmd := exec.Command(program, "--version")
			cmd.Env = []string{}
			start := time.Now()
			testkit.Must(b, cmd.Run())
			times = append(times, time.Since(start))
		}
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, "ms")
}
