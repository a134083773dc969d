package against

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/tree"
)

// A Change is the set-ups of two commits, of which the second is not trusted.
type Change struct{ before, after setup }

// Between reads the set-ups of two commits of the repository that holds the experiment.
func Between(ctx context.Context, e *experiment.Experiment, from, to string) (c Change, err error) {
	_, c.before, c.after, err = read(ctx, e, from, to)
	return c, err
}

// Files returns the paths that differ.
func (c Change) Files() []string {
	return slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(differences(c.before, c.after)))...)))
}

// Apply gives the experiment an arm for each set-up.
func (c Change) Apply(e *experiment.Experiment, getenv func(string) string) error {
	for _, s := range []setup{c.before, c.after} {
		if err := s.contained(); err != nil {
			return err
		}
		// Or a planted task.yaml would spare the files beside it their test.
		maps.DeleteFunc(s, func(name string, f file) bool { return plan.Hides(name, f.content) })
	}
	_, err := apply(e, c.before, c.after, getenv)
	return err
}

// contained refuses a link that leaves the set-up. A context gets what such a link leads to, which could be any file of this machine.
func (s setup) contained() error {
	const root = "/\x00" // which no link can name, to come back in
	readlink := func(name string) (string, bool) { return string(s[name].content), s[name].mode == fs.ModeSymlink }
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if target, ok := readlink(name); ok {
			if end, ok := tree.Resolve(root, name, readlink); !ok || path.IsAbs(target) || !tree.Within(end, root) {
				return hint.With(fmt.Errorf("the link %s leads to nothing in the repository", name), "commit the file in its place")
			}
		}
	}
	return nil
}
