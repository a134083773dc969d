package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/hint"
)

// The files that hold signatures, each a DSSE envelope.
const (
	RunSignatureFile   = "run.dsse.json"
	TrialSignatureFile = "seal.dsse.json"
	QualificationFile  = "qualification.dsse.json"
)

// An Observer is a key with the program that used it.
type Observer struct {
	Key     string `json:"key" doc:"The public key, as the line in its PEM file."`
	Binary  string `json:"binary" doc:"The SHA-256 of the ablate program."`
	Version string `json:"version"`
}

// A Checker says whether a trial is the one that was signed. It is safe for concurrent use.
type Checker interface {
	// Check returns an error that wraps ErrDamaged if it is not. Otherwise it sets the trial's Observers.
	Check(*Trial) error
}

// A Signer returns a trial's envelope.
type Signer interface {
	SignTrial(*Trial) ([]byte, error)
}

// A Notary signs all that is written to one run. It signs what this process made or has checked, and never what it
// finds on the disk.
type Notary interface {
	Checker
	Signer
	// Attach takes up a run that has just been locked, with its staged trials. It fails for one that it cannot vouch for.
	Attach(*Run) error
	// SignRun signs a manifest with the list of trials. An open list may yet gain some.
	SignRun(r *Run, manifest []byte, open bool) ([]byte, error)
}

// Digests returns the SHA-256 of the seal, and of the grades and searches if there are any, as they were read or
// written. They are by file name.
func (t *Trial) Digests() map[string]string {
	digests := map[string]string{}
	for name, data := range t.stored {
		if len(data) > 0 {
			digests[name] = Sum(data)
		}
	}
	return digests
}

// SignWith signs the trial now, and again after each grade or search that is added. The notary may be nil.
func (t *Trial) SignWith(n Signer) error {
	if t.notary = n; n == nil {
		return nil
	}
	signature, err := n.SignTrial(t)
	if err != nil {
		return err
	}
	t.Signature = signature
	return writeWhole(filepath.Join(t.Dir, TrialSignatureFile), signature, false)
}

// Digest returns the SHA-256 of run.json, as it was read.
func (r *Run) Digest() string { return r.digest }

// Folder returns the slot's folder in a run, with slashes.
func (s Slot) Folder() string { return path.Join(trialsDir, filepath.ToSlash(s.path())) }

// TrialFolders lists all that lies where a trial would, planned or not.
func (r *Run) TrialFolders() []string { return r.folders(trialsDir + "/*/*/*") }

// AttemptFolders lists the trials that no longer count.
func (r *Run) AttemptFolders() []string { return r.folders(attemptsDir + "/*/*/*/*") }

// folders passes over files, such as those that a file manager leaves.
func (r *Run) folders(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(r.Dir), pattern) // the pattern is valid
	return slices.DeleteFunc(names, func(name string) bool {
		info, err := os.Stat(filepath.Join(r.Dir, name))
		return err == nil && !info.IsDir()
	})
}

// SetupFiles lists the records by which a resume finds what its trials start from.
func (r *Run) SetupFiles() []string {
	names, _ := fs.Glob(os.DirFS(r.Dir), inputsDir+"/setup/*.json") // the pattern is valid
	return names
}

// attach takes up a locked run where the last process left it. The notary may be nil.
func (r *Run) attach(n Notary) error {
	switch {
	case n != nil:
		r.Checker, r.notary = n, n
		return n.Attach(r)
	case r.Observer != "":
		return hint.With(fmt.Errorf("%s is signed, and to write to it without the key would break its signature", r.Dir),
			"give the same key with --sign; or work on a copy from `ablate export --format bundle`, or with another --out")
	}
	return r.adopt()
}

// replaceSigned writes a signature between a file's new content and its taking the old one's place, so that a crash
// leaves one of the two signed.
func replaceSigned(file string, data []byte, sync bool, sign func() error) error {
	if err := writeWhole(file+nextSuffix, data, sync); err != nil {
		return err
	}
	if err := sign(); err != nil {
		return errors.Join(err, os.Remove(file+nextSuffix))
	}
	return os.Rename(file+nextSuffix, file)
}

const nextSuffix = ".next"

func (r *Run) saveSigned(manifest []byte, open bool) error {
	return replaceSigned(filepath.Join(r.Dir, ManifestFile), manifest, true, func() error {
		signature, err := r.notary.SignRun(r, manifest, open)
		if err != nil {
			return err
		}
		return WriteFile(filepath.Join(r.Dir, RunSignatureFile), signature)
	})
}

// Recover finishes each replacement that a crash cut off after its signature, and undoes the others. subjects returns
// the digests that an envelope names.
func (r *Run) Recover(subjects func(envelope []byte) map[string]string) error {
	for dirs, signature := range map[string]string{"": RunSignatureFile, trialsDir + "/*/*/*/": TrialSignatureFile, stagingDir + "/*/": TrialSignatureFile} {
		names, _ := fs.Glob(os.DirFS(r.Dir), dirs+"*"+nextSuffix) // the pattern is valid
		for _, name := range names {
			next := filepath.Join(r.Dir, name)
			file := strings.TrimSuffix(next, nextSuffix)
			envelope, _ := ReadFile(filepath.Join(filepath.Dir(file), signature)) // without one, nothing is signed
			digest, err := Digest(next)
			if err == nil && digest == subjects(envelope)[filepath.Base(file)] {
				err = os.Rename(next, file)
			} else {
				err = os.Remove(next)
			}
			if err != nil {
				return err
			}
		}
	}
	saved, err := Open(r.Dir)
	if err == nil {
		r.Manifest, r.digest = saved.Manifest, saved.digest
	}
	return err
}
