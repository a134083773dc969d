package fleet

import (
	"context"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/testkit"
	"github.com/ablate/ablate/internal/trial"
)

// An unfair queue gives its first calls to a worker that declines them.
type unfair struct {
	Queue
	store    Store
	declines int
}

func (*unfair) Start(context.Context, Call) error { return nil }

func (u *unfair) Wait(ctx context.Context, _ string) (string, error) {
	a := answer{Worker: "willing", Found: true}
	if u.declines--; u.declines >= 0 {
		a = answer{Worker: "unwilling", Declined: &problem{Text: "no"}}
	}
	return putBytes(ctx, u.store, encode(letter{Body: encode(a)}))
}

func TestASlowQueueDoesNotHideAWillingWorker(t *testing.T) {
	ask := func(declines int) (*answer, error) {
		store := folder(t.TempDir())
		c := &Client{Queue: &unfair{store: store, declines: declines}, Store: store, Silence: time.Nanosecond, workers: 2}
		return (&site{Client: c, Commission: runner.Commission{Host: &trial.Host{}}}).ask(t.Context(), request{Op: opConditions})
	}
	a, err := ask(8)
	if testkit.Must(t, err); !a.Found {
		t.Errorf("the answer is %+v", a)
	}
	if _, err := ask(1000); err == nil || err.Error() != "worker unwilling takes no part in this run: no" {
		t.Errorf("where the willing one has gone: %v", err)
	}
}
