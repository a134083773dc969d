package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/testkit"
)

// BenchmarkDatabase runs trials one at a time whose agent only counts the bookshop's books. It gives the time of a
// whole trial, with the start and the end of its own server, and with its share of the one seeding. The aim is under 0.5 s.
func BenchmarkDatabase(b *testing.B) {
	const trials = 40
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

// BenchmarkGradeV3 grades the bookshop's v3 on its Go reference, which is already built. It gives the time of the whole
// command, which also makes and seeds a database, and waits 2 s for the payment that hangs. The aim is under 5 s.
func BenchmarkGradeV3(b *testing.B) {
	program := build(b)
	task, err := filepath.Abs("../suites/bookshop/tasks/v3")
	testkit.Must(b, err)
	dir := testkit.Files(b, map[string]string{"solution/start.sh": "exec ./server\n"})
	compile := exec.Command("go", "build", "-o", dir+"/solution/server", task+"/solutions/go")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	testkit.Must(b, compile.Run())
	for b.Loop() {
		if out := output(b, program, dir, "score", "--workspace", "solution", "--task", task); !strings.Contains(out, "passed, with a score of 1.00") {
			b.Fatal(out)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((b.Elapsed() / time.Duration(b.N)).Seconds(), "s")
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
