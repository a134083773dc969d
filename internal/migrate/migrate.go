// Package migrate says whether this program can read one of ablate's own files. It changes nothing, as there is no
// older format to convert.
package migrate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/version"
)

// The statuses.
const (
	Current      = "CURRENT"
	Incompatible = "INCOMPATIBLE"
)

// The reasons, which are stable.
const (
	Supported   = "ARTIFACT_CURRENT"
	Newer       = "ARTIFACT_VERSION_NEWER"
	Unversioned = "ARTIFACT_VERSION_INVALID"
	Invalid     = "ARTIFACT_INVALID"
	Unknown     = "ARTIFACT_TYPE_UNKNOWN"
	Unreadable  = "ARTIFACT_UNREADABLE"
)

// An Artifact is a file or a folder, with what was found of it.
type Artifact struct {
	Path   string   `json:"path"`
	Kind   string   `json:"kind,omitempty" doc:"Its name for ablate schema."`
	Format int64    `json:"format,omitempty"`
	Status string   `json:"status" enum:"CURRENT,INCOMPATIBLE"`
	Reason string   `json:"reason" enum:"ARTIFACT_CURRENT,ARTIFACT_VERSION_NEWER,ARTIFACT_VERSION_INVALID,ARTIFACT_INVALID,ARTIFACT_TYPE_UNKNOWN,ARTIFACT_UNREADABLE"`
	Detail string   `json:"detail,omitempty"`
	Hints  []string `json:"hints,omitempty"`
}

// A Kind is a file's, as ablate schema names it.
type Kind struct {
	Name string
	// Written is set for one that users write, which is read strictly and need not say its format.
	Written bool
	Value   any // of its Go type
}

var errUnknown = errors.New("it is none of ablate's files")

func judge(path, kind string, err error) Artifact {
	a := Artifact{Path: path, Kind: kind, Format: version.Current, Status: Current, Reason: Supported}
	if err == nil {
		return a
	}
	a.Status, a.Format, a.Reason, a.Detail, a.Hints = Incompatible, 0, Invalid, err.Error(), hint.Of(err)
	if newer, ok := errors.AsType[*version.NewerError](err); ok {
		a.Reason, a.Format = Newer, newer.Format
	} else if _, ok := errors.AsType[*fs.PathError](err); ok {
		a.Reason = Unreadable
	} else if errors.Is(err, version.ErrInvalid) {
		a.Reason = Unversioned
	} else if errors.Is(err, errUnknown) {
		a.Reason = Unknown
	}
	return a
}

// Inspect looks at a file, or at all that marks a folder as ablate's. Of those it gives the first that is incompatible,
// or else the first.
func Inspect(path string, kinds []Kind) Artifact {
	info, err := os.Stat(path)
	if err != nil {
		return judge(path, "", err)
	}
	if !info.IsDir() {
		kind, err := inspectFile(path, kinds)
		return judge(path, kind, err)
	}
	first := ""
	for _, file := range filesOf(path) {
		kind, err := inspectFile(file, kinds)
		if first == "" {
			first = kind
		}
		if err != nil {
			return judge(path, first, err)
		}
	}
	if first == "" {
		return judge(path, "", hint.With(fmt.Errorf("%s: %w", path, errUnknown), "name a file, or the folder of a run, a bundle, a trial, an experiment, a task or a stack"))
	}
	return judge(path, first, nil)
}

// filesOf lists the files of a folder that have a format: those at its top, and those of a run's trials or an
// experiment's tasks.
func filesOf(dir string) (files []string) {
	dirs := []string{dir}
	if run, err := evidence.Open(dir); err == nil {
		for _, folder := range slices.Concat(run.TrialFolders(), run.AttemptFolders()) {
			dirs = append(dirs, filepath.Join(dir, folder))
		}
	}
	for _, pattern := range []string{"tasks/*", "experiment", "experiment/tasks/*"} {
		below, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
		for _, name := range below {
			dirs = append(dirs, filepath.Join(dir, name))
		}
	}
	for i, dir := range dirs {
		for _, usual := range usualNames {
			if _, err := os.Stat(filepath.Join(dir, usual.file)); err == nil {
				files = append(files, filepath.Join(dir, usual.file))
			}
		}
		if i == 0 && files == nil {
			return nil
		}
	}
	return files
}
