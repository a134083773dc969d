package formats

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// settingColumns describe the run as a whole. A report writes them where the rows alone would give another verdict.
var settingColumns = []string{"goal_metric", "goal_margin", "goal_gain", "run_state", "run_extended", "run_stop_early", "run_reused", "run_origin"}

// oneRun refuses a report of several runs, whose trials would be pooled as if they had been interleaved.
func (r *reader) oneRun() error {
	run := r.take("run")
	if int(run) != r.own-1 || r.column("trial") == absent || r.column("status") == absent {
		return nil
	}
	for _, rec := range r.records {
		if first := r.records[0].cell(run); rec.cell(run) != first {
			return r.errorAt(rec, run, fmt.Sprintf("but the rows above are of %.80q", first),
				"give each run a file of its own, or remove the column to treat them as one")
		}
	}
	return nil
}

func (r *reader) settings() error {
	t, first := r.table, r.records[0]
	t.State = stateOf(t.Rows)
	for _, name := range settingColumns {
		c := r.column(name)
		for _, rec := range r.records {
			if rec.cell(c) != first.cell(c) {
				return r.errorAt(rec, c, fmt.Sprintf("but line %d has %.80q", first.line, first.cell(c)), "give it the same value on every row")
			}
		}
		if first.cell(c) == "" {
			continue
		}
		if expected := set(t, name, first.cell(c)); expected != "" {
			return r.errorAt(first, c, "which is not "+expected, "correct it on every row, or remove the column")
		}
	}
	if t.Goal.Margin > 0 && t.Goal.Gain > 0 {
		return hint.With(fmt.Errorf("%s has both a goal_margin and a goal_gain", r.path), "remove one of the columns")
	}
	return nil
}

// set applies a setting. If the value will not do, it returns what was expected.
func set(t *evidence.Table, name, value string) (expected string) {
	switch name {
	case "goal_metric":
		t.Goal.Metric = value
	case "goal_margin", "goal_gain":
		share, err := number(strings.Replace(value, ",", ".", 1), '.')
		switch {
		case err != nil || share <= 0 || share >= 1:
			return "a number between 0 and 1"
		case name == "goal_margin":
			t.Goal.Margin = share
		default:
			t.Goal.Gain = share
		}
	case "run_state":
		t.State = evidence.State(key(value))
		if !slices.Contains([]evidence.State{evidence.Finished, evidence.BudgetCut, evidence.Unfinished}, t.State) {
			return "finished, budget_cut or unfinished"
		}
	case "run_extended":
		var ok bool
		if t.Extended, ok = flag(value); !ok {
			return "1 or 0"
		}
	case "run_stop_early":
		var ok bool
		if t.StopEarly, ok = flag(value); !ok {
			return "1 or 0"
		}
	case "run_reused":
		var err error
		if t.Reused, err = strconv.Atoi(value); err != nil || t.Reused < 0 {
			return "a count"
		}
		if t.Reused > 0 {
			t.Warnings = append(t.Warnings, "Some of the baseline's trials were reused from an earlier run, and not interleaved with the candidate's.")
		}
	case "run_origin":
		// A file can be believed when it says that it is simulated, but not when it says that it is live.
		if origin := evidence.Origin(key(value)); origin == evidence.Simulated || origin == evidence.Replayed && t.Origin != evidence.Simulated {
			t.Origin = origin
		}
	}
	return ""
}

// stateOf infers how far a run came from why its trials did not run.
func stateOf(rows []evidence.Row) evidence.State {
	state := evidence.Finished
	for _, row := range rows {
		switch {
		case row.Status != evidence.NotRun:
		case slices.Contains([]string{evidence.ReasonQuota, evidence.ReasonInterrupted, evidence.ReasonAborted, evidence.ReasonUngraded}, row.Reason):
			return evidence.Unfinished
		case row.Reason == evidence.ReasonBudget:
			state = evidence.BudgetCut
		}
	}
	return state
}
