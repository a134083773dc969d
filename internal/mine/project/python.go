package project

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ablate/ablate/internal/experiment"
)

var python = language{
	name: "Python", manifests: []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"}, extensions: []string{".py"},
	// Only a doctest has a dotted name of its own.
	inFix: func(test, _ string) bool { return regexp.MustCompile(`^\S+ \w+(\.\w+)+$`).MatchString(test) },
	harness: []string{
		"**/{pyproject.toml,setup.cfg,tox.ini,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml}",
		// Python would load these in place of the runner, or before it.
		"{,src/}{pytest,_pytest,pluggy,unittest,sitecustomize,usercustomize}{,.py,.pyc}", "**/*.{dist-info,egg-info}",
	},
	workspace: func(f Files) bool { return strings.Contains(f.Read("pyproject.toml"), "[tool.uv.workspace]") },
	test:      func(Files) string { return "python3 -m pytest" },
	setup:     pythonSetup,
}

type pyproject struct {
	Project struct {
		Name         string
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Build  struct {
		Requires []string
		Backend  string `toml:"build-backend"`
	} `toml:"build-system"`
	Tool struct {
		Poetry struct {
			Dependencies map[string]any
			Dev          map[string]any `toml:"dev-dependencies"`
			Group        map[string]struct{ Dependencies map[string]any }
			PackageMode  *bool `toml:"package-mode"`
		}
		UV struct {
			Dev []string `toml:"dev-dependencies"`
		}
	}
}

// forTests picks the names of the groups that tests need: those that say so, or else that for development.
func forTests[V any](groups map[string]V) (names []string) {
	for _, name := range []string{"test", "tests", "testing", "dev"} {
		if _, ok := groups[name]; ok && (name != "dev" || names == nil) {
			names = append(names, name)
		}
	}
	return names
}

// requirements lists what the project and its tests need, without the project itself.
func (p pyproject) requirements() (all []string) {
	itself := regexp.MustCompile(`(?i)^` + regexp.MustCompile(`[-_.]+`).ReplaceAllString(p.Project.Name, "[-_.]+") + `\s*(?:\[(.*?)\])?(?:[^\w.-]|$)`)
	seen := map[string]bool{}
	var add func(requirements ...string)
	add = func(requirements ...string) {
		for _, r := range requirements {
			m := itself.FindStringSubmatch(r)
			switch {
			case seen[r]:
			case m == nil:
				seen[r], all = true, append(all, r)
			default:
				seen[r] = true
				for extra := range strings.SplitSeq(m[1], ",") {
					add(p.Project.Extras[strings.TrimSpace(extra)]...)
				}
			}
		}
	}
	add(p.Project.Dependencies...)
	add(p.Tool.UV.Dev...)
	for _, name := range forTests(p.Project.Extras) {
		add(p.Project.Extras[name]...)
	}
	for groups, i := forTests(p.Groups), 0; i < len(groups); i++ {
		for _, item := range p.Groups[groups[i]] {
			table, _ := item.(map[string]any)
			if text, ok := item.(string); ok {
				add(text)
			} else if other, ok := table["include-group"].(string); ok && !slices.Contains(groups, other) {
				groups = append(groups, other)
			}
		}
	}
	// Poetry spells versions in its own way, and its lock file has them.
	poetry := []map[string]any{p.Tool.Poetry.Dependencies, p.Tool.Poetry.Dev}
	for _, name := range forTests(p.Tool.Poetry.Group) {
		poetry = append(poetry, p.Tool.Poetry.Group[name].Dependencies)
	}
	for _, group := range poetry {
		add(slices.DeleteFunc(slices.Sorted(maps.Keys(group)), func(name string) bool { return name == "python" })...)
	}
	return all
}

// pins turns a lock file into constraints, but for the packages of which it has several versions.
const pins = `awk -F'"' '/^name = /{n=$2} /^version = "/{v[n]=$2; c[n]++} END{for(n in v) if(c[n]==1) print n "==" v[n]}' `

func pythonSetup(f, _ Files, test string) experiment.Setup {
	const venv, install = `python3 -m venv ~/.venv || exit`, "~/.venv/bin/pip install --quiet --no-cache-dir "
	var p pyproject
	_ = toml.Unmarshal([]byte(f.Read("pyproject.toml")), &p) // pip will say what is wrong with it
	s := experiment.Setup{Inputs: []string{"{uv,poetry,pdm}.lock", "{,test/,tests/}{*requirements,constraints}*.{txt,in}", "requirements"}}

	wanted := append(p.requirements(), p.Build.Requires...)
	files := f.matching("requirements.txt", "requirements/{base,main}.txt")
	tests := f.matching("requirements{-,_,/}test{,s,ing}.txt", "test{,s}{-,_,/}requirements.txt")
	if len(tests) == 0 {
		tests = f.matching("requirements{-,_,/}dev.txt", "dev{-,_}requirements.txt")
	}
	files = append(files, tests...)
	installable := (p.Build.Requires != nil || f.has("setup.py") || p.Project.Name != "" && len(f.matching("src")) > 0) &&
		(p.Tool.Poetry.PackageMode == nil || *p.Tool.Poetry.PackageMode)
	if wanted == nil && len(files) == 0 && !installable {
		there := "command -v pytest"
		if !strings.Contains(test, "pytest") {
			return experiment.Setup{}
		} else if strings.Contains(test, "-m pytest") {
			there = "python3 -c 'import pytest' 2>/dev/null"
		}
		s.Run = lines(there+" && exit", venv, install+"pytest")
		return s
	}
	if installable {
		if strings.Contains(p.Build.Backend, "hatchling") {
			wanted = append(wanted, "editables")
		} else if p.Build.Backend == "" || strings.Contains(p.Build.Backend, "setuptools") {
			wanted = append(wanted, "setuptools", "wheel")
		}
		target := "."
		if p.Project.Name == "" && p.Tool.Poetry.Dependencies == nil { // only a build shows what it needs
			target = "'.[test,tests,testing]'"
		}
		s.Then = install + "--no-build-isolation -e " + target + " 2>/dev/null || " + install + "-e " + target
	}
	if !slices.Contains(wanted, "pytest") {
		wanted = append(wanted, "pytest")
	}
	arguments, gather, pinned := quote(wanted...), "", ""
	if len(files) > 0 { // without the lines that name the project's own folders, which are not there yet
		gather = `for f in ` + quote(files...) + `; do sed -E '/^(-e +)?(\.|file:)/d' "$f" >"$f.tmp"; done`
		for _, name := range files {
			arguments += " -r " + quote(name+".tmp")
		}
		gather = "cp -R . /tmp/manifests && cd /tmp/manifests && " + gather
	}
	if locks := f.matching(s.Inputs[0]); len(locks) > 0 {
		// The lock may be for another Python, which has other versions.
		pinned = pins + locks[0] + " >/tmp/pins.txt && " + install + "-c /tmp/pins.txt " + arguments + " && exit"
	}
	s.Run = lines(venv, gather, pinned, install+arguments)
	return s
}
