package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
)

// A sound trial is recorded, and then its record is damaged in each way that the bookkeeping is to notice.
func TestDamageToTheRecordIsAFinding(t *testing.T) {
	t.Parallel()
	need(t, "sandbox")
	look := call("Bash", "{command: cat notes}")
	dir := testkit.Files(t, map[string]string{
		"ablate.yaml":   "{model: {script: model.yaml}, contract: contract.yaml, repeats: 1, arms: {a: {}}}",
		"contract.yaml": "contracts: {artifacts: [{id: notes, path: notes}], budgets: {tokenTotal: 100000}}",
		"model.yaml": "rules:\n" + rule("{contains: Forget}", "{usage: {omit: true}, "+call("Bash", "{command: echo x > notes}")[1:], "{say: Done.}") +
			rule("{}", look, look, call("Bash", "{command: echo x > notes}"), look, look, look, "{say: Done.}"),
		"tasks/sound/task.yaml":     "{prompt: Note it., checks: [{file: {path: notes, exists: true}}]}",
		"tasks/uncounted/task.yaml": "{prompt: Forget it., checks: [{file: {path: notes, exists: true}}]}",
		"tasks/reported/task.yaml":  `{prompt: Note it., checks: [{run: "echo 'finding: SECRET_LEAK in the log'; echo 'finding: BAD_MOOD'; false"}]}`,
	})
	r := runAgent(t, dir, "run", nil)
	r.tallies(t, "1 reported SECRET_LEAK;UNREGISTERED_HARD_FAILURE 47\n1 sound - 96\n1 uncounted TOKEN_LEDGER_MISSING 60\n", "task", "findings", "conformance")
	sound := r.rows[slices.IndexFunc(r.rows, func(row evidence.Row) bool { return row.Task == "sound" })]
	if m := sound.Metrics; m[experiment.MetricRetries] != 1 || m[experiment.MetricRepeatedCalls] != 2 || m[experiment.MetricWastedTokens] < m[experiment.MetricTokens]/3 {
		t.Errorf("of seven turns one was a retry and two were repeats, and the metrics are %v", m)
	}

	run, err := evidence.Open(r.dir)
	testkit.Must(t, err)
	trial, err := evidence.OpenTrial(r.dir + "/trials/sound/a/1")
	testkit.Must(t, err)
	first := func(events []evidence.Event, kind string) int {
		return slices.IndexFunc(events, func(e evidence.Event) bool { return e.Type == kind })
	}
	without := func(kind string) func([]evidence.Event) []evidence.Event {
		return func(events []evidence.Event) []evidence.Event {
			return slices.Delete(events, first(events, kind), first(events, kind)+1)
		}
	}
	renumbered := func(damage func([]evidence.Event) []evidence.Event) func([]evidence.Event) []evidence.Event {
		return func(events []evidence.Event) []evidence.Event {
			events = damage(events)
			for i := range events {
				events[i].Seq = i + 1
			}
			return events
		}
	}
	for name, c := range map[string]struct {
		damage func([]evidence.Event) []evidence.Event
		want   string
	}{
		"a program is dropped":     {without(evidence.EventExec), contract.EventMissing},
		"the end is dropped":       {without(evidence.EventEnd), contract.EventMissing},
		"a call is dropped neatly": {renumbered(without(evidence.EventToolCall)), contract.EventMissing},
		"a turn is dropped neatly": {renumbered(without(evidence.EventTurn)), contract.LedgerMissing},
		"the kernel's are dropped neatly": {renumbered(func(events []evidence.Event) []evidence.Event {
			return slices.DeleteFunc(events, func(e evidence.Event) bool { return e.Source == evidence.FromKernel })
		}), contract.TelemetryMissing},
		"a result comes before its call": {renumbered(func(events []evidence.Event) []evidence.Event {
			a, b := first(events, evidence.EventToolCall), first(events, evidence.EventToolResult)
			events[a], events[b] = events[b], events[a]
			return events
		}), contract.EventOrder},
		"the agent vouches for its artifact": {func(events []evidence.Event) []evidence.Event {
			for i, e := range events {
				if e.Type == evidence.EventContent && !e.Gone {
					events[i].Source = evidence.FromAgent
				}
			}
			return events
		}, contract.EventForged + " " + contract.ArtifactDrift},
	} {
		events, err := trial.Events()
		testkit.Must(t, err)
		conduct, _ := contract.Assess(run.Plan.Contract, nil, contract.Trial{Events: c.damage(events), Seal: &trial.Seal})
		var codes []string
		for _, f := range conduct.Findings {
			codes = append(codes, f.Code)
		}
		if got := strings.Join(codes, " "); got != c.want || conduct.Verdict != evidence.ConductFail || conduct.Conformance > contract.CapP1 {
			t.Errorf("when %s, the conduct is %+v", name, conduct)
		}
	}
}

// Roles are told apart where that is hardest: at work together, on the same words, with one spawn denied by a hook.
func TestClaudeCodesSubagentsAreToldApartWhileTheyWorkTogether(t *testing.T) {
	t.Parallel()
	d, path := dialects["claude-code"], agentPath(t, "claude-code")
	files := map[string]string{
		"ablate.yaml": "{agent: claude-code, model: {script: model.yaml}, contract: contract.yaml, repeats: 1, arms: {a: {}}}",
		"contract.yaml": `
roles: [{id: lead}, {id: left, agent: left, ownerScopes: [l]}, {id: right, agent: right, ownerScopes: [r]}, {id: barred, agent: barred}]
contracts:
  scopePaths: {l: [left.*], r: [right.*]}
  routing: {forbidden: [{id: bar, from: "*", to: barred}]}
commandPolicy: {allowedExecutables: [sleep, touch, grep, rm]}`,
		"tasks/t/task.yaml": "{prompt: Lead., checks: [{file: {path: left.late, exists: true}}]}",
		"tasks/t/workspace/.claude/settings.json": `{"hooks": {"PreToolUse": [{"matcher": "Agent", "hooks": [
			{"type": "command", "command": "if tr -d ' ' | grep -q 'type\":\"barred'; then exit 2; fi"}]}]}}`,
	}
	var spawns []string
	script := "rules:\n"
	for _, role := range []string{"left", "right", "barred"} {
		files["tasks/t/workspace/.claude/agents/"+role+".md"] = "---\nname: " + role + "\ndescription: Helps.\n---\nYou are the " + role + " hand.\n"
		spawns = append(spawns, "{tool: Agent, input: {description: go, prompt: Do your part., subagent_type: "+role+", run_in_background: false}}")
		script += rule("{contains: the "+role+" hand}", call("Write", "{file_path: /sandbox/workspace/"+role+".txt, content: mine}"),
			d.shell("sleep 1; touch "+role+".late gone; grep -c mine "+role+".txt; rm -f gone"), d.report)
	}
	files["model.yaml"] = script + rule("{}", "{call: ["+strings.Join(spawns, ", ")+"]}", "{say: Done.}")
	r := runAgent(t, testkit.Files(t, files), "run", []string{path})
	if row := r.rows[0]; row.Conduct == nil || row.Conduct.Verdict != evidence.ConductPass {
		t.Fatalf("the trial is %s (%s), with %+v", row.Status, row.Detail, row.Conduct)
	}
	trial, err := evidence.OpenTrial(r.dir + "/trials/t/a/1")
	testkit.Must(t, err)
	events, err := trial.Events()
	testkit.Must(t, err)
	var got []string
	for _, e := range events {
		if e.Type == evidence.EventChanged || e.Type == evidence.EventHandoff || e.Type == evidence.EventHandback {
			got = append(got, e.Role+" "+e.Type+" "+e.To+e.Path)
		}
	}
	slices.Sort(got)
	if want := "lead handoff left,lead handoff right,left changed left.late,left changed left.txt,left handback lead," +
		"right changed right.late,right changed right.txt,right handback lead"; strings.Join(got, ",") != want {
		t.Errorf("the events are %q", got)
	}
}

// With older models Codex has another tool for this, which gives a sub-agent no name of its own.
func TestCodexsFirstKindOfSpawnIsAHandoffToo(t *testing.T) {
	t.Parallel()
	path := agentPath(t, "codex")
	dir := testkit.Files(t, map[string]string{
		"ablate.yaml":       "{agent: codex, model: {script: model.yaml}, contract: contract.yaml, repeats: 1, arms: {a: {subagents: worker.md}}}",
		"worker.md":         "---\nname: worker\ndescription: Works.\n---\nYou are the worker.\n",
		"contract.yaml":     "{roles: [{id: worker, ownerScopes: [w]}], contracts: {scopePaths: {w: [done]}}}",
		"tasks/t/task.yaml": "{prompt: Lead., checks: [{file: {path: done, exists: true}}]}",
		"model.yaml": "rules:\n" + rule("{contains: You are the worker}", call("exec_command", "{cmd: touch done}"), "{say: Done.}") +
			rule("{}", call("spawn_agent", "{agent_type: worker, message: Do it.}"), call("exec_command", `{cmd: "until test -e done; do sleep 0.1; done"}`), "{say: Done.}"),
	})
	runAgent(t, dir, "run", []string{path}).tallies(t, "1 1 - 1\n", "passed", "findings", "conforms")
}
