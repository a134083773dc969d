package builtin

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/wire"
)

func TestSkillsAreListedAndOpenedWithRead(t *testing.T) {
	top := inFolder(t, map[string]string{
		"home/.agents/skills/a/SKILL.md":    "---\nname: release\ndescription: >\n  Cuts a\n  release\nallowed-tools: [Bash]\n---\n<body>",
		"w/.agents/skills/colon/SKILL.md":   "---\r\ndescription: Use when: tests fail\r\n---\r\n",
		"w/.claude/skills/colon/SKILL.md":   "---\ndescription: 'Use when: tests fail'\n---\n",
		"w/.claude/skills/bare/SKILL.md":    "description: no front matter",
		"w/.claude/skills/none/README.md":   "",
		"w/other/.agents/skills/x/SKILL.md": "",
		"w/sub/file":                        "",
	})
	top, err := filepath.EvalSymlinks(top)
	testkit.Must(t, err)
	t.Setenv("HOME", top+"/home")
	t.Setenv("ABLATE_WORKSPACE", top+"/w")
	t.Chdir("w/sub")
	tr := run(t, wire.Anthropic, model(t, `{"call":[{"tool":"Read","input":{"file_path":"`+top+`/home/.agents/skills/a/SKILL.md"}}]},{"say":"{{result}}"}`))
	_, list, _ := strings.Cut(strings.ReplaceAll(tr.exchanges[0].Parsed.System, top, ""), skillsIntro+"\n\n")
	want := `- release: Cuts a release (file: /home/.agents/skills/a/SKILL.md)
- colon: Use when: tests fail (file: /w/.agents/skills/colon/SKILL.md)
- bare:  (file: /w/.claude/skills/bare/SKILL.md)`
	if diff := cmp.Diff(want, list); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(tr.lines.Get("@reverse.0.result").String(), "<body>") {
		t.Errorf("the answer is %s", tr.result())
	}
}

func TestWithoutChangesThePromptSaysNothingOfThem(t *testing.T) {
	dir := inFolder(t, map[string]string{"home/.agents/skills/README.md": ""})
	if got := run(t, wire.OpenAI, model(t, `{"say":"x"}`)).exchanges[0].Parsed.System; got != role+"\n\nThe working directory is "+dir+"." {
		t.Errorf("the system prompt is %q", got)
	}
}
