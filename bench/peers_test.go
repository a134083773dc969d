package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/testkit"
)

// A peer is another tool that is given the work of BenchmarkTrials. Neither of these puts the agent in a sandbox.
type peer struct {
	name    string
	files   map[string]string
	command []string // its program is below ABLATE_BENCH_PEERS
	// results matches the file that it writes, and passed counts the trials that passed in that.
	results, passed string
}

var peers = []peer{{
	name: "promptfoo",
	files: map[string]string{"promptfooconfig.yaml": fmt.Sprintf(`prompts: ["What is the answer? {{n}}"]
providers: ["exec: sh -c '%s'"]
defaultTest: {assert: [{type: equals, value: "42"}]}
tests: [%s]`, echo, strings.Repeat("{vars: {n: 1}}, ", 10))},
	command: []string{"node_modules/.bin/promptfoo", "eval", "--repeat", fmt.Sprint(trials / 10), "--max-concurrency", fmt.Sprint(jobs),
		"--no-cache", "--no-table", "--no-progress-bar", "--output", "results.json"},
	results: "results.json", passed: "results.stats.successes",
}, {
	name: "inspect",
	files: map[string]string{"work.py": fmt.Sprintf(`from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import match
from inspect_ai.solver import solver
from inspect_ai.util import subprocess

@solver
def agent():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("agent", (await subprocess(["sh", "-c", %q])).stdout)
        return state
    return solve

@task
def work():
    return Task(dataset=[Sample(input="What is the answer?", target="42") for _ in range(10)], solver=agent(), scorer=match(), epochs=%d)
`, echo, trials/10)},
	command: []string{"py/bin/inspect", "eval", "work.py", "--model", "none", "--max-samples", fmt.Sprint(jobs), "--display", "none", "--log-format", "json"},
	results: "logs/*.json", passed: `samples.#(scores.match.value=="C")#|#`,
}}

// BenchmarkPeers gives the same 200 trials to bare bubblewrap, ablate and each peer in turn, and times each whole command.
// The aims are at most 2.5 times bubblewrap's time and at most a quarter of promptfoo's. Harbor needs Docker, so ablate
// runs there too, and both are left out unless ABLATE_BENCH_HARBOR is set.
func BenchmarkPeers(b *testing.B) {
	installed := os.Getenv("ABLATE_BENCH_PEERS")
	if installed == "" {
		b.Skip("needs promptfoo and Inspect: see docs/performance.md")
	}
	bwrap, program := testkit.Need(b, "bwrap"), build(b)
	for _, p := range peers {
		p.run(b, bwrap, installed) // the first start compiles and caches
	}
	var inDocker func() (ours, theirs time.Duration)
	if harbor := os.Getenv("ABLATE_BENCH_HARBOR"); harbor != "" {
		inDocker = besideHarbor(b, harbor, program, trials)
	}
	took := map[string]time.Duration{}
	for b.Loop() {
		const rounds = 5 // of those that take seconds
		for range rounds {
			took["bwrap"] += timed(b, func() error { return bareStarts(bwrap) }) / rounds
			ours, _ := load{agent: echo, check: isAnswer, trials: trials, jobs: jobs}.run(b, program)
			took["ablate"] += ours / rounds
			for _, p := range peers {
				took[p.name] += p.run(b, bwrap, installed) / rounds
			}
		}
		if inDocker != nil {
			ours, theirs := inDocker()
			took["ablate-docker"] += ours
			took["harbor"] += theirs
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, total := range took {
		b.ReportMetric(total.Seconds()/float64(b.N), name+"-s")
	}
}

func (p peer) run(b *testing.B, bwrap, installed string) time.Duration {
	dir := testkit.Files(b, p.files)
	// With no network, it can neither call out nor wait for an answer.
	cmd := exec.Command(bwrap, append([]string{"--unshare-net", "--dev-bind", "/", "/", filepath.Join(installed, p.command[0])}, p.command[1:]...)...)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + filepath.Dir(testkit.Need(b, "node")) + ":/usr/bin:/bin", "HOME=" + filepath.Join(installed, "home"),
		"PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1",
	}
	took := timed(b, func() error {
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", p.name, err, out)
		}
		return nil
	})
	results, err := filepath.Glob(filepath.Join(dir, p.results))
	if testkit.Must(b, err); len(results) != 1 {
		b.Fatalf("%s wrote %v", p.name, results)
	}
	text, err := os.ReadFile(results[0])
	testkit.Must(b, err)
	if passed := gjson.GetBytes(text, p.passed).Int(); passed != trials {
		b.Fatalf("%d trials passed under %s", passed, p.name)
	}
	return took
}
