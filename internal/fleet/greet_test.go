package fleet

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A mute queue has seen so many workers, and none answers.
type mute struct {
	Queue
	seen int
}

func (m mute) Servers(context.Context, string) (int, error) { return m.seen, nil }
func (mute) Start(context.Context, Call) error              { return nil }
func (mute) Cancel(context.Context, string) error           { return nil }
func (mute) Wait(ctx context.Context, _ string) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

func TestAClientWaitsLongerForAWorkerThatTheQueueHasSeen(t *testing.T) {
	store := folder(t.TempDir())
	for seen, want := range []time.Duration{10 * time.Second, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			c, start := &Client{Queue: mute{seen: seen}, Store: store, Silence: 30 * time.Second}, time.Now()
			if _, err := c.Greet(t.Context()); err == nil || !strings.Contains(err.Error(), "no worker answers") || time.Since(start) != want {
				t.Errorf("with %d seen it gave up after %v: %v", seen, time.Since(start), err)
			}
		})
	}
}
