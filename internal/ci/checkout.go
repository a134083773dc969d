package ci

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/git"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

const wholeHistory = "check out the whole history: fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab"

// A checkout is the repository in which the job runs. Its files are the change's, so only its commits are read.
type checkout struct {
	top, gitDir string
	// The commits: the change, the tip of the branch that it is to join, and the last that those two share.
	head, base, fork string
	note             func(string)
}

func (c *checkout) git(ctx context.Context, args ...string) (string, error) {
	return git.Text(ctx, c.top, args...)
}

// commit returns the commit that a ref names, or "".
func (c *checkout) commit(ctx context.Context, ref string) string {
	id, _ := c.git(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}")
	return id
}

func openCheckout(ctx context.Context, o Options) (c *checkout, err error) {
	c = &checkout{top: ".", note: o.Runner.Progress.Note}
	if c.top, err = c.git(ctx, "rev-parse", "--show-toplevel"); err != nil {
		return nil, hint.With(err, "run it in a git checkout of the change")
	}
	if c.gitDir, err = c.git(ctx, "rev-parse", "--git-common-dir"); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(c.gitDir) {
		c.gitDir = filepath.Join(c.top, c.gitDir)
	}
	c.top, c.head = tree.Real(c.top), c.commit(ctx, "HEAD")
	parents, err := c.parents(ctx)
	if err != nil {
		return nil, err
	}
	if c.base, err = c.findBase(ctx, o.Base, parents, o.Runner.Getenv); err != nil {
		return nil, err
	}
	if c.fork = c.base; c.base == c.head || slices.Contains(parents, c.base) {
		return c, nil
	}
	if err := c.deepen(ctx); err != nil {
		return nil, err
	}
	if c.fork, err = c.git(ctx, "merge-base", c.base, c.head); err != nil {
		return nil, hint.With(fmt.Errorf("the change shares no commit with the base, %.12s", c.base), "name the branch that it is to join with --base")
	}
	return c, nil
}

// parents reads those of the change from the commit itself, since a shallow clone shows none.
func (c *checkout) parents(ctx context.Context) (ids []string, _ error) {
	text, err := c.git(ctx, "cat-file", "commit", "HEAD")
	header, _, _ := strings.Cut(text, "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		if id, ok := strings.CutPrefix(line, "parent "); ok {
			ids = append(ids, id)
		}
	}
	return ids, hint.With(err, "commit the change: only what is committed is tested")
}

func (c *checkout) shallow(ctx context.Context) bool {
	answer, _ := c.git(ctx, "rev-parse", "--is-shallow-repository")
	return answer == "true"
}

// findBase returns the commit of a ref, or else of the job's own base. It fetches that if need be.
func (c *checkout) findBase(ctx context.Context, ref string, parents []string, getenv func(string) string) (_ string, err error) {
	if ref == "" {
		if ref, err = announcedBase(c.head, parents, getenv); err != nil {
			return "", err
		}
		if strings.HasPrefix(ref, "refs/") {
			return c.fetch(ctx, ref) // a runner keeps the refs of earlier jobs, and an old base may have a softer test
		}
	}
	// A fork's branch can have the name of the one that it is to join.
	if id := c.commit(ctx, ref); id != "" && (id != c.head || c.commit(ctx, "refs/remotes/origin/"+ref) == "") {
		return id, nil
	}
	if id := c.commit(ctx, "refs/remotes/origin/"+ref); id != "" {
		return id, nil
	}
	return c.fetch(ctx, ref)
}

func (c *checkout) fetch(ctx context.Context, ref string) (string, error) {
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if c.shallow(ctx) {
		args = append(args, "--depth=1")
	}
	c.note("fetching " + ref)
	if _, err := c.git(ctx, append(args, "--", "origin", strings.TrimPrefix(ref, "origin/"))...); err != nil {
		return "", hint.With(fmt.Errorf("the base, %s, cannot be fetched: %w", ref, err), "see that it is spelled right, and %s", wholeHistory)
	}
	if id := c.commit(ctx, "FETCH_HEAD"); id != "" {
		return id, nil
	}
	return "", errors.New(ref + " is no commit")
}

// deepen fetches the history that a shallow clone lacks.
func (c *checkout) deepen(ctx context.Context) error {
	if !c.shallow(ctx) {
		return nil
	}
	c.note("fetching the history that this shallow clone lacks")
	_, err := c.git(ctx, "fetch", "--quiet", "--unshallow", "--tags", "--no-recurse-submodules", "origin", "+refs/heads/*:refs/remotes/origin/*")
	return hint.With(err, wholeHistory)
}

// pin returns the commit that a task of the base means by a ref. A job's checkout has no branches but the change's, which
// may be called anything.
func (c *checkout) pin(ctx context.Context, ref string) (string, error) {
	if rest, ok := strings.CutPrefix(ref, "HEAD"); ref == "" || ok && (rest == "" || strings.ContainsAny(rest[:1], "~^")) {
		ref = c.base + rest
	}
	if ref == c.base {
		return ref, nil
	}
	if err := c.deepen(ctx); err != nil {
		return "", err
	}
	err := hint.With(fmt.Errorf("the repository has no commit %s", ref), wholeHistory)
	for _, name := range []string{ref, "refs/remotes/origin/" + ref} {
		id := c.commit(ctx, name)
		if id == "" {
			continue
		}
		// It must hold nothing of the change.
		if shared, _ := c.git(ctx, "merge-base", id, c.head); shared == "" || c.inBase(ctx, shared) {
			return id, nil
		}
		err = hint.With(fmt.Errorf("%s holds the change that is being tested", ref), "name a commit of the base, or HEAD for the base itself")
	}
	return "", err
}

func (c *checkout) inBase(ctx context.Context, id string) bool {
	_, err := c.git(ctx, "merge-base", "--is-ancestor", id, c.base)
	return err == nil
}

// edits returns all the paths that the change adds, alters or removes.
func (c *checkout) edits(ctx context.Context) ([]string, error) {
	listing, err := c.git(ctx, "diff-tree", "-r", "-z", "--no-renames", "--name-only", c.fork, c.head)
	return strings.FieldsFunc(listing, func(r rune) bool { return r == 0 }), err
}
