package importer

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/formats"
	"github.com/ablate/ablate/internal/hint"
)

// isTable takes whatever no other reader has, if it could be one: the table's reader says best what it lacks.
func isTable(in *input) bool {
	return !in.dir && (slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(filepath.Ext(in.path))) || len(in.Columns) > 0 || formats.IsTable(in.head))
}

func readTable(in *input, yield func(*Trial) error) error {
	table, err := formats.ReadCSV(in.path, in.Columns...)
	if err != nil {
		return err
	}
	in.adopt(table)
	arms := map[string]evidence.TableArm{}
	for _, arm := range table.Arms {
		if arms[arm.ID] = arm; in.source.arm == "" && len(table.Arms) > 1 {
			arm.Name, arm.Baseline = printable(arm.Name), printable(arm.Baseline)
			in.layouts[printable(arm.ID)], in.run.Plan.Axes = arm, table.Axes
		}
	}
	for _, row := range table.Rows {
		t := &Trial{
			Task: row.Task, Arm: row.Arm, Repeat: row.Repeat, Agent: arms[row.Arm].Agent, Model: arms[row.Arm].Model,
			Tools: row.Tools, From: row.From, Findings: row.Findings,
		}
		t.takeOutcome(row)
		if err := yield(t); err != nil {
			return err
		}
	}
	return nil
}

// adopt keeps all else that bears on a table's verdict, so that the run has the same.
func (in *input) adopt(table *evidence.Table) {
	m := &in.run.Manifest
	m.Plan.Goal, m.Extended = cmp.Or(m.Plan.Goal, table.Goal), m.Extended || table.Extended
	m.Plan.StopEarly, m.Import.Reused = m.Plan.StopEarly || table.StopEarly, max(m.Import.Reused, table.Reused)
	if table.State != evidence.Finished && m.State != evidence.Unfinished {
		m.State = table.State
	}
	if table.Origin == evidence.Simulated || table.Origin == evidence.Replayed {
		in.warn("%s is of a %s run, so it is no new evidence about a real model.", in.source.path, table.Origin)
	}
	for _, text := range table.Warnings {
		in.warn("%s", text)
	}
}

// takeOutcome gives a trial what a row says.
func (t *Trial) takeOutcome(row evidence.Row) {
	t.Outcomes, t.Grade = slices.Sorted(maps.Keys(row.Outcomes)), nil
	t.Ending = evidence.Ending{Status: row.Status, Reason: cmp.Or(row.Reason, t.Reason), Detail: row.Detail}
	if row.Status.Graded() {
		t.Status, t.Grade = "", &evidence.Grade{Status: row.Status, Score: row.Score, Outcomes: row.Outcomes}
	}
	if t.Metrics == nil {
		t.Metrics = map[string]float64{}
	}
	maps.Copy(t.Metrics, row.Metrics)
}

// outcomes are the rows of --outcomes that have not found their trials yet. There may be no such table.
type outcomes struct {
	path string
	goal experiment.Goal
	rows map[evidence.Slot]evidence.Row
}

func readOutcomes(o Options) (*outcomes, error) {
	if o.Outcomes == "" {
		return &outcomes{}, nil
	}
	table, err := formats.ReadCSV(o.Outcomes, o.Columns...)
	if err != nil {
		return nil, err
	}
	all := &outcomes{o.Outcomes, table.Goal, map[evidence.Slot]evidence.Row{}}
	for _, row := range table.Rows {
		all.rows[evidence.Slot{Task: printable(row.Task), Arm: printable(row.Arm), Repeat: row.Repeat}] = row
	}
	return all, nil
}

func (o *outcomes) give(t *Trial, slot evidence.Slot) {
	row, ok := o.rows[slot]
	switch delete(o.rows, slot); {
	case o.path == "":
	case !ok:
		t.warn("the table of outcomes has no row (" + slot.String() + ")")
	case t.Status == evidence.Error && row.Status == evidence.Failed:
		t.warn("the table of outcomes has a failure, which does not count, since a fault ended the trial (" + slot.String() + ")")
	case row.Status != evidence.NoOutcome:
		t.takeOutcome(row)
	}
}

func (o *outcomes) finish(w *writer) error {
	w.run.Plan.Goal = cmp.Or(o.goal, w.run.Plan.Goal)
	var left, slots []string
	for slot := range o.rows {
		left = append(left, slot.String())
	}
	if slices.Sort(left); left == nil {
		return nil
	}
	for _, slot := range w.run.Plan.Slots {
		slots = append(slots, slot.String())
	}
	return hint.With(fmt.Errorf("%s has rows for trials that were not imported: %s", o.path, hint.Some(left, 3)),
		"the trials are, as task/arm/trial, %s; `ablate report RUN --format csv` of a plain import gives the rows to fill in", hint.Some(slots, 5))
}
