package formats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// names reads each row's task, and its arm's name. Two that look alike are most likely a slip, which would split an
// arm in two or leave a trial unpaired.
func (r *reader) names() error {
	task, arm := r.take("task"), r.take("arm")
	for _, c := range []column{task, arm, r.column("stack"), r.column("model"), r.column("agent")} {
		first := map[string]record{}
		for _, rec := range r.records {
			name := norm.NFC.String(rec.cell(c))
			if name == "" && c != task && c != arm {
				continue
			}
			if name == "" {
				return r.errorAt(rec, c, "but every trial needs one", "fill it in on every row, and remove notes and totals")
			}
			rec.cells[c] = name
			folded := strings.TrimRight(strings.ToLower(norm.NFKC.String(name)), ".")
			if earlier, ok := first[folded]; !ok {
				first[folded] = rec
			} else if earlier.cell(c) != name {
				return r.errorAt(rec, c, fmt.Sprintf("but line %d has %.80q", earlier.line, earlier.cell(c)),
					"spell them alike if they are one, or give them names that are easier to tell apart")
			}
		}
	}
	for i, rec := range r.records {
		r.table.Rows[i].Task, r.table.Rows[i].Arm = rec.cell(task), rec.cell(arm)
	}
	r.noteSummary(task)
	return nil
}

// noteSummary warns of a last row that may sum up the others. It cannot refuse one, since a task may have such a name.
func (r *reader) noteSummary(task column) {
	last := r.records[len(r.records)-1]
	if slices.Contains([]string{"total", "totals", "grand_total", "sum", "average", "avg", "mean", "median", "overall"}, key(strings.TrimRight(last.cell(task), ":"))) && r.column("status") == absent {
		r.warn("Line %d counts as a trial of the task %q. If it sums up the other rows, remove it.", last.line, last.cell(task))
	}
}

// arms lists the arms, and gives each row its arm's ID in place of the name.
func (r *reader) arms() error {
	t := r.table
	model, agent, stack, baseline := r.take("model"), r.take("agent"), r.take("stack"), r.take("baseline_arm")
	axes, err := r.axes(model, agent, stack)
	if err != nil {
		return err
	}
	first := t.Rows[max(0, slices.IndexFunc(t.Rows, func(row evidence.Row) bool { return evidence.IsCalledBaseline(row.Arm) }))].Arm
	index := map[string]int{}
	var wanted []string // each arm's baseline, by name
	cell := make([]string, len(axes))
	for i, rec := range r.records {
		for a, c := range axes {
			cell[a] = rec.cell(c)
		}
		name := t.Rows[i].Arm
		id := evidence.ArmID(name, cell)
		against := first
		if baseline != absent {
			against = norm.NFC.String(rec.cell(baseline))
		}
		n, ok := index[id]
		switch {
		case !ok:
			index[id], wanted = len(t.Arms), append(wanted, against)
			arm := evidence.TableArm{ID: id, Name: name, Model: rec.cell(model), Agent: rec.cell(agent), Stack: rec.cell(stack)}
			arm.Cell = append(arm.Cell, cell...)
			t.Arms = append(t.Arms, arm)
		case !slices.Equal(t.Arms[n].Cell, cell):
			return hint.With(fmt.Errorf("%s:%d: two different arms would both be called %q", r.path, rec.line, id), "take the @ out of their names")
		case wanted[n] != against:
			return r.errorAt(rec, baseline, fmt.Sprintf("but an earlier row of %s has %.80q", id, wanted[n]), "give an arm the same baseline on every row")
		}
		t.Rows[i].Arm = id
	}
	for n := range t.Arms {
		arm := &t.Arms[n]
		if wanted[n] == "" || wanted[n] == arm.Name {
			continue
		}
		id := evidence.ArmID(wanted[n], arm.Cell)
		if _, ok := index[id]; ok {
			arm.Baseline = id
		} else {
			r.warn("%s is compared with nothing, since the file has no trial of %s.", arm.ID, id)
		}
	}
	return nil
}

// axes picks the columns whose value varies within an arm. Pooling over one would pair trials of different models.
func (r *reader) axes(candidates ...column) ([]column, error) {
	var axes []column
	slices.Sort(candidates)
	for _, c := range candidates {
		values, varies := map[string]string{}, false
		for i, rec := range r.records {
			if value, arm := rec.cell(c), r.table.Rows[i].Arm; value != "" {
				values[arm] = cmp.Or(values[arm], value)
				varies = varies || values[arm] != value
			}
		}
		if !varies {
			continue
		}
		if i := slices.IndexFunc(r.records, func(rec record) bool { return rec.cell(c) == "" }); i >= 0 {
			return nil, r.errorAt(r.records[i], c, "but arms are compared within each of its values", "fill it in on every row, or remove the column")
		}
		axes, r.table.Axes = append(axes, c), append(r.table.Axes, key(r.header[c]))
	}
	return axes, nil
}
