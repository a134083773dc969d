package cli

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report"
)

func (a *app) reportCommand() *cobra.Command {
	var format, out string
	var columns []string
	var byStack bool
	cmd := &cobra.Command{
		Use:   "report RUN|FILE.csv...",
		Short: "Write a run's report, or a row for each of its trials",
		Args:  between(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch chosen := cmd.Flags().Changed("format"); {
			case !slices.Contains(report.Formats(), format):
				return hint.With(fmt.Errorf("there is no format %q", format), "%s", hint.Choices(format, report.Formats()))
			case a.json && chosen && format != "json" && out == "":
				return hint.With(fmt.Errorf("--json and --format %s both want standard output", format), "drop one, or add --out")
			case !chosen && a.json:
				format = "json"
			case !chosen && filepath.Ext(out) == ".xml":
				format = "junit"
			case !chosen && slices.Contains(report.Formats(), strings.TrimPrefix(filepath.Ext(out), ".")):
				format = filepath.Ext(out)[1:]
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
			write := func(w io.Writer) error { return report.WriteAll(w, format, runs) }
			if byStack {
				write = func(w io.Writer) error { return report.WriteStacks(w, format, runs) }
			}
			if out == "" {
				a.printed = true
				return write(a.stdout)
			}
			if err := save(out, "report."+strings.Replace(format, "junit", "xml", 1), write); err != nil {
				return err
			}
			return a.print(map[string]string{"out": out}, func(io.Writer) error { return nil })
		},
	}
	cmd.Flags().StringVar(&format, "format", "md", "the `format`: "+strings.Join(report.Formats(), ", "))
	cmd.Flags().StringVar(&out, "out", "", "write to this `file` or folder, and not to standard output")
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
