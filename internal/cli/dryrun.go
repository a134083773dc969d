package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
)

type previewDocument struct {
	Name      string           `json:"name"`
	Run       string           `json:"run"`
	Trials    int              `json:"trials"`
	ToRun     int              `json:"to_run"`
	ToGrade   int              `json:"to_grade"`
	Repeats   int              `json:"repeats"`
	Goal      experiment.Goal  `json:"goal"`
	Tasks     []string         `json:"tasks"`
	Arms      []previewArm     `json:"arms"`
	Forecast  *runner.Forecast `json:"forecast"`
	Changes   []string         `json:"changes,omitempty"`
	Warnings  []string         `json:"warnings,omitempty"`
	Obstacles []string         `json:"obstacles,omitempty"`
}

type previewArm struct {
	ID       string   `json:"id"`
	Hash     string   `json:"hash,omitempty"`
	Agent    string   `json:"agent"`
	Model    string   `json:"model,omitempty"`
	Baseline string   `json:"baseline,omitempty"`
	Missing  []string `json:"missing,omitempty"`
}

func (a *app) dryRun(ctx context.Context, e *experiment.Experiment, o runner.Options, warnings []string) error {
	p, err := runner.DryRun(ctx, e, o)
	if err != nil {
		return err
	}
	d := previewDocument{
		Name: p.Plan.Name, Run: p.Out, Trials: p.Trials, ToRun: p.ToRun, ToGrade: p.ToGrade, Repeats: p.Plan.Repeats,
		Goal: p.Plan.Goal, Forecast: p.Forecast, Changes: p.Changes, Warnings: append(p.Warnings, warnings...),
	}
	for _, task := range p.Plan.Tasks {
		d.Tasks = append(d.Tasks, task.ID)
	}
	for _, arm := range p.Plan.Arms {
		model := string(arm.Model)
		if arm.Script != nil {
			model = "scripted (simulated)"
		}
		d.Arms = append(d.Arms, previewArm{arm.ID, arm.Hash, arm.Agent.Name, model, arm.Baseline, arm.Missing})
	}
	for _, err := range p.Obstacles {
		d.Obstacles = append(d.Obstacles, err.Error())
		defer a.complain("ablate: a run would stop: ", err)
	}
	return a.print(d, d.write)
}

func (d previewDocument) write(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	line := func(label, format string, args ...any) {
		fmt.Fprintf(table, "  %s\t%s\n", label, inert(fmt.Sprintf(format, args...)))
	}
	fmt.Fprintf(table, "%s: %d trials, of which %d to run and %d to grade again\n", inert(d.Name), d.Trials, d.ToRun, d.ToGrade)
	line("tasks", "%d: %s", len(d.Tasks), strings.Join(d.Tasks, ", "))
	line("repeats", "%d", d.Repeats)
	for _, arm := range d.Arms {
		role := "a baseline"
		if arm.Missing != nil {
			role = "skipped (env_missing): needs " + strings.Join(arm.Missing, ", ")
		} else if arm.Baseline != "" {
			role = "against " + arm.Baseline
		}
		line("arm", "%s: %s, %s, %s", arm.ID, arm.Agent, cmp.Or(arm.Model, "no model"), role)
	}
	if d.Goal.Gain > 0 {
		line("goal", "%s, a gain of %g", d.Goal.Metric, d.Goal.Gain)
	} else {
		line("goal", "%s, no worse by a margin of %g", d.Goal.Metric, d.Goal.Margin)
	}
	for _, l := range forecastLines(d.Forecast) {
		line(l[0], "%s", l[1])
	}
	line("run", "%s", d.Run)
	for _, change := range d.Changes {
		line("change", "%s", change)
	}
	for _, warning := range d.Warnings {
		line("warning", "%s", warning)
	}
	fmt.Fprintln(table, "This was a dry run: nothing was run, and no run was written.")
	return table.Flush()
}
