package audit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ablate/ablate/internal/agent"
	"github.com/ablate/ablate/internal/audit/probe"
	"github.com/ablate/ablate/internal/contract"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/report/prose"
	"github.com/ablate/ablate/internal/runner"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/wire"
)

// Conformance says what evidence an agent yields. What it does not is absent, and what it gets wrong has failed.
func Conformance(ctx context.Context, s probe.Subject, o runner.Options) (*Report, error) {
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	result, err := probe.Run(ctx, dir.Path, s, o)
	if err != nil {
		return nil, err
	}
	reply := result.Trials[probe.Reply]
	r := newReport("conformance", strings.TrimSpace(fmt.Sprint("the agent ", s.Arm.Agent.Name, " ", reply.Conditions.AgentVersion, s.Arm.Agent.Command)), nil)
	r.note("%s", prose.Caution(evidence.Simulated))
	if err := r.tellSoundness(result.Trials); err != nil {
		return nil, err
	}
	r.tellReply(reply)
	r.tellActs(result.Trials)
	for _, kind := range probe.Kinds {
		r.tellDelivery(kind.Name, result)
	}
	r.holdTo(s.Arm.Agent.Name, result)
	yielded := slices.DeleteFunc(slices.Clone(r.Checks), func(c Check) bool { return c.Result != Held })
	r.Figures = append(r.Figures, number("held", len(yielded)), number("trials", len(result.Trials)))
	r.note("What is absent is unknown in this agent's trials. Conformance makes nothing eligible for release.")
	return r.conclude(Pass, Fail), nil
}

// holdTo fails what is absent where ablate has an adapter for the agent, and that should yield it. Otherwise a new
// version of the agent, which ablate can no longer read, would pass.
func (r *Report) holdTo(name string, result *probe.Result) {
	adapter, err := agent.Lookup(name)
	if err != nil || adapter.Opaque {
		return
	}
	checks := r.Checks
	r.Checks, r.Reasons = nil, []string{}
	for _, c := range checks {
		kind := strings.ToLower(strings.TrimPrefix(c.Name, "ADAPTER_"))
		excused := agent.Kind(kind) == agent.Hooks || // few agents say that one has run
			kind == "identity" && adapter.VersionCommand == nil ||
			result.Refused[kind] != nil && adapter.Looks[agent.Kind(kind)] == nil && agent.Kind(kind) != agent.Server
		if c.Result == Absent && !excused {
			c.Result, c.Detail = Failed, c.Detail+" The adapter for "+name+" expects otherwise"
		}
		r.add(c.Name, c.Result, "%s", c.Detail)
	}
}

// tellSoundness adds what must hold of any agent's every trial.
func (r *Report) tellSoundness(trials map[string]*probe.Trial) error {
	var broken, gaps, cut, stored []string
	for _, name := range slices.Sorted(maps.Keys(trials)) {
		t := trials[name]
		if t.Row.Status == evidence.Error || t.Row.Status == evidence.NotRun || t.Reason != "" && name != probe.Wander {
			broken = append(broken, fmt.Sprintf("%s (%s: %s)", name, t.Row.Reason, prose.Brief(t.Row.Detail)))
			continue
		}
		conduct, _ := contract.Assess(&experiment.Contract{}, nil, contract.Trial{Events: t.Events, Seal: &t.Seal})
		for _, f := range conduct.Findings {
			gaps = append(gaps, f.Detail)
		}
		cut = append(cut, t.Cut...)
		for _, file := range slices.Sorted(maps.Keys(t.Files)) {
			if text, err := t.Text(file); err != nil {
				return err
			} else if strings.Contains(text, probe.Secret) {
				stored = append(stored, file)
			}
		}
		if slices.ContainsFunc(t.Turns, func(x *wire.Exchange) bool { return bytes.Contains(x.Request, []byte(probe.Secret)) }) {
			stored = append(stored, "a request")
		}
	}
	r.none("ADAPTER_RUNS", broken, Failed, "It starts, ends by itself, and can be graded", "These trials broke")
	r.none("ADAPTER_EVENTS", slices.Compact(gaps), Failed, "Its events are whole and in order", "Its events have faults")
	r.none("ADAPTER_LIMITS", cut, Failed, "No file of its evidence was cut short", "These were cut short")
	r.none("ADAPTER_REDACTION", stored, Failed, "A secret in its prompt is in none of its evidence", "A secret was stored in")
	return nil
}

func (r *Report) tellReply(t *probe.Trial) {
	if version := t.Conditions.AgentVersion; version != "" {
		r.add("ADAPTER_IDENTITY", Held, "Each trial records its version, %s", version)
	} else {
		r.add("ADAPTER_IDENTITY", Absent, "It has no version of its own. A run records its command and its script")
	}
	var idle []string
	for _, e := range t.Events {
		if e.Type == evidence.EventRefused || e.Type == evidence.EventChanged {
			idle = append(idle, cmp.Or(e.Host, e.Path))
		}
	}
	if t.Turns == nil {
		for _, name := range []string{"ADAPTER_PROMPT", "ADAPTER_ANSWER", "ADAPTER_TOKENS"} {
			r.add(name, Absent, "It called no model through the gateway")
		}
		return
	}
	r.none("ADAPTER_UNASKED", slices.Compact(idle), Absent, "It reaches no host and changes no file unless the model says so", "Rules will see as the workflow's what it reaches or changes by itself")
	asked := t.Turns[0].Parsed
	r.whether("ADAPTER_PROMPT", strings.Contains(asked.System, probe.Prompt) || slices.ContainsFunc(asked.Messages, func(m wire.Message) bool { return strings.Contains(m.Text, probe.Prompt) }),
		"The model gets the prompt exactly, with its quotes, signs and line breaks", "The model's first request lacks the prompt as it was written")
	answer, _ := t.StoredAnswer() // it has been read once
	r.whether("ADAPTER_ANSWER", strings.Contains(answer, probe.Answer), "The model's last message is in the answer", "The model said %q, and the answer is %q", probe.Answer, prose.Brief(answer))
	var turns, sides int64
	for _, e := range t.Events {
		if e.Type == evidence.EventTurn {
			turns++
		} else if e.Type == evidence.EventSideCall && e.Usage != nil {
			sides += e.Usage.Total()
		}
	}
	want, got := turns*probe.Usage.Total()+sides, int64(t.Metrics[experiment.MetricTokens])
	r.whether("ADAPTER_TOKENS", got == want, "Its turns and tokens are counted on the wire, and equal what the model reported", "The model reported %d tokens, and the trial has %d", want, got)
}

func (r *Report) tellActs(trials map[string]*probe.Trial) {
	t := trials[probe.Act]
	saw := func(t *probe.Trial, kind, name string) bool {
		return slices.ContainsFunc(t.Events, func(e evidence.Event) bool { return e.Type == kind && strings.HasSuffix(e.Path, name) })
	}
	if t == nil {
		const untried = "It offers the model no tool that runs a command, so this was not tried"
		r.add("ADAPTER_TOOLS", Absent, untried)
		r.whether("ADAPTER_PROGRAMS", saw(trials[probe.Reply], evidence.EventExec, ""), "The programs that it starts are seen", "No program was seen to start")
		if saw(trials[probe.Reply], evidence.EventChanged, "") {
			r.add("ADAPTER_CHANGES", Held, "The files that it changed are kept")
		} else {
			r.add("ADAPTER_CHANGES", Absent, "It changed no file")
		}
		r.add("ADAPTER_TURN_LIMIT", Absent, untried)
		return
	}
	told := len(t.Turns) > 1 && bytes.Contains(t.Turns[len(t.Turns)-1].Request, []byte(probe.Printed))
	r.whether("ADAPTER_TOOLS", told && saw(t, evidence.EventToolCall, "") && saw(t, evidence.EventToolResult, ""),
		"A tool call and its result are seen on the wire", "The model called its tool for commands, and was never told the result")
	r.whether("ADAPTER_PROGRAMS", slices.ContainsFunc(t.Events, func(e evidence.Event) bool {
		return e.Type == evidence.EventExec && slices.Equal(e.Args, []string{probe.Program}) && (e.Call != "" || e.By == evidence.ByTool)
	}), "The programs that its tools start are seen", "The program %s was not seen to start from a tool", probe.Program)
	r.whether("ADAPTER_CHANGES", saw(t, evidence.EventChanged, probe.File), "The files that it changed are kept", "The file %s is not among its changes", probe.File)
	t = trials[probe.Wander]
	switch turns := int(t.Metrics[experiment.MetricTurns]); {
	case turns < probe.TurnLimit && t.Reason == "":
		r.add("ADAPTER_TURN_LIMIT", Absent, "It stops by itself after %s", hint.Plural(turns, "turn"))
	default:
		r.whether("ADAPTER_TURN_LIMIT", turns == probe.TurnLimit && t.Row.Status.Graded(), "The limit on turns stops it, and it is graded as it stands",
			"Under a limit of %d turns it had %d, and ended as %s %s", probe.TurnLimit, turns, t.Row.Status, t.Reason)
	}
}

func (r *Report) tellDelivery(kind string, result *probe.Result) {
	name, pieces := "ADAPTER_"+strings.ToUpper(kind), result.Trials[probe.Changed].Row.Pieces
	is := func(p evidence.Piece) bool { return p.Kind == kind }
	arrived := func(p evidence.Piece) bool {
		return is(p) && (p.Delivery == evidence.Delivered || p.Delivery == evidence.OnDemand)
	}
	switch i := slices.IndexFunc(pieces, is); {
	case result.Refused[kind] != nil:
		why := result.Refused[kind].Error() // which starts with a file that is gone
		r.add(name, Absent, "An arm cannot give it this kind of change: %s", prose.Brief(why[strings.LastIndex(why, ": ")+1:]))
	case slices.ContainsFunc(result.Trials[probe.Reply].Row.Pieces, arrived):
		r.add(name, Failed, "The change reached the model in the arm that lacks it")
	case i < 0 || pieces[i].Delivery == evidence.Unobserved:
		r.add(name, Absent, "The wire does not show this change to reach the model, so its delivery is not verified")
	case pieces[i].Delivery == evidence.OnDemand:
		r.add(name, Held, "The change is on offer in its arm alone, to be loaded if the model asks")
	default:
		r.whether(name, arrived(pieces[i]), "The change is seen to reach the model, in its arm alone", "The change is %s: %s", pieces[i].Delivery, pieces[i].Detail)
	}
}
