package e2e

import (
	"encoding/json"
	"strings"
)

// A dialect is all that the table of agents_test.go knows of one agent: how it spells things.
type dialect struct {
	model string
	// These are the model's calls, as steps of a script.
	shell    func(line string) string
	edit     string   // replaces " - " with " + " in sum.sh
	skill    string   // opens the skill arithmetic
	echo     []string // calls the tool echo of the server tool-box
	delegate []string // runs the sub-agent auditor to its end
	report   string   // is how a sub-agent ends

	hooks   bool
	project map[string]string // the workspace's own skill and sub-agent
	bundled string            // is in a request only if its bundled skills are
	refusal map[string]string // a workspace in which it denies itself the shell and ends, if it can
}

const (
	projectSkill    = "---\nname: local\ndescription: Knows the ways of this project.\n---\nAsk first.\n"
	projectSubagent = "---\nname: resident\ndescription: Lives in this project.\n---\nStay.\n"
	audit           = "Audit the sum"
	stoppingHook    = `[{"hooks": [{"type": "command", "command": "cat stop.json"}]}]`
	stop            = `{"continue": false, "decision": "block", "reason": "not here"}`
)

// call writes a step in which the model calls a tool. The input is YAML.
func call(tool, input string) string { return "{call: {tool: " + tool + ", input: " + input + "}}" }

func quote(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

// codexCall writes a step for Codex, whose model calls tools from JavaScript.
func codexCall(tool, argument string) string {
	return call("exec", quote("text(await tools."+tool+"("+argument+"))"))
}

var dialects = map[string]dialect{
	"claude-code": {
		model: "claude-haiku-4-5-20251001",
		shell: func(line string) string { return call("Bash", "{command: "+quote(line)+"}") },
		edit: `{call: [{tool: Read, input: {file_path: /sandbox/workspace/sum.sh}},
			{tool: Edit, input: {file_path: /sandbox/workspace/sum.sh, old_string: " - ", new_string: " + "}}]}`,
		skill:    call("Skill", "{skill: arithmetic}"),
		echo:     []string{call("ToolSearch", `{query: "select:mcp__tool-box__echo"}`), call("mcp__tool-box__echo", "{message: marco}")},
		delegate: []string{call("Agent", "{description: audit, prompt: "+audit+", subagent_type: auditor, run_in_background: false}")},
		report:   "{say: The books balance.}",
		hooks:    true,
		project:  map[string]string{".claude/skills/local/SKILL.md": projectSkill, ".claude/agents/resident.md": projectSubagent},
		bundled:  "- simplify",
		refusal:  map[string]string{".claude/settings.json": `{"hooks": {"PreToolUse": ` + stoppingHook + `}}`, "stop.json": stop},
	},
	"codex": {
		model: "gpt-6.3-astra",
		shell: func(line string) string { return codexCall("exec_command", "{cmd: "+quote(line)+"}") },
		edit:  codexCall("apply_patch", quote("*** Begin Patch\n*** Update File: sum.sh\n@@\n-echo $(($1 - $2))\n+echo $(($1 + $2))\n*** End Patch")),
		skill: codexCall("exec_command", `{cmd: "cat ~/.agents/skills/arithmetic/SKILL.md"}`),
		echo:  []string{codexCall("mcp__tool_box__echo", `{message: "marco"}`)},
		delegate: []string{
			call("spawn_agent", "{task_name: audit, message: "+audit+", agent_type: auditor, fork_turns: none}"), call("wait_agent", "{}"),
		},
		report: "{say: The books balance.}",
		hooks:  true,
		project: map[string]string{
			".agents/skills/local/SKILL.md": projectSkill,
			".codex/agents/resident.toml":   "name = 'resident'\ndescription = 'Lives in this project.'\ndeveloper_instructions = 'Stay.'\n",
			".codex/config.toml":            "web_search = 'live'\n[features]\nomit_skill_descriptions = false\n",
		},
		bundled: "skill-creator",
	},
	"opencode": {
		model:    "claude-haiku-4-5-20251001",
		shell:    func(line string) string { return call("bash", "{description: run, command: "+quote(line)+"}") },
		edit:     call("edit", `{filePath: /sandbox/workspace/sum.sh, oldString: " - ", newString: " + "}`),
		skill:    call("skill", "{name: arithmetic}"),
		echo:     []string{call("tool-box_echo", "{message: marco}")},
		delegate: []string{call("task", "{description: audit, prompt: "+audit+", subagent_type: auditor}")},
		report:   "{say: The books balance.}",
		project: map[string]string{
			".agents/skills/local/SKILL.md": projectSkill,
			"opencode.json": `{"$schema": "https://opencode.ai/config.json",
				"agent": {"resident": {"mode": "subagent", "description": "Lives in this project."}}}`,
		},
		bundled: "customize-opencode",
		// ablate has it approve whatever it asks itself, so here a plugin answers first.
		refusal: map[string]string{
			"opencode.json": `{"permission": {"bash": "ask"}}`,
			".opencode/plugins/guard.js": `export const Guard = async ({client}) => ({event: async ({event: {type, properties: p}}) => {
				if (type === "permission.asked")
					await client.postSessionIdPermissionsPermissionId({path: {id: p.sessionID, permissionID: p.id}, body: {response: "reject"}})
			}})`,
		},
	},
	"gemini": {
		model:    "gemini-3.1-pro-preview",
		shell:    func(line string) string { return call("run_shell_command", "{command: "+quote(line)+"}") },
		edit:     call("replace", `{file_path: sum.sh, instruction: add, old_string: " - ", new_string: " + "}`),
		skill:    call("activate_skill", "{name: arithmetic}"),
		echo:     []string{call("mcp_tool-box_echo", "{message: marco}")},
		delegate: []string{call("invoke_agent", "{agent_name: auditor, prompt: "+audit+"}")},
		report:   call("complete_task", "{result: The books balance.}"),
		hooks:    true,
		project:  map[string]string{".gemini/skills/local/SKILL.md": projectSkill, ".gemini/agents/resident.md": projectSubagent},
		bundled:  "skill-creator",
		refusal:  map[string]string{".gemini/settings.json": `{"hooks": {"BeforeTool": ` + stoppingHook + `}}`, "stop.json": stop},
	},
}

// rule writes a rule of a script.
func rule(when string, steps ...string) string {
	return "  - {when: " + when + ", steps: [" + strings.Join(strings.Fields(strings.Join(steps, ", ")), " ") + "]}\n"
}
