package delivery

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/wire"
)

type files = map[string]string

// setup lays a workspace, and then what an arm gives: its context, and under ~/ its home folder.
func setup(t *testing.T, id, agentName string, workspace, given files) *Setup {
	s := &Setup{Arm: &evidence.Arm{ID: id}}
	s.Arm.Agent.Name = agentName
	if len(given) > 0 {
		s.Arm.Context, s.Arm.Home = "given", "given"
	}
	wanted := map[string]bool{}
	for name := range given {
		wanted[name] = true
	}
	for i, layer := range []files{workspace, given} {
		for _, name := range slices.Sorted(maps.Keys(layer)) {
			placed := evidence.Placed{Area: "workspace", Layer: []evidence.Layer{"task", "given"}[i]}
			path, inHome := strings.CutPrefix(name, home)
			if inHome {
				placed.Area = "home"
			}
			testkit.Must(t, s.Lay(placed, tree.Of(tree.Text(path, layer[name])), wanted))
		}
	}
	return s
}

const (
	first, second, third = "Measure twice and cut once.\n", "Keep every function short.\n", "Answer in whole sentences.\n"
	skillPath            = ".claude/skills/ship/SKILL.md"
	listing              = "- ship: Use when it's time to ship.\n"
	skill                = "---\nname: ship\ndescription: >\n  Use when it's time\n  to ship.\n---\n" + first + "Ship $ARGUMENTS today, please.\n" + second
	comment              = "<!-- Run the tests first. -->\n"
	codexAgent           = "name = 'x'\ndescription = 'Checks the books.'\ndeveloper_instructions = 'Be a stern auditor.'"
	hook                 = `{"hooks": {"SessionStart": [{"hooks": [{"command": "echo 'Remember the house rules.'"}]}]}}`
)

var reworded = strings.Replace(skill, "Use when", "ALWAYS use this skill when", 1)

func hookEvents(types ...string) (events []evidence.Event) {
	for _, kind := range types {
		events = append(events, evidence.Event{Type: kind, Hook: "SessionStart"})
	}
	return events
}

func TestAFileThatOneArmHides(t *testing.T) {
	for _, c := range []struct {
		agent            string
		workspace, given files
		want             string
	}{
		{"claude-code", files{"AGENTS.md": first}, files{"CLAUDE.md": second}, "add the line @AGENTS.md to CLAUDE.md"},
		{"claude-code", files{"AGENTS.md": first}, files{".claude/CLAUDE.md": second}, "add the line @../AGENTS.md to .claude/CLAUDE.md"},
		{"opencode", files{"CLAUDE.md": first}, files{"AGENTS.md": second}, "copy its text into AGENTS.md"},
		{"claude-code", files{"AGENTS.md": first}, files{"CLAUDE.md": second + "@AGENTS.md"}, ""},
		{"claude-code", files{"AGENTS.md": first}, files{"CLAUDE.md": second + first}, ""},
		{"claude-code", files{"AGENTS.md": first, "CLAUDE.md": third}, files{"CLAUDE.md": second}, ""},
		{"gemini", files{"AGENTS.md": first}, files{"GEMINI.md": second}, ""},
	} {
		got := strings.Join(setup(t, "b", c.agent, c.workspace, c.given).Hidden(setup(t, "a", c.agent, c.workspace, nil)), "")
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%v: got %q", c, got)
		}
	}
}

func TestWhatBecomesOfAPiece(t *testing.T) {
	for _, c := range []struct {
		name, agent            string
		workspace, base, given files
		inBaseline, side       bool // the trial is the baseline's; the request is a side call
		system, result, call   string
		tools                  []wire.Tool
		events                 []evidence.Event
		want                   string
	}{
		{name: "whole", given: files{"AGENTS.md": first + second}, system: first + second, want: "AGENTS.md delivered"},
		{name: "as Windows saves it", given: files{"AGENTS.md": "\uFEFF" + strings.ReplaceAll(first+second, "\n", "\r\n")}, system: first + second, want: "AGENTS.md delivered"},
		{name: "without comments and imports", workspace: files{"docs/more.md": third}, given: files{"AGENTS.md": first + "<!-- a note\nto other people -->\nSee @docs/more.md for more.\n"}, system: first, want: "AGENTS.md delivered"},
		{name: "cut", given: files{"AGENTS.md": first + "\n" + second + third}, system: first, want: "AGENTS.md partial@3"},
		{name: "cut before the difference", workspace: files{"AGENTS.md": first + second}, given: files{"AGENTS.md": first + second + third}, system: first, want: "AGENTS.md partial@2 not_delivered"},
		{name: "only a short line differs", workspace: files{"AGENTS.md": first}, given: files{"AGENTS.md": first + "Use tabs."}, system: first, want: "AGENTS.md missing not_delivered"},
		{name: "only read by a tool", given: files{"AGENTS.md": first}, result: first, want: "AGENTS.md missing not_delivered"},
		{name: "beside a result that nests without end", given: files{"AGENTS.md": first}, system: first, result: strings.Repeat("[", 8<<20), want: "AGENTS.md delivered"},
		{name: "only in a side call", given: files{"AGENTS.md": first}, system: first, side: true, want: "AGENTS.md missing not_delivered"},
		{name: "in lower case", given: files{"agents.md": first}, want: "agents.md missing not_delivered"},
		{name: "not UTF-8", given: files{"AGENTS.md": "\uFEFF" + first + "Caf\xe9 rules are the best.\r\n"}, system: first + "Caf\uFFFD rules are the best.", want: "AGENTS.md delivered warned"},
		{name: "nested", given: files{"web/AGENTS.md": first}, want: "web/AGENTS.md on_demand"},
		{name: "a rule for some paths", given: files{".claude/rules/go.md": "---\npaths: ['*.go']\n---\n" + first}, want: ".claude/rules/go.md on_demand"},
		{name: "a package's own", given: files{"node_modules/x/AGENTS.md": first}, want: "node_modules/x/AGENTS.md unobserved unused"},
		{name: "a command agent", agent: "command", given: files{"AGENTS.md": first}, want: "AGENTS.md unobserved"},
		{name: "shortened", workspace: files{"AGENTS.md": first + second}, given: files{"AGENTS.md": first}, system: first, want: "AGENTS.md missing; AGENTS.md delivered"},
		{name: "reordered and shadowed", workspace: files{"AGENTS.md": first + second}, given: files{"AGENTS.md": second + first}, want: "AGENTS.md missing not_delivered"},
		{name: "leaked", given: files{"AGENTS.md": first}, inBaseline: true, system: first, want: "AGENTS.md delivered leaked"},
		{name: "there already", workspace: files{"AGENTS.md": first}, given: files{"AGENTS.md": first}, inBaseline: true, system: first, want: "AGENTS.md delivered leaked"},
		{name: "the same context in both", base: files{"AGENTS.md": first}, given: files{"AGENTS.md": first}, system: first},
		{name: "an unchanged file beside the change", workspace: files{skillPath: skill}, given: files{skillPath: skill, "AGENTS.md": third}, inBaseline: true, system: listing, want: "AGENTS.md missing"},
		{name: "there already by another name", workspace: files{"AGENTS.md": first}, given: files{"CLAUDE.md": first}, inBaseline: true, system: first, want: "CLAUDE.md delivered leaked"},
		{name: "renamed so that it is read", agent: "codex", workspace: files{"CLAUDE.md": first}, given: files{"AGENTS.md": first}, inBaseline: true, want: "AGENTS.md missing"},
		{name: "a copy beside the change", workspace: files{"AGENTS.md": first}, given: files{"CLAUDE.md": first, skillPath: skill}, inBaseline: true, system: first, want: "skill ship missing; CLAUDE.md unobserved"},
		{name: "shortened under another name", workspace: files{"AGENTS.md": first + second}, given: files{"CLAUDE.md": first}, inBaseline: true, system: first + second, want: "CLAUDE.md unobserved"},

		{name: "a comment, left out", workspace: files{"AGENTS.md": first}, given: files{"AGENTS.md": first + comment}, system: first, want: "AGENTS.md partial not_delivered"},
		{name: "a comment, sent", workspace: files{"AGENTS.md": first}, given: files{"AGENTS.md": first + comment}, system: first + comment, want: "AGENTS.md delivered"},
		{name: "a comment taken away", workspace: files{"AGENTS.md": first + comment}, given: files{"AGENTS.md": first}, inBaseline: true, system: first, want: "AGENTS.md unobserved; AGENTS.md partial not_delivered"},
		{name: "nothing but a comment", given: files{"AGENTS.md": comment}, want: "AGENTS.md partial not_delivered"},
		{name: "a comment beside the change", workspace: files{"AGENTS.md": first}, given: files{"AGENTS.md": first + comment, skillPath: skill}, system: first + listing, want: "skill ship on_demand unused; AGENTS.md partial warned"},
		{name: "front matter, left out", base: files{"AGENTS.md": first}, given: files{"AGENTS.md": "---\ntone: terse\n---\n" + first}, system: first, want: "AGENTS.md unobserved; AGENTS.md partial not_delivered"},
		{name: "a rule made general", base: files{".claude/rules/go.md": "---\npaths: ['*.go']\n---\n" + first}, given: files{".claude/rules/go.md": "---\na: b\n---\n" + first}, system: first, want: ".claude/rules/go.md unobserved; .claude/rules/go.md delivered"},

		{name: "an import, sent", workspace: files{"a.md": first}, given: files{"CLAUDE.md": "@a.md"}, system: "@a.md", want: "CLAUDE.md delivered"},
		{name: "an import, replaced", agent: "gemini", workspace: files{"a.md": first}, given: files{"GEMINI.md": "@a.md"}, system: "<!-- Imported from: a.md -->", want: "GEMINI.md delivered"},
		{name: "an import, left out", workspace: files{"a.md": second}, base: files{"AGENTS.md": first}, given: files{"AGENTS.md": first + "@a.md"}, system: first, want: "AGENTS.md unobserved; AGENTS.md partial not_delivered"},
		{name: "a broken import", given: files{"CLAUDE.md": first + "@docs/styl.md"}, system: first + "@docs/styl.md", want: "CLAUDE.md partial"},
		{name: "only a broken import", given: files{"CLAUDE.md": "@AGENT.md"}, system: "@AGENT.md", want: "CLAUDE.md partial not_delivered"},
		{name: "a broken import in both", workspace: files{"CLAUDE.md": "@a.md\n"}, given: files{"CLAUDE.md": "@a.md\n" + first}, system: first, want: "CLAUDE.md delivered"},
		{name: "a broken pointer", agent: "codex", given: files{"AGENTS.md": first + "@a.md"}, system: first, want: "AGENTS.md delivered warned"},
		{name: "no imports", given: files{"CLAUDE.md": first + "Use @deprecated, @shop/utils and ` @a.md`."}, system: first, want: "CLAUDE.md delivered"},
		{name: "taken for an import", agent: "gemini", given: files{"GEMINI.md": first + "Use @deprecated."}, system: first + "Use <!-- Import failed: deprecated. - ENOENT -->", want: "GEMINI.md delivered warned"},

		{name: "a description, left out", workspace: files{skillPath: skill}, given: files{skillPath: reworded}, system: "- ship\n", want: "skill ship missing; skill ship partial unused not_delivered"},
		{name: "a description, cut after the edit", workspace: files{skillPath: skill}, given: files{skillPath: reworded}, system: "- ship: ALWAYS use this skill", want: "skill ship missing; skill ship on_demand unused"},
		{name: "a description and more", workspace: files{skillPath: skill}, given: files{skillPath: reworded + third}, system: "- ship\n", want: "skill ship missing; skill ship on_demand unused"},
		{name: "skill at a wrong path", given: files{skillPath: skill}, system: listing, call: `{"command": "cat x/ship/SKILL.md"}`, result: "No such file", want: "skill ship on_demand unused"},
		{name: "skill begun", given: files{skillPath: skill}, system: listing, call: `{"command": "head x/ship/SKILL.md"}`, result: first, want: "skill ship on_demand used"},
		{name: "skill listed", given: files{skillPath: skill}, system: listing, want: "skill ship on_demand unused"},
		{name: "skill listed in XML", given: files{skillPath: skill}, system: "<d>Use when it&#39;s time to ship.</d>", want: "skill ship on_demand unused"},
		{name: "skill opened", given: files{skillPath: skill}, system: listing, result: "6\t" + first + "8\t" + second, want: "skill ship delivered used"},
		{name: "skill asked for", given: files{skillPath: skill}, system: listing, call: `{"skill": "kit:ship"}`, want: "skill ship on_demand used"},
		{name: "another skill asked for", given: files{skillPath: skill}, system: listing, call: `{"skill": "worship"}`, want: "skill ship on_demand unused"},
		{name: "skill grepped", given: files{skillPath: skill}, system: listing, result: first, want: "skill ship on_demand unused"},
		{name: "skill only named", given: files{"x/ship/SKILL.md": skill, "AGENTS.md": "- ship: make ship"}, system: "- ship: make ship", want: "AGENTS.md delivered; skill ship missing unused not_delivered"},
		{name: "skill pointed to", given: files{"x/ship/SKILL.md": skill, "AGENTS.md": "Read x/ship/SKILL.md."}, system: "Read x/ship/SKILL.md.", want: "AGENTS.md delivered; skill ship on_demand unused"},
		{name: "old skill opened", workspace: files{skillPath: skill}, given: files{skillPath: skill + third}, system: listing, call: `{"skill": "ship"}`, result: skill, want: "skill ship unobserved; skill ship partial@10 used not_delivered"},
		{name: "skill stumbled on", given: files{"skills/ship/SKILL.md": skill}, result: skill, want: "skill ship missing unused not_delivered"},
		{name: "skill's script edited", workspace: files{skillPath: skill}, given: files{".claude/skills/ship/go.sh": "true"}, system: listing, want: "skill ship unobserved; skill ship on_demand unused"},
		{name: "skill in the baseline too", workspace: files{skillPath: skill}, given: files{home + skillPath: skill}, inBaseline: true, system: "- ship\n", want: "skill ship on_demand leaked"},
		{name: "sub-agent", given: files{".claude/agents/x.md": strings.Replace(skill, "ship", "checker", 1)}, system: first + second + listing, want: "subagent checker delivered used"},
		{name: "sub-agent behind a search", agent: "codex", given: files{".codex/agents/x.toml": codexAgent}, tools: []wire.Tool{{Kind: "tool_search"}}, want: "subagent x on_demand unused"},
		{name: "sub-agent not found by it", agent: "codex", given: files{".codex/agents/x.toml": codexAgent}, tools: []wire.Tool{{Kind: "tool_search"}, {Name: "a__spawn_agent"}}, want: "subagent x missing unused not_delivered"},
		{name: "broken sub-agent behind a search", agent: "codex", given: files{".codex/agents/x.toml": "name = "}, tools: []wire.Tool{{Kind: "tool_search"}}, want: "subagent x missing unused not_delivered"},

		{name: "hook that cannot run", given: files{".claude/settings.json": hook}, events: hookEvents(evidence.EventHookBroken), want: "hooks .claude/settings.json missing not_delivered"},
		{name: "one hook of two that cannot run", given: files{".claude/settings.json": hook}, events: hookEvents(evidence.EventHook, evidence.EventHookBroken), want: "hooks .claude/settings.json partial used"},
		{name: "hook that fails", given: files{".claude/settings.json": hook}, events: hookEvents(evidence.EventHookFailed), want: "hooks .claude/settings.json unobserved warned"},
		{name: "perhaps the workspace's hook", workspace: files{".claude/settings.json": hook}, given: files{home + ".claude/settings.json": strings.Replace(hook, "house", "new", 1)}, events: hookEvents(evidence.EventHookBroken), want: "hooks unobserved warned"},
		{name: "settings", given: files{".claude/settings.json": `{"permissions": {}}`}, want: ".claude/settings.json unobserved"},
		{name: "settings with a model", agent: "codex", given: files{".codex/config.toml": `model = "big"`}, want: ".codex/config.toml unobserved warned"},
		{name: "file not found", given: files{"docs/style.md": first}, call: `{"command": "cat x/docs/style.md"}`, result: "cat: x/docs/style.md: No such file", want: "docs/style.md unobserved unused"},
		{name: "hook that prints", given: files{".claude/settings.json": hook}, system: "Remember the house rules.", want: "hooks .claude/settings.json delivered used"},
		{name: "silent hook", given: files{".claude/settings.json": hook}, want: "hooks .claude/settings.json unobserved"},
		{name: "another agent's hook", agent: "codex", given: files{".claude/settings.json": hook}, want: "hooks .claude/settings.json missing not_delivered"},
		{name: "broken hooks", given: files{".claude/settings.json": hook + ","}, want: "hooks .claude/settings.json missing not_delivered"},
		{name: "imported file", given: files{"docs/style.md": first}, system: first, want: "docs/style.md delivered"},
		{name: "file read", given: files{"docs/style.md": first}, result: first, want: "docs/style.md unobserved used"},
	} {
		t.Run(c.name, func(t *testing.T) {
			name := cmp.Or(c.agent, "claude-code")
			own, rival := setup(t, "b", name, c.workspace, c.given), setup(t, "a", name, c.workspace, c.base)
			if c.inBaseline {
				own, rival = rival, own
			}
			adapter, err := agent.Lookup(name)
			testkit.Must(t, err)
			w := NewWatcher(own.Arm, adapter, Pieces(&evidence.Task{}, own, []*Setup{rival}))
			for _, e := range c.events {
				w.Event(e)
			}
			w.Exchange(&wire.Exchange{Turn: 1, Parsed: &wire.Request{Tools: c.tools}, Reply: wire.Reply{Calls: []wire.ToolCall{{Name: "Skill", Input: []byte(c.call)}}}})
			w.Exchange(&wire.Exchange{Turn: 2, Side: c.side, Parsed: &wire.Request{
				System: c.system, Messages: []wire.Message{{Role: "user", Results: []wire.ToolResult{{Text: c.result}}}},
			}})
			if got := describe(w); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func describe(w *Watcher) string {
	var all []string
	for _, p := range w.Result(false) {
		text := p.Name + " " + string(p.Delivery)
		if p.CutAt > 0 {
			text += fmt.Sprint("@", p.CutAt)
		}
		if p.Used != nil {
			text += map[bool]string{true: " used", false: " unused"}[*p.Used]
		}
		if p.Warning != "" {
			text += " warned"
		}
		reason, _ := p.Fault(w.arm.ID)
		all = append(all, strings.TrimSpace(text+" "+reason))
	}
	return strings.Join(all, "; ")
}

func TestWhatBecomesOfAServer(t *testing.T) {
	for _, c := range []struct {
		offered []string
		system  string
		called  bool
		want    string
	}{
		{offered: []string{"mcp__db__get", "mcp__db__put"}, want: "mcp db delivered unused"},
		{offered: []string{"mcp__db__get"}, want: "mcp db partial unused"},
		{system: "deferred: mcp__db__get, mcp__db__put", want: "mcp db on_demand unused"},
		{system: "Use mcp__db__get and mcp__db__put.", want: "mcp db missing unused not_delivered"},
		{called: true, want: "mcp db delivered used"}, // it was still pending at the start
		{offered: []string{"mcp__db2__get"}, want: "mcp db missing unused not_delivered"},
	} {
		own := setup(t, "b", "claude-code", nil, nil)
		own.Arm.Servers = []evidence.Server{{Name: "db"}}
		adapter, err := agent.Lookup("claude-code")
		testkit.Must(t, err)
		w := NewWatcher(own.Arm, adapter, Pieces(&evidence.Task{Given: evidence.Given{Prompt: "Use mcp__db__get and mcp__db__put."}}, own, []*Setup{own.Bare()}))
		w.Server(evidence.ServerLine{Server: "db", Tools: []evidence.ServerTool{{Name: "get"}, {Name: "put"}}})
		w.Server(evidence.ServerLine{Server: "db", Method: "tools/call", By: map[bool]string{false: "prepare"}[c.called]})
		r := &wire.Request{System: c.system}
		for _, name := range c.offered {
			r.Tools = append(r.Tools, wire.Tool{Name: name})
		}
		w.Exchange(&wire.Exchange{Turn: 1, Parsed: r})
		if got := describe(w); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestWhatBothArmsAreGivenIsNoChange(t *testing.T) {
	given := files{home + skillPath: skill, home + ".claude/CLAUDE.md": third}
	for context, want := range map[evidence.Layer]string{"": "", "given": "AGENTS.md"} {
		a, b := setup(t, "a", "claude-code", files{"AGENTS.md": second}, given), setup(t, "b", "claude-code", files{"AGENTS.md": second}, given)
		if a.Arm.Context, b.Arm.Context = "", context; context != "" { // one that changes nothing
			testkit.Must(t, b.Lay(evidence.Placed{Area: "workspace", Layer: context}, tree.Of(tree.Text("AGENTS.md", second)), map[string]bool{"AGENTS.md": true}))
		}
		var got string
		for _, p := range Pieces(&evidence.Task{}, b, []*Setup{a}) {
			got += p.Name
		}
		if got != want {
			t.Errorf("with the context %q the change is %q, want %q", context, got, want)
		}
	}
}
