package bench

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/observe"
)

const hello = `package main

import ("encoding/json"; "os")

func main() { json.NewEncoder(os.Stdout).Encode(os.Args) }
`

// BenchmarkObservation runs go build, and then the creation of many files, in two sandboxes in turn, of which one is observed as under a contract: programs,
// connections, writes, and the reads and versions of a file. For go build the aim is under 10% more time.
func BenchmarkObservation(b *testing.B) {
	testkit.Need(b, "go")
	backend, err := sandbox.New(b.Context(), sandbox.Namespace, sandbox.Host{Getenv: os.Getenv})
	if err != nil {
		testkit.Skip(b, "needs a sandbox: %v", err)
	}
	defer backend.Close()
	for _, c := range [][3]string{
		{"cold", "rm -rf ~/.cache hello", "go build"}, {"edited", `echo "var _ = $(date +%s%N)" >>main.go`, "go build"},
		{"files", "rm -rf many; mkdir many", "cd many; seq 5000 | xargs touch"},
	} {
		b.Run(c[0], func(b *testing.B) {
			record, err := evidence.NewRecorder(b.TempDir(), nil)
			testkit.Must(b, err)
			var envs [2]sandbox.Env
			for i := range envs {
				envs[i], err = backend.Open(b.Context(), sandbox.Limits{})
				testkit.Must(b, err)
				defer envs[i].Close()
				testkit.Must(b, envs[i].CopyIn(b.Context(), sandbox.Workspace, tree.Of(tree.Text("go.mod", "module hello\n"), tree.Text("main.go", hello))))
			}
			adapter, _ := agent.Lookup("command")
			log := observe.New(record, adapter, &evidence.Watch{Files: []string{"state"}, States: []string{"state"}})
			log.Attach(b.Context(), envs[1], nil)
			run := func(env sandbox.Env, line string) time.Duration {
				var out strings.Builder
				start := time.Now()
				if exit, err := env.Exec(b.Context(), sandbox.Cmd{Args: sandbox.Shell(line), Stdout: &out, Stderr: &out}); err != nil || exit.Code != 0 {
					b.Fatalf("%s: %v\n%s", line, err, &out)
				}
				return time.Since(start)
			}
			for i := 0; i < len(envs) && c[0] == "edited"; i++ {
				run(envs[i], "go build")
			}
			var took [2]time.Duration
			for n := 0; b.Loop(); n++ {
				for _, i := range []int{n % 2, 1 - n%2} {
					run(envs[i], c[1])
					took[i] += run(envs[i], c[2])
				}
			}
			var programs int
			record.Arrange(func(events []evidence.Event) []evidence.Event {
				for _, e := range events {
					if e.Type == evidence.EventExec && (strings.HasSuffix(e.Path, "/compile") || strings.HasSuffix(e.Path, "/touch")) {
						programs++
					}
				}
				return events
			})
			if programs < b.N {
				b.Fatalf("%d programs were seen in %d runs", programs, b.N)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took[0].Seconds()/float64(b.N), "unobserved-s")
			b.ReportMetric(took[1].Seconds()/float64(b.N), "observed-s")
			b.ReportMetric(100*(took[1].Seconds()/took[0].Seconds()-1), "%-more")
		})
	}
}
