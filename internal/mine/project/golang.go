package project

import (
	"go/parser"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/experiment"
)

var golang = language{
	name: "Go", manifests: []string{"go.mod", "go.work"}, extensions: []string{".go"},
	tests:     []string{testFolders, "**/*_test.go", "**/*.golden"},
	harness:   []string{"**/go.{mod,sum,work,work.sum}", "**/vendor"},
	workspace: func(f Files) bool { return f.has("go.work") },
	test: func(f Files) string {
		if f.has("go.work") {
			return `go test $(go list -m -f '{{.Dir}}/...')`
		}
		return "go test ./..."
	},
	setup: func(then, now Files, _ string) experiment.Setup {
		s := experiment.Setup{Inputs: []string{"**/go.{mod,sum,work,work.sum}"}, Run: "go mod download"}
		if then.has("vendor/modules.txt") {
			s.Inputs, s.Run = append(s.Inputs, "vendor"), "go version"
		}
		// A sandbox starts with no build cache. The newest imports are compiled, so that the line is the same for all commits.
		s.Run += " && { go list -e -export " + quote(goImports(now)...) + " >/dev/null || true; }"
		return s
	},
}

// goImports lists the packages from outside that the code and its tests are built with.
func goImports(f Files) []string {
	imports := map[string]bool{"testing": true, "testing/internal/testdeps": true}
	var own []string
	for _, name := range f.Names {
		switch {
		case vendored(name):
		case path.Base(name) == "go.mod":
			if m := regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`).FindStringSubmatch(f.Read(name)); m != nil {
				own = append(own, m[1]+"/")
			}
		case path.Ext(name) == ".go":
			file, _ := parser.ParseFile(token.NewFileSet(), name, f.Read(name), parser.ImportsOnly) // it returns what it could read
			for _, spec := range file.Imports {
				imports[strings.Trim(spec.Path.Value, "\"`")] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(imports)), func(name string) bool {
		return name == "C" || name == "" || name[0] == '.' || name[0] == '-' ||
			slices.ContainsFunc(own, func(module string) bool { return strings.HasPrefix(name+"/", module) })
	})
}
