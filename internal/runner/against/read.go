package against

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// read returns the set-up at a ref, and that at head or else the working tree's. With no ref, both are the latter.
func read(ctx context.Context, e *experiment.Experiment, ref, head string) (r repository, before, after setup, _ error) {
	top, err := repository(e.Home()).git(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		if top, err = repository(".").git(ctx, "rev-parse", "--show-toplevel"); err != nil {
			return r, nil, nil, hint.With(fmt.Errorf("there is no repository in which to find %s: %w", e.Against, err),
				"keep the experiment in the repository whose agent set-up you are changing, or run ablate there")
		}
	}
	r = repository(strings.TrimSuffix(top, "\n"))
	var states [2]state
	for i, ref := range []string{cmp.Or(ref, "HEAD"), cmp.Or(head, "HEAD")} {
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
	if head == "" {
		if states[1], err = r.workingTree(ctx, states[1]); err != nil {
			return r, nil, nil, err
		}
	}
	if ref == "" {
		states[0] = states[1]
	}
	// A task's own workspace or solution may hold agent files too, and so may a context.
	inside := func(paths ...string) func(name string) bool {
		var dirs []string
		for _, dir := range paths {
			if dir := tree.Real(dir); dir != string(r) && tree.Within(dir, string(r)) {
				dirs = append(dirs, dir[len(r)+1:])
			}
		}
		return func(name string) bool {
			return slices.ContainsFunc(dirs, func(dir string) bool { return tree.Within(name, dir) })
		}
	}
	inputs, home := inside(e.Private...), inside(e.Dir())
	var roles []string
	if e.Contract != nil {
		for _, role := range e.Contract.Roles {
			roles = append(roles, role.Path)
		}
	}
	private := func(name string) bool { return inputs(name) || home(name) }
	if before, err = states[0].setup(private, roles); err == nil {
		after, err = states[1].setup(private, roles)
	}
	if err == nil {
		err = passedOver(states, func(name string) bool { return home(name) && !inputs(name) })
	}
	if err == nil {
		var warnings []string
		warnings, err = settleImports(states, before, after)
		e.Warnings = append(e.Warnings, warnings...)
	}
	return r, before, after, err
}

// passedOver refuses to go on if an agent file has changed in the experiment's own folder, which no workspace has.
func passedOver(states [2]state, hidden func(name string) bool) error {
	for _, name := range slices.Concat(states[0].names, states[1].names) {
		if !agent.InSetup(name) || !hidden(name) {
			continue
		}
		was, err := states[0].find(name)
		now, other := states[1].find(name)
		if err = errors.Join(err, other); err != nil || !was.equal(now) {
			return cmp.Or(err, hint.With(fmt.Errorf("%s has changed, but lies in the experiment's folder, which is left out of every workspace", name),
				"keep ablate.yaml at the top of the repository, or in a folder of its own"))
		}
	}
	return nil
}

// settleImports gives each set-up its own state's version of a file that only the other imports, or that arm alone
// would get a file from later than the task. An unchanged file that is not prose, such as package.json, goes from both:
// today's would break an old commit or give its solution away, and the agent imports the task's own.
func settleImports(states [2]state, before, after setup) (warnings []string, err error) {
	for _, name := range paths(before, after) {
		importer, sides := cmp.Or(after[name].importer, before[name].importer), []setup{before, after}
		if importer == "" {
			continue
		}
		linked := before[importer].mode == fs.ModeSymlink || after[importer].mode == fs.ModeSymlink
		oneSided := before[name].mode == 0 || after[name].mode == 0
		for i, side := range sides {
			if f, err := states[i].find(name); err != nil {
				return nil, err
			} else if side[name].mode == 0 && f.mode != 0 {
				side[name] = f
			}
		}
		switch same := before[name].equal(after[name]); {
		case !linked && !isProse(name) && same:
			delete(before, name)
			delete(after, name)
		case !linked && !isProse(name):
			warnings = append(warnings, fmt.Sprintf("%s imports %s, which has changed, and so replaces that file in every task's workspace.", importer, name))
		case oneSided && same:
			warnings = append(warnings, fmt.Sprintf("Only one arm's %s imports %s. Both get today's copy, which may tell of work that a task asks for.", importer, name))
		}
	}
	return warnings, nil
}

func isProse(name string) bool {
	base := strings.ToLower(path.Base(name))
	return slices.Contains([]string{".md", ".mdx", ".mdc", ".txt", ".rst"}, path.Ext(base)) &&
		base != "cmakelists.txt" && !strings.Contains(name, "requirements") && !strings.HasPrefix(base, "constraints")
}

func paths(before, after setup) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)))))
}
