package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/prune"
)

func (a *app) pruneCommand() *cobra.Command {
	choice := experiment.Choice{Armless: true}
	var level int
	cmd := &cobra.Command{
		Use:   "prune FILE [EXPERIMENT]",
		Short: "Find out which sections of an instruction file earn their tokens",
		Long: "Prune splits FILE at its headings and runs the experiment's tasks with balanced subsets of the sections.\n" +
			"It proposes a shorter file and the experiment that would confirm it. FILE is never changed.",
		Args: between(1, 2),
	}
	o, dryRun := a.runFlags(cmd, &choice)
	cmd.Flags().IntVar(&level, "level", 0, "split at headings of this `level` and above (default the highest that gives two sections)")
	subjectFlags(cmd, &choice)
	taskFlags(cmd, &choice)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if level < 0 || level > 6 {
			return usageError(cmd, errors.New("--level must be from 1 to 6"))
		}
		e, err := experiment.Load(first(args[1:]), choice, os.Getenv)
		if err != nil {
			return err
		}
		defer e.Close()
		study, err := prune.New(cmd.Context(), e, args[0], level, os.Getenv)
		if err != nil {
			return err
		}
		a.display.Note(fmt.Sprintf("%s has %d sections, which %d arms carry in balanced subsets", args[0], len(study.Sections), len(e.Arms)))
		o.Size = study.Size
		if *dryRun {
			return a.dryRun(cmd.Context(), e, *o, nil)
		}
		run, cause := a.execute(cmd.Context(), e, *o)
		if run == nil {
			return cause
		}
		result, err := study.Judge(run)
		if err != nil {
			return errors.Join(cause, err)
		}
		return errors.Join(cause, a.print(result, func(w io.Writer) error {
			if err := result.Write(w); err != nil || result.Proposal == nil {
				return err
			}
			_, err := fmt.Fprintf(w, "Confirm it before you adopt it, in at most %d trials, and fewer with --repeats: %s\n", result.Proposal.MostTrials, commandLine("run", result.Proposal.Experiment))
			return err
		}))
	}
	return cmd
}
