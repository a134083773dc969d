package runner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ablate/ablate/internal/agent/builds"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
)

// imageOf returns the image that the options or the experiment name, or else the one that the run was made in.
func imageOf(e *experiment.Experiment, run *evidence.Run, o Options) string {
	image := o.Image
	if e != nil {
		image = cmp.Or(image, e.Sandbox.Image)
	}
	if run != nil {
		image = cmp.Or(image, run.Image())
	}
	return image
}

// keepsImage refuses to add to a run in another image than its own. What setup made there, and the trials so far, would
// stand beside what is not their like.
func keepsImage(run *evidence.Run, image string) error {
	if run == nil || len(run.Starts) == 0 || run.Image() == image {
		return nil
	}
	err := fmt.Errorf("the run was made in %s, and this would be in %s", cmp.Or(run.Image(), "no image"), cmp.Or(image, "no image"))
	if run.Image() != "" {
		err = hint.With(err, "to go on as it was, add --sandbox docker --image %s", run.Image())
	}
	return hint.With(err, "to start afresh, give run another --out")
}

// agentsOf returns an experiment's agents, each with the version that it asks for in a container.
func agentsOf(e *experiment.Experiment) map[string]string {
	agents := map[string]string{}
	for _, arm := range e.Arms {
		agents[arm.Agent.Name] = e.Sandbox.Agents[arm.Agent.Name]
	}
	return agents
}

// agentBuilds gives a container the programs of those agents.
func agentBuilds(agents map[string]string, o Options) func(context.Context, string) (string, error) {
	r := builds.Request{Agents: agents, Getenv: o.Getenv, Note: func(string) {}}
	if o.Progress != nil {
		r.Note = o.Progress.Note
	}
	return func(ctx context.Context, architecture string) (string, error) {
		r.Architecture = architecture
		return builds.Fetch(ctx, r)
	}
}
