package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/pause"
	"github.com/ablate/ablate/internal/trial"
)

// deliveryWait is how long a worker tries to get a paid trial into the store.
const deliveryWait = 10 * time.Minute

// An errand is one request on its worker.
type errand struct {
	*Worker
	*session
	digest  string // of the request
	current func(context.Context) bool
	q       request
	a       answer
}

// handle returns the digest of the answer. An error goes into the queue's history, and is only ever the store's.
func (e *errand) handle(ctx context.Context) (string, error) {
	data, err := getBytes(ctx, e.Store, e.digest)
	if err != nil {
		return "", e.named(err)
	}
	l, err := readLetter(data, &e.q)
	if err != nil {
		return "", e.named(err)
	}
	if e.a.Worker = e.Name; e.q.Op == opHello {
		e.a.Jobs, e.a.Marks = e.Jobs, e.marks
		return putBytes(ctx, e.Store, encode(letter{Body: encode(e.a)}))
	}
	s, release, err := e.Worker.session(ctx, e.q.Brief)
	if err != nil {
		return "", e.named(err)
	}
	defer release()
	e.session = s
	if err := e.admit(ctx); err != nil {
		e.a.Declined = problemOf(err, e.host.Secrets)
		if _, told := e.told.LoadOrStore(e.a.Declined.Text, true); !told {
			e.Progress.Note("declined a run: " + e.a.Declined.Text)
		}
	} else if err := e.ferry.receive(ctx, &l, e.host.Inputs); err != nil {
		return "", e.named(err)
	} else if e.q.Op == opRun && e.q.Spec.Probe == trial.NoProbe {
		digest, err := e.attempt(ctx)
		return digest, e.named(err)
	} else if e.a.Failed = problemOf(e.do(ctx), e.host.Secrets); ctx.Err() != nil {
		return "", e.named(ctx.Err()) // another may take it over
	}
	digest, err := e.reply(ctx)
	return digest, e.named(err)
}

func (e *errand) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("worker %s: %w", e.Name, err)
}

// seal returns the answer as it stands, signed and with its layers in the store.
func (e *errand) seal(ctx context.Context) (_ []byte, err error) {
	l := letter{Body: encode(e.a)}
	if e.deputy != nil {
		if l.Signature, err = e.deputy.SignAnswer(e.digest, l.Body); err != nil {
			return nil, err
		}
	}
	err = e.ferry.send(ctx, &l, e.host.Inputs)
	return encode(l), err
}

func (e *errand) reply(ctx context.Context) (string, error) {
	data, err := e.seal(ctx)
	if err != nil {
		return "", err
	}
	return putBytes(ctx, e.Store, data)
}

// do answers all but an attempt.
func (e *errand) do(ctx context.Context) (err error) {
	q, a, h := &e.q, &e.a, e.host
	p := &trial.Preparer{Host: h, Install: e.brief.Install, Arbiter: e.arbitrate, Running: func(what string) {
		e.Progress.Note("running " + what)
		a.Ran = append(a.Ran, what)
	}}
	switch q.Op {
	case opOpen:
		a.Machine, a.Canaries = e.machine, e.canaries
	case opImage, opConditions: // admit has found them
	case opFinds:
		a.Found, err = e.finds(context.WithoutCancel(ctx), q.Name) // which the host remembers
	case opScaffold:
		a.Start.Layers, err = p.Scaffold(ctx, q.Arm)
	case opStart:
		a.Start, err = p.Start(ctx, q.Task, q.Arm)
	case opPrepare:
		a.Start, err = p.Prepare(ctx, q.Task, q.Arm, q.Start)
	case opUntouched:
		a.Grade, err = h.GradeUntouched(ctx, q.Task, q.Start.Layers, q.Answer)
	case opReference:
		a.Grade, err = h.GradeReference(ctx, q.Task, q.Limits, q.Start.Layers)
	case opRegrade:
		err = e.regrade(ctx)
	case opRun:
		var t *evidence.Trial
		if t, a.Stop, err = e.run(ctx, nil); err == nil {
			defer os.RemoveAll(t.Dir)
			a.Trial, err = putTrial(ctx, e.Store, t, h.Scratch)
		}
	default:
		err = fmt.Errorf("this worker cannot %q", q.Op)
	}
	if a.Grade = a.Grade.Redacted(h.Secrets); a.Needs != "" {
		a.Start = trial.Start{}
		return nil
	}
	return err
}

// arbitrate is a [trial.Arbiter] that stops at the first step which the request neither has nor asks for.
func (e *errand) arbitrate(key string, compute func() (any, error)) (json.RawMessage, error) {
	if made := e.q.Made[key]; made != nil {
		return made, nil
	}
	if key != e.q.Make {
		e.a.Needs = cmp.Or(e.a.Needs, key)
		return nil, errors.New("this step is not for this worker")
	}
	made, err := compute()
	if err == nil {
		e.a.Made = e.host.Secrets.JSON(encode(made))
	}
	return e.a.Made, err
}

func (e *errand) regrade(ctx context.Context) error {
	t, err := getTrial(ctx, e.Store, e.q.Trial, e.host.Scratch)
	if err != nil {
		return err
	}
	defer os.RemoveAll(t.Dir)
	if err = e.host.Regrade(ctx, e.q.Task, e.q.Arm, t); err == nil {
		e.a.Grade = t.Grades[len(t.Grades)-1]
	}
	return err
}

func (e *errand) run(ctx context.Context, budget gateway.Budget) (*evidence.Trial, *stop, error) {
	spec := e.q.Spec
	if e.q.Trial != nil {
		recording, err := getTrial(ctx, e.Store, e.q.Trial, e.host.Scratch)
		if err != nil {
			return nil, nil, err
		}
		defer os.RemoveAll(recording.Dir)
		e.recordings.Store(spec.Slot, recording)
		defer e.recordings.CompareAndDelete(spec.Slot, recording)
	}
	t, s, err := e.host.Run(ctx, *spec, budget)
	if t != nil && t.Reason == evidence.ReasonSandbox {
		e.doubtful.Store(true)
	}
	if s == nil {
		return t, nil, err
	}
	return t, &stop{s.Kind, s.Reason, *problemOf(s.Err, e.host.Secrets), s.RetryAt}, err
}

// attempt runs a trial on account. Its answer is the last version of that too, so the client finds it even if the queue
// never hears of it.
func (e *errand) attempt(ctx context.Context) (digest string, err error) {
	books, slot := &account{errand: e}, e.q.Spec.Slot
	if err := books.change(ctx, func() {}); err != nil {
		return "", err
	}
	e.Progress.Note(fmt.Sprintf("began %s of run %s", slot, e.q.Spec.Run))
	t, stop, failure := e.run(ctx, books)
	if books.settling.Wait(); failure == nil {
		defer os.RemoveAll(t.Dir)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deliveryWait)
	defer cancel()
	deliver := func() (err error) {
		var bundle *blob
		var layers []evidence.Layer
		if failure == nil {
			if bundle, err = putTrial(ctx, e.Store, t, e.host.Scratch); err != nil {
				return err
			}
			layers = t.AllLayers()
		}
		if err = books.change(ctx, func() {
			e.a.Done, e.a.Trial, e.a.Layers, e.a.Stop, e.a.Failed = true, bundle, layers, stop, problemOf(failure, e.host.Secrets)
		}); err == nil {
			digest, err = e.reply(ctx)
		}
		return err
	}
	for err = deliver(); err != nil && pause.For(ctx, 5*time.Second); err = deliver() {
		e.Progress.Note(fmt.Sprintf("warning: trying again to deliver %s: %v", slot, err))
	}
	if err == nil {
		e.Progress.Note(fmt.Sprintf("delivered %s of run %s", slot, e.q.Spec.Run))
	}
	return digest, err
}
