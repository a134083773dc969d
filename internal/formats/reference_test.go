//go:build reference

package formats_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/formats"
)

// The outcomes are Sierra's, of gpt-4o on tau-bench's airline tasks, and are not part of this repository.
func TestTauBenchOutcomesGiveTheirPublishedPassHatK(t *testing.T) {
	dir := os.Getenv("ABLATE_REFERENCE_DATA")
	if dir == "" {
		t.Fatal("set ABLATE_REFERENCE_DATA to the folder that holds tau-bench-airline.csv")
	}
	table, err := formats.ReadCSV(filepath.Join(dir, "tau-bench-airline.csv"))
	if err != nil {
		t.Fatal(err)
	}
	r, err := compare.Compare(table, compare.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprintf("%.3f", r.Arms["gpt-4o"].PassHatK), "[0.420 0.273 0.220 0.200]"; got != want {
		t.Errorf("pass^k = %s, want %s", got, want)
	}
}

// The runs are Les-Tilleuls.coop's, of agentic-api-bench, and are not part of this repository.
func TestAPIBenchRunsGiveTheirPublishedEffectOfContext(t *testing.T) {
	mappings, err := formats.ParseMappings([]string{
		"task=spec", "arm=context", "score=assertions_passed/assertions_total", "designed_use=framework_use:as-designed,partial",
	})
	if err != nil {
		t.Fatal(err)
	}
	table, err := formats.ReadCSV(filepath.Join(os.Getenv("ABLATE_REFERENCE_DATA"), "api-bench-results.csv"), mappings...)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, g := range compare.Groups([]*evidence.Table{table}, []string{table.Name}) {
		if g.Task == "v3" && g.Stack == "apiplatform" {
			got[g.Context] = fmt.Sprintf("%.0f/%d $%.2f %.0f", g.Means["designed_use"]*float64(g.Trials), g.Trials, g.Means["cost_usd"], 281*g.Means["score"])
		}
	}
	if got["none"] != "1/6 $0.49 279" || got["apiplatform-targeted"] != "6/6 $1.27 278" {
		t.Error(got)
	}
}
