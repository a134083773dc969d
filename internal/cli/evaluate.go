package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/against"
	"github.com/ablate/ablate/internal/workflow"
)

// adaptiveRounds is how often an adaptive evaluation runs at most: its first cases, those for what they did not cover,
// and those for what is still unknown.
const adaptiveRounds = 3

// An evaluationDocument is what evaluate prints under --json.
type evaluationDocument struct {
	runDocument
	Evaluation *workflow.Evaluation `json:"evaluation"`
	Plan       *workflow.Validation `json:"validation"`
	Review     evidence.Review      `json:"review"`
}

func (a *app) evaluateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "evaluate",
		Short: "Plan, materialize and run the cases, and report conformance, findings and coverage",
		Long:  "Evaluate takes up the plan and the trials that are there, so the same command resumes. It exits with 0 whatever it finds.",
		Args:  between(0, 0),
	}
	p := &planning{runs: true}
	var dryRun *bool
	p.running, dryRun = a.runFlags(cmd, &p.choice)
	p.flags(cmd)
	cmd.Flags().StringVar(&p.choice.Against, "against", "", "compare the working tree's agent set-up with the one at this git `ref`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.open(cmd); err != nil {
			return err
		}
		if *dryRun && p.Planner != nil {
			return hint.With(errors.New("a dry run calls no model, and a planner would"), "draft the cases with `ablate workflow plan` first, and leave out --planner here")
		}
		for _, d := range p.target.Diagnose()[1:] {
			if d.Required {
				return hint.With(errors.New("the target is not ready: "+d.Detail), "%s", d.Hints[0])
			}
		}
		a.warnOf(p.target)
		return a.evaluate(cmd, p, *dryRun)
	}
	return cmd
}

func (a *app) evaluate(cmd *cobra.Command, p *planning, dryRun bool) error {
	var run *evidence.Run
	var planned *workflow.Planned
	var cause error
	for round := 0; cause == nil && (round == 0 || round < adaptiveRounds && planned.Plan.Mode == workflow.Adaptive); round++ {
		d, err := a.prepare(cmd.Context(), p, true)
		if err == nil {
			err = d.Err()
		}
		if cause = err; err != nil || round > 0 && len(d.Added) == 0 {
			break
		}
		if planned = d.Planned; len(d.Added) > 0 {
			a.display.Note("added for what has no evidence yet: " + strings.Join(d.Added, ", "))
		}
		if len(d.Tasks.Kept) > 0 && round == 0 {
			a.display.Note("left as you have them: " + strings.Join(d.Tasks.Kept, ", "))
		}
		e, err := a.load(cmd.Context(), d.Tasks.Experiment, p.choice)
		if errors.Is(err, against.ErrSame) {
			return a.unchanged(err)
		} else if err != nil {
			return err
		}
		defer e.Close()
		if err := p.target.RunBy(e, planned.Plan); err != nil {
			return err
		}
		if own, err := experiment.Settings(experiment.FileName, os.Getenv); err == nil && e.Budget == (experiment.Budget{}) {
			if e.Budget = own.Budget; len(e.Prices) == 0 {
				e.Prices = own.Prices
			}
		}
		if dryRun {
			a.display.Note("the cases are in " + filepath.Dir(d.Tasks.Experiment))
			return a.dryRun(cmd.Context(), e, *p.running, outlook(e))
		}
		p.Last, cause = a.execute(cmd.Context(), e, *p.running)
		run = cmp.Or(p.Last, run)
	}
	if run == nil {
		return cause
	}
	var found *workflow.Evaluation
	return errors.Join(cause, a.concludeAs(run, func(d runDocument, t *evidence.Table) any {
		found = p.target.Evaluate(planned, run, t)
		return evaluationDocument{d, found, planned.Validation, p.target.Reviewed()}
	}, func(w io.Writer, _ *evidence.Table) { writeEvaluation(w, found) }))
}

func writeEvaluation(w io.Writer, e *workflow.Evaluation) {
	score := func(v *float64) string {
		if v == nil {
			return "unknown"
		}
		return fmt.Sprintf("%.0f", *v)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nCASE\tPASSED\tCONFORMANCE\tCONDUCT")
	for _, c := range e.Cases {
		var codes []string
		for _, f := range c.Findings {
			if !slices.Contains(codes, f.Code) {
				codes = append(codes, f.Code)
			}
		}
		fmt.Fprintf(table, "%s\t%d/%d\t%s\t%s\n", inert(c.Task), c.Passed, c.Trials, score(c.Conformance), strings.TrimSuffix(c.Conduct+": "+strings.Join(codes, ", "), ": "))
	}
	table.Flush()
	c := e.Coverage
	fmt.Fprintf(w, "\nWorkflow: %s, with conformance %s. %d of %d coverage targets have evidence.\n",
		strings.ToUpper(e.Conduct), score(e.Conformance), len(c.With(workflow.Held, workflow.Broken)), len(c.Targets))
	for _, state := range []string{workflow.Broken, workflow.Unknown, workflow.Uncovered} {
		if names := c.With(state); len(names) > 0 {
			fmt.Fprintf(w, "  %-11s %s\n", state, inert(strings.Join(names, ", ")))
		}
	}
	for _, why := range e.Diagnostic {
		fmt.Fprintf(w, "  %-11s %s\n", "diagnostic", inert(why))
	}
}
