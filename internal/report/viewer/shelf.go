package viewer

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/compare"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report"
	"github.com/ablate/ablate/internal/tree"
)

// A shelf finds the runs below a folder, and keeps the few that were last read.
type shelf struct {
	folder string

	mu     sync.Mutex // so that one run is read at a time
	loaded []*loaded  // the latest first
}

type loaded struct {
	report.Run
	name, stamp string
}

const (
	deepest    = 6 // folders between the shelf's and a run's
	mostLoaded = 4
)

func (s *shelf) dir(name string) string {
	return filepath.Join(tree.Real(s.folder), filepath.FromSlash(name))
}

// find returns the runs' paths below the folder. It follows no link.
func (s *shelf) find() (names []string) {
	_ = fs.WalkDir(os.DirFS(s.dir(".")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // a folder that cannot be read has no run to show
		}
		if s.isRun(name) {
			names = append(names, name)
			return fs.SkipDir
		}
		if name != "." && (strings.Count(name, "/") >= deepest-1 || entry.Name() == ".git" || tree.IsCache(entry.Name()) || strings.HasSuffix(name, ".ablate/cache")) {
			return fs.SkipDir
		}
		return nil
	})
	return names
}

// isRun takes more than the manifest's name, which other programs use too.
func (s *shelf) isRun(name string) bool {
	has := func(entry string) bool {
		info, err := os.Lstat(filepath.Join(s.dir(name), entry))
		return err == nil && info.Mode()&fs.ModeSymlink == 0
	}
	return has(evidence.ManifestFile) && slices.ContainsFunc([]string{evidence.TrialsDir, filepath.Dir(evidence.LayersDir), evidence.LedgerFile}, has)
}

// holds reports whether a name is that of a run below the folder, with no link on the way.
func (s *shelf) holds(name string) bool {
	return fs.ValidPath(name) && tree.Real(s.dir(name)) == s.dir(name) && s.isRun(name)
}

// stamp returns a text that changes when a run does, or with no name when any does.
func (s *shelf) stamp(name string) (string, error) {
	names := []string{name}
	if name == "" {
		names = s.find()
	} else if !s.holds(name) {
		return "", errNotFound
	}
	sum := sha256.New()
	for _, run := range names {
		dir := os.DirFS(s.dir(run))
		// A trial that is sealed leaves the staging folder, and a command that adds grades ends by writing the report.
		for _, entry := range []string{evidence.ManifestFile, evidence.StagingDir, evidence.ReportFile, evidence.TrialsDir} {
			if info, err := fs.Stat(dir, entry); err == nil {
				fmt.Fprintln(sum, run, entry, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil)), nil
}

// load reads a run, unless it has not changed since that was done.
func (s *shelf) load(name string) (*loaded, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.holds(name) {
		return nil, errNotFound
	}
	stamp, err := s.stamp(name)
	if err != nil {
		return nil, err
	}
	l := &loaded{name: name, stamp: stamp}
	if i := slices.IndexFunc(s.loaded, func(l *loaded) bool { return l.name == name && l.stamp == stamp }); i >= 0 {
		l = s.loaded[i]
	} else if l.Run, err = read(s.dir(name)); err != nil {
		return nil, err
	}
	s.loaded = slices.Insert(slices.DeleteFunc(s.loaded, func(l *loaded) bool { return l.name == name }), 0, l)
	s.loaded = slices.Delete(s.loaded, min(len(s.loaded), mostLoaded), len(s.loaded))
	return l, nil
}

// lastLoaded returns a run as its page has it, so that opening a trial does not read a growing run again.
func (s *shelf) lastLoaded(name string) (*loaded, error) {
	s.mu.Lock()
	for _, l := range s.loaded {
		if l.name == name && s.holds(name) {
			s.mu.Unlock()
			return l, nil
		}
	}
	s.mu.Unlock()
	return s.load(name)
}

func read(dir string) (run report.Run, err error) {
	if err := withoutLinks(dir, evidence.TrialsDir, evidence.LedgerFile); err != nil {
		return run, err
	}
	folder, err := evidence.Open(dir)
	if err != nil {
		return run, err
	}
	if run.Table, err = folder.Table(contract.Judge); err != nil {
		return run, err
	}
	run.Result, err = compare.Compare(run.Table, compare.Options{})
	return run, err
}

// withoutLinks refuses parts of a run that hold a link or lie behind one. ablate writes none, and a run may come from a stranger.
func withoutLinks(dir string, parts ...string) error {
	for _, part := range parts {
		top := filepath.Join(dir, part)
		err := filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && (entry.Type()&fs.ModeSymlink != 0 || name == top && tree.Real(top) != top) {
				return hint.With(fmt.Errorf("%s is or lies behind a link, which view does not follow", name), "put a copy in its place")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
