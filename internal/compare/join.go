package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
)

// Join makes one table of two runs that were made apart, and returns the options with which to [Compare] it.
// Options.Baseline names an arm of the first run and Options.Candidate one of the second. A run of one arm needs no
// name, and a name that both runs have need be given only once.
func Join(baseline, candidate *evidence.Table, o Options) (*evidence.Table, Options, error) {
	first, second := &half{table: baseline, label: "first run"}, &half{table: candidate, label: "second run"}
	if err := first.pick(o.Baseline, o.Candidate, "--baseline"); err != nil {
		return nil, o, err
	}
	if err := second.pick(o.Candidate, o.Baseline, "--candidate"); err != nil {
		return nil, o, err
	}
	t := combine(baseline, candidate)
	// Two single arms can be compared whatever cells they come from.
	if len(first.arms) > 1 || len(second.arms) > 1 {
		if !slices.Equal(baseline.Axes, candidate.Axes) {
			return nil, o, hint.With(fmt.Errorf("%s and %s have different matrices", baseline.Name, candidate.Name),
				"name one cell of each, as in --baseline %s --candidate %s", first.arms[0].ID, second.arms[0].ID)
		}
		t.Axes = baseline.Axes
	}
	chosen := second.arms[0]
	second.addRivals()
	flat := len(t.Axes) == 0
	clash := slices.ContainsFunc(second.arms, func(a evidence.TableArm) bool {
		return joinedName(a, flat) == joinedName(first.arms[0], flat)
	})
	first.rename(flat, clash)
	second.rename(flat, clash)

	for _, arm := range first.arms {
		t.Arms = append(t.Arms, first.renamed[arm.ID])
	}
	for _, arm := range second.arms {
		joined := second.renamed[arm.ID]
		joined.Baseline = evidence.ArmID(t.Arms[0].Name, joined.Cell)
		if !hasID(t.Arms, joined.Baseline) {
			return nil, o, hint.With(fmt.Errorf("%s has no cell %s", baseline.Name, strings.Join(arm.Cell, "@")),
				"name one cell of each, as in --baseline %s --candidate %s", first.arms[0].ID, chosen.ID)
		}
		t.Arms = append(t.Arms, joined)
	}
	t.Rows = append(first.rows(candidate), second.rows(baseline)...)
	sortComplete(t)
	requireAlike(t, (*evidence.Footing).GradedApart)

	if a := first.arms[0]; a.Model != "" && chosen.Model != "" && a.Model != chosen.Model && flat {
		t.Warnings = append(t.Warnings, fmt.Sprintf("The runs used different models: %s and %s.", a.Model, chosen.Model))
	}
	if a := first.arms[0]; a.Agent != "" && chosen.Agent != "" && a.Agent != chosen.Agent && flat {
		t.Warnings = append(t.Warnings, fmt.Sprintf("The runs used different agents: %s and %s.", a.Agent, chosen.Agent))
	}
	return t, Options{Candidate: second.renamed[chosen.ID].Name, Margin: o.Margin}, nil
}

// RequireMatched makes a joined table incomparable where a candidate and its baseline ran under different conditions.
// It is the baseline's trials that become invalid, since what the candidate did stands by itself.
func RequireMatched(t *evidence.Table) { requireAlike(t, (*evidence.Footing).Unmatched) }

func requireAlike(t *evidence.Table, differ func(candidate, baseline *evidence.Footing) []string) {
	for _, arm := range t.Arms {
		b := slices.IndexFunc(t.Arms, func(other evidence.TableArm) bool { return other.ID == arm.Baseline })
		if b < 0 || arm.Footing == nil || t.Arms[b].Footing == nil {
			continue
		}
		differences := differ(arm.Footing, t.Arms[b].Footing)
		for i := range t.Rows {
			if row := &t.Rows[i]; differences != nil && row.Arm == arm.Baseline && row.Status != evidence.Skipped {
				row.Status, row.Reason = evidence.Invalid, evidence.ReasonConditions
				row.Detail = "the two runs do not match, since " + strings.Join(differences, ", and ")
			}
		}
	}
}

// combine gives the joined table all but its arms and rows. It is as weak as the weaker run in every respect.
func combine(a, b *evidence.Table) *evidence.Table {
	t := &evidence.Table{
		Name:      a.Name + " and " + b.Name,
		Origin:    weakest(a.Origin, b.Origin, evidence.Simulated, evidence.Replayed, evidence.Imported),
		State:     weakest(a.State, b.State, evidence.Unfinished, evidence.BudgetCut),
		Sandbox:   weakest(a.Sandbox, b.Sandbox, "none", ""),
		Goal:      cmp.Or(b.Goal, a.Goal),
		Extended:  a.Anytime() || b.Anytime(),
		Reused:    max(a.Reused, b.Reused),
		LeftOut:   max(a.LeftOut, b.LeftOut),
		Rerun:     slices.Concat(a.Rerun, b.Rerun),
		Upstreams: slices.Concat(a.Upstreams, b.Upstreams),
		Review:    cmp.Or(b.Review, a.Review),
		Warnings:  []string{"These runs were made apart and not interleaved, so any drift in the model, its provider or the machine between them counts as an effect of the change."},
	}
	if a.Goal != (experiment.Goal{}) && a.Goal != t.Goal {
		t.Warnings = append(t.Warnings, "The runs had different goals. The second one's is used.")
	}
	if a.Tasks == nil || b.Tasks == nil {
		t.Warnings = append(t.Warnings, "Tasks are matched by name alone: nothing shows that they were the same in both runs.")
	}
	for _, w := range slices.Concat(a.Warnings, b.Warnings) {
		if !slices.Contains(t.Warnings, w) {
			t.Warnings = append(t.Warnings, w)
		}
	}
	return t
}

func weakest[T comparable](a, b T, weak ...T) T {
	for _, w := range weak {
		if a == w || b == w {
			return w
		}
	}
	return b
}

// A half is the part that one run gives to a joined table.
type half struct {
	table   *evidence.Table
	label   string
	arms    []evidence.TableArm
	renamed map[string]evidence.TableArm // by the ID in the run
}

func (h *half) pick(name, other, flag string) (err error) {
	names := armNames(h.table)
	switch {
	case name != "":
	case slices.Contains(names, other) || hasID(h.table.Arms, other):
		name = other
	case len(names) == 1:
		name = names[0]
	default:
		return hint.With(fmt.Errorf("the %s, %s, has %d arms", h.label, h.table.Name, len(names)),
			"say which to compare with %s: %s", flag, strings.Join(names, ", "))
	}
	h.arms, err = named(h.table, name)
	return err
}

// addRivals adds the candidates that were tried beside the chosen ones, so that the correction for them still holds.
func (h *half) addRivals() {
	for _, arm := range h.table.Arms {
		rival := slices.ContainsFunc(h.arms, func(a evidence.TableArm) bool { return a.Baseline == arm.Baseline })
		if rival && arm.Baseline != "" && !hasID(h.arms, arm.ID) {
			h.arms = append(h.arms, arm)
		}
	}
}

func joinedName(arm evidence.TableArm, flat bool) string {
	if flat {
		return arm.ID
	}
	return arm.Name
}

func (h *half) rename(flat, clash bool) {
	h.renamed = map[string]evidence.TableArm{}
	for _, arm := range h.arms {
		joined := evidence.TableArm{Name: joinedName(arm, flat), Agent: arm.Agent, Model: arm.Model, Stack: arm.Stack, Footing: arm.Footing}
		if clash {
			joined.Name += " (" + h.label + ")"
		}
		if !flat {
			joined.Cell = arm.Cell
		}
		joined.ID = evidence.ArmID(joined.Name, joined.Cell)
		h.renamed[arm.ID] = joined
	}
}

// rows returns the half's trials under their new names. A trial of a task that differs in the other run is invalid.
func (h *half) rows(other *evidence.Table) []evidence.Row {
	var rows []evidence.Row
	cut := PastCut(h.table)
	for i, row := range h.table.Rows {
		arm, ok := h.renamed[row.Arm]
		if !ok {
			continue
		}
		var pieces []evidence.Piece
		for _, piece := range row.Pieces {
			// Nobody looked for this run's pieces in the other, so only an arm's own say anything.
			if piece.Arm == row.Arm {
				piece.Arm = arm.ID
				pieces = append(pieces, piece)
			}
		}
		row.Arm, row.Pieces = arm.ID, pieces
		here, there := h.table.Tasks[row.Task], other.Tasks[row.Task]
		switch {
		case !row.Status.Measured() && row.Status != evidence.Error:
		case here != "" && there != "" && here != there:
			row.Status, row.Reason = evidence.Invalid, evidence.ReasonTaskChanged
			row.Detail = fmt.Sprintf("task %s is not the same in the two runs", row.Task)
		case cut[i]:
			row.Status, row.Reason, row.Detail = evidence.NotRun, evidence.ReasonBudget, "scheduled past the point where the budget cut its run"
		}
		rows = append(rows, row)
	}
	return rows
}

// sortComplete orders the rows by block, with those that lack a trial last. Each run had a schedule of its own, and
// this makes what both completed the joined table's prefix.
func sortComplete(t *evidence.Table) {
	numbers := Blocks(t)
	blocks := make([][]evidence.Row, len(t.Rows))
	for i, row := range t.Rows {
		blocks[numbers[i]] = append(blocks[numbers[i]], row)
	}
	var complete, incomplete []evidence.Row
	for _, block := range blocks {
		if slices.ContainsFunc(block, func(r evidence.Row) bool { return r.Status == evidence.NotRun }) {
			incomplete = append(incomplete, block...)
		} else {
			complete = append(complete, block...)
		}
	}
	t.Rows = slices.Concat(complete, incomplete)
}
