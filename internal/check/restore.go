package check

import (
	"context"
	"path"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
)

// restore undoes what the agent did to the paths that match, so that it cannot pass by steering the test runner, nor
// fail through tests of its own.
func (g *grader) restore(ctx context.Context, patterns []string) error {
	if len(patterns) == 0 {
		return nil
	}
	folder, err := g.env.Snapshot(ctx, sandbox.Workspace)
	if err != nil {
		return err
	}
	var gone []tree.Entry
	intact, matching := map[string]bool{".": true}, map[string]bool{}
	for e, err := range folder.Walk(func(name string) bool { return name == ".git" || !intact[path.Dir(name)] }) {
		if err != nil {
			return err
		}
		old, existed := g.Start[e.Path]
		matches := matching[path.Dir(e.Path)] || experiment.MatchesPath(e.Path, patterns)
		if e.Kind == tree.Dir {
			matching[e.Path] = matches
		}
		switch {
		case e.Kind == tree.Dir && (!matches || existed && old.Kind == tree.Dir), !matches:
			intact[e.Path] = true
		default:
			if intact[e.Path], err = g.Start.Holds(e); err != nil {
				return err
			} else if !intact[e.Path] {
				gone = append(gone, tree.Entry{Path: e.Path, Kind: tree.Gone})
			}
		}
	}
	lost := map[string]bool{}
	for name := range g.Start {
		if !intact[name] && !tree.Within(name, ".git") && experiment.MatchesPath(name, patterns) {
			lost[name] = true
		}
	}
	if err := g.env.CopyIn(ctx, sandbox.Workspace, tree.Of(gone...)); err != nil || len(lost) == 0 {
		return err
	}
	return g.env.CopyIn(ctx, sandbox.Workspace, tree.Edit(g.Given, func(e *tree.Entry) bool { return lost[e.Path] && e.Kind != tree.Gone }))
}
