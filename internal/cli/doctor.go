package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [EXPERIMENT]",
		Short: "Say what this machine can run, and how to mend the rest",
		Long: "Doctor starts a sandbox and each agent in it, and looks for keys and for the experiment. It calls no model.\n" +
			"It exits 1 if there is no isolation, or if the experiment could not run.",
		Args: between(0, 1),
	}
	o := a.runnerOptions(cmd)
	_ = cmd.Flags().MarkHidden("jobs")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file := experiment.Locate(first(args))
		if _, err := os.Stat(file); err != nil && len(args) == 0 {
			file = ""
		}
		found := runner.Doctor(cmd.Context(), file, *o)
		ready := !slices.ContainsFunc(found, func(d runner.Diagnosis) bool { return d.Required && !d.OK })
		err := a.print(map[string]any{"version": version(), "ready": ready, "checks": found}, func(w io.Writer) error {
			for _, d := range found {
				mark := "ok"
				if !d.OK {
					mark = map[bool]string{true: "FAIL", false: "--"}[d.Required]
				}
				fmt.Fprintf(w, "%-4s  %-18s %s\n", mark, d.Name, indent(d.Detail))
				for _, text := range d.Hints {
					fmt.Fprintf(w, "      hint: %s\n", indent(text))
				}
			}
			return nil
		})
		if err == nil && !ready {
			err = errors.New("a run would not start here")
		}
		return err
	}
	return cmd
}
