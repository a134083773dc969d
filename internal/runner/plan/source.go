package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// StateDir is the folder, beside an experiment, that holds its runs.
const StateDir = ".ablate"

// A role says how a tree is used.
type role int

const (
	asWorkspace role = iota
	asOverlay        // laid over a workspace, where a link out of its own folder would lead nowhere
)

type imported struct {
	layer   evidence.Layer
	commit  string
	history evidence.History
}

// source stores a tree, once however many tasks or arms name it.
func (d *Draft) source(ctx context.Context, s experiment.Source, as role) (result imported, err error) {
	key := evidence.Hash(s, as)
	if known, ok := d.sources[key]; ok || s.IsZero() {
		return known, nil
	}
	var src tree.Source
	if s.Git != "" {
		repo, err := d.openRepository(ctx, s)
		if err != nil {
			return result, err
		}
		defer repo.Close()
		if src, err = d.commitTree(ctx, repo, s); err != nil {
			return result, err
		}
		result.commit, result.history = repo.commit, evidence.OneCommit
	} else {
		f := folderReader{Draft: d, follow: as == asOverlay}
		defer f.close()
		root := tree.Real(s.Path)
		// A folder's own history may be the point of the task. It goes where it may hold what the agent must not see.
		if info, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			f.dropGit = as == asOverlay || !info.IsDir() || len(d.privateIn(root)) > 0
			if result.history = evidence.OwnHistory; f.dropGit {
				result.history = evidence.OneCommit
			}
		}
		src = f.read(root, "", 0)
	}
	src = tree.Edit(tree.Plain(src), func(*tree.Entry) bool { return ctx.Err() == nil })
	secrets := d.Secrets.Fork()
	if result.layer, err = d.Store.Put(src, evidence.Plain, secrets); err == nil {
		d.sources[key], err = result, ctx.Err()
	}
	if found := secrets.Found(); len(found) > len(secrets.Restorable()) {
		d.warn("A file in %s holds a provider's key. Agents and checks get a marker in its place.", filepath.Base(s.Path+s.Git))
	}
	return result, err
}

// privateIn returns the experiment's own paths that lie below root, relative to it.
func (d *Draft) privateIn(root string) (names []string) {
	for _, name := range d.private {
		if name == root {
			// A task's folder, taken for its workspace.
			if _, err := os.Stat(filepath.Join(root, experiment.TaskFileName)); err == nil {
				names = append(names, experiment.TaskFileName, "prompt.md", experiment.OverlayDir, experiment.HiddenDir, experiment.SolutionDir, experiment.SolutionsDir)
			}
		} else if tree.Within(name, root) {
			rel, _ := filepath.Rel(root, name)
			names = append(names, rel)
		}
	}
	return names
}

// warnOfHiddenFolder tells when leaving the experiment's folder out of a workspace may take some of the project along.
func (d *Draft) warnOfHiddenFolder(s experiment.Source) {
	root := tree.Real(s.Path + s.Git)
	if s.IsZero() || d.home == root || !tree.Within(d.home, root) {
		return
	}
	entries, _ := os.ReadDir(d.home)
	for _, entry := range entries {
		name := filepath.Join(d.home, entry.Name())
		_, err := evidence.Open(name)
		if err != nil && entry.Name()[0] != '.' && !slices.Contains([]string{".yaml", ".yml", ".md", ".sh", ".csv", ".json", ".pub"}, filepath.Ext(name)) &&
			!slices.ContainsFunc(d.private, func(private string) bool { return tree.Within(private, name) }) {
			d.warn("The experiment's folder is left out of the workspace, and %s with it. If agents need that, give the experiment a folder of its own.", entry.Name())
			return
		}
	}
}

// CasesFile holds a workflow's cases, with their checks and solutions.
const CasesFile = "plan.json"

// ourMarks gives the texts by which each of our files is known.
var ourMarks = map[string][]string{
	experiment.TaskFileName: {"\nchecks:"}, evidence.ManifestFile: {`"format"`, `"plan"`, `"starts"`},
	experiment.HarborFileName: {"\n[verifier"},
	CasesFile:                 {`"cases"`, `"prompt"`, `"checks"`}, "failed-" + CasesFile: {`"cases"`, `"prompt"`, `"checks"`},
}

// marksOurs reports whether a file shows its folder to be a task, a run or a workflow's cases, of this experiment or of any other.
func marksOurs(name string, read func(io.Writer) error) bool {
	marks := ourMarks[path.Base(name)]
	text := &strings.Builder{}
	text.WriteString("\n")
	return marks != nil && read(text) == nil && !slices.ContainsFunc(marks, func(mark string) bool { return !strings.Contains(text.String(), mark) })
}

// A folderReader reads a folder without what is private in it.
type folderReader struct {
	*Draft
	follow, dropGit bool
	open            []*tree.Folder
}

func (f *folderReader) close() {
	for _, folder := range f.open {
		folder.Close()
	}
}

// read yields what is in dir, under prefix. links counts those that were followed to get here.
func (f *folderReader) read(dir, prefix string, links int) tree.Source {
	return func(yield func(tree.Entry, error) bool) {
		folder, err := f.openFolder(dir)
		if err != nil {
			yield(tree.Entry{}, err)
			return
		}
		private := f.privateIn(dir)
		for e, err := range folder.Walk(func(name string) bool {
			return slices.Contains(private, name) || path.Base(name) == StateDir || path.Base(name) == ".git" && (f.dropGit || f.follow) ||
				isOurs(folder, name)
		}) {
			if err != nil {
				yield(e, fmt.Errorf("reading %s: %w", dir, err))
				return
			}
			inner := tree.Of(e)
			if file := filepath.Join(dir, e.Path); e.Kind == tree.Link && f.follow && (path.IsAbs(e.Target) || !tree.Within(tree.Real(file), dir)) {
				inner = f.target(file, e.Path, links)
			}
			for e, err := range inner {
				if e.Path = path.Join(prefix, e.Path); !yield(e, err) {
					return
				}
			}
		}
	}
}

func (f *folderReader) openFolder(dir string) (*tree.Folder, error) {
	folder, err := tree.Open(dir)
	if err == nil {
		f.open = append(f.open, folder)
	}
	return folder, err
}

func isOurs(folder *tree.Folder, dir string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(ourMarks)), func(base string) bool {
		e, ok := folder.Entry(dir + "/" + base)
		return ok && e.Kind == tree.File && marksOurs(base, e.WriteTo)
	})
}

// target yields what a link leads to, in the link's place.
func (f *folderReader) target(link, name string, links int) tree.Source {
	fail := func(err error) tree.Source {
		return func(yield func(tree.Entry, error) bool) {
			yield(tree.Entry{}, hint.With(fmt.Errorf("the link %s: %w", link, err), "put a copy in its place"))
		}
	}
	resolved, err := filepath.EvalSymlinks(link)
	if err != nil {
		return fail(err)
	}
	if links > 8 {
		return fail(errors.New("it leads in a circle"))
	}
	folder, err := f.openFolder(filepath.Dir(resolved))
	if err != nil {
		return fail(err)
	}
	e, ok := folder.Entry(filepath.Base(resolved))
	if e.Path = name; !ok {
		return fail(errors.New("it leads to neither a file nor a folder"))
	}
	return func(yield func(tree.Entry, error) bool) {
		if yield(e, nil) && e.Kind == tree.Dir {
			f.read(resolved, name, links+1)(yield)
		}
	}
}

// withOverlay returns a layer with the files of a folder in it too, if there is that folder.
func (d *Draft) withOverlay(layer evidence.Layer, dir string) (evidence.Layer, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return layer, nil
	}
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files[name] = filepath.Join(dir, name)
		if info, err := os.Stat(files[name]); err != nil || !info.Mode().IsRegular() {
			return hint.With(fmt.Errorf("%s is no plain file", files[name]), "put a copy in its place")
		}
		return nil
	})
	if err != nil {
		return layer, err
	}
	return d.withFiles(layer, files)
}

// withFiles returns a layer with some single files in it too, each under its key.
func (d *Draft) withFiles(layer evidence.Layer, files map[string]string) (evidence.Layer, error) {
	if len(files) == 0 {
		return layer, nil
	}
	return d.Store.Put(tree.Plain(func(yield func(tree.Entry, error) bool) {
		for e, err := range d.Store.Read(layer, d.Secrets) {
			// A layer's file can be written once, and to store it takes two readings.
			if e.Reread != nil {
				e.WriteTo = e.Reread
			} else if err == nil && e.Kind == tree.File {
				var text strings.Builder
				err = e.WriteTo(&text)
				held := tree.Text(e.Path, text.String())
				e.Size, e.WriteTo = held.Size, held.WriteTo
			}
			if (files[e.Path] == "" || err != nil) && !yield(e, err) {
				return
			}
		}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			text, err := os.ReadFile(files[name])
			e := tree.Text(name, string(text))
			if info, err := os.Stat(files[name]); err == nil {
				e.Mode = info.Mode()
			}
			if !yield(e, err) {
				return
			}
		}
	}), evidence.Plain, d.Secrets)
}
