package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/testkit"
)

// fetching picks the variables that package managers need to find their toolchains and registries.
var fetching = regexp.MustCompile(`(?i)^(PATH|HOME|GO(PROXY|SUMDB|NOSUMDB)|PIP_(INDEX_URL|CERT)|npm_config_registry|(https?|no)_proxy|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS)=`)

func TestStacksFromTheirRegistries(t *testing.T) {
	t.Parallel()
	testkit.Slow(t)
	for _, what := range []string{"sandbox", "postgres", "go", "python3", "npm"} {
		need(t, what)
	}
	dir := testkit.PublicDir(t) // its cache keeps each stack's set-up for the next command
	ablate := func(t *testing.T, result any, args ...string) {
		cmd := exec.Command(program(), append(args, "--json")...)
		cmd.Dir, cmd.Stderr = dir, t.Output()
		for _, variable := range os.Environ() {
			if fetching.MatchString(variable) {
				cmd.Env = append(cmd.Env, variable)
			}
		}
		out, err := cmd.Output()
		if err != nil || json.Unmarshal(out, result) != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}

	t.Run("every reference of the bookshop holds", func(t *testing.T) {
		var all struct{ Tasks []runner.Verification }
		ablate(t, &all, argsOf(shownIn(t, "bookshop.md", "ablate tasks verify --suite bookshop"), "--repeats", "1")...)
		var held []string
		for _, v := range all.Tasks {
			if v.Holds && v.Warning == "" && v.Stack != "runtime" { // which has a test of its own
				held = append(held, v.Name())
			}
		}
		if diff := cmp.Diff([]string{"v1 in go", "v2 in go", "v2.1 in go", "v3 in go", "v3 in django", "v3 in nestjs"}, held); diff != "" {
			t.Error(diff)
		}
	})

	t.Run("one stack's alone", func(t *testing.T) {
		var all struct{ Tasks []runner.Verification }
		ablate(t, &all, argsOf(shownIn(t, "README.md", "tasks verify"), "--repeats", "1")...)
		if len(all.Tasks) != 1 || !all.Tasks[0].Holds || all.Tasks[0].Name() != "v1 in go" {
			t.Errorf("got %+v", all.Tasks)
		}
	})

	t.Run("Claude Code scores nothing by words alone", func(t *testing.T) {
		env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !fetching.MatchString(variable) })
		agents, _, _ := strings.Cut(need(t, "claude"), ":") // other toolchains would take another set-up
		env = append(env, "PATH="+agents+":"+os.Getenv("PATH"))
		env = append(env, (&upstream{}).play(t, testkit.Files(t, map[string]string{"model.yaml": "rules: [{steps: [{say: Done.}]}]"})+"/model.yaml", -1)...)
		run := runAgent(t, dir, "run", env, argsOf(shownIn(t, "bookshop.md", "ablate run"), "--repeats", "1", "--no-verify")[1:]...)
		run.tallies(t, "1 v2 go failed 0\n", "task", "stack", "status", "score")
	})

	t.Run("a bypass of Django keeps its score and fails designed use", func(t *testing.T) {
		solution, err := filepath.Abs("testdata/bypass/django")
		testkit.Must(t, err)
		testkit.Write(t, dir, map[string]string{"ablate.yaml": "tasks: [suite:bookshop]\nagent: {command: 'true'}\narms: {a: {stack: django}}\n"})
		var grade evidence.Grade
		ablate(t, &grade, "score", "--workspace", solution, "--task", "v1", "--stack", "django")
		if grade.Status != evidence.Passed || len(assertions(grade.Checks[0], true)) < 30 {
			t.Errorf("%s: %s", grade.Status, grade.Detail)
		}
		// The two empty viewsets count for nothing, and the one with a serializer hides nothing.
		for i, want := range []string{"1 of 8 routes", "json.loads(request.body)"} {
			if c := grade.Checks[1+i]; *c.Passed || c.Outcome != "designed_use" || !strings.Contains(c.Detail, want) {
				t.Errorf("%s: %s", c.Name, c.Detail)
			}
		}
	})
}
