package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/tree"
)

func TestRulesOfTheBuiltInStacks(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/designed_use.txtar")
	testkit.Must(t, err)
	e := &experiment.Experiment{}
	defer e.Close()
	for _, name := range experiment.Stacks() {
		stack, err := e.LoadStack(experiment.StackChoice{Name: name}, "stack")
		testkit.Must(t, err)
		if !slices.ContainsFunc(stack.Checks, func(c experiment.Check) bool { return c.Listener != nil }) {
			t.Errorf("%s does not check who listens", name)
		}
		rules := slices.DeleteFunc(stack.Checks, func(c experiment.Check) bool { return c.Code == nil })
		verdicts := map[string]bool{}
		var scratch []tree.Entry
		for _, file := range archive.Files {
			// STACK VERDICT PATH WHAT. A file that is "beside" is in each later case of its stack.
			words := strings.Fields(file.Name)
			if words[0] != name {
				continue
			}
			if words[1] == "beside" {
				scratch = append(scratch, tree.Text(words[2], string(file.Data)))
				continue
			}
			verdicts[words[1]] = true
			result, err := tree.Open(t.TempDir())
			testkit.Must(t, err)
			w := Work{Start: tree.Index{}, Given: tree.Of(), Hidden: tree.Of(), Result: result}
			testkit.Must(t, result.Lay(tree.Join(tree.Of(scratch...), tree.Of(tree.Text(words[2], string(file.Data))))))
			g, err := Grade(t.Context(), &evidence.Task{Grading: evidence.Grading{Checks: rules}, InStack: evidence.InStack{Generated: stack.Generated}}, w)
			testkit.Must(t, err)
			if failed := slices.IndexFunc(g.Checks, func(c evidence.CheckResult) bool { return !*c.Passed }); failed >= 0 && words[1] == "holds" {
				t.Errorf("%s: %s", file.Name, g.Checks[failed].Detail)
			} else if failed < 0 && words[1] == "fails" {
				t.Errorf("%s: every rule holds", file.Name)
			}
			result.Close()
		}
		if !verdicts["holds"] || !verdicts["fails"] {
			t.Errorf("%s needs a case that holds and one that fails", name)
		}
	}
}
