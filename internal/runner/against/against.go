// Package against makes the arms of run --against: the agent set-up that a repository had at some commit, and the one
// in its working tree. It only reads the repository.
package against

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/tree"
)

// The arms' names.
const (
	Baseline  = "baseline"
	Candidate = "candidate"
)

type repository string // its top folder

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	out, err := plan.GitCommand(ctx, string(r), append([]string{"--no-optional-locks"}, args...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New("git: " + cmp.Or(string(bytes.TrimSpace(exit.Stderr)), exit.Error()))
	}
	return string(out), cmp.Or(ctx.Err(), err)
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
	if len(e.File.Arms) > 0 {
		e.Warnings = append(e.Warnings, "The experiment's own arms are set aside, since --against makes its own.")
	}
	if changed, err = apply(ctx, e, getenv); err != nil {
		e.Close()
		return nil, nil, err
	}
	return e, changed, nil
}

func apply(ctx context.Context, e *experiment.Experiment, getenv func(string) string) (changed []string, err error) {
	_, before, after, err := read(ctx, e, e.Against)
	if err != nil {
		return nil, err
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
	return changed, e.SetArms(names, arms, getenv)
}

// Current writes the working tree's set-up into a folder, and returns the repository's top folder.
func Current(ctx context.Context, e *experiment.Experiment, dir string) (top string, _ error) {
	r, _, now, err := read(ctx, e, "")
	if err != nil {
		return "", err
	}
	return string(r), now.write(dir)
}

// read returns the set-up at a ref, and the working tree's. With no ref, both are the working tree's.
func read(ctx context.Context, e *experiment.Experiment, ref string) (r repository, before, after setup, _ error) {
	top, err := repository(e.Home()).git(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		if top, err = repository(".").git(ctx, "rev-parse", "--show-toplevel"); err != nil {
			return r, nil, nil, hint.With(fmt.Errorf("there is no repository in which to find %s: %w", e.Against, err),
				"keep the experiment in the repository whose agent set-up you are changing, or run ablate there")
		}
	}
	r = repository(strings.TrimSuffix(top, "\n"))
	var states [2]state
	for i, ref := range []string{cmp.Or(ref, "HEAD"), "HEAD"} {
		commit, err := r.git(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}")
		if err != nil {
			refs, _ := r.git(ctx, "for-each-ref", "--count=50", "--sort=-committerdate", "--format=%(refname:short)", "refs/heads", "refs/remotes")
			return r, nil, nil, hint.With(hint.With(fmt.Errorf("the repository has no commit %s", ref), "%s", hint.Choices(ref, strings.Fields(refs))),
				"a shallow clone may lack it: git fetch origin %s, and then name FETCH_HEAD", ref)
		}
		if states[i], err = r.at(ctx, strings.TrimSpace(commit)); err != nil {
			return r, nil, nil, err
		}
	}
	if states[1], err = r.workingTree(ctx, states[1]); err != nil {
		return r, nil, nil, err
	}
	if ref == "" {
		states[0] = states[1]
	}
	// A task's own workspace or solution may hold agent files too, and so may a context.
	var ours []string
	for _, name := range append([]string{e.Dir()}, e.Private...) {
		if name, err = filepath.EvalSymlinks(name); err == nil && name != string(r) && tree.Within(name, string(r)) {
			ours = append(ours, name[len(r)+1:])
		}
	}
	private := func(name string) bool {
		return slices.ContainsFunc(ours, func(dir string) bool { return tree.Within(name, dir) })
	}
	if before, err = states[0].setup(private); err == nil {
		after, err = states[1].setup(private)
	}
	if err == nil {
		e.Warnings = append(e.Warnings, leaveCode(before, after)...)
	}
	return r, before, after, err
}

// leaveCode takes out the imported files that are not prose and have not changed, such as package.json. Today's would
// break a task's old commit or give its solution away, and the agent imports the task's own.
func leaveCode(before, after setup) (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		f, was := after[name], before[name]
		if f.importer == "" || after[f.importer].mode == fs.ModeSymlink || slices.Contains([]string{".md", ".mdx", ".mdc", ".txt", ".rst"}, path.Ext(name)) {
			continue
		}
		if f.equal(was) {
			delete(before, name)
			delete(after, name)
		} else {
			warnings = append(warnings, fmt.Sprintf("%s imports %s, which has changed, and so replaces that file in every task's workspace.", f.importer, name))
		}
	}
	return warnings
}

// differences groups the paths that differ into pieces that can stand alone: a skill with its folder, and a file with
// those that it has begun or ceased to import.
func differences(before, after setup) map[string][]string {
	pieces := map[string][]string{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))))) {
		if before[name].equal(after[name]) {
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
