package attest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
)

// Binary returns the SHA-256 of this program.
var Binary = sync.OnceValues(func() (string, error) {
	if runtime.GOOS == "linux" {
		return evidence.Digest("/proc/self/exe") // even if its file has since been replaced
	}
	file, err := os.Executable()
	if err != nil {
		return "", err
	}
	return evidence.Digest(file)
})

// ObserverOf returns the observer that this program is with a key.
func ObserverOf(key *Key, version string) (evidence.Observer, error) {
	digest, err := Binary()
	return evidence.Observer{Key: key.Public().String(), Binary: digest, Version: version}, err
}

// A Notary signs one run. It implements [evidence.Notary].
type Notary struct {
	Observer evidence.Observer
	key      *Key
	signing  string
	workers  []PublicKey
	helpers  sync.Map // the workers that have answered, as observers
	*roll
}

// NewNotary returns a notary for a run that is yet to be attached.
func NewNotary(key *Key, version string) (*Notary, error) {
	observer, err := ObserverOf(key, version)
	return &Notary{Observer: observer, key: key, signing: strings.ToLower(rand.Text())}, err
}

// Attach starts to sign a run that has no trials, or goes on with one that is just as this key left it.
func (n *Notary) Attach(run *evidence.Run) (err error) {
	own := []PublicKey{n.key.Public()}
	if !isSigned(run) {
		if len(run.TrialFolders())+len(run.AttemptFolders())+len(run.Starts) > 0 {
			return hint.With(fmt.Errorf("%s was made without --sign, and a signature added now would vouch for whatever has been done to it since", run.Dir),
				"run the experiment afresh with --sign, and another --out")
		}
		// Nothing that a manifest says beside no trials is worth keeping, and none of it is vouched for.
		run.Manifest = evidence.NewManifest(run.Plan)
		run.Observer = own[0].Fingerprint()
		n.roll = &roll{run: run, keys: with(own, n.workers...), trials: map[string]string{}, attempts: map[string]string{}}
		return errors.Join(n.forgetSetup(), os.RemoveAll(filepath.Join(run.Dir, evidence.LedgerFile)), run.Save())
	}
	if n.roll, err = readRoll(run, own, true); errors.Is(err, ErrWrongKey) {
		return hint.With(fmt.Errorf("%s is signed with another key than this one, %s", run.Dir, own[0].Fingerprint()), "give the key that it was made with, or another --out")
	}
	if err == nil {
		n.keys = with(n.keys, n.workers...)
		err = n.takeUp()
	}
	return hint.With(err, "a signed run goes on only as it was left: restore it from a copy, or start afresh with another --out")
}

// takeUp checks all that the roll lists, and adds what a process that was killed had signed since.
func (n *Notary) takeUp() error {
	if err := n.run.Recover(signedDigests); err != nil {
		return err
	}
	if err := n.checkFiles(); err != nil {
		return err
	}
	n.catchUp()
	for _, t := range n.run.Staged() {
		listed := n.trials[t.Folder()] == evidence.Sum(t.Signature) || n.trials[t.Folder()] == "" && t.Status == evidence.NotRun
		if record, err := n.signed(t); err == nil && record.Signing == n.record.Signing && (n.record.Open || listed) {
			n.enter(t, t.Signature)
			if err := n.run.Commit(t); err != nil {
				return err
			}
		}
	}
	if err := n.checkListed(nil); err != nil {
		return err
	}
	if err := n.checkUnlisted(); err != nil {
		return hint.With(err, "if a power cut damaged it, remove that folder, and the trial is run again")
	}
	return n.forgetSetup()
}

// signedDigests returns what an envelope says of its subjects. Whether it is to be believed is found out afterwards.
func signedDigests(envelope []byte) map[string]string {
	var e Envelope
	var s Statement[struct{}]
	if evidence.Decode(envelope, &e) != nil || evidence.Decode(e.Payload, &s) != nil {
		return nil
	}
	return s.digests()
}

// forgetSetup removes the results of set-up that are not signed, since trials would start from them.
func (n *Notary) forgetSetup() (err error) {
	for _, name := range n.run.SetupFiles() {
		if n.files[name] == "" {
			err = errors.Join(err, os.Remove(filepath.Join(n.run.Dir, name)))
		}
	}
	return err
}

// SignTrial signs a trial as this process has it, and enters it in the roll.
func (n *Notary) SignTrial(t *evidence.Trial) ([]byte, error) {
	t.Observers = with(t.Observers, n.Observer)
	signature, err := sign(n.key, trialType, t.Digests(), TrialRecord{n.run.ID, n.signing, t.Observers})
	if err == nil {
		n.enter(t, signature)
	}
	return signature, err
}

// SignRun signs the manifest and the roll. No trial may be in progress.
func (n *Notary) SignRun(run *evidence.Run, manifest []byte, open bool) ([]byte, error) {
	observers, workers := n.witnesses()
	n.record = RunRecord{run.ID, n.signing, open, observers, workers, provenance(&run.Manifest)}
	digests, names := map[string]string{evidence.ManifestFile: evidence.Sum(manifest)}, run.SetupFiles()
	if !open {
		names = append(names, evidence.LedgerFile)
	}
	for _, name := range names {
		digest, err := n.digest(name)
		if err != nil {
			return nil, err
		}
		digests[name] = digest
	}
	maps.DeleteFunc(digests, func(_, digest string) bool { return digest == "" })
	for _, folder := range run.AttemptFolders() {
		if n.attempts[folder] != "" {
			continue
		}
		if t, _, err := n.load(folder); err == nil { // one that was damaged is kept, and not vouched for
			n.attempts[folder] = evidence.Sum(t.Signature)
		}
	}
	for _, list := range []map[string]string{n.trials, n.attempts} {
		for folder, digest := range list {
			digests[path.Join(folder, evidence.TrialSignatureFile)] = digest
		}
	}
	return sign(n.key, runType, digests, n.record)
}

// Admit makes a run yield only the trials that this notary's key signed, so that they can be reused.
func (n *Notary) Admit(from *evidence.Run) error {
	r, err := readRoll(from, []PublicKey{n.key.Public()}, true)
	if err == nil {
		err = r.checkFiles()
	}
	if err != nil {
		return hint.With(err, "a signed run reuses only trials that the same key signed; leave out --reuse")
	}
	r.catchUp()
	from.Checker, n.workers = r, with(n.workers, r.keys...)
	return r.checkListed(nil)
}

// isSigned reports whether a run has a signature, or says that it should.
func isSigned(run *evidence.Run) bool {
	_, err := os.Lstat(filepath.Join(run.Dir, evidence.RunSignatureFile))
	return err == nil || run.Observer != ""
}
