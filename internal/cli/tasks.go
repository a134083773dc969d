package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/experiment"
)

type tasksDocument struct {
	Tasks []listedTask `json:"tasks"`
}

type listedTask struct {
	ID     string   `json:"id"`
	Tags   []string `json:"tags"`
	Checks []string `json:"checks"`
	Prompt string   `json:"prompt"`
	Todo   []string `json:"todo,omitempty"`
	// Unsupported is what keeps a Harbor task from running.
	Unsupported []string `json:"unsupported,omitempty"`
}

func (a *app) tasksCommand() *cobra.Command {
	var choice experiment.Choice
	list := &cobra.Command{
		Use:   "list [EXPERIMENT]",
		Short: "List an experiment's tasks",
		Args:  between(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			choice.Armless = true
			e, err := experiment.Load(first(args), choice, os.Getenv)
			if err != nil {
				return err
			}
			defer e.Close()
			var tasks []listedTask
			for _, task := range e.Tasks {
				listed := listedTask{ID: task.ID, Tags: append([]string{}, task.Tags...), Prompt: task.Prompt, Todo: task.Todo(), Unsupported: task.Unsupported}
				for _, c := range task.Checks {
					listed.Checks = append(listed.Checks, c.Kind())
				}
				tasks = append(tasks, listed)
			}
			return a.print(tasksDocument{tasks}, func(w io.Writer) error {
				table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "TASK\tTAGS\tCHECKS\tPROMPT")
				for _, t := range tasks {
					fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", inert(t.ID), inert(strings.Join(t.Tags, ",")), strings.Join(t.Checks, ","), shorten(inert(t.Prompt), 70))
				}
				for _, t := range tasks {
					if t.Unsupported != nil {
						fmt.Fprintf(table, "\n%s cannot run, as ablate does not support: %s\n", inert(t.ID), inert(strings.Join(t.Unsupported, "; ")))
					}
					if t.Todo != nil {
						fmt.Fprintf(table, "\n%s cannot run until these have checks:\n", inert(t.ID))
					}
					for _, text := range t.Todo {
						fmt.Fprintf(table, "  - %s\n", shorten(inert(text), 200))
					}
				}
				return table.Flush()
			})
		},
	}
	taskFlags(list, &choice)
	return group("tasks", "Work with tasks", list, a.verifyCommand(), a.mineCommand(), a.tasksImportCommand())
}
