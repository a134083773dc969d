package evidence

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/version"
)

// The entries of a run folder.
const (
	ManifestFile = "run.json"
	ReportFile   = "report.md"
	PageFile     = "report.html"
	LedgerFile   = "spend.jsonl"
	inputsDir    = "inputs"
	trialsDir    = "trials"
	attemptsDir  = "attempts" // trials that no longer count
	stagingDir   = "unsealed" // trials in progress, and what is left of those that a crash cut off
	tempSuffix   = ".tmp"
)

// A Run is a run folder.
type Run struct {
	Dir string
	Manifest
	// Checker, if set, admits only the trials that were signed.
	Checker Checker

	lock   *os.File
	notary Notary
	digest string
}

// Open opens a run for reading. It may be in progress.
func Open(dir string) (*Run, error) {
	if filepath.Base(dir) == ManifestFile {
		dir = filepath.Dir(dir)
	}
	r := &Run{Dir: dir}
	data, err := ReadFile(filepath.Join(dir, ManifestFile))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, noRun(dir)
	}
	if err != nil {
		return nil, err
	}
	r.digest, err = Sum(data), json.Unmarshal(data, &r.Manifest)
	if newer := version.Check(dir, int64(r.Format)); newer != nil {
		return nil, newer
	}
	if err == nil && (r.Format < 1 || r.ID == "" || r.Plan.Repeats < 0 || r.Plan.Size() > maxTrials) {
		err = errors.New("it is not a run's manifest")
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot read %s: %w", filepath.Join(dir, ManifestFile), err),
			"if this was a run, restore the file from a copy; otherwise name another folder")
	}
	return r, nil
}

func noRun(dir string) error {
	return hint.With(fmt.Errorf("%s is not a run", dir), "name the folder that holds %s; by default runs are in .ablate/runs/ beside the experiment", ManifestFile)
}

// Sought returns an error for a name that is neither a run nor what is left of one.
func Sought(dir string) error {
	for _, sign := range []string{ManifestFile, RunSignatureFile, trialsDir} {
		if _, err := os.Lstat(filepath.Join(strings.TrimSuffix(dir, ManifestFile), sign)); err == nil {
			return nil
		}
	}
	return noRun(dir)
}

// Holds reports whether a file is, or would be, part of some run's evidence.
func Holds(file string) bool {
	evidence := []string{ManifestFile, RunSignatureFile, QualificationFile, LedgerFile, inputsDir, trialsDir, attemptsDir}
	for name := tree.Real(file); name != filepath.Dir(name); name = filepath.Dir(name) {
		if slices.Contains(evidence, filepath.Base(name)) {
			if _, err := Open(filepath.Dir(name)); err == nil || version.IsNewer(err) {
				return true
			}
		}
	}
	return false
}

// Lock opens a run for writing, which one process at a time may do. The notary is nil for a run that is not signed.
func Lock(dir string, n Notary) (*Run, error) {
	r, err := Open(dir)
	if err != nil {
		return nil, err
	}
	return Create(r.Dir, Plan{}, n)
}

// Create locks the run in dir, after starting one with this plan if the folder is missing or empty.
func Create(dir string, plan Plan, n Notary) (_ *Run, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, hint.With(err, "choose another folder with --out")
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = tree.Release(lock)
		}
	}()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = fmt.Errorf("another ablate is running in %s", dir)
		}
		return nil, hint.With(err, "wait for it, or choose another folder with --out")
	}
	r, err := Peek(dir)
	if err != nil {
		return nil, err
	}
	if r == nil {
		r = &Run{Dir: dir, Manifest: NewManifest(plan)}
		if err := r.Save(); err != nil {
			return nil, err
		}
	}
	if err := r.attach(n); err != nil {
		return nil, err
	}
	r.lock = lock
	return r, nil
}

// NewManifest returns that of a run which has not begun.
func NewManifest(plan Plan) Manifest {
	return Manifest{Format: Format, ID: strings.ToLower(rand.Text()), State: Unfinished, Plan: plan}
}

// Peek opens the run that Create would resume. It returns nil where Create would start one.
func Peek(dir string) (*Run, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (len(entries) == 0 || len(entries) == 1 && entries[0].Name() == ManifestFile+tempSuffix) {
		return nil, nil
	}
	if err != nil {
		return nil, hint.With(err, "choose another folder with --out")
	}
	if _, err := os.Stat(filepath.Join(dir, ManifestFile)); err != nil {
		return nil, hint.With(fmt.Errorf("%s holds other files and is not a run", dir), "give --out a new or empty folder")
	}
	r, err := Open(dir)
	if err == nil {
		err = r.Own("added to, graded or signed")
	}
	return r, err
}

// Save writes the manifest of a run to which this process will add more.
func (r *Run) Save() error { return r.save(true) }

// Finish writes the manifest for the last time in this process.
func (r *Run) Finish() error { return r.save(false) }

func (r *Run) save(open bool) error {
	data, err := json.MarshalIndent(r.Manifest, "", "  ")
	if err != nil {
		return err
	}
	if data = append(data, '\n'); r.notary != nil {
		return r.saveSigned(data, open)
	}
	return WriteFile(filepath.Join(r.Dir, ManifestFile), data)
}

// Inputs returns the store of the run's layers.
func (r *Run) Inputs() Store { return Store(filepath.Join(r.Dir, inputsDir)) }

// Close releases the lock, if it is held.
func (r *Run) Close() error {
	if r.lock == nil {
		return nil
	}
	return tree.Release(r.lock)
}

// WriteFile replaces a file whole or not at all, even if the power fails.
func WriteFile(file string, data []byte) error { return writeWhole(file, data, true) }

func writeWhole(file string, data []byte, sync bool) error {
	f, err := os.Create(file + tempSuffix)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && sync {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), file)
	}
	if err != nil {
		os.Remove(f.Name())
	}
	return err
}
