package runner

import (
	"errors"
	"slices"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// A lookout ends each arm of a run with the round that settles all its comparisons. It looks only at whole rounds,
// and works all out afresh at each start, so neither the order in which trials finish nor a resume can sway it.
type lookout struct {
	plan *evidence.Plan
	// table returns the run's first rounds.
	table func(plan *evidence.Plan, rounds int, stoppedAfter map[string]int) (*evidence.Table, error)

	reached      map[string]int // by arm, the last round of which the run has made a trial
	looked       int            // rounds
	stoppedAfter map[string]int
}

// roundsOf returns a run's table for a lookout.
func roundsOf(run *evidence.Run) func(*evidence.Plan, int, map[string]int) (*evidence.Table, error) {
	return func(plan *evidence.Plan, rounds int, stoppedAfter map[string]int) (*evidence.Table, error) {
		return run.Rounds(plan, rounds, stoppedAfter, contract.Judge)
	}
}

func newLookout(plan *evidence.Plan) (*lookout, error) {
	if plan.StopEarly && len(comparisons(plan)) == 0 {
		return nil, hint.With(errors.New("a run with no baseline and candidate to compare cannot stop early"), "leave out --stop-early, or give it two arms that can run")
	}
	return &lookout{plan: plan, reached: map[string]int{}, stoppedAfter: map[string]int{}}, nil
}

// comparisons lists each baseline and candidate that both have trials.
func comparisons(plan *evidence.Plan) (pairs [][2]string) {
	for _, arm := range plan.Arms {
		if baseline := plan.Arm(arm.Baseline); baseline != nil && !baseline.Skipped() && !arm.Skipped() {
			pairs = append(pairs, [2]string{baseline.ID, arm.ID})
		}
	}
	return pairs
}

// prune looks at each round before that of the first job, and returns the jobs that are still wanted.
func (l *lookout) prune(todo []job) ([]job, error) {
	for l.plan.StopEarly && len(todo) > 0 && l.looked+1 < todo[0].Slot.Repeat {
		l.looked++
		if err := l.look(); err != nil {
			return nil, err
		}
		todo = slices.DeleteFunc(todo, func(j job) bool { return !j.free() && l.stoppedAfter[j.Slot.Arm] > 0 })
	}
	return todo, nil
}

// look stops the arms that the rounds so far have settled. Trials that a run has paid for are never set aside, so an
// arm that has later ones goes on.
func (l *lookout) look() error {
	var result *compare.Result
	wanted := map[string]bool{}
	for _, arms := range comparisons(l.plan) {
		settled := l.stoppedAfter[arms[0]]+l.stoppedAfter[arms[1]] > 0
		if !settled && l.reached[arms[1]] <= l.looked {
			if result == nil {
				t, err := l.table(l.plan, l.looked, l.stoppedAfter)
				if err == nil {
					result, err = compare.Compare(t, compare.Options{})
				}
				if err != nil {
					return err
				}
			}
			settled = slices.ContainsFunc(result.Comparisons, func(c compare.Comparison) bool { return c.Candidate == arms[1] && c.Settled() })
		}
		for _, arm := range arms {
			wanted[arm] = wanted[arm] || !settled || l.reached[arm] > l.looked
		}
	}
	for arm, goesOn := range wanted {
		if !goesOn && l.stoppedAfter[arm] == 0 {
			l.stoppedAfter[arm] = l.looked
		}
	}
	return nil
}

// batch counts the first jobs, which may all run before the next look.
func (l *lookout) batch(todo []job) int {
	if n := slices.IndexFunc(todo, func(j job) bool { return j.Slot.Repeat > todo[0].Slot.Repeat }); n >= 0 && l.plan.StopEarly {
		return n
	}
	return len(todo)
}
