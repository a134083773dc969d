package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/audit"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/runner/against"
)

type auditFunc func(args []string) (*audit.Report, error)

func (a *app) auditCommand() *cobra.Command {
	return group("audit", "Test the benchmark itself: can its gate be believed?",
		a.corpusCommand(), a.calibrateCommand(), a.holdoutCommand(), a.mutationsCommand(), a.conformanceCommand(), a.healthCommand(),
		a.reliabilityCommand(), a.governanceCommand(), a.curateCommand(),
		group("validity", "Hold ablate's judgements against those of people", a.packageCommand(), a.analyzeCommand()))
}

// audits has a command write its report, and end with its status. Where it has an --out of its own, that is not for the report.
func (a *app) audits(cmd *cobra.Command, run auditFunc) *cobra.Command {
	o := &output{app: a, cmd: cmd, format: "md", formats: []string{"md", "json"}}
	cmd.Flags().StringVar(&o.format, "format", o.format, "the report's `format`: md, json")
	if cmd.Flags().Lookup("out") == nil {
		cmd.Flags().StringVar(&o.out, "out", "", "write the report to this `file` or folder, and not to standard output")
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := o.settle(); err != nil {
			return err
		}
		r, err := run(args)
		if err != nil {
			return err
		}
		if err = o.writeDocument(r); o.out != "" {
			a.display.Note(string(r.Status))
		}
		return cmp.Or(err, decided(r.Status.Decision()))
	}
	return cmd
}

// policyFlag gives a command a flag that names a policy, and returns the function that reads it.
func policyFlag(cmd *cobra.Command, name, usage string) func() (*gate.Policy, error) {
	file := cmd.Flags().String(name, "", usage)
	return func() (*gate.Policy, error) { return gate.LoadPolicy(*file) }
}

const policyUsage = "the policy's `file` (default a built-in one)"

// loadAudited is load, but where the working tree has the set-up of the experiment's ref, as on the main branch, that is the one arm.
func (a *app) loadAudited(ctx context.Context, file string, choice experiment.Choice) (*experiment.Experiment, error) {
	e, err := a.load(ctx, file, choice)
	if !errors.Is(err, against.ErrSame) {
		return e, err
	}
	if e, err = experiment.Load(file, choice, a.getenv); err != nil {
		return nil, err
	}
	dir, err := e.Temp("against", against.Candidate)
	if err == nil {
		_, err = against.Current(ctx, e, dir)
	}
	if err == nil {
		err = e.SetArms([]string{against.Candidate}, map[string]experiment.ArmFile{against.Candidate: {Context: experiment.Source{Path: dir}, Replaces: true}}, a.getenv)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}
