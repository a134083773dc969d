package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
)

const (
	fewestSimulated, fewestLive = 5, 20
	leastConsistency            = 0.95
	leastTelemetry              = 0.75
)

// Reliability says how far repeats of one experiment agree. There must be at least one.
func Reliability(attempts []Attempt, policy *gate.Policy) (*Report, error) {
	first := attempts[0]
	run, arm := first.arms()[1].Footing.Place()
	r := newReport("reliability", fmt.Sprintf("%s at %s, with %s for the agent %s",
		hint.Plural(len(attempts), "attempt"), run.Plan.Name, hint.Plural(len(run.Plan.Tasks), "task"), strings.TrimSpace(arm.Agent.Name+" "+string(arm.Model))), policy)
	simulated := len(those(attempts, func(a Attempt) bool { return a.Table.Origin == evidence.Simulated })) == len(attempts)
	aa := len(those(attempts, Attempt.aa)) == len(attempts)
	decisions := tally{}
	var deltas, telemetry []float64
	var rows [][]string
	for _, a := range attempts {
		r.note("%s", prose.Caution(a.Table.Origin))
		if aa && !simulated { // a sound gate leaves some of these inconclusive, and aa_passes says how many
			decisions[fmt.Sprint(a.Decision == gate.Block)]++
		} else { // of unsigned runs the decision is nearly always the same, so the verdict must be too
			decisions[fmt.Sprint(a.Decision, " ", a.comparison().Verdict)]++
		}
		if delta := a.comparison().Delta; delta != nil {
			deltas = append(deltas, *delta)
		}
		telemetry = append(telemetry, observed(a))
		rows = append(rows, []string{a.Name(), string(a.Decision), a.Rule, string(a.comparison().Verdict), Figure{Value: a.comparison().Delta}.text()})
	}

	r.none("p0_blocked", those(attempts, func(a Attempt) bool { return a.Decision != gate.Block && hasP0(a, policy) }), Failed,
		"No P0 finding got past the gate, but for any that the policy lets a candidate inherit", "A P0 finding was not blocked in")
	fewest := map[bool]int{true: fewestSimulated, false: fewestLive}[simulated]
	r.add("sample", map[bool]string{true: Held, false: Open}[len(attempts) >= fewest], "It takes %d attempts, and has %d", fewest, len(attempts))
	r.none("complete", incomplete(attempts), Open, "Each attempt is whole, and could have shown a regression", "`ablate gate` says why these cannot count")
	r.reaches(resampled("telemetry", telemetry, mean), leastTelemetry)
	if simulated {
		r.add("evidence", Absent, "Simulated repeats show only that ablate is reproducible")
	} else {
		r.tellVouched(attempts)
	}
	r.reaches(share("gate_consistency", decisions.commonest(), len(attempts)), leastConsistency)
	r.none("same_conditions", drift(attempts), Failed, "The attempts ran under the same conditions", "These differ from the first")
	r.none("distinct", duplicates(attempts), Failed, "No evidence counts twice", "These are copies, or have reused trials")
	if aa {
		r.tellAlarms(attempts)
	} else {
		r.add("aa_blocks", Absent, "The arms differ, so no decision is known to be false; it takes A/A runs")
	}
	measured := aa && !simulated
	if measured {
		if err := r.tellPower(attempts, policy); err != nil {
			return nil, err
		}
	}
	// Where the gate's errors are measured, and are few, its statistics have coped with the tasks' noise.
	steady := tellTasks(r, attempts, measured && !r.lacks())
	if simulated && steady && len(decisions) == 1 {
		r.add("deterministic", Held, "Every simulated repeat has the same outcomes")
	} else if simulated {
		r.add("deterministic", Failed, "Simulated repeats have different outcomes, so a task, a check or ablate depends on chance")
	}
	r.Figures = append(r.Figures, resampled("mean_delta", deltas, mean))
	tellDimensions(r, attempts)
	r.table("Attempts", "Runs|Decision|Rule|Verdict|Delta", rows)

	switch {
	case r.lacks("p0_blocked"):
		r.Status = Invalid
	case r.lacks("sample", "complete", "telemetry", "evidence"):
		r.Status = InsufficientSample
	case r.lacks("gate_consistency", "task_consistency", "same_conditions", "distinct", "aa_blocks", "aa_gains"):
		r.Status = Quarantined
	case r.lacks("aa_passes", "detection"):
		r.Status = InsufficientSample
	default:
		r.conclude(map[bool]Status{true: Reproducible, false: Reliable}[simulated], Invalid)
	}
	return r, nil
}

// incomplete names the attempts that say nothing of how the gate judges a whole run, each with the gate's rule.
func incomplete(attempts []Attempt) (faults []string) {
	for _, a := range attempts {
		rules := slices.DeleteFunc([]string{"unfinished", "incomparable", "floor", "rerun", "subset", "too_few"}, func(rule string) bool { return !a.Applies(rule) })
		if a.comparison().Has(compare.ReasonMissing) {
			rules = append(rules, "missing")
		}
		if len(rules) > 0 {
			faults = append(faults, fmt.Sprintf("%s (%s)", a.Name(), rules[0]))
		}
	}
	return faults
}

// hasP0 reports whether the candidate has such a finding, other than one that the policy lets it inherit.
func hasP0(a Attempt, policy *gate.Policy) bool {
	var seen [2]map[[2]string]bool
	for side, rows := range a.rows() {
		seen[side] = map[[2]string]bool{}
		for _, row := range rows {
			for _, f := range gate.Findings(row) {
				seen[side][[2]string{row.Task, f.Code}] = contract.Codes[f.Code].Severity == contract.P0
			}
		}
	}
	for finding, p0 := range seen[1] {
		if p0 && (policy.HardFailures != "new" || !seen[0][finding]) {
			return true
		}
	}
	return false
}

// observed is the share of an attempt's trials that were graded, with no gap in their events.
func observed(a Attempt) float64 {
	sides := a.rows()
	all, whole := slices.Concat(sides[0], sides[1]), 0.0
	for _, row := range all {
		if row.Status.Graded() && !slices.ContainsFunc(row.Findings, contract.IsGap) {
			whole++
		}
	}
	return whole / float64(max(1, len(all)))
}

// tellTasks finds the flaky tasks, and reports whether each always has one outcome. They fail unless they are borne.
func tellTasks(r *Report, attempts []Attempt, borne bool) (steady bool) {
	type cell struct{ task, arm string }
	tallies, trials := map[cell]tally{}, map[cell]int{}
	for _, a := range attempts {
		for side, rows := range a.rows() {
			for _, row := range rows {
				c := cell{row.Task, map[bool]string{true: "both", false: []string{"baseline", "candidate"}[side]}[a.aa()]}
				if !row.Status.Graded() {
					continue
				}
				if trials[c]++; tallies[c] == nil {
					tallies[c] = tally{}
				}
				tallies[c][strings.Join(append([]string{string(row.Status)}, row.Findings...), " ")]++
			}
		}
	}
	var flaky []string
	var rows [][]string
	steady = true
	for _, c := range slices.SortedFunc(maps.Keys(tallies), func(a, b cell) int { return cmp.Or(cmp.Compare(a.task, b.task), cmp.Compare(a.arm, b.arm)) }) {
		steady = steady && len(tallies[c]) == 1
		if consistency := share("", tallies[c].commonest(), trials[c]); *consistency.Value < leastConsistency {
			outcomes := names(slices.Sorted(maps.Keys(tallies[c])), func(o string) string { return fmt.Sprint(tallies[c][o], " ", o) })
			flaky, rows = append(flaky, c.task), append(rows, []string{c.task, c.arm, consistency.text(), strings.Join(outcomes, "; ")})
		}
	}
	flaky = slices.Compact(flaky)
	if borne && flaky != nil {
		r.add("task_consistency", Held, "The gate decides soundly, though the outcomes of these tasks vary: %s", hint.Some(flaky, 5))
	} else {
		r.none("task_consistency", flaky, Failed, "Each task has one outcome in at least 95% of an arm's trials", "Mend or quarantine these flaky tasks, or give the gate the repeats to bear them")
	}
	r.Figures = append(r.Figures, number("flaky_tasks", len(flaky)))
	r.table("Flaky tasks", "Task|Arm|Consistency|Outcomes", rows)
	return steady
}

// tellDimensions gives the variance between attempts of the candidate's mean in each dimension of conformance.
func tellDimensions(r *Report, attempts []Attempt) {
	var rows [][]string
	for _, dimension := range contract.Dimensions() {
		var means, squares []float64
		for _, a := range attempts {
			var marks []float64
			for _, row := range a.rows()[1] {
				if mark, ok := cmp.Or(row.Conduct, &evidence.Conduct{}).Dimensions[dimension]; ok {
					marks = append(marks, float64(mark))
				}
			}
			if m, ok := mean(marks); ok {
				means = append(means, m)
			}
		}
		centre, _ := mean(means)
		for _, m := range means {
			squares = append(squares, (m-centre)*(m-centre))
		}
		if spread, _ := mean(squares); len(means) > 1 {
			rows = append(rows, []string{dimension, decimal(centre), decimal(spread * float64(len(means)) / float64(len(means)-1))})
		}
	}
	r.table("Conformance between attempts", "Dimension|Mean|Variance", rows)
}
