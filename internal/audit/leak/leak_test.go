package leak

import (
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func TestWhatIsALeak(t *testing.T) {
	const (
		line = "total := price * (1 + taxRate) // rounded\n"
		fix  = line + "return roundToCents(total), nil\nlog.Print(total, \"is due\")\n"
		old  = "func Total(price float64) float64 {\n"
	)
	type files = map[string]string
	for _, c := range []struct {
		name                         string
		answer                       string
		solution, workspace, context files
		want                         string
	}{
		{"an answer in a context", "src/tax.go", nil, nil, files{"AGENTS.md": "See `src/tax.go`."}, "the answer in AGENTS.md of the arm a"},
		{"an answer in the workspace", "Lisbon", nil, files{"notes": "It is Lisbon."}, nil, "the answer in notes of its workspace"},
		{"part of a longer word", "Lisbon", nil, files{"notes": "Lisbonite and old_Lisbon"}, nil, ""},
		{"an answer that the prompt offers", "Porto", nil, files{"notes": "Porto"}, nil, "unsought"},
		{"a short answer", "42", nil, files{"notes": "42"}, nil, "unsought"},
		{"a patch left in the workspace", "", files{"tax.go": old + fix}, files{"tax.go": old, "fix.diff": "+" + strings.ReplaceAll(fix, "\n", "\n+\t")}, nil, "solution/tax.go in fix.diff of its workspace"},
		{"a copy of a short solution", "", files{"tax.go": old + line}, files{"tax.go": old, "tax.go.new": old + line}, nil, "solution/tax.go in tax.go.new of its workspace"},
		{"one line that other code has too", "", files{"tax.go": old + line}, files{"tax.go": old, "vat.go": "package vat\n" + line}, nil, ""},
		{"that line in a guide", "", files{"tax.go": old + line}, files{"tax.go": old}, files{"AGENTS.md": "Write " + line}, "solution/tax.go in AGENTS.md of the arm a"},
		{"code that the solution moves", "", files{"tax.go": old, "new.go": fix}, files{"tax.go": old + fix}, nil, "unsought"},
	} {
		store := evidence.Store(t.TempDir())
		put := func(all files) evidence.Layer {
			var entries []tree.Entry
			for name, text := range all {
				entries = append(entries, tree.Text(name, text))
			}
			l, err := store.Put(tree.Of(entries...), evidence.Plain, nil)
			testkit.Must(t, err)
			return l
		}
		leaks, got, err := Find(&evidence.Plan{
			Arms: []evidence.Arm{{Name: "a", Setting: evidence.Setting{Context: put(c.context)}}},
			Tasks: []evidence.Task{{
				ID: "unsought", Given: evidence.Given{Prompt: "Porto, or another?", Workspace: put(c.workspace)},
				Solution: &experiment.Solution{Answer: c.answer}, SolutionFiles: put(c.solution),
			}},
		}, store)
		testkit.Must(t, err)
		for _, l := range leaks {
			got = append(got, l.What+" in "+l.Where)
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: found %q", c.name, got)
		}
	}
}
