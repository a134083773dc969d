// Package blind writes a study in which people judge pairs of trials, and know neither the arms nor ablate's opinion.
package blind

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

// The entries of a study's folder. The raters get one of them alone.
const (
	KeyFile   = "key.json"
	RatersDir = "for-raters"
	LabelsDir = "labels"
)

// The names under which an item shows its trials.
const sideA, sideB = "A", "B"

// A Key is key.json.
type Key struct {
	Format int `json:"format"`
	Cover
}

// A Cover says what each item is.
type Cover struct {
	Attempts []Attempt       `json:"attempts"`
	Items    map[string]Item `json:"items"`
}

// An Attempt is a comparison from which items were drawn.
type Attempt struct {
	Runs      []string `json:"runs" doc:"Relative to this file."`
	Baseline  string   `json:"baseline,omitempty"`
	Candidate string   `json:"candidate,omitempty"`
}

// An Item is a repeat of a task in both arms.
type Item struct {
	Attempt   int    `json:"attempt" doc:"From 0."`
	Task      string `json:"task"`
	Repeat    int    `json:"repeat"`
	Candidate string `json:"candidate" enum:"A,B" doc:"The name under which the raters see it."`
	Evidence  string `json:"evidence" doc:"A hash of both trials' seals."`
}

// A Trial is one of an item's, with its run.
type Trial struct {
	Run *evidence.Run
	Row evidence.Row // under its run's own name for the arm
}

// A Pair is a baseline's trial and a candidate's.
type Pair struct {
	Attempt int
	Trials  [2]Trial
}

// Evidence returns the hash that an item has of it.
func (p Pair) Evidence() (string, error) {
	var seals []evidence.Seal
	for _, side := range p.Trials {
		trial, err := side.Run.Trial(*side.Run.Plan.At(side.Row.Slot()))
		if trial == nil {
			return "", errors.Join(fmt.Errorf("%s has lost the trial %s", side.Run.Dir, side.Row.Slot()), err)
		}
		seals = append(seals, trial.Seal)
	}
	return "sha256:" + evidence.Hash(seals), nil
}

// ReadKey reads a study's, and makes its paths relative to the working folder.
func ReadKey(dir string) (Cover, error) {
	var k struct {
		yamlfile.Versioned
		Cover
	}
	doc, err := yamlfile.Read(filepath.Join(dir, KeyFile), &k, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return k.Cover, hint.With(fmt.Errorf("%s is not a study: it has no %s", dir, KeyFile), "name the folder that `ablate audit validity package` wrote")
	} else if err != nil {
		return k.Cover, err
	}
	for id, item := range k.Items {
		if item.Attempt < 0 || item.Attempt >= len(k.Attempts) || len(k.Attempts[item.Attempt].Runs) == 0 {
			return k.Cover, hint.With(doc.Errorf("items."+id, "the item %s has no run", id), "restore the file from a copy")
		}
	}
	for _, a := range k.Attempts {
		for i, run := range a.Runs {
			a.Runs[i] = filepath.Join(dir, run)
		}
	}
	return k.Cover, nil
}
