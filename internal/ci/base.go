package ci

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/git"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/tree"
)

// A baseTree is the base's files in a folder of their own, from which all that judges the change is read. To git it is
// a working tree of the checkout's repository, whose HEAD is the base.
type baseTree struct {
	*checkout
	dir   string
	links []string // absolute
}

// layBase writes the files from git's objects, so that no attribute, filter or hook has a say.
func layBase(ctx context.Context, c *checkout, parent string) (*baseTree, error) {
	b := &baseTree{checkout: c, dir: filepath.Join(tree.Real(parent), filepath.Base(c.top))} // its name is the experiment's default
	listing, err := c.git(ctx, "ls-tree", "-r", "-z", c.base)
	if err != nil {
		return nil, err
	}
	objects, err := git.OpenObjects(ctx, c.top)
	if err != nil {
		return nil, err
	}
	defer objects.Close()
	entries := []tree.Entry{
		tree.Text(".git/HEAD", c.base+"\n"), tree.Text(".git/commondir", c.gitDir+"\n"),
	}
	for line := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about) // mode, type, object
		// A committed cache would stand in for setups and verifications.
		if parts := strings.Split(name, "/"); len(fields) != 3 || slices.Contains(parts, plan.StateDir) || slices.Contains(parts, ".git") {
			continue
		}
		e := tree.Entry{Path: name, Mode: 0o644, WriteTo: func(w io.Writer) error { return objects.Write(w, fields[2]) }}
		switch fields[0] {
		case "100755":
			e.Mode = 0o755
		case "160000":
			e = tree.Entry{Path: name, Kind: tree.Dir, Mode: 0o755}
		case "120000":
			var text strings.Builder
			if err := e.WriteTo(&text); err != nil {
				return nil, err
			}
			target := text.String()
			if rest, ok := below(c.top, tree.Real(target)); ok && filepath.IsAbs(target) {
				target = filepath.Join(b.dir, rest)
			}
			e, b.links = tree.Entry{Path: name, Kind: tree.Link, Target: target}, append(b.links, filepath.Join(b.dir, name))
		}
		entries = append(entries, e)
	}
	return b, tree.Create(b.dir, tree.Of(entries...))
}

// below returns a path relative to a folder, if it lies there.
func below(dir, name string) (string, bool) {
	rest, err := filepath.Rel(dir, name)
	return rest, err == nil && filepath.IsLocal(rest)
}

// locate returns the base's version of a path on the command line. One outside the checkout is the machine's own. No link
// inside the checkout is followed, since the change can make those.
func (b *baseTree) locate(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(tree.Real("."), name)
	}
	parts := strings.Split(filepath.Clean(name), "/")
	for i := range parts {
		if rest, ok := below(b.top, tree.Real("/"+path.Join(parts[:i+1]...))); ok {
			return filepath.Join(b.dir, rest, path.Join(parts[i+1:]...))
		}
	}
	return name
}

// file is locate for a file that must be there. The name of a variable, or none, stays as it is.
func (b *baseTree) file(name string) (string, error) {
	if name == "" || strings.HasPrefix(name, attest.FromVariable) {
		return name, nil
	}
	file := b.locate(name)
	if _, err := os.Stat(file); err != nil && tree.Within(file, b.dir) {
		return "", hint.With(fmt.Errorf("the base has no %s", name), "merge that file first, in a change that leaves the agent set-up alone")
	}
	return file, nil
}

// confine sees that nothing of an experiment comes from the change, and keeps the checkout out of the sandboxes' sight.
func (b *baseTree) confine(ctx context.Context, e *experiment.Experiment) error {
	paths := slices.Concat(e.Private, e.Sandbox.Mounts, b.links, []string{e.Dir()})
	for _, task := range e.Involved() {
		paths = append(slices.Concat(paths, task.ServiceFiles()), task.Workspace.Path, task.Workspace.Git)
	}
	for _, arm := range e.Arms {
		if arm.Stack != nil {
			paths = append(paths, arm.Stack.Pinned.Git)
		}
	}
	for _, name := range paths {
		if filepath.IsAbs(name) && tree.Within(tree.Real(name), b.top) && !tree.Within(tree.Real(name), b.dir) {
			return hint.With(fmt.Errorf("the experiment uses %s, where the change is checked out", name), "write the paths of the repository's own files as relative ones")
		}
	}
	ours := func(repository string) bool {
		return filepath.IsAbs(repository) && tree.Within(tree.Real(repository), b.dir)
	}
	for _, arm := range e.Arms {
		if arm.Stack != nil && ours(arm.Stack.Pinned.Git) {
			var err error
			if arm.Stack.Pinned.Ref, err = b.pin(ctx, arm.Stack.Pinned.Ref); err != nil {
				return e.Doc.Errorf(e.Key(arm, "stack"), "%w", err)
			}
		}
	}
	for _, task := range e.Involved() {
		if !ours(task.Workspace.Git) {
			continue
		}
		var err error
		if task.Workspace.Ref, err = b.pin(ctx, task.Workspace.Ref); err == nil && task.Commit != nil {
			task.Commit.Ref, err = b.pin(ctx, task.Commit.Ref)
		}
		if err != nil {
			return task.Doc.Errorf("workspace", "%w", err)
		}
	}
	e.Private = append(e.Private, b.top, b.gitDir)
	return nil
}

// load reads the base's experiment, as yet without arms.
func (b *baseTree) load(file string, getenv func(string) string) (*experiment.Experiment, error) {
	e, err := experiment.Load(file, experiment.Choice{Against: b.fork}, getenv)
	if err == nil && !tree.Within(tree.Real(e.Dir()), b.dir) {
		e.Close()
		return nil, hint.With(errors.New("the experiment's folder is outside the repository"), "commit the experiment, and write any root as a relative path")
	}
	return e, err
}

// newTasks returns the folders of the tasks that the change adds. An agent file in one of those is no part of the set-up.
func (b *baseTree) newTasks(e *experiment.Experiment, edits []string) (dirs []string) {
	for _, name := range edits {
		dir := filepath.Join(b.dir, path.Dir(name))
		if _, err := os.Lstat(dir); err == nil || path.Base(name) != experiment.TaskFileName && path.Base(name) != experiment.HarborFileName || agent.InSetup(name) {
			continue
		}
		if rest, ok := below(e.Dir(), dir); ok && slices.ContainsFunc(e.File.Tasks, func(pattern string) bool {
			return doublestar.MatchUnvalidated(path.Clean(pattern), rest)
		}) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// unused picks the edits to the test: to the experiment, to some other files, and to what their links lead to.
func (b *baseTree) unused(e *experiment.Experiment, edits []string, others ...string) []string {
	test := slices.Concat(e.Private, others)
	for _, task := range e.Involved() {
		test = append(slices.Concat(test, task.ServiceFiles()), task.Workspace.Path)
	}
	if script := e.Model.Script; script != "" {
		test = append(test, filepath.Join(e.Dir(), script))
	}
	for _, script := range plan.Scripts(string(e.Agent.Command)) {
		test = append(test, filepath.Join(e.Dir(), script))
	}
	test = slices.DeleteFunc(test, func(name string) bool { return name == b.dir || !tree.Within(name, b.dir) })
	inTest := func(name string) bool {
		return slices.ContainsFunc(test, func(part string) bool { return tree.Within(name, part) || tree.Within(name, tree.Real(part)) })
	}
	for _, link := range b.links {
		if inTest(link) {
			test = append(test, link)
		}
	}
	return slices.DeleteFunc(slices.Clone(edits), func(name string) bool {
		return !inTest(filepath.Join(b.dir, name)) && !slices.Contains(strings.Split(name, "/"), plan.StateDir)
	})
}
