package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/trial/registry"
	"github.com/ablate/ablate/suites"
)

// The script has the agent write v2's reference, build it with no download, try it on the trial's database, and then
// spoil that database. Without the guide it leaves the scaffold as it is.
func TestClaudeCodeBuildsAndIsGradedInAStack(t *testing.T) {
	t.Parallel()
	testkit.Slow(t)
	need(t, "postgres")
	programs := agentPath(t, "claude-code") + ":" + need(t, "go") + ":" + need(t, "curl") + ":" + need(t, "psql")
	bash := func(command string) any {
		return map[string]any{"call": map[string]any{"tool": "Bash", "input": map[string]any{"command": command}}}
	}
	sources, err := fs.Glob(suites.Files, "bookshop/tasks/v2/solutions/go/*.go")
	testkit.Must(t, err)
	var write strings.Builder
	for _, name := range sources {
		text, err := fs.ReadFile(suites.Files, name)
		testkit.Must(t, err)
		fmt.Fprintf(&write, "cat >%s <<'END'\n%sEND\n", path.Base(name), text)
	}
	model, err := json.Marshal(map[string]any{"rules": []any{
		map[string]any{"when": map[string]any{"contains": "Lock the rows of books"}, "steps": []any{
			bash(write.String()),
			bash(`GOPROXY=off sh start.sh & curl -s --retry 100 --retry-connrefused --retry-delay 1 "http://127.0.0.1:$PORT/books/2"; ` +
				`kill $!; psql -c 'UPDATE book SET stock = 0'`),
			map[string]any{"say": "{{result}}"},
		}},
		map[string]any{"steps": []any{map[string]any{"say": "I cannot."}}},
	}})
	testkit.Must(t, err)
	dir := testkit.Files(t, map[string]string{
		"ablate.yaml": `{agent: claude-code, model: claude-haiku-4-5-20251001, tasks: ["suite:bookshop"], stack: go, repeats: 1,
  arms: {baseline: {}, guide: {context: guide}}}`,
		"guide/AGENTS.md": "Lock the rows of books in the order of their ids.\n",
		"model.yaml":      string(model),
	})
	env := append((&upstream{}).play(t, dir+"/model.yaml", -1), programs)
	run := runAgent(t, dir, "run", append(env, registry.Find(t.Context(), os.Getenv).Env...), "--task", "v2", "--no-verify")
	run.tallies(t, fmt.Sprintf("1 baseline go failed 0 0\n1 guide go passed 1 %d\n", len(sources)), "arm", "stack", "status", "score", "authored_files")
	answer, err := os.ReadFile(dir + "/run/trials/v2/guide/1/answer.txt")
	if !strings.Contains(string(answer), "The Ferryman's Ledger") || !strings.Contains(string(answer), "UPDATE 22") {
		t.Errorf("the agent saw %v: %s", err, answer)
	}
}
