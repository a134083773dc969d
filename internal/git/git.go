// Package git runs the git program on the host.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
)

// Command returns a git command for the repository that holds dir, which asks no question.
func Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.ext.allow=never", "-C", dir}, args...)...)
	// Run from a hook, ablate inherits variables that name the hook's repository.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"}, name)
	}), "GIT_TERMINAL_PROMPT=0")
	return cmd
}

// Output returns all that a git command prints. Its error has git's own words.
func Output(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := Command(ctx, dir, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New("git: " + cmp.Or(string(bytes.TrimSpace(exit.Stderr)), exit.Error()))
	} else if errors.Is(err, exec.ErrNotFound) {
		err = hint.With(errors.New("git is not on the PATH"), "install git")
	}
	return string(out), cmp.Or(ctx.Err(), err)
}

// Text is Output without the end of its last line.
func Text(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := Output(ctx, dir, args...)
	return strings.TrimSuffix(out, "\n"), err
}
