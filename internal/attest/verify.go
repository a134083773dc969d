package attest

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/evidence"
)

// Trust is all that a verifier believes. Nothing in a run can add a key to it.
type Trust struct {
	Observers, Authorities []PublicKey
	// Credentials are by default the one in the run's folder.
	Credentials []Credential
	// Delegate trusts any observer that one of the authorities has qualified, where no observer is named.
	Delegate bool
}

// ReadTrust reads the files or variables that a command line names.
func ReadTrust(observers, authorities, qualifications []string, getenv func(string) string) (t Trust, err error) {
	if t.Observers, err = readPublic(observers, getenv); err != nil {
		return t, err
	}
	if t.Authorities, err = readPublic(authorities, getenv); err != nil {
		return t, err
	}
	for _, name := range qualifications {
		c, err := ReadCredential(name, getenv)
		if err == nil && !bytes.Contains(c.Data, []byte(`"payload"`)) {
			_, err = c.Claims() // it is some other file, and no forgery
		}
		if err != nil {
			return t, err
		}
		t.Credentials = append(t.Credentials, c)
	}
	return t, nil
}

// qualifications returns those that the authorities signed. One that they did not is an error.
func (t Trust) qualifications(run *evidence.Run) (all []*Qualification, _ error) {
	if t.Authorities == nil {
		return nil, nil
	}
	credentials := t.Credentials
	if credentials == nil {
		file := filepath.Join(run.Dir, evidence.QualificationFile)
		data, err := evidence.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		credentials = []Credential{{file, data}}
	}
	for _, c := range credentials {
		q, err := c.verify(t.Authorities)
		if err != nil {
			return nil, err
		}
		all = append(all, q)
	}
	return all, nil
}

// A Standing says who vouches for a run that is whole.
type Standing struct {
	Run         string           `json:"run" doc:"Its ID."`
	Manifest    string           `json:"manifest" doc:"The SHA-256 of its run.json."`
	Signature   string           `json:"signature,omitempty" doc:"The SHA-256 of its run.dsse.json, which fixes all of it. Absent if it is not signed."`
	Trusted     bool             `json:"trusted" doc:"Every signature is by a trusted key."`
	Qualified   bool             `json:"qualified" doc:"A trusted authority's qualification covers every observer and sandbox."`
	Unqualified string           `json:"unqualified,omitempty" doc:"Why not, for a signed run."`
	Open        bool             `json:"open,omitempty" doc:"The process that signs it is still at work, or was killed."`
	Trials      int              `json:"trials" doc:"Those that are signed."`
	Observers   []Witness        `json:"observers,omitempty"`
	Source      *evidence.Source `json:"source,omitempty"`
}

// A Witness is an observer of a run.
type Witness struct {
	evidence.Observer
	Fingerprint string   `json:"fingerprint"`
	Backends    []string `json:"backends,omitempty" doc:"The sandboxes of the trials that it signed."`
}

// An audit is a roll that remembers what it has checked.
type audit struct {
	*roll
	seen     map[string]bool
	layers   map[evidence.Layer]bool
	backends map[evidence.Observer][]string
}

// Check implements [evidence.Checker].
func (a *audit) Check(t *evidence.Trial) error {
	if err := a.roll.Check(t); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, placed := range slices.Concat(append(slices.Collect(maps.Values(t.ServerLayers)), t.Layers)...) {
		a.layers[placed.Layer] = true
	}
	for _, o := range t.Observers {
		a.backends[o] = with(a.backends[o], t.Conditions.Sandbox.Backend)
		for _, g := range t.Grades {
			a.backends[o] = with(a.backends[o], cmp.Or(g.Sandbox.Backend, t.Conditions.Sandbox.Backend))
		}
	}
	return nil
}

// Verify makes a run's table of nothing but what was signed. An error means that the run is unreadable, altered or
// wrongly signed. One that is not signed is no error, and has no standing.
func Verify(run *evidence.Run, trust Trust, judge evidence.Judge, now time.Time) (*evidence.Table, *Standing, error) {
	standing := &Standing{Run: run.ID, Manifest: run.Digest(), Source: run.Source}
	qualifications, err := trust.qualifications(run)
	if err != nil {
		return nil, nil, err
	}
	if !isSigned(run) {
		table, err := run.Table(judge)
		return table, standing, err
	}
	keys := trust.Observers
	for _, q := range qualifications {
		if key, ok := spelled(q.Observer.Key); ok && trust.Delegate && trust.Observers == nil {
			keys = append(keys, key)
		}
	}
	r, err := readRoll(run, keys, false)
	if err != nil {
		return nil, nil, err
	}
	a := &audit{r, map[string]bool{}, map[evidence.Layer]bool{}, map[evidence.Observer][]string{}}
	table, err := a.table(judge)
	if err != nil {
		return nil, nil, err
	}
	standing.Trusted, standing.Open, standing.Trials = keys != nil, r.record.Open, len(r.trials)
	standing.Signature, err = r.digest(evidence.RunSignatureFile)
	a.qualify(standing, trust, qualifications, now)
	return table, standing, err
}

// table reads each planned trial once, and then checks whatever else the roll and the folder hold.
func (a *audit) table(judge evidence.Judge) (*evidence.Table, error) {
	if err := a.checkFiles(); err != nil {
		return nil, err
	}
	a.catchUp()
	a.run.Checker = a
	table, err := a.run.Table(func(plan *evidence.Plan, p evidence.Planned, t *evidence.Trial, row *evidence.Row) error {
		a.mu.Lock()
		a.seen[p.Slot.Folder()] = t != nil
		a.mu.Unlock()
		if judge == nil {
			return nil
		}
		return judge(plan, p, t, row)
	})
	if err != nil {
		return nil, err
	}
	if err := a.checkUnlisted(); err != nil {
		return nil, err
	}
	if err := a.checkListed(a.seen); err != nil {
		return nil, err
	}
	for _, l := range a.run.Plan.Layers() {
		a.layers[l] = true
	}
	return table, a.run.Inputs().Verify(slices.Sorted(maps.Keys(a.layers))...)
}

// qualify lists the observers, and says whether the qualifications cover them.
func (a *audit) qualify(s *Standing, trust Trust, all []*Qualification, now time.Time) {
	switch {
	case trust.Authorities == nil:
		s.Unqualified = "no authority's key was given"
	case all == nil:
		s.Unqualified = "no qualification was given"
	}
	for _, start := range a.run.Starts {
		if Held(start.Canaries) != nil {
			s.Unqualified = cmp.Or(s.Unqualified, "a start of the run did not pass the quick canaries")
		}
	}
	others := slices.SortedFunc(maps.Keys(a.backends), func(x, y evidence.Observer) int { return cmp.Compare(x.Key+x.Binary, y.Key+y.Binary) })
	for _, o := range with(a.record.Observers, others...) {
		key, _ := spelled(o.Key) // it is among the roll's
		backends := slices.Sorted(slices.Values(a.backends[o]))
		s.Observers = append(s.Observers, Witness{o, key.Fingerprint(), backends})
		for _, backend := range with(backends, "") {
			if s.Unqualified == "" {
				s.Unqualified = uncovered(all, o, backend, now)
			}
		}
	}
	s.Qualified = s.Unqualified == ""
}
