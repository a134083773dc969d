package internal_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
)

const prefix = "github.com/ablate/ablate/internal/"

// rows is the table of CONTRIBUTING.md, from the bottom.
var rows = [][]string{
	{"tree", "git", "secret", "capped", "scratch", "yamlfile", "textfile", "jsonmatch", "plainjson", "pause", "noise", "hint", "version"},
	{"sandbox", "wire", "mcp", "stub", "stats"},
	{"experiment"},
	{"evidence"},
	{"gateway", "agent", "check", "service", "scripted", "replay", "compare", "contract", "attest", "formats"},
	{"trial", "gate"},
	{"runner", "report"},
	{"bundle", "mine", "prune", "workflow", "qualify", "ci", "fleet"},
	{"migrate", "audit"},
	{"cli"},
	{"testkit"},
}

// list returns a field of go list for each package, by its path below internal.
func list(t *testing.T, field string) map[string][]string {
	out, err := exec.Command(testkit.Need(t, "go"), "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "./...").Output()
	testkit.Must(t, err)
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		if names := strings.Fields(line); strings.HasPrefix(names[0], prefix) {
			packages[names[0]] = names[1:]
		}
	}
	return packages
}

func family(path string) (name string, row int) {
	name, _, _ = strings.Cut(strings.TrimPrefix(path, prefix), "/")
	return name, slices.IndexFunc(rows, func(row []string) bool { return slices.Contains(row, name) })
}

func TestAPackageImportsOnlyFromBelow(t *testing.T) {
	for path, imports := range list(t, "Imports") {
		name, row := family(path)
		if row < 0 {
			t.Errorf("%s has no row", name)
		}
		for _, imported := range imports {
			if other, its := family(imported); strings.HasPrefix(imported, prefix) && other != name && its >= row && its > 0 {
				t.Errorf("%s imports %s", path, imported)
			}
		}
	}
}

func TestWhatReadsEvidenceCannotRunAnything(t *testing.T) {
	deps := list(t, "Deps")
	for _, reader := range []string{"gate", "attest", "report", "compare", "formats", "evidence"} {
		if len(deps[prefix+reader]) == 0 {
			t.Errorf("there is no package %s", reader)
		}
		for _, dep := range deps[prefix+reader] {
			if name, _ := family(dep); dep == "os/exec" || slices.Contains([]string{"sandbox", "gateway", "agent", "check", "trial", "runner"}, name) {
				t.Errorf("%s reaches %s", reader, dep)
			}
		}
	}
}

func TestOnlyTheFleetsProgramLinksTemporalAndS3(t *testing.T) {
	foreign := func(program string) (found []string) {
		out, err := exec.Command(testkit.Need(t, "go"), "list", "-deps", "../cmd/"+program).Output()
		testkit.Must(t, err)
		for _, part := range []string{"go.temporal.io/", "google.golang.org/grpc", "github.com/aws/", "/fleet/s3"} {
			if strings.Contains(string(out), part) {
				found = append(found, part)
			}
		}
		return found
	}
	if found := foreign("ablate"); found != nil {
		t.Errorf("ablate links %v", found)
	}
	if found := foreign("ablate-fleet"); len(found) != 4 {
		t.Errorf("ablate-fleet links only %v, so this test looks for the wrong names", found)
	}
}
