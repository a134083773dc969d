package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/testkit"
)

var (
	once    = map[string]string{"ablate.yaml": "{agent: {command: echo ok}, repeats: 1, arms: {a: {}}}"}
	calling = "rules: [{steps: [{say: ok, usage: {input: 900, output: 100}}]}]"
)

func asItIs(*Worker) {}

func key(t *testing.T) *attest.Key {
	k, err := attest.Generate(testkit.PublicDir(t) + "/k")
	testkit.Must(t, err)
	return k
}

func TestASignedRunTakesNothingButWhatItsWorkerSigned(t *testing.T) {
	testkit.Slow(t)
	r, own, workers, strangers := newRig(t, once), key(t), key(t), key(t)
	r.hire("w", func(w *Worker) { w.Key = workers })
	deputy := func(k *attest.Key, signing string) *attest.Deputy {
		observer, err := attest.ObserverOf(k, "")
		testkit.Must(t, err)
		return &attest.Deputy{Observer: observer, Key: k, Signing: signing}
	}
	// Each forgery edits the bundle, and returns who is to sign the answer and for which request.
	type forgery struct {
		trial    *evidence.Trial
		signing  string
		answerer *attest.Deputy
		request  string
	}
	var forge func(*forgery) error
	r.answered = func(digest, result string) (string, error) {
		ctx := context.Background()
		var q request
		var b brief
		data, _ := getBytes(ctx, r.store, digest)
		if _, _ = readLetter(data, &q); q.Op != opRun || forge == nil {
			return result, nil
		}
		data, _ = getBytes(ctx, r.store, q.Brief)
		_ = evidence.Decode(data, &b)
		data, _ = getBytes(ctx, r.store, result)
		a, _ := readAnswer(data, digest, nil)
		trial, err := getTrial(ctx, r.store, a.Trial, t.TempDir())
		f := &forgery{trial, b.Signing, deputy(workers, b.Signing), digest}
		if err = errors.Join(err, forge(f)); err == nil {
			a.Trial, err = putTrial(ctx, r.store, trial, t.TempDir())
		}
		if err != nil {
			t.Error(err)
		}
		l := letter{Body: encode(a)}
		if f.answerer != nil {
			l.Signature, _ = f.answerer.SignAnswer(f.request, l.Body)
		}
		return putBytes(ctx, r.store, encode(l))
	}
	o := runner.Options{Key: own, WorkerKeys: []attest.PublicKey{workers.Public()}}
	answering := func(change func(*forgery)) func(*forgery) error {
		return func(f *forgery) error { change(f); return nil }
	}
	forgeries := map[string]func(*forgery) error{
		"bundle of worker w: it cannot be taken: ": func(f *forgery) error { return os.Remove(f.trial.Dir + "/" + evidence.TrialSignatureFile) },
		"a key that is not trusted":                func(f *forgery) error { return f.trial.SignWith(deputy(strangers, f.signing)) },
		"another start":                            func(f *forgery) error { return f.trial.SignWith(deputy(workers, "earlier")) },
		"not those that were signed":               func(f *forgery) error { return f.trial.AddGrade(evidence.Grade{Status: evidence.Failed}, nil) },
		"w: it cannot be taken: it has no sig":     answering(func(f *forgery) { f.answerer = nil }),
		"w: it cannot be taken: it is signed by":   answering(func(f *forgery) { f.answerer = deputy(strangers, f.signing) }),
		"is for something else":                    answering(func(f *forgery) { f.request = evidence.Sum(nil) }),
		"not the trial that was asked for": func(f *forgery) error {
			f.trial.Repeat++
			return os.WriteFile(f.trial.Dir+"/seal.json", encode(f.trial.Seal), 0o644)
		},
	}
	for want := range forgeries {
		forge = forgeries[want]
		run, err := r.run(t.Context(), o)
		if err == nil || !strings.Contains(err.Error(), want) || r.statuses(run) != "error worker;" {
			t.Fatalf("the error is %v, and not that %s", err, want)
		}
	}

	forge = nil
	_, err := r.run(t.Context(), o)
	testkit.Must(t, err)
	verify := func(keys ...attest.PublicKey) error {
		run, err := evidence.Open(r.dir + "/run")
		testkit.Must(t, err)
		if _, _, err = attest.Verify(run, attest.Trust{Observers: keys}, nil, time.Now()); err == nil && len(run.AttemptFolders()) != len(forgeries) {
			t.Errorf("the attempts are %v", run.AttemptFolders())
		}
		return err
	}
	testkit.Must(t, errors.Join(verify(), verify(own.Public(), workers.Public())))
	if err := verify(own.Public()); !errors.Is(err, attest.ErrWrongKey) {
		t.Errorf("without the worker's key: %v", err)
	}

	// A second grading, by the fleet and then by this machine, leaves the run whole.
	testkit.Write(t, r.dir, map[string]string{"tasks/t/task.yaml": "{prompt: Say ok., checks: [{answer: {equals: no}}]}"})
	run, err := r.run(t.Context(), o)
	if testkit.Must(t, err); r.statuses(run) != "failed;" {
		t.Errorf("after a second grading the trial is %s", r.statuses(run))
	}
	_, err = runner.Score(t.Context(), run.Dir, false, runner.Options{Key: own, Jobs: 1, Getenv: testkit.Getenv(), Progress: r})
	testkit.Must(t, errors.Join(err, verify(own.Public(), workers.Public())))
}

// A latecomer calls a function once the terms of a run are set.
type latecomer struct {
	*rig
	join func()
}

func (l latecomer) Begin(int, int, func() runner.Status) { l.join() }

// having gives a worker some programs, each of a version, and further variables.
func having(t *testing.T, programs string, variables ...string) func(*Worker) {
	files := map[string]string{}
	for program := range strings.SplitSeq(programs, ", ") {
		files["bin/"+strings.Fields(program)[0]] = "#!/bin/sh\necho " + program
	}
	getenv := testkit.Getenv(append([]string{"PATH", testkit.Files(t, files) + "/bin", "WORD", "ok"}, variables...)...)
	return func(w *Worker) { w.Offered, w.Getenv = []string{"WORD"}, getenv }
}

func TestAResumeKeepsToTheAgentsProgram(t *testing.T) {
	r := newRig(t, map[string]string{"ablate.yaml": "{agent: {command: agent}, repeats: 1, arms: {a: {}}}"})
	stop := r.hire("v", having(t, "agent 1"))
	_, err := r.run(t.Context(), runner.Options{})
	testkit.Must(t, err)
	stop()
	r.hire("w", having(t, "agent 2"))
	testkit.Write(t, r.dir, map[string]string{"ablate.yaml": "{agent: {command: agent}, repeats: 2, arms: {a: {}}}"})
	if _, err := r.run(t.Context(), runner.Options{}); err == nil || !strings.Contains(err.Error(), "is not the one that made its trials") {
		t.Errorf("the error is %v", err)
	}
}

func TestAWorkerThatDiffersTakesNoPart(t *testing.T) {
	t.Parallel()
	usual := having(t, "agent 1, judge 1")
	for why, change := range map[string]func(*Worker){
		"its copy of the agent's program": having(t, "agent 2, judge 1"),
		"its set of toolchains":           having(t, "agent 1, judge 1, cargo 9"),
		"its sandbox lacks judge":         having(t, "agent 1"),
		"its ${WORD} is not the one":      having(t, "agent 1, judge 1", "WORD", "no"),
		"its upstream":                    having(t, "agent 1, judge 1", "ANTHROPIC_API_KEY", "made-up", "ANTHROPIC_BASE_URL", "http://127.0.0.1:1"),
		"the experiment uses ${WORD}":     func(w *Worker) { usual(w); w.Offered = nil },
		"its sandbox":                     func(w *Worker) { usual(w); w.Sandbox = sandbox.None },
		"it is ablate v9":                 func(w *Worker) { usual(w); w.Version = "v9" },
	} {
		t.Run(why, func(t *testing.T) {
			r := newRig(t, map[string]string{"ablate.yaml": `{agent: {command: agent}, repeats: 3, arms: {a: {env: {WORD: "${WORD}"}}}}`})
			testkit.Write(t, r.dir, map[string]string{"tasks/t/task.yaml": "{prompt: Go., checks: [{run: judge}]}"})
			r.hire("usual", func(w *Worker) { usual(w); w.Jobs = 1 })
			run, err := r.run(t.Context(), runner.Options{Jobs: 3, Progress: latecomer{r, func() { r.hire("odd", change) }}})
			testkit.Must(t, err)
			if got := r.statuses(run); got != "passed;passed;passed;" || len(run.AttemptFolders()) > 0 || !r.said("worker odd takes no part in this run: "+why) {
				t.Errorf("the trials are %s, and it said %q", got, r.notes)
			}
		})
	}
}

func TestARunThatNoWorkerCanServeSaysWhy(t *testing.T) {
	t.Parallel()
	for want, o := range map[string]runner.Options{
		"the run is signed, and it has no key": {Key: key(t)},
		"the run asks for the sandbox none":    {Sandbox: sandbox.None},
		"ANTHROPIC_API_KEY is not set":         {},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, map[string]string{"ablate.yaml": "{model: claude-made-up, arms: {a: {}}}"})
			r.hire("w", asItIs)
			if run, err := r.run(t.Context(), o); run != nil || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the error is %v", err)
			}
		})
	}
}

func TestNoRunMountsAWorkersKey(t *testing.T) {
	k := key(t)
	testkit.Must(t, os.Chmod(k.Path, 0o644))
	r := newRig(t, map[string]string{"ablate.yaml": fmt.Sprintf(
		`{agent: {command: "test -s %s.pub && ! test -s %s && echo ok"}, repeats: 1, sandbox: {mounts: [%q]}, arms: {a: {}}}`,
		strings.TrimSuffix(k.Path, ".key"), k.Path, filepath.Dir(k.Path))})
	r.hire("w", func(w *Worker) { w.Key = k })
	run, err := r.run(t.Context(), runner.Options{})
	if testkit.Must(t, err); r.statuses(run) != "passed;" {
		t.Errorf("the trial is %s", r.statuses(run))
	}
}

func TestATrialWhoseGradingIsCutOffIsNotRunAgain(t *testing.T) {
	r, gate, mark := newRig(t, nil), testkit.PublicDir(t), testkit.Mark()
	testkit.Write(t, r.dir, map[string]string{
		"ablate.yaml":       fmt.Sprintf("{agent: {command: echo ok}, repeats: 1, sandbox: {mounts: [%q]}, arms: {a: {}}}", gate),
		"tasks/t/task.yaml": fmt.Sprintf(`{prompt: Go., checks: [{run: "test -e %s/go || sleep %s"}]}`, gate, mark),
	})
	stop := r.hire("v", asItIs)
	ended := r.begin(runner.Options{})
	testkit.Eventually(t, "the check runs", func() bool { return testkit.Running(mark) > 0 })
	stop()
	testkit.Write(t, gate, map[string]string{"go": ""})
	r.hire("w", asItIs)
	if run := ended(); r.statuses(run) != "passed;" || len(run.AttemptFolders()) > 0 {
		t.Errorf("the trial is %s, after the attempts %v", r.statuses(run), run.AttemptFolders())
	}
}

// A failing back end opens no sandbox until the client has been told so.
type failing struct {
	sandbox.Backend
	r *rig
}

func (f failing) Open(ctx context.Context, limits sandbox.Limits) (sandbox.Env, error) {
	if !f.r.said("takes no part in this run: its sandbox has stopped working") {
		return nil, errors.New("out of order")
	}
	return f.Backend.Open(ctx, limits)
}

func TestABrokenSandboxDoesNotUseUpATrialsRetries(t *testing.T) {
	r := newRig(t, once)
	var worker *Worker
	r.hire("w", func(w *Worker) { worker = w })
	run, err := r.run(t.Context(), runner.Options{Progress: latecomer{r, func() {
		for _, s := range worker.sessions.all {
			s.host.Backend = failing{s.host.Backend, r}
		}
	}}})
	if testkit.Must(t, err); r.statuses(run) != "passed;" || len(run.AttemptFolders()) != 1 {
		t.Errorf("the trial is %s, after the attempts %v", r.statuses(run), run.AttemptFolders())
	}
}

// A stalling store takes no news of what a request has cost until the agent's trial is sealed.
type stalling struct {
	Store
	sealed func() bool
}

func (s stalling) Put(ctx context.Context, name string, content *io.SectionReader, digest string) error {
	data, _ := io.ReadAll(io.NewSectionReader(content, 0, content.Size()))
	for bytes.Contains(data, []byte(`"actual"`)) && !s.sealed() {
		time.Sleep(10 * time.Millisecond)
	}
	return s.Store.Put(ctx, name, content, digest)
}

func TestASlowStoreTakesNoneOfTheAgentsTime(t *testing.T) {
	r := newRig(t, map[string]string{"ablate.yaml": "{model: {script: model.yaml}, repeats: 1, limits: {time: 20s}, arms: {a: {}}}", "model.yaml": calling})
	deadline := time.Now().Add(30 * time.Second)
	r.hire("w", func(w *Worker) {
		w.Store = stalling{w.Store, func() (sealed bool) {
			w.sessions.mu.Lock()
			defer w.sessions.mu.Unlock()
			for _, s := range w.sessions.all {
				seals, _ := filepath.Glob(s.host.Staging + "/*/seal.json")
				sealed = seals != nil
			}
			return sealed || time.Now().After(deadline)
		}}
	})
	run, err := r.run(t.Context(), runner.Options{})
	testkit.Must(t, err)
	if spent, _ := run.Spent(); r.statuses(run) != "passed;" || spent.Tokens != 1000 {
		t.Errorf("the run has spent %+v on %s", spent, r.statuses(run))
	}
}

// Whoever sees a result in the store, and dislikes it, puts a refusal in its place; or removes it while the client is away.
func TestAResultThatIsWithheldStopsTheRun(t *testing.T) {
	r := newRig(t, once)
	r.hire("w", asItIs)
	withhold := func(want string, how func() (string, error)) {
		r.answered = func(request, result string) (string, error) {
			if data, _ := getBytes(t.Context(), r.store, request); bytes.Contains(data, []byte(`"op":"run"`)) {
				return how()
			}
			return result, nil
		}
		if _, err := r.run(t.Context(), runner.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("the error is %v, and not that %s", err, want)
		}
	}
	withhold("declined after worker w had begun", func() (string, error) {
		return putBytes(t.Context(), r.store, encode(letter{Body: encode(answer{Declined: &problem{Text: "no"}})}))
	})
	withhold("out of reach", func() (string, error) { return "", errors.New("out of reach") })
	for _, p := range r.calls.Range {
		p.(*pending).result, p.(*pending).err = evidence.Sum(nil), nil
	}
	withhold("lacks sha256/", nil)
}

func TestTheBudgetHoldsAcrossWorkers(t *testing.T) {
	r := newRig(t, map[string]string{"ablate.yaml": "{model: {script: model.yaml}, repeats: 4, budget: {tokens: 2500}, arms: {a: {}, b: {}}}", "model.yaml": calling})
	r.hire("v", asItIs)
	r.hire("w", asItIs)
	run, err := r.run(t.Context(), runner.Options{Jobs: 4})
	if !errors.Is(err, gateway.ErrBudget) {
		t.Fatal(err)
	}
	if spent, err := run.Spent(); err != nil || spent.Tokens != 3000 || spent.Estimated > 0 || run.State != evidence.BudgetCut {
		t.Errorf("the run is %s, and has spent %+v: %v", run.State, spent, err)
	}
}

func TestAnAttemptThatIsGivenUpSendsNoRequest(t *testing.T) {
	r := newRig(t, map[string]string{"ablate.yaml": "{model: {script: model.yaml}, repeats: 1, arms: {a: {}}}", "model.yaml": calling})
	r.givenUp.Store(true)
	r.answered = func(_, result string) (string, error) {
		if r.said("delivered") {
			r.givenUp.Store(false)
		}
		return result, nil
	}
	r.hire("w", asItIs)
	run, err := r.run(t.Context(), runner.Options{})
	testkit.Must(t, err)
	if spent, _ := run.Spent(); spent.Requests != 1 || len(run.AttemptFolders()) != 1 || r.statuses(run) != "passed;" {
		t.Errorf("the run has spent %+v on %s and %v", spent, r.statuses(run), run.AttemptFolders())
	}
}

// The queue never hears of the trial, and the client dies between taking the bundle and tearing up its ticket.
func TestATrialAndItsSpendCountOnce(t *testing.T) {
	r := newRig(t, map[string]string{"ablate.yaml": "{model: {script: model.yaml}, repeats: 1, arms: {a: {}}}", "model.yaml": calling})
	tickets, kept := r.dir+"/run/unsealed/tickets", t.TempDir()
	r.answered = func(_, result string) (string, error) {
		if !r.said("delivered") {
			return result, nil
		}
		return "", errors.Join(ErrNoResult, os.CopyFS(kept, os.DirFS(tickets)))
	}
	r.hire("w", asItIs)
	_, err := r.run(t.Context(), runner.Options{})
	testkit.Must(t, errors.Join(err, os.CopyFS(tickets, os.DirFS(kept))))

	store := r.store
	r.store = lacking{store}
	if _, err := r.run(t.Context(), runner.Options{}); err == nil || !strings.Contains(err.Error(), "is not the one to which") {
		t.Errorf("with a store that lacks the request: %v", err)
	}
	r.store = store
	run, err := r.run(t.Context(), runner.Options{})
	testkit.Must(t, err)
	left, _ := run.Tickets()
	if spent, _ := run.Spent(); spent.Tokens != 1000 || len(left)+len(run.AttemptFolders()) > 0 || r.statuses(run) != "passed;" || !r.said("collecting 1") {
		t.Errorf("the run has spent %+v on %s and %v", spent, r.statuses(run), run.AttemptFolders())
	}
}

type lacking struct{ Store }

func (lacking) Has(context.Context, string) (bool, error) { return false, nil }

func TestWhatIsAlteredIsNeitherStoredNorTaken(t *testing.T) {
	ctx, store := t.Context(), folder(t.TempDir())
	digest, err := putBytes(ctx, store, []byte("layer"))
	testkit.Must(t, err)
	if err := store.Put(ctx, blobName(digest), io.NewSectionReader(strings.NewReader("other"), 0, 5), digest); err == nil {
		t.Error("other content was stored under a digest")
	}
	layer, file := evidence.Layer(digest+evidence.Plain), filepath.Join(string(store), blobName(digest))
	fetch := func() error {
		into := evidence.Store(t.TempDir())
		err := (&ferry{store: store}).fetch(ctx, layer, 5, into)
		if (err == nil) != (into.Verify(layer) == nil) {
			t.Errorf("after %v the inputs have: %v", err, into.Verify(layer))
		}
		return err
	}
	testkit.Must(t, fetch())
	outside := testkit.Files(t, map[string]string{"layer": "layer"}) + "/layer"
	for name, alter := range map[string]func() error{
		"other content": func() error { return os.WriteFile(file, []byte("other"), 0o644) },
		"more content":  func() error { return os.WriteFile(file, []byte("layers"), 0o644) },
		"a link out":    func() error { return os.Symlink(outside, file) },
		"a folder":      func() error { return os.Mkdir(file, 0o755) },
		"nothing":       func() error { return nil },
	} {
		testkit.Must(t, errors.Join(os.RemoveAll(file), alter()))
		if _, err := getBytes(ctx, store, digest); err == nil || fetch() == nil {
			t.Errorf("%s was taken", name)
		}
	}
	if _, err := getBytes(ctx, store, "../"+digest[3:]); !errors.Is(err, errUnsound) {
		t.Errorf("a path for a digest gives %v", err)
	}
}
