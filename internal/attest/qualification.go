package attest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/version"
)

// A Qualification is the predicate of an authority's signature, whose subject is the ablate program.
type Qualification struct {
	Observer evidence.Observer `json:"observer"`
	Backend  string            `json:"backend" doc:"The sandbox."`
	Results  []evidence.Canary `json:"results"`
	Issued   time.Time         `json:"issued"`
	Expires  time.Time         `json:"expires"`
}

// ErrOwnAuthority is the error for one key in both parts.
var ErrOwnAuthority = hint.With(errors.New("an observer cannot qualify itself"), "make a second pair for the authority, with `ablate observer keygen`")

// Qualify returns the authority's signature of a qualification, unless that has a result which did not hold.
func Qualify(authority *Key, q Qualification) ([]byte, error) {
	if err := q.sound(authority.Public()); err != nil {
		return nil, err
	}
	return sign(authority, qualificationType, map[string]string{"ablate": q.Observer.Binary}, q)
}

func (q *Qualification) sound(authority PublicKey) error {
	if q.Observer.Key == authority.String() {
		return ErrOwnAuthority
	}
	return Held(q.Results)
}

// Held returns an error unless there are canaries, and all of them held.
func Held(canaries []evidence.Canary) error {
	var errs []error
	for _, c := range canaries {
		if !c.Held {
			errs = append(errs, fmt.Errorf("the canary %s did not hold: %s", c.Name, c.Detail))
		}
	}
	if len(canaries) == 0 {
		return errors.New("no canary was run")
	}
	return errors.Join(errs...)
}

// A Credential is a qualification as a file has it. Nothing in it has been checked.
type Credential struct {
	Name string
	Data []byte
}

// ReadCredential reads a qualification from a file or a variable.
func ReadCredential(name string, getenv func(string) string) (Credential, error) {
	data, err := readText(name, getenv)
	return Credential{name, data}, err
}

// Claims returns what it says, whoever signed it.
func (c Credential) Claims() (*Qualification, error) {
	o, err := open[Qualification](c.Data, qualificationType)
	if version.IsNewer(err) {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("%s: %w", c.Name, err), "name the file that `ablate observer qualify` wrote")
	}
	return &o.Predicate, nil
}

// verify returns what it says, if one of the authorities signed it.
func (c Credential) verify(authorities []PublicKey) (*Qualification, error) {
	o, err := open[Qualification](c.Data, qualificationType)
	var signer PublicKey
	if err == nil {
		signer, err = o.signer(authorities)
	}
	if err == nil {
		err = o.Predicate.sound(signer)
	}
	if err != nil {
		return nil, fmt.Errorf("the qualification %s: %w", c.Name, err)
	}
	return &o.Predicate, nil
}

// clockSlack allows for an authority whose clock is ahead.
const clockSlack = time.Hour

// Lacks says why the qualification does not cover an observer in a sandbox, which may be "" for any. If it does cover
// it, it returns "".
func (q *Qualification) Lacks(o evidence.Observer, backend string, now time.Time) string {
	switch {
	case q.Observer.Key != o.Key:
		return "is for another observer's key"
	case q.Observer.Binary != o.Binary:
		return fmt.Sprintf("is for another build of ablate (%.12s, and not %.12s)", q.Observer.Binary, o.Binary)
	case backend != "" && q.Backend != backend:
		return fmt.Sprintf("is for the sandbox %s, and not %s", q.Backend, backend)
	case !now.Before(q.Expires):
		return "expired on " + q.Expires.UTC().Format(time.DateTime) + " UTC"
	case now.Add(clockSlack).Before(q.Issued):
		return "is dated in the future"
	}
	return ""
}

// uncovered says why none of the qualifications covers an observer in a sandbox, or returns "".
func uncovered(all []*Qualification, o evidence.Observer, backend string, now time.Time) string {
	if slices.ContainsFunc(all, func(q *Qualification) bool { return q.Lacks(o, backend, now) == "" }) {
		return ""
	}
	nearest := all[0]
	for _, q := range all {
		if q.Observer == o || q.Observer.Key == o.Key && nearest.Observer != o {
			nearest = q
		}
	}
	return "the qualification " + nearest.Lacks(o, backend, now)
}
