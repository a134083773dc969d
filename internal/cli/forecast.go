package cli

import (
	"fmt"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
)

// forecastLines puts a forecast into words, each under a label.
func forecastLines(f *runner.Forecast) (lines [][2]string) {
	add := func(label, format string, args ...any) {
		lines = append(lines, [2]string{label, fmt.Sprintf(format, args...)})
	}
	most, reused := "", ""
	if f.StopEarly {
		most = "at most "
	}
	if f.Reused > 0 {
		reused = fmt.Sprintf(", and %d to reuse", f.Reused)
	}
	add("plan", "%s%s to run%s", most, hint.Plural(f.Trials, "trial"), reused)
	if f.Reach != nil {
		add("settles", "%s", reach(f.Reach))
	}
	switch {
	case f.Trials == 0:
	case f.Tokens == nil:
		add("expect", "tokens unknown: no earlier run here has counted them for this agent and model")
	case f.USD == nil:
		add("expect", "%s%s, going by %d earlier trials; dollars need a price for each model, under prices", most, tokens(*f.Tokens), f.Basis)
	default:
		add("expect", "%s%s and $%.2f, going by %d earlier trials", most, tokens(*f.Tokens), *f.USD, f.Basis)
	}
	return lines
}

func reach(r *compare.Reach) string {
	effect, margin := "no effect, however large", "no margin"
	if r.Effect != nil {
		effect = fmt.Sprintf("an effect of %.0f points or more", 100**r.Effect)
	}
	if r.Margin != nil {
		margin = fmt.Sprintf("a margin of %.0f points", 100**r.Margin)
	}
	parts := []string{effect, margin}
	if r.CostRatio != nil {
		parts = append(parts, fmt.Sprintf("x%.2f in %s", *r.CostRatio, r.CostMetric))
	}
	noise := "the usual noise"
	if r.NoisePairs > 0 {
		noise = fmt.Sprintf("the noise of %d earlier pairs", r.NoisePairs)
	}
	return fmt.Sprintf("%s (four times in five, at %s)", strings.Join(parts, "; "), noise)
}

// tellForecast shows a forecast before anything is spent.
func (a *app) tellForecast(f *runner.Forecast) {
	for _, line := range forecastLines(f) {
		a.display.Note(line[0] + ": " + line[1])
	}
}
