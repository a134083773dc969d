package formats

import (
	"fmt"

	"golang.org/x/text/unicode/norm"
)

// chains reads which task's trials each task's started from.
func (r *reader) chains() error {
	c, parents := r.take("from_task"), map[string]string{}
	if c == absent {
		return nil
	}
	for i, rec := range r.records {
		row := &r.table.Rows[i]
		row.From = norm.NFC.String(rec.cell(c))
		if parent, seen := parents[row.Task]; seen && parent != row.From {
			return r.errorAt(rec, c, fmt.Sprintf("but an earlier row of its task has %.80q", parent), "give it the same value on every row of a task")
		}
		parents[row.Task] = row.From
		for task := row.From; task != ""; task = parents[task] {
			if task == row.Task {
				return r.errorAt(rec, c, "so that tasks start from each other", "leave it empty for the first task of a chain")
			}
		}
	}
	return nil
}
