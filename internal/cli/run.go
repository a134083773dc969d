package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/examples"
	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/runner/against"
	"github.com/ablate/ablate/internal/sandbox"
)

// liveModel is the one suggested after a simulated run: a cheap one.
const liveModel = "claude-haiku-4-5-20251001"

func (a *app) runCommand() *cobra.Command {
	var choice experiment.Choice
	var replay, reuse string
	cmd := &cobra.Command{
		Use:   "run [EXPERIMENT]",
		Short: "Run an experiment, or resume it, and print the verdict",
		Long: "Run puts each arm's agent through each task in a sandbox, grades the results and compares the arms.\n" +
			"EXPERIMENT is a file or its folder, by default ablate.yaml. The same command resumes a run.",
		Args: between(0, 1),
	}
	o, dryRun := a.runFlags(cmd, &choice)
	flags := cmd.Flags()
	flags.BoolVar(&choice.StopEarly, "stop-early", false, "end with the round that settles the question, or after 1.6 times the repeats")
	flags.StringVar(&reuse, "reuse", "", "take the baseline's trials from this `run`, where nothing about them has changed")
	flags.TextVar((*experiment.Duration)(&o.ReuseWithin), "reuse-within", experiment.Duration(runner.DefaultReuseWithin), "the greatest `age` of a trial to reuse, such as 12h or 3d")
	flags.StringVar(&replay, "replay", "", "serve the model's replies from this `run`, with no key")
	choiceFlags(cmd, &choice)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if reuse == "" && flags.Changed("reuse-within") {
			return usageError(cmd, errors.New("--reuse-within goes with --reuse RUN"))
		}
		if reuse != "" {
			var err error
			if o.Reuse, err = evidence.Open(reuse); err != nil {
				return err
			}
			if err := o.Reuse.Own("reused"); err != nil {
				return err
			}
		}
		file := first(args)
		if replay != "" {
			var err error
			if o.Replay, file, choice, err = runner.Recorded(replay, o.Out, file, choice); err != nil {
				return err
			}
		}
		e, err := a.load(cmd.Context(), file, choice)
		if errors.Is(err, against.ErrSame) {
			return a.unchanged(err)
		}
		if err != nil {
			return err
		}
		defer e.Close()
		if *dryRun {
			return a.dryRun(cmd.Context(), e, *o, outlook(e))
		}
		for _, warning := range outlook(e) {
			o.Progress.Note("warning: " + warning)
		}
		o.Trusted = o.Key == nil && choice.Agent+choice.Model+choice.Stack+choice.Suite+choice.Fixture+choice.Against+replay == "" && choice.MCP == nil && examples.IsQuickstart(e.Path)
		run, cause := a.execute(cmd.Context(), e, *o)
		if run == nil {
			return cause
		}
		return errors.Join(cause, a.conclude(run, func(w io.Writer, t *evidence.Table) {
			if t.Origin == evidence.Simulated && e.Model.Script != "" {
				fmt.Fprintf(w, "To make it live, set ANTHROPIC_API_KEY and add: --model %s\n", liveModel)
			}
		}))
	}
	if a.drivers != nil {
		a.onFleet(cmd, o)
	}
	return cmd
}

// runFlags gives a command the flags of all that make a run.
func (a *app) runFlags(cmd *cobra.Command, choice *experiment.Choice) (_ *runner.Options, dryRun *bool) {
	o, flags := a.runnerOptions(cmd), cmd.Flags()
	flags.StringVar(&o.Out, "out", "", "the run's `folder` (default under .ablate/runs/ beside the experiment)")
	flags.BoolVar(&o.WaitForQuota, "wait-for-quota", false, "when the provider's quota is exhausted, wait for it and go on")
	flags.IntVar(&choice.Repeats, "repeats", 0, "how often to run each task in each arm")
	flags.BoolVar(&o.NoPreflight, "no-preflight", false, "start without first seeing that each change reaches the model")
	flags.BoolVar(&o.NoVerify, "no-verify", false, "start without first verifying the new tasks")
	signFlag(cmd, o)
	flags.StringVar(&o.Qualification, "qualification", "", "with --sign, see first that this `file` covers the run, and keep it there")
	others := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if flags.Changed("repeats") && choice.Repeats < 1 {
			return usageError(cmd, errors.New("--repeats must be 1 or more"))
		}
		if flags.Changed("qualification") && !flags.Changed("sign") {
			return usageError(cmd, errors.New("--qualification goes with --sign KEY"))
		}
		return others(cmd, args)
	}
	return o, flags.Bool("dry-run", false, "say what would run, and run nothing")
}

// signFlag gives a command that has runnerOptions the flag --sign.
func signFlag(cmd *cobra.Command, o *runner.Options) {
	key, others := cmd.Flags().String("sign", "", "sign the evidence with the private `key` in this file, or in env:NAME"), cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		if cmd.Flags().Changed("sign") {
			o.Key, err = attest.ReadKey(*key, os.Getenv)
		}
		return cmp.Or(err, others(cmd, args))
	}
}

// execute runs an experiment under the progress display. With a run, the error says why that is not finished.
func (a *app) execute(ctx context.Context, e *experiment.Experiment, o runner.Options) (*evidence.Run, error) {
	o.Forecast = a.tellForecast
	run, cause := runner.Run(ctx, e, o)
	if a.display.end(); run == nil {
		return nil, cause
	}
	return run, hint.With(cause, "finished trials are kept; resume with: %s", commandLineOf(a.name, a.args))
}

// runnerOptions gives a command the flags of all that open sandboxes.
func (a *app) runnerOptions(cmd *cobra.Command) *runner.Options {
	o := &runner.Options{Version: version(), Getenv: os.Getenv, Progress: a.display}
	cmd.Flags().IntVarP(&o.Jobs, "jobs", "j", 4, "how many trials to run at once")
	cmd.Flags().StringVar(&o.Sandbox, "sandbox", "", "the `back end`: "+strings.Join(sandbox.Names(), ", "))
	cmd.Flags().StringVar(&o.Image, "image", "", "run in containers of this `image`, in place of sandbox.image")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if o.Jobs < 1 {
			return usageError(cmd, errors.New("--jobs must be 1 or more"))
		}
		if o.Sandbox != "" && !slices.Contains(sandbox.Names(), o.Sandbox) {
			return hint.With(fmt.Errorf("there is no sandbox called %q", o.Sandbox), "%s", hint.Choices(o.Sandbox, sandbox.Names()))
		}
		return nil
	}
	return o
}

// outlook warns of what a run of this size cannot show.
func outlook(e *experiment.Experiment) []string {
	candidates, most := map[string]int{}, 0
	for _, arm := range e.Arms {
		if id := evidence.ArmID(arm.Baseline, arm.Cell); arm.Baseline != "" && len(arm.Missing) == 0 {
			candidates[id]++
			most = max(most, candidates[id])
		}
	}
	if most == 0 {
		return nil
	}
	return compare.Outlook(e.Units(), e.Repeats, most, e.Goal)
}

// A runDocument is what run and score print under --json.
type runDocument struct {
	Run string `json:"run"`
	// Unchanged is set, and there is no run, when the working tree has the set-up of the ref.
	Unchanged bool `json:"unchanged,omitempty"`
	*compare.Result
	Spend *evidence.Spend `json:"spend"`
}

// unchanged ends a run that has no question. That is no error: in CI, most commits leave the set-up alone.
func (a *app) unchanged(why error) error {
	none := &compare.Result{Arms: map[string]compare.Arm{}, Comparisons: []compare.Comparison{}, Warnings: []string{why.Error()}}
	return a.print(runDocument{Unchanged: true, Result: none, Spend: &evidence.Spend{}}, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "No difference: %s. Nothing was spent.\n  hint: %s\n", inert(why.Error()), hint.Of(why)[0])
		return err
	})
}

// conclude writes a run's report, and prints its verdict and then what last adds.
func (a *app) conclude(run *evidence.Run, last func(io.Writer, *evidence.Table)) error {
	return a.concludeAs(run, func(d runDocument, _ *evidence.Table) any { return d }, last)
}

// concludeAs is conclude for a command whose document holds more.
func (a *app) concludeAs(run *evidence.Run, document func(runDocument, *evidence.Table) any, last func(io.Writer, *evidence.Table)) error {
	t, err := run.Table(contract.Judge)
	if err != nil {
		return err
	}
	result, err := compare.Compare(t, compare.Options{})
	if err != nil {
		return err
	}
	file, page := filepath.Join(run.Dir, evidence.ReportFile), filepath.Join(run.Dir, evidence.PageFile)
	unwritten := errors.Join(keepReport(file, "md", t, result), keepReport(page, "html", t, result))
	err = a.print(document(runDocument{Run: run.Dir, Result: result, Spend: t.Spend}, t), func(w io.Writer) error {
		if err := report.Summary(w, t, result); err != nil || unwritten != nil {
			return err
		}
		fmt.Fprintf(w, "\nReport: %s\n        %s\n", file, page)
		if last != nil {
			last(w, t)
		}
		return nil
	})
	broken := slices.IndexFunc(t.Rows, func(r evidence.Row) bool { return r.Status == evidence.Error })
	if err == nil && t.State == evidence.Finished && broken >= 0 && run.Import == nil &&
		!slices.ContainsFunc(t.Rows, func(r evidence.Row) bool { return r.Status.Graded() || r.Status == evidence.Invalid }) {
		mend := "mend that, and the same command tries them again"
		if row := t.Rows[broken]; row.Reason == evidence.ReasonCheck && run.Plan.Task(row.Task).Verifier != nil {
			mend = "a reward check runs only once for a trial: edit it, or give another --out"
		}
		err = hint.With(fmt.Errorf("every trial ended in an error, the first with: %s", t.Rows[broken].Detail), "%s", mend)
	}
	return errors.Join(err, unwritten)
}
