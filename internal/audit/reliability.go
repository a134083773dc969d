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
	"github.com/ablate/ablate/internal/report/prose"
)

const (
	fewestSimulated, fewestLive = 5, 20
	leastConsistency            = 0.95
	leastTelemetry              = 0.75
)

// Reliability says how far repeats of one experiment agree. There must be at least one.
func Reliability(attempts []Attempt, policy *gate.Policy) *Report {
	r := newReport("reliability", prose.Plural(len(attempts), "attempt")+" at "+attempts[0].Table.Name, policy)
	those := func(is func(Attempt) bool) []string {
		return names(slices.DeleteFunc(slices.Clone(attempts), func(a Attempt) bool { return !is(a) }), Attempt.Name)
	}
	simulated := len(those(func(a Attempt) bool { return a.Table.Origin == evidence.Simulated })) == len(attempts)
	decisions := tally{}
	var deltas, telemetry []float64
	var rows [][]string
	for _, a := range attempts {
		r.note("%s", prose.Caution(a.Table.Origin))
		// Of unsigned runs the decision is nearly always the same, so the verdict must be too.
		decisions[fmt.Sprint(a.Decision, " ", a.comparison().Verdict)]++
		if delta := a.comparison().Delta; delta != nil {
			deltas = append(deltas, *delta)
		}
		telemetry = append(telemetry, observed(a))
		rows = append(rows, []string{a.Name(), string(a.Decision), a.Rule, string(a.comparison().Verdict), Figure{Value: a.comparison().Delta}.text()})
	}

	r.none("p0_blocked", those(func(a Attempt) bool { return a.Decision != gate.Block && slices.ContainsFunc(a.rows()[1], hasP0) }), Failed,
		"No P0 finding got past the gate", "A P0 finding was not blocked in")

	fewest := map[bool]int{true: fewestSimulated, false: fewestLive}[simulated]
	r.add("sample", map[bool]string{true: Held, false: Open}[len(attempts) >= fewest], "It takes %d attempts, and there are %d", fewest, len(attempts))
	r.none("complete", those(func(a Attempt) bool {
		return a.Applies("unfinished") || a.Applies("incomparable") || a.comparison().Has(compare.ReasonMissing)
	}), Open, "Each attempt has all its pairs", "These are unfinished or incomparable, or lack trials")
	r.reaches(resampled("telemetry", telemetry, mean), leastTelemetry)
	if simulated {
		r.add("evidence", Absent, "Simulated repeats show only that ablate is reproducible")
	} else {
		r.none("evidence", those(func(a Attempt) bool { return !a.vouched() }), Open, "Each attempt is live, and signed by a qualified observer",
			"These are not live from a listed upstream, or not signed by a trusted and qualified observer")
	}

	r.reaches(share("gate_consistency", decisions.commonest(), len(attempts)), leastConsistency)
	steady := tellTasks(r, attempts)
	r.none("same_conditions", drift(attempts), Failed, "The attempts ran under the same conditions", "These differ from the first")
	r.none("distinct", duplicates(attempts), Failed, "No evidence counts twice", "These are copies, or have reused trials")
	if aa := those(Attempt.aa); aa == nil {
		r.add("no_false_alarm", Absent, "The arms differ, so no verdict is known to be false; it takes an A/A run")
	} else {
		alarms := those(func(a Attempt) bool {
			return a.aa() && (a.comparison().Verdict == compare.Improved || slices.ContainsFunc([]string{"regressed", "max_ratio"}, a.Applies))
		})
		r.none("no_false_alarm", alarms, Failed, "No A/A run tells its arms apart", "These tell identical arms apart")
		r.Figures = append(r.Figures, share("false_alarms", len(alarms), len(aa)), share("aa_blocks", len(those(func(a Attempt) bool { return a.aa() && a.Decision == gate.Block })), len(aa)))
	}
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
	case r.lacks("gate_consistency", "task_consistency", "same_conditions", "distinct", "no_false_alarm"):
		r.Status = Quarantined
	default:
		r.conclude(map[bool]Status{true: Reproducible, false: Reliable}[simulated], Invalid)
	}
	return r
}

func hasP0(row *evidence.Row) bool {
	return slices.ContainsFunc(gate.Findings(row), func(f evidence.Finding) bool { return contract.Codes[f.Code].Severity == contract.P0 })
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

// A tally counts outcomes.
type tally map[string]int

func (t tally) commonest() (most int) {
	for _, n := range t {
		most = max(most, n)
	}
	return most
}

// tellTasks finds the flaky tasks, and reports whether each always has one outcome.
func tellTasks(r *Report, attempts []Attempt) (steady bool) {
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
	r.none("task_consistency", flaky, Failed, "Each task has one outcome in at least 95% of an arm's trials", "Mend or quarantine these flaky tasks")
	r.Figures = append(r.Figures, number("flaky_tasks", len(flaky)))
	r.table("Tasks to quarantine", "Task|Arm|Consistency|Outcomes", rows)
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
