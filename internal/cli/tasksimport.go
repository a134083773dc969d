package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/formats/tasks"
	"github.com/ablate/ablate/internal/mine"
)

func (a *app) tasksImportCommand() *cobra.Command {
	var o tasks.Options
	var choice experiment.Choice
	cmd := &cobra.Command{
		Use:   "import PATH",
		Short: "Make tasks of a skill's evals.json, of the cases of claude plugin eval, or of SWE-bench instances",
		Long: "Import recognises its input, and writes tasks/ and an ablate.yaml that compares the agent without and with the skill\n" +
			"or plugin. Prose becomes a todo, and a task is refused until each is replaced by a check. Nothing is overwritten.",
		Args: between(1, 1),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Out, "out", ".", "the experiment's `folder`")
	flags.BoolVar(&o.DropTodo, "drop-todo", false, "leave ungraded what has no check, in each task that has a deciding check besides")
	flags.StringVar(&choice.Agent, "agent", "", "the `agent` for ablate.yaml")
	flags.StringVar(&choice.Model, "model", "", "the `model` for ablate.yaml")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		o.Choose = func(agent, model string) (string, string, error) {
			if choice.Agent != "" && choice.Agent != agent {
				model = ""
			}
			return mine.GuessAgent(nil, experiment.Choice{Agent: cmp.Or(choice.Agent, agent), Model: cmp.Or(choice.Model, model)}, os.Getenv)
		}
		result, err := tasks.Import(args[0], o)
		if err != nil {
			return err
		}
		for _, text := range result.Warnings {
			a.display.Note("warning: " + inline(text))
		}
		return a.print(result, func(w io.Writer) error { return printImportedTasks(w, result) })
	}
	return cmd
}

func printImportedTasks(w io.Writer, r *tasks.Result) error {
	dir, ready := filepath.Dir(r.Experiment), 0
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TASK\tCHECKS\tTODO")
	for _, t := range r.Tasks {
		fmt.Fprintf(table, "%s\t%d\t%d", t.ID, t.Checks, len(t.Todo))
		if t.Existed {
			fmt.Fprint(table, "\tthere already, and left as it is")
		}
		if fmt.Fprintln(table); len(t.Todo) == 0 {
			ready++
		}
	}
	table.Flush()
	for _, t := range r.Tasks {
		for _, text := range t.Warnings {
			fmt.Fprintf(w, "%s: %s\n", t.ID, shorten(inert(text), 200))
		}
	}
	if r.Written {
		fmt.Fprintf(w, "Wrote %s.\n", inert(r.Experiment))
	}
	fmt.Fprintf(w, "%d of %d tasks in %s can be graded.\n", ready, len(r.Tasks), inert(filepath.Join(dir, "tasks")))
	if ready < len(r.Tasks) {
		_, err := fmt.Fprintf(w, "In the others, replace each todo in task.yaml by a check. `%s` shows them.\n", inert(commandLine("tasks", "list", dir)))
		return err
	}
	_, err := fmt.Fprintf(w, "Next: %s\n", inert(commandLine("run", dir, "--dry-run")))
	return err
}
