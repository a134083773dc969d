package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/bundle"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner/against"
)

// choiceFlags gives a command the flags that narrow or change an experiment.
func choiceFlags(cmd *cobra.Command, choice *experiment.Choice) {
	flags := cmd.Flags()
	flags.StringVar(&choice.Against, "against", "", "compare the working tree's agent set-up with the one at this git `ref`")
	flags.BoolVar(&choice.Each, "each", false, "with --against, give each changed piece an arm of its own too")
	flags.StringSliceVar(&choice.Arms, "arm", nil, "take only the arms of these `names`")
	flags.StringArrayVar(&choice.MCP, "mcp", nil, "add an arm with this MCP server, as `NAME=URL_OR_COMMAND`")
	flags.StringVar(&choice.Fixture, "fixture", "", "give every task this `folder` as its workspace")
	stackFlag(cmd, choice)
	subjectFlags(cmd, choice)
	taskFlags(cmd, choice)
}

func stackFlag(cmd *cobra.Command, choice *experiment.Choice) {
	cmd.Flags().StringVar(&choice.Stack, "stack", "", "the `stack` for the arms that name none: a folder, or "+strings.Join(experiment.Stacks(), ", "))
}

func subjectFlags(cmd *cobra.Command, choice *experiment.Choice) {
	cmd.Flags().StringVar(&choice.Agent, "agent", "", "the `agent` for the arms that name none: "+strings.Join(agent.Names(), ", "))
	cmd.Flags().StringVar(&choice.Model, "model", "", "the `model` for the arms that name none")
}

func taskFlags(cmd *cobra.Command, choice *experiment.Choice) {
	cmd.Flags().StringVar(&choice.Suite, "suite", "", "take the tasks of a built-in `suite`, and with no EXPERIMENT its arms: "+strings.Join(experiment.Suites(), ", "))
	cmd.Flags().StringSliceVar(&choice.Tasks, "task", nil, "take only the tasks with these `ids`, which may hold *")
	cmd.Flags().StringSliceVar(&choice.Tags, "tag", nil, "take only the tasks with one of these `tags`")
}

// load reads an experiment with its arms, whether written or worked out from a git ref.
func (a *app) load(ctx context.Context, file string, choice experiment.Choice) (*experiment.Experiment, error) {
	e, changed, err := against.Load(ctx, file, choice, a.getenv)
	if most := 8; len(changed) > most {
		changed = append(changed[:most], fmt.Sprintf("and %d more", len(changed)-most))
	}
	if changed != nil {
		a.display.Note(fmt.Sprintf("changed from %s: %s", e.Against, strings.Join(changed, ", ")))
	}
	if err != nil {
		return e, err
	}
	caveats, err := bundle.Caveats(e.Dir())
	if e.Warnings = append(e.Warnings, caveats...); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}
