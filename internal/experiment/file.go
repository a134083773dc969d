package experiment

import (
	"time"

	"github.com/ablate/ablate/internal/yamlfile"
)

// File is ablate.yaml as it is written.
type File struct {
	yamlfile.Versioned
	Name string `json:"name,omitempty" doc:"Names the runs. By default, the name of this file's folder."`
	Root string `json:"root,omitempty" doc:"The folder that this file's other paths are relative to, and that holds its runs. By default its own."`
	Subject
	Repeats       int                `json:"repeats,omitempty" doc:"How often each task runs in each arm. By default 3."`
	StopEarly     bool               `json:"stop_early,omitempty" doc:"Ends the run with the round that settles it, or after 1.6 times the repeats."`
	Seed          int64              `json:"seed,omitempty" doc:"Fixes the random order of the trials."`
	Goal          Goal               `json:"goal,omitzero" doc:"The question that the run answers."`
	Limits        Limits             `json:"limits,omitzero" doc:"Limits for each trial."`
	Budget        Budget             `json:"budget,omitzero" doc:"Limits for the whole run, with all its attempts."`
	Prices        map[string]Price   `json:"prices,omitempty" doc:"Your prices for each model, in dollars a million tokens."`
	Tasks         []string           `json:"tasks,omitempty" doc:"Task folders, patterns for them, or suite:lite. By default tasks/*."`
	Contract      string             `json:"contract,omitempty" doc:"A file of rules for the workflow, by which each trial is judged too."`
	Matrix        Matrix             `json:"matrix,omitzero" doc:"Repeats the arms for each combination, and compares within each."`
	Sandbox       Sandbox            `json:"sandbox,omitzero" doc:"What the agent may see and reach."`
	Install       Install            `json:"install,omitzero" doc:"What setup commands may reach and read."`
	ProviderTools bool               `json:"provider_tools,omitempty" doc:"Lets requests use the provider's own tools, such as web search, which bypass the sandbox."`
	Against       string             `json:"against,omitempty" doc:"In place of arms: a git ref whose agent set-up is the baseline, and the working tree's the candidate."`
	Mine          Mine               `json:"mine,omitzero" doc:"How tasks mine makes tasks of the repository's commits."`
	Arms          map[string]ArmFile `json:"arms,omitempty" doc:"The set-ups to compare. The first is the baseline."`
}

// Mine holds what tasks mine would otherwise work out from the repository.
type Mine struct {
	Test      string   `json:"test,omitempty" doc:"A shell line that runs the tests, from the repository's top folder."`
	Setup     Setup    `json:"setup,omitzero" doc:"The setup of each task, in place of the one that its commit's manifests call for."`
	TestFiles []string `json:"test_files,omitempty" doc:"Paths or patterns that hold tests, besides the usual ones."`
}

// A Subject is who does the tasks. The experiment sets it for all arms, and an arm may set any part for itself.
type Subject struct {
	Agent    Agent       `json:"agent,omitzero" doc:"builtin (the default), claude-code, codex, opencode, gemini, or {command: LINE}."`
	Model    Model       `json:"model,omitzero" doc:"The model's name, or {script: FILE} for the scripted model."`
	Provider *Provider   `json:"provider,omitempty" doc:"A compatible server, in place of what the environment names."`
	Stack    StackChoice `json:"stack,omitzero" doc:"The language and framework to build in: a built-in stack or a folder, or {name, framework}."`
	Auth     string      `json:"auth,omitempty" enum:"key,subscription" doc:"Which pays, where both an API key and a subscription token are set."`
}

// An ArmFile is an arm as it is written.
type ArmFile struct {
	Subject
	Context  Source            `json:"context,omitzero" doc:"A folder laid over the workspace, {git, ref, only}, or stack:NAME for one of the stack's own."`
	Files    map[string]string `json:"files,omitempty" doc:"Single files laid over the workspace after the context, by their paths there."`
	Replaces bool              `json:"replaces_agent_files,omitempty" doc:"Removes the workspace's own agent files, so that the context is the whole set-up."`
	Change
	MCP      map[string]Server   `json:"mcp,omitempty" doc:"MCP servers, by name."`
	Prepare  *Prepare            `json:"prepare,omitempty" doc:"Loads or resets a server."`
	Env      map[string]Template `json:"env,omitempty" doc:"Variables for the agent, and for this arm's setup and prepare."`
	Prompt   Template            `json:"prompt,omitempty" doc:"Text appended to each task's prompt."`
	Setup    Template            `json:"setup,omitempty" doc:"A shell line run once in the workspace, after the context is laid."`
	Requires []string            `json:"requires,omitempty" doc:"Variables without which the arm is skipped."`
	Baseline string              `json:"baseline,omitempty" doc:"The arm to compare this one with. By default the first."`
	Differs  []string            `json:"differs,omitempty" doc:"What the change is meant to alter besides: model, tools."`
}

// What an arm can declare that it alters.
const (
	DiffersInModel = "model"
	DiffersInTools = "tools"
)

// The agents that the files know by name. The agent package has the full list.
const (
	DefaultAgent = "builtin"
	CommandAgent = "command"
)

// An Agent is a program that does tasks.
type Agent struct {
	Name    string   `json:"name,omitempty" scalar:"only"`
	Command Template `json:"command,omitempty" doc:"A shell line that reads the prompt on standard input and prints its answer."`
}

// A Model is a provider's model or a script for the scripted one.
type Model struct {
	Name   Template `json:"name,omitempty" scalar:"only"`
	Script string   `json:"script,omitempty" doc:"A file of rules for the scripted model."`
}

// A Provider is a server that speaks one of the model protocols.
type Provider struct {
	Protocol string   `json:"protocol" doc:"anthropic, openai (Chat Completions), openai-responses or gemini."`
	URL      Template `json:"url" doc:"Its base URL."`
	KeyEnv   string   `json:"key_env,omitempty" doc:"The name of the variable that holds its key. Leave it out if the server needs none."`
}

// A Source is where a tree of files comes from.
type Source struct {
	Path string   `json:"path,omitempty" scalar:"only"`
	Git  string   `json:"git,omitempty" doc:"The path or URL of a git repository."`
	Ref  string   `json:"ref,omitempty" doc:"A commit, tag or branch. By default HEAD."`
	Only []string `json:"only,omitempty" doc:"The paths or patterns to take. By default all."`
}

// IsZero reports whether the source names nothing.
func (s Source) IsZero() bool { return s.Path == "" && s.Git == "" }

// Limits bound one trial.
type Limits struct {
	Turns     int      `json:"turns,omitempty" doc:"Model replies, those to sub-agents included. By default 100."`
	Time      Duration `json:"time,omitempty" doc:"The agent's time, less its waits on rate limits. By default 30m."`
	Tokens    int64    `json:"tokens,omitempty" doc:"Tokens of all four kinds. By default no limit."`
	Stall     Duration `json:"stall,omitempty" doc:"Silence with no request or tool in progress. By default 3m."`
	Memory    Size     `json:"memory,omitempty" doc:"Memory of all the sandbox's processes. By default 8GiB."`
	Processes int      `json:"processes,omitempty" doc:"Processes and threads at once. By default 4096."`
	Disk      Size     `json:"disk,omitempty" doc:"What the agent, or a check, may write to the workspace and the home folder. By default 32GiB."`
}

// DefaultLimits are wide enough for long tasks, and still stop a runaway.
var DefaultLimits = Limits{
	Turns: 100, Time: Duration(30 * time.Minute), Stall: Duration(3 * time.Minute), Memory: 8 << 30, Processes: 4096,
}

// DefaultDisk applies where Limits has none. It is not among DefaultLimits, which are part of every stored arm's hash.
const DefaultDisk Size = 32 << 30

// A Budget bounds a run. Zero means no limit.
type Budget struct {
	Tokens int64   `json:"tokens,omitempty" doc:"Tokens of all four kinds."`
	USD    float64 `json:"usd,omitempty" doc:"Dollars, at the given prices."`
}

// A Matrix lists values for each axis.
type Matrix struct {
	Model []Model       `json:"model,omitempty" doc:"Models."`
	Agent []Agent       `json:"agent,omitempty" doc:"Agents."`
	Stack []StackChoice `json:"stack,omitempty" doc:"Stacks."`
}

// Sandbox opens the sandbox a little.
type Sandbox struct {
	Backend      string            `json:"backend,omitempty" doc:"auto (the default), namespace, docker, seatbelt or none."`
	Image        string            `json:"image,omitempty" doc:"A container image, for the back end docker. With one, auto chooses that."`
	BuildNetwork bool              `json:"build_network,omitempty" doc:"Gives the builds of tasks' images the engine's network. By default they have none."`
	Agents       map[string]string `json:"agents,omitempty" doc:"For a container, the version to fetch of each agent, or image for the image's own. By default the tested one."`
	Mounts       []string          `json:"mounts,omitempty" doc:"Further folders to show, read-only and at the same path."`
	Allow        []Template        `json:"allow,omitempty" doc:"Hosts that the agent may reach: name, name:port or *.domain."`
}

// Install opens the sandbox for setup commands alone.
type Install struct {
	Allow []Template `json:"allow,omitempty" doc:"Hosts that setup may reach, besides your package managers' registries."`
	Env   []string   `json:"env,omitempty" doc:"Names of your variables that setup gets."`
}
