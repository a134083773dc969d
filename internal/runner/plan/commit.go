package plan

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/tree"
)

// Cache returns the store, beside an experiment, in which the results of shared setups outlast a command.
func Cache(e *experiment.Experiment) evidence.Store {
	if e == nil {
		return ""
	}
	return evidence.Store(filepath.Join(e.Home(), StateDir, "cache"))
}

// splitCommit stores what a task's commit changes: its tests under the hidden files, the rest under the solution's.
func (d *Draft) splitCommit(ctx context.Context, task experiment.Task, t *evidence.Task) error {
	source := experiment.Source{Git: task.Workspace.Git, Ref: task.Commit.Ref}
	repo, err := d.openRepository(ctx, source)
	if err != nil {
		return err
	}
	defer repo.Close()
	files, err := d.commitTree(ctx, repo, source)
	if err != nil {
		return err
	}
	listing, err := d.git(ctx, repo.dir, "diff-tree", "-r", "-z", "--no-renames", "--name-status", t.Commit, repo.commit)
	if err != nil {
		return err
	}
	changed := map[string]bool{}
	var gone []tree.Entry
	for pair := range slices.Chunk(strings.Split(listing, "\x00"), 2) {
		if len(pair) == 2 && pair[0] == "D" {
			gone = append(gone, tree.Entry{Path: pair[1], Kind: tree.Gone})
		}
		changed[pair[len(pair)-1]] = true
	}
	for hidden, layer := range map[bool]*evidence.Layer{true: &t.Hidden, false: &t.SolutionFiles} {
		part := tree.Edit(tree.Join(tree.Of(gone...), files), func(e *tree.Entry) bool {
			return changed[e.Path] && experiment.MatchesPath(e.Path, task.Commit.Tests) == hidden
		})
		if *layer, err = d.Store.Put(tree.Join(tree.Plain(part), d.Store.Read(*layer, d.Secrets)), evidence.Plain, d.Secrets); err != nil {
			return err
		}
	}
	return nil
}
