// Package prune finds out which sections of an instruction file earn their tokens. It makes an experiment whose arms
// have balanced subsets of them, so that every trial informs every section.
package prune

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/against"
	"github.com/ablate/ablate/internal/stats"
	"github.com/ablate/ablate/internal/textfile"
	"github.com/ablate/ablate/internal/tree"
)

const maxBytes = 4 << 20

// A Study is a file with the experiment that tries its sections.
type Study struct {
	Experiment *experiment.Experiment
	Document
	file   string // as the user named it
	design []compare.Contrast
	place
}

// A place is how an arm comes to have the file.
type place struct {
	arm  string // the experiment's arm that the others are made from, if there is one
	base experiment.ArmFile
	// The file is at this path of the workspace, or else it is this one of the arm's instructions.
	path        string
	instruction int
}

// New gives an experiment the arms that try a file's sections, in place of its own.
func New(ctx context.Context, e *experiment.Experiment, file string, level int, getenv func(string) string) (*Study, error) {
	text, err := textfile.Read(file, maxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hint.With(fmt.Errorf("there is no %s", file), "name an instruction file, such as AGENTS.md")
	} else if err != nil {
		return nil, err
	}
	s := &Study{Experiment: e, file: file}
	if s.Document, err = Split(string(text), level); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if len(e.Matrix.Model)+len(e.Matrix.Agent) > 0 {
		return nil, hint.With(e.Doc.Errorf("matrix", "prune takes one agent and one model"), "choose them with --agent and --model")
	}
	if s.place, err = locate(ctx, e, tree.Real(file)); err != nil {
		return nil, err
	}
	var names []string
	arms := map[string]experiment.ArmFile{}
	for _, subset := range stats.Design(len(s.Sections)) {
		c := compare.Contrast{Has: subset}
		for side := range c.Arms {
			keep, name := make([]bool, len(subset)), "sections-"
			for i, has := range subset {
				keep[i] = has == (side == 0)
				name += map[bool]string{true: "1", false: "0"}[keep[i]]
			}
			version, err := e.Temp("prune", name, filepath.Base(file))
			if err == nil {
				err = write(version, s.With(keep))
			}
			if err != nil {
				return nil, err
			}
			c.Arms[side], names, arms[name] = name, append(names, name), s.with(version, keep)
		}
		s.design = append(s.design, c)
	}
	e.Name, e.StopEarly = "prune-"+filepath.Base(file), false
	return s, e.SetArms(names, arms, getenv)
}

// Size returns that of the question about each section, given that of a run of two arms.
func (s *Study) Size(run compare.Size) compare.Size {
	run.Repeats, run.Questions = run.Repeats*len(s.design), len(s.Sections)
	return run
}

func write(file, text string) error { return tree.WriteFile(file, []byte(text)) }

// with returns the arm that has a version of the file, which holds these sections.
func (s *Study) with(version string, keep []bool) experiment.ArmFile {
	arm := s.base
	arm.Baseline, arm.Instructions, arm.Files = "", slices.Clone(arm.Instructions), map[string]string{}
	switch maps.Copy(arm.Files, s.base.Files); {
	case s.path != "":
		arm.Files[s.path] = version
	case strings.TrimSpace(s.With(keep)) == "":
		arm.Instructions = slices.Delete(arm.Instructions, s.instruction, s.instruction+1)
	default:
		arm.Instructions[s.instruction] = version
	}
	return arm
}

// locate finds the set-up that the file is part of: the working tree's, an arm's, or else the tasks' own.
func locate(ctx context.Context, e *experiment.Experiment, file string) (p place, err error) {
	within := func(dir string) string {
		if dir = tree.Real(dir); tree.Within(file, dir) {
			return strings.TrimPrefix(file[len(dir):], "/")
		}
		return ""
	}
	if e.Against != "" {
		var top string
		if p.base.Context.Path, err = e.Temp("setup"); err == nil {
			top, err = against.Current(ctx, e, p.base.Context.Path)
		}
		if p.base.Replaces, p.path = true, within(top); err == nil && p.path == "" {
			err = hint.With(fmt.Errorf("%s is not in the repository", file), "move it to where the agent reads it")
		}
		return p, err
	}
	for _, arm := range e.Arms {
		p = place{arm: arm.Name, base: e.File.Arms[arm.Name]}
		for name, source := range arm.Files {
			if tree.Real(source) == file {
				p.path = name
			}
		}
		if p.path == "" && arm.Context.Path != "" {
			p.path = within(arm.Context.Path)
		}
		if p.instruction = slices.IndexFunc(arm.Instructions, func(name string) bool { return tree.Real(name) == file }); p.path != "" || p.instruction >= 0 {
			return p, nil
		}
	}
	if p = (place{path: filepath.Base(file)}); len(e.Arms) > 0 {
		p.arm, p.base = e.Arms[0].Name, e.File.Arms[e.Arms[0].Name]
	}
	for _, task := range e.Tasks {
		if w := task.Workspace; !w.IsZero() && within(w.Path+w.Git) != "" {
			p.path = within(w.Path + w.Git)
		}
	}
	return p, nil
}
