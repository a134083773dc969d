package agent

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func folder(name string, files map[string]string) []Folder {
	f := Folder{Name: name}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f.Entries = append(f.Entries, tree.Text(name, files[name]))
	}
	return []Folder{f}
}

func plugin(name, text string) Change {
	files := map[string]string{claudeManifest: `{"name": "kit", "skills": "./skills/"}`}
	files[name] = text
	return Change{Plugins: folder("kit", files)}
}

func subagent(settings object) Change {
	return Change{Subagents: []SubagentFile{{Name: "rev", Description: `Says "no": often`, Settings: settings, Body: "MARK\n", Text: "MARK"}}}
}

func hook(event, matcher, fields string) string {
	return fmt.Sprintf(`{"hooks": {%q: [{"matcher": %q, "hooks": [{%s}]}]}}`, event, matcher, fields)
}

func hooks(event, matcher, fields string) Change {
	return Change{Hooks: []byte(hook(event, matcher, fields))}
}

const marking = `"type": "command", "command": "echo MARK"`

func place(t *testing.T, agent string, c Change) map[string]string {
	t.Helper()
	entries, err := adapters[agent].Place(c)
	testkit.Must(t, err)
	files, dirs := map[string]string{}, map[string]bool{".": true}
	for _, e := range entries {
		if !dirs[path.Dir(e.Path)] {
			t.Errorf("%s comes before its folder", e.Path)
		}
		if dirs[e.Path] = e.Kind == tree.Dir; e.Kind == tree.File {
			files[e.Path], err = content(e)
			testkit.Must(t, err)
		}
	}
	return files
}

func TestEachPartIsPutWhereTheAgentLooksOrRefused(t *testing.T) {
	const all, four = "builtin claude-code codex command gemini opencode", "claude-code codex gemini opencode"
	for _, c := range []struct {
		kind   Kind
		change Change
		takers string
	}{
		{Instructions, Change{Instructions: "MARK"}, all},
		{Skill, Change{Skills: folder("s", map[string]string{"SKILL.md": "MARK", "scripts/a.sh": "true"})}, all},
		{Subagent, subagent(object{"model": "inherit", "color": "red"}), four},
		{Hooks, hooks("PreToolUse", "Bash", marking), "claude-code codex gemini"},
		{Plugin, plugin(claudeManifest, `{"name": "kit", "description": "MARK"}`), four},
		{Skill, plugin("skills/s/SKILL.md", "MARK"), four},
		{Subagent, plugin("agents/a.md", "---\ndescription: d\n---\nMARK"), four},
		{Hooks, plugin(pluginHooks, hook("Stop", "", marking)), "claude-code codex gemini"},
		{Plugin, Change{Plugins: folder("kit", map[string]string{codexManifest: "MARK"})}, "codex"},
		{Plugin, Change{Plugins: folder("kit", map[string]string{geminiManifest: "MARK"})}, "gemini"},
	} {
		for name, adapter := range adapters {
			if !slices.Contains(strings.Fields(c.takers), name) {
				if entries, err := adapter.Place(c.change); len(hint.Of(err)) == 0 || entries != nil {
					t.Errorf("%s took %s: %v", name, c.kind, err)
				}
				continue
			}
			files, found := place(t, name, c.change), false
			for file, text := range files {
				found = found || (strings.Contains(text, "MARK") || c.kind == Plugin) &&
					slices.ContainsFunc(adapter.Looks[c.kind], func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, "~/"+file) })
			}
			if !found {
				t.Errorf("%s does not look for %s in %v", name, c.kind, files)
			}
		}
	}
	for name := range adapters {
		if files := place(t, name, Change{}); len(files) > 0 {
			t.Errorf("%s gets %v for no change", name, files)
		}
	}
}

func TestWhatAnAgentWouldDropIsRefused(t *testing.T) {
	twice := subagent(nil)
	twice.Plugins = plugin("agents/a.md", "---\nname: rev\ndescription: d\n---\nb").Plugins
	for _, c := range []struct {
		agents string
		change Change
		want   string
	}{
		{"claude-code codex gemini", hooks("PreToolUs", "", marking), `did you mean "PreToolUse"`},
		{"claude-code codex gemini", hooks("Stop", "", `"command": "true"`), `a hook of type ""`},
		{"claude-code codex gemini", hooks("Stop", "", `"type": "command"`), "without a command"},
		{"claude-code codex gemini", Change{Hooks: []byte(`{"hooks": {"Stop": [{` + marking + `}]}}`)}, `unknown field "type"`},
		{"codex gemini", hooks("Stop", "", `"type": "prompt", "prompt": "Done?"`), `type "prompt"`},
		{"codex gemini", hooks("PreToolUse", "", marking+`, "if": "Bash(git *)"`), "the key if"},
		{"codex gemini", hooks("PreToolUse", "Note.*", marking), "the matcher Note.*"},
		{"codex", hooks("PreToolUse", "Bash|Read", marking), "the matcher Read"},
		{"gemini", hooks("SubagentStop", "", marking), "the event SubagentStop"},
		{"codex", subagent(object{"tools": "Bash"}), "the setting tools"},
		{"gemini", subagent(object{"disallowedTools": "Bash"}), "the setting disallowedTools"},
		{"gemini opencode", subagent(object{"tools": "Read, Bash(git log)"}), "Bash(git log) among the tools"},
		{"opencode", subagent(object{"tools": []any{"Read", "Edit"}}), "one of Edit and Write"},
		{"codex gemini opencode", subagent(object{"model": "haiku"}), "write model: inherit"},
		{"codex gemini opencode", plugin("commands/go.md", "Go."), "commands of the plugin kit"},
		{"codex gemini opencode", plugin(claudeManifest, `{"skills": ["./more"]}`), "skills in the manifest"},
		{"codex gemini opencode", plugin("agents/a.md", "Just text."), "no front matter"},
		{"opencode", plugin("tests/SKILL.md", "x"), "would be loaded as a skill"},
		{"codex opencode", twice, "two things that both belong at"},
	} {
		for name := range strings.FieldsSeq(c.agents) {
			_, err := adapters[name].Place(c.change)
			if said := fmt.Sprint(err, hint.Of(err)); !strings.Contains(said, c.want) || len(hint.Of(err)) == 0 {
				t.Errorf("%s says %s, and not %s", name, said, c.want)
			}
		}
	}
}

func TestTranslation(t *testing.T) {
	limited := subagent(object{"tools": "Read, Bash, mcp__my-db, mcp__web__get"})
	for _, c := range []struct {
		agent      string
		change     Change
		file, want string
	}{
		{"codex", subagent(object{"effort": "low"}), ".codex/agents/rev.toml",
			"description = \"Says \\\"no\\\": often\"\ndeveloper_instructions = \"MARK\\n\"\nmodel_reasoning_effort = \"low\"\nname = \"rev\"\n"},
		{"opencode", limited, ".config/opencode/agents/rev.md",
			`permission: {"*":"deny","bash":"allow","doom_loop":"allow","external_directory":"allow","my-db_*":"allow","read":"allow","web_get":"allow"}`},
		{"opencode", subagent(object{"disallowedTools": "Write, Edit"}), ".config/opencode/agents/rev.md", `permission: {"edit":"deny"}`},
		{"gemini", limited, ".gemini/agents/rev.md", `tools: ["read_file","run_shell_command","mcp_my-db_*","mcp_web_get"]`},
		{"gemini", subagent(object{"tools": []any{}}), ".gemini/agents/rev.md", "tools: []"},
		{"codex", hooks("PostToolUse", "Edit|Write|mcp__my-db__.*", marking), ".codex/hooks.json", `"^(apply_patch|mcp__my_db__.*)$"`},
		{"gemini", hooks("PostToolUse", "Edit|mcp__.*", marking), geminiSettings, `"AfterTool":[{"matcher":"^(replace|mcp_.*)$"`},
		{"gemini", hooks("Stop", "", marking+`, "timeout": 5`), geminiSettings, `"timeout":5000`},
		{"gemini", plugin("skills/s/SKILL.md", "Run ${CLAUDE_PLUGIN_ROOT}/a.sh"), ".gemini/extensions/kit/skills/s/SKILL.md", "Run $HOME/.gemini/extensions/kit/a.sh"},
	} {
		if got := place(t, c.agent, c.change)[c.file]; !strings.Contains(got, c.want) {
			t.Errorf("~/%s lacks %s:\n%s", c.file, c.want, got)
		}
	}
}

func TestGeminiHearsAHookAsClaudeCodeWould(t *testing.T) {
	node := testkit.Need(t, "node")
	for _, c := range []struct{ event, command, want string }{
		{"SessionStart", `w="it's"; echo "$w" late`, `{"hookSpecificOutput":{"additionalContext":"it's late"}}`},
		{"PreToolUse", "echo for nobody", `{}`},
		{"PreToolUse", `grep -o '"tool_name":"[A-Za-z]*"' >&2; exit 2`, `{"decision":"deny","reason":"\"tool_name\":\"Edit\""}`},
		{"PreToolUse", "exit 127", `{"systemMessage":"a PreToolUse hook failed: "}`},
		{"PreToolUse", `echo '{"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "no"}}'`, `"decision":"deny","reason":"no"`},
		{"PostToolUse", "echo lint failed >&2; exit 2", `{"reason":"lint failed","hookSpecificOutput":{"additionalContext":"lint failed"}}`},
	} {
		files := place(t, "gemini", hooks(c.event, "", `"type": "command", "command": `+plainjson.Text(c.command)))
		cmd := exec.Command("sh", "-c", gjson.Get(files[geminiSettings], "hooks.*.0.hooks.0.command").Str)
		cmd.Env = []string{"HOME=" + testkit.Files(t, files), "PATH=" + path.Dir(node) + ":/usr/bin:/bin"}
		cmd.Stdin, cmd.Stderr = strings.NewReader(`{"tool_name": "replace"}`), os.Stderr
		if out, err := cmd.Output(); err != nil || !strings.Contains(string(out), c.want) {
			t.Errorf("%s: %s, %v", c.command, out, err)
		}
	}
}

func TestAPluginMustHaveItsPartsWhereAgentsLook(t *testing.T) {
	for _, c := range []struct {
		name, text string
		servers    bool
		want       string
	}{
		{name: "skills/s/SKILL.md"},
		{name: "commands/go.md"},
		{name: "README.md", servers: true},
		{name: claudeManifest, text: `{"skills": "./more"}`},
		{name: "skill/s/SKILL.md", want: "it has no skill"},
		{name: "skills/s.md", want: "it has no skill"},
		{name: ".claude-plugin/skills/s/SKILL.md", servers: true, want: "no agent looks at .claude-plugin/skills/s/SKILL.md"},
	} {
		if err := folder("kit", map[string]string{c.name: c.text})[0].CheckPlugin(c.servers); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}
