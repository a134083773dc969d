package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/replay"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial/observe"
)

// work runs the servers and the agent, and sets how the agent ended. An error is not the agent's.
func (a *attempt) work(ctx context.Context) error {
	adapter, _ := agent.Lookup(a.Arm.Agent.Name) // Conditions has tried both
	access, _ := a.accessOf(&a.Arm, a.Probe)
	x := expander{getenv: a.Getenv}
	prompt, allow := a.Task.Prompt, x.list(a.Arm.Allow)
	for _, extra := range []string{cmp.Or(a.Arm.Stack, &evidence.Stack{}).Prompt, x.text(a.Arm.Prompt)} {
		if extra != "" {
			prompt = strings.TrimRight(prompt, "\n") + "\n\n" + extra
		}
	}
	registries, settings := a.reach(ctx, a.Arm.Stack)
	allow = append(allow, registries...)
	command, armEnv := x.text(a.Arm.Agent.Command), x.environ(a.Arm.Env)
	hosts, err := gateway.Allowlist(allow)
	if err = errors.Join(x.err, err); err != nil {
		return err
	}
	a.record.Text(evidence.PromptFile, prompt, false)
	var g *gateway.Gateway
	var player *replay.Player
	if access.Replayed {
		if player, err = a.rewind(&access, adapter, func(stop *gateway.Stop) { g.Halt(stop) }); err != nil {
			return err
		}
	}

	if err := a.inherit(ctx); err != nil {
		return err
	}
	if err := a.plantDecoys(); err != nil {
		return err
	}
	env, filled, err := a.openIn(ctx, a.Arm.Stack, adapter.Program(), a.Arm.Limits, a.Layers)
	if err != nil {
		return err
	}
	a.env, a.left = env, workspace{start: filled[sandbox.Workspace], root: env.Path(sandbox.Workspace)}
	if a.machine, err = a.boot(ctx, &a.Task, a.Layers, env); err != nil {
		return err
	} else if a.machine != nil {
		a.left.root = a.machine.root()
	}
	a.log = observe.New(a.record, adapter, a.Task.Watch)
	a.log.Definition = a.definition
	seen := newObserver(a.record, adapter, a.log)
	around, err := a.surround(ctx)
	if err != nil {
		return err
	}
	defer a.services.Close()
	if err := a.bringUp(ctx, seen); err != nil || a.Probe == ProbeServers {
		return err
	}
	config := gateway.Config{
		Routes: access.Routes, Prices: a.prices(access.Model), ProviderTools: a.Arm.ProviderTools, Allow: hosts,
		Limits: gateway.Limits{Turns: a.Arm.Limits.Turns, Tokens: a.Arm.Limits.Tokens, Time: time.Duration(a.Arm.Limits.Time)},
		Budget: a.budget, Throttle: a.Throttle, OnExchange: seen.exchange, OnProxy: seen.proxy, Servers: a.running.handlers(),
	}
	if adapter.Classify != nil {
		config.Classify = adapter.Classify()
	}
	g = gateway.New(config)
	defer g.Close()
	d, err := serve(ctx, env, g, allow)
	if err != nil {
		return err
	}
	cmd, err := a.command(ctx, adapter, agent.Launch{
		Command: command, Model: access.Model, Protocol: access.Protocol, Subscription: access.Subscription(), Prompt: prompt,
		Gateway: d.url, Token: g.Token(), ProviderTools: a.Arm.ProviderTools, Plugins: a.Arm.Plugins, Servers: a.running.names(),
	})
	if err != nil {
		return err
	}
	if err := a.plantStubs(ctx, filled[sandbox.Home]); err != nil {
		return err
	}
	transcript, stderr := newLives(adapter), capped.NewBuffer(0, 512, a.Secrets)
	cmd.Env = slices.Concat(d.env, settings, around, cmd.Env, armEnv)
	cmd.Stdout = io.MultiWriter(transcript, a.record.Log(evidence.TranscriptFile, evidence.MaxTranscript))
	cmd.Stderr = io.MultiWriter(stderr, a.record.Log(evidence.StderrFile, evidence.MaxStderr))
	a.log.Attach(ctx, env, armEnv)
	seen.agentStarts()
	end, err := a.supervise(ctx, a.machine.fit(cmd), g, transcript, seen)
	end.stderr = stderr.Text()
	a.diskFull, a.answer = end.exit.DiskFull, end.outcome.Answer
	a.record.Text(evidence.AnswerFile, end.outcome.Answer, end.outcome.Cut)
	seen.fill(&a.seal, end)
	a.seal.Warnings = slices.Concat(a.seal.Warnings, extras(end.outcome, filled), a.running.warnings(a.resets()))
	if err != nil {
		return err
	}
	if player != nil {
		player.Finish()
	}
	if a.judge(end); a.seal.Gradable() {
		return a.services.Err()
	}
	return nil
}

// surround starts the task's services, and returns the variables of those and of the stack.
func (a *attempt) surround(ctx context.Context) (env []string, err error) {
	if a.Probe != NoProbe && !wantsServices(&a.Arm) || a.Arm.Stack == nil && a.Task.Services == nil {
		return stackEnv(a.Arm.Stack), nil
	}
	port, err := sandbox.Port(ctx, a.env, experiment.SolutionPort)
	if err == nil {
		a.services, err = a.startServices(ctx, &a.Task, a.Layers, a.env)
	}
	return slices.Concat(stackEnv(a.Arm.Stack), a.services.Env(), []string{fmt.Sprint("PORT=", port)}), err
}

func wantsServices(arm *evidence.Arm) bool {
	return slices.ContainsFunc(arm.Servers, func(s evidence.Server) bool { return s.Services })
}

func (a *attempt) environ() []string {
	return []string{"ABLATE_TASK=" + a.Slot.Task, "ABLATE_REPEAT=" + strconv.Itoa(a.Slot.Repeat), "ABLATE_WORKSPACE=" + a.left.root}
}

// bringUp starts the servers, and runs a prepare that is for each trial. Neither is on the agent's clock.
func (a *attempt) bringUp(ctx context.Context, seen *observer) (err error) {
	log := a.record.Log(evidence.ServerLogFile, evidence.MaxStderr)
	if a.running, err = a.startServers(ctx, a.env, &a.Arm, a.Start, a.services, witness{seen.serverCall, log}); err != nil {
		return err
	}
	seen.serversUp(a.running)
	if a.Probe != NoProbe || !a.resets() && len(a.Servers) == 0 {
		return nil
	}
	if a.resets() {
		output, warnings, err := a.runPrepare(ctx, a.env, &a.Arm, a.Start, a.running, a.environ())
		_, _ = io.WriteString(log, output) // the recorder keeps its error
		a.record.Event(evidence.Event{Source: evidence.FromHarness, Type: evidence.EventPrepared, Detail: strings.Join(warnings, "")})
		if a.seal.Warnings = append(a.seal.Warnings, warnings...); err != nil {
			return err
		}
	}
	// What they have written so far is not the agent's doing. If a server is still writing, it has to count as that.
	if made, err := a.keep(ctx, a.env, sandbox.Workspace, indexes{sandbox.Workspace: a.left.start}); err == nil && len(made) > 0 {
		a.Layers = slices.Concat(a.Layers, made)
		a.seal.Layers = a.Layers
		return a.left.start.Add(a.Inputs.Place(made[0], a.Secrets))
	}
	return nil
}

func (a *attempt) resets() bool {
	return a.Arm.Prepare != nil && a.Arm.Prepare.Per == experiment.PerTrial
}

// command asks the adapter how to start the agent, and writes the settings that this takes.
func (a *attempt) command(ctx context.Context, adapter agent.Adapter, l agent.Launch) (sandbox.Cmd, error) {
	l.Self, l.Home, l.Workspace = a.env.Self(), a.env.Path(sandbox.Home), a.left.root
	l.Existing = func(name string) []byte {
		var text strings.Builder
		if home, err := a.env.Snapshot(ctx, sandbox.Home); err == nil {
			if e, ok := home.Entry(name); ok && e.Kind == tree.File && e.Size < 16<<20 && e.WriteTo(&text) == nil {
				return []byte(text.String())
			}
		}
		return nil
	}
	start, err := adapter.Start(l)
	var files []tree.Entry
	for _, name := range slices.Sorted(maps.Keys(start.Files)) {
		files = append(files, tree.Text(name, start.Files[name]))
	}
	if err == nil && len(files) > 0 {
		err = a.env.CopyIn(ctx, sandbox.Home, tree.Of(files...))
	}
	return sandbox.Cmd{
		Args: start.Args, Dir: a.Task.Workdir, Stdin: strings.NewReader(start.Stdin), Env: slices.Concat(a.environ(), l.Environ(), start.Env),
	}, err
}

// extras warns of what an agent says that it started with, and that no file of its sandbox accounts for.
func extras(said agent.Outcome, filled indexes) (warnings []string) {
	for _, kind := range []agent.Kind{agent.Skill, agent.Plugin, agent.Memory} {
		unknown := slices.DeleteFunc(slices.Clone(said.Loaded[kind]), func(name string) bool {
			name, _, _ = strings.Cut(name[strings.LastIndexByte(name, ':')+1:], "@")
			for _, index := range filled {
				for file := range index {
					if strings.Contains("/"+file+"/", "/"+name+"/") || path.Base(file) == name+".md" {
						return true
					}
				}
			}
			return false
		})
		if len(unknown) > 0 {
			warnings = append(warnings, fmt.Sprintf("its agent did not start blank, but with a %s that nothing names (%s)", kind, strings.Join(unknown, ", ")))
		}
	}
	return warnings
}

// prices returns them under the names that requests use. The plan has a marker for a name that a variable holds.
func (a *attempt) prices(model string) map[string]experiment.Price {
	prices := maps.Clone(a.Prices)
	if price, ok := prices[a.Secrets.Text(model)]; ok {
		prices[model] = price
	}
	return prices
}
