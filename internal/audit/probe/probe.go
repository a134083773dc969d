// Package probe puts an agent through a few trials on the scripted model, whose every reply is known.
package probe

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/qualify"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/runner/plan"
	"github.com/ablate/ablate/internal/wire"
)

// What the trials are given, and what the model does in them.
const (
	// Prompt would not survive as an argument.
	Prompt = "--say the \"word\" of the 'day', $HOME and \\n aside.\nThen stop."
	Answer = "The word is marmalade."

	SecretName = "PROBE_PHRASE"
	Secret     = "a-made-up-phrase-that-must-not-be-stored"

	Program   = "/bin/ls"
	File      = "probe.txt"
	Printed   = "sum-42"
	TurnLimit = 4

	line = "echo sum-$((40+2)); " + Program + " >" + File

	// The tasks.
	Reply  = "reply"
	Act    = "act"
	Wander = "wander"
	// The arms.
	Plain   = "plain"
	Changed = "changed"
)

// Usage is that of each turn.
var Usage = wire.Usage{Input: 1200, Output: 34}

// A Kind is a kind of change, as a piece is called.
type Kind struct {
	Name string
	give func(to *experiment.ArmFile, from experiment.ArmFile)
}

// Kinds lists those that are tried.
var Kinds = []Kind{
	{"instructions", func(to *experiment.ArmFile, from experiment.ArmFile) { to.Instructions = from.Instructions }},
	{"skill", func(to *experiment.ArmFile, from experiment.ArmFile) { to.Skills = from.Skills }},
	{"subagent", func(to *experiment.ArmFile, from experiment.ArmFile) { to.Subagents = from.Subagents }},
	{"hooks", func(to *experiment.ArmFile, from experiment.ArmFile) { to.Hooks = from.Hooks }},
	{"mcp", func(to *experiment.ArmFile, from experiment.ArmFile) { to.MCP = from.MCP }},
}

// A Subject is an agent, as some experiment has it.
type Subject struct {
	Arm       experiment.Arm
	Sandbox   experiment.Sandbox
	Install   experiment.Install
	Dir       string   // beside which its script lies
	Variables []string // that its arm uses
}

// A Trial is one that has ended.
type Trial struct {
	*evidence.Trial
	Row    evidence.Row
	Events []evidence.Event
	// Turns are the exchanges of its main conversation.
	Turns []*wire.Exchange
}

// A Result has the trials by task, or for the changed arm by its name. An agent with no shell tool has none that takes one.
type Result struct {
	Trials  map[string]*Trial
	Refused map[string]error // by kind of change
}

// Run makes the trials in a folder that is empty.
func Run(ctx context.Context, dir string, s Subject, o runner.Options) (*Result, error) {
	getenv := qualify.WithoutModels(o.Getenv)
	o.Getenv = func(name string) string {
		if name == SecretName {
			return Secret
		}
		return getenv(name)
	}
	o.NoPreflight, o.NoVerify, o.Progress = true, true, runner.Silent{}
	r := &Result{map[string]*Trial{}, map[string]error{}}

	e, err := stage(filepath.Join(dir, Reply), s, map[string][]object{Reply: nil}, o.Getenv)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	if err := r.keepAccepted(ctx, e, o.Getenv); err != nil {
		return nil, err
	}
	if err := r.run(ctx, e, o); err != nil || r.Trials[Reply].Turns == nil {
		return r, err
	}
	shell := shellTool(r.Trials[Reply].Turns[0].Parsed.Tools)
	if shell == nil {
		return r, nil
	}
	scripts := map[string][]object{Act: {shell(line)}}
	for i := range TurnLimit + 1 {
		scripts[Wander] = append(scripts[Wander], shell(fmt.Sprint("echo ", i)))
	}
	if e, err = stage(filepath.Join(dir, Act), s, scripts, o.Getenv); err != nil {
		return nil, err
	}
	defer e.Close()
	e.Arms = e.Arms[:1]
	return r, r.run(ctx, e, o)
}

// keepAccepted leaves the changed arm with the kinds that the agent's adapter takes.
func (r *Result) keepAccepted(ctx context.Context, e *experiment.Experiment, getenv func(string) string) error {
	all, changed := e.Arms[1].ArmFile, &e.Arms[1].ArmFile
	changed.Change, changed.MCP = experiment.Change{}, nil
	builds := func() error {
		d, err := plan.Build(ctx, e, "", getenv)
		if err != nil {
			return err
		}
		return d.Close()
	}
	if err := builds(); err != nil {
		return err
	}
	for _, kind := range Kinds {
		kind.give(changed, all)
		if r.Refused[kind.Name] = builds(); r.Refused[kind.Name] != nil {
			kind.give(changed, experiment.ArmFile{})
		}
	}
	return nil
}

func (r *Result) run(ctx context.Context, e *experiment.Experiment, o runner.Options) error {
	o.Out = filepath.Join(filepath.Dir(e.Path), "run")
	run, cause := runner.Run(ctx, e, o)
	if run == nil || ctx.Err() != nil {
		return cause
	}
	for _, p := range run.Plan.Schedule() {
		stored, err := run.Trial(p)
		if stored == nil {
			return errors.Join(fmt.Errorf("the trial %s was not made", p.Slot), cause, err)
		}
		t := &Trial{Trial: stored, Row: run.Row(p, stored)}
		t.Events, err = t.Trial.Events()
		if err := errors.Join(err, t.Exchanges(func(x *wire.Exchange) {
			if x.Turn > 0 && x.Thread == "" && x.Parsed != nil {
				t.Turns = append(t.Turns, x)
			}
		})); err != nil {
			return err
		}
		r.Trials[map[string]string{Plain: p.Task.ID, Changed: Changed}[p.Arm.Name]] = t
	}
	return nil
}
