package check

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

// grade grades work by checks that are written as in a task.yaml.
func grade(t *testing.T, checks string, w Work) evidence.Grade {
	t.Helper()
	task, err := experiment.LoadTask(testkit.Files(t, map[string]string{"task.yaml": "prompt: Go.\nanswer_file: lib/a.go\nchecks: [" + checks + "]"}))
	testkit.Must(t, err)
	w.Hidden, w.Root = tree.Of(), "/sandbox/workspace"
	g, err := Grade(t.Context(), &evidence.Task{Grading: evidence.Grading{Checks: task.Checks, AnswerFile: task.AnswerFile}}, w)
	testkit.Must(t, err)
	return g
}

func expect(t *testing.T, check string, w Work, want evidence.Status, what any) {
	t.Helper()
	if g := grade(t, check, w); g.Status != want {
		t.Errorf("%s on %q: %s, want %s (%s)", check, what, g.Status, want, g.Detail)
	}
}

func TestAnswers(t *testing.T) {
	for check, c := range map[string]struct{ pass, fail []string }{
		"equals: a/b.ts": {
			[]string{"a/b.ts", " `a/b.ts`\r\n", `"a/b.ts"`, "“a/b.ts”", "```\na/b.ts\n```", "```text\na/b.ts\n```", "```a/b.ts\n```"},
			[]string{"", "A/b.ts", "a/b.tsx", "It is a/b.ts", "```wrong\na/b.ts\nmore```"},
		},
		"contains: cafe\u0301":              {[]string{"caf\u00e9", "cafe\u0301"}, []string{"cafe"}},
		"set: [caf\u00e9]":                  {[]string{"cafe\u0301"}, []string{"cafe"}},
		"contains: [one, two]":              {[]string{"two, one"}, []string{"one"}},
		"matches: '^\\d+$'":                 {[]string{"'42'\n"}, []string{"42 or 43"}},
		"matches: '^\\d+$', verbatim: true": {[]string{"42"}, []string{"'42'", "42\n"}},
		"matches: '(?m)^- ', count: 2":      {[]string{"- a\r\n- b"}, []string{"- a", "- a\n- b\n- c"}},
		"not_contains: [one, two]":          {[]string{"", "One"}, []string{"two"}},
		"not_matches: '^no$'":               {[]string{"not"}, []string{"no", "`no`"}},
		"set: [a.go, b.go]": {
			[]string{"b.go, a.go", "- `a.go`\n- `b.go`", "1. a.go\n2. b.go\n", `["a.go", "b.go"]`, "a.go;b.go;a.go"},
			[]string{"a.go", "a.go, b.go, c.go", ""},
		},
		"set: ['f(a, b)', '[id].ts']": {[]string{"[id].ts\nf(a, b)"}, []string{"f(a\nb)\n[id].ts"}},
	} {
		for status, answers := range map[evidence.Status][]string{evidence.Passed: c.pass, evidence.Failed: c.fail} {
			for _, answer := range answers {
				expect(t, "{answer: {"+check+"}}", Work{Answer: &answer}, status, answer)
			}
		}
	}
}

// calls makes the events of a turn for each call, which is a tool's name and then perhaps its one argument.
func calls(list ...string) []evidence.Event {
	events := []evidence.Event{{Type: evidence.EventStart}}
	for i, call := range list {
		tool, argument, _ := strings.Cut(call, " ")
		input, _ := json.Marshal(map[string]string{"arg": argument})
		events = append(events, evidence.Event{Type: evidence.EventTurn}, evidence.Event{Type: evidence.EventToolCall, Turn: i + 1, Tool: tool, Input: input})
	}
	return events
}

func TestTools(t *testing.T) {
	w := Work{Events: calls("Bash", "Read", "mcp__graph__find", "Edit", "Read")}
	for check, want := range map[string]evidence.Status{
		"used: 'mcp__graph__*'": evidence.Passed, "used: [Read, Grep]": evidence.Failed,
		"not_used: Grep": evidence.Passed, "not_used: 'mcp__*'": evidence.Failed,
		"before: [Read, Edit]": evidence.Passed, "before: [Edit, Read]": evidence.Failed,
		"before: [Read, Write]": evidence.Passed, "before: [Grep, Edit]": evidence.Failed, "used: Edit, before: Bash": evidence.Failed,
		"at_most: 5": evidence.Passed, "at_most: 4": evidence.Failed, "used: Read, at_most: 2": evidence.Passed, "used: Read, at_most: 1": evidence.Failed,
	} {
		expect(t, "{tool: {"+check+"}}", w, want, "five calls")
	}
	inputs := Work{Events: calls("Bash make && git commit", "Bash make test", "Read é.go")}
	inputs.Events[6].Input = []byte(`{ "arg": "\u00e9 \".go" }`)
	for check, passes := range map[string]bool{
		`used: {name: Bash, input: 'e && git'}`: true, `used: {name: Read, input: make}`: false, `used: {name: '*', input: '^\{"arg":"é \\"\.go"\}$'}`: true,
		`not_used: {name: Bash, input: rm}`: true, `not_used: {name: Bash, input: test}`: false,
		`before: [{name: Bash, input: commit}, {name: Bash, input: test}]`: true, `before: [{name: Bash, input: make}, {name: Bash, input: commit}]`: false,
		"used: Bash, at_least: 2": true, "used: Bash, at_least: 3": false, "at_least: 3": true, "used: Edit, at_least: 0, at_most: 1": true,
	} {
		expect(t, "{tool: {"+check+"}}", inputs, map[bool]evidence.Status{true: evidence.Passed, false: evidence.Failed}[passes], "three calls")
	}
	inputs.Events[2].Input = nil
	expect(t, "{tool: {not_used: {name: Bash, input: rm}}}", inputs, evidence.Error, "an input that was not kept")
	w.Events = append(w.Events, evidence.Event{Type: evidence.EventOffered, Tools: []string{"Write"}})
	expect(t, "{tool: {used: Write}}", w, evidence.Failed, "a tool on offer")
	expect(t, "{tool: {used: Grep}}", w, evidence.Error, "a tool that was never offered")
	expect(t, "{tool: {not_used: Bash}}", Work{Events: calls()}, evidence.Error, "no turn")
	expect(t, "{tool: {not_used: Bash}}", Work{Events: calls(), CutShort: true}, evidence.Failed, "a crash")
}

func TestTheFirstCorrectFileIsThatFileAndNoOther(t *testing.T) {
	for call, want := range map[string]float64{
		"Read /sandbox/workspace/lib/a.go": 2, "Bash cat ./lib/a.go | head": 2, "Bash ls\nlib/a.go": 2,
		"Read test/lib/a.go": 0, "Read lib/a.go.orig": 0, "Read mylib/a.go": 0,
	} {
		got, known := grade(t, "{tool: {at_most: 9}}", Work{Events: calls("Bash ls", call)}).Metrics[experiment.MetricFirstCorrectFile]
		if got != want || known != (want > 0) {
			t.Errorf("%q gives turn %v", call, got)
		}
	}
}

func TestFiles(t *testing.T) {
	result, err := tree.Open(t.TempDir())
	testkit.Must(t, err)
	defer result.Close()
	w := Work{Start: tree.Index{}, Result: result}
	link := func(name, target string) tree.Entry { return tree.Entry{Path: name, Kind: tree.Link, Target: target} }
	w.Given = tree.Of(tree.Text("same/f", "x"), tree.Text("edited/f", "x"), tree.Text("grown/f", "x"), tree.Text("gone/f", "x"))
	testkit.Must(t, result.Lay(w.Start.Track(w.Given)))
	testkit.Must(t, result.Lay(tree.Of(tree.Text("edited/f", "y"), tree.Text("grown/g", "done\r\n"), tree.Entry{Path: "gone", Kind: tree.Gone},
		tree.Text("same/__pycache__/f.pyc", ""),
		link("inside", "/sandbox/workspace/grown/g"), link("outside", "/etc/passwd"))))
	for check, passes := range map[string]bool{
		"same, unchanged: true": true, "edited/f, unchanged: true": false, "edited/f, unchanged: false": true,
		"grown, unchanged: true": false, "grown/f, unchanged: true": true, "gone/f, unchanged: true": false,
		"grown/g, equals: done": true, "grown/g, matches: '(?m)^done$'": true, "grown, contains: done": false, "inside, contains: done": true,
		"outside, contains: root": false, "outside, exists: true": false, "outside, exists: false": false,
		"gone/f, exists: false": true, "same, exists: true": true, "gone/f, equals: ''": false,
	} {
		expect(t, "{file: {path: "+check+"}}", w, map[bool]evidence.Status{true: evidence.Passed, false: evidence.Failed}[passes], "the workspace")
	}
	expect(t, `{created: {equals: "grown/g\ninside\noutside\nsame/__pycache__/f.pyc"}}`, w, evidence.Passed, "the workspace")
	expect(t, "{created: {not_contains: grown}}", w, evidence.Failed, "the workspace")
	expect(t, "{created: {not_contains: f}}", Work{}, evidence.Error, "evidence that was cut short")
	expect(t, "{file: {path: f, exists: false}}", Work{}, evidence.Error, "evidence that was cut short")
}

func TestOutcomesStandApartFromTheScore(t *testing.T) {
	g := grade(t, `{answer: {contains: a}}, {answer: {contains: z}}, {answer: {contains: b}}, {answer: {contains: c}},
  {answer: {contains: a}, outcome: both}, {answer: {contains: z}, outcome: both}, {answer: {contains: b}, outcome: one},
  {tool: {used: Read}, outcome: unseen}`, Work{Answer: new("abc")})
	if got := fmt.Sprint(g.Status, *g.Score, *g.Outcomes["both"], *g.Outcomes["one"], g.Outcomes["unseen"]); got != "failed0.75 0 1 <nil>" {
		t.Error(got)
	}
}

func TestWeightsShapeTheScoreAlone(t *testing.T) {
	g := grade(t, `{answer: {contains: a}, weight: 1.5}, {answer: {contains: z}, weight: 0.5}`, Work{Answer: new("abc")})
	if g.Status != evidence.Failed || *g.Score != 0.75 {
		t.Error(g.Status, *g.Score)
	}
}
