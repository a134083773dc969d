package sandbox

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox/engine"
	"github.com/ablate/ablate/internal/tree"
)

// A Recipe says how to come by a task's image: by its name, or else by building it.
type Recipe struct {
	Name    string
	Context tree.Source
	Hash    string // of the context
	Timeout time.Duration
	Network bool // its steps get the engine's
}

// Images finds, pulls and builds the images of tasks.
type Images struct {
	engine *engine.Client
	note   func(string)
}

// NewImages connects to the user's engine. Note is told of each pull and build.
func NewImages(ctx context.Context, getenv func(string) string, note func(string)) (*Images, error) {
	client, err := engine.Connect(ctx, getenv)
	return &Images{client, note}, err
}

// Close ends the connection.
func (m *Images) Close() { m.engine.Close() }

// Digest returns that of a recipe's image. A build is kept by the engine, under the hash of its context.
func (m *Images) Digest(ctx context.Context, r Recipe, what string) (string, error) {
	name := r.Name
	if name == "" {
		name = fmt.Sprintf("ablate-task:%.32s", r.Hash)
	}
	image, err := m.engine.Inspect(ctx, name)
	switch {
	case !engine.Missing(err):
	case r.Name != "":
		image, err = m.engine.Image(ctx, name, func() { m.note("pulling the image " + name) })
	default:
		m.note("building the image of " + what)
		if err = m.build(ctx, name, r); err == nil {
			image, err = m.engine.Inspect(ctx, name)
		}
	}
	return image.ID, err
}

func (m *Images) build(ctx context.Context, name string, r Recipe) error {
	limited, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	log := capped.NewBuffer(0, 2<<10, nil)
	err := m.engine.Build(limited, name, r.Context, r.Network, log)
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("still running after %v", r.Timeout)
	}
	err = fmt.Errorf("its image does not build: %w\n%s", err, strings.TrimSpace(log.Text()))
	if !r.Network {
		err = hint.With(err, "a build has no network; if you trust the Dockerfile with the engine's, set sandbox.build_network: true")
	}
	return hint.With(err, "for one that needs BuildKit or a login, run `docker build -t %s` on its folder first", name)
}
