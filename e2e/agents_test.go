package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/testkit/docker"
)

const (
	turnLimit   = 12
	childTokens = 4321
)

// awkwardPrompt would not survive as an argument.
var awkwardPrompt = `--fix the "sum" in 'sum.sh', $HOME and \n aside.` + "\n" + strings.Repeat("Mind the sign. ", 9000) + "Go."

// change is one of each kind, as an arm gives it to any agent.
var change = map[string]string{
	"guide.md":                       "Arithmetic lives in sum.sh, so look there first.\n",
	"arithmetic/SKILL.md":            "---\nname: arithmetic\ndescription: Explains how sums are made here.\n---\nA plus sign adds two numbers.\n",
	"auditor.md":                     "---\nname: auditor\ndescription: 'Checks the books: \"twice\".'\nmodel: inherit\n---\nYou are a stern auditor.\n",
	"kit/.claude-plugin/plugin.json": `{"name": "kit"}`,
	"kit/skills/rounding/SKILL.md":   "---\nname: rounding\ndescription: Rounds amounts to whole cents.\n---\nHalves go up.\n",
	"kit/agents/clerk.md":            "---\nname: clerk\ndescription: Files the receipts.\n---\nYou are a tidy clerk.\n",
}

var changeHooks = map[string]string{
	"hooks.json": `{"hooks": {
		"SessionStart": [{"matcher": "startup|resume", "hooks": [{"type": "command", "command": "w='has begun'; echo \"The shift $w.\""}]}],
		"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "timeout": 60,
			"command": "if grep '\"tool_name\": *\"Bash\"' | grep -q 'rm sum'; then echo Nothing is removed here. >&2; exit 2; fi"}]}]}}`,
	"kit/hooks/hooks.json": `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "cat \"${CLAUDE_PLUGIN_ROOT}/motto\""}]}]}}`,
	"kit/motto":            "Every cent counts.\n",
}

// table returns an experiment of two trials, since some agents take ten seconds to start. With the change the model
// uses each part of it and mends the sum. Without, it wanders until the turn limit.
func (d dialect) table(name string) map[string]string {
	files, hooks := maps.Clone(change), ""
	work := slices.Concat([]string{d.skill}, d.echo, d.delegate, []string{d.edit})
	if d.hooks {
		maps.Copy(files, changeHooks)
		hooks, work = "hooks: hooks.json", append(work, d.shell("rm sum.sh"))
	}
	var wander []string
	for i := range turnLimit + 1 {
		wander = append(wander, d.shell(fmt.Sprint("echo ", i)))
	}
	files["model.yaml"] = "rules:\n" +
		rule("{contains: stern auditor}", fmt.Sprintf("{usage: {input: %d, output: 1}, %s", childTokens-1, d.report[1:])) +
		rule("{contains: Arithmetic lives in sum.sh}", append(work, "{say: Let me test it., "+d.shell("sh sum.sh 2 2")[1:], "{say: Mended.}")...) +
		rule("{}", wander...)
	files["ablate.yaml"] = fmt.Sprintf(`
agent: %s
model: %s
repeats: 1
limits: {turns: %d}
arms:
  baseline: {}
  changed:
    instructions: guide.md
    skills: [arithmetic]
    subagents: [auditor.md]
    plugins: [kit]
    mcp: {tool-box: {command: mcp-server-everything}}
    %s`, name, d.model, turnLimit, hooks)
	files["tasks/sum/prompt.md"] = awkwardPrompt
	files["tasks/sum/task.yaml"] = `
checks:
  - run: test "$(sh sum.sh 5 7)" = 12
  - answer: {equals: Mended.}
  - {tool: {used: mcp__tool-box__echo}, outcome: echoed}`
	files["tasks/sum/workspace/sum.sh"] = "echo $(($1 - $2))\n"
	files["tasks/sum/workspace/AGENTS.md"] = "This project is written in shell.\n"
	for name, text := range d.project {
		files["tasks/sum/workspace/"+name] = text
	}
	return files
}

func TestEachAgentPassesTheSameTable(t *testing.T) {
	t.Parallel()
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) { d.passes(t, name, d.table(name), agentPath(t, name, "mcp-server-everything")) })
	}
}

func TestEachAgentPassesTheAuditOfConformance(t *testing.T) {
	t.Parallel()
	testkit.Slow(t)
	for name := range dialects {
		t.Run(name, func(t *testing.T) {
			out := string(ablate(t, t.TempDir(), []string{agentPath(t, name)}, "audit", "conformance", "--agent", name))
			// Only Claude Code says that a hook has run.
			if absent := strings.Count(out, "| absent |"); !strings.Contains(out, ": PASS") || absent != strings.Count(out, "ADAPTER_HOOKS | absent") {
				t.Error(out)
			}
		})
	}
}

// In a container the agent is the one that ablate fetches, and none is on the PATH. ABLATE_TEST_DOCKER_AGENTS may name
// others than Claude Code.
func TestTheSameTablePassesInDocker(t *testing.T) {
	t.Parallel()
	testkit.Slow(t)
	engine, image := docker.Need(t)
	installed := os.Getenv("ABLATE_TEST_AGENTS")
	need(t, "mcp-server-everything")
	env := append(slices.DeleteFunc(os.Environ(), func(v string) bool { return !fetching.MatchString(v) }),
		"PATH="+need(t, "npm")+":/usr/bin:/bin", "DOCKER_HOST="+engine, "XDG_CACHE_HOME="+installed+"/cache")
	for _, name := range append(strings.Fields(os.Getenv("ABLATE_TEST_DOCKER_AGENTS")), "claude-code") {
		t.Run(name, func(t *testing.T) {
			files := dialects[name].table(name)
			files["ablate.yaml"] = strings.Replace(files["ablate.yaml"], "command: mcp-", "command: "+installed+"/node_modules/.bin/mcp-", 1) +
				fmt.Sprintf("\nsandbox: {image: %s, mounts: [%q]}", image, installed+"/node_modules")
			dialects[name].passes(t, name, files, env...)
		})
	}
}

func (d dialect) passes(t *testing.T, name string, files map[string]string, env ...string) {
	dir, provider := testkit.Files(t, files), &upstream{}
	live := runAgent(t, dir, "live", append(provider.play(t, dir+"/model.yaml", -1), env...))
	const want = "1 baseline failed turn_limit 0\n1 changed passed - 1\n"
	live.tallies(t, want, "arm", "status", "reason", "echoed")
	baseline, changed := live.trial(t, "sum", "baseline"), live.trial(t, "sum", "changed")

	t.Run("gets the prompt exactly, and the workspace's own settings", func(t *testing.T) {
		for _, trial := range []seen{baseline, changed} {
			trial.opensWith(t, true, awkwardPrompt, "This project is written in shell.", "Knows the ways of this project.", "Lives in this project.")
			trial.opensWith(t, false, `"--fix`, d.bundled)
		}
	})
	t.Run("gets the change in one arm only", func(t *testing.T) {
		parts := []string{"Arithmetic lives in sum.sh", "Explains how sums are made", "Checks the books", "Rounds amounts", "Files the receipts"}
		if d.hooks {
			parts = append(parts, "The shift has begun.", "Every cent counts.")
		}
		changed.opensWith(t, true, parts...)
		baseline.opensWith(t, false, parts...)
		changed.opensWith(t, false, "A plus sign adds", "stern auditor")
	})
	t.Run("uses the skill, the server, the sub-agent and the hook", func(t *testing.T) {
		results := []string{"A plus sign adds two numbers.", "Echo: marco", "The books balance."}
		if d.hooks {
			results = append(results, "Nothing is removed here")
		}
		for _, text := range results {
			if !strings.Contains(changed.last, text) {
				t.Errorf("the model was never told %q", text)
			}
		}
	})
	t.Run("is counted", func(t *testing.T) {
		requests, usage := provider.model.Served()
		var tokens float64
		for _, row := range live.rows {
			tokens += row.Metrics[experiment.MetricTokens]
		}
		if live.Origin != "live" || live.Spend.Requests != requests || live.Spend.Tokens != usage.Total() || tokens != float64(usage.Total()) {
			t.Errorf("the upstream served %d requests and %d tokens; the run says %+v, and its trials %v", requests, usage.Total(), live.Spend, tokens)
		}
		if changed.delegated != childTokens || baseline.delegated != 0 {
			t.Errorf("sub-agents used %d and %d tokens", baseline.delegated, changed.delegated)
		}
		if turns := baseline.Metrics[experiment.MetricTurns]; turns != turnLimit {
			t.Errorf("the baseline was stopped after %v turns", turns)
		}
	})
	t.Run("keeps to its model, the gateway and its task", func(t *testing.T) {
		if want := map[string]bool{d.model: true}; !maps.Equal(baseline.models, want) || !maps.Equal(changed.models, want) {
			t.Errorf("it asked for %v and %v", baseline.models, changed.models)
		}
		if len(baseline.hosts) > 0 || len(baseline.changes) > 0 || !slices.Equal(changed.changes, []string{"sum.sh"}) {
			t.Errorf("it tried %v, and changed %v and %v", baseline.hosts, baseline.changes, changed.changes)
		}
		testkit.Must(t, search(live.dir, madeUpKey))
	})
	t.Run("gives a verdict", func(t *testing.T) {
		if out := ablate(t, dir, nil, "compare", "live", "--json"); strings.Contains(string(out), `"incomparable"`) {
			t.Errorf("the comparison is %s", out)
		}
	})
	t.Run("is replayed without a key", func(t *testing.T) {
		replayed := runAgent(t, dir, "replayed", env, "--replay", "live")
		replayed.tallies(t, want, "arm", "status", "reason", "echoed")
		again := replayed.trial(t, "sum", "changed")
		if replayed.Origin == "live" || again.delegated != childTokens || !slices.Equal(again.changes, changed.changes) {
			t.Errorf("in a run that is %s, sub-agents used %d tokens and %v changed", replayed.Origin, again.delegated, again.changes)
		}
	})
	if name == "claude-code" {
		t.Run("starts blank", func(t *testing.T) {
			startsWith(t, baseline, map[agent.Kind][]string{agent.Skill: {"local"}, agent.Plugin: {}, agent.Server: {}})
			startsWith(t, changed, map[agent.Kind][]string{
				agent.Skill: {"arithmetic", "kit:rounding", "local"}, agent.Plugin: {"kit"}, agent.Server: {"tool-box"},
			})
		})
	}
}

func startsWith(t *testing.T, trial seen, want map[agent.Kind][]string) {
	t.Helper()
	adapter, _ := agent.Lookup("claude-code")
	transcript := adapter.Read()
	_, err := transcript.Write(trial.file(t, evidence.TranscriptFile))
	testkit.Must(t, err)
	said := transcript.Outcome()
	delete(said.Loaded, agent.Subagent) // its own stay, since the Agent tool is made of them
	slices.Sort(said.Loaded[agent.Skill])
	if diff := cmp.Diff(want, said.Loaded); diff != "" || len(said.Problems) > 0 {
		t.Errorf("%s %v", diff, said.Problems)
	}
}

// Such an agent exits with 0 and no answer. For OpenCode this also tries the protocols that the table does not.
func TestAnAgentThatDeniesItselfAToolSaysSo(t *testing.T) {
	t.Parallel()
	for name, d := range dialects {
		if d.refusal == nil {
			continue
		}
		t.Run(name, func(t *testing.T) {
			arms, want := "{a: {}}", "1 failed permission_refused 1\n"
			if name == "opencode" {
				arms, want = `{a: {model: gpt-5.5}, b: {model: gemini-2.5-pro},
  c: {model: org/small, provider: {protocol: openai, url: "${OPENAI_BASE_URL}", key_env: OPENAI_API_KEY}}}`, "3"+want[1:]
			}
			dir := testkit.Files(t, map[string]string{
				"ablate.yaml":       fmt.Sprintf("agent: %s\nmodel: %s\nrepeats: 1\narms: %s", name, d.model, arms),
				"model.yaml":        "rules:\n" + rule("{}", d.shell("touch done"), "{say: Done.}"),
				"tasks/t/task.yaml": "{prompt: Touch it., checks: [{file: {path: done, exists: true}}]}",
			})
			testkit.Write(t, dir+"/tasks/t/workspace", d.refusal)
			r := runAgent(t, dir, "run", append((&upstream{}).play(t, dir+"/model.yaml", -1), agentPath(t, name)))
			r.tallies(t, want, "status", "reason", "turns")
			if trial := r.trial(t, "t", "a"); trial.ExitCode == nil || *trial.ExitCode != 0 || !strings.Contains(trial.Detail, "denied itself the tool") {
				t.Errorf("it ended with %+v", trial.Ending)
			}
		})
	}
}
