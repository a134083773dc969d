// Package compare turns a table of trials into verdicts. Package stats does the arithmetic; this one decides which
// trials count, and withholds any claim that the evidence cannot bear.
package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
)

// Options chooses what to compare. The zero value asks the question that the run was made for.
type Options struct {
	Baseline, Candidate string   // an arm's name, or its ID in one cell of the matrix
	Margin              *float64 // in place of the goal's
}

// Compare describes every arm of the table, and judges each candidate against its baseline.
func Compare(t *evidence.Table, o Options) (*Result, error) {
	goal, err := settle(t.Goal, o.Margin)
	if err != nil {
		return nil, err
	}
	arms, err := sortTrials(t)
	if err != nil {
		return nil, err
	}
	families, wanted, err := choose(t, o)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Name: t.Name, Origin: t.Origin, State: t.State,
		Arms: map[string]Arm{}, Comparisons: []Comparison{}, Warnings: tableWarnings(t, goal, len(families) > 0),
	}
	for id, arm := range arms {
		r.Arms[id] = arm.describe()
	}
	for _, f := range families {
		if !slices.ContainsFunc(f.candidates, wanted) {
			continue
		}
		pairings := make([]*pairing, len(f.candidates))
		for i, id := range f.candidates {
			pairings[i] = pair(arms[f.baseline], arms[id])
		}
		for _, c := range newJudge(t, goal, pairings).comparisons() {
			if wanted(c.Candidate) {
				c.Changes, c.Warnings = changes(t, c.Baseline, c.Candidate), append(c.Warnings, r.Warnings...)
				if c.Verdict == NoWorse && unmet(c.Changes) && sameSubject(t, c.Baseline, c.Candidate) {
					c.withhold(ReasonNotReached)
					c.Warnings = append(c.Warnings, "No trial read any of the changed text, so these tasks do not test it. Add tasks that lead the agent to it.")
				}
				c.Conduct = conduct(t, c.Baseline, c.Candidate)
				r.Comparisons = append(r.Comparisons, c)
			}
		}
	}
	return r, nil
}

// settle fills in a goal's defaults. In the goal that it returns, a margin of zero allows no NoWorse.
func settle(goal experiment.Goal, margin *float64) (experiment.Goal, error) {
	goal.Metric = cmp.Or(goal.Metric, experiment.MetricPassed)
	switch {
	case margin != nil:
		goal.Margin, goal.Gain = *margin, 0
	case goal.Gain > 0:
		goal.Margin = 0
	case goal.Margin == 0:
		goal.Margin = experiment.DefaultMargin
	}
	for _, share := range []float64{goal.Margin, goal.Gain} {
		if !(share >= 0 && share < 1) {
			return goal, hint.With(fmt.Errorf("a margin or gain must be at least 0 and less than 1, not %v", share),
				"give it as a share: 0.1 is ten points, or for a cost ten percent")
		}
	}
	return goal, nil
}

// sameSubject reports whether two arms have one agent and one model.
func sameSubject(t *evidence.Table, a, b string) bool {
	x, _ := named(t, a) // they are the table's own
	y, _ := named(t, b)
	return x[0].Agent == y[0].Agent && x[0].Model == y[0].Model
}
