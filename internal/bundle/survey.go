package bundle

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/match"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/plainjson"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/tree/layer"
)

// An origin is a kind of place in which a value was found.
type origin uint8

const (
	inEvidence   origin = 1 << iota
	inInput             // what the experiment's author wrote
	inDependency        // what a package manager installed
	inName              // of a task or an arm
)

// findings holds all that looks private, in the order in which it was found.
type findings struct {
	list    []secret.Found
	listed  map[secret.Found]bool
	origins map[string]origin // by value
}

func (f *findings) in(where origin) func(secret.Found) {
	return func(found secret.Found) {
		if !f.listed[found] {
			f.list, f.listed[found] = append(f.list, found), true
		}
		if f.origins[found.Value] |= where; found.Sure {
			f.origins[found.Value] |= inEvidence // a private registry's token may lie among the dependencies
		}
	}
}

// holdsAddress reports whether a text is an address that was found in plain text, with more around it.
func (f *findings) holdsAddress(text string) bool {
	at := strings.IndexByte(text, '@')
	for start := range at {
		for end := at + 1; end <= len(text); end++ {
			if f.listed[secret.Found{Kind: secret.Email, Value: text[start:end]}] {
				return true
			}
		}
	}
	return false
}

// survey finds what looks private, and decides what becomes of each value.
func (x *exporter) survey(ctx context.Context) error {
	f := &findings{listed: map[secret.Found]bool{}, origins: map[string]origin{}}
	for _, dir := range x.hostPaths() {
		// A short one, such as /app/web, may also be the end of another path.
		f.in(inEvidence)(secret.Found{Kind: secret.HostPath, Value: dir, Sure: len(dir) >= 16 || tree.Within(dir, "/home") || tree.Within(dir, "/Users")})
	}
	for _, p := range plans(&x.from.Manifest) {
		for _, task := range p.Tasks {
			secret.Find([]byte(task.ID), f.in(inName))
		}
		for _, arm := range p.Arms {
			secret.Find([]byte(arm.ID), f.in(inName))
		}
		secret.Find(plainjson.Line(p), f.in(inInput))
	}
	secret.Find(plainjson.Line(x.manifest()), f.in(inEvidence))
	for _, l := range slices.Sorted(maps.Keys(x.layers)) {
		if err := x.surveyLayer(ctx, x.source(evidence.LayersDir, string(l)), x.layers[l], f); err != nil {
			return err
		}
	}
	files := x.looseFiles()
	for _, dir := range x.trials {
		t, err := evidence.OpenTrial(x.source(dir))
		if err != nil {
			return err
		}
		for _, name := range append(filesOf(t), evidence.SealFile) {
			files = append(files, path.Join(dir, name))
		}
	}
	for _, name := range files {
		var err error
		if path.Base(name) == evidence.ChangesFile {
			err = x.surveyLayer(ctx, x.source(name), false, f)
		} else {
			err = surveyFile(x.source(name), f.in(inEvidence))
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	if err := x.git.survey(ctx, f); err != nil {
		return err
	}
	x.decide(f)
	return nil
}

func (x *exporter) decide(f *findings) {
	used := map[string]bool{}
	for _, found := range f.list {
		if found.Loose && f.holdsAddress(found.Value) {
			continue // the rest is another field, and must stay
		}
		left := ""
		switch where := f.origins[found.Value]; {
		case where&inName != 0:
			left = LeftName
		case where&inInput != 0 && found.Nobodys():
			left = LeftExample
		case where == inDependency:
			left = LeftDependency
		}
		for _, pattern := range x.Keep {
			if match.Match(found.Value, pattern) || pattern == found.Value {
				left, used[pattern] = LeftKept, true
			}
		}
		x.masker.Add(found, left)
	}
	for _, pattern := range x.Keep {
		if !used[pattern] {
			x.Progress.Note("warning: --keep " + pattern + " matches nothing that would be masked")
		}
	}
}

// hostPaths lists the folders of this machine that the run may name. One at the top, or of the system's, tells nothing.
func (x *exporter) hostPaths() (dirs []string) {
	run, _ := filepath.Abs(x.from.Dir) // it has been opened
	all := []string{x.Getenv("HOME"), run}
	for _, p := range plans(&x.from.Manifest) {
		mounts, err := plan.Mounts(p, plan.Secrets(p, x.Getenv))
		if err != nil {
			mounts = p.Mounts // which have a marker for what they have from a variable
		}
		all = append(all, mounts...)
	}
	if fixture := x.from.Choice.Fixture; fixture != "" {
		all = append(all, filepath.Join(run, fixture))
	}
	if home, _, ok := strings.Cut(run, "/"+plan.StateDir+"/"); ok {
		all = append(all, home)
	}
	if x.from.Experiment != "" {
		all = append(all, filepath.Dir(filepath.Join(run, x.from.Experiment)))
		for dir := all[len(all)-1]; dir != "/"; dir = filepath.Dir(dir) {
			if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
				all = append(all, dir)
			}
		}
	}
	for _, dir := range all {
		if !filepath.IsAbs(dir) {
			continue
		}
		for _, dir := range []string{filepath.Clean(dir), tree.Real(dir)} {
			if dir == "/root" || strings.Count(dir, "/") > 1 && !tree.Within(dir, "/usr") && !tree.Within(dir, "/sandbox") {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func (x *exporter) surveyLayer(ctx context.Context, file string, input bool, f *findings) error {
	for e, err := range tree.Until(ctx, layer.ReadMarked(file)) {
		if err != nil {
			return err
		}
		where := inEvidence
		if input {
			where = inInput
		} else if dependencyOf(e.Path) != "" {
			where = inDependency
		}
		secret.Find([]byte(e.Path+"\n"+e.Target), f.in(where))
		switch finder := secret.Finder(f.in(where)); {
		case e.Kind != tree.File:
		case holdsObjects(e.Path):
			err = x.git.add(e, where)
		case where == inDependency:
			blob := blobHash("blob", e.Size)
			err = errors.Join(e.WriteTo(io.MultiWriter(finder, blob)), finder.Close())
			x.git.surveyed[objectID(blob.Sum(nil))] = true // or it would seem the project's own where it was committed
		default:
			err = errors.Join(e.WriteTo(finder), finder.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dependencyOf returns the folder of installed packages in which a path lies, or "".
func dependencyOf(name string) string {
	first := len(name) + 1
	for _, dir := range []string{"/node_modules/", "/site-packages/", "/pkg/mod/", "/.cargo/registry/", "/.npm/", "/.cache/", "/vendor/"} {
		if i := strings.Index("/"+name, dir); i >= 0 {
			first = min(first, i+len(dir)-2)
		}
	}
	if first > len(name) {
		return ""
	}
	return name[:first]
}

func surveyFile(file string, each func(secret.Found)) error {
	if !hasBodies(file) {
		finder := secret.Finder(each)
		return errors.Join(copyFile(finder, file), finder.Close())
	}
	return editBodies(io.Discard, file, func(body []byte) []byte {
		pieces := piecesOf(body)
		for _, text := range pieces {
			secret.Find(text.joined(body), each)
		}
		secret.Find(pieces.blanked(body), each)
		return nil
	})
}
