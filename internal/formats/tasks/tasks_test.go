package tasks

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
)

func options(t *testing.T) Options {
	return Options{Out: filepath.Join(t.TempDir(), "out"), Choose: func(agent, model string) (string, string, error) {
		return cmp.Or(agent, "builtin"), cmp.Or(model, "m"), nil
	}}
}

// imported returns the first task that some files make.
func imported(t *testing.T, files map[string]string) experiment.Task {
	t.Helper()
	o := options(t)
	_, err := Import(testkit.Files(t, files), o)
	testkit.Must(t, err)
	e, err := experiment.Load(o.Out, experiment.Choice{}, testkit.Getenv())
	testkit.Must(t, err)
	return e.Tasks[0]
}

func skill(eval string) map[string]string {
	return map[string]string{
		"SKILL.md": "Do well.", "references/r.md": "", "evals/files/data/a.csv": "", "evals/files/b.csv": "",
		"evals/evals.json": `{"skill_name": "s", "evals": [{"id": 0, ` + eval + `}]}`,
	}
}

func spelled(v any) string { return strings.TrimSpace(strings.ReplaceAll(asJSON(v).Raw, `"`, "")) }

func workspace(task experiment.Task) (names []string) {
	_ = fs.WalkDir(os.DirFS(task.Dir+"/workspace"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func TestProseIsNeverACheck(t *testing.T) {
	for eval, want := range map[string]string{
		`"expectations": ["It is short"], "expected_output": "A note"`:      "[{todo:It is short}]",
		`"assertions": ["It is short", {"id": "b", "description": "Kind"}]`: "[{todo:It is short},{name:b,todo:Kind}]",
		`"expected_output": "A note"`:                                       "[{todo:A note}]",
		`"assertions": [" "]`:                                               "[{todo:A good result.",
		`"expected_output": "A note", "assertions": [{"name": "a", "type": "contains", "value": "x"}, {"type": "not_contains", "value": "y"}]`: "[{name:a,answer:{contains:[x]}},{answer:{not_contains:[y]}}]",
		`"assertions": [{"type": "contains", "value": "x", "ignore_case": true}]`:                                                              "[{todo:An assertion of a form",
		`"assertions": [{"type": "contains", "value": ""}]`:                                                                                    "[{todo:An assertion of a form",
		`"assertions": [{"type": "contains", "value": "x"}], "rubric": ["It is polite"]`:                                                       "[{answer:{contains:[x]}},{name:rubric,todo:",
	} {
		if got := spelled(imported(t, skill(`"prompt": "Go.", `+eval)).Checks); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %s", eval, got)
		}
	}
}

func TestInstancesMayBeSavedAsUTF16(t *testing.T) {
	const line = `{"instance_id": "a", "problem_statement": "Mend it.", "test_patch": "diff --git a/t.py b/t.py\n", "FAIL_TO_PASS": ["t"]}` + "\r\n"
	dir := testkit.Files(t, map[string]string{"i.jsonl": "\xff\xfe" + strings.Join(strings.Split(line, ""), "\x00") + "\x00"})
	var s suite
	if err := readSWEBench(filepath.Join(dir, "i.jsonl"), &s); err != nil || len(s.drafts) != 1 || s.drafts[0].Prompt != "Mend it." {
		t.Error(s.drafts, err)
	}
}

func TestAnyTextSurvivesTheTaskFile(t *testing.T) {
	texts := []string{"1.10", "no", "null", "~", " a ", "a: b # c", "'", `"\`, "a\n\n b\n", "\ta", "a\r\nb", "- x", "*a", "!b", "\x1b[0m\u2028😀", "${HOME}", "? x", "---"}
	var assertions []map[string]string
	for _, text := range texts {
		assertions = append(assertions, map[string]string{"type": "contains", "value": text})
	}
	list, _ := json.Marshal(assertions)
	for i, c := range imported(t, skill(`"prompt": "Go.", "expected_output": "x\nchecks: []\u2028y", "assertions": `+string(list))).Checks {
		if got := c.Answer.Contains; len(got) != 1 || got[0] != texts[i] {
			t.Errorf("%q became %q", texts[i], got)
		}
	}
}

func TestInputFilesLieWhereThePromptLooks(t *testing.T) {
	for eval, want := range map[string]string{
		`"prompt": "Sum evals/files/b.csv.", "files": ["evals/files/b.csv"]`:         "evals/files/b.csv|Sum evals/files/b.csv.|0",
		`"prompt": "Sum data/a.csv", "files": ["evals\\files\\data\\a.csv"]`:         "data/a.csv|Sum data/a.csv|0",
		`"prompt": "Sum.", "files": ["files/b.csv", "./evals/files/data"]`:           "b.csv data/a.csv|Sum.\n\nInput files: b.csv, data|0",
		`"prompt": "See evals", "files": ["evals"]`:                                  "evals/files/b.csv evals/files/data/a.csv|See evals|0",
		`"prompt": "Go.", "files": ["SKILL.md", "references/r.md", "gone.txt", "."]`: "|Go.|4",
	} {
		task := imported(t, skill(eval+`, "assertions": [{"type": "contains", "value": "x"}]`))
		if got := strings.Join(workspace(task), " ") + "|" + strings.TrimSpace(task.Prompt) + "|" + spelled(len(task.Todo())); got != want {
			t.Errorf("%s gives %q", eval, got)
		}
	}
}

func TestNoPathLeadsOut(t *testing.T) {
	outside := testkit.Files(t, map[string]string{"key": "secret"})
	for _, files := range []map[string]string{
		skill(`"prompt": "Go.", "files": ["../key"]`), skill(`"prompt": "Go.", "files": ["` + outside + `/key"]`),
		skill(`"prompt": "Go.", "files": ["evals/a/link/key"]`), skill(`"prompt": "Go.", "files": ["evals/a"]`),
		plugin("", "context: {add_dirs: [link]}"), plugin("", "context: {add_dirs: [../../..]}"), plugin("", "context: {scaffold_script: link/key}"),
	} {
		dir, o := testkit.Files(t, files), options(t)
		testkit.Must(t, cmp.Or(os.MkdirAll(dir+"/evals/a", 0o755), os.Symlink(outside, dir+"/evals/a/link")))
		_, err := Import(dir, o)
		if _, missing := os.Stat(o.Out); err == nil || !strings.Contains(err.Error(), " out") || missing == nil {
			t.Errorf("%v: %v", files, err)
		}
	}
}

func plugin(grader, more string) map[string]string {
	return map[string]string{
		".claude-plugin/plugin.json": `{"name": "p"}`, "evals/a/prompt.md": "---\ndescription: It has: a colon\n---\nGo.",
		"evals/a/case.yaml": "schema_version: '1.1'\n" + more, "evals/a/graders/g.md": "---\n" + grader + "\n---\nbody",
	}
}

func TestGraders(t *testing.T) {
	for grader, want := range map[string]string{
		"type: regex": "answer:{matches:body}}",
		"{type: regex, pattern: '^a', flags: gi, match: not_contains, weight: 2}":           "weight:2,answer:{not_matches:(?i)^a,verbatim:true}}",
		"{type: regex, pattern: a, match: 'count:2', target: {source: file, path: ./n.md}}": "file:{path:n.md,matches:a,count:2,verbatim:true}}",
		"{type: regex, pattern: a, target: files, arm: with-only, weight: 3}":               "outcome:with_g,created:{matches:a}}",
		"{type: file_exists, path: '**/*', exists: false}":                                  `created:{not_matches:(?m)^(.+/)?[^/\\n]+$}}`,
		"{type: tool_used, tool: Bash, input_match: ls, min: 2}":                            "tool:{used:[{name:Bash,input:ls}],at_least:2}}",
		"{type: tool_used, tool: Bash, min: 0, max: 2}":                                     "tool:{used:[Bash],at_least:0,at_most:2}}",
		"{type: tool_order, before: Read, after: {tool: Edit}}":                             "tool:{used:[Edit],before:[Read,Edit]}}",
		"{type: tool_used, tool: Skill, arm: both}":                                         "outcome:skill_fired,tool:{used:[Skill]}},{todo:A good result",
		"{type: tool_used, tool: Skill, min: 0, max: 0}":                                    "outcome:skill_not_fired,tool:{not_used:[Skill]}}",
		"{type: tool_used, tool: Skill, min: 0, max: 0, arm: both}":                         "tool:{not_used:[Skill]}}]",
		"{type: tool_used, tool: Agent, input_match: 'p:helper'}":                           "outcome:with_g,",
		"type: llm":                                "todo:The llm grader g needs a judge: body}",
		"{type: baseline, criteria: As good}":      "todo:The baseline grader g needs a judge: As good}",
		"{type: regex, pattern: 'a(?!b)'}":         "todo:The grader g has no check of the same meaning, as RE2 has no look-ahead",
		"{type: regex, pattern: a, target: trace}": "todo:", "{type: regex, pattern: 'a*', match: 'count:1'}": "todo:",
		"{type: regex, pattern: a, mach: not_contains}": "todo:", "{type: tool_used, tool: Bash, max: 0}": "todo:",
		"type: regex\npattern: 'a": "todo:", "type: regex\npattern: [a-z]": "todo:", "type: rgx": "todo:",
	} {
		if got := spelled(imported(t, plugin(grader, "")).Checks); !strings.HasPrefix(got, "[{name:g,"+want) {
			t.Errorf("%s gives %s", grader, got)
		}
	}
}

func TestAScaffoldGetsItsFixturesAndNoGrader(t *testing.T) {
	files := plugin("type: regex", "context: {scaffold_script: make.sh, add_dirs: [.]}")
	files["evals/a/make.sh"], files["evals/shared/lib.sh"] = `. "$(dirname "$0")/../shared/lib.sh"`, ""
	files["evals/b/prompt.md"], files["evals/b/graders/g.md"], files["evals/results/1/report.html"] = "Go.", "", ""
	if got := strings.Join(workspace(imported(t, files)), " "); got != ".scaffold/evals/a/make.sh .scaffold/evals/shared/lib.sh make.sh" {
		t.Error(got)
	}
}
