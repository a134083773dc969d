package runner

import (
	"os"
	"path/filepath"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/runner/plan"
)

func (r *runner) verificationKey(task *evidence.Task, more ...any) string {
	if task.Earlier != nil {
		more = append(more, task.Earlier)
	}
	if task.ImageDigest != "" {
		more = append(more, task.ImageDigest)
	}
	return evidence.Hash(task.Hash, task.ChecksHash, task.Solution, task.SolutionFiles, task.Stack, r.draft.Mounts, r.site.Toolchains(), more)
}

func (r *runner) verifiedFile(key string) string {
	return filepath.Join(r.exp.Home(), plan.StateDir, "cache", "verified", key)
}

// remember notes that a verification held. Where it cannot be written, it is only done again.
func (r *runner) remember(key string) {
	if file := r.verifiedFile(key); !r.exp.Builtin && os.MkdirAll(filepath.Dir(file), 0o755) == nil {
		ignore(filepath.Join(r.exp.Home(), plan.StateDir))
		_ = os.WriteFile(file, nil, 0o644)
	}
}

func (r *runner) remembers(key string) bool {
	_, err := os.Stat(r.verifiedFile(key))
	return err == nil
}
