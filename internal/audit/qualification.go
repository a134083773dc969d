package audit

import (
	"context"
	"errors"

	"github.com/ablate/ablate/internal/attest"
	"github.com/ablate/ablate/internal/qualify"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/trial/canary"
)

// qualification is what observer qualify tries, with a key that signs nothing.
func qualification(ctx context.Context, o runner.Options) (_ *Report, err error) {
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	key, err := attest.Generate(dir.Next())
	if err != nil {
		return nil, err
	}
	backend, results, err := qualify.Examine(ctx, canary.Key{Path: key.Path, Texts: []string{key.Text()}}, o)
	if err != nil {
		return nil, err
	}
	r := newReport("qualification", "the sandbox "+backend, nil)
	for _, result := range results {
		r.whether(result.Name, result.Held, result.Detail, "%s", result.Detail)
	}
	return r.conclude(Pass, Fail), nil
}
