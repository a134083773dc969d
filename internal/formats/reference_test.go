//go:build reference

package formats_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ablate/ablate/internal/compare"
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
