package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/mine"
)

func (a *app) initCommand() *cobra.Command {
	var choice experiment.Choice
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write an ablate.yaml for this repository",
		Long:  "Init finds the agent files, the agent, the test command and the default branch. It runs none of the repository's code,\nand never overwrites.",
		Args:  between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f, err := mine.Init(cmd.Context(), first(args), choice, os.Getenv)
			if err != nil {
				return err
			}
			for _, text := range f.Warnings {
				a.display.Note("warning: " + text)
			}
			return a.print(f, func(w io.Writer) error {
				const most = 6
				files := strings.Join(f.AgentFiles[:min(len(f.AgentFiles), most)], ", ")
				if len(f.AgentFiles) > most {
					files += fmt.Sprintf(" and %d more", len(f.AgentFiles)-most)
				}
				text := fmt.Sprintf("Wrote %s.\n  agent        %s, with %s\n  agent files  %s\n", f.File, f.Agent, f.Model, cmp.Or(files, "none"))
				next := "ablate run --dry-run"
				if f.Against != "" {
					text += fmt.Sprintf("  tests        %s\n", strings.ReplaceAll(cmp.Or(f.Test, "not found"), "\n", "\n               "))
					next = "ablate tasks mine\n  " + commandLine("run", "--against", f.Against)
				}
				_, err := fmt.Fprintf(w, "%sNext:\n  %s\n", inert(text), inert(next))
				return err
			})
		},
	}
	cmd.Flags().StringVar(&choice.Agent, "agent", "", "the agent's `name`, in place of the one found")
	cmd.Flags().StringVar(&choice.Model, "model", "", "the model's `name`")
	return cmd
}
