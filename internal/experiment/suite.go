package experiment

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/suites"
)

// suitePrefix marks a built-in suite among an experiment's tasks.
const suitePrefix = "suite:"

// Suites names the built-in suites.
func Suites() (names []string) {
	entries, _ := fs.ReadDir(suites.Files, ".") // it is embedded
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// unpack returns a folder that holds a built-in suite until Close. No sandbox sees the scratch space.
func (e *Experiment) unpack(name string) (dir string, err error) {
	if !slices.Contains(Suites(), name) {
		return "", hint.With(fmt.Errorf("there is no suite %q", name), "%s", hint.Choices(name, Suites()))
	}
	if e.scratch == nil {
		if e.scratch, err = scratch.New(); err != nil {
			return "", err
		}
	}
	dir = filepath.Join(e.scratch.Path, "suites", name)
	if isDir(dir) {
		return dir, nil
	}
	files, _ := fs.Sub(suites.Files, name) // the name is valid
	return dir, os.CopyFS(dir, files)
}

// Close removes the suites that were unpacked. The experiment may be nil.
func (e *Experiment) Close() {
	if e != nil && e.scratch != nil {
		e.scratch.Close()
	}
}
