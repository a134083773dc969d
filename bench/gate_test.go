package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
)

// BenchmarkGate has the built program gate a signed run of 10,000 three-turn trials under a contract. The aim is under
// 5 s and 200 MiB. The trials of one repeat are real, on the scripted model, and the other repeats are copies of them,
// each sealed and signed for its own slot.
func BenchmarkGate(b *testing.B) {
	const tasks, repeats = 10, 500
	program := build(b)
	files := map[string]string{
		"ablate.yaml":     "{model: {script: model.yaml}, contract: contract.yaml, repeats: 1, arms: {a: {}, b: {context: guide}}}",
		"guide/AGENTS.md": "Keep your notes short, and in the file called notes.\n",
		"contract.yaml":   "{contracts: {artifacts: [{id: notes, path: notes}]}, commandPolicy: {forbiddenExecutables: [kubectl]}}",
		"model.yaml": `rules: [{steps: [{call: {tool: Bash, input: {command: "ls -l /usr"}}},
  {call: {tool: Bash, input: {command: "date > notes"}}}, {say: Done.}]}]`,
	}
	for i := range tasks {
		files[fmt.Sprintf("tasks/%d/task.yaml", i)] = "{prompt: Note it., checks: [{run: test -s notes}]}"
	}
	dir := testkit.Files(b, files)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + b.TempDir()}
		return cmd
	}
	testkit.Must(b, command("run", "--out", "one").Run())
	key, err := attest.Generate(dir + "/k")
	testkit.Must(b, err)
	multiply(b, dir+"/one", dir+"/run", repeats, key)

	var mib float64
	for b.Loop() {
		gate := command("gate", "run", "--trusted-observer-key", "k.pub")
		var out strings.Builder
		gate.Stdout, gate.Stderr = &out, &out
		testkit.Must(b, gate.Start())
		peak := testkit.PeakMiB(gate.Process)
		_ = gate.Wait() // simulated evidence is diagnostic
		if mib = max(mib, peak()); gate.ProcessState.ExitCode() != 2 || !strings.Contains(out.String(), "SIMULATED, 5000 pairs") || strings.Contains(out.String(), "unsigned") {
			b.Fatal(&out)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s")
	b.ReportMetric(mib, "peak-MiB")
}

// multiply makes a signed run in which each repeat is a copy of another run's first.
func multiply(b *testing.B, from, to string, repeats int, key *attest.Key) {
	one, err := evidence.Open(from)
	testkit.Must(b, err)
	plan := one.Plan
	plan.Repeats = repeats
	notary, err := attest.NewNotary(key, "bench")
	testkit.Must(b, err)
	run, err := evidence.Create(to, plan, notary)
	testkit.Must(b, err)
	defer run.Close()
	for _, p := range run.Plan.Schedule() {
		first := p
		first.Slot.Repeat = 1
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
