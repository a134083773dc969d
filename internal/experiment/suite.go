package experiment

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/suites"
)

// suitePrefix marks a built-in suite among an experiment's tasks.
const suitePrefix = "suite:"

// Suites names the built-in suites.
func Suites() (names []string) {
	for _, pattern := range []string{"*/", "*/*/"} {
		files, _ := fs.Glob(suites.Files, pattern+FileName) // the pattern is valid
		for _, file := range files {
			names = append(names, path.Dir(file))
		}
	}
	return names
}

// unpack returns a folder that holds a built-in suite until Close. No sandbox sees the scratch space.
func (e *Experiment) unpack(name string) (dir string, err error) {
	if !slices.Contains(Suites(), name) {
		return "", hint.With(fmt.Errorf("there is no suite %q", name), "%s", hint.Choices(name, Suites()))
	}
	if dir, err = e.Temp("suites", name); err != nil || tree.IsDir(dir) {
		return dir, err
	}
	if suite, _, within := strings.Cut(name, "/"); within {
		_, err = e.unpack(suite)
		return dir, err
	}
	files, _ := fs.Sub(suites.Files, name) // the name is valid
	for _, secret := range []string{"tasks", "seed"} {
		_ = fs.WalkDir(files, secret, func(name string, _ fs.DirEntry, _ error) error {
			// A text of a few bytes tells nothing, and may be something else's too.
			if text, _ := fs.ReadFile(files, name); len(text) >= 32 {
				e.Answers = append(e.Answers, text)
			}
			return nil
		})
	}
	return dir, os.CopyFS(dir, files)
}

// Temp returns a path for files that are generated for the experiment, and last until Close.
func (e *Experiment) Temp(parts ...string) (_ string, err error) {
	if e.scratch == nil {
		if e.scratch, err = scratch.New(); err != nil {
			return "", err
		}
	}
	return filepath.Join(append([]string{e.scratch.Path}, parts...)...), nil
}

// Close removes what was unpacked or generated. The experiment may be nil.
func (e *Experiment) Close() {
	if e != nil && e.scratch != nil {
		e.scratch.Close()
	}
}
