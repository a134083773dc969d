// Package against makes the arms of run --against: the agent set-up that a repository had at some commit, and the one
// in its working tree. It only reads the repository.
package against

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/git"
	"github.com/ablate/ablate/internal/hint"
)

// The arms' names.
const (
	Baseline  = "baseline"
	Candidate = "candidate"
)

type repository string // its top folder

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	return git.Output(ctx, string(r), args...)
}

// ErrSame is wrapped by the error for a set-up that has not changed.
var ErrSame = errors.New("there is nothing to compare")

// Load reads an experiment, and gives it the arms that its Against asks for, if it has one. It returns the pieces
// that differ between those.
func Load(ctx context.Context, file string, choice experiment.Choice, getenv func(string) string) (_ *experiment.Experiment, changed []string, _ error) {
	e, err := experiment.Load(file, choice, getenv)
	if err != nil || e.Against == "" {
		return e, nil, err
	}
	_, before, after, err := read(ctx, e, e.Against, "")
	if err == nil {
		changed, err = apply(e, before, after, getenv)
	}
	if err != nil {
		e.Close()
		return nil, nil, err
	}
	return e, changed, nil
}

func apply(e *experiment.Experiment, before, after setup, getenv func(string) string) (changed []string, _ error) {
	if len(e.File.Arms) > 0 {
		e.Warnings = append(e.Warnings, "The experiment's own arms are set aside, since --against makes its own.")
	}
	pieces := differences(before, after)
	if changed = slices.Sorted(maps.Keys(pieces)); changed == nil {
		return nil, hint.With(fmt.Errorf("the working tree has the same agent set-up as %s, so %w", e.Against, ErrSame),
			"edit AGENTS.md or another agent file, or name an older ref; files that git ignores are not looked at")
	}
	names, setups := []string{Baseline, Candidate}, []setup{before, after}
	for _, piece := range changed {
		if !e.Choice.Each || len(changed) == 1 {
			break
		}
		if adapter, err := agent.Lookup(cmp.Or(e.Agent.Name, experiment.DefaultAgent)); err == nil && e.Agent.Command == "" && e.Matrix.Agent == nil && adapter.Foreign(pieces[piece][0]) {
			e.Warnings = append(e.Warnings, fmt.Sprintf("%s is for another agent, and gets no arm of its own.", piece))
			continue
		}
		one := maps.Clone(before)
		for _, name := range pieces[piece] {
			if delete(one, name); after[name].mode != 0 {
				one[name] = after[name]
			}
		}
		names, setups = append(names, armName(piece, names)), append(setups, one)
	}
	arms := map[string]experiment.ArmFile{}
	for i, name := range names {
		dir, err := e.Temp("against", name)
		if err == nil {
			err = setups[i].write(dir)
		}
		if err != nil {
			return nil, err
		}
		arms[name] = experiment.ArmFile{Context: experiment.Source{Path: dir}, Replaces: true}
	}
	if len(e.Choice.Arms) > 0 && !slices.Contains(e.Choice.Arms, Baseline) {
		e.Choice.Arms = append([]string{Baseline}, e.Choice.Arms...) // no piece means anything without it
	}
	return changed, e.SetArms(names, arms, getenv)
}

// Current writes the working tree's set-up into a folder, and returns the repository's top folder.
func Current(ctx context.Context, e *experiment.Experiment, dir string) (top string, _ error) {
	r, _, now, err := read(ctx, e, "", "")
	if err != nil {
		return "", err
	}
	return string(r), now.write(dir)
}

// differences groups the paths that differ into pieces that can stand alone: a skill with its folder, and a file with
// those that it has begun or ceased to import.
func differences(before, after setup) map[string][]string {
	pieces := map[string][]string{}
	for _, name := range paths(before, after) {
		if before[name].equal(after[name]) || path.Ext(name) == ".md" && before[name].readsAs(after[name]) {
			continue
		}
		piece := name
		for before[piece].mode == 0 && after[piece].importer != "" || after[piece].mode == 0 && before[piece].importer != "" {
			importer := cmp.Or(after[piece].importer, before[piece].importer)
			if before[importer].equal(after[importer]) {
				break
			}
			piece = importer
		}
		for dir := path.Dir(piece); dir != "."; dir = path.Dir(dir) {
			if skill := dir + "/" + experiment.SkillFile; before[skill].mode|after[skill].mode != 0 {
				piece = dir
			}
		}
		pieces[piece] = append(pieces[piece], name)
	}
	return pieces
}

// armName makes an arm's name of a path: skills-release of .claude/skills/release.
func armName(piece string, taken []string) string {
	if top, rest, ok := strings.Cut(piece, "/"); ok && strings.HasPrefix(top, ".") {
		piece = rest
	}
	name := strings.TrimLeft(strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '_') {
			return r
		}
		return '-'
	}, piece[max(0, len(piece)-56):]), ".-")
	unique := cmp.Or(name, "piece")
	for n := 2; slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, unique) }); n++ {
		unique = fmt.Sprintf("%s_%d", name, n)
	}
	return unique
}
