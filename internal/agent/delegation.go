package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ablate/ablate/internal/wire"
)

// A Delegation names the tools by which an agent works with sub-agents, and the fields of their input.
type Delegation struct {
	Spawn                []string
	Name, Prompt, Handle string // fields
	Default              string // the sub-agent that a spawn gets if it names none
	Wait                 []string
	Follow               []string // give more work to one that has begun
	Target, Message      string   // their fields
	Undelivered          string   // is in the result of one that reached nobody
	Finish               string   // the tool with which a sub-agent ends, if it needs one
	// HandleIn is the header of a sub-agent's requests that holds its handle.
	HandleIn string
}

var (
	claudeDelegation = Delegation{
		Spawn: []string{"Agent", "Task"}, Name: "subagent_type", Prompt: "prompt", Default: "general-purpose", Wait: []string{"TaskOutput"},
		Follow: []string{"SendMessage"}, Target: "to", Message: "message", Undelivered: `"success":false`,
	}
	codexDelegation = Delegation{
		Spawn: []string{"spawn_agent"}, Name: "agent_type", Prompt: "message", Handle: "task_name", Default: "default",
		Wait: []string{"wait_agent"}, HandleIn: "X-Codex-Turn-Metadata",
		Follow: []string{"followup_task", "send_message"}, Target: "target", Message: "message", Undelivered: " not found",
	}
	openCodeDelegation = Delegation{Spawn: []string{"task"}, Name: "subagent_type", Prompt: "prompt", Default: "general"}
	geminiDelegation   = Delegation{Spawn: []string{"invoke_agent"}, Name: "agent_name", Prompt: "prompt", Finish: "complete_task"}
)

// A Spawn is the model's request for a sub-agent.
type Spawn struct{ Name, Prompt, Handle string }

// SpawnOf reads a call that asks for a sub-agent, and returns nil for any other.
func (d Delegation) SpawnOf(call wire.ToolCall) *Spawn {
	if !among(d.Spawn, call.Name) {
		return nil
	}
	field := func(name string) string { return gjson.GetBytes(call.Input, name).Str }
	return &Spawn{cmp.Or(field(d.Name), d.Default), field(d.Prompt), field(d.Handle)}
}

// A FollowUp is more work for a sub-agent that has begun.
type FollowUp struct{ Target, Message string }

// FollowUpOf reads a call that gives one, and returns nil for any other.
func (d Delegation) FollowUpOf(call wire.ToolCall) *FollowUp {
	if !among(d.Follow, call.Name) {
		return nil
	}
	return &FollowUp{lastPart(gjson.GetBytes(call.Input, d.Target).Str), gjson.GetBytes(call.Input, d.Message).Str}
}

// Waits reports whether a call does nothing but ask a sub-agent, or wait for one.
func (d Delegation) Waits(call wire.ToolCall) bool {
	return among(d.Spawn, call.Name) || among(d.Wait, call.Name) || among(d.Follow, call.Name)
}

// HandleOf returns the handle that a sub-agent's request bears, or "".
func (d Delegation) HandleOf(x *wire.Exchange) string {
	for name, value := range x.Headers {
		if strings.EqualFold(name, d.HandleIn) {
			return lastPart(gjson.Get(value, "agent_name").Str)
		}
	}
	return ""
}

func lastPart(handle string) string { return handle[strings.LastIndexByte(handle, '/')+1:] }

// among allows for a namespace, but not for a server's tool of the same name.
func among(tools []string, name string) bool {
	return slices.ContainsFunc(tools, func(tool string) bool {
		return name == tool || strings.HasSuffix(name, "__"+tool) && !strings.HasPrefix(name, "mcp_")
	})
}
