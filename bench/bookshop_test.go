package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

// BenchmarkDatabase runs trials one at a time whose agent only counts the bookshop's books. It gives the time of a
// whole trial, with the start and the end of its own server, and with its share of the one seeding. The aim is under 0.5 s.
func BenchmarkDatabase(b *testing.B) {
	trials := sized(40)
	testkit.Need(b, "psql")
	program := build(b)
	seed, err := filepath.Abs("../suites/bookshop/seed")
	testkit.Must(b, err)
	dir := testkit.Files(b, map[string]string{
		"ablate.yaml": fmt.Sprintf("{agent: {command: psql -Atc 'SELECT count(*) FROM book'}, repeats: %d, arms: {a: {}}}", trials),
		"tasks/count/task.yaml": fmt.Sprintf("{prompt: Count., services: {db: {postgres: {seed: [%q, %q]}}}, checks: [{answer: {equals: 22}}]}",
			seed+"/schema.sql", seed+"/rows.sql"),
	})
	for b.Loop() {
		if out := output(b, program, dir, "run", "--jobs", "1", "--out", b.TempDir()+"/run"); strings.Count(out, "] passed ") != trials {
			b.Fatal(out)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N*trials), "s/trial")
}

// BenchmarkGradeV3 grades a run of the bookshop's v3 again, a trial at a time, on the Go reference already built. It gives
// the time of one grading, with its database, its share of the one seeding, and 2 s for the payment that hangs. The aim is under 5 s.
func BenchmarkGradeV3(b *testing.B) {
	trials := sized(5)
	program := build(b)
	dir := testkit.Files(b, map[string]string{
		"ablate.yaml":       fmt.Sprintf(`{agent: {command: "true"}, tasks: ["suite:bookshop"], repeats: %d, arms: {a: {context: solution}}}`, trials),
		"solution/start.sh": "exec ./server\n",
	})
	compile := exec.Command("go", "build", "-ldflags=-s", "-o", dir+"/solution/server", "../suites/bookshop/tasks/v3/solutions/go")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	testkit.Must(b, compile.Run())
	output(b, program, dir, "run", "--task", "v3", "--no-verify", "--out", "run")
	for b.Loop() {
		out := output(b, program, dir, "score", "run", "--jobs", "1")
		if strings.Count(out, "] passed ") != trials {
			b.Fatal(out)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N*trials), "s/trial")
}

func output(b *testing.B, program, dir string, args ...string) string {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + b.TempDir()}
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return string(out)
}
