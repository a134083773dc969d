// Package bundle makes a copy of a run for publishing: an ordinary run folder in which all that looks private has a
// stand-in, with an experiment that runs it again.
//
// It reads the run twice: first for what is private, and then to replace each such value everywhere, even where nothing
// around it says what it is. Then it holds the copy's results against the original's.
package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
)

// Options say where and how to make a bundle.
type Options struct {
	// Options give the folder as Out. With NoVerify, the trials that masking touched are not graded again.
	runner.Options
	// Keep lists values to leave as they are. They may hold * and ?.
	Keep []string
}

type exporter struct {
	Options
	from *evidence.Run
	dir  string // in which the bundle is made, until it is whole

	trials []string                // the folders of those that are whole
	layers map[evidence.Layer]bool // all, and whether each is an input that the experiment named
	git    *objectStore

	masker  *secret.Masker
	mounts  map[string]string // the folders that the bundle's variables stand for
	renamed map[string]string // digests and hashes
	altered map[evidence.Layer]bool
	touched map[string]bool // the folders of the trials whose checks read something masked
	tallies tallies
	record  Record
}

// Export makes a bundle of a run, which it only reads. On an error it leaves nothing.
func Export(ctx context.Context, dir string, o Options) (_ *Record, err error) {
	run, unlock, err := open(dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	x := &exporter{
		Options: o, from: run, dir: filepath.Join(o.Out, ".unfinished"), layers: map[evidence.Layer]bool{}, masker: secret.NewMasker(),
		mounts: map[string]string{}, renamed: map[string]string{}, altered: map[evidence.Layer]bool{}, touched: map[string]bool{}, tallies: tallies{},
		record: Record{Format: 1, Run: run.ID, Original: map[string]string{evidence.ManifestFile: run.Digest()}},
	}
	undo, err := x.makeOut()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			undo()
		}
	}()
	temp, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer temp.Close()
	x.git = newObjectStore(temp.Next())
	defer x.git.close()

	original, err := resultsOf(run) // which sees that every trial that counts is whole
	if err != nil {
		return nil, err
	}
	if err := errors.Join(x.list(), ctx.Err()); err != nil {
		return nil, err
	}
	if err := x.survey(ctx); err != nil {
		return nil, err
	}
	copied, err := x.copy(ctx)
	if err != nil {
		return nil, err
	}
	if err := x.verify(ctx, original, copied); err != nil {
		return nil, err
	}
	if err := x.writeExperiment(ctx, copied); err != nil {
		return nil, err
	}
	if err := errors.Join(x.describe(copied), ctx.Err()); err != nil {
		return nil, err
	}
	return &x.record, x.publish()
}

// open opens a run, and keeps writers out of it.
func open(dir string) (_ *evidence.Run, unlock func(), _ error) {
	run, err := evidence.Open(dir)
	if err == nil {
		err = run.Own("made a bundle of")
	}
	if err != nil {
		return nil, nil, err
	}
	if _, err := os.Stat(filepath.Join(run.Dir, RecordFile)); err == nil {
		return nil, nil, hint.With(fmt.Errorf("%s is a bundle already", dir), "publish it as it is, or export the original run")
	}
	lock, err := os.Open(run.Dir)
	if err != nil {
		return nil, nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = hint.With(fmt.Errorf("another ablate is running in %s", dir), "wait for it to end")
	} else {
		run, err = evidence.Open(dir) // as it is now
	}
	if err != nil {
		_ = tree.Release(lock)
		return nil, nil, err
	}
	return run, func() { _ = tree.Release(lock) }, nil
}

// makeOut makes the folder, and returns what removes all that has been made since.
func (x *exporter) makeOut() (undo func(), _ error) {
	const mend = "give --out a new or empty folder"
	out := tree.Real(x.Out)
	if tree.Within(out, tree.Real(x.from.Dir)) {
		return nil, hint.With(fmt.Errorf("%s is inside the run", x.Out), mend+" elsewhere")
	}
	var made []string
	for dir := out; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = append(made, dir)
	}
	removeMade := func() {
		for _, dir := range made {
			os.Remove(dir)
		}
	}
	err := os.MkdirAll(out, 0o755)
	if entries, _ := os.ReadDir(out); len(entries) > 0 {
		err = fmt.Errorf("%s is not empty", x.Out)
	} else if err == nil {
		err = os.Mkdir(x.dir, 0o755)
	}
	if err != nil {
		removeMade()
		return nil, hint.With(err, mend)
	}
	return func() {
		_ = tree.Remove(x.dir) // there is another error to tell of
		removeMade()
	}, nil
}

// publish moves the bundle to its place. The manifest goes last, so that until then the folder is no run.
func (x *exporter) publish() error {
	entries, err := os.ReadDir(x.dir)
	if err != nil {
		return err
	}
	names := []string{evidence.ManifestFile}
	for _, entry := range entries {
		if entry.Name() != evidence.ManifestFile {
			names = append(names, entry.Name())
		}
	}
	for i, name := range slices.Backward(names) {
		if err := os.Rename(filepath.Join(x.dir, name), filepath.Join(x.Out, name)); err != nil {
			for _, moved := range names[i+1:] {
				err = errors.Join(err, tree.Remove(filepath.Join(x.Out, moved)))
			}
			return err
		}
	}
	return os.Remove(x.dir)
}

// list finds what there is to copy, and sees that it is whole. Nothing else in the run's folder is taken.
func (x *exporter) list() error {
	needed := x.from.Plan.Layers()
	counts := map[string]bool{}
	for _, p := range x.from.Plan.Schedule() {
		counts[p.Slot.Folder()] = true
	}
	damaged := 0
	for _, dir := range slices.Concat(x.from.TrialFolders(), x.from.AttemptFolders()) {
		t, err := evidence.OpenTrial(x.source(dir))
		if err == nil {
			err = t.Verify()
		}
		switch {
		case err == nil:
			if x.trials = append(x.trials, dir); counts[dir] {
				needed = append(needed, t.AllLayers()...)
			}
		case errors.Is(err, evidence.ErrDamaged), errors.Is(err, fs.ErrNotExist):
			damaged++ // a run keeps the damaged trial that it has run again
		default:
			return err
		}
	}
	if damaged > 0 {
		x.warn("%d of the trials that no longer count were damaged, and are left out.", damaged)
	}
	stored, _ := os.ReadDir(x.source(evidence.LayersDir)) // a run may have none
	for _, entry := range stored {
		if layerName().MatchString(entry.Name()) {
			needed = append(needed, evidence.Layer(entry.Name()))
		}
	}
	var inputs []evidence.Layer
	for _, p := range plans(&x.from.Manifest) {
		inputs = append(inputs, p.Layers()...)
	}
	for _, l := range needed {
		if _, seen := x.layers[l]; l != "" && !seen {
			if err := x.from.Inputs().Verify(l); err != nil {
				return err
			}
			x.layers[l] = slices.Contains(inputs, l)
		}
	}
	return nil
}

// plans lists a run's plan, and those that it had before.
func plans(m *evidence.Manifest) []*evidence.Plan {
	all := []*evidence.Plan{&m.Plan}
	for i := range m.Amendments {
		all = append(all, &m.Amendments[i].Previous)
	}
	return all
}

func (x *exporter) source(name ...string) string {
	return filepath.Join(append([]string{x.from.Dir}, name...)...)
}

func (x *exporter) warn(format string, args ...any) {
	x.record.Warnings = append(x.record.Warnings, fmt.Sprintf(format, args...))
}
