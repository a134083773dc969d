package plan

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// container stores a task's image, its time, and what bears on its reward check.
func (d *Draft) container(ctx context.Context, task experiment.Task, t *evidence.Task) (err error) {
	if t.Timeout = task.Timeout; d.mostTime > 0 && d.mostTime < t.Timeout {
		t.Timeout = d.mostTime
	}
	if task.Parent != nil && task.Parent.Image != nil {
		return hint.With(task.Doc.Errorf("workspace.from", "no task can start from one that brings an image"), "set sandbox.image for all the tasks")
	}
	if task.Image == nil {
		return nil
	}
	t.Image = &evidence.Image{Image: *task.Image}
	if t.Image.Build = ""; task.Image.Build != "" {
		if t.Image.Context, err = d.buildContext(ctx, task.Image.Build); err != nil {
			return task.Doc.Errorf("image.build", "%w", err)
		}
	}
	if c := experiment.RewardOf(task.Checks); c != nil {
		t.Verifier = &evidence.Verifier{Hash: evidence.Hash(c, t.Hidden), AgentAllow: d.allow}
		if !c.Reward.Offline {
			t.Verifier.Allow = d.Install.Allow
		}
		if t.Solution == nil { // its files are a script's, and there is none
			t.SolutionFiles = ""
		}
	}
	return nil
}

// buildContext stores a folder without what its .dockerignore names, which an engine leaves to its client.
func (d *Draft) buildContext(ctx context.Context, dir string) (evidence.Layer, error) {
	files, err := d.source(ctx, experiment.Source{Path: dir}, asWorkspace)
	text, missing := os.ReadFile(filepath.Join(dir, ".dockerignore"))
	if err != nil || errors.Is(missing, fs.ErrNotExist) {
		return files.layer, err
	}
	patterns, err := ignorefile.ReadAll(bytes.NewReader(text))
	ignored, malformed := patternmatcher.New(patterns)
	if err = errors.Join(missing, err, malformed); err != nil {
		return "", err
	}
	return d.Store.Put(tree.Edit(d.Store.Read(files.layer, d.Secrets), func(e *tree.Entry) bool {
		matches, _ := ignored.MatchesOrParentMatches(e.Path) // the patterns are valid
		return !matches || e.Path == experiment.Dockerfile || e.Path == ".dockerignore"
	}), evidence.Plain, d.Secrets)
}

// validateImages refuses a stack for a task that has its toolchain from an image of its own.
func (b *builder) validateImages() error {
	for _, arm := range b.Arms {
		for i, task := range b.Tasks {
			if task.Image != nil && arm.Stack != nil {
				return hint.With(b.exp.Tasks[i].Doc.Errorf("image", "the task brings an image, and arm %s has a stack", arm.Name), "set sandbox.image for all the tasks")
			}
		}
	}
	return nil
}
