package agent

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/testkit"
)

func TestWhatIsRecoveredIsPlacedAsBefore(t *testing.T) {
	tricky := `"type": "command", "command": "echo '$HOME' \"it's\"\nls", "timeout": 5`
	reviewer := "---\nname: rev\ndescription: d\n---\nBody\n"
	for i, c := range []Change{
		{Instructions: "Text\n", Skills: folder("s", map[string]string{"SKILL.md": "A skill", "scripts/a.sh": "true"})},
		subagent(object{}),
		subagent(object{"tools": "Read, Edit, Write, mcp__graph__find_all, mcp__notes"}),
		subagent(object{"tools": []any{}}),
		subagent(object{"disallowedTools": "Bash, Agent"}),
		subagent(object{"model": "large", "effort": "high"}),
		subagent(object{"maxTurns": 3}),
		hooks("PreToolUse", "Bash|Edit|Task|mcp__graph__.*|mcp__notes__add", tricky),
		hooks("PostToolUse", "mcp__.*", marking),
		hooks("SessionStart", "startup|resume", tricky),
		plugin("skills/s/SKILL.md", "Run ${CLAUDE_PLUGIN_ROOT}/x"),
		plugin("agents/a.md", reviewer),
		plugin(pluginHooks, hook("PreToolUse", "Edit", tricky)),
		{Plugins: folder("kit", map[string]string{codexManifest: "{}", pluginHooks: hook("PreToolUse", "apply_patch", marking)})},
		{Plugins: folder("kit", map[string]string{geminiManifest: "{}", "agents/a.md": reviewer})},
	} {
		var plugins []string
		for _, p := range c.Plugins {
			plugins = append(plugins, p.Name)
		}
		takers := 0
		for name, adapter := range adapters {
			entries, err := adapter.Place(c)
			if err != nil {
				continue
			}
			takers++
			back := Recover(name, entries, plugins)
			for j, s := range back.Subagents {
				if name != "claude-code" {
					back.Subagents[j], err = parseSubagent(s.Name, s.Text)
					testkit.Must(t, err)
				}
			}
			if diff := cmp.Diff(place(t, name, c), place(t, name, back)); diff != "" {
				t.Errorf("change %d for %s:\n%s", i, name, diff)
			}
		}
		if takers == 0 {
			t.Errorf("no agent takes change %d", i)
		}
	}
}
