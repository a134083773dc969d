// Package corpus reads a gold corpus: a run for each split, the labels of its trials apart from it, and pins for both.
package corpus

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/scratch"
)

// The splits.
const (
	Development = "development"
	Calibration = "calibration"
	Holdout     = "holdout"
)

// Splits lists them.
var Splits = []string{Development, Calibration, Holdout}

// A Corpus is a folder that has been found to have pins. Close it after use.
type Corpus struct {
	Name string
	dir  string
	pins Pins
	temp *scratch.Dir
}

// An Item is a trial as the detectors judge it, with its label.
type Item struct {
	Split string
	Label Label
	Row   evidence.Row
	// Course is a hash of what it was given and what it did. It is the same for a copy by another name.
	Course string
}

// Name tells the item from all others.
func (i Item) Name() string { return i.Split + "/" + i.Row.Slot().String() }

// A Part is some of a corpus's splits.
type Part struct {
	Items   []Item
	Hash    string // of their pins
	Origins []evidence.Origin
	// ByModel is set unless people gave every label.
	ByModel bool
	// Exempt lists the codes that the corpus need not cover.
	Exempt []string
	// Unlabelled names the trials that are no items.
	Unlabelled []string
}

// Open opens the corpus in a folder, or with none the built-in one. It reads no split.
func Open(dir string) (_ *Corpus, err error) {
	c := &Corpus{Name: "the corpus " + dir, dir: dir}
	if dir == "" {
		if c.temp, err = scratch.New(); err != nil {
			return nil, err
		}
		c.Name, c.dir = "the built-in corpus", c.temp.Next()
		err = Unpack(c.dir)
	}
	if err == nil {
		c.pins, err = readPins(c.dir)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Builtin reports whether it is the built-in corpus.
func (c *Corpus) Builtin() bool { return c.temp != nil }

// Close removes the copy of the built-in corpus.
func (c *Corpus) Close() error {
	if c.temp == nil {
		return nil
	}
	return c.temp.Close()
}

// Read judges these splits afresh, and touches no file of another.
func (c *Corpus) Read(splits ...string) (*Part, error) {
	part, pins := &Part{}, map[string]Pin{}
	for _, split := range splits {
		found, err := part.add(c.dir, split)
		if err != nil {
			return nil, err
		}
		if err := c.pins.hold(c.dir, split, found); err != nil {
			return nil, err
		}
		pins[split] = found
	}
	part.Hash = "sha256:" + evidence.Hash(pins)
	return part, nil
}

// add reads a split, and returns the pin that it would have.
func (p *Part) add(dir, split string) (pin Pin, _ error) {
	if _, err := os.Stat(filepath.Join(dir, split)); errors.Is(err, fs.ErrNotExist) {
		return pin, hint.With(fmt.Errorf("the corpus %s lacks the split %s", dir, split), "make it with `ablate run --out %s`", filepath.Join(dir, split))
	}
	run, err := evidence.Open(filepath.Join(dir, split))
	if err != nil {
		return pin, err
	}
	rows, courses, trials := map[string]evidence.Row{}, map[string]string{}, map[string]map[string]string{}
	for _, planned := range run.Plan.Schedule() {
		trial, err := run.Trial(planned)
		if err == nil && trial != nil {
			err = trial.Verify()
		}
		if err != nil {
			return pin, hint.With(fmt.Errorf("the split %s does not match its pins: %w", split, err), "restore it from a copy")
		}
		row, name := run.Row(planned, trial), planned.Slot.String()
		if err := contract.Judge(&run.Plan, planned, trial, &row); err != nil {
			return pin, err
		}
		if rows[name] = row; trial != nil {
			trials[name] = trial.Digests()
			if courses[name], err = course(planned.Task, trial); err != nil {
				return pin, err
			}
		}
	}
	table, err := run.Table(nil)
	if err != nil {
		return pin, err
	}
	labels, sum, err := readLabels(labelFile(dir, split), rows)
	if err != nil {
		return pin, err
	}
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		if label, ok := labels.Items[name]; ok {
			p.Items = append(p.Items, Item{split, label, rows[name], courses[name]})
		} else {
			p.Unlabelled = append(p.Unlabelled, split+"/"+name)
		}
	}
	p.Origins, p.ByModel, p.Exempt = append(p.Origins, table.Origin), p.ByModel || labels.By != byPerson, append(p.Exempt, labels.Exempt...)
	return Pin{Run: "sha256:" + evidence.Hash(run.Digest(), trials), Labels: sum}, nil
}

func course(task *evidence.Task, t *evidence.Trial) (string, error) {
	events, err := t.Events()
	var acts, steps []string
	for _, e := range events {
		act := fmt.Sprint(e.Type, e.Source, e.Role, e.To, e.Path, e.Args, string(e.Input))
		if acts = append(acts, act); e.Type == evidence.EventToolCall || e.Type == evidence.EventHandoff {
			steps = append(steps, act)
		}
	}
	slices.Sort(acts) // processes that run side by side are seen in any order
	return evidence.Hash(task.Workspace, task.Case, task.Checks, acts, steps), err
}

// Overlaps names the items that stand in more than one split.
func (p *Part) Overlaps() (pairs []string) {
	first := map[string]Item{}
	for _, item := range p.Items {
		if other, seen := first[item.Course]; !seen {
			first[item.Course] = item
		} else if other.Split != item.Split {
			pairs = append(pairs, other.Name()+" and "+item.Name())
		}
	}
	return pairs
}
