package attest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ablate/ablate/internal/evidence"
)

// A Deputy is a worker's means to sign for a run that a notary keeps elsewhere.
type Deputy struct {
	Observer evidence.Observer
	Key      *Key
	Signing  string // the notary's
}

// SignTrial implements [evidence.Signer].
func (d Deputy) SignTrial(t *evidence.Trial) ([]byte, error) {
	t.Observers = []evidence.Observer{d.Observer}
	return sign(d.Key, trialType, t.Digests(), TrialRecord{t.Run, d.Signing, t.Observers})
}

// An answerRecord is the predicate of a worker's signature on what it reports. It is never part of a run.
type answerRecord struct {
	Observer evidence.Observer `json:"observer"`
}

const answerType = predicates + "answer/v1"

// SignAnswer says that this worker gave an answer to the request with a digest.
func (d Deputy) SignAnswer(request string, answer []byte) ([]byte, error) {
	return sign(d.Key, answerType, map[string]string{"request": request, "answer": evidence.Sum(answer)}, answerRecord{d.Observer})
}

// Trust names the keys of the workers whose work the notary takes, besides its own. Call it before Attach.
func (n *Notary) Trust(workers []PublicKey) { n.workers = workers }

// Workers spells those keys, with its own.
func (n *Notary) Workers() []string {
	keys := []string{n.Observer.Key}
	for _, key := range n.workers {
		keys = with(keys, key.String())
	}
	return keys
}

// Signing returns the text that the trials of this process have to be signed with.
func (n *Notary) Signing() string { return n.signing }

// Continue has the notary sign and trust as the run's last process did, for the sake of the trials that that one sent out, until
// the function that it returns is called.
func (n *Notary) Continue() (done func()) {
	signing, workers := n.signing, n.workers
	n.signing, n.workers = n.record.Signing, n.keys
	return func() { n.signing, n.workers = signing, workers }
}

// CheckAnswer returns the trusted worker that signed an answer, which is from then on among the run's observers.
func (n *Notary) CheckAnswer(signature []byte, request string, answer []byte) (evidence.Observer, error) {
	o, err := open[answerRecord](signature, answerType)
	if err != nil {
		return evidence.Observer{}, err
	}
	worker := o.Predicate.Observer
	if err := (&roll{keys: with(n.workers, n.key.Public())}).vouches(&o.Envelope, []evidence.Observer{worker}); err != nil {
		return worker, err
	}
	if digests := o.digests(); digests["request"] != request || digests["answer"] != evidence.Sum(answer) {
		return worker, errors.New("its signature is for something else")
	}
	n.helpers.Store(worker, true)
	return worker, nil
}

// Accept enters a trial in the roll as a worker has signed it, for this run and this process. It adds no signature.
func (n *Notary) Accept(t *evidence.Trial, worker evidence.Observer) error {
	record, err := n.signed(t)
	if err != nil {
		return err
	}
	if record.Signing != n.signing || !slices.Equal(record.Observers, []evidence.Observer{worker}) {
		return fmt.Errorf("%w: it was signed for another start of the run, or by another worker", evidence.ErrDamaged)
	}
	t.Observers = record.Observers
	n.enter(t, t.Signature)
	return nil
}

// witnesses returns all that have written to the run, and the keys of the workers whose trials may stand in it.
func (n *Notary) witnesses() (observers []evidence.Observer, workers []string) {
	observers = with(n.record.Observers, n.Observer)
	n.helpers.Range(func(worker, _ any) bool {
		observers = with(observers, worker.(evidence.Observer))
		return true
	})
	for _, key := range n.keys {
		if key != n.key.Public() {
			workers = with(workers, key.String())
		}
	}
	return observers, workers
}
