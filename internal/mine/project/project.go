// Package project works out, from a repository's files alone, how its dependencies are installed and its tests are
// run. It runs nothing.
package project

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/tree"
)

// Files are those of one commit, or of a working tree.
type Files struct {
	Names []string // sorted
	// Read returns a file's text, or "" if there is none.
	Read func(name string) string
}

func (f Files) has(name string) bool {
	_, found := slices.BinarySearch(f.Names, name)
	return found
}

// in returns the files below a folder, by their names from there.
func (f Files) in(dir string) Files {
	if dir == "." {
		return f
	}
	inner := Files{Read: func(name string) string { return f.Read(path.Join(dir, name)) }}
	for _, name := range f.Names {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			inner.Names = append(inner.Names, rest)
		}
	}
	return inner
}

func (f Files) matching(patterns ...string) []string {
	return slices.DeleteFunc(slices.Clone(f.Names), func(name string) bool { return !experiment.MatchesPath(name, patterns) })
}

// A language says all that is particular to one. Its functions see the project's folder as the top.
type language struct {
	name       string
	manifests  []string // any of which marks a project's folder
	extensions []string
	// tests holds the patterns of its test files, if those are stricter than the usual.
	tests []string
	// inFix reports whether a test may be written in the lines that a commit adds to its source.
	inFix func(test, added string) bool
	// harness holds what steers the test runner, or what it loads unasked.
	harness []string
	// workspace reports whether a folder installs for the projects below it too.
	workspace func(Files) bool
	test      func(Files) string
	// setup is given the files of a task's commit, the newest, and the test command.
	setup func(then, now Files, test string) experiment.Setup
}

var languages = []*language{&golang, &node, &python, &rust}

const testFolders = "**/{test,tests,testdata,test_data,__tests__,__snapshots__,__mocks__,__fixtures__}"

var testFiles = []string{testFolders, "spec", "**/{test,tests,conftest,test_*,*_test,*_tests,*_spec,*.test,*.test-d,*.spec}.*"}

// A Project is a folder of a repository that has a manifest. The zero Project is of an unknown language.
type Project struct {
	Dir string
	*language
}

// Find returns the project that has the most tests below a folder, which is "." for all.
func Find(files Files, under string) (best Project) {
	weights := map[Project]int{}
	for _, l := range languages {
		owners := map[string]string{}
		for _, name := range files.Names {
			if !tree.Within(name, under) && under != "." || vendored(name) ||
				!slices.Contains(l.extensions, path.Ext(name)) && !slices.Contains(l.manifests, path.Base(name)) {
				continue
			}
			dir := path.Dir(name)
			if _, known := owners[dir]; !known {
				owners[dir] = l.owner(files, dir)
			}
			if p := (Project{owners[dir], l}); p.Dir != "" && experiment.MatchesPath(name, testFiles) {
				weights[p] += 100
			} else if p.Dir != "" {
				weights[p]++
			}
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(weights), func(a, b Project) int { return cmp.Compare(a.Dir+a.name, b.Dir+b.name) }) {
		if weights[p] > weights[best] {
			best = p
		}
	}
	if best.language == nil && len(files.matching("**/{test_*,*_test}.py")) > 0 {
		return Project{".", &python} // which needs no manifest
	}
	return best
}

func vendored(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return slices.Contains([]string{"node_modules", "vendor", "third_party", "testdata", "fixtures", "__fixtures__"}, part)
	})
}

// owner returns the folder of the project that dir belongs to, or "".
func (l *language) owner(files Files, dir string) (found string) {
	for ; ; dir = path.Dir(dir) {
		if slices.ContainsFunc(l.manifests, func(name string) bool { return files.has(path.Join(dir, name)) }) &&
			!experiment.MatchesPath(dir, []string{testFolders}) && (found == "" || l.workspace != nil && l.workspace(files.in(dir))) {
			found = dir
		}
		if dir == "." {
			return found
		}
	}
}

// Language names the project's language, or is "".
func (p Project) Language() string {
	if p.language == nil {
		return ""
	}
	return p.name
}

// Test returns the line that runs the tests from the repository's top, or "" if none is found.
func (p Project) Test(files Files) string {
	if p.language != nil {
		if line := p.test(files.in(p.Dir)); line != "" {
			return p.inDir(line)
		}
	}
	if makefile := "\n" + files.Read("Makefile"); strings.Contains(makefile, "\ntest:") {
		return "make test"
	}
	for _, script := range []string{"test.sh", "run_tests.sh", "script/test", "scripts/test.sh"} {
		if files.has(script) {
			return "bash " + script
		}
	}
	return ""
}

// Setup returns what installs the dependencies of a commit. now holds the newest files.
func (p Project) Setup(then, now Files, test string) experiment.Setup {
	if p.language == nil {
		return experiment.Setup{}
	}
	s := p.setup(then.in(p.Dir), now.in(p.Dir), test)
	if p.Dir != "." && s.Run != "" {
		s.Run = "mkdir -p " + quote(p.Dir) + " && " + p.inDir(s.Run)
		if s.Then != "" {
			s.Then = p.inDir(s.Then)
		}
	}
	for i, input := range s.Inputs {
		s.Inputs[i] = path.Join(p.Dir, input)
	}
	return s
}

func (p Project) inDir(line string) string {
	switch {
	case p.Dir == ".":
		return line
	case strings.ContainsAny(line, "\n;"):
		return "cd " + quote(p.Dir) + " || exit\n" + line
	}
	return "cd " + quote(p.Dir) + " && " + line
}

// Tests returns the patterns of the files that hold tests.
func (p Project) Tests() []string {
	if p.language != nil && p.tests != nil {
		return slices.Clone(p.tests)
	}
	return slices.Clone(testFiles)
}

// InFix reports whether a test may be written in the lines that a commit adds to its source. No other solution would have it.
func (p Project) InFix(test, added string) bool {
	return p.language != nil && p.inFix != nil && p.inFix(test, added)
}

// Harness returns the patterns of the files that steer a test command, or that it runs.
func (p Project) Harness(line string) (patterns []string) {
	if p.language != nil {
		patterns = slices.Clone(p.harness)
	}
	for _, script := range plan.Scripts(line) {
		if script = path.Clean(script); !path.IsAbs(script) && !strings.HasPrefix(script, "..") && !strings.ContainsAny(script, "[{") && script != "." {
			patterns = append(patterns, script)
		}
	}
	for _, c := range calls(line) {
		if slices.Contains(c.words, "make") {
			patterns = append(patterns, "**/{Makefile,makefile,GNUmakefile}")
		}
		if p.language != &python && slices.ContainsFunc(c.words, func(word string) bool { return word == "pytest" || word == "unittest" }) {
			patterns = append(patterns, python.harness...)
		}
	}
	return patterns
}

// quote spells words as a shell takes them.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangPOSIX) // what no shell can spell is left out
	}
	return strings.Join(quoted, " ")
}

func lines(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(line string) bool { return line == "" }), "\n")
}
