package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/formats"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/study"
)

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

// readSources is readTables for a study.
func readSources(names, columns []string, trust attest.Trust, judge evidence.Judge) (sources []*study.Source, _ error) {
	for _, name := range names {
		if info, err := os.Stat(name); err == nil && (info.IsDir() || filepath.Base(name) == evidence.ManifestFile) {
			s, err := study.Open(name, trust, judge)
			if err != nil {
				return nil, err
			}
			sources = append(sources, s)
			continue
		}
		tables, err := readTables([]string{name}, columns, judge)
		if err != nil {
			return nil, err
		}
		sources = append(sources, &study.Source{Label: filepath.Base(name), Table: tables[0]})
	}
	if len(columns) > 0 && !slices.ContainsFunc(sources, (*study.Source).IsTable) {
		return nil, hint.With(fmt.Errorf("--column is for a CSV file, and %s is a run", names[0]), "leave it out")
	}
	return sources, nil
}
