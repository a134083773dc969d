package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/report"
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
