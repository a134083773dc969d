package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/registry"
)

// frameworkDir is the folder, in the home folder, that holds a pinned commit of a framework.
const frameworkDir = "framework"

func (h *Host) registry(ctx context.Context) registry.Settings {
	settings, _ := h.registries.get("", func() (registry.Settings, error) { return registry.Find(context.WithoutCancel(ctx), h.Getenv), nil })
	return settings
}

// Has returns an error unless a sandbox has the programs that a stack needs.
func (h *Host) Has(ctx context.Context, stack *evidence.Stack) error {
	for _, program := range stack.Needs {
		if found, err := h.Finds(ctx, program); err != nil || !found {
			return cmp.Or(err, hint.With(fmt.Errorf("the stack %s needs the program %s, which the sandbox does not have", stack.Name, program), "install it, and put it on the PATH"))
		}
	}
	return nil
}

// Scaffold returns what an arm's stack starts from. It is the same for all tasks, and lasts from run to run.
func (p *Preparer) Scaffold(ctx context.Context, arm *evidence.Arm) (layers []evidence.Placed, _ error) {
	stack := arm.Stack
	if stack == nil {
		return nil, nil
	}
	if err := p.Has(ctx, stack); err != nil {
		return nil, err
	}
	if stack.Scaffold != "" {
		layers = []evidence.Placed{{Area: string(sandbox.Workspace), Layer: stack.Scaffold}}
	}
	env := map[string]experiment.Template{}
	for name, value := range stack.Env {
		env[name] = experiment.Literal(value)
	}
	run := func(what, line string) error {
		made, err := p.run(ctx, layers, step{what: what + " of stack " + stack.Label, line: experiment.Literal(line), env: env, install: true, lasting: true, allow: stack.Allow, needs: stack.Needs}, arm.Limits)
		layers = append(layers, made...)
		return err
	}
	if stack.Setup != "" {
		if err := run("the setup", stack.Setup); err != nil {
			return nil, err
		}
	}
	if f := stack.Framework; f != nil {
		layers = append(layers, evidence.Placed{Area: string(sandbox.Home), Under: frameworkDir, Layer: f.Files})
		if err := run("the framework", `export ABLATE_FRAMEWORK="$HOME/`+frameworkDir+"\"\n"+f.Setup); err != nil {
			return nil, err
		}
	}
	return layers, nil
}

// stackEnv returns the variables of a stack, which may be nil.
func stackEnv(stack *evidence.Stack) []string {
	if stack == nil {
		return nil
	}
	return environOf(stack.Env)
}

// reach returns the hosts that a stack opens, and the variables that send package managers to them.
func (h *Host) reach(ctx context.Context, stack *evidence.Stack) (hosts, env []string) {
	switch {
	case stack == nil:
		return nil, nil
	case len(stack.Registries) == 0:
		return stack.Allow, nil
	}
	settings := h.registry(ctx)
	return slices.Concat(settings.Of(stack.Registries), stack.Allow), settings.Env
}

// authored returns the changes that are not to what tools write.
func authored(task *evidence.Task, changes []tree.Entry) []tree.Entry {
	return slices.DeleteFunc(changes, func(e tree.Entry) bool { return experiment.MatchesPath(e.Path, task.Generated) })
}

// install fetches into a check's sandbox the dependencies that the agent has added, and closes the way out again. It
// returns why that failed, if that is the solution's fault.
func (h *Host) install(ctx context.Context, task *evidence.Task, left workspace, env sandbox.Env) (failure string, _ error) {
	changed := func(name string) bool {
		e, there := left.folder.Entry(name)
		if _, was := left.start[name]; !there || !was {
			return there != was
		}
		same, _ := left.start.Holds(e) // what cannot be read is not the same
		return !same
	}
	if task.Reinstall.Run == "" || len(task.Reinstall.Inputs) > 0 && !slices.ContainsFunc(task.Reinstall.Inputs, changed) {
		return "", nil
	}
	hosts, settings := h.reach(ctx, task.Stack)
	way, err := openHatch(ctx, env, hosts, nil)
	if err != nil {
		return "", err
	}
	defer way.Close()
	limited, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	cmd := sandbox.Cmd{Args: sandbox.Shell(task.Reinstall.Run), Env: slices.Concat(way.env, settings, stackEnv(task.Stack))}
	output, failed, err := h.runToEnd(limited, env, cmd)
	if failed != nil { // only what fails twice can be the solution's fault
		output, failed, err = h.runToEnd(limited, env, cmd)
	}
	switch {
	case ctx.Err() == nil && limited.Err() != nil:
		return "", fmt.Errorf("what the solution added was not installed within %v", installTimeout)
	case err != nil:
		return "", err
	}
	switch err = env.Sweep(ctx); {
	case failed == nil:
		return "", err
	case way.cutOff(output):
		return "", errors.Join(err, fmt.Errorf("a registry cannot be reached, to install what the solution added: %w", failed))
	}
	return "its dependencies cannot be installed: " + strings.TrimSpace(failed.Error()), err
}

const installTimeout = 10 * time.Minute

// cutOff reports whether a command that failed with some output may have done so for want of a registry.
func (h *hatch) cutOff(output string) bool { return h.Unreached() || outage().MatchString(output) }

// outage matches what package managers say of a registry that is overloaded or cut off. Inside TLS the proxy sees neither.
var outage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(E|HTTP(/[\d.]+)? |error:? |got )(429|50[0234])\b|too many requests|service unavailable|bad gateway|gateway time-?out|` +
		`internal server error|connection (reset|aborted|broken)|ECONNRESET|ETIMEDOUT|timed out|i/o timeout|handshake timeout|spurious network error`)
})
