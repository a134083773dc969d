package report

import (
	"math"
	"slices"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/report/prose"
)

const cacheHitRate = "cache_hit_rate"

// metricOrder is that of the CSV's columns.
var metricOrder = append([]string{
	experiment.MetricTurns, experiment.MetricToolCalls, experiment.MetricTokensIn, experiment.MetricTokensOut, experiment.MetricCacheCreation,
	experiment.MetricCacheRead, cacheHitRate, experiment.MetricWallSeconds, experiment.MetricFirstCorrectFile, experiment.MetricTokens, experiment.MetricCost,
	experiment.MetricAgentCost,
}, experiment.CodeMetrics...)

func mean(a compare.Arm, metric string) (float64, bool) {
	switch {
	case metric == experiment.MetricPassed:
		return float64(a.Passed) / float64(a.Trials), a.Trials > 0
	case metric == cacheHitRate && a.CacheHitRate != nil:
		return *a.CacheHitRate, true
	}
	v, ok := a.Means[metric]
	return v, ok
}

// metricSheet has each metric's mean in each arm, and each candidate's difference from its baseline.
func metricSheet(run Run) prose.Sheet {
	outcomes, others := measured(run.Table)
	shares := slices.Concat([]string{experiment.MetricPassed, experiment.MetricScore}, outcomes)
	others = slices.DeleteFunc(others, func(name string) bool { return slices.Contains(metricOrder, name) })
	header := []string{"Metric"}
	for _, arm := range run.Table.Arms {
		header = append(header, arm.ID)
	}
	for _, c := range run.Result.Comparisons {
		header = append(header, "Delta: "+c.Candidate)
	}
	var rows [][]string
	for _, metric := range slices.Concat(shares, metricOrder, others) {
		isShare := slices.Contains(shares, metric) || metric == cacheHitRate
		cells, known := []string{metric}, false
		for _, arm := range run.Table.Arms {
			a := run.Result.Arms[arm.ID]
			v, ok := mean(a, metric)
			switch known = known || ok && (v != 0 || !slices.Contains(experiment.CodeMetrics, metric)); {
			case a.Skipped > 0 && a.Trials == 0:
				cells = append(cells, "skipped")
			case !ok:
				cells = append(cells, "unknown")
			case isShare:
				cells = append(cells, percent(v))
			default:
				cells = append(cells, amount(metric, v)+partial(a, metric))
			}
		}
		for _, c := range run.Result.Comparisons {
			before, hasBefore := mean(run.Result.Arms[c.Baseline], metric)
			after, hasAfter := mean(run.Result.Arms[c.Candidate], metric)
			switch delta := after - before; {
			case !hasBefore || !hasAfter:
				cells = append(cells, "")
			case isShare:
				cells = append(cells, points(delta)+" points")
			case math.Abs(delta) < 1e-9:
				cells = append(cells, "0")
			case delta < 0:
				cells = append(cells, "-"+amount(metric, -delta))
			default:
				cells = append(cells, "+"+amount(metric, delta))
			}
		}
		if known {
			rows = append(rows, cells)
		}
	}
	return prose.Sheet{
		Title: "Metrics", Header: header, Rows: rows,
		Caption: "Means over the graded trials that have each. A delta here is a description; the verdicts above say which are more than chance.",
	}
}
