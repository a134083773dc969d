package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
)

// A largeRun is signed, and has 10,000 three-turn trials under a contract.
type largeRun struct{ program, dir, home string }

func (r *largeRun) command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.program, args...)
	cmd.Dir, cmd.Env = r.dir, []string{"PATH=/usr/bin:/bin", "HOME=" + r.home}
	return cmd
}

func pairs() string { return fmt.Sprintf("SIMULATED, %d pairs", sized(5000)) }

// BenchmarkReading reads a largeRun of 500 tasks. The trials of one task are real, on the scripted model, and the others
// are copies of them, each sealed and signed for its own slot.
func BenchmarkReading(b *testing.B) {
	files := map[string]string{
		"ablate.yaml":     "{model: {script: model.yaml}, contract: contract.yaml, repeats: 1, arms: {a: {}, b: {context: guide}}}",
		"guide/AGENTS.md": "Keep your notes short, and in the file called notes.\n",
		"contract.yaml":   "{contracts: {artifacts: [{id: notes, path: notes}]}, commandPolicy: {forbiddenExecutables: [kubectl]}}",
		"model.yaml": `rules: [{steps: [{call: {tool: Bash, input: {command: "ls -l /usr"}}},
  {call: {tool: Bash, input: {command: "uname > notes"}}}, {say: Done.}]}]`,
		"tasks/0/task.yaml": "{prompt: Note it., checks: [{run: test -s notes}]}",
	}
	r := &largeRun{build(b), testkit.Files(b, files), b.TempDir()}
	testkit.Must(b, r.command("run", "--out", "one").Run())
	key, err := attest.Generate(r.dir + "/k")
	testkit.Must(b, err)
	multiply(b, r.dir+"/one", r.dir+"/run", sized(500), 10, key)
	b.Run("gate", r.gate)
	b.Run("page", r.writePage)
	for _, name := range []string{"decision", "trace-diff", "trajectory", "economics", "trials", "trend", "ranking"} {
		b.Run("report/"+name, func(b *testing.B) {
			for b.Loop() {
				if out, _ := r.command("report", name, "run").CombinedOutput(); !strings.Contains(string(out), "> SIMULATED") {
					b.Fatalf("%s", out)
				}
			}
		})
	}
}

// gate has the built program decide. The aim is under 5 s and 200 MiB.
func (r *largeRun) gate(b *testing.B) {
	var mib float64
	for b.Loop() {
		gate := r.command("gate", "run", "--trusted-observer-key", "k.pub", "--out", "gated")
		var out strings.Builder
		gate.Stdout, gate.Stderr = &out, &out
		testkit.Must(b, gate.Start())
		peak := testkit.PeakMiB(gate.Process)
		_ = gate.Wait() // simulated evidence is diagnostic
		if mib = max(mib, peak()); gate.ProcessState.ExitCode() != 2 || !strings.Contains(out.String(), pairs()) || strings.Contains(out.String(), "unsigned") {
			b.Fatal(&out)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s")
	b.ReportMetric(mib, "peak-MiB")
}

// multiply makes a signed run in which each task and repeat is a copy of another run's first.
func multiply(b *testing.B, from, to string, tasks, repeats int, key *attest.Key) {
	one, err := evidence.Open(from)
	testkit.Must(b, err)
	plan := one.Plan
	plan.Repeats, plan.Tasks = repeats, slices.Repeat(plan.Tasks, tasks)
	for i := range plan.Tasks {
		plan.Tasks[i].ID = strconv.Itoa(i)
	}
	notary, err := attest.NewNotary(key, "bench")
	testkit.Must(b, err)
	run, err := evidence.Create(to, plan, notary)
	testkit.Must(b, err)
	defer run.Close()
	for _, p := range run.Plan.Schedule() {
		first := p
		first.Slot.Task, first.Slot.Repeat = "0", 1
		model, err := one.Trial(first)
		testkit.Must(b, err)
		recorder, err := evidence.NewRecorder(run.Staging(), nil)
		testkit.Must(b, err)
		for name := range model.Files {
			data, err := os.ReadFile(filepath.Join(model.Dir, name))
			testkit.Must(b, err)
			recorder.Text(name, string(data), false)
		}
		seal := model.Seal
		seal.Run, seal.Slot = run.ID, p.Slot
		t, err := recorder.Seal(seal)
		testkit.Must(b, err)
		testkit.Must(b, errors.Join(t.AddSearch(model.Searches[0]), t.AddGrade(model.Grades[0], nil), t.SignWith(notary), run.Commit(t)))
	}
	run.State = evidence.Finished
	testkit.Must(b, errors.Join(run.Inputs().Import(one.Inputs(), plan.Layers()...), run.Finish()))
}
