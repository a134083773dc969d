package plan

import (
	"os"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
)

func TestNoAgentGetsTheCasesOfASkillOrAPlugin(t *testing.T) {
	dir := testkit.Files(t, map[string]string{
		"e/ablate.yaml":                         "{agent: claude-code, model: m, arms: {a: {plugins: ../repo/p, skills: ../repo/s, context: c}}}",
		"e/c/.claude/skills/y/evals/evals.json": "",
		"e/tasks/t/task.yaml":                   "{prompt: Go., workspace: ../../../repo, checks: [{answer: {equals: a}}]}",
		"repo/s/SKILL.md":                       "A skill.", "repo/s/docs/evals/kept": "", "repo/linked/answer": "", "repo/evals/kept": "",
		"repo/p/.claude-plugin/plugin.json": `{"name": "p", "experimental": {"evals": "qa/cases"}}`, "repo/p/skills/x/SKILL.md": "Another.",
		"repo/p/evals/answer": "", "repo/p/qa/cases/answer": "", "repo/p/skills/x/evals/answer": "", "repo/p/skills/x-workspace/iteration-1/answer": "",
	})
	testkit.Must(t, os.Symlink("../linked", dir+"/repo/s/evals"))
	e, err := experiment.Load(dir+"/e", experiment.Choice{}, testkit.Getenv())
	testkit.Must(t, err)
	d, err := Build(t.Context(), e, "", testkit.Getenv())
	testkit.Must(t, err)
	defer d.Close()
	if !strings.Contains(strings.Join(d.Warnings, ""), "can read .claude/skills/y/evals/evals.json") {
		t.Error(d.Warnings)
	}
	for _, layer := range []evidence.Layer{d.Arms[0].Home, d.Tasks[0].Workspace} {
		entries, err := d.entries(layer)
		testkit.Must(t, err)
		var names string
		for _, entry := range entries {
			names += entry.Path + "\n"
		}
		if strings.Contains(names, "answer") || !strings.Contains(names, "evals/kept") {
			t.Error(names)
		}
	}
}
