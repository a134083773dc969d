package sandbox

import (
	"context"
	"os"

	"github.com/ablate/ablate/internal/sandbox/supervisor"
	"github.com/ablate/ablate/internal/sandbox/view"
	"github.com/ablate/ablate/internal/scratch"
)

// unconfined runs commands on the host, in fresh folders and with a scrubbed environment. It isolates nothing.
type unconfined struct {
	*scratch.Dir
	self string
	env  []string
}

func newUnconfined(_ context.Context, host Host) (Backend, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s, err := scratch.New()
	if err != nil {
		return nil, err
	}
	return &unconfined{s, self, view.Environ(host.Getenv)}, nil
}

func (u *unconfined) Capabilities() Capabilities { return Capabilities{Backend: None} }

func (u *unconfined) Open(ctx context.Context, limits Limits) (Env, error) {
	return u.open(ctx, limits, nil)
}

func (u *unconfined) open(ctx context.Context, limits Limits, owner *local) (Env, error) {
	e, err := newLocal(u.Dir, u.Capabilities(), u.env, limits, owner)
	if err != nil {
		return nil, err
	}
	e.self, e.open, e.inside = u.self, u.open, e.onHost
	var start supervisor.Start
	for _, area := range areas {
		if owner == nil || area != Workspace {
			start.Writable = append(start.Writable, supervisor.Mount{To: e.onHost[area]})
		}
	}
	if _, err := e.launch(ctx, plainly(u.self), start); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}
