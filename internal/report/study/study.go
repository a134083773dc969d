// Package study answers the questions that follow a verdict, a file each. Every answer is worked out from the trials,
// and is a document that can be written as JSON or as Markdown.
package study

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// A Document is what a study gives.
type Document interface{ Markdown() string }

// A Source is a run, or a table of outcomes.
type Source struct {
	Label string // tells it from the others: the name of its folder or file
	Table *evidence.Table

	run      *evidence.Run // nil for a table, like the rest
	standing *attest.Standing
	stamps   map[evidence.Slot]stamp
	accounts func() (map[evidence.Account]*evidence.Tally, error)
}

// A stamp is what a trial's seal says of where it comes from.
type stamp struct {
	run     string // another's, if it was reused
	attempt int
	started time.Time
}

// Open reads a run, and checks whatever signatures it has.
func Open(dir string, trust attest.Trust, judge evidence.Judge) (*Source, error) {
	run, err := evidence.Open(dir)
	if err != nil {
		return nil, err
	}
	whole, _ := filepath.Abs(run.Dir) // else it has no label
	s := &Source{Label: filepath.Base(whole), run: run, stamps: map[evidence.Slot]stamp{}, accounts: run.Accounts}
	var mu sync.Mutex
	s.Table, s.standing, err = attest.Verify(run, trust, func(plan *evidence.Plan, p evidence.Planned, t *evidence.Trial, row *evidence.Row) error {
		if t != nil {
			mu.Lock()
			s.stamps[p.Slot] = stamp{t.Run, t.Attempt, t.Started}
			mu.Unlock()
		}
		return judge(plan, p, t, row)
	}, time.Now())
	return s, err
}

// IsTable reports whether the source is a table of outcomes.
func (s *Source) IsTable() bool { return s.run == nil }

// needRuns refuses a table, which lacks something.
func needRuns(sources []*Source, lacks string) error {
	for _, s := range sources {
		if s.IsTable() {
			return hint.With(fmt.Errorf("%s is a table of outcomes, which has no %s", s.Label, lacks), "name a run's folder")
		}
	}
	return nil
}

// distinct refuses a run that comes twice, and makes the labels differ.
func distinct(sources []*Source) error {
	ids, labels := map[string]*Source{}, map[string]int{}
	for _, s := range sources {
		var id string
		if s.run != nil {
			id = s.run.ID
		} else {
			id = evidence.Hash(s.Table.Rows)
		}
		if first := ids[id]; first != nil {
			return hint.With(fmt.Errorf("%s and %s are the same run, and its trials would count double", first.Label, s.Label), "name it once, and none of its copies")
		}
		ids[id] = s
		labels[s.Label]++
	}
	for i, s := range sources {
		if labels[s.Label] > 1 {
			s.Label = fmt.Sprintf("%s (%d)", s.Label, i+1)
		}
	}
	return nil
}

// A trialID is the same wherever a trial was reused.
type trialID struct {
	run string
	evidence.Slot
}

// fresh returns the rows whose trials have not been seen in another run, and notes them.
func (s *Source) fresh(rows []*evidence.Row, seen map[trialID]bool) []*evidence.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(row *evidence.Row) bool {
		id := trialID{s.stamps[row.Slot()].run, row.Slot()}
		again := seen[id] && id.run != ""
		seen[id] = true
		return again
	})
}

// A Head starts every document.
type Head struct {
	Format   int      `json:"format"`
	Report   string   `json:"report" enum:"decision,trace-diff,trajectory,economics,trials,trend,ranking"`
	Runs     []Run    `json:"runs" doc:"What it was worked out from."`
	Warnings []string `json:"warnings"`
}

// A Run names some evidence.
type Run struct {
	Name   string          `json:"name" doc:"The experiment or file."`
	ID     string          `json:"id,omitempty" doc:"Absent for a table of outcomes."`
	Origin evidence.Origin `json:"origin" enum:"live,simulated,replayed,imported"`
	State  evidence.State  `json:"state" enum:"finished,budget_cut,unfinished"`
}

func newHead(report string, sources ...*Source) Head {
	h := Head{Format: evidence.Format, Report: report, Runs: []Run{}, Warnings: []string{}}
	for _, s := range sources {
		run := Run{Name: s.Table.Name, Origin: s.Table.Origin, State: s.Table.State}
		if s.run != nil {
			run.ID = s.run.ID
		}
		h.Runs = append(h.Runs, run)
		which := ""
		if len(sources) > 1 {
			which = s.Label + ": "
		}
		if run.State != evidence.Finished {
			h.warn("%sThe run is unfinished, so some of its trials are lacking.", which)
		}
		if s.Table.Sandbox == "none" {
			h.warn("%sThe trials ran with no sandbox.", which)
		}
		for _, w := range s.Table.Warnings {
			h.warn("%s%s", which, w)
		}
	}
	return h
}

func (h *Head) warn(format string, args ...any) {
	h.Warnings = once(h.Warnings, fmt.Sprintf(format, args...))
}

// A Reason says why something cannot be claimed.
type Reason struct {
	Code   string `json:"code" doc:"Stable."`
	Detail string `json:"detail"`
}

type reasons []Reason

// add keeps the first reason of each code.
func (r *reasons) add(code, format string, args ...any) {
	if !slices.ContainsFunc(*r, func(had Reason) bool { return had.Code == code }) {
		*r = append(*r, Reason{code, fmt.Sprintf(format, args...)})
	}
}

func (r reasons) sentences() (list []string) {
	for _, reason := range r {
		list = append(list, reason.Detail+" ("+reason.Code+")")
	}
	return list
}

func once[T comparable](list []T, v T) []T {
	if slices.Contains(list, v) {
		return list
	}
	return append(list, v)
}
