package cli

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/migrate"
)

type migrationDocument struct {
	OK        bool               `json:"ok" doc:"Whether all are current."`
	Artifacts []migrate.Artifact `json:"artifacts"`
}

func (a *app) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate PATH...",
		Short: "Say whether this ablate can read a stored file or folder",
		Long:  "Migrate exits with 1 unless all are current. It changes nothing, as there is no older format, and checks no digest or signature.",
		Args:  between(1, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error {
			var kinds []migrate.Kind
			for _, f := range schemas {
				if f.written() || f.stamped() {
					kinds = append(kinds, migrate.Kind{Name: f.Name, Written: f.written(), Value: f.value})
				}
			}
			var d migrationDocument
			for _, path := range args {
				d.Artifacts = append(d.Artifacts, migrate.Inspect(path, kinds))
			}
			d.OK = !slices.ContainsFunc(d.Artifacts, func(x migrate.Artifact) bool { return x.Status != migrate.Current })
			if err := a.print(d, d.write); err != nil || d.OK {
				return err
			}
			return exitStatus(exitError)
		},
	}
}

func (d migrationDocument) write(w io.Writer) error {
	var text strings.Builder
	for _, x := range d.Artifacts {
		facts := []string{x.Kind}
		if x.Format > 0 {
			facts = append(facts, fmt.Sprint("format ", x.Format))
		}
		if x.Status != migrate.Current {
			facts = append(facts, x.Reason)
		}
		fmt.Fprintf(&text, "%-13s %s: %s\n", x.Status, inline(x.Path), strings.TrimPrefix(strings.Join(facts, ", "), ", "))
		if x.Detail != "" {
			fmt.Fprintf(&text, "  %s\n", indent(x.Detail))
		}
		for _, mend := range x.Hints {
			fmt.Fprintf(&text, "  hint: %s\n", indent(mend))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
