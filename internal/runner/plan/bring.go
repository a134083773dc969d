package plan

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
)

// bring copies the scripts that a command names, and the listed files, for a sandbox that cannot see dir. They keep
// their places relative to each other. It returns the command with each word that names one leading to its copy.
func (b *builder) bring(ctx context.Context, dir string, command experiment.Template, args []experiment.Template, listed []string) (
	experiment.Template, []experiment.Template, evidence.Layer, error,
) {
	at := func(word string) string {
		if filepath.IsAbs(word) {
			return filepath.Clean(word)
		}
		return filepath.Join(dir, word)
	}
	var paths []string
	for _, name := range listed {
		if _, err := os.Stat(at(name)); err != nil {
			return "", nil, "", hint.With(fmt.Errorf("there is no %s", name), "paths are relative to this file, so that is %s", at(name))
		}
		paths = append(paths, at(name))
	}
	line := string(command)
	for _, arg := range args {
		line += " " + experiment.Quote(string(arg))
	}
	for _, script := range Scripts(line) {
		if info, err := os.Lstat(at(script)); err == nil && info.Mode().IsRegular() && !b.installed(at(script)) {
			paths = append(paths, at(script))
		}
	}
	if len(paths) == 0 {
		return command, args, "", nil
	}
	top := filepath.Dir(paths[0])
	for slices.ContainsFunc(paths, func(p string) bool { return !tree.Within(p, top) }) {
		top = filepath.Dir(top)
	}
	if slices.ContainsFunc(paths, func(p string) bool { return tree.Within(p, dir) }) && tree.Within(top, dir) {
		top = dir
	}
	files, err := b.copyOf(ctx, top, paths)
	// copied returns the place, among the copies, of what a word names.
	copied := func(word string) (string, bool) {
		_, err := os.Stat(at(word))
		rel, _ := filepath.Rel(top, at(word))
		// A bare word, such as src or a sub-command, is left to mean what it does in the workspace.
		named := strings.ContainsAny(word, "/.") && word != "."
		return rel, err == nil && named && slices.ContainsFunc(paths, func(p string) bool { return tree.Within(at(word), p) })
	}
	if args == nil {
		return experiment.Template(rewrite(string(command), copied)), nil, files, err
	}
	words := append([]experiment.Template{command}, args...)
	for i, word := range words {
		if rel, ok := copied(string(word)); ok {
			words[i] = "${" + evidence.FilesVariable + "}/" + experiment.Literal(rel)
		}
	}
	return words[0], words[1:], files, err
}

// installed reports whether a sandbox sees a file where it is, with all that it needs around it.
func (b *builder) installed(file string) bool {
	shown := slices.Concat(b.exp.Sandbox.Mounts, []string{"/usr", "/bin"})
	for _, dir := range filepath.SplitList(b.getenv("PATH")) {
		if modules, _, ok := strings.Cut(dir, "/node_modules/"); ok {
			dir = modules + "/node_modules"
		}
		if filepath.IsAbs(dir) {
			shown = append(shown, dir, filepath.Join(dir, "../lib"))
		}
	}
	return slices.ContainsFunc(shown, func(dir string) bool { return tree.Within(file, dir) && !tree.Within(b.exp.Dir(), dir) })
}

// copyOf stores some files and folders under their paths below top. What is private stays out, as of any folder.
func (b *builder) copyOf(ctx context.Context, top string, paths []string) (evidence.Layer, error) {
	f := folderReader{Draft: b.Draft, follow: true}
	defer f.close()
	slices.Sort(paths)
	var parts []tree.Source
	for i, name := range paths {
		if slices.ContainsFunc(paths[:i], func(above string) bool { return tree.Within(name, above) }) {
			continue
		}
		if slices.ContainsFunc(b.exp.Tasks, func(t experiment.Task) bool { return tree.Within(tree.Real(name), tree.Real(t.Dir)) }) {
			return "", hint.With(fmt.Errorf("%s is part of a task", filepath.Base(name)), "a server must not see the answers: move what it needs elsewhere")
		}
		if rel, _ := filepath.Rel(top, name); rel == "." {
			parts = append(parts, f.read(tree.Real(name), "", 0))
		} else {
			parts = append(parts, f.target(name, rel, 0))
		}
	}
	return b.Store.Put(tree.Plain(func(yield func(tree.Entry, error) bool) {
		for _, part := range parts {
			for e, err := range part {
				if err == nil {
					err = ctx.Err()
				}
				if !yield(e, err) {
					return
				}
			}
		}
	}), evidence.Plain, b.Secrets)
}

// rewrite makes the plain words of a shell line that name a copied file lead to the copy.
func rewrite(line string, copied func(word string) (string, bool)) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return line
	}
	var out strings.Builder
	done := 0
	syntax.Walk(file, func(node syntax.Node) bool {
		if word, ok := node.(*syntax.Word); ok && int(word.Pos().Offset()) >= done {
			if rel, ok := copied(literal(word)); ok {
				quoted, _ := syntax.Quote(rel, syntax.LangPOSIX) // fails only on what no path of a literal holds
				fmt.Fprintf(&out, `%s"$%s"/%s`, line[done:word.Pos().Offset()], evidence.FilesVariable, quoted)
				done = int(word.End().Offset())
			}
		}
		return true
	})
	return out.String() + line[done:]
}
