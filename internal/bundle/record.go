package bundle

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/version"
)

// What a bundle has besides a run's own files.
const (
	RecordFile    = "bundle.json"
	readmeFile    = "README.md"
	experimentDir = "experiment"
	serversDir    = "servers"
)

// A Record is bundle.json. It holds none of the values that it counts.
type Record struct {
	Format      int               `json:"format"`
	Run         string            `json:"run" doc:"The ID of the original, which the bundle keeps."`
	Original    map[string]string `json:"original" doc:"The SHA-256 of the original's run.json, and of its run.dsse.json if it is signed."`
	Masked      []Tally           `json:"masked"`
	Left        []Tally           `json:"left" doc:"What looks private and was not masked, and the files that could not be searched."`
	Regraded    int               `json:"regraded" doc:"The trials whose checks read something masked, and which were graded again at export."`
	Needs       []Need            `json:"needs" doc:"What it takes to run the experiment, and the bundle could not carry."`
	Differences []string          `json:"differences" doc:"The ways in which the bundle's experiment is not the one that ran."`
	Warnings    []string          `json:"warnings" doc:"Its reports repeat them."`
}

// A Tally counts one kind of value.
type Tally struct {
	Kind   secret.Kind    `json:"kind" enum:"credential,email,path,file"`
	Reason string         `json:"reason,omitempty" enum:"kept,example,dependency,name,unsearched" doc:"Why it was left."`
	Values int            `json:"values,omitempty" doc:"How many distinct ones."`
	Count  int            `json:"count" doc:"How often they occur."`
	Files  map[string]int `json:"files" doc:"The count in each. A path in a layer follows a colon. One folder stands for all its dependencies or git objects."`

	values map[*secret.StandIn]bool
}

// The reasons for which something is left.
const (
	LeftKept       = "kept"
	LeftExample    = "example"
	LeftDependency = "dependency"
	LeftName       = "name"
	LeftUnsearched = "unsearched"
)

var reasons = map[string]string{
	LeftKept:       "--keep names them",
	LeftExample:    "they are nobody's, as at example.com, and the experiment's inputs use them",
	LeftDependency: "they occur only in installed packages",
	LeftName:       "they are in the names of tasks or arms",
	LeftUnsearched: "they are compressed, pictures or UTF-16, and could not be searched",
}

// A Need is something that whoever runs the experiment has to supply.
type Need struct {
	Kind   string `json:"kind" enum:"variable,mount,server,agent,model,program,image"`
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

type tallyKey struct {
	kind   secret.Kind
	reason string
}

type tallies map[tallyKey]*Tally

func (all tallies) of(key tallyKey) *Tally {
	if all[key] == nil {
		all[key] = &Tally{Kind: key.kind, Reason: key.reason, Files: map[string]int{}, values: map[*secret.StandIn]bool{}}
	}
	return all[key]
}

// in returns a function that counts a value in a file.
func (all tallies) in(file string) func(*secret.StandIn) {
	return func(s *secret.StandIn) {
		t := all.of(tallyKey{s.Kind, s.Left})
		t.Files[file]++
		t.values[s] = true
	}
}

// add counts what was found in a layer.
func (all tallies) add(layer string, inner tallies) {
	for key, found := range inner {
		t := all.of(key)
		maps.Copy(t.values, found.values)
		for name, n := range found.Files {
			t.Files[layer+":"+name] = n
		}
	}
}

func (all tallies) sum() (masked, left []Tally) {
	masked, left = []Tally{}, []Tally{}
	for _, t := range slices.SortedFunc(maps.Values(all), func(a, b *Tally) int { return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Kind, b.Kind)) }) {
		for _, n := range t.Files {
			t.Count += n
		}
		if t.Reason != LeftUnsearched {
			t.Values = len(t.values)
		}
		if t.Reason == "" {
			masked = append(masked, *t)
		} else {
			left = append(left, *t)
		}
	}
	return masked, left
}

// Caveats returns the ways in which the experiment in a folder is not the one that ran, if it is a bundle's.
func Caveats(dir string) (caveats []string, _ error) {
	var r Record
	file := filepath.Join(filepath.Dir(dir), RecordFile)
	if data, err := os.ReadFile(file); err == nil && filepath.Base(dir) == experimentDir {
		_ = json.Unmarshal(data, &r) // another tool's file of this name gives none
	}
	if err := version.Check(file, int64(r.Format)); err != nil {
		return nil, err
	}
	for _, text := range r.Differences {
		caveats = append(caveats, "This experiment is from a bundle, and is not quite the one that ran. "+text)
	}
	return caveats, nil
}
