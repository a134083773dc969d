package cli

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report"
)

func (a *app) reportCommand() *cobra.Command {
	var columns []string
	var byStack bool
	cmd := &cobra.Command{
		Use:   "report RUN|FILE.csv...",
		Short: "Write a run's report, or a row for each of its trials",
		Args:  cobra.MatchAll(between(1, math.MaxInt), notMisspelt),
	}
	o := a.outputFlags(cmd, report.Formats()...)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := o.settle(); err != nil {
			return err
		}
		tables, err := readTables(args, columns, contract.Judge)
		if err != nil {
			return err
		}
		var runs []report.Run
		for i, t := range tables {
			if slices.ContainsFunc(tables[:i], func(u *evidence.Table) bool { return u.Name == t.Name && reflect.DeepEqual(u.Rows, t.Rows) }) {
				return hint.With(fmt.Errorf("the run %s is there twice, and its trials would count double", t.Name), "name it once, and none of its copies")
			}
			result, err := compare.Compare(t, compare.Options{})
			if err != nil {
				return err
			}
			runs = append(runs, report.Run{Table: t, Result: result})
		}
		if byStack {
			return o.write(func(w io.Writer) error { return report.WriteStacks(w, o.format, runs) })
		}
		return o.write(func(w io.Writer) error { return report.WriteAll(w, o.format, runs) })
	}
	cmd.Flags().BoolVar(&byStack, "by-stack", false, "write only the table by stack and context, over all the runs")
	columnFlag(cmd, &columns)
	cmd.AddCommand(a.studyCommands()...)
	return cmd
}

// keepReport writes one into a run's folder.
func keepReport(file, format string, t *evidence.Table, result *compare.Result) error {
	var text bytes.Buffer
	if err := report.Write(&text, format, t, result); err != nil {
		return err
	}
	return evidence.WriteFile(file, text.Bytes())
}
