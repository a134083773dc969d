package authored

import (
	"github.com/ablate/ablate/internal/check/source"
	"github.com/ablate/ablate/internal/experiment"
)

// Metrics measures what stands on the authored lines. It leaves out a figure to which some file's share is not known.
func (c *Code) Metrics() map[string]float64 {
	var lines, sum, worst, keys, statements int
	knowsComplexity, knowsKeys := true, true
	for i := range c.Files {
		f := &c.Files[i]
		authored := func(at []int) (n int) {
			for _, line := range at {
				if f.Wrote(source.Span{First: line, Last: line}) {
					n++
				}
			}
			return n
		}
		for _, is := range f.Authored {
			if is {
				lines++
			}
		}
		file := source.Read(f.Path, f.Text)
		functions, ok := file.Functions()
		knowsComplexity = knowsComplexity && ok
		for _, function := range functions {
			n := authored(function)
			sum, worst = sum+n, max(worst, n)
		}
		at, ok := file.Keys()
		keys, knowsKeys = keys+authored(at), knowsKeys && ok
		for _, span := range file.Statements() {
			if f.Wrote(span) {
				statements++
			}
		}
	}
	metrics := map[string]float64{
		experiment.MetricAuthoredLines: float64(lines), experiment.MetricAuthoredFiles: float64(len(c.Files)),
		experiment.MetricLinesAdded: float64(c.Added), experiment.MetricLinesRemoved: float64(c.Removed), experiment.MetricFilesChanged: float64(c.Changed),
		experiment.MetricSQLStatements: float64(statements),
	}
	if knowsComplexity {
		metrics[experiment.MetricComplexity], metrics[experiment.MetricComplexityMax] = float64(sum), float64(worst)
	}
	if knowsKeys {
		metrics[experiment.MetricConfigKeys] = float64(keys)
	}
	return metrics
}
