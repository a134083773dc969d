package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/workflow"
)

type doctorDocument struct {
	Version string             `json:"version"`
	Ready   bool               `json:"ready" doc:"Whether every required check is ok."`
	Checks  []runner.Diagnosis `json:"checks"`
}

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [EXPERIMENT]",
		Short: "Say what this machine can run, and how to mend the rest",
		Long: "Doctor starts a sandbox and each agent in it, and looks for keys, the experiment and a workflow. It calls no model.\n" +
			"It exits 1 if there is no isolation, or if the experiment or the workflow could not run.",
		Args: between(0, 1),
	}
	o := a.runnerOptions(cmd)
	_ = cmd.Flags().MarkHidden("jobs")
	target := targetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file := experiment.Locate(first(args))
		if _, err := os.Stat(file); err != nil && len(args) == 0 {
			file = ""
		}
		found := diagnoseTarget(runner.Doctor(cmd.Context(), file, *o), target, file)
		ready := !slices.ContainsFunc(found, func(d runner.Diagnosis) bool { return d.Required && !d.OK })
		err := a.print(doctorDocument{version(), ready, found}, func(w io.Writer) error {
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

// diagnoseTarget adds whether a workflow is ready, if one is named, or the experiment or this folder has a contract.
func diagnoseTarget(found []runner.Diagnosis, choice *targetChoice, experimentFile string) []runner.Diagnosis {
	file := cmp.Or(choice.file, workflow.Locate(cmp.Or(experimentFile, experiment.FileName), os.Getenv))
	if _, err := os.Stat(file); err != nil && choice.file+choice.root == "" {
		return found
	}
	t, err := workflow.Open(file, choice.root)
	if err != nil {
		return append(found, runner.Diagnosis{Name: "target", Required: true, Detail: err.Error(), Hints: hint.Of(err)})
	}
	// An experiment brings its own agent, and the workflow's files too, from places that may be known only as it runs.
	if e, err := experiment.Load(experimentFile, experiment.Choice{Armless: true}, os.Getenv); err == nil && e.File.Contract != "" && choice.file+choice.root == "" {
		defer e.Close()
		t.Within(e)
		for _, d := range t.Diagnose() {
			d.Required = false
			found = append(found, d)
		}
		return found
	}
	s, err := subject(t, filepath.Join(filepath.Dir(file), workflow.DefaultDir), experiment.Choice{})
	if err != nil {
		found = append(found, runner.Diagnosis{Name: "target agent", Required: true, Detail: err.Error(), Hints: hint.Of(err)})
	}
	for i, d := range found {
		found[i].Required = d.Required || d.Name == "agent "+s.Agent.Name
	}
	return append(found, t.Diagnose()...)
}
