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
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mine"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/workflow"
)

// A planning is the flags that plan, materialize and evaluate share, and the target that they name.
type planning struct {
	*targetChoice
	workflow.Options
	choice            experiment.Choice
	plannerModel, run string
	running           *runner.Options
	target            *workflow.Target
	runs              bool
}

// flags gives them to a command that has those of the runner.
func (p *planning) flags(cmd *cobra.Command) {
	flags := cmd.Flags()
	p.targetChoice = targetFlags(cmd)
	if flags.Lookup("out") == nil {
		flags.StringVar(&p.running.Out, "out", "", "")
	}
	flags.Lookup("out").Usage = "the `folder` of the cases (default " + workflow.DefaultDir + " beside the contract)"
	flags.StringVar(&p.Mode, "coverage-mode", "", "the `mode`: "+strings.Join(workflow.Modes, ", ")+" (default the plan's, or smoke)")
	flags.IntVar(&p.MaxCases, "max-cases", 0, "the most cases (default by the mode and the contract's size)")
	flags.StringVar(&p.PlannerName, "planner", "", "the `agent` that drafts the cases, or "+workflow.Templates)
	flags.StringVar(&p.plannerModel, "planner-model", "", "that agent's `model` (default the workflow's)")
	flags.StringVar(&p.run, "run", "", "for adaptive, the `run` to follow up (default the latest in the folder of the cases)")
	subjectFlags(cmd, &p.choice)
}

func (p *planning) open(cmd *cobra.Command) (err error) {
	switch {
	case p.Mode != "" && !slices.Contains(workflow.Modes, p.Mode):
		return hint.With(fmt.Errorf("there is no coverage mode %q", p.Mode), "%s", hint.Choices(p.Mode, workflow.Modes))
	case cmd.Flags().Changed("max-cases") && p.MaxCases < 1:
		return usageError(cmd, errors.New("--max-cases must be 1 or more"))
	case p.plannerModel != "" && cmp.Or(p.PlannerName, workflow.Templates) == workflow.Templates:
		return usageError(cmd, errors.New("--planner-model goes with --planner AGENT"))
	case p.run != "" && p.Mode != workflow.Adaptive:
		return usageError(cmd, errors.New("--run goes with --coverage-mode adaptive"))
	case p.run != "":
		if p.Last, err = evidence.Open(p.run); err != nil {
			return err
		}
	}
	if p.target, err = p.targetChoice.open(); err != nil {
		return err
	}
	p.Dir, p.running.Out = cmp.Or(p.running.Out, filepath.Join(filepath.Dir(p.target.File), workflow.DefaultDir)), ""
	if own, err := experiment.Settings(experiment.FileName, os.Getenv); err == nil {
		p.Budget = own.Budget
	}
	if p.Runner = *p.running; cmp.Or(p.PlannerName, workflow.Templates) != workflow.Templates {
		p.Planner = &experiment.Subject{}
		*p.Planner, err = subject(p.target, p.Dir, experiment.Choice{Agent: p.PlannerName, Model: cmp.Or(p.plannerModel, p.choice.Model)})
	}
	return err
}

// subject returns who runs a target: as the flags say, or the experiment of its cases, or the one here, or else a guess.
func subject(t *workflow.Target, dir string, choice experiment.Choice) (s experiment.Subject, _ error) {
	for _, file := range []string{filepath.Join(dir, experiment.FileName), experiment.FileName} {
		if e, err := experiment.Settings(file, os.Getenv); err == nil && e.Subject != s {
			if s = e.Subject; s.Model.Script != "" && !filepath.IsAbs(s.Model.Script) {
				s.Model.Script = filepath.Join(e.Dir(), s.Model.Script)
			}
			if s.Agent.Command == "" {
				s.Agent.Name = cmp.Or(s.Agent.Name, experiment.DefaultAgent)
			}
			break
		}
	}
	if choice.Model != "" {
		s.Model = experiment.Model{Name: experiment.Literal(choice.Model)}
	}
	if t.Command() != "" && choice.Agent == "" {
		s.Agent = experiment.Agent{Command: experiment.Literal(t.Command())}
		return s, nil
	}
	agent, model, err := mine.GuessAgent(t.Files(), experiment.Choice{Agent: cmp.Or(choice.Agent, s.Agent.Name)}, os.Getenv)
	if s.Agent.Command == "" || choice.Agent != "" {
		s.Agent, s.Model = experiment.Agent{Name: agent}, cmp.Or(s.Model, experiment.Model{Name: experiment.Literal(model)})
	}
	return s, err
}

// A planningDocument is what plan and materialize print under --json.
type planningDocument struct {
	*workflow.Planned
	Tasks *workflow.Written `json:"tasks,omitempty"`
}

// prepare plans, and with write materializes a plan that is valid.
func (a *app) prepare(ctx context.Context, p *planning, write bool) (d planningDocument, err error) {
	if d.Planned, err = p.target.Plan(ctx, p.Options); p.Planner != nil {
		a.display.end()
	}
	if err != nil || !write || d.Err() != nil {
		return d, err
	}
	// Once the cases have an experiment, the flags of a run hold for that run alone.
	choice := p.choice
	if _, err := os.Stat(filepath.Join(p.Dir, experiment.FileName)); err == nil && p.runs {
		choice = experiment.Choice{}
	}
	s, err := subject(p.target, p.Dir, choice)
	if err == nil {
		d.Tasks, err = p.target.Materialize(d.Plan, p.Dir, s)
	}
	return d, err
}

func (a *app) planCommand() *cobra.Command {
	return a.planningCommand(&cobra.Command{
		Use:   "plan",
		Short: "Derive cases from the contract, and say what they cover",
		Long: "Plan writes " + workflow.PlanFile + " from templates, or has an agent draft it in a sandbox, and holds it against the contract.\n" +
			"In the adaptive mode it adds cases for what the last run left uncovered or unknown.",
	}, false)
}

func (a *app) materializeCommand() *cobra.Command {
	return a.planningCommand(&cobra.Command{
		Use:   "materialize",
		Short: "Write the plan's cases as ordinary tasks, with an experiment that runs them",
		Long:  "Materialize plans first if need be. It leaves alone whatever you have written or edited.",
	}, true)
}

func (a *app) planningCommand(cmd *cobra.Command, write bool) *cobra.Command {
	p := &planning{running: a.runnerOptions(cmd)}
	p.flags(cmd)
	cmd.Args, p.Anew = between(0, 0), !write
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.open(cmd); err != nil {
			return err
		}
		d, err := a.prepare(cmd.Context(), p, write)
		if err != nil {
			return err
		}
		return errors.Join(a.print(d, d.write), d.Err())
	}
	return cmd
}

func (d planningDocument) write(w io.Writer) error {
	table, v := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), d.Validation
	by := d.Plan.Planner
	if d.Plan.Origin == string(evidence.Simulated) {
		by += ", SIMULATED"
	}
	fmt.Fprintf(table, "%s: %s. %d cases (%s, by %s) cover %.0f%% of the targets.\n", inert(d.File), v.Status, len(d.Plan.Cases), d.Plan.Mode, inert(by), 100*v.Coverage)
	for _, c := range d.Plan.Cases {
		if d.Tasks == nil {
			fmt.Fprintf(table, "  %s\t%s\n", shorten(inert(c.ID), 80), shorten(inert(c.Title), 100))
		}
	}
	table.Flush()
	list := func(label, between string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(w, "%-10s %s\n", label, inert(strings.Join(items, between)))
		}
	}
	list("added", ", ", d.Added)
	list("uncovered", ", ", v.Uncovered)
	list("warning", "\nwarning    ", v.Warnings)
	list("failure", "\nfailure    ", v.Failures)
	if t := d.Tasks; t != nil {
		list("removed", ", ", t.Removed)
		list("left yours", ", ", t.Kept)
		fmt.Fprintf(w, "%d written, %d unchanged. Run them with `ablate workflow evaluate`, or: %s\n", len(t.Written), len(t.Unchanged), inert(commandLine("run", t.Experiment)))
	}
	return nil
}
