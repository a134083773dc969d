package attest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/version"
)

// A roll is a run's signed list of trials. A trial's own signature shows that it once was in the run, and only the roll
// that it is the one that counts, and that none has been taken away.
type roll struct {
	run    *evidence.Run
	keys   []PublicKey
	record RunRecord
	files  map[string]string // the digests of the subjects that are no trials

	mu       sync.Mutex
	trials   map[string]string // by folder, the digest of the signature
	attempts map[string]string
}

// readRoll reads a run's signature. With no keys it takes those that the signature names, which shows only that the
// run is whole. With own, the keys are a writer's, who stands by the workers that it has trusted before.
func readRoll(run *evidence.Run, keys []PublicKey, own bool) (*roll, error) {
	data, err := evidence.ReadFile(filepath.Join(run.Dir, evidence.RunSignatureFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	o, err := open[RunRecord](data, runType)
	if err == nil && !bytes.Equal(data, o.encode()) {
		err = errors.New("its signature has been rewritten")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", run.Dir, err)
	}
	r := &roll{run: run, keys: keys, record: o.Predicate, files: map[string]string{}, trials: map[string]string{}, attempts: map[string]string{}}
	for _, observer := range r.record.Observers {
		if key, ok := spelled(observer.Key); ok && keys == nil {
			r.keys = append(r.keys, key)
		}
	}
	if _, err := o.signer(r.keys); err == nil && (own || keys == nil) {
		for _, worker := range r.record.Workers {
			if key, ok := spelled(worker); ok {
				r.keys = with(r.keys, key)
			}
		}
	}
	if err := r.vouches(&o.Envelope, r.record.Observers); err != nil {
		return nil, fmt.Errorf("%s: %w", run.Dir, err)
	}
	for name, digest := range o.digests() {
		switch {
		case !filepath.IsLocal(name):
			return nil, fmt.Errorf("%s: its signature names %q, which is not in the run", run.Dir, name)
		case path.Base(name) != evidence.TrialSignatureFile:
			r.files[name] = digest
		case strings.Count(name, "/") == strings.Count(evidence.Slot{Task: "t", Arm: "a"}.Folder(), "/")+1:
			r.trials[path.Dir(name)] = digest
		default:
			r.attempts[path.Dir(name)] = digest
		}
	}
	return r, nil
}

// vouches sees that an envelope is signed by one of the observers that it names, and that all of them are trusted.
func (r *roll) vouches(e *Envelope, observers []evidence.Observer) error {
	signer, err := e.signer(r.keys)
	if err != nil {
		return err
	}
	named := false
	for _, observer := range observers {
		key, _ := spelled(observer.Key)
		if named = named || key == signer; !slices.Contains(r.keys, key) {
			return fmt.Errorf("it was also written with %w, %s", ErrWrongKey, key.Fingerprint())
		}
	}
	if !named {
		return errors.New("its signature does not name its own observer")
	}
	return nil
}

// checkFiles holds the manifest, the account and the results of set-up against their digests.
func (r *roll) checkFiles() error {
	if r.files[evidence.ManifestFile] != r.run.Digest() || r.record.Run != r.run.ID {
		return fmt.Errorf("%s is not the one that was signed", filepath.Join(r.run.Dir, evidence.ManifestFile))
	}
	names := slices.Sorted(maps.Keys(r.files))
	if !r.record.Open {
		names = with(names, evidence.LedgerFile)
	}
	for _, name := range names {
		if digest, err := r.digest(name); err != nil {
			return err
		} else if digest != r.files[name] {
			return fmt.Errorf("%s is missing or altered", filepath.Join(r.run.Dir, name))
		}
	}
	return nil
}

// digest returns "" for a file of the run that is empty or not there.
func (r *roll) digest(name string) (string, error) {
	digest, err := evidence.Digest(filepath.Join(r.run.Dir, name))
	if errors.Is(err, fs.ErrNotExist) || digest == evidence.Sum(nil) {
		return "", nil
	}
	return digest, err
}

// signed returns what a trial's own signature says, if that is valid and for this run.
func (r *roll) signed(t *evidence.Trial) (*TrialRecord, error) {
	o, err := open[TrialRecord](t.Signature, trialType)
	if err == nil {
		err = r.vouches(&o.Envelope, o.Predicate.Observers)
	}
	switch {
	case version.IsNewer(err):
		return nil, fmt.Errorf("%s: %w", t.Dir, err)
	case err != nil:
	case o.Predicate.Run != r.run.ID:
		err = errors.New("it was signed for another run")
	case !maps.Equal(o.digests(), t.Digests()):
		err = errors.New("its seal, grades or deliveries are not those that were signed")
	default:
		return &o.Predicate, nil
	}
	return nil, fmt.Errorf("%s: %w: %w", t.Dir, evidence.ErrDamaged, err)
}

// Check implements [evidence.Checker].
func (r *roll) Check(t *evidence.Trial) error {
	record, err := r.signed(t)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trials[t.Folder()] != evidence.Sum(t.Signature) {
		return fmt.Errorf("%s: %w: the run's signed list does not have this trial", t.Dir, evidence.ErrDamaged)
	}
	t.Observers = record.Observers
	return nil
}

// enter notes a trial that is about to be committed, or that has been signed again.
func (r *roll) enter(t *evidence.Trial, signature []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trials[t.Folder()] = evidence.Sum(signature); t.Status == evidence.NotRun {
		delete(r.trials, t.Folder()) // it empties its slot
	}
}

// load returns the trial in a folder of the run, with its record, if it is whole and signed.
func (r *roll) load(folder string) (*evidence.Trial, *TrialRecord, error) {
	t, err := evidence.OpenTrial(filepath.Join(r.run.Dir, folder))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s was signed, and is missing", filepath.Join(r.run.Dir, folder))
	}
	if err != nil {
		return nil, nil, err
	}
	record, err := r.signed(t)
	if err == nil {
		err = t.Verify()
	}
	return t, record, err
}

// catchUp enters the trials that the last process signed after its list, if it is still at work or was killed.
func (r *roll) catchUp() {
	if !r.record.Open {
		return
	}
	// Of the attempts, only one that was stopped can have left its slot empty.
	for i, folders := range [][]string{r.run.AttemptFolders(), r.run.TrialFolders()} {
		for _, folder := range folders {
			t, record, err := r.load(folder)
			if err == nil && record.Signing == r.record.Signing && (i == 0 && t.Status == evidence.NotRun || folder == t.Folder()) {
				r.enter(t, t.Signature)
			}
		}
	}
}

// checkUnlisted sees that no trial is there which the roll lacks.
func (r *roll) checkUnlisted() error {
	for _, folder := range r.run.TrialFolders() {
		if r.trials[folder] == "" {
			return fmt.Errorf("%s is not among the trials that were signed", filepath.Join(r.run.Dir, folder))
		}
	}
	return nil
}

// checkListed sees that each listed trial and attempt is there and whole, but for those that skip has.
func (r *roll) checkListed(skip map[string]bool) error {
	for _, list := range []map[string]string{r.trials, r.attempts} {
		for _, folder := range slices.Sorted(maps.Keys(list)) {
			if skip[folder] {
				continue
			}
			t, _, err := r.load(folder)
			if err != nil {
				return err
			}
			if evidence.Sum(t.Signature) != list[folder] {
				return fmt.Errorf("%s is not the trial that was signed in that place", t.Dir)
			}
		}
	}
	return nil
}
