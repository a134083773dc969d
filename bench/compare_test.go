package bench

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/formats"
	"github.com/ablate/ablate/internal/report"
)

// BenchmarkCompareCSV reads, compares and summarises 100,000 trials, in the shapes that strain each method. The
// target for each is two seconds.
func BenchmarkCompareCSV(b *testing.B) {
	pairs := sized(50_000)
	passes := func(r *rand.Rand) float64 { return float64(r.IntN(2)) }
	for _, shape := range []struct {
		name, column string
		tasks, cells int
		lost         float64
		outcome      func(*rand.Rand) float64
	}{
		{"passes", "passed", 10_000, 1, 0, passes},
		{"one repeat", "passed", pairs, 1, 0, passes},
		{"one task", "passed", 1, 1, 0, passes},
		{"25 cells", "passed", 500, 25, 0, passes},
		{"nearly all tied", "passed", 10_000, 1, 0, func(r *rand.Rand) float64 { return float64(min(1, r.IntN(1000))) }},
		{"scores", "score", 10_000, 1, 0, (*rand.Rand).Float64},
		{"scores with gaps", "score", pairs, 1, 0.01, (*rand.Rand).Float64},
	} {
		b.Run(shape.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			file := bytes.NewBufferString("task,arm,model,trial," + shape.column + ",tokens,cost_usd,wall_seconds\n")
			for i := range 2 * pairs {
				outcome := fmt.Sprintf("%.4g", shape.outcome(random))
				if random.Float64() < shape.lost {
					outcome = ""
				}
				pair, tokens := i/2/shape.cells, 1000+random.IntN(500_000)
				fmt.Fprintf(file, "task-%d,arm-%d,model-%d,%d,%s,%d,%.4f,%.1f\n",
					pair%shape.tasks, i%2, i/2%shape.cells, pair/shape.tasks+1, outcome, tokens, float64(tokens)/1e6, 1+600*random.Float64())
			}
			path := filepath.Join(b.TempDir(), "trials.csv")
			if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				table, err := formats.ReadCSV(path)
				if err != nil {
					b.Fatal(err)
				}
				result, err := compare.Compare(table, compare.Options{})
				if err != nil {
					b.Fatal(err)
				}
				if err := report.Summary(io.Discard, table, result); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
