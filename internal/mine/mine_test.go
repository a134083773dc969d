package mine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/mine/project"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/testkit"
)

func TestAPromptHasNoTrailers(t *testing.T) {
	got := request("Round half up (#12)\r\n\r\nIt fixes #3 too.\n\nFixes #4.\nSigned-off-by: A <a@example.com>\nChange-Id: I0\n")
	if got != "Round half up\n\nIt fixes #3 too." {
		t.Errorf("got %q", got)
	}
}

func TestAMessageThatQuotesTheFixIsFound(t *testing.T) {
	fix := []string{"func Round(x float64) int {", "return int(x + 0.5)", "}"}
	if got := quoted("Add func Round(x float64) int, which rounds half up }", fix); got != "" {
		t.Errorf("a declaration gives away %q", got)
	}
	if got := quoted("It should `return int(x+0.5)`.", fix); got != fix[1] {
		t.Errorf("got %q", got)
	}
}

func TestNamesThatOnlyTheFixHasAreFound(t *testing.T) {
	before := project.Files{Names: []string{"NEWS.md", "shop.py"}, Read: func(name string) string {
		return map[string]string{"NEWS.md": "with_tax is coming", "shop.py": "def net_price(): pass"}[name]
	}}
	source := []string{"def with_tax(item, rounded=False):", "tmp_sum = net_price(item)", "def discount():", "def inner_helper():"}
	tests := []string{"from pricing import with_tax, discount", "tmp_sum = with_tax(net_price(), rounded=True)"}
	got := unstated("Add a discount", source, tests, &candidate{source: []string{"pricing.py"}}, before)
	if want := []string{"pricing", "rounded", "with_tax"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATestThatWaversIsLeftOut(t *testing.T) {
	grades := func(all ...map[string]bool) (v runner.Verification) {
		for _, tests := range all {
			v.Reference = append(v.Reference, evidence.Grade{Checks: []evidence.CheckResult{{Tests: tests}}})
		}
		return v
	}
	c := &candidate{fixed: []string{"new", "at 12:00"}, kept: []string{"old", "racy"}}
	v := grades(map[string]bool{"new": true, "old": true, "racy": true}, map[string]bool{"new": true, "old": true, "racy": false})
	if !c.dropUnsteady(v) || !slices.Equal(slices.Concat(c.fixed, c.kept), []string{"new", "old"}) {
		t.Errorf("got %v and %v", c.fixed, c.kept)
	}
	if c.dropUnsteady(grades(map[string]bool{"old": true})) {
		t.Error("a task is kept that has no test to mend")
	}
}

func TestATestThatIsPartOfTheFixIsNotAskedFor(t *testing.T) {
	side := func(passed bool, tests map[string]bool) []evidence.Grade {
		return []evidence.Grade{{Checks: []evidence.CheckResult{{Passed: &passed, Tests: tests}}}}
	}
	m := &miner{project: project.Find(project.Files{Names: []string{"Cargo.toml"}, Read: func(string) string { return "" }}, ".")}
	c := &candidate{added: "#[test]\nfn rounds() {"}
	m.measure(c, runner.Verification{Nothing: side(false, nil), Reference: side(true, map[string]bool{
		"a src/lib.rs tests::old": true, "a src/lib.rs tests::rounds": true, "a Doc-tests src/lib.rs - round": true, "t tests/t.rs rounds": true,
	})})
	if want := []string{"a src/lib.rs tests::old", "t tests/t.rs rounds"}; !slices.Equal(c.fixed, want) {
		t.Errorf("got %q", c.fixed)
	}
}

func TestInitWritesWhatItFound(t *testing.T) {
	testkit.Need(t, "git")
	dir := testkit.Files(t, map[string]string{
		"web/GEMINI.md": "", "tasks/deploy.js": "", "a.test.js": "",
		"package.json": `{"scripts": {"test": "A=${B} jest -t \"it's: #1\""}}`,
	})
	_, err := gitIn(t.Context(), dir, "-c", "init.defaultBranch=1.0", "init", "-q")
	testkit.Must(t, err)
	_, err = Init(t.Context(), filepath.Join(dir, "web"), experiment.Choice{}, "namespace", "", testkit.Getenv())
	testkit.Must(t, err)
	file := filepath.Join(dir, experiment.FileName)
	e, err := experiment.Settings(file, testkit.Getenv())
	testkit.Must(t, err)
	if got := []string{e.Agent.Name, e.Against, e.File.Tasks[0], e.Mine.Test}; !slices.Equal(got, []string{"gemini", "1.0", "ablate-tasks/*", `A=${B} jest -t "it's: #1"`}) {
		t.Errorf("got %q", got)
	}

	testkit.Must(t, os.Remove(file))
	testkit.Must(t, os.Symlink("elsewhere", file))
	if _, err = Init(t.Context(), dir, experiment.Choice{}, "namespace", "", testkit.Getenv()); err == nil || !strings.Contains(err.Error(), "there already") || exists(dir+"/elsewhere") {
		t.Errorf("through a link: %v", err)
	}
}
