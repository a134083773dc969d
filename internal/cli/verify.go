package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
)

type verifyDocument struct {
	OK    bool                  `json:"ok" doc:"Whether every task holds."`
	Tasks []runner.Verification `json:"tasks"`
}

func (a *app) verifyCommand() *cobra.Command {
	var choice experiment.Choice
	cmd := &cobra.Command{
		Use:   "verify [EXPERIMENT]",
		Short: "See that each task's reference passes, that doing nothing fails, and that repeats agree",
		Long:  "Verify runs no agent and needs no key. It exits with 1 if any task does not hold. A live run does this for new tasks.",
		Args:  between(0, 1),
	}
	o := a.runnerOptions(cmd)
	cmd.Flags().IntVar(&o.Verifications, "repeats", runner.DefaultVerifications, "how often to grade each")
	taskFlags(cmd, &choice)
	stackFlag(cmd, &choice)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.Verifications < 1 {
			return usageError(cmd, errors.New("--repeats must be 1 or more"))
		}
		choice.Armless = true
		e, err := experiment.Load(first(args), choice, os.Getenv)
		if err != nil {
			return err
		}
		defer e.Close()
		o.Verified = func(v runner.Verification) { o.Progress.Note("verified " + v.Name()) }
		all, err := runner.Verify(cmd.Context(), e, *o)
		if err != nil {
			return err
		}
		var failures []error
		for _, v := range all {
			if !v.Holds {
				failures = append(failures, v.Err())
			}
		}
		return errors.Join(append(failures, a.print(verifyDocument{failures == nil, all}, func(w io.Writer) error {
			table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
			for _, v := range all {
				result, detail := "holds", v.Warning
				if !v.Holds {
					result, detail = v.Reason, v.Detail
				}
				detail, _, _ = strings.Cut(detail, "\n")
				fmt.Fprintln(table, strings.TrimSuffix(inert(v.Name())+"\t"+result+"\t"+shorten(inert(detail), 200), "\t"))
			}
			fmt.Fprintf(table, "%d of %d tasks hold.\n", len(all)-len(failures), len(all))
			return table.Flush()
		}))...)
	}
	return cmd
}
