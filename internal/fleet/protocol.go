package fleet

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/trial"
)

// A brief is what holds for all the requests of one start of a run. Like them, it holds no variable's value.
type brief struct {
	ID      string `json:"id"` // random
	Version string `json:"version"`
	// Sandbox has markers in its paths.
	Sandbox   runner.SandboxSpec `json:"sandbox"`
	Install   experiment.Install `json:"install,omitzero"`
	Variables []string           `json:"variables,omitempty"`
	Keys      []string           `json:"keys,omitempty"`
	// Marks has the mark of each variable that a worker will expand.
	Marks    map[string]string `json:"marks,omitempty"`
	Budgeted bool              `json:"budgeted,omitempty"`
	// Signing is set for a signed run, which takes the work of the Trusted keys alone.
	Signing string   `json:"signing,omitempty"`
	Trusted []string `json:"trusted,omitempty"`
}

// The operations. Most are methods of a [runner.Site].
const (
	opHello      = "hello"
	opOpen       = "open"
	opImage      = "image"
	opConditions = "conditions"
	opFinds      = "finds"
	opScaffold   = "scaffold"
	opStart      = "start"
	opPrepare    = "prepare"
	opUntouched  = "grade_untouched"
	opReference  = "grade_reference"
	opRun        = "run"
	opRegrade    = "regrade"
)

// A request has an operation, and those of the arguments that it takes.
type request struct {
	ID    string `json:"id"`
	Op    string `json:"op"`
	Brief string `json:"brief,omitempty"` // its digest
	// A worker declines unless it is such a machine, finds these programs, and has such conditions for the arm.
	Machine    *machine             `json:"machine,omitempty"`
	Programs   []string             `json:"programs,omitempty"`
	Conditions *evidence.Conditions `json:"conditions,omitempty"`

	Task   *evidence.Task    `json:"task,omitempty"`
	Arm    *evidence.Arm     `json:"arm,omitempty"`
	Probe  trial.Probe       `json:"probe,omitempty"`
	Name   string            `json:"name,omitempty"`
	Start  trial.Start       `json:"start,omitzero"`
	Limits experiment.Limits `json:"limits,omitzero"`
	Answer *string           `json:"answer,omitempty"`
	Spec   *trial.Spec       `json:"spec,omitempty"`
	// Trial is the one to grade, or the recording to replay.
	Trial *blob `json:"trial,omitempty"`
	// Made has the results of set-up steps by key, and Make names the one step that this worker is to run.
	Made map[string]json.RawMessage `json:"made,omitempty"`
	Make string                     `json:"make,omitempty"`
}

// task returns the one that a request is about, or nil.
func (q *request) task() *evidence.Task {
	if q.Spec != nil {
		return &q.Spec.Task
	}
	return q.Task
}

// An answer has the results of a request. An attempt's account is its answer so far.
type answer struct {
	Worker string `json:"worker"`
	// Declined says why the worker did nothing. Another may.
	Declined *problem `json:"declined,omitempty"`
	Failed   *problem `json:"failed,omitempty"`

	Jobs       int                 `json:"jobs,omitempty"`
	Marks      map[string]string   `json:"marks,omitempty"`
	Machine    machine             `json:"machine,omitzero"`
	Canaries   []evidence.Canary   `json:"canaries,omitempty"`
	Conditions evidence.Conditions `json:"conditions,omitzero"`
	Image      string              `json:"image,omitempty"` // the digest of the task's
	Found      bool                `json:"found,omitempty"`
	Start      trial.Start         `json:"start,omitzero"`
	Grade      evidence.Grade      `json:"grade,omitzero"`
	// Needs is the key of a step whose result the request lacks. Made is the result of Make, and Ran says what that took.
	Needs string          `json:"needs,omitempty"`
	Ran   []string        `json:"ran,omitempty"`
	Made  json.RawMessage `json:"made,omitempty"`

	Requests []spending       `json:"requests,omitempty"`
	Done     bool             `json:"done,omitempty"`
	Trial    *blob            `json:"trial,omitempty"`
	Layers   []evidence.Layer `json:"layers,omitempty"` // those that the trial names
	Stop     *stop            `json:"stop,omitempty"`

	letter letter
	signer evidence.Observer // in a signed run, once the letter has been checked
}

func accountName(ticket string) string { return "attempts/" + ticket }

// A spending is one request to the model.
type spending struct {
	Estimate gateway.Charge  `json:"estimate"`
	Cleared  bool            `json:"cleared,omitempty"` // it no longer waits for the budget
	Actual   *gateway.Charge `json:"actual,omitempty"`
}

// A claim asks a run's client to let a request through, and is answered with a refusal or nothing. With no request, it
// says that the attempt's account has news.
type claim struct {
	Ticket   string         `json:"ticket"`
	Request  int            `json:"request,omitempty"`
	Estimate gateway.Charge `json:"estimate"`
}

// A problem is an error on its way to another machine.
type problem struct {
	Text  string   `json:"text"`
	Hints []string `json:"hints,omitempty"`
	Spent bool     `json:"spent,omitempty"` // it wraps gateway.ErrBudget
}

func problemOf(err error, secrets *secret.Set) *problem {
	if err == nil {
		return nil
	}
	p := &problem{Text: secrets.Text(err.Error()), Spent: errors.Is(err, gateway.ErrBudget)}
	for _, text := range hint.Of(err) {
		p.Hints = append(p.Hints, secrets.Text(text))
	}
	return p
}

func (p *problem) Error() string { return p.Text }

func (p *problem) Is(target error) bool { return p.Spent && target == gateway.ErrBudget }

func (p *problem) err() error {
	if p == nil {
		return nil
	}
	var err error = p
	for _, text := range p.Hints {
		err = hint.With(err, "%s", text)
	}
	return err
}

// A stop is a [gateway.Stop].
type stop struct {
	Kind    gateway.StopKind `json:"kind"`
	Reason  string           `json:"reason,omitempty"`
	Cause   problem          `json:"cause"`
	RetryAt time.Time        `json:"retry_at,omitzero"`
}

func (s *stop) stop() *gateway.Stop {
	if s == nil {
		return nil
	}
	return &gateway.Stop{Kind: s.Kind, Reason: s.Reason, Err: s.Cause.err(), RetryAt: s.RetryAt}
}
