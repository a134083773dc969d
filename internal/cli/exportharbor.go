package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/ablate/ablate/internal/bundle"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/formats/exporter"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/sandbox"
)

// exportHarbor writes the tasks of an experiment, and no run.
func (a *app) exportHarbor(ctx context.Context, name string, o bundle.Options) error {
	if o.Keep != nil || o.NoVerify {
		return errForBundles
	}
	e, err := experiment.Load(name, experiment.Choice{Armless: true}, o.Getenv)
	if err != nil {
		return hint.With(err, "--format harbor takes an experiment, whose tasks it writes")
	}
	defer e.Close()
	draft, err := plan.BuildTasks(ctx, e, o.Getenv)
	if err != nil {
		return err
	}
	defer draft.Close()
	program, err := sandbox.LinuxProgram(o.Getenv, runtime.GOARCH)
	if err != nil {
		return err
	}
	record, err := exporter.Harbor(ctx, exporter.Dataset{
		Tasks: draft.Tasks, Store: draft.Store, Limits: e.Limits, Image: cmp.Or(o.Image, e.Sandbox.Image, sandbox.UsualImage), Program: program,
	}, o.Out)
	if err != nil {
		return err
	}
	for _, warning := range record.Warnings {
		o.Progress.Note("warning: " + warning)
	}
	return a.print(record, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "Exported %d of the %d tasks to %s: %s\n", len(record.Tasks), len(e.Tasks), o.Out, inert(hint.Some(record.Tasks, 3)))
		return err
	})
}

var errForBundles = hint.With(errors.New("--keep and --no-verify go with --format bundle"), "leave them out")
