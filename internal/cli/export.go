package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/bundle"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/formats/exporter"
	"github.com/ablate/ablate/internal/hint"
)

// exports are the formats that a run can be written in. Each writes it and prints what it did.
var exports = map[string]func(a *app, ctx context.Context, run string, o bundle.Options) error{
	"bundle":   (*app).exportBundle,
	"atif":     exportAs(exporter.ATIF),
	"harbor":   (*app).exportHarbor,
	"swebench": exportAs(exporter.SWEBench),
}

func (a *app) exportCommand() *cobra.Command {
	var format string
	var keep []string
	names := slices.Sorted(maps.Keys(exports))
	cmd := &cobra.Command{
		Use:   "export RUN|EXPERIMENT --format FORMAT --out DIR",
		Short: "Write a run in a form for others: a redacted bundle, ATIF trajectories or SWE-bench predictions; or tasks for Harbor",
		Long: "A bundle is a copy of a run that others can view, recompute and run again. Credentials, e-mail addresses and\n" +
			"this machine's paths are masked in it, and it says where. It holds the hidden checks and the solutions.\n" +
			"atif writes a masked trajectory for each trial, and swebench a file of patches for each arm and repeat.\n" +
			"harbor takes an experiment, and writes each of its tasks as a Harbor task.",
		Example: "  ablate export .ablate/runs/guide-check-1a2b3c4d --format bundle --out guide-check",
		Args:    between(1, 1),
	}
	o, flags := a.runnerOptions(cmd), cmd.Flags()
	flags.StringVar(&format, "format", "", "the `format`: "+strings.Join(names, ", "))
	flags.StringVar(&o.Out, "out", "", "write to this `folder`, which must be new or empty")
	flags.StringArrayVar(&keep, "keep", nil, "in a bundle, leave this `value` unmasked; it may hold *")
	flags.BoolVar(&o.NoVerify, "no-verify", false, "for a bundle, do not grade again the trials whose checks read something masked")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case format == "" || o.Out == "":
			return usageError(cmd, errors.New("give both --format and --out, as in --format bundle --out published"))
		case exports[format] == nil:
			return hint.With(fmt.Errorf("there is no format %q", format), "%s", hint.Choices(format, names))
		}
		return exports[format](a, cmd.Context(), args[0], bundle.Options{Options: *o, Keep: keep})
	}
	return cmd
}

// exportAs returns the export of another tool's format.
func exportAs(format exporter.Format) func(*app, context.Context, string, bundle.Options) error {
	return func(a *app, ctx context.Context, dir string, o bundle.Options) error {
		if o.Keep != nil || o.NoVerify {
			return errForBundles
		}
		run, err := evidence.Open(dir)
		if err != nil {
			return err
		}
		table, err := run.Table(contract.Judge)
		if err != nil {
			return err
		}
		record, err := exporter.Export(ctx, run, table, format, o.Out)
		if err != nil {
			return err
		}
		for _, warning := range record.Warnings {
			o.Progress.Note("warning: " + warning)
		}
		return a.print(record, func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "Exported %d of the %d trials to %s: %s\n", record.Trials, len(table.Rows), o.Out, inline(hint.Some(record.Files, 3)))
			return err
		})
	}
}

func (a *app) exportBundle(ctx context.Context, run string, o bundle.Options) error {
	record, err := bundle.Export(ctx, run, o)
	if err != nil {
		return err
	}
	o.Progress.Note("warning: the bundle publishes the tasks' hidden checks and solutions, their workspaces with any git history, and all that the agents read")
	o.Progress.Note("warning: masking goes by patterns, and knows no names or secrets of other forms, so look through the bundle before you publish it")
	return a.print(record, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s\nBundle: %s, with the counts by file in %s\n", inert(record.Summary()), o.Out, bundle.RecordFile)
		return err
	})
}
