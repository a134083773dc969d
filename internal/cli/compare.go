package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/formats"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report"
	"github.com/ablate/ablate/internal/tree"
)

const comparisonFile = "comparison-result.json"

// A comparisonDocument is what compare prints under --json.
type comparisonDocument struct {
	Format int `json:"format"`
	*compare.Result
	Policy *gate.Edition `json:"policy,omitempty" doc:"The one whose margin and marks it has."`
}

func (a *app) compareCommand() *cobra.Command {
	var o compare.Options
	var margin float64
	var policyFile, out string
	var columns []string
	cmd := &cobra.Command{
		Use:   "compare RUN|FILE.csv [RUN]",
		Short: "Compare the arms of a run, of two runs, or of a table of outcomes",
		Long: "Compare gives a verdict on each candidate. Of two runs, the first has the baseline and the second the candidate.\n" +
			"A table needs the columns task, arm, and passed or score.",
		Args: between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			policy, err := gate.LoadPolicy(policyFile)
			if err != nil {
				return err
			}
			document := comparisonDocument{Format: evidence.Format}
			if o.Margin = policy.Margin; policyFile != "" {
				document.Policy = new(policy.Edition())
			}
			if cmd.Flags().Changed("margin") {
				if o.Margin = &margin; policyFile != "" {
					return usageError(cmd, errors.New("a result under a policy has that policy's margin; give --margin or --policy"))
				}
			}
			tables, err := readTables(args, columns, policy.Conformance.Judge)
			if err != nil {
				return err
			}
			t := tables[0]
			if len(tables) == 2 {
				if t, o, err = compare.Join(t, tables[1], o); err != nil {
					return err
				}
			}
			result, err := compare.Compare(t, o)
			if err != nil {
				return err
			}
			if document.Result = result; out != "" {
				if err := save(out, comparisonFile, func(w io.Writer) error { return writeJSON(w, document) }); err != nil {
					return err
				}
			}
			return a.print(document, func(w io.Writer) error { return report.Summary(w, t, result) })
		},
	}
	cmd.Flags().StringVar(&o.Baseline, "baseline", "", "the `arm` to compare with (default the experiment's, or the first)")
	cmd.Flags().StringVar(&o.Candidate, "candidate", "", "the only `arm` to judge")
	cmd.Flags().Float64Var(&margin, "margin", 0, "the largest decline that counts as no worse (default the goal's, else 0.1)")
	cmd.Flags().StringVar(&policyFile, "policy", "", "take the margin and the marks of conformance from the gate's policy in this `file`")
	cmd.Flags().StringVar(&out, "out", "", "also write the result as JSON to this `file`, or to "+comparisonFile+" in this folder")
	columnFlag(cmd, &columns)
	return cmd
}

func columnFlag(cmd *cobra.Command, columns *[]string) {
	cmd.Flags().StringArrayVar(columns, "column", nil, "read a CSV's column under another name, as `NAME=COLUMN`, NAME=A/B, NAME=A+B or NAME=COLUMN:VALUE,...")
}

// readTables reads runs and tables of outcomes, the latter through the mappings of --column.
func readTables(names, columns []string, judge evidence.Judge) (tables []*evidence.Table, _ error) {
	mappings, err := formats.ParseMappings(columns)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		t, err := readTable(name, mappings, judge)
		if err != nil {
			return nil, err
		}
		t.Path, tables = name, append(tables, t)
	}
	if len(mappings) > 0 && !slices.ContainsFunc(tables, func(t *evidence.Table) bool { return t.Tasks == nil }) {
		return nil, hint.With(fmt.Errorf("--column is for a CSV file, and %s is a run", names[0]), "leave it out")
	}
	return tables, nil
}

func readTable(name string, mappings []formats.Mapping, judge evidence.Judge) (*evidence.Table, error) {
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() && filepath.Base(name) != evidence.ManifestFile {
		return formats.ReadCSV(name, mappings...)
	}
	if errors.Is(err, os.ErrNotExist) {
		return nil, hint.With(fmt.Errorf("there is no %s", name), "name a run's folder or a CSV file; by default runs are in .ablate/runs/ beside the experiment")
	}
	run, err := evidence.Open(name)
	if err != nil {
		return nil, err
	}
	return run.Table(judge)
}

// outFile returns the file that --out asks for. That names a folder if it is one, or ends in a slash or has no extension;
// the file is then called base.
func outFile(out, base string) string {
	info, err := os.Stat(out)
	if err == nil && info.IsDir() || err != nil && (strings.HasSuffix(out, "/") || filepath.Ext(out) == "") {
		return filepath.Join(out, base)
	}
	return out
}

// save writes that file.
func save(out, base string, write func(io.Writer) error) error {
	if out = outFile(out, base); evidence.Holds(out) {
		return hint.With(fmt.Errorf("%s is part of a run's evidence", out), "give --out another name")
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return tree.WriteFile(out, content.Bytes())
}
