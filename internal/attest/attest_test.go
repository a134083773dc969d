package attest

import (
	"crypto/ed25519"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/testkit"
)

func keyOf(seed byte) *Key {
	return &Key{private: ed25519.NewKeyFromSeed(append(make([]byte, 31), seed))}
}

func TestKeysAreReadAsPeopleKeepThem(t *testing.T) {
	dir := t.TempDir()
	made, err := Generate(dir + "/k")
	testkit.Must(t, err)
	data, err := os.ReadFile(dir + "/k.key")
	testkit.Must(t, err)
	text := string(data)
	for name, spelling := range map[string]string{
		"CRLF": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), "indented": "  " + strings.ReplaceAll(text, "\n", " \n  "),
		"escaped": strings.ReplaceAll(text, "\n", `\n`), "with a note": "the CI key\n" + strings.TrimSpace(text),
	} {
		if key, err := ReadKey("env:K", testkit.Getenv("K", spelling)); err != nil || key.Public() != made.Public() || key.Path != "" {
			t.Errorf("%s: %v", name, err)
		}
	}
	getenv := testkit.Getenv("CUT", text[:70], "RSA", strings.ReplaceAll(text, made.Text(), "MIIB"), "BARE", made.Text())
	for _, name := range []string{"", "env:UNSET", "env:CUT", "env:RSA", "env:BARE", dir + "/k.pub", dir + "/none", dir, text, made.Text()} {
		if _, err := ReadKey(name, getenv); err == nil || strings.Contains(err.Error(), made.Text()[20:40]) {
			t.Errorf("%.20q gives %v", name, err)
		}
	}
}

func TestAQualificationCoversOneKeyProgramAndSandboxUntilItExpires(t *testing.T) {
	observer, authority, day := keyOf(1), keyOf(2), 24*time.Hour
	o := evidence.Observer{Key: observer.Public().String(), Binary: "b"}
	q := Qualification{Observer: o, Backend: "namespace", Results: []evidence.Canary{{Held: true}}, Issued: time.Unix(1e9, 0), Expires: time.Unix(1e9, 0).Add(30 * day)}
	data, err := Qualify(authority, q)
	testkit.Must(t, err)
	read, err := Credential{"q", data}.verify([]PublicKey{authority.Public()})
	testkit.Must(t, err)
	for want, got := range map[string]string{
		"another observer": read.Lacks(evidence.Observer{Key: "k", Binary: "b"}, "namespace", q.Issued),
		"another build":    read.Lacks(evidence.Observer{Key: o.Key, Binary: "c"}, "namespace", q.Issued),
		"not none":         read.Lacks(o, "none", q.Issued),
		"expired":          read.Lacks(o, "namespace", q.Expires),
		"future":           read.Lacks(o, "namespace", q.Issued.Add(-day)),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("wanted %q in %q", want, got)
		}
	}
	if why := read.Lacks(o, "namespace", q.Expires.Add(-time.Second)); why != "" {
		t.Error(why)
	}

	// What Qualify would refuse to sign is refused when it is read, too.
	failed := q
	failed.Results = []evidence.Canary{{Held: true}, {Name: "c"}}
	for name, c := range map[string]struct {
		by   *Key
		kind string
		q    Qualification
	}{
		"its own": {observer, qualificationType, q}, "a stranger's": {keyOf(3), qualificationType, q}, "a failed one": {authority, qualificationType, failed},
		"an empty one": {authority, qualificationType, Qualification{Observer: o}}, "another kind of statement": {authority, runType, q},
	} {
		data, err := sign(c.by, c.kind, nil, c.q)
		testkit.Must(t, err)
		if _, err := (Credential{"q", data}).verify([]PublicKey{observer.Public(), authority.Public()}); err == nil {
			t.Errorf("%s is believed", name)
		}
	}
}

// A signedRun has one slot, which a test fills as a runner would.
type signedRun struct {
	*evidence.Run
	t      *testing.T
	notary *Notary
}

var (
	plan = evidence.Plan{Repeats: 1, Tasks: []evidence.Task{{ID: "t"}}, Arms: []evidence.Arm{{ID: "a"}}}
	slot = evidence.Slot{Task: "t", Arm: "a", Repeat: 1}
)

func lock(t *testing.T, dir string) (signedRun, error) {
	notary, err := NewNotary(keyOf(1), "v")
	testkit.Must(t, err)
	run, err := evidence.Create(dir, plan, notary)
	if err == nil {
		err = run.Save()
	}
	return signedRun{run, t, notary}, err
}

func start(t *testing.T, dir string) signedRun {
	t.Helper()
	r, err := lock(t, dir)
	testkit.Must(t, err)
	return r
}

func (r signedRun) seal(status evidence.Status) *evidence.Trial {
	recorder, err := evidence.NewRecorder(r.Staging(), nil)
	testkit.Must(r.t, err)
	trial, err := recorder.Seal(evidence.Seal{Run: r.ID, Slot: slot, Started: time.Now(), Ending: evidence.Ending{Status: status}})
	testkit.Must(r.t, err)
	testkit.Must(r.t, trial.SignWith(r.notary))
	return trial
}

func (r signedRun) end() { testkit.Must(r.t, errors.Join(r.Finish(), r.Close())) }

// trials counts those that a verifier finds signed, or returns -1 for a run that is not valid.
func trials(t *testing.T, dir string) int {
	run, err := evidence.Open(dir)
	testkit.Must(t, err)
	_, standing, err := Verify(run, Trust{Observers: []PublicKey{keyOf(1).Public()}}, nil, time.Now())
	if err != nil {
		t.Log(err)
		return -1
	}
	return standing.Trials
}

func TestACrashAtAnyStepLeavesARunThatGoesOn(t *testing.T) {
	for name, c := range map[string]struct {
		before func(signedRun)
		want   int
	}{
		"before a commit":            {func(r signedRun) { r.seal("") }, 1},
		"after a commit":             {func(r signedRun) { testkit.Must(t, r.Commit(r.seal(""))) }, 1},
		"after a stop":               {func(r signedRun) { testkit.Must(t, r.Commit(r.seal(evidence.NotRun))) }, 0},
		"before a stop is committed": {func(r signedRun) { r.seal(evidence.NotRun) }, 0},
		"between a signature and its grade": {func(r signedRun) {
			trial := r.seal("")
			file := r.Dir + "/" + slot.Folder() + "/grades.jsonl"
			testkit.Must(t, errors.Join(r.Commit(trial), r.Save(), trial.AddGrade(evidence.Grade{}, nil), os.Rename(file, file+".next")))
		}, 1},
		"between a grade and its signature": {func(r signedRun) {
			testkit.Must(t, os.WriteFile(r.Dir+"/"+slot.Folder()+"/grades.jsonl.next", []byte("{}\n"), 0o644))
		}, 1},
		"between a signature and its manifest": {func(r signedRun) {
			file := r.Dir + "/run.json"
			old, _ := os.ReadFile(file)
			r.Stop = "changed"
			testkit.Must(t, errors.Join(r.Finish(), os.Rename(file, file+".next"), os.WriteFile(file, old, 0o644)))
		}, 1},
	} {
		dir := t.TempDir()
		r := start(t, dir)
		testkit.Must(t, r.Commit(r.seal(evidence.Error)))
		r.end()
		r = start(t, dir)
		c.before(r)
		r.Close()
		start(t, dir).end()
		if got := trials(t, dir); got != c.want {
			t.Errorf("after a crash %s, %d trials are signed", name, got)
		}
	}
}

func TestAnEarlierSignedStateOfATrialIsNotTakenBack(t *testing.T) {
	for _, killed := range []bool{false, true} {
		dir, earlier := t.TempDir(), t.TempDir()
		r := start(t, dir)
		trial := r.seal("")
		testkit.Must(t, errors.Join(trial.AddGrade(evidence.Grade{Status: evidence.Passed}, nil), r.Commit(trial), os.CopyFS(earlier, os.DirFS(trial.Dir))))
		testkit.Must(t, trial.AddGrade(evidence.Grade{Status: evidence.Failed}, nil))
		if r.end(); killed {
			start(t, dir).Close()
		}
		if trials(t, dir) != 1 {
			t.Fatal("the run is not valid to begin with")
		}
		testkit.Must(t, errors.Join(os.RemoveAll(trial.Dir), os.CopyFS(trial.Dir, os.DirFS(earlier))))
		if _, err := lock(t, dir); err == nil || trials(t, dir) >= 0 {
			t.Errorf("the earlier grade is taken, with %v", err)
		}
	}
}

func TestAResultOfSetUpThatWasNotSignedIsNotStartedFrom(t *testing.T) {
	r := start(t, t.TempDir())
	testkit.Must(t, r.Inputs().KeepPrepared("signed", evidence.Prepared{}))
	r.end()
	testkit.Must(t, r.Inputs().KeepPrepared("planted", evidence.Prepared{}))
	start(t, r.Dir).end()
	if got := r.SetupFiles(); len(got) != 1 || !strings.Contains(got[0], "signed") {
		t.Errorf("the run has %v", got)
	}
}
