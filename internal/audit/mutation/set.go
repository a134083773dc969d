// Package mutation breaks a copy of a workflow, or of its scripted behaviour.
package mutation

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gate"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/yamlfile"
)

// A Set is the file that --mutation-set names.
type Set struct {
	yamlfile.Versioned
	Mutations []Mutation `json:"mutations"`
}

// A Mutation is one way to break a workflow.
type Mutation struct {
	ID     string   `json:"id"`
	Expect string   `json:"expect,omitempty" doc:"The code of a finding, or a rule of the gate. By default any block will do."`
	Tasks  []string `json:"tasks,omitempty" doc:"Those to run, or patterns for them. By default all."`
	Edits  []Edit   `json:"edits,omitempty"`
	Script string   `json:"script,omitempty" doc:"A file of rules for the scripted model, in place of the arm's."`

	// Damage stands for a fault of the observer's, which no workflow can commit. It is done to the mutant's events.
	Damage func([]evidence.Event) []evidence.Event `json:"-"`
}

// An Edit changes a file as the agent gets it.
type Edit struct {
	File    string  `json:"file" doc:"In the workspace, or after ~/ in the home folder."`
	Replace string  `json:"replace,omitempty" doc:"A text in it. Without this, with is the whole file."`
	With    *string `json:"with,omitempty"`
	Append  string  `json:"append,omitempty" doc:"A line for its end."`
	Remove  bool    `json:"remove,omitempty"`
}

// Load reads a set for an experiment.
func Load(file string, e *experiment.Experiment) ([]Mutation, error) {
	var set Set
	doc, err := yamlfile.Read(file, &set, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hint.With(fmt.Errorf("there is no mutation set %s", file), "`ablate schema mutations` has its keys")
	} else if err != nil {
		return nil, err
	}
	var errs []error
	fault := func(key, mend, format string, args ...any) {
		errs = append(errs, hint.With(doc.Errorf(key, format, args...), "%s", mend))
	}
	if len(set.Mutations) == 0 {
		fault("mutations", "add one, as in mutations: [{id: no-guide, edits: [{file: AGENTS.md, remove: true}]}]", "the set has no mutation")
	}
	expectable, ids := slices.Concat(slices.Sorted(maps.Keys(contract.Codes)), gate.Blocking()), map[string]bool{}
	for i := range set.Mutations {
		m, key := &set.Mutations[i], fmt.Sprint("mutations.", i)
		if !regexp.MustCompile(`^[\w-]+$`).MatchString(m.ID) || ids[m.ID] {
			fault(key+".id", "give each a name of its own, in letters, digits and dashes", "%q will not do for an id", m.ID)
		}
		if ids[m.ID] = true; m.Expect != "" && !slices.Contains(expectable, m.Expect) {
			fault(key+".expect", hint.Choices(m.Expect, expectable), "%q is no code, and no rule that blocks", m.Expect)
		}
		for _, pattern := range m.Tasks {
			if !slices.ContainsFunc(e.Tasks, func(t experiment.Task) bool { return Mutation{Tasks: []string{pattern}}.Takes(t.ID) }) {
				fault(key+".tasks", "`ablate tasks list` has them", "no chosen task matches %q", pattern)
			}
		}
		if m.Script != "" && !filepath.IsAbs(m.Script) {
			m.Script, _ = filepath.Abs(filepath.Join(filepath.Dir(file), m.Script)) // else it is not found
		}
		if _, err := os.Stat(m.Script); m.Script != "" && err != nil {
			fault(key+".script", "write it relative to this file", "there is no script %s", m.Script)
		}
		if m.Script == "" && len(m.Edits) == 0 {
			fault(key, "give it edits or a script", "the mutation %s changes nothing", m.ID)
		}
		for j, edit := range m.Edits {
			ways := slices.DeleteFunc([]bool{edit.With != nil, edit.Append != "", edit.Remove}, func(given bool) bool { return !given })
			if edit.File == "" || len(ways) != 1 || edit.Replace != "" && edit.With == nil {
				fault(fmt.Sprint(key, ".edits.", j), "write {file: F, replace: OLD, with: NEW}, {file: F, append: LINE} or {file: F, remove: true}", "an edit needs a file, and one thing to do to it")
			}
		}
	}
	return set.Mutations, errors.Join(errs...)
}

// Takes reports whether the mutation is tried on a task.
func (m Mutation) Takes(task string) bool {
	return len(m.Tasks) == 0 || experiment.MatchesTask(task, m.Tasks...)
}
