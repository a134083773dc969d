package check

import (
	"context"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

const maxFileText = 64 << 20

func checkFile(_ context.Context, g *grader, c experiment.Check) (finding, error) {
	if g.Result == nil {
		return finding{}, errNoResult
	}
	want := c.File
	if want.Unchanged != nil {
		changed, err := g.firstChange(want.Path)
		switch {
		case err != nil:
			return finding{}, err
		case *want.Unchanged && changed != "":
			return wrong("%s was changed", g.quote(changed)), nil
		case !*want.Unchanged && changed == "":
			return wrong("%s is unchanged", want.Path), nil
		}
	}
	if want.Exists == nil && want.IsZero() {
		return finding{}, nil
	}
	mustExist := want.Exists == nil || *want.Exists
	e, text, found, err := g.look(want.Path, !want.IsZero())
	_, isLink := g.Result.Readlink(want.Path)
	switch {
	case err != nil:
		return finding{}, err
	case !mustExist && (found || isLink):
		return wrong("%s exists", want.Path), nil
	case mustExist && !found && isLink:
		return wrong("%s is a link to nothing in the workspace", want.Path), nil
	case mustExist && !found:
		return wrong("%s does not exist", want.Path), nil
	case want.IsZero():
		return finding{}, nil
	case e.Kind != tree.File || e.Size > maxFileText:
		return wrong("%s is not a file of at most %d MiB", want.Path, maxFileText>>20), nil
	}
	return g.checkText(text, want.Text, strings.TrimSpace)
}

// look finds a path among the hidden files, or else in the result, where it follows links that stay inside.
func (g *grader) look(name string, read bool) (e tree.Entry, text string, found bool, err error) {
	src := g.Hidden
	if _, isHidden := g.hidden[name]; !isHidden {
		resolved, ok := tree.Resolve(g.Root, name, g.Result.Readlink)
		if !ok || !tree.Within(resolved, g.Root) {
			return e, "", false, nil
		}
		if e, found = g.Result.Entry("." + strings.TrimPrefix(resolved, g.Root)); !found {
			return e, "", false, nil
		}
		src, name = tree.Of(e), e.Path
	}
	for e, err := range src {
		if err != nil || e.Path == name {
			var content strings.Builder
			if err == nil && read && e.Kind == tree.File && e.Size <= maxFileText {
				err = e.WriteTo(&content)
			}
			return e, content.String(), true, err
		}
	}
	return e, "", false, nil
}

// firstChange returns a path at or below name that the agent changed, or "". It looks at the agent's own
// result, since the hidden files would undo what it asks about.
func (g *grader) firstChange(name string) (string, error) {
	changes, err := g.Start.Changes(g.Result, name, 0)
	for _, e := range changes {
		// Merely running the tests in a folder leaves such things as __pycache__ in it.
		_, existed := g.Start[e.Path]
		below := strings.Split(strings.TrimPrefix(e.Path, name+"/"), "/")
		if e.Kind != tree.Dir {
			below = below[:len(below)-1]
		}
		if existed || e.Path == name || !slices.ContainsFunc(below, tree.IsCacheName) {
			return e.Path, err
		}
	}
	return "", err
}
