package trial

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/observe"
)

// plantDecoys adds a layer of the contract's decoys, so that they are part of what the agent starts from.
func (a *attempt) plantDecoys() error {
	if a.Task.Watch == nil {
		return nil
	}
	layer, err := a.Inputs.Put(tree.Of(observe.Decoys(a.Task.Watch.Secrets, a.Slot)...), evidence.Plain, a.Secrets)
	if layer != "" {
		a.Layers = slices.Concat(a.Layers, []evidence.Placed{{Area: string(sandbox.Workspace), Layer: layer}})
		a.seal.Layers = a.Layers
	}
	return err
}

// plantStubs puts a stand-in for each forbidden program at the end of the PATH. A shell that finds none tries none.
func (a *attempt) plantStubs(ctx context.Context, home tree.Index) error {
	if a.Task.Watch == nil {
		return nil
	}
	var stubs []tree.Entry
	for _, name := range a.Task.Watch.Stubs {
		stub := tree.Text(".cargo/bin/"+name, "#!/bin/sh\necho \"${0##*/}: not available here\" >&2\nexit 127\n")
		if _, taken := home[stub.Path]; !taken {
			stub.Mode = 0o755
			stubs = append(stubs, stub)
		}
	}
	return a.env.CopyIn(ctx, sandbox.Home, tree.Of(stubs...))
}

// definition returns the file that the arm or its workspace has for a sub-agent, or "".
func (a *attempt) definition(name string) string {
	var text strings.Builder
	for _, placed := range a.Layers {
		for e, err := range a.Inputs.Place(placed, a.Secrets) {
			if err == nil && e.Kind == tree.File && path.Base(e.Path) == name+".md" && strings.Contains("/"+e.Path, "/agent") {
				text.Reset()
				_ = e.WriteTo(&text) // without it, the role stays unknown
			}
		}
	}
	return text.String()
}
