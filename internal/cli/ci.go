package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/ci"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report"
	"github.com/ablate/ablate/internal/runner"
)

func (a *app) ciCommand() *cobra.Command {
	var o ci.Options
	cmd := &cobra.Command{
		Use:   "ci [EXPERIMENT]",
		Short: "Judge a pull request's change to the agent set-up, by the base's test",
		Long: "CI runs the agent set-up of the commit that is checked out against its base's, and gates the run. The experiment, the\n" +
			"policy, the public keys and the qualification are read from the base. With no key for the model it runs the preflight.",
		Args: between(0, 1),
	}
	running, flags := a.runnerOptions(cmd), cmd.Flags()
	flags.StringVar(&o.Base, "base", "", "the git `ref` that the change is to join (default the pull request's or merge request's)")
	flags.StringVar(&o.Policy, "policy", "", "the gate's policy `file`")
	flags.StringVar(&o.Sign, "sign", "", "sign the run with this private `key`: a PEM file, or env:NAME")
	flags.StringArrayVar(&o.ObserverKeys, "trusted-observer-key", nil, "a public `key` that may sign runs")
	flags.StringArrayVar(&o.AuthorityKeys, "trusted-qualification-key", nil, "a public `key` that may qualify observers")
	flags.StringVar(&o.Qualification, "qualification", "", "the observer's qualification `file`")
	flags.StringVar(&o.FailOn, "fail-on", ci.OnBlock, "the least `decision` that fails the job: block, diagnostic or never")
	flags.StringVar(&o.Out, "out", "ablate-ci", "a new `folder` for the run, the summary and the JUnit report")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if known := []string{ci.OnBlock, ci.OnDiagnostic, ci.Never}; !slices.Contains(known, o.FailOn) {
			return hint.With(fmt.Errorf("--fail-on cannot be %q", o.FailOn), "%s", hint.Choices(o.FailOn, known))
		}
		if err := ci.MakeOut(o.Out); err != nil {
			return err
		}
		github := ci.OnGitHub(a.stderr, os.Getenv)
		if github != nil && a.json {
			a.stdout = hashless{a.stdout}
		} else if github != nil {
			a.stdout = a.stderr
		}
		o.Experiment, o.Runner = first(args), *running
		o.Runner.Forecast = a.tellForecast
		r := ci.Judge(cmd.Context(), o)
		a.display.end()

		err := errors.Join(r.Save(o.Out), a.print(r, func(w io.Writer) error { return writeJudgement(w, r, o.Out) }))
		if github != nil {
			err = errors.Join(err, github.Publish(r, o.Out))
			defer github.Annotate(r)
		}
		if r.Error != "" {
			cause := errors.New(r.Error)
			for _, mend := range r.Hints {
				cause = hint.With(cause, "%s", mend)
			}
			a.complain("ablate: ", cause)
		}
		switch {
		case cmd.Context().Err() != nil:
			return exitStatus(exitInterrupted)
		case err != nil:
			a.fail(err)
			return exitStatus(exitError)
		case !r.Fails:
			return nil
		case r.Decision == ci.DiagnosticOnly:
			return exitStatus(exitDiagnostic)
		}
		return exitStatus(exitError)
	}
	return cmd
}

// hashless writes JSON without a #. GitHub's runner finds ##[command] anywhere in a line.
type hashless struct{ io.Writer }

func (h hashless) Write(p []byte) (int, error) {
	_, err := h.Writer.Write(bytes.ReplaceAll(p, []byte("#"), []byte(`\u0023`)))
	return len(p), err
}

func writeJudgement(w io.Writer, r *ci.Result, out string) (err error) {
	if r.Preflight != nil {
		var arms []*runner.ArmPreflight
		for _, id := range slices.Sorted(maps.Keys(r.Preflight)) {
			arms = append(arms, r.Preflight[id])
		}
		err = writePreflight(w, arms, false)
	}
	for _, run := range r.Runs() {
		err = report.Summary(w, run.Table, run.Result)
		fmt.Fprintln(w)
	}
	text := r.Headline() + "\n"
	for _, line := range slices.Concat(r.Reasons, r.Notes()) {
		text += "  " + indent(line) + "\n"
	}
	_, unwritten := fmt.Fprintf(w, "%s\nResults: %s\n", text, inert(out))
	return errors.Join(err, unwritten)
}
