package contract

import (
	"maps"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
)

// waste counts the tool calls that a role made again with nothing changed in between: retries where the last had
// failed, and repeats otherwise. The tokens of a turn that made only such calls are wasted.
func (t *trace) waste() map[string]float64 {
	if len(t.byType[evidence.EventTurn]) == 0 {
		return nil
	}
	type act struct{ role, tool, input string }
	failed := map[string]bool{}
	for _, e := range t.byType[evidence.EventToolResult] {
		failed[e.Call] = e.Failed
	}
	metrics := map[string]float64{experiment.MetricRepeatedCalls: 0, experiment.MetricRetries: 0}
	made, useful, again := map[act]string{}, map[int]bool{}, map[int]bool{}
	for _, e := range t.Events {
		switch {
		case e.Type == evidence.EventWrite && !strings.HasPrefix(e.Path, "/") && !strings.HasPrefix(e.Path, "~") && !strings.HasPrefix(e.Path, ".git/"):
			maps.DeleteFunc(made, func(_ act, call string) bool { return call != e.Call })
		case e.Type == evidence.EventToolCall:
			a := act{e.Role, e.Tool, string(e.Input)}
			switch last, ok := made[a]; {
			case !ok || e.Input == nil || string(e.Input) == "{}": // to wait again is no waste
				useful[e.Exchange] = true
			case failed[last]:
				metrics[experiment.MetricRetries]++
			default:
				metrics[experiment.MetricRepeatedCalls]++
			}
			made[a], again[e.Exchange] = e.Call, true
		}
	}
	if _, known := t.Seal.Metrics[experiment.MetricTokens]; known {
		metrics[experiment.MetricWastedTokens] = 0
		for _, e := range t.byType[evidence.EventTurn] {
			if again[e.Exchange] && !useful[e.Exchange] && e.Usage != nil {
				metrics[experiment.MetricWastedTokens] += float64(e.Usage.Total())
			}
		}
	}
	return metrics
}
