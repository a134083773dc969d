package blind

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

// Classes are those that a pair can have.
var Classes = []string{compare.CaseImproved, compare.CaseUnchanged, compare.CaseRegressed, compare.CaseHardFailure}

// Ratings is one rater's labels.yaml.
type Ratings struct {
	yamlfile.Versioned
	Rater       string            `json:"rater"`
	By          string            `json:"rated_by" enum:"person,model" doc:"A model's labels are set beside people's, and never count."`
	Blinded     bool              `json:"blinded" doc:"The rater saw neither the key, nor the runs, nor another's labels."`
	Adjudicates bool              `json:"adjudicates,omitempty" doc:"These settle the items on which the other two differ."`
	Labels      map[string]Rating `json:"labels" doc:"By item."`
}

// A Rating is of one item.
type Rating struct {
	Better      string   `json:"better,omitempty" enum:"A,B,neither" doc:"Without it the item is unrated."`
	HardFailure []string `json:"hard_failure,omitempty" doc:"A, B, both or none."`
}

// A Rater is a file of ratings, unblinded.
type Rater struct {
	Name                         string
	Person, Blinded, Adjudicates bool
	Classes                      map[string]string // by item
}

// ReadRaters reads some files of labels, or with none those in the study's folder for them.
func ReadRaters(dir string, files []string, key Cover) (raters []Rater, _ error) {
	if files == nil {
		entries, _ := os.ReadDir(filepath.Join(dir, LabelsDir)) // there may be none yet
		for _, e := range entries {
			if !strings.HasPrefix(e.Name(), ".") {
				files = append(files, filepath.Join(dir, LabelsDir, e.Name()))
			}
		}
	}
	for _, file := range files {
		r, err := readRater(file, key)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(raters, func(other Rater) bool { return strings.EqualFold(other.Name, r.Name) }) {
			return nil, hint.With(fmt.Errorf("%s is a second file by %s", file, r.Name), "give each rater one file; an adjudicator is a third person")
		}
		if len(r.Classes) > 0 {
			raters = append(raters, r)
		}
	}
	return raters, nil
}

func readRater(file string, key Cover) (Rater, error) {
	var f Ratings
	doc, err := yamlfile.Read(file, &f, nil)
	if errors.Is(err, fs.ErrNotExist) {
		err = hint.With(fmt.Errorf("there are no labels %s", file), "name a rater's copy of %s/labels.yaml", RatersDir)
	}
	if err != nil {
		return Rater{}, err
	}
	r := Rater{strings.TrimSpace(f.Rater), f.By == "person", f.Blinded, f.Adjudicates, map[string]string{}}
	var errs []error
	for _, id := range doc.Keys("labels") {
		item, known := key.Items[id]
		switch rating := f.Labels[id]; {
		case !known:
			errs = append(errs, hint.With(doc.Errorf("labels."+id, "the study has no item %s", id), "%s", hint.Choices(id, slices.Sorted(maps.Keys(key.Items)))))
		case slices.ContainsFunc(rating.HardFailure, func(side string) bool { return side != sideA && side != sideB }):
			errs = append(errs, hint.With(doc.Errorf("labels."+id+".hard_failure", "the trials of %s are called A and B", id), "write [], [A], [B] or [A, B]"))
		case rating.Better != "":
			r.Classes[id] = rating.class(item.Candidate)
		}
	}
	if len(r.Classes) > 0 && (r.Name == "" || f.By == "") {
		errs = append(errs, hint.With(doc.Errorf("rater", "the labels do not say whose they are"), "fill in rater, rated_by and blinded"))
	}
	return r, errors.Join(errs...)
}

func (r Rating) class(candidate string) string {
	switch {
	case slices.Contains(r.HardFailure, candidate):
		return compare.CaseHardFailure
	case r.Better == candidate:
		return compare.CaseImproved
	case r.Better == "neither":
		return compare.CaseUnchanged
	}
	return compare.CaseRegressed
}
