package contract

import (
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
)

// The writes that only bring, or tidy, what someone else has written.

func (t *trace) byGit(e evidence.Event) bool { return path.Base(t.execs[e.Process].Path) == "git" }

// restores reports whether a write is git's as it stashes, merges or checks out, and not one that it was told to make.
func (t *trace) restores(w evidence.Event) bool {
	if !t.byGit(w) {
		return false
	}
	git := t.execs[w.Process]
	told := hasWords(git, []string{"git", "apply"}) || hasWords(git, []string{"git", "mv"}) || hasWords(git, []string{"--output"})
	return !told || t.byGit(t.execs[git.Parent])
}

// formats reports whether a write is that of one of the agent's hooks or of git's pre-commit, and of no role that those start.
func (t *trace) formats(w evidence.Event) bool {
	for e := t.execs[w.Process]; e.Process > e.Parent; e = t.execs[e.Parent] {
		if slices.ContainsFunc(t.byType[evidence.EventHandoff], func(h evidence.Event) bool { return h.Process == e.Process }) {
			return false
		}
		if path.Base(e.Path) == "pre-commit" {
			return true
		}
	}
	return w.By == evidence.ByHook
}

func (t *trace) relays(w evidence.Event) bool { return t.byGit(w) || t.formats(w) }

// original returns the path that one in a sub-agent's worktree is a copy of, and any other as it is.
func original(name string) string {
	if rest, ok := strings.CutPrefix(name, ".claude/worktrees/"); ok {
		if _, inside, ok := strings.Cut(rest, "/"); ok {
			return inside
		}
	}
	return name
}

// edits reports whether a write is an edit in a worktree, and no part of making or removing that.
func (t *trace) edits(w evidence.Event) bool {
	return w.Type == evidence.EventWrite && original(w.Path) != w.Path && !t.relays(w) && !runs(t.execs[w.Process], "rm")
}
