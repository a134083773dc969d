package fleet

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/engine"
)

// pullAgain is how long a failed pull stands. A worker that declines is soon asked again, and registries limit requests.
const pullAgain = time.Minute

type failure struct {
	err error
	at  time.Time
}

// images finds those that a run's tasks name, on a worker's engine.
type images struct {
	flights singleflight.Group
	pulls   sync.Map // by name, the last failure
}

// find returns the digest of a task's image, which it pulls if need be. If the task has a digest, no other will do.
func (m *images) find(ctx context.Context, task *evidence.Task, getenv func(string) string, note func(string)) (string, error) {
	name, wanted := task.Image.Name, task.ImageDigest
	client, err := engine.Connect(ctx, getenv)
	if err != nil {
		return "", err
	}
	defer client.Close()
	if wanted != "" {
		if _, err := client.Inspect(ctx, wanted); !engine.Missing(err) {
			return wanted, err
		}
	}
	found, err, _ := m.flights.Do(name, func() (any, error) {
		if last, ok := m.pulls.Load(name); ok && time.Since(last.(failure).at) < pullAgain {
			return nil, last.(failure).err
		}
		image, err := client.Image(ctx, name, func() { note("pulling the image " + name) })
		if err != nil {
			m.pulls.Store(name, failure{err, time.Now()})
		}
		return image.ID, err
	})
	if err != nil {
		return "", err
	}
	if wanted != "" && found != wanted {
		return "", hint.With(fmt.Errorf("its image %s is %s, and the run's is %s", name, found, wanted),
			"bring it the run's with docker save and docker load; to start afresh, give run another --out")
	}
	return found.(string), nil
}
