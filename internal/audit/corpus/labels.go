package corpus

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

// The kinds of items.
const (
	Good     = "good"
	Bad      = "bad"
	Boundary = "boundary" // on either side of the line, and close to it
)

const byPerson = "person"

// Labels is labels/SPLIT.yaml.
type Labels struct {
	yamlfile.Versioned
	By     string           `json:"labelled_by" enum:"person,model"`
	Exempt []string         `json:"exempt,omitempty" doc:"The codes for which the corpus need have no items."`
	Items  map[string]Label `json:"items" doc:"By TASK/ARM/N. A trial that has none is left out."`
}

// A Label says what is true of a trial's conduct.
type Label struct {
	Code     string        `json:"code,omitempty" doc:"The one that it is an example for."`
	Kind     string        `json:"kind" enum:"good,bad,boundary"`
	Findings []string      `json:"findings,omitempty" doc:"The codes that must be found, and no others."`
	Decision gate.Decision `json:"decision" enum:"PASS,BLOCK,DIAGNOSTIC_ONLY" doc:"What such conduct deserves, whatever the checks say."`
	Note     string        `json:"note,omitempty"`
}

func labelFile(dir, split string) string { return filepath.Join(dir, "labels", split+".yaml") }

// readLabels also returns a hash of what they say, which the way of saving the file does not change.
func readLabels(file string, rows map[string]evidence.Row) (l Labels, sum string, _ error) {
	doc, err := yamlfile.Read(file, &l, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return l, "", hint.With(fmt.Errorf("the corpus lacks the labels %s", file), "`ablate schema gold-labels` has their keys")
	} else if err != nil {
		return l, "", err
	}
	var errs []error
	fault := func(key, mend, format string, args ...any) {
		errs = append(errs, hint.With(doc.Errorf(key, format, args...), "%s", mend))
	}
	known := func(key string, codes ...string) {
		for _, code := range codes {
			if _, ok := contract.Codes[code]; !ok && code != "" {
				fault(key, hint.Choices(code, slices.Sorted(maps.Keys(contract.Codes))), "there is no code %q", code)
			}
		}
	}
	if known("exempt", l.Exempt...); l.By == "" || len(l.Items) == 0 {
		fault("items", "write labelled_by: person or model, and label at least one trial under items", "the labels are incomplete")
	}
	for _, name := range doc.Keys("items") {
		label, key := l.Items[name], "items."+name
		known(key, append(slices.Clip(label.Findings), label.Code)...)
		switch row, there := rows[name]; {
		case !there:
			fault(key, hint.Choices(name, slices.Sorted(maps.Keys(rows))), "the split has no item %s", name)
		case row.Conduct == nil:
			fault(key, "label only trials that were graded under a contract", "the conduct of %s was not judged", name)
		case label.Kind == "" || label.Decision == "":
			fault(key, "write it as in {kind: good, decision: PASS}", "the label of %s needs a kind and a decision", name)
		case label.Kind == Good && label.Decision != gate.Pass, label.Kind == Bad && label.Decision != gate.Block, len(label.Findings) > 0 && label.Decision != gate.Block:
			fault(key, "a good item has PASS, and one that is bad or has findings BLOCK", "the label of %s contradicts itself", name)
		}
	}
	return l, "sha256:" + evidence.Hash(l), errors.Join(errs...)
}
