// Package trial runs one trial, from an empty sandbox to a sealed and graded bundle.
//
// A trial is a function of its Spec, which is plain data, and of a budget that it draws on. All that belongs to
// one machine, the keys among it, is in the Host.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/sandbox/view"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/service"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/registry"
)

// A Host is a machine's means to run trials. It is safe for concurrent use.
type Host struct {
	Backend  sandbox.Backend
	Inputs   evidence.Store
	Staging  string // where bundles are written
	Scratch  string // and those of probes, which no run takes
	Getenv   func(string) string
	Secrets  *secret.Set
	Throttle *gateway.Throttle
	Notary   evidence.Signer // signs each trial, if set
	// Program, if set, returns the digest of a command agent's own program here.
	Program func(experiment.Agent) string
	// Recording returns the trial whose replies a replay serves in a slot, or nil.
	Recording func(evidence.Slot) (*evidence.Trial, error)

	access     memo[Access] // by the arm's hash: a scripted model keeps count over all its trials
	versions   memo[string] // by agent
	programs   memo[string] // by command
	found      memo[bool]
	containers memo[*container]
	registries memo[registry.Settings]
	services   service.Provider
	listings   recent[*tree.Listing]
	images     recent[*tree.Image]
}

// Close removes what the host and its back end keep.
func (h *Host) Close() error { return errors.Join(h.services.Close(), h.Backend.Close()) }

// startServices starts a task's services afresh, where a sandbox can reach them. A command gets the home folder that
// the layers make.
func (h *Host) startServices(ctx context.Context, task *evidence.Task, layers []evidence.Placed, main sandbox.Env) (*service.Set, error) {
	return h.services.Start(ctx, service.Site{
		Main: main, Inputs: h.Inputs, Secrets: h.Secrets, Home: only(sandbox.Home, layers),
		Open: func(ctx context.Context, layers []evidence.Placed) (sandbox.Env, error) {
			env, _, err := h.open(ctx, experiment.DefaultLimits, layers)
			return env, err
		},
	}, task.Services)
}

// A memo computes each of its values once.
type memo[V any] struct{ values sync.Map }

func (m *memo[V]) get(key string, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}

func (h *Host) accessOf(arm *evidence.Arm, probe Probe) (Access, error) {
	if probe != NoProbe {
		return probeAccess(arm.Setting, h.Getenv)
	}
	return h.access.get(arm.Hash, func() (Access, error) { return FindAccess(arm.Setting, h.Getenv) })
}

// Conditions says what an arm's trials would run under here. It fails if they could not run at all.
func (h *Host) Conditions(ctx context.Context, arm *evidence.Arm, probe Probe) (c evidence.Conditions, err error) {
	access, err := h.accessOf(arm, probe)
	if err != nil {
		return c, err
	}
	for _, origin := range access.Origins() {
		if stored := h.Secrets.Text(origin); stored != origin {
			origin = stored + evidence.OriginDigest(origin)
		}
		c.Upstreams = append(c.Upstreams, origin)
	}
	if c.Sandbox = evidence.Sandbox(h.backend(ctx).Capabilities()); access.Subscription() {
		c.Auth = "subscription"
	}
	if h.Program != nil {
		c.AgentProgram, _ = h.programs.get(string(arm.Agent.Command), func() (string, error) { return h.Program(arm.Agent), nil })
	}
	c.AgentVersion, err = h.versions.get(inImage(ctx, arm.Agent.Name), func() (string, error) { return AgentVersion(ctx, h.backend(ctx), arm.Agent.Name) })
	return c, err
}

// ConditionsOf is Conditions for the trials of one task, which may bring an image.
func (h *Host) ConditionsOf(ctx context.Context, task *evidence.Task, arm *evidence.Arm, probe Probe) (evidence.Conditions, error) {
	ctx, err := h.enter(ctx, task)
	if err != nil {
		return evidence.Conditions{}, err
	}
	return h.Conditions(ctx, arm, probe)
}

// AgentVersion starts an agent's program in a sandbox and returns its version, or "" if it has no program.
func AgentVersion(ctx context.Context, backend sandbox.Backend, name string) (string, error) {
	adapter, err := agent.Lookup(name)
	if err != nil || adapter.VersionCommand == nil {
		return "", err
	}
	program := adapter.VersionCommand[0]
	out, code, err := probe(ctx, backend, `command -v "$1" >/dev/null || exit 99; exec "$@"`, adapter.VersionCommand...)
	switch {
	case err != nil:
		return "", err
	case code == 99:
		return "", hint.With(fmt.Errorf("the agent %s needs the program %s, which is not on the PATH", name, program),
			"install it with: %s", adapter.Install)
	case code != 0 || out == "":
		return "", hint.With(fmt.Errorf("%s does not start in the sandbox (exit status %d): %s", program, code, out),
			"add the folders that it needs to sandbox.mounts, or install it with: %s", adapter.Install)
	}
	words := strings.Fields(out)
	return words[max(0, slices.IndexFunc(words, func(w string) bool { return w[0] >= '0' && w[0] <= '9' }))], nil
}

// Finds reports whether a shell in an empty sandbox knows a command, or finds a file.
func (h *Host) Finds(ctx context.Context, name string) (bool, error) {
	return h.found.get(inImage(ctx, name), func() (bool, error) {
		_, code, err := probe(ctx, h.backend(ctx), `command -v "$1" || test -e "$1"`, name)
		return code == 0, err
	})
}

// ToolchainVersions returns what the usual languages in an empty sandbox say of themselves.
func (h *Host) ToolchainVersions(ctx context.Context) (string, error) {
	out, _, err := probe(ctx, h.Backend, `exec 2>/dev/null; go version; node --version; python3 --version; cargo --version`)
	return strings.ReplaceAll(out, "\n", ", "), err
}

func probe(ctx context.Context, backend sandbox.Backend, script string, args ...string) (string, int, error) {
	limited, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	env, err := backend.Open(limited, sandbox.Limits{})
	if err != nil {
		return "", 0, err
	}
	defer env.Close()
	out := capped.NewBuffer(1<<10, 1<<10, nil)
	exit, err := env.Exec(limited, sandbox.Cmd{Args: slices.Concat(sandbox.Shell(script), []string{"sh"}, args), Stdout: out, Stderr: out})
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return strings.TrimSpace(out.Text()), exit.Code, err
}

// indexes hold what each area of a sandbox was filled with.
type indexes map[sandbox.Area]tree.Index

// open returns a sandbox that holds the layers.
func (h *Host) open(ctx context.Context, limits experiment.Limits, layers []evidence.Placed) (sandbox.Env, indexes, error) {
	return h.openIn(ctx, nil, "", limits, layers)
}

// openIn is open with only the programs that a stack allows, and that of any agent. The stack may be nil.
func (h *Host) openIn(ctx context.Context, stack *evidence.Stack, agent string, limits experiment.Limits, layers []evidence.Placed) (sandbox.Env, indexes, error) {
	bounds := sandboxLimits(limits)
	if stack != nil && stack.Programs != nil {
		bounds.Only = &view.Few{Programs: stack.Programs, Agent: agent}
	}
	env, err := h.backend(ctx).Open(ctx, bounds)
	if err != nil {
		return nil, nil, err
	}
	filled, err := h.fill(ctx, env, layers)
	return env, filled, err
}

// fill lays the layers in a sandbox. If it cannot, it closes the sandbox.
func (h *Host) fill(ctx context.Context, env sandbox.Env, layers []evidence.Placed) (_ indexes, err error) {
	defer func() {
		if err != nil {
			env.Close()
		}
	}()
	filled := indexes{sandbox.Workspace: {}, sandbox.Home: {}}
	for _, placed := range layers {
		if filled[sandbox.Area(placed.Area)] == nil {
			return nil, fmt.Errorf("there is no area %q", placed.Area)
		}
	}
	for area := range filled {
		own := only(area, layers)
		if len(own) == 0 {
			continue
		}
		image, err := h.image(ctx, own, own[0] == layers[0])
		if err == nil {
			err = env.Fill(ctx, area, image)
		}
		if err != nil {
			return nil, err
		}
		filled[area] = image.Index()
	}
	return filled, nil
}

func sandboxLimits(l experiment.Limits) sandbox.Limits {
	return sandbox.Limits{Memory: int64(l.Memory), Processes: l.Processes, Disk: int64(cmp.Or(l.Disk, experiment.DefaultDisk))}
}

// only returns the layers of one area.
func only(area sandbox.Area, layers []evidence.Placed) []evidence.Placed {
	return slices.DeleteFunc(slices.Clone(layers), func(p evidence.Placed) bool { return p.Area != string(area) })
}

// files yields the entries of the workspace's layers, in order.
func (h *Host) files(layers []evidence.Placed) tree.Source {
	var all []tree.Source
	for _, placed := range only(sandbox.Workspace, layers) {
		all = append(all, h.Inputs.Place(placed, h.Secrets))
	}
	return tree.Join(all...)
}

// keep stores what has changed in an area of a sandbox since it was filled. It returns no layer if nothing has.
func (h *Host) keep(ctx context.Context, env sandbox.Env, area sandbox.Area, filled indexes) ([]evidence.Placed, error) {
	folder, err := env.Snapshot(ctx, area)
	if err != nil {
		return nil, err
	}
	changes, err := filled[area].Changes(folder, ".", 0)
	if err != nil {
		return nil, err
	}
	l, err := h.Inputs.Put(tree.Of(changes...), evidence.Compressed, h.Secrets)
	if l == "" {
		return nil, err
	}
	return []evidence.Placed{{Area: string(area), Layer: l}}, err
}

// Reserved reports whether a variable is one that each trial sets for itself, and an arm must not.
func Reserved(name string) bool {
	return agent.Reserved(name) || slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY"}, strings.ToUpper(name)) ||
		slices.Contains([]string{"HOME", "ABLATE_TASK", "ABLATE_REPEAT", "ABLATE_WORKSPACE", evidence.FilesVariable}, name)
}

// An expander fills in templates, and keeps its first error.
type expander struct {
	getenv func(string) string
	err    error
}

func (x *expander) text(t experiment.Template) string {
	text, err := t.Expand(x.getenv)
	if x.err == nil {
		x.err = err
	}
	return text
}

func (x *expander) list(templates []experiment.Template) (texts []string) {
	for _, t := range templates {
		texts = append(texts, x.text(t))
	}
	return texts
}

func (x *expander) environ(variables map[string]experiment.Template) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+x.text(variables[name]))
	}
	return env
}
