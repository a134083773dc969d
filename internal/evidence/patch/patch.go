// Package patch sets the files that an agent left against those that it got. It reads only the evidence, in which
// markers stand for secrets.
package patch

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/tree"
)

// A File is one that was added, changed or removed. Old is nil for the first, and New for the last.
type File struct {
	Path     string
	Old, New *Version
}

// A Version is a file or a link at one time.
type Version struct {
	Mode    fs.FileMode
	Link    bool
	Size    int64
	Content []byte // of a link, its target
	Unread  bool   // it was past a limit, and has no Content
}

// Limits say what is read.
type Limits struct {
	// Skip leaves out a path. It may be nil.
	Skip func(name string) bool
	// File bounds the bytes of one version. Trial bounds those of all that one trial left, and those of one layer's files that were removed.
	File, Trial int64
}

// Read returns the files of each trial, in order of their paths. It reads each input layer once for all of them.
func Read(inputs evidence.Store, trials []*evidence.Trial, limits Limits) ([][]File, error) {
	works := make([]Work, len(trials))
	for i, t := range trials {
		works[i] = Work{t.Layers, t.StoredChanges()}
	}
	return ReadWork(inputs, limits, works...)
}

// Work is what was done to a workspace.
type Work struct {
	Layers  []evidence.Placed // as it was at the start
	Changes tree.Source
}

// ReadWork is [Read] for work that need be no trial's.
func ReadWork(inputs evidence.Store, limits Limits, trials ...Work) ([][]File, error) {
	left, touched, rewritten := make([]versions, len(trials)), map[string]bool{}, map[string]bool{}
	for i, t := range trials {
		left[i] = versions{}
		room := limits.Trial
		for e, err := range t.Changes {
			if err != nil {
				return nil, err
			}
			if limits.skips(e.Path) {
				continue
			}
			v, err := version(e, min(limits.File, room))
			if err != nil {
				return nil, err
			}
			if left[i][e.Path], touched[e.Path] = v, touched[e.Path] || e.Kind != tree.Dir; v != nil {
				room, rewritten[e.Path] = room-int64(len(v.Content)), rewritten[e.Path] || !v.Unread
			} else if e.Kind == tree.Dir {
				left[i][e.Path] = folder
			}
		}
	}
	b := base{inputs: inputs, limits: limits, touched: touched, rewritten: rewritten, layers: map[evidence.Placed][]placed{}}
	all := make([][]File, len(trials))
	for i, t := range trials {
		before, err := b.of(t)
		if err != nil {
			return nil, err
		}
		all[i] = compare(before, left[i])
	}
	return all, nil
}

func (l Limits) skips(name string) bool { return l.Skip != nil && l.Skip(name) }

// versions are by path. Nil stands for a path that was removed.
type versions map[string]*Version

// folder stands for one among versions.
var folder = &Version{}

func version(e tree.Entry, most int64) (*Version, error) {
	switch {
	case e.Kind == tree.Link:
		return &Version{Link: true, Size: int64(len(e.Target)), Content: []byte(e.Target)}, nil
	case e.Kind != tree.File:
		return nil, nil
	case e.Size > most:
		return &Version{Mode: e.Mode, Size: e.Size, Unread: true}, nil
	}
	content := bytes.NewBuffer(make([]byte, 0, e.Size))
	err := e.WriteTo(content)
	return &Version{Mode: e.Mode, Size: e.Size, Content: content.Bytes()}, err
}

func compare(before, left versions) (files []File) {
	changed := map[string]File{}
	for name, old := range before {
		for above := path.Dir(name); above != "."; above = path.Dir(above) {
			if v, ok := left[above]; ok && v != folder {
				changed[name] = File{Path: name, Old: old}
			}
		}
	}
	for name, v := range left {
		if v == folder {
			v = nil
		}
		if before[name] != nil || v != nil {
			changed[name] = File{Path: name, Old: before[name], New: v}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		files = append(files, changed[name])
	}
	return files
}

func (v *Version) text() string {
	if v == nil {
		return ""
	}
	return string(v.Content)
}

// Binary reports whether either version is no text, by git's rule.
func (f File) Binary() bool {
	return slices.ContainsFunc([]*Version{f.Old, f.New}, func(v *Version) bool {
		return v != nil && bytes.IndexByte(v.Content[:min(len(v.Content), 8000)], 0) >= 0
	})
}

// Unread reports whether either version was past a limit.
func (f File) Unread() bool { return f.Old != nil && f.Old.Unread || f.New != nil && f.New.Unread }

// Hunks returns a unified diff of the two versions as text, without the lines that name them.
func (f File) Hunks() string {
	diff := udiff.Unified("a", "b", f.Old.text(), f.New.text())
	return diff[min(len(diff), len("--- a\n+++ b\n")):]
}
