package plan

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/trial"
)

// GiveStack stores a stack, which may be nil, and makes it an arm's.
func (d *Draft) GiveStack(ctx context.Context, arm *evidence.Arm, s *experiment.Stack) (err error) {
	if s == nil {
		return nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("stack %s: %w", s.Name, err)
		}
	}()
	stack := &evidence.Stack{
		Name: s.Name, Label: s.Label, Prompt: s.Prompt, Needs: s.Needs, Programs: s.Programs, Env: s.Env, Setup: s.Setup, Registries: s.Registries, Allow: s.Allow, Generated: s.Generated,
	}
	arm.Stack, arm.StackGrading, arm.StackUntested = stack, s.StackGrading, s.Untested
	for name := range s.Env {
		if trial.Reserved(name) {
			return fmt.Errorf("it cannot set %s, which each trial sets for itself", name)
		}
	}
	if _, err := gateway.Allowlist(s.Allow); err != nil {
		return err
	}
	if stack.Scaffold, err = d.folder(ctx, filepath.Join(s.Dir, experiment.ScaffoldDir)); err != nil {
		return err
	}
	if s.Pinned.Git != "" {
		files, err := d.source(ctx, s.Pinned, asWorkspace)
		if err != nil {
			return err
		}
		stack.Framework = &evidence.Framework{Commit: files.commit, Files: files.layer, Setup: s.FrameworkSetup}
	}
	if text := fmt.Sprintf("The stack %s was written from its documentation, and has never been run by its authors.", s.Name); s.Untested && !slices.Contains(d.Warnings, text) {
		d.warn("%s", text)
	}
	return nil
}

// folder stores one that is to be laid over a workspace. It need not exist.
func (d *Draft) folder(ctx context.Context, dir string) (evidence.Layer, error) {
	if _, err := os.Stat(dir); os.IsNotExist(err) {
		return "", nil
	}
	files, err := d.source(ctx, experiment.Source{Path: dir}, asOverlay)
	return files.layer, err
}
