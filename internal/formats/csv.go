// Package formats reads the files of other tools as tables of trials. It takes them as people save them, and where a
// cell could mean two things it stops and says so, since a guess could change a verdict.
package formats

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/secret"
)

const (
	layoutHint = "give the file a row for each trial, under a header with the columns task, arm, and passed or score"
	renameHint = "compare and report take other names, as in --column task=spec --column score=points/total"
)

// ReadCSV reads a file with a row for each trial. The baseline is the arm of that name, or else the first.
func ReadCSV(path string, mappings ...Mapping) (*evidence.Table, error) {
	s, err := readSheet(path, mappings)
	if err == nil && len(s.records) > 0 {
		err = s.remap(mappings)
	}
	if err != nil {
		return nil, err
	}
	if len(s.records) == 0 {
		return nil, hint.With(fmt.Errorf("%s has a header but no trials", path), layoutHint)
	}
	if s.column("passed") == absent && s.column("score") == absent {
		names := slices.DeleteFunc(s.header, func(name string) bool { return name == "" })
		return nil, hint.With(hint.With(fmt.Errorf("%s has no column named passed or score, only %.400q", path, strings.Join(names, ", ")), layoutHint), renameHint)
	}
	r := &reader{sheet: s, table: &evidence.Table{
		Name: filepath.Base(path), Origin: evidence.Imported, Rows: make([]evidence.Row, len(s.records)),
	}}
	for _, step := range []func() error{
		r.oneRun, r.names, r.arms, r.repeats, r.chains, r.scores, r.statuses, r.metrics, r.otherColumns, r.settings,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return r.table, nil
}

// A reader fills in a table column by column. Its rows stand in the order of the sheet's records.
type reader struct {
	*sheet
	table *evidence.Table
	taken []column
}

// take returns a column, and keeps it from being read as an outcome or a metric of the file's own.
func (r *reader) take(name string) column {
	c := r.column(name)
	r.taken = append(r.taken, c)
	return c
}

func (r *reader) warn(format string, args ...any) {
	r.table.Warnings = append(r.table.Warnings, fmt.Sprintf(format, args...))
}

// repeats numbers the trials of each task in each arm.
func (r *reader) repeats() error {
	trial := r.take("trial")
	if trial == absent {
		trial = r.take("repeat")
	}
	type slot struct {
		task, arm string
		repeat    int
	}
	seen := make(map[slot]int, len(r.records)) // the line of each trial, or without a column how many there have been
	lowest, highest := 1, 1
	for i, rec := range r.records {
		row := &r.table.Rows[i]
		s := slot{task: row.Task, arm: row.Arm}
		if trial == absent {
			seen[s]++
			row.Repeat, highest = seen[s], max(highest, seen[s])
			continue
		}
		n, err := number(rec.cell(trial), 0)
		if err != nil || n != math.Trunc(n) || n < 0 || n >= math.MaxInt32 {
			return r.errorAt(rec, trial, "which is not a whole number", "number the repeats of each task 1, 2, 3 in every arm, or remove the column")
		}
		s.repeat, row.Repeat, lowest = int(n), int(n), min(lowest, int(n))
		if line, twice := seen[s]; twice {
			return hint.With(fmt.Errorf("%s:%d: trial %d of task %q in arm %q is already on line %d", r.path, rec.line, s.repeat, s.task, s.arm, line),
				"remove the copy, or give each repeat a number of its own")
		}
		seen[s] = rec.line
	}
	for i := range r.table.Rows {
		r.table.Rows[i].Repeat += 1 - lowest
	}
	if highest > 1 && len(r.table.Arms) > 1 {
		r.warn("The file has no trial column, so a task's repeats are paired in the order of their rows. That is sound unless they were sorted by result.")
	}
	return nil
}

func (r *reader) scores() error {
	c := r.take("score")
	for i, rec := range r.records {
		if unknown(rec.cell(c)) {
			continue
		}
		text, percent := strings.CutSuffix(rec.cell(c), "%")
		// A score is never in the thousands, so any mark is the decimal one.
		v, err := number(strings.Replace(text, ",", ".", 1), '.')
		if percent {
			v /= 100
		}
		if err != nil || v < 0 || v > 1 {
			return r.errorAt(rec, c, "which is not a number from 0 to 1", "give each score as a share of the most it could be, such as 0.85 or 85%")
		}
		r.table.Rows[i].Score = &v
	}
	return nil
}

func statusOf(cell string) (evidence.Status, bool) {
	switch status := evidence.Status(key(cell)); status {
	case "pass":
		return evidence.Passed, true
	case "fail":
		return evidence.Failed, true
	case evidence.Passed, evidence.Failed, evidence.Error, evidence.Invalid, evidence.Skipped, evidence.NotRun, evidence.NoOutcome:
		return status, true
	}
	return "", unknown(cell)
}

// flag reads a cell that says yes or no, in words or as a number.
func flag(cell string) (value, ok bool) {
	if value, ok = truth(cell); ok {
		return value, true
	}
	v, err := number(strings.Replace(cell, ",", ".", 1), '.')
	return v == 1, err == nil && (v == 0 || v == 1)
}

func (r *reader) statuses() error {
	status, passed, reason := r.take("status"), r.take("passed"), r.take("reason")
	tools, findings := r.take("unique_tools"), r.take("findings")
	graded := false
	for i, rec := range r.records {
		row := &r.table.Rows[i]
		var ok bool
		if row.Status, ok = statusOf(rec.cell(status)); !ok {
			return r.errorAt(rec, status, "which is not a status",
				"use passed, failed, error, invalid, skipped, not_run or no_outcome, or rename the column if it means something else")
		}
		if row.Status == evidence.NoOutcome && (!unknown(rec.cell(passed)) || row.Score != nil) {
			row.Status = "" // it has been given one
		}
		if !unknown(rec.cell(passed)) {
			yes, ok := flag(rec.cell(passed))
			outcome := evidence.Failed
			if yes {
				outcome = evidence.Passed
			}
			switch {
			case !ok:
				return r.errorAt(rec, passed, "which is neither 1 nor 0",
					"write 1 or 0, leave the cell empty for a trial that was lost, and put partial credit in a column named score")
			case row.Status.Graded() && row.Status != outcome:
				return r.errorAt(rec, passed, "but the status is "+string(row.Status), "correct whichever is wrong")
			}
			row.Status = cmp.Or(row.Status, outcome)
		}
		if !unknown(rec.cell(reason)) {
			if row.Reason = secret.Mask(rec.cell(reason)); strings.Count(row.Reason, " ") < 2 {
				row.Reason = key(row.Reason)
			}
		}
		row.Tools, row.Findings = list(rec.cell(tools)), list(rec.cell(findings))
		graded = graded || row.Status.Graded()
	}

	scoresOnly := !graded && slices.ContainsFunc(r.table.Rows, func(row evidence.Row) bool { return row.Score != nil })
	if scoresOnly {
		r.table.Goal.Metric = experiment.MetricScore
	}
	for i := range r.table.Rows {
		switch row := &r.table.Rows[i]; {
		case row.Status != "":
		case !scoresOnly || row.Score == nil:
			row.Status, row.Detail = evidence.Error, fmt.Sprintf("line %d has no result", r.records[i].line)
		case *row.Score == 1:
			row.Status = evidence.Passed
		default:
			row.Status = evidence.Failed
		}
	}
	return nil
}

func list(cell string) []string {
	if unknown(cell) {
		return nil
	}
	items := strings.Split(cell, ";")
	trim(items[1:]) // the first was trimmed with its cell
	return items
}
