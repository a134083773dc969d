package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/formats"
	"github.com/ablate/ablate/internal/formats/importer"
	"github.com/ablate/ablate/internal/runner/plan"
)

// An importDocument is what import prints under --json.
type importDocument struct {
	runDocument
	Inputs []evidence.ImportInput   `json:"inputs"`
	Traces []evidence.TraceManifest `json:"traces,omitempty" doc:"One for each file of OTLP."`
}

func (a *app) importCommand() *cobra.Command {
	o := importer.Options{Runs: filepath.Join(plan.StateDir, "runs"), Version: version()}
	var columns []string
	cmd := &cobra.Command{
		Use:   "import [ARM=]PATH...",
		Short: "Make a run of other tools' results and transcripts, to compare and view",
		Long: "Import tells the format of each file or folder from its content. Paths that are given the same ARM make one arm,\n" +
			"and the first arm is the baseline. Ablate did not observe these trials, so the gate never passes them.",
		Example: "  ablate import without=jobs/2026-11-02 with=jobs/2026-11-03\n  ablate import trajectory.json",
		Args:    between(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.Columns, err = formats.ParseMappings(columns); err != nil {
				return err
			}
			o.Paths = args
			run, diagnostic, err := importer.Import(cmd.Context(), o)
			if err != nil {
				return err
			}
			if o.Out == "" { // transcripts are private, so they are kept out of version control
				_ = os.WriteFile(filepath.Join(plan.StateDir, ".gitignore"), []byte("*\n"), 0o644)
			}
			document := func(d runDocument, _ *evidence.Table) any {
				return importDocument{d, run.Import.Inputs, run.Import.Traces}
			}
			err = a.concludeAs(run, document, func(w io.Writer, _ *evidence.Table) {
				const most = 10
				for _, in := range run.Import.Inputs[:min(len(run.Import.Inputs), most)] {
					fmt.Fprintln(w, inline(fmt.Sprintf("Read: %d of the trials of %s from %s (%s)", in.Trials, in.Arm, in.Path, in.Format)))
				}
				if more := len(run.Import.Inputs) - most; more > 0 {
					fmt.Fprintf(w, "Read: %d more paths, which %s lists\n", more, evidence.ManifestFile)
				}
			})
			if err == nil && diagnostic {
				return exitStatus(exitDiagnostic)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Out, "out", "", "write the run to this `folder`, which must be new or empty (default under .ablate/runs/)")
	flags.StringVar(&o.Format, "format", "", "read only this `format`: "+strings.Join(importer.Formats(), ", "))
	flags.StringVar(&o.Task, "task", "", "make every trial one of the task with this `name` (default its own, or one made from its prompt)")
	flags.StringVar(&o.Baseline, "baseline", "", "the `arm` to compare the others with (default the first)")
	flags.StringVar(&o.Outcomes, "outcomes", "", "take the trials' outcomes from the table in this `file`")
	flags.BoolVar(&o.AsPublished, "as-published", false, "count each reward, even where the agent's log shows a fault or a skill that did not load")
	columnFlag(cmd, &columns)
	return cmd
}
