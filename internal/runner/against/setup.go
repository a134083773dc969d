package against

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/tree"
)

// A file is one of a set-up. For a link, its content is the target.
type file struct {
	mode    fs.FileMode // 0o644, 0o755 or fs.ModeSymlink
	content []byte
	// importer is the file that brought it in, for one that is no agent file by its own name.
	importer string
}

func (f file) equal(g file) bool { return f.mode == g.mode && bytes.Equal(f.content, g.content) }

// readsAs reports whether two texts differ only in their modes, or in the space at the ends of their lines.
func (f file) readsAs(g file) bool {
	trimmed := func(text []byte) []byte {
		return bytes.TrimSpace(regexp.MustCompile(`(?m)[ \t\r]+$`).ReplaceAll(text, nil))
	}
	return f.mode.IsRegular() && g.mode.IsRegular() && f.mode != 0 && g.mode != 0 && bytes.Equal(trimmed(f.content), trimmed(g.content))
}

// A setup is the agent files of one state of a repository, by path.
type setup map[string]file

// A state is the files of a commit or of the working tree.
type state struct {
	names []string // sorted
	read  func(name string) (file, error)
}

// find returns a file, or none if the state lacks it.
func (s state) find(name string) (file, error) {
	if _, ok := slices.BinarySearch(s.names, name); !ok {
		return file{}, nil
	}
	return s.read(name)
}

// maxFile is far above any instruction file, and keeps an import of a data file from filling the memory.
const maxFile = 64 << 20

func (r repository) at(ctx context.Context, commit string) (state, error) {
	listing, err := r.git(ctx, "ls-tree", "-r", "-z", commit)
	objects := map[string][]string{}
	for line := range strings.SplitSeq(listing, "\x00") {
		if about, name, _ := strings.Cut(line, "\t"); strings.Contains(about, " blob ") {
			objects[name] = strings.Fields(about) // mode, type, object
		}
	}
	return state{slices.Sorted(maps.Keys(objects)), func(name string) (file, error) {
		content, err := r.git(ctx, "cat-file", "blob", objects[name][2])
		return file{mode: map[string]fs.FileMode{"100755": 0o755, "120000": fs.ModeSymlink, "100644": 0o644}[objects[name][0]], content: []byte(content)}, err
	}}, err
}

// workingTree has the files that git tracks or would add. An ignored one, such as CLAUDE.local.md, is the user's own.
func (r repository) workingTree(ctx context.Context, head state) (state, error) {
	listing, err := r.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return state{}, err
	}
	changed, err := r.git(ctx, "diff-index", "--name-only", "--no-renames", "-z", "HEAD")
	if err != nil {
		return state{}, err
	}
	touched := map[string]bool{}
	for name := range strings.SplitSeq(changed, "\x00") {
		touched[name] = true
	}
	names := slices.DeleteFunc(strings.Split(listing, "\x00"), func(name string) bool {
		if _, committed := slices.BinarySearch(head.names, name); committed && !touched[name] {
			return false // even where a sparse checkout leaves it out
		}
		info, err := os.Lstat(filepath.Join(string(r), name))
		return err != nil || info.IsDir()
	})
	slices.Sort(names)
	return state{slices.Compact(names), func(name string) (f file, err error) {
		committed, full := file{}, filepath.Join(string(r), name)
		if _, ok := slices.BinarySearch(head.names, name); ok {
			if committed, err = head.read(name); err != nil || !touched[name] {
				return committed, err
			}
		}
		info, err := os.Lstat(full)
		switch {
		case err != nil:
			return f, err
		case info.Mode()&fs.ModeSymlink != 0:
			target, err := os.Readlink(full)
			return file{mode: fs.ModeSymlink, content: []byte(target)}, err
		case info.Size() > maxFile:
			return f, fmt.Errorf("%s is larger than %d MiB", name, maxFile>>20)
		}
		f.mode = 0o644 | info.Mode()&0o100/0o100*0o111
		f.content, err = os.ReadFile(full)
		// Git may have changed the line ends as it checked the file out.
		if unix := bytes.ReplaceAll(f.content, []byte("\r\n"), []byte("\n")); bytes.Equal(unix, committed.content) {
			f.content = unix
		}
		return f, err
	}}, nil
}

// setup picks out the agent files and some others, and all that they import or link to. It passes over what is private.
func (s state) setup(private func(name string) bool, also []string) (setup, error) {
	found := setup{}
	var take func(name, importer string, instructs bool) error
	take = func(name, importer string, instructs bool) error {
		if _, done := found[name]; done || private(name) {
			return nil
		}
		f, err := s.read(name)
		if !agent.InSetup(name) {
			f.importer = importer
		}
		if found[name] = f; err != nil {
			return err
		}
		var targets []string
		if f.mode == fs.ModeSymlink {
			target := path.Join(path.Dir(name), string(f.content))
			targets = slices.DeleteFunc(slices.Clone(s.names), func(other string) bool { return !tree.Within(other, target) })
		} else if instructs {
			targets = slices.DeleteFunc(imports(name, f.content), func(other string) bool {
				_, ok := slices.BinarySearch(s.names, other)
				return !ok
			})
		}
		for _, target := range targets {
			if err := take(target, name, path.Ext(target) == ".md"); err != nil {
				return err
			}
		}
		return nil
	}
	for _, name := range s.names {
		if agent.InSetup(name) || slices.Contains(also, name) {
			if err := take(name, "", path.Ext(name) == ".md" && !strings.Contains(name, "/skills/")); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// imports returns the paths that a file names after an @, outside code and comments.
func imports(name string, text []byte) (paths []string) {
	for _, i := range agent.ImportsIn(string(text)) {
		paths = append(paths, path.Join(path.Dir(name), i.Target))
	}
	return paths
}

// write makes a folder of the set-up.
func (s setup) write(dir string) error {
	var entries []tree.Entry
	for _, name := range slices.Sorted(maps.Keys(s)) {
		e := tree.Text(name, string(s[name].content))
		if e.Mode = s[name].mode; e.Mode == fs.ModeSymlink {
			e = tree.Entry{Path: name, Kind: tree.Link, Target: string(s[name].content)}
		}
		entries = append(entries, e)
	}
	return tree.Create(dir, tree.Of(entries...))
}
