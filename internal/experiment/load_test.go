package experiment

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/testkit"
)

const (
	someArms = "arms: {a: {}, b: {}}\n"
	someTask = "prompt: Go.\nchecks: [{run: 'true'}]\n"
)

func load(t *testing.T, experiment, task string) (*Experiment, error) {
	dir := testkit.Files(t, map[string]string{FileName: experiment, "tasks/t/" + TaskFileName: task, "notes.md": ""})
	return Load(dir, Choice{}, testkit.Getenv("N", "7", "WORD", "not a number"))
}

func TestMistakesAreNamedWithTheirLineAndMend(t *testing.T) {
	for _, c := range []struct{ experiment, task, want string }{
		{someArms + "limits:\n  turn: 4", "", `ablate.yaml:3: unknown key "turn" in limits|did you mean "turns"?`},
		{someArms + "limits: {time: 600}", "", `ablate.yaml:2: limits.time: "600" is not a length of time|10m`},
		{someArms + "limits: {memory: 4}", "", `not a size|4GiB`},
		{someArms + "repeats: 2.000", "", `not a whole number`},
		{someArms + "repeats: 0", "", `repeats must be above 0`},
		{someArms + "repeats: ${WORD}", "", `"${WORD}" is not a whole number`},
		{someArms + "repeats: ${UNSET}", "", `ablate.yaml:2: ${UNSET} is not set`},
		{someArms + "repeats: 1000000", "", `more than 1000000 trials`},
		{someArms + "goal: {margin: 10}", "", `between 0 and 1|ten points is 0.1`},
		{someArms + "goal: {margin: 0.1, gain: 0.1}", "", `both a margin and a gain`},
		{someArms + "goal: {metric: token}", "", `did you mean "tokens"`},
		{someArms + "goal: {margin: '0,1'}", "", `is not a number|decimal point`},
		{someArms + "prices: {m: {input: 1}}", "", `needs an input and an output`},
		{someArms + "auth: token", "", `auth cannot be "token"|key, subscription`},
		{someArms + "agent: command", "", `has no command`},
		{someArms + "model: {script: none.yaml}", "", `there is no script none.yaml`},
		{someArms + "provider: {protocol: openai, url: u, key_env: made-up-key}", "", `takes the names of variables`},
		{someArms + "tasks: [elsewhere/*]", "", `no task folder matches elsewhere/*`},
		{someArms + "tasks: tasks", "", `has no task.yaml|FOLDER/*`},
		{someArms + "matrix: {model: [m, m]}", "", `lists m twice`},
		{someArms + someArms, "", `ablate.yaml:2:|keep one of the two`},
		{someArms + "---\nname: second", "", `a second document`},
		{"arms:\n\ta: {}", "", `ablate.yaml:2:|indent with spaces`},
		{"arms: [a, b]", "", `arms takes names with values, not a list`},
		{"arms: &a {a: *a}", "", `unknown key "a"`},
		{"arms: &a {<<: *a}", "", `nests deeper than`},
		{"", "", `has no arms`},
		{"arms: {../a: {}}", "", `cannot be called "../a"`},
		{"arms: {a: {}, A: {}}", "", `differ only in case`},
		{"arms: {a: {}, b: {baseline: c}, c: {baseline: b}}", "", `lead in a circle`},
		{"arms: {a: {}, b: {baseline: z}}", "", `there is no arm "z"`},
		{"arms: {a: {context: nowhere}}", "", `there is no folder nowhere`},
		{"arms: {a: {context: notes.md}}", "", `notes.md is a file`},
		{"matrix: {model: [m]}\narms: {a: {model: n}}", "", `both the matrix and the arm a set model`},
		{someArms, "checks: [{run: x}]", `has no prompt`},
		{someArms, "prompt: Go.", `no check decides`},
		{someArms, someTask + "workdir: ../up", `task.yaml:3: "../up" is outside the workspace`},
		{someArms, "prompt: Go.\nchecks:\n  - run: x\n    answer: {equals: y}", `task.yaml:3: a check has exactly one kind, and this has 2`},
		{someArms, "prompt: Go.\nchecks:\n  - run: ! grep x", `YAML reads as a tag|quotes`},
		{someArms, "prompt: Go.\nchecks: [{answer: {}}]", `cannot fail`},
		{someArms, "prompt: Go.\nchecks: [{answer: {contains: ''}}]", `every text contains`},
		{someArms, "prompt: Go.\nchecks: [{answer: {matches: '(?=x)'}}]", `RE2`},
		{someArms, "prompt: Go.\nchecks: [{file: {path: /etc/passwd, exists: true}}]", `outside the workspace`},
		{someArms, "prompt: Go.\nchecks: [{tool: {before: Edit}}]", `before needs two tools`},
		{someArms, "prompt: Go.\nchecks: [{run: x}, {run: y, outcome: tokens}]", `cannot be called "tokens"`},
	} {
		if c.task == "" {
			c.task = someTask
		}
		_, err := load(t, c.experiment, c.task)
		got := fmt.Sprint(err, hint.Of(err))
		for want := range strings.SplitSeq(c.want, "|") {
			if !strings.Contains(got, want) || strings.Contains(got, "made-up-key") {
				t.Errorf("%q\n%q\n got %s\nwant %s", c.experiment, c.task, got, want)
			}
		}
	}
}

func TestFilesReadTheSameHoweverTheyAreSaved(t *testing.T) {
	const text = "name: café\nrepeats: ${N}\nlimits: {tokens: 2_000_000}\nbudget: {tokens: 5e7}\narms:\n  z:\n  a:\n    prompt: |\n      one\n      two\n"
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(text)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), wide, "---\n" + text} {
		e, err := load(t, saved, someTask)
		testkit.Must(t, err)
		got := fmt.Sprintf("%s %d %d %d %s %s %q", e.Name, e.Repeats, e.Limits.Tokens, e.Budget.Tokens, e.Arms[0].Name, e.Arms[1].Baseline, e.Arms[1].Prompt)
		if want := `café 7 2000000 50000000 z z "one\ntwo\n"`; got != want {
			t.Errorf("%q gives %s", saved, got)
		}
	}
}

func TestAnExpectedAnswerStaysAsItWasTyped(t *testing.T) {
	e, err := load(t, someArms, "prompt: ${HOME}\nchecks: [{answer: {set: [1.10, no, 007, 0x1F, True, 2020-01-01]}}]")
	testkit.Must(t, err)
	if diff := cmp.Diff([]string{"1.10", "no", "007", "0x1F", "True", "2020-01-01"}, e.Tasks[0].Checks[0].Answer.Set); diff != "" || e.Tasks[0].Prompt != "${HOME}" {
		t.Error(diff, e.Tasks[0].Prompt)
	}
}

func TestTemplates(t *testing.T) {
	for template, want := range map[Template]string{
		"${A}/$A": "1/$A", "$${A}": "${A}", "${B:-two} ${A:-two}": "two 1", "${f%.go} ${#x} ${": "${f%.go} ${#x} ${",
		Literal("${A} $${B} $$"): "${A} $${B} $$",
	} {
		if got, err := template.Expand(testkit.Getenv("A", "1")); err != nil || got != want {
			t.Errorf("%s expands to %s, %v", template, got, err)
		}
	}
}
