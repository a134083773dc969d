package evidence

import (
	"encoding/json"
	"path"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/wire"
)

// An Event is a line of events.jsonl.
type Event struct {
	Seq    int       `json:"seq"`
	Time   time.Time `json:"time"`
	Source string    `json:"source" doc:"Who saw it: harness, wire, proxy, mcp, kernel, tree, or agent for its own claim."`
	Basis  string    `json:"basis" enum:"established,attempted,claimed" doc:"How far it can be believed."`
	Type   string    `json:"type"`
	Role   string    `json:"role,omitempty" doc:"Who caused it, where that is known: a role of the contract, a sub-agent's name, or main."`
	To     string    `json:"to,omitempty" doc:"The role that gets a hand-off, or its result."`
	Call   string    `json:"call,omitempty" doc:"The tool call that it is, or belongs to."`

	Exchange int             `json:"exchange,omitempty"`
	Turn     int             `json:"turn,omitempty"`
	Thread   string          `json:"thread,omitempty" doc:"The sub-agent's conversation, as the agent names it."`
	Model    string          `json:"model,omitempty"`
	Usage    *wire.Usage     `json:"usage,omitempty"`
	Waited   float64         `json:"waited_seconds,omitempty"`
	Server   string          `json:"server,omitempty"`
	Tool     string          `json:"tool,omitempty" doc:"A server's is mcp__SERVER__TOOL, however the agent spells it."`
	Hook     string          `json:"hook,omitempty" doc:"The event for which a hook ran. Its output, or how it failed, is the detail."`
	Input    json.RawMessage `json:"input,omitempty"`
	Tools    []string        `json:"tools,omitempty" doc:"Those that are newly on offer, a server's, or the names of what the agent loaded."`
	Host     string          `json:"host,omitempty"`

	Process int      `json:"process,omitempty" doc:"Numbers each start of a program, from 1. Other events give the one that they come from."`
	Parent  int      `json:"parent,omitempty" doc:"The process that started it."`
	By      string   `json:"by,omitempty" enum:"agent,hook,tool" doc:"What a process descends from: the agent's own program, a shell of that, or a tool call."`
	Path    string   `json:"path,omitempty" doc:"In the workspace, after ~/ in the home folder, or else absolute."`
	Args    []string `json:"args,omitempty"`
	Script  string   `json:"script,omitempty" doc:"The file that a shell or an interpreter was given to run."`
	As      string   `json:"as,omitempty" doc:"The program that the agent's own stands in for."`
	Output  string   `json:"output,omitempty" doc:"The file of the workspace that a program's output was sent to."`
	Dir     string   `json:"dir,omitempty" doc:"Where a program started, if not in the workspace's top folder."`
	Text    string   `json:"text,omitempty" doc:"A watched file's content, or the start of a hand-off's."`
	Name    string   `json:"name,omitempty" doc:"Of a watched text."`
	Place   string   `json:"place,omitempty" doc:"Where that was seen: request, answer, or the type of the event before."`
	Failed  bool     `json:"failed,omitempty" doc:"The tool gave an error, or the program, or the path to remove, is not there."`
	Gone    bool     `json:"gone,omitempty" doc:"The file is not there."`
	Cut     bool     `json:"cut,omitempty" doc:"Only the start of the text is given."`

	Detail string `json:"detail,omitempty"`
}

// The sources of events.
const (
	FromHarness = "harness"
	FromWire    = "wire"
	FromAgent   = "agent" // its own claim
	FromProxy   = "proxy"
	FromServer  = "mcp"    // the gateway's front of an MCP server
	FromKernel  = "kernel" // a system call, as it began
	FromTree    = "tree"   // the workspace, as read and watched from outside
)

// The bases of events.
const (
	Established = "established"
	Attempted   = "attempted" // it may have failed, and a program that means to can falsify it
	Claimed     = "claimed"
)

// What a process can descend from.
const (
	ByAgent = "agent" // its program, and the helpers which that starts itself
	ByHook  = "hook"  // a shell that it starts outside any tool call
	ByTool  = "tool"  // a tool call, or any part of a command agent
)

// Where a watched text can be seen, besides in an event.
const (
	InRequest = "request"
	InAnswer  = "answer"
)

// The types of events.
const (
	EventStart      = "start"
	EventRestart    = "restart"
	EventEnd        = "end"
	EventUnobserved = "unobserved" // what the kernel would have told was lost, or never asked for
	EventPrepared   = "prepared"

	EventTurn       = "turn"
	EventSideCall   = "side_call"
	EventFailure    = "request_failed"
	EventOffered    = "tools_offered"
	EventToolCall   = "tool_call"
	EventToolResult = "tool_result"
	EventHandoff    = "handoff"
	EventHandback   = "handback"
	EventSeen       = "seen"

	EventServerUp   = "mcp_started"
	EventServerCall = "mcp_call"
	EventAllowed    = "host_allowed"
	EventRefused    = "host_refused"

	EventExec    = "exec"
	EventConnect = "connect"
	EventWrite   = "write"

	EventContent = "content" // of a watched file: at each start, and after each change
	EventRead    = "read"    // of a watched file
	EventChanged = "changed" // in the final tree

	EventHook       = "hook_ran"
	EventHookFailed = "hook_failed"
	EventHookBroken = "hook_broken" // it failed before it could do its work
	EventLoaded     = "loaded"
	EventProblem    = "not_loaded"
)

// Witnesses lists the sources from which each type of event can come.
var Witnesses = map[string][]string{
	EventStart: {FromHarness}, EventRestart: {FromHarness}, EventEnd: {FromHarness}, EventUnobserved: {FromHarness}, EventPrepared: {FromHarness},
	EventTurn: {FromWire}, EventSideCall: {FromWire}, EventFailure: {FromWire}, EventOffered: {FromWire, FromAgent},
	EventToolCall: {FromWire}, EventToolResult: {FromWire}, EventHandoff: {FromWire, FromKernel}, EventHandback: {FromWire},
	EventSeen:     {FromWire, FromKernel, FromTree, FromProxy, FromServer, FromHarness},
	EventServerUp: {FromServer}, EventServerCall: {FromServer}, EventAllowed: {FromProxy}, EventRefused: {FromProxy},
	EventExec: {FromKernel, FromHarness}, EventConnect: {FromKernel}, EventWrite: {FromKernel},
	EventContent: {FromTree}, EventRead: {FromTree}, EventChanged: {FromTree},
	EventHook: {FromAgent}, EventHookFailed: {FromAgent}, EventHookBroken: {FromAgent}, EventLoaded: {FromAgent}, EventProblem: {FromAgent},
}

// BasisOf says how far an event can be believed.
func BasisOf(e Event) string {
	switch {
	case e.Source == FromAgent, e.Type == EventToolResult:
		return Claimed
	case e.Source == FromKernel, e.Type == EventExec:
		return Attempted
	}
	return Established
}

// IsShell reports whether a program only carries out a line or a script for another.
func IsShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(program))
}

// Programs returns all that an exec can be said to run.
func (e Event) Programs() []string {
	return slices.DeleteFunc([]string{e.Path, e.Script, e.As}, func(p string) bool { return p == "" })
}
