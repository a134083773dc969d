package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/runner/against"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/service"
	"github.com/ablate/ablate/internal/trial"
)

// A Diagnosis is one thing that Doctor looked at.
type Diagnosis struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Required is set for what a run cannot do without.
	Required bool     `json:"required"`
	Detail   string   `json:"detail"`
	Hints    []string `json:"hints,omitempty"`
}

// Doctor says what this machine can run. With an experiment file, it says too whether that is ready.
func Doctor(ctx context.Context, file string, o Options) (found []Diagnosis) {
	add := func(name string, required bool, detail string, err error) {
		if err != nil {
			detail = err.Error()
		}
		found = append(found, Diagnosis{Name: name, OK: err == nil, Required: required, Detail: detail, Hints: hint.Of(err)})
	}
	var e *experiment.Experiment
	var preview *Preview
	var unready error
	if file != "" {
		if e, _, unready = against.Load(ctx, file, experiment.Choice{}, o.Getenv); unready == nil {
			defer e.Close()
			preview, unready = DryRun(ctx, e, o)
		}
	}
	var mounts []string
	var stacks []*evidence.Stack
	used, imaged := map[string]bool{}, 0
	if preview != nil {
		mounts = e.Sandbox.Mounts
		for _, arm := range preview.Plan.Arms {
			used[arm.Agent.Name] = used[arm.Agent.Name] || !arm.Skipped()
			if arm.Stack != nil && !slices.ContainsFunc(stacks, func(s *evidence.Stack) bool { return sameStack(s, arm.Stack) }) {
				stacks = append(stacks, arm.Stack)
			}
		}
		for _, task := range preview.Plan.Tasks {
			if task.Image != nil {
				imaged++
			}
			for _, s := range task.Services {
				used["service "+s.Kind] = true
			}
		}
	} else {
		e = nil
	}

	// Where every task brings an image, no trial uses this machine's own sandbox or programs.
	local := imaged == 0 || imaged < len(preview.Plan.Tasks)
	if !local {
		clear(used)
	}
	if imaged > 0 {
		add("tasks' images", true, "a Docker engine answers; tasks verify pulls or builds them", canRunImages(ctx, e, o))
	}
	backend, err := openBackend(ctx, e, mounts, "", o)
	if err != nil {
		add("sandbox", local, "", err)
		backend, _ = sandbox.New(ctx, sandbox.None, sandbox.Host{Getenv: o.Getenv}) // to ask the agents' versions
	} else {
		caps := backend.Capabilities()
		add("sandbox", true, strings.TrimSpace(caps.Backend+" "+caps.Image), nil)
		for _, limit := range [][2]string{{"memory limit", caps.Memory}, {"process limit", caps.Processes}} {
			if limit[1] == "" {
				err = hint.With(errors.New("not enforced"), "run ablate where it may make control groups, as under systemd-run --user --scope")
			}
			add(limit[0], false, "by "+limit[1], err)
			err = nil
		}
	}
	version, err := exec.CommandContext(ctx, "git", "--version").Output()
	add("git", false, strings.TrimSpace(string(version)), hint.With(err, "install git, for workspaces and contexts that come from a repository"))
	if used["opencode"] && imageOf(e, nil, o) == "" {
		_, err := exec.LookPath("rg")
		add("ripgrep", false, "rg", hint.With(err, "install ripgrep: OpenCode searches with it, and cannot download it in the sandbox"))
	}
	if backend != nil {
		defer backend.Close()
		needed := used["service "+experiment.PostgresService]
		version, err := service.PostgresVersion(ctx, backend, needed)
		add("PostgreSQL", needed, version, err)
		for _, stack := range stacks {
			add("stack "+stack.Label, true, "ready", (&trial.Host{Backend: backend}).Has(ctx, stack))
		}
		for _, name := range agent.Names() {
			version, err := trial.AgentVersion(ctx, backend, name)
			if adapter, _ := agent.Lookup(name); adapter.Untested(version) {
				version += ", which is newer than the tested " + adapter.Tested
			}
			add("agent "+name, used[name], cmp.Or(version, "ready"), err)
		}
	}
	var keys []string
	for _, name := range trial.KeyVariables() {
		if o.Getenv(name) != "" {
			keys = append(keys, name)
		}
	}
	if err = nil; len(keys) == 0 {
		err = hint.With(errors.New("none is set"), "a live run needs one of %s, or a provider in the experiment", strings.Join(trial.KeyVariables(), ", "))
	}
	add("model key", false, strings.Join(keys, ", "), err)
	switch {
	case preview != nil:
		add("experiment", true, fmt.Sprintf("%s: %d trials", file, preview.Trials), errors.Join(preview.Obstacles...))
	case file != "":
		add("experiment", !errors.Is(unready, against.ErrSame), "", unready)
	}
	return found
}
