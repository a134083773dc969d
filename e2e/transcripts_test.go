package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

// keeps holds the line that copies each agent's own record of its sessions into the folder kept. A trial drops its home.
var keeps = map[string]string{
	"claude-code": "cp -r ~/.claude/projects kept",
	"codex":       "cp -r ~/.codex/sessions kept",
	"gemini":      "cp -r ~/.gemini/tmp/*/chats kept",
	"opencode":    `mkdir kept; for id in $(grep -oh 'ses_[[:alnum:]]*' ~/printed | sort -u); do "$program" export "$id" >"kept/$id.json" & done; wait`,
}

var (
	counts      = []string{experiment.MetricTurns, experiment.MetricToolCalls}
	tokenCounts = []string{experiment.MetricTokens, experiment.MetricTokensIn, experiment.MetricTokensOut, experiment.MetricCacheCreation, experiment.MetricCacheRead}
	// unprinted holds what each agent's standard output cannot tell once a sub-agent has run.
	unprinted = map[string][]string{
		"claude-code": counts[:1], "gemini": counts[:1], "codex": slices.Concat(counts, tokenCounts), "opencode": slices.Concat(counts, tokenCounts),
	}
)

func TestImportedTranscriptsAddUpToWhatTheWireCounted(t *testing.T) {
	t.Parallel()
	need(t, "slow")
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) {
			path := strings.TrimPrefix(agentPath(t, name), "PATH=")
			adapter, _ := agent.Lookup(name)
			program, wrappers := adapter.VersionCommand[0], testkit.PublicDir(t)
			testkit.Must(t, os.WriteFile(filepath.Join(wrappers, program), fmt.Appendf(nil,
				"#!/bin/sh\ntest \"$1\" = --version && exec echo %s\nprogram=%s/%s\n\"$program\" \"$@\" >~/printed\n%s\ncat ~/printed\n",
				adapter.Tested, filepath.SplitList(path)[0], program, keeps[name]), 0o755))
			steps := slices.Concat([]string{"{say: Let me look., " + d.shell("echo looked")[1:], d.edit}, d.delegate, []string{"{say: Mended.}", d.shell("echo heard"), d.report})
			for i, step := range steps {
				steps[i] = fmt.Sprintf("{usage: {input: %d, output: %d, cache_read: %d, cache_write: %d}, %s", 1000+i, 100+i, 7000+i, 30+i, step[1:])
			}
			own := len(steps) - 2
			dir := testkit.Files(t, map[string]string{
				"ablate.yaml":                fmt.Sprintf("{agent: %s, model: %s, repeats: 1, arms: {a: {subagents: auditor.md}}}", name, d.model),
				"model.yaml":                 "rules:\n" + rule("{contains: stern auditor}", steps[own:]...) + rule("{}", steps[:own]...),
				"auditor.md":                 change["auditor.md"],
				"tasks/sum/task.yaml":        "{prompt: Mend the sum., checks: [{answer: {equals: Mended.}}]}",
				"tasks/sum/workspace/sum.sh": "echo $(($1 - $2))\n",
			})
			env := append((&upstream{}).play(t, dir+"/model.yaml", -1), "PATH="+wrappers+":"+path)
			live := runAgent(t, dir, "live", env, "--no-preflight")
			live.tallies(t, fmt.Sprintf("1 passed %d\n", len(steps)), "status", "turns")
			trial := live.trial(t, "sum", "a")
			folder, err := tree.Open(dir)
			testkit.Must(t, err)
			defer folder.Close()
			testkit.Must(t, folder.Lay(trial.Changes(nil)))
			testkit.Write(t, dir, map[string]string{"printed.jsonl": string(trial.file(t, evidence.TranscriptFile))})

			for source, unknown := range map[string][]string{"kept": nil, "printed.jsonl": unprinted[name]} {
				ablate(t, dir, nil, "import", "a="+source, "--task", "sum", "--out", source+"-run")
				imported := agentRun{dir: filepath.Join(dir, source+"-run")}
				imported.tallies(t, "1 a\n", "arm")
				got, err := evidence.OpenTrial(imported.dir + "/trials/sum/a/1")
				testkit.Must(t, err)
				for _, metric := range slices.Concat(counts, tokenCounts) {
					if value, known := got.Metrics[metric]; known == slices.Contains(unknown, metric) || known && value != trial.Metrics[metric] {
						t.Errorf("%s gives %s %v (known: %v), and the wire %v", source, metric, value, known, trial.Metrics[metric])
					}
				}
				if answer, _ := got.Answer(nil); answer != "Mended." || unknown == nil && (!slices.Equal(got.Tools, trial.Tools) || got.Warnings != nil) {
					t.Errorf("%s gives the answer %q, the tools %v for %v, and the warnings %v", source, answer, got.Tools, trial.Tools, got.Warnings)
				}
			}
		})
	}
}
