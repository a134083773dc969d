package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial"
)

// BenchmarkLargeWorkspace runs trials of two arms in turn on a git repository of 50,000 files. The agent runs git
// status, edits five files, deletes one and renames a folder, and a run check grades that. A start lasts from the call for a
// trial to the call for its agent. The aim is under 0.5 s for each but the first.
func BenchmarkLargeWorkspace(b *testing.B) {
	testkit.Need(b, "git")
	getenv := testkit.Getenv("PATH", "/usr/bin:/bin")
	inner, err := sandbox.New(b.Context(), sandbox.Auto, sandbox.Host{Getenv: getenv})
	if errors.Is(err, sandbox.ErrNoIsolation) {
		testkit.Skip(b, "needs user namespaces: %v", err)
	}
	testkit.Must(b, err)
	defer inner.Close()
	backend := &watched{Backend: inner}
	host := &trial.Host{Backend: backend, Inputs: evidence.Store(b.TempDir()), Staging: b.TempDir(), Getenv: getenv}
	specs, setup := largeSpecs(b, host), now()
	run := func(n int) (start, whole moment) {
		spec := specs[n%2]
		spec.Slot.Repeat, backend.firstExec = n+1, nil
		before := now()
		t, _, err := host.Run(b.Context(), spec, nil)
		testkit.Must(b, err)
		if len(t.Grades) != 1 || t.Grades[0].Status != evidence.Passed {
			b.Fatalf("got %+v", t)
		}
		return backend.firstExec.since(before), now().since(before)
	}
	run(0)
	first := now().since(setup)
	var starts, wholes []moment
	for b.Loop() {
		for range specs {
			start, whole := run(len(starts) + 1)
			starts, wholes = append(starts, start), append(wholes, whole)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(first.wall, "first-trial-s")
	for name, moments := range map[string][]moment{"start": starts, "trial": wholes} {
		var wall, cpu []float64
		for _, m := range moments {
			wall, cpu = append(wall, m.wall), append(cpu, m.cpu)
		}
		slices.Sort(wall)
		slices.Sort(cpu)
		b.ReportMetric(wall[len(wall)/2], name+"-s")
		b.ReportMetric(wall[len(wall)-1], name+"-worst-s")
		b.ReportMetric(cpu[len(cpu)/2], name+"-cpu-s")
	}
}

func largeSpecs(b *testing.B, host *trial.Host) (specs []trial.Spec) {
	files := sized(50_000)
	random := rand.New(rand.NewPCG(1, 2))
	workspace, err := host.Inputs.Put(func(yield func(tree.Entry, error) bool) {
		for i := range files {
			// A start does not read the files. That most are empty shortens only the first copy and the final removal.
			text := ""
			if i%10 == 1 {
				text = strings.Repeat("a line of text\n", 1+random.IntN(256))
			}
			if !yield(tree.Text(fmt.Sprintf("p%d/d%d/f%d.txt", i/1000, i/20%50, i%20), text), nil) {
				return
			}
		}
	}, evidence.Plain, nil)
	testkit.Must(b, err)
	guide, err := host.Inputs.Put(tree.Of(tree.Text("AGENTS.md", "Be brief.\n")), evidence.Plain, nil)
	testkit.Must(b, err)
	task := evidence.Task{
		Given:   evidence.Given{Prompt: "Edit.", Workspace: workspace, Git: evidence.OneCommit},
		Grading: evidence.Grading{Checks: []experiment.Check{{Run: `test "$(git status --porcelain | wc -l)" = 27`}}},
	}
	const agent = `test -z "$(git status --porcelain)" || exit; d=d$((ABLATE_REPEAT % 50))
for f in 1 3 5 7 9; do echo edit >>p1/$d/f$f.txt; done; rm p2/$d/f2.txt; mv p3/$d p3/renamed`
	preparer := &trial.Preparer{Host: host}
	for _, context := range []evidence.Layer{"", guide} {
		arm := evidence.Arm{Setting: evidence.Setting{Agent: experiment.Agent{Name: "command", Command: agent}, Limits: experiment.DefaultLimits}}
		arm.Context = context
		start, err := preparer.Start(b.Context(), &task, &arm)
		testkit.Must(b, err)
		specs = append(specs, trial.Spec{Run: "r", Slot: evidence.Slot{Task: "t", Arm: "a"}, Task: task, Arm: arm, Start: start})
	}
	return specs
}

// A moment is a reading of the clock and of the processor time of this process and its ended children, in seconds.
type moment struct{ wall, cpu float64 }

var launched = time.Now()

func now() moment {
	m := moment{wall: time.Since(launched).Seconds()}
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if err := syscall.Getrusage(who, &usage); err != nil {
			panic(os.NewSyscallError("getrusage", err))
		}
		m.cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	return m
}

func (m moment) since(earlier moment) moment {
	return moment{m.wall - earlier.wall, m.cpu - earlier.cpu}
}

// watched notes when the first command is asked for.
type watched struct {
	sandbox.Backend
	firstExec *moment
}

func (w *watched) Open(ctx context.Context, limits sandbox.Limits) (sandbox.Env, error) {
	env, err := w.Backend.Open(ctx, limits)
	return watchedEnv{env, w}, err
}

type watchedEnv struct {
	sandbox.Env
	by *watched
}

func (e watchedEnv) Exec(ctx context.Context, cmd sandbox.Cmd) (sandbox.Exit, error) {
	if e.by.firstExec == nil {
		e.by.firstExec = new(now())
	}
	return e.Env.Exec(ctx, cmd)
}
