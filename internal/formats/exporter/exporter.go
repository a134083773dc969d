// Package exporter writes a run's trials, or an experiment's tasks, as files that other tools read.
package exporter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/formats/atif"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/tree"
)

// A Record says what was written.
type Record struct {
	Out      string   `json:"out"`
	Files    []string `json:"files" doc:"Relative to that folder."`
	Trials   int      `json:"trials" doc:"Those that the files hold."`
	Warnings []string `json:"warnings"`
}

// A Format writes the files of an export.
type Format func(*export) error

type export struct {
	Record
	ctx   context.Context
	run   *evidence.Run
	table *evidence.Table
}

// Export writes a run, whose table has shown it to be whole, into a new or empty folder. It leaves all or nothing.
func Export(ctx context.Context, run *evidence.Run, table *evidence.Table, format Format, out string) (*Record, error) {
	undo, err := claim(out)
	if err != nil {
		return nil, err
	}
	x := &export{Record{Out: out, Warnings: []string{}}, ctx, run, table}
	if table.State == evidence.Unfinished {
		x.warn("the run is unfinished, so some of its trials are not there")
	}
	err = format(x)
	if err == nil && x.Trials == 0 {
		err = hint.With(fmt.Errorf("%s has no trial to export", run.Dir), "`ablate report` says what became of them")
	}
	if err == nil {
		return &x.Record, nil
	}
	for _, name := range x.Files {
		for ; name != "."; name = filepath.Dir(name) {
			os.Remove(filepath.Join(out, name)) // a folder only if it is empty
		}
	}
	undo()
	return nil, err
}

// claim makes the folder of an export. undo removes it again, if it is new and empty.
func claim(out string) (undo func(), _ error) {
	const mend = "give --out a new or empty folder"
	entries, missing := os.ReadDir(out)
	switch {
	case len(entries) > 0:
		return nil, hint.With(fmt.Errorf("%s is not empty, and an export replaces nothing", out), mend)
	case evidence.Holds(out):
		return nil, hint.With(fmt.Errorf("%s is part of a run's evidence", out), mend)
	}
	return func() {
		if missing != nil {
			os.Remove(out)
		}
	}, hint.With(os.MkdirAll(out, 0o755), mend)
}

func (x *export) warn(format string, args ...any) {
	x.Warnings = append(x.Warnings, fmt.Sprintf(format, args...))
}

// trials passes each trial that there is, with its row.
func (x *export) trials(each func(evidence.Planned, evidence.Row, *evidence.Trial) error) error {
	for i, p := range x.run.Plan.Schedule() { // which is the order of the rows
		if p.Arm.Skipped() {
			continue
		}
		t, err := x.run.Trial(p)
		if err == nil && t != nil {
			err = each(p, x.table.Rows[i], t)
		}
		if err = errors.Join(err, x.ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// write makes a file of JSON documents.
func (x *export) write(name, indent string, documents ...any) error {
	var text bytes.Buffer
	encoder := plainjson.NewEncoder(&text, indent)
	for _, document := range documents {
		if err := encoder.Encode(document); err != nil {
			return err
		}
	}
	x.Files = append(x.Files, name)
	return tree.WriteFile(filepath.Join(x.Out, name), text.Bytes())
}

// ATIF writes ARM/TASK/N.json for each trial.
func ATIF(x *export) error {
	x.warn("masking goes by patterns, and knows no names or secrets of other forms, so look through the files before you publish them")
	return x.trials(func(_ evidence.Planned, row evidence.Row, t *evidence.Trial) error {
		trajectory, err := atif.Of(x.run, x.table, row, t)
		if err != nil {
			return err
		}
		x.Trials++
		return x.write(filepath.Join(evidence.FolderName(t.Arm), evidence.FolderName(t.Task), fmt.Sprint(t.Repeat, ".json")), "  ", trajectory)
	})
}
