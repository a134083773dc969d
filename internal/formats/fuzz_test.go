package formats

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ablate/ablate/internal/evidence"
)

func FuzzReadCSV(f *testing.F) {
	f.Add("title\ntask;arm;trial;status;passed;score;tokens;model;x\nt;a;0;;ja;0,5;1.234;m;1\n", "")
	f.Add("spec,arm,p,n,a_passed,a_total,\n\"t\",a,1,2,0,1,\n", "task=spec score=p/n passed=p:1")
	f.Add(`{"rows": [{"task": "t", "arm": "a", "passed": true, "u": {"n": NaN}, "findings": ["x"]}]}`, "")
	path := filepath.Join(f.TempDir(), "trials.csv")
	f.Fuzz(func(t *testing.T, text, columns string) {
		mappings, err := ParseMappings(strings.Fields(columns))
		if err != nil {
			return
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		IsTable([]byte(text))
		table, err := ReadCSV(path, mappings...)
		if err != nil {
			return
		}
		seen := map[evidence.Slot]bool{}
		for _, row := range table.Rows {
			sound := row.Task != "" && row.Repeat > 0 && row.Status != "" && !seen[row.Slot()] && (row.Score == nil || *row.Score >= 0 && *row.Score <= 1)
			for _, v := range row.Metrics {
				sound = sound && !math.IsNaN(v) && !math.IsInf(v, 0)
			}
			if seen[row.Slot()] = true; !sound || !slices.ContainsFunc(table.Arms, func(a evidence.TableArm) bool { return a.ID == row.Arm }) {
				t.Errorf("%+v", row)
			}
		}
	})
}
