package mine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/git"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/mine/project"
)

// A repository is read through git's plumbing, which runs none of its hooks, filters or drivers and changes nothing.
type repository struct {
	top string
	*git.Objects
}

func gitIn(ctx context.Context, dir string, args ...string) (string, error) {
	return git.Text(ctx, dir, append([]string{"--literal-pathspecs"}, args...)...)
}

func (r *repository) git(ctx context.Context, args ...string) (string, error) {
	return gitIn(ctx, r.top, args...)
}

func openRepository(ctx context.Context, dir string) (r *repository, err error) {
	r = &repository{}
	if r.top, err = gitIn(ctx, dir, "rev-parse", "--show-toplevel"); err != nil {
		if r.top, err = gitIn(ctx, dir, "rev-parse", "--absolute-git-dir"); err != nil { // a bare one
			abs, _ := filepath.Abs(dir)
			return nil, hint.With(fmt.Errorf("there is no history to mine in %s: %w", abs, err), "run this in a git repository, or name one with --repo")
		}
	}
	if _, err := r.git(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}"); err != nil {
		return nil, hint.With(errors.New("the repository has no commit yet"), "tasks come from commits that change both source and tests; until there are some, write tasks by hand")
	}
	r.Objects, err = git.OpenObjects(ctx, r.top)
	return r, err
}

// object returns an object's content, or "" if git has none.
func (r *repository) object(id string) string {
	var content strings.Builder
	_ = r.Write(&content, id) // the runner will say so, if a task needs it
	return content.String()
}

func (r *repository) files(ctx context.Context, commit string) (project.Files, error) {
	listing, err := r.git(ctx, "ls-tree", "-r", "-z", commit)
	objects := map[string]string{}
	files := project.Files{Read: func(name string) string {
		if objects[name] == "" {
			return ""
		}
		return r.object(objects[name])
	}}
	for line := range strings.SplitSeq(listing, "\x00") {
		if about, name, _ := strings.Cut(line, "\t"); strings.Contains(about, " blob ") {
			objects[name], files.Names = strings.Fields(about)[2], append(files.Names, name)
		}
	}
	slices.Sort(files.Names)
	return files, err
}

// A commit is one of the history.
type commit struct {
	id, date, subject, message string
	parents                    []string
}

// log returns the history of HEAD, the newest first, and with a folder only the commits that change it.
func (r *repository) log(ctx context.Context, since, folder string) (all []commit, _ error) {
	args := []string{"rev-list", "--date-order", "--full-history", "--encoding=UTF-8", "--date=short", "--format=%x00%H%x00%P%x00%cd%x00%s%x00%B%x00"}
	if since != "" {
		args = append(args, "--since="+since)
	}
	if args = append(args, "HEAD", "--"); folder != "." {
		args = append(args, folder)
	}
	out, err := r.git(ctx, args...)
	for f := range slices.Chunk(strings.Split(strings.ToValidUTF8(out, "?"), "\x00"), 6) {
		if len(f) == 6 {
			all = append(all, commit{id: f[1], parents: strings.Fields(f[2]), date: f[3], subject: f[4], message: f[5]})
		}
	}
	return all, err
}

// A change is what a commit does to one path. A rename is two.
type change struct {
	name             string
	added, submodule bool
	deleted          bool
	lines            int
}

func (r *repository) changes(ctx context.Context, c commit) (all []change, _ error) {
	out, err := r.git(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", "--raw", "--numstat", c.parents[0], c.id)
	fields := strings.Split(out, "\x00")
	for ; len(fields) > 1 && strings.HasPrefix(fields[0], ":"); fields = fields[2:] {
		about := strings.Fields(fields[0][1:]) // two modes, two objects, a status
		all = append(all, change{name: fields[1], added: about[4] == "A", deleted: about[4] == "D", submodule: slices.Contains(about[:2], "160000")})
	}
	for i := range min(len(all), len(fields)) {
		var added, removed int
		_, _ = fmt.Sscan(fields[i], &added, &removed) // a binary file has no lines
		all[i].lines = added + removed
	}
	return all, err
}

// addedLines returns the lines that a commit adds to some files.
func (r *repository) addedLines(ctx context.Context, c commit, names []string) (added []string, _ error) {
	out, err := r.git(ctx, append([]string{"diff-tree", "-r", "-M", "-U0", "--output-indicator-new=>", c.parents[0], c.id, "--"}, names...)...)
	for line := range strings.Lines(out) {
		if text, ok := strings.CutPrefix(line, ">"); ok {
			added = append(added, strings.TrimSpace(text))
		}
	}
	return added, err
}
