package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
)

// Codex's model calls tools from a script, so a command need not stand in its call as the shell gets it. One that is
// taken for a hook's escapes the contract, and one that is taken for another role's blames that role.
func TestTheCommandsOfAScriptAreTiedToTheirRole(t *testing.T) {
	t.Parallel()
	testkit.Slow(t)
	d, path := dialects["codex"], agentPath(t, "codex")
	script := func(lines ...string) string { return call("exec", quote(strings.Join(lines, "\n"))) }
	run := func(command string) string {
		return "await tools.exec_command({cmd: " + command + ", yield_time_ms: 30000});"
	}
	spawn := func(role string) string {
		return call("spawn_agent", fmt.Sprintf("{task_name: %s, message: Be the %[1]s., agent_type: %[1]s, fork_turns: none}", role))
	}
	// The reviewer's command starts while a call of the worker's, which holds none as it is run, is open.
	await := func(name string) string { return "until test -e " + name + "; do sleep 0.05; done" }
	files := map[string]string{
		"ablate.yaml":   "{agent: codex, model: " + d.model + ", contract: contract.yaml, repeats: 1, arms: {team: {subagents: [agents], hooks: hooks.json}}}",
		"contract.yaml": "{roles: [{id: lead, main: true}, {id: worker}, {id: reviewer}], commandPolicy: {allowedExecutables: [cat, sleep, touch]}}",
		"hooks.json":    `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "uname >/dev/null"}]}]}}`,
		"model.yaml": "rules:\n" +
			rule("{contains: Be the lead.}", script(run(`"cat /dev/null"`), run(`"i" + "d"`)), script(run(`"whoami \u003e/dev/null"`)),
				spawn("worker"), spawn("reviewer"), call("wait_agent", "{}"), d.shell(await("checked")), "{say: Done.}") +
			rule("{contains: Be the worker.}", script(run(fmt.Sprintf(`"tou" + "ch begun; %s"`, await("checked")))), d.report) +
			rule("{contains: Be the reviewer.}", script(run(quote(await("begun")))), script(run(`"date; touch checked"`)), d.report),
		"tasks/t/workspace/.codex/config.toml": "[mcp_servers.own]\ncommand = 'sh'\nargs = ['-c', 'arch']\n",
		"tasks/t/task.yaml":                    "{prompt: Be the lead., checks: [{file: {path: checked, exists: true}}]}",
	}
	for _, role := range []string{"worker", "reviewer"} {
		files["agents/"+role+".md"] = fmt.Sprintf("---\nname: %s\ndescription: Is the team's %[1]s.\n---\nYou are a careful %[1]s.\n", role)
	}
	dir := testkit.Files(t, files)
	r := runAgent(t, dir, "run", append((&upstream{}).play(t, dir+"/model.yaml", -1), path), "--no-verify", "--no-preflight")
	events, err := r.trial(t, "t", "team").Events()
	testkit.Must(t, err)
	var got []string
	for _, e := range events {
		if e.Type == evidence.EventExec && slices.Contains([]string{"id", "whoami", "date"}, e.Args[0]) {
			got = append(got, fmt.Sprint(e.Args[0], " by ", e.By, " of ", e.Role))
		} else if e.Type == evidence.EventExec && slices.Contains([]string{"uname", "arch"}, e.Args[0]) {
			got = append(got, e.Args[0]+" by "+e.By)
		}
	}
	want := []string{"arch by hook", "date by tool of reviewer", "id by tool of lead", "uname by hook", "whoami by tool of lead"}
	if got = slices.Compact(slices.Sorted(slices.Values(got))); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
