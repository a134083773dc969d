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

// A checkup is the work of one call of Doctor.
type checkup struct {
	found []Diagnosis
	// What the experiment needs. Where every task brings an image, no trial uses this machine's own sandbox or programs.
	used       map[string]bool // agents, and services as "service KIND"
	stacks     []*evidence.Stack
	someImaged bool
	allImaged  bool
}

func (c *checkup) add(name string, required bool, detail string, err error) {
	if err != nil {
		detail = err.Error()
	}
	c.found = append(c.found, Diagnosis{Name: name, OK: err == nil, Required: required, Detail: detail, Hints: hint.Of(err)})
}

// Doctor says what this machine can run. With an experiment file, it says too whether that is ready.
func Doctor(ctx context.Context, file string, o Options) []Diagnosis {
	var e *experiment.Experiment
	var preview *Preview
	var unready error
	if file != "" {
		if e, _, unready = against.Load(ctx, file, experiment.Choice{}, o.Getenv); unready == nil {
			defer e.Close()
			preview, unready = DryRun(ctx, e, o)
		}
	}
	c := &checkup{used: map[string]bool{}}
	var mounts []string
	if preview != nil {
		mounts = e.Sandbox.Mounts
		c.need(preview)
	} else {
		e = nil
	}
	if c.someImaged {
		c.add("tasks' images", true, "a Docker engine answers; tasks verify pulls or builds them", canRunImages(ctx, e, o))
	}
	backend, err := openBackend(ctx, e, mounts, "", o)
	if err != nil {
		c.add("sandbox", !c.allImaged, "", err)
		backend, _ = sandbox.New(ctx, sandbox.None, sandbox.Host{Getenv: o.Getenv}) // to ask the agents' versions
	} else {
		c.isolation(backend)
	}
	version, err := exec.CommandContext(ctx, "git", "--version").Output()
	c.add("git", false, strings.TrimSpace(string(version)), hint.With(err, "install git, for workspaces and contexts that come from a repository"))
	if c.used["opencode"] && imageOf(e, nil, o) == "" {
		_, err := exec.LookPath("rg")
		c.add("ripgrep", false, "rg", hint.With(err, "install ripgrep: OpenCode searches with it, and cannot download it in the sandbox"))
	}
	if backend != nil {
		defer backend.Close()
		c.programs(ctx, backend)
	}
	c.keys(o.Getenv)
	switch {
	case preview != nil:
		c.add("experiment", true, fmt.Sprintf("%s: %d trials", file, preview.Trials), errors.Join(preview.Obstacles...))
	case file != "":
		c.add("experiment", !errors.Is(unready, against.ErrSame), "", unready)
	}
	return c.found
}

// need notes what a plan takes.
func (c *checkup) need(preview *Preview) {
	for _, arm := range preview.Plan.Arms {
		c.used[arm.Agent.Name] = c.used[arm.Agent.Name] || !arm.Skipped()
		if arm.Stack != nil && !slices.ContainsFunc(c.stacks, func(s *evidence.Stack) bool { return sameStack(s, arm.Stack) }) {
			c.stacks = append(c.stacks, arm.Stack)
		}
	}
	imaged := 0
	for _, task := range preview.Plan.Tasks {
		if task.Image != nil {
			imaged++
		}
		for _, s := range task.Services {
			c.used["service "+s.Kind] = true
		}
	}
	if c.someImaged = imaged > 0; c.someImaged && imaged == len(preview.Plan.Tasks) {
		c.allImaged = true
		clear(c.used)
	}
}

func (c *checkup) isolation(backend sandbox.Backend) {
	caps := backend.Capabilities()
	c.add("sandbox", true, strings.TrimSpace(caps.Backend+" "+caps.Image), nil)
	for _, limit := range [][2]string{{"memory limit", caps.Memory}, {"process limit", caps.Processes}} {
		var err error
		if limit[1] == "" {
			err = hint.With(errors.New("not enforced"), "run ablate where it may make control groups, as under systemd-run --user --scope")
		}
		c.add(limit[0], false, "by "+limit[1], err)
	}
}

// programs tries those that run in a sandbox.
func (c *checkup) programs(ctx context.Context, backend sandbox.Backend) {
	needed := c.used["service "+experiment.PostgresService]
	version, err := service.PostgresVersion(ctx, backend, needed)
	c.add("PostgreSQL", needed, version, err)
	for _, stack := range c.stacks {
		c.add("stack "+stack.Label, true, "ready", (&trial.Host{Backend: backend}).Has(ctx, stack))
	}
	for _, name := range agent.Names() {
		version, err := trial.AgentVersion(ctx, backend, name)
		if adapter, _ := agent.Lookup(name); adapter.Untested(version) {
			version += ", which is newer than the tested " + adapter.Tested
		}
		c.add("agent "+name, c.used[name], cmp.Or(version, "ready"), err)
	}
}

func (c *checkup) keys(getenv func(string) string) {
	set := slices.DeleteFunc(trial.KeyVariables(), func(name string) bool { return getenv(name) == "" })
	var err error
	if len(set) == 0 {
		err = hint.With(errors.New("none is set"), "a live run needs one of %s, or a provider in the experiment", strings.Join(trial.KeyVariables(), ", "))
	}
	c.add("model key", false, strings.Join(set, ", "), err)
}
