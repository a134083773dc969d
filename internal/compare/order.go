package compare

import (
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/stats"
)

// Counted returns, by arm and in order of task and repeat, the trials that a comparison counts: the graded and the missing.
func Counted(t *evidence.Table) (map[string][]*evidence.Row, error) {
	sides, err := sortTrials(t)
	rows := map[string][]*evidence.Row{}
	for id, s := range sides {
		rows[id] = s.counted
	}
	return rows, err
}

// Ahead returns, for each arm, those that it is shown to pass more often than. Any two might have been asked about, so
// the tests are corrected for all the pairs.
func Ahead(t *evidence.Table) (map[string][]string, error) {
	sides, err := sortTrials(t)
	if err != nil {
		return nil, err
	}
	var claims [][2]string
	var p []float64
	for i, a := range t.Arms {
		for _, b := range t.Arms[:i] {
			up, down := 1.0, 1.0
			if s := pair(sides[b.ID], sides[a.ID]).sample(experiment.MetricPassed, asGraded); len(s) > 0 && t.Anytime() {
				e := stats.Anytime(s, stats.Alpha)
				up, down = e.PUp, e.PDown
			} else if len(s) > 0 {
				up, down = stats.Direction(s)
			}
			claim := [2]string{a.ID, b.ID}
			if down < up {
				claim = [2]string{b.ID, a.ID}
			}
			claims, p = append(claims, claim), append(p, min(up, down))
		}
	}
	ahead := map[string][]string{}
	for i, corrected := range stats.Holm(p) {
		if stats.Shown(corrected) {
			ahead[claims[i][0]] = append(ahead[claims[i][0]], claims[i][1])
		}
	}
	return ahead, nil
}
