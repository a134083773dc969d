package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/git"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// A repository is read through git's plumbing, which runs no hook or filter and changes nothing.
type repository struct {
	dir    string
	commit string
	*git.Objects
}

func (d *Draft) git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := git.Text(ctx, dir, args...)
	if err != nil && d.Secrets.Text(err.Error()) != err.Error() {
		err = errors.New(d.Secrets.Text(err.Error()))
	}
	return out, err
}

func (d *Draft) openRepository(ctx context.Context, s experiment.Source) (r *repository, err error) {
	r = &repository{dir: tree.Real(s.Git)}
	ref := cmp.Or(s.Ref, "HEAD")
	if !filepath.IsAbs(s.Git) {
		r.dir = d.scratch.Next()
		if ref, err = d.fetch(ctx, r.dir, s.Git, ref); err != nil {
			return nil, hint.With(err, "check the URL, and that git can reach it without asking for a password")
		}
	} else if _, err := d.git(ctx, r.dir, "rev-parse", "--git-dir"); err != nil {
		return nil, hint.With(err, "for a plain folder, write its path without git:")
	}
	if r.commit, err = d.git(ctx, r.dir, "rev-parse", "--quiet", "--verify", ref+"^{commit}"); err != nil {
		return nil, hint.With(fmt.Errorf("the repository has no commit %s", cmp.Or(s.Ref, "yet")), "name a commit, tag or branch that it has; a shallow clone may need git fetch --unshallow")
	}
	r.Objects, err = git.OpenObjects(ctx, r.dir)
	return r, err
}

// fetch brings a ref into a new repository, and returns its name there.
func (d *Draft) fetch(ctx context.Context, dir, url, ref string) (string, error) {
	if _, err := d.git(ctx, "/", "init", "--quiet", "--bare", "--template=", dir); err != nil {
		return "", err
	}
	if _, err := d.git(ctx, dir, "fetch", "--quiet", "--depth=1", "--", url, ref); err == nil {
		return "FETCH_HEAD", nil
	}
	// A server cannot be asked for a short hash, nor always for a whole one.
	_, err := d.git(ctx, dir, "fetch", "--quiet", "--tags", "--", url, "+refs/heads/*:refs/heads/*")
	return ref, err
}

// commitTree returns the commit's files, without what is private among them.
func (d *Draft) commitTree(ctx context.Context, r *repository, s experiment.Source) (tree.Source, error) {
	listing, err := d.git(ctx, r.dir, "ls-tree", "-r", "-l", "-z", r.commit)
	if err != nil {
		return nil, err
	}
	var entries []tree.Entry
	private := d.privateIn(r.dir)
	for line := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about) // mode, type, object, size
		if len(fields) != 4 || slices.Contains(strings.Split(name, "/"), StateDir) {
			continue
		}
		size, _ := strconv.ParseInt(fields[3], 10, 64)
		e := tree.Entry{Path: name, Mode: 0o644, Size: size, WriteTo: func(w io.Writer) error { return r.Write(w, fields[2]) }}
		switch fields[0] {
		case "100755":
			e.Mode = 0o755
		case "120000":
			var target strings.Builder
			if err := e.WriteTo(&target); err != nil {
				return nil, err
			}
			e = tree.Entry{Path: name, Kind: tree.Link, Target: target.String()}
		case "160000":
			e = tree.Entry{Path: name, Kind: tree.Dir}
		}
		if e.Kind == tree.File && path.Dir(name) != "." && marksOurs(name, e.WriteTo) {
			private = append(private, path.Dir(name))
		}
		entries = append(entries, e)
	}
	entries = slices.DeleteFunc(entries, func(e tree.Entry) bool {
		return slices.ContainsFunc(private, func(dir string) bool { return tree.Within(e.Path, dir) })
	})
	if s.Only != nil {
		if entries, err = only(entries, s.Only); err != nil {
			return nil, fmt.Errorf("commit %.12s: %w", r.commit, err)
		}
	}
	return tree.Edit(tree.Of(entries...), func(e *tree.Entry) bool {
		if e.Kind == tree.Dir {
			d.warn("The submodule %s is an empty folder in the workspace.", e.Path)
		}
		return true
	}), nil
}

// only keeps the entries that match. A pattern that matches none is an error: an arm without the file that it is
// meant to test would be found no worse.
func only(entries []tree.Entry, patterns []string) ([]tree.Entry, error) {
	matches := func(e tree.Entry, pattern string) bool {
		pattern = path.Clean(pattern)
		return doublestar.MatchUnvalidated(pattern, e.Path) || doublestar.MatchUnvalidated(pattern+"/**", e.Path)
	}
	for _, pattern := range patterns {
		if slices.ContainsFunc(entries, func(e tree.Entry) bool { return matches(e, pattern) }) {
			continue
		}
		var names []string // at the pattern's depth
		depth := strings.Count(path.Clean(pattern), "/") + 1
		for _, e := range entries {
			parts := strings.Split(e.Path, "/")
			names = append(names, path.Join(parts[:min(depth, len(parts))]...))
		}
		err := hint.With(fmt.Errorf("only names %s, which matches no file that an agent may be given", pattern), "mend it, or take it out of only")
		if names != nil {
			err = hint.With(err, "%s", hint.Choices(pattern, slices.Compact(names)))
		}
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e tree.Entry) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(e, pattern) })
	}), nil
}

func (d *Draft) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.Warnings, text) {
		d.Warnings = append(d.Warnings, text)
	}
}
