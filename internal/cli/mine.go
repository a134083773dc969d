package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mine"
)

func (a *app) mineCommand() *cobra.Command {
	var o mine.Options
	cmd := &cobra.Command{
		Use:   "mine",
		Short: "Make tasks of the commits that change both source and tests",
		Long: "Mine keeps a commit if its tests fail before it and pass after, and says why it passed over each other one.\n" +
			"It runs the tests in sandboxes, needs no key, and leaves alone the tasks that are there.",
		Args: between(0, 0),
	}
	running, flags := a.runnerOptions(cmd), cmd.Flags()
	flags.Lookup("jobs").Usage = "how many commits to try at once"
	flags.StringVar(&o.Repo, "repo", "", "the repository's `folder`; by default this one")
	flags.StringVar(&o.Out, "out", "", "the `folder` for the tasks; by default the experiment's")
	flags.StringVar(&o.Test, "test", "", "the `command` that runs the tests, from the repository's top")
	flags.StringVar(&o.Path, "path", "", "only commits that change source and tests in this `folder`")
	flags.StringVar(&o.Since, "since", "", "only commits from this `date` on, as 2025-01-31 or \"6 months ago\"")
	flags.IntVar(&o.Limit, "limit", mine.DefaultLimit, "how many tasks to seek")
	flags.DurationVar(&o.Timeout, "timeout", 0, "how long the tests may take (default 10m)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if o.Limit < 1 || o.Timeout < 0 {
			return usageError(cmd, errors.New("--limit and --timeout must be above 0"))
		}
		if o.Since, err = gitDate(o.Since); err != nil {
			return err
		}
		o.Runner = *running
		result, err := mine.Tasks(cmd.Context(), o)
		if result == nil || result.Commits == 0 {
			return err
		}
		for _, text := range result.Warnings {
			a.display.Note("warning: " + text)
		}
		return errors.Join(err, a.print(result, func(w io.Writer) error { return printMined(w, result) }))
	}
	return cmd
}

// gitDate checks a date, since git takes any text for one, and reads what it does not know as now.
func gitDate(text string) (string, error) {
	for _, layout := range []string{time.DateOnly, "2006-01", "2006", time.RFC3339, time.DateTime, "2006-01-02T15:04:05"} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil && t.Year() < 2100 {
			return fmt.Sprintf("@%d +0000", max(t.Unix(), 0)), nil
		}
	}
	if !regexp.MustCompile(`^(|yesterday|\d+[ .](hour|day|week|month|year)s?([ .]ago)?)$`).MatchString(text) {
		return "", hint.With(fmt.Errorf("--since takes a date, and %q is none", text), `write it as 2025-01-31 or "6 months ago"`)
	}
	return text, nil
}

func printMined(w io.Writer, r *mine.Result) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	counts, warned := map[string]int{}, 0
	if len(r.PassedOver) > 0 {
		fmt.Fprintln(table, "Passed over:")
	}
	for _, p := range r.PassedOver {
		why := mine.Reasons[p.Reason]
		if counts[p.Reason]++; p.Detail != "" {
			line, _, _ := strings.Cut(p.Detail, "\n")
			why += ": " + shorten(inert(line), 160)
		}
		fmt.Fprintf(table, "  %.8s\t%s\t%s\n", p.Commit, shorten(inert(p.Subject), 44), why)
	}
	if len(r.Tasks) > 0 {
		fmt.Fprintf(table, "Tasks in %s:\n", inert(r.Out))
	}
	table.Flush()
	for _, t := range r.Tasks {
		note := fmt.Sprintf("%d to mend, %d to keep passing", t.FailToPass, t.PassToPass)
		if t.Existed {
			note = "mined before"
		} else if t.FailToPass == 0 {
			note = "by exit status"
		}
		fmt.Fprintf(w, "  %-52s  %s\n", inert(t.ID), note)
		for _, warning := range t.Warnings {
			fmt.Fprintf(w, "      warning: %s\n", shorten(inert(warning.Detail), 200))
		}
		warned += min(len(t.Warnings), 1)
	}
	fmt.Fprintf(table, "%d of %d commits became tasks.\n", len(r.Tasks), r.Commits)
	for _, reason := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		fmt.Fprintf(table, "  %d\t%s\t%s\n", counts[reason], reason, mine.Reasons[reason])
	}
	if warned > 0 {
		fmt.Fprintln(table, "Where a task has a warning, edit its prompt.md or remove its folder; or run the others with --tag no_warning.")
	}
	return table.Flush()
}
