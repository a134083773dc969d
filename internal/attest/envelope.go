package attest

import (
	"cmp"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/version"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"

	predicates        = "https://github.com/ablate/ablate/"
	trialType         = predicates + "trial/v1"
	runType           = predicates + "run/v1"
	qualificationType = predicates + "qualification/v1"
)

// An Envelope is a signed statement, in DSSE.
type Envelope struct {
	PayloadType string      `json:"payloadType"`
	Payload     []byte      `json:"payload" doc:"The statement."`
	Signatures  []Signature `json:"signatures" doc:"Exactly one."`
}

// A Signature is by one key.
type Signature struct {
	KeyID string `json:"keyid" doc:"The key's fingerprint."`
	Sig   []byte `json:"sig"`
}

// A Statement says something of some files, in the form of in-toto.
type Statement[P any] struct {
	Type          string    `json:"_type"`
	Subject       []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     P         `json:"predicate"`
}

// A Subject is a file.
type Subject struct {
	Name   string `json:"name"`
	Digest Digest `json:"digest"`
}

// A Digest fixes a file's content.
type Digest struct {
	SHA256 string `json:"sha256"`
}

func (s *Statement[P]) digests() map[string]string {
	digests := make(map[string]string, len(s.Subject))
	for _, subject := range s.Subject {
		digests[subject.Name] = subject.Digest.SHA256
	}
	return digests
}

// signed returns the bytes that a signature is over: DSSE's pre-authentication encoding.
func (e *Envelope) signed() []byte {
	return append(fmt.Appendf(nil, "DSSEv1 %d %s %d ", len(e.PayloadType), e.PayloadType, len(e.Payload)), e.Payload...)
}

func (e *Envelope) encode() []byte {
	data, _ := json.Marshal(e) // plain data
	return append(data, '\n')
}

// sign returns the envelope of a statement about the files with these digests.
func sign[P any](key *Key, predicateType string, digests map[string]string, predicate P) ([]byte, error) {
	s := Statement[P]{Type: statementType, PredicateType: predicateType, Predicate: predicate}
	for _, name := range slices.Sorted(maps.Keys(digests)) {
		s.Subject = append(s.Subject, Subject{name, Digest{digests[name]}})
	}
	payload, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	e := &Envelope{PayloadType: payloadType, Payload: payload}
	e.Signatures = []Signature{{key.Public().Fingerprint(), ed25519.Sign(key.private, e.signed())}}
	return e.encode(), nil
}

// An opened envelope is one that has been read. Nothing in it is to be believed before signer says who signed it.
type opened[P any] struct {
	Envelope
	Statement[P]
}

func open[P any](data []byte, predicateType string) (*opened[P], error) {
	o := &opened[P]{}
	if len(data) == 0 {
		return nil, errors.New("it has no signature")
	}
	whole := evidence.Decode(data, &o.Envelope) == nil && o.PayloadType == payloadType && len(o.Signatures) == 1 &&
		evidence.Decode(o.Payload, &o.Statement) == nil && o.Type == statementType
	if !whole || o.PredicateType != predicateType {
		if _, err := o.predicate(); err != nil {
			return nil, err
		}
	}
	switch {
	case !whole:
		return nil, errors.New("its signature cannot be read")
	case o.PredicateType != predicateType:
		return nil, fmt.Errorf("its signature is for a %.100q, and not a %s", o.PredicateType, predicateType)
	}
	return o, nil
}

// predicate returns what its statement is of, such as trial, if that is ablate's. The error is for a newer version.
func (e *Envelope) predicate() (string, error) {
	name, ours := strings.CutPrefix(gjson.GetBytes(e.Payload, "predicateType").Str, predicates)
	name, number, _ := strings.Cut(name, "/v")
	format, err := strconv.ParseInt(number, 10, 64)
	if !ours || err != nil {
		return "", nil //nolint:nilerr // it is someone else's
	}
	return name, version.Check("its signature", format)
}

// KindOf returns the name of the schema of an envelope's payload, and why that cannot be read. It verifies nothing.
func KindOf(data []byte) (string, error) {
	var e Envelope
	_ = evidence.Decode(data, &e) // open says so
	name, err := e.predicate()
	switch name {
	case "trial":
		_, err = open[TrialRecord](data, trialType)
		return "signed-trial", err
	case "run":
		_, err = open[RunRecord](data, runType)
		return "signed-run", err
	case "qualification":
		_, err = open[Qualification](data, qualificationType)
		return name, err
	}
	return "", cmp.Or(err, errors.New("it is no signature of ablate's"))
}

// ErrWrongKey is wrapped by the error for a signature by a key that is not trusted.
var ErrWrongKey = errors.New("a key that is not trusted")

// signer returns that one of the keys which signed the envelope.
func (e *Envelope) signer(keys []PublicKey) (PublicKey, error) {
	s := e.Signatures[0]
	i := slices.IndexFunc(keys, func(key PublicKey) bool { return key.Fingerprint() == s.KeyID })
	switch {
	case i < 0:
		return PublicKey{}, fmt.Errorf("it is signed by %w, %.60q", ErrWrongKey, s.KeyID)
	case !ed25519.Verify(keys[i][:], e.signed(), s.Sig):
		return PublicKey{}, errors.New("its signature does not verify")
	}
	return keys[i], nil
}
