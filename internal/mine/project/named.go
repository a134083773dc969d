package project

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A runner is a program that can be made to report each test, in a form that the tests check reads.
type runner struct {
	words []string // its name, and another word that must follow
	flags string   // in which %d stands for a number that no other call has
	// early is set where the flags must follow those words at once.
	early, node bool
}

var runners = []runner{
	{words: []string{"go", "test"}, flags: "-json -vet=off", early: true},
	{words: []string{"cargo", "test"}, flags: "--no-fail-fast", early: true},
	{words: []string{"unittest"}, flags: "-v"},
	{words: []string{"node", "--test"}, flags: "--test-reporter=tap", early: true, node: true},
	{words: []string{"vitest"}, flags: `--watch=false --reporter=dot --reporter=json --outputFile="$ABLATE_REPORTS/%d.json"`, node: true},
	{words: []string{"jest"}, flags: `--ci --json --outputFile="$ABLATE_REPORTS/%d.json"`, node: true},
	{words: []string{"mocha"}, flags: `--reporter xunit --reporter-options output="$ABLATE_REPORTS/%d.xml"`, node: true},
	{words: []string{"ava"}, flags: "--tap", node: true},
	{words: []string{"tap"}, flags: "--reporter=tap", node: true},
	{words: []string{"tape"}, node: true},
}

// A call is one simple command of a shell line.
type call struct {
	text  string
	words []string
	ends  []int // of each word, in the line
}

func calls(line string) (all []call) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		expr, ok := n.(*syntax.CallExpr)
		if ok && len(expr.Args) > 0 {
			c := call{text: line[expr.Pos().Offset():expr.End().Offset()]}
			for _, word := range expr.Args {
				c.words, c.ends = append(c.words, word.Lit()), append(c.ends, int(word.End().Offset()))
			}
			all = append(all, c)
		}
		return !ok
	})
	return all
}

// runner returns the runner that a call starts, perhaps through a wrapper such as npx, and where its flags go.
func (c call) runner() (_ *runner, at int) {
	if slices.Contains([]string{"cd", "make", "rm", "mkdir", "echo"}, c.words[0]) || len(c.words) > 1 && c.words[0] == "npm" && c.words[1] == "run" {
		return nil, 0
	}
	for i, word := range c.words {
		for _, r := range runners {
			if strings.TrimSuffix(path.Base(word), ".js") != r.words[0] {
				continue
			}
			if next := slices.Index(c.words[i:], r.words[len(r.words)-1]); r.early && next > 0 {
				return &r, c.ends[i+next]
			} else if !r.early {
				return &r, c.ends[len(c.ends)-1]
			}
		}
	}
	return nil, 0
}

// script returns the runner with which a package's script ends, if the call runs such a script.
func (c call) script(p packageFile) *runner {
	words := slices.DeleteFunc(slices.Clone(c.words), func(word string) bool { return word == "run" })
	if len(words) != 2 || !slices.Contains([]string{"npm", "pnpm", "yarn"}, words[0]) {
		return nil
	}
	inner := calls(p.Scripts[words[1]])
	if len(inner) == 0 {
		return nil
	}
	r, at := inner[len(inner)-1].runner()
	if at != len(strings.TrimSpace(p.Scripts[words[1]])) {
		return nil
	}
	return r
}

// Named returns a test command that also reports each test by name, as far as its runners are known.
func (p Project) Named(line string, files Files) string {
	for n, c := range slices.Backward(calls(line)) {
		r, at := c.runner()
		lead := " "
		if inner := c.script(readPackage(files, p.Dir)); inner != nil {
			if r, at = inner, c.ends[len(c.ends)-1]; c.words[0] == "npm" {
				lead = " -- "
			}
		}
		if r == nil {
			continue
		}
		flags := strings.ReplaceAll(r.flags, "%d", fmt.Sprint(n+1))
		if r.early || r.words[0] == "vitest" { // these refuse, or repeat themselves for, a flag that is given twice
			flags = strings.Join(slices.DeleteFunc(strings.Fields(flags), func(flag string) bool {
				name, _, _ := strings.Cut(flag, "=")
				return name != "--reporter" && strings.Contains(c.text, " "+name)
			}), " ")
		}
		if flags != "" {
			line = line[:at] + lead + flags + line[at:]
		}
	}
	switch {
	case p.language == &node:
		return `export CI=true PATH="./node_modules/.bin:$PWD/` + path.Join(p.Dir, "node_modules/.bin") + `:$PATH"` + "\n" + line
	case p.language == &python || strings.Contains(line, "pytest"):
		return `export PYTEST_ADDOPTS="--junitxml=$ABLATE_REPORTS/pytest.xml --continue-on-collection-errors --maxfail=0"` + "\n" + line
	}
	return line
}
