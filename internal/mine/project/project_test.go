package project

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ablate/ablate/internal/experiment"
)

type texts = map[string]string

func filesOf(m texts) Files {
	return Files{slices.Sorted(maps.Keys(m)), func(name string) string { return m[name] }}
}

func TestAProjectIsKnownByItsFiles(t *testing.T) {
	const jest = `{"scripts": {"test": "eslint . && npm run build && TZ=UTC jest --coverage -i"}, "devDependencies": {"jest": "1"}}`
	for name, c := range map[string]struct {
		files        texts
		test         string
		has, lacks   []string // in the setup
		steers, free string   // a path that is put back before the tests, and one that is not
	}{
		"go, with a web page": {
			files: texts{
				"go.mod": "module example.com/m", "a_test.go": `package a; import ("os"; "example.com/m/b"; "example.com/mx")`,
				"package.json": jest, "page.js": "",
			},
			test: "go test ./...", has: []string{"go mod download", "example.com/mx os testing"}, lacks: []string{"m/b"},
			steers: "b/main_test.go", free: "spec/tests.go",
		},
		"go in a folder": {
			files: texts{"the api/go.mod": "", "the api/a_test.go": ""},
			test:  "cd 'the api' && go test ./...", has: []string{"the api/**/go."}, steers: "the api/go.mod", free: "the api/a.go",
		},
		"npm": {
			files: texts{"package.json": "\uFEFF" + jest, "package-lock.json": ""},
			test:  "npm run build && TZ=UTC jest -i", has: []string{"npm ci"}, steers: "node_modules/jest/bin/jest.js", free: "src/index.js",
		},
		"pnpm, with a runner in each package": {
			files: texts{
				"package.json": `{"scripts": {"test": "turbo test"}}`, "pnpm-workspace.yaml": "", "pnpm-lock.yaml": "lockfileVersion: '6.0'",
				"p/a/package.json": `{"scripts": {"test": "vitest"}}`, "p/a/a.test.ts": "", "p/b/package.json": `{"scripts": {"test": "mocha"}}`,
			},
			test: "(cd p/a && vitest)\n(cd p/b && mocha)", has: []string{"pnpm@8"}, steers: "p/a/vitest.config.ts", free: "p/a/a.ts",
		},
		"yarn": {
			files: texts{"package.json": `{"scripts": {"test": "./run"}}`, "yarn.lock": ""},
			test:  "yarn test", has: []string{"yarn@1"}, steers: ".yarnrc", free: "a.js",
		},
		"yarn, by its field": {
			files: texts{"package.json": `{"packageManager": "yarn@4.1.0+sha1.0", "devDependencies": {"mocha": "1"}}`},
			test:  "mocha", has: []string{"cli-dist@4.1.0 "}, steers: ".mocharc.json", free: "a.js",
		},
		"python": {
			files: texts{"uv.lock": "", "requirements-test.txt": "", "requirements-dev.txt": "", "pyproject.toml": `
				[project]
				name = "my-shop"
				dependencies = ["my-shop-core>=1"]
				optional-dependencies = {fast = ["speed"], docs = ["sphinx"], test = ["my_shop[fast,test]"]}
				[dependency-groups]
				tests = [{include-group = "cover"}]
				cover = ["coverage"]
				dev = ["ruff"]
				[build-system]
				requires = ["flit_core"]`},
			test: "python3 -m pytest", has: []string{"'my-shop-core>=1' speed coverage flit_core", "uv.lock >", "-r requirements-test.txt", "-e ."},
			lacks: []string{"sphinx", "ruff", "my_shop", "-dev.txt"}, steers: "src/shop/conftest.py", free: "src/shop/pytest.py",
		},
		"rust": {
			files: texts{"Cargo.toml": "[workspace]", "a/Cargo.toml": "", "a/tests/t.rs": ""},
			test:  "cargo test --workspace", has: []string{"cargo fetch"}, steers: ".cargo/config.toml", free: "a/src/lib.rs",
		},
		"another language": {files: texts{"Makefile": "all:\ntest: all\n", "a.c": ""}, test: "make test", steers: "Makefile", free: "a.c"},
	} {
		files := filesOf(c.files)
		p := Find(files, ".")
		line := p.Test(files)
		s := p.Setup(files, files, line)
		if line != c.test {
			t.Errorf("%s: the test command is %q", name, line)
		}
		setup := lines(s.Run, s.Then, strings.Join(s.Inputs, " "))
		for _, text := range slices.Concat(c.has, c.lacks) {
			if strings.Contains(setup, text) != slices.Contains(c.has, text) {
				t.Errorf("%s: wrong about %q in\n%s", name, text, setup)
			}
		}
		if _, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(lines(s.Run, s.Then, p.Named(line, files))), ""); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if restored := slices.Concat(p.Tests(), p.Harness(line)); !experiment.MatchesPath(c.steers, restored) || experiment.MatchesPath(c.free, restored) {
			t.Errorf("%s: %q are put back", name, restored)
		}
	}
}

func TestACommandIsMadeToNameItsTests(t *testing.T) {
	files := filesOf(texts{"package.json": `{"scripts": {"test": "tsc && ava", "late": "ava && tsc"}}`})
	for line, want := range map[string]string{
		"go test -vet=all ./... -args -x":     "go test -json -vet=all ./... -args -x",
		"go build ./... && cargo test -- a":   "go build ./... && cargo test --no-fail-fast -- a",
		"node --import tsx --test a.ts":       "node --import tsx --test --test-reporter=tap a.ts",
		"cd jest && npx jest -i; tape >log":   `cd jest && npx jest -i --ci --json --outputFile="$ABLATE_REPORTS/2.json"; tape >log`,
		"python3 -m unittest discover -s top": "python3 -m unittest discover -s top -v",
		"npm test":                            "npm test -- --tap",
		"pnpm run test":                       "pnpm run test --tap",
		"npm run late":                        "npm run late",
		"not ( shell":                         "not ( shell",
	} {
		if got := (Project{Dir: "."}).Named(line, files); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
