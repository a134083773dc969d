// Package fleet lets workers on other machines do all of a run that takes a sandbox or a key.
//
// The runner stays on the client, with the schedule, the purse and the run folder, and a [Client] is its site. Each thing
// that it asks of that site is one call on a [Queue], which a [Worker] answers. Only digests and amounts pass through
// the queue: requests, answers, layers and bundles are in a [Store].
//
// The package links no queue and no S3 client. Its sub-packages have those, for cmd/ablate-fleet alone.
package fleet

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"time"
)

// Drivers open the services that a program is linked with.
type Drivers struct {
	Queue  func(context.Context, Address) (Queue, error)
	Bucket func(url string, getenv func(string) string) (Store, error)
}

// An Address says where a queue is.
type Address struct {
	HostPort, Namespace string
	Queue               string
	TLS                 *tls.Config // nil for none
	APIKey              string
	Identity            string // of this process
	// Patience is how long the queue may be out of reach, once it has answered.
	Patience time.Duration
}

// A Queue hands calls to whoever serves their lane, and outlives both sides. Lanes are names of the caller's choice.
// Its methods return an error that names the service if that stays out of reach.
type Queue interface {
	Start(context.Context, Call) error
	// Wait returns a call's result, whichever process started it. The error wraps ErrNoResult if it will never have one.
	Wait(ctx context.Context, id string) (string, error)
	// Cancel asks a call's handler to end. That may still give a result.
	Cancel(ctx context.Context, id string) error
	// Serve handles so many of a lane's calls at once. stop takes no more, and waits for those in progress.
	Serve(lane string, slots int, handle Handler) (stop func(), _ error)
	// Servers counts those that have served a lane of late.
	Servers(ctx context.Context, lane string) (int, error)
	Close()
}

// ErrNoResult says that a call failed, lost its handler, was cancelled before it began, or is not known.
var ErrNoResult = errors.New("no answer")

// A Call is a request to one handler.
type Call struct {
	ID, Lane, Input string
	// Silence is how long its handler may be out of touch before it counts as lost.
	Silence time.Duration
	// Attempts bounds how often it is handed out, and Lifetime how long it may take in all. Zero is no bound.
	Attempts int
	Lifetime time.Duration
}

// A Handler answers a call. Its context ends when the call is cancelled or counts as lost. current asks whether either
// has happened, and waits for the queue to say.
type Handler func(ctx context.Context, input string, current func(context.Context) bool) (string, error)

// A Store holds objects by name. Nothing that it returns is believed.
type Store interface {
	// Put replaces an object whole. It fails unless the content has this SHA-256.
	Put(ctx context.Context, name string, content *io.SectionReader, digest string) error
	// Get returns an error that wraps [io/fs.ErrNotExist] for an object that is not there.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	Has(ctx context.Context, name string) (bool, error)
	String() string
}

// The lanes. What is quick has its own, so that it does not wait for a trial to end.
const (
	workLane  = "work"
	quickLane = "quick"
)

// budgetLane is the one on which a run's client lets requests to the model through.
func budgetLane(run string) string { return "budget-" + run }
