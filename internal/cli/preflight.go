package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/runner"
)

type preflightDocument struct {
	OK   bool                            `json:"ok" doc:"Whether a live run would start."`
	Arms map[string]*runner.ArmPreflight `json:"arms"`
}

func (a *app) preflightCommand() *cobra.Command {
	var choice experiment.Choice
	cmd := &cobra.Command{
		Use:   "preflight [EXPERIMENT]",
		Short: "Show what reaches the model in each arm, with no key and at no cost",
		Long: "Preflight starts each arm's real agent and MCP servers against the scripted model, and reads the first request.\n" +
			"It exits with 1 if a change does not arrive whole, or arrives in an arm that should lack it. A live run does this first.",
		Args: between(0, 1),
	}
	o := a.runnerOptions(cmd)
	choiceFlags(cmd, &choice)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e, err := a.load(cmd.Context(), first(args), choice)
		if err != nil {
			return err
		}
		defer e.Close()
		arms, err := runner.Preflight(cmd.Context(), e, *o)
		if err != nil {
			return err
		}
		failure := runner.Failure(arms)
		document := preflightDocument{failure == nil, map[string]*runner.ArmPreflight{}}
		for _, arm := range arms {
			document.Arms[arm.ID] = arm
		}
		if err := a.print(document, func(w io.Writer) error { return writePreflight(w, arms, failure == nil) }); err != nil {
			return err
		}
		return failure
	}
	return cmd
}

func writePreflight(w io.Writer, arms []*runner.ArmPreflight, ok bool) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	row := func(cells ...string) {
		for _, cell := range cells {
			fmt.Fprint(table, "\t", inline(cell))
		}
		fmt.Fprintln(table)
	}
	for _, arm := range arms {
		fmt.Fprintf(table, "%s: %s\n", arm.ID, inert(strings.TrimSuffix(arm.Agent+", "+arm.Model, ", ")))
		switch {
		case arm.Skipped != nil:
			row("skipped", "env_missing", "", "needs "+strings.Join(arm.Skipped, ", "))
		case arm.Bytes > 0:
			row("first request", fmt.Sprint(len(arm.Tools), " tools"), size(arm.Bytes), fmt.Sprint("about ", arm.Tokens, " tokens"))
		default:
			row("first request", "none", "", "")
		}
		for _, s := range arm.Servers {
			row("server "+s.Name, "started", "", fmt.Sprintf("%s, over %s, with %d tools", s.Version, s.Transport, s.Tools))
		}
		for _, p := range arm.Pieces {
			if p.Arm != arm.ID {
				p.Detail = "leaked from arm " + p.Arm
			}
			row(p.Name, string(p.Delivery), size(p.Bytes), p.Detail)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // to memory
	if ok {
		text.WriteString("Nothing is missing, and nothing leaks. The model was scripted, and nothing was spent.\n")
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func size(bytes int) string {
	switch {
	case bytes == 0:
		return ""
	case bytes < 1000:
		return fmt.Sprint(bytes, " B")
	}
	return fmt.Sprintf("%.1f kB", float64(bytes)/1000)
}
