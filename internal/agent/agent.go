// Package agent knows how to start each coding agent and how to read what it prints. What an agent prints is its
// own claim: it gives the answer and says when the agent is done, and everything else is counted on the wire.
package agent

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/wire"
)

var adapters = map[string]Adapter{
	experiment.DefaultAgent: builtinAgent,
	experiment.CommandAgent: commandAgent,
	"claude-code":           claudeCode,
	"codex":                 codex,
	"opencode":              openCode,
	"gemini":                gemini,
}

// An Adapter describes one agent.
type Adapter struct {
	// Protocols are those that it speaks, the preferred first.
	Protocols []string
	// Opaque is set for an agent of which nothing is known. It may call any model or none, and read its
	// instructions in any way.
	Opaque bool
	// Tools lists all that it offers the model, if that is known beforehand.
	Tools []string
	// VersionCommand prints the version of the agent's program, and Install says how to get that program.
	// Both are empty for an agent that needs none.
	VersionCommand []string
	Install        string
	// Linux is the build that a container gets.
	Linux Build
	// Tested is the newest version of that program that the tests run.
	Tested string

	// Place returns the files of the home folder that give the agent a change, or says why it cannot take it.
	Place func(Change) ([]tree.Entry, error)
	// Looks lists where it finds each kind of file, as patterns: below the workspace, or with ~/ the home folder.
	// The first of each is the one to recommend. A kind that it does not know has none.
	Looks map[Kind][]string
	// Hides gives, for an instruction file, those beside it that it reads in that one's place.
	Hides map[string][]string
	// Imports is set if it loads the files that an instruction file names after an @.
	Imports bool
	// Companions are the tools that it offers, or withholds, only because it has a skill, a sub-agent or a server.
	Companions []string
	// ToolName returns the name under which it offers a server's tool to the model. If nil, that is ToolName's.
	ToolName func(server, tool string) string

	// Start says how to start it.
	Start func(Launch) (Command, error)
	// Classify says which conversation a request belongs to, "" being the main one, or that it is a side call such
	// as for a title. It is asked about each request of one trial, one at a time. If nil, all are of the main
	// conversation.
	Classify func() func(http.Header, *wire.Request) (thread string, side bool)
	// Delegation says how it hands work to sub-agents, if it has any.
	Delegation Delegation
	Plumbing   Plumbing
	// Read returns a reader for its standard output.
	Read func() Transcript
}

// Program names the one that it is, or is "" for an agent that needs none.
func (a Adapter) Program() string { return append(slices.Clip(a.VersionCommand), "")[0] }

// Untested reports whether a version of the agent's program is newer than any that the tests have run.
func (a Adapter) Untested(version string) bool {
	return a.Tested != "" && slices.Compare(release(version), release(a.Tested)) > 0
}

// release returns the numbers with which a version starts.
func release(version string) (numbers []int) {
	for part := range strings.SplitSeq(strings.TrimPrefix(version, "v"), ".") {
		rest := strings.TrimLeft(part, "0123456789")
		n, _ := strconv.Atoi(strings.TrimSuffix(part, rest))
		if numbers = append(numbers, n); rest != "" {
			break
		}
	}
	return numbers
}

type classifier = func(http.Header, *wire.Request) (thread string, side bool)

// stateless is Classify for an agent whose every request says what it is.
func stateless(c classifier) func() classifier { return func() classifier { return c } }

// Names lists the agents.
func Names() []string { return slices.Sorted(maps.Keys(adapters)) }

// Lookup returns the named agent.
func Lookup(name string) (Adapter, error) {
	a, ok := adapters[name]
	if !ok {
		return a, hint.With(fmt.Errorf("there is no agent called %q", name),
			`%s; for a program of your own, write agent: {command: "..."}`, hint.Choices(name, Names()))
	}
	return a, nil
}

// A Launch is what an agent is told of its trial. It has nothing by which to tell the arm.
type Launch struct {
	Command      string // of a command agent
	Model        string
	Protocol     string // the one to speak, for an agent that is not opaque
	Subscription bool
	Gateway      string // its URL
	Token        string // for the gateway, and worthless after the trial
	Self         string // the ablate program
	Prompt       string
	// ProviderTools is set if the gateway passes tools that run at the provider. If not, the agent is to offer none.
	ProviderTools bool

	Home, Workspace string // as the agent finds them
	// Existing returns a file of the home folder as it is before the start, or nil.
	Existing func(name string) []byte
	Plugins  []string // the names of those that Place was given
	// Servers are the MCP servers to give it, by name. The gateway serves each over streamable HTTP, at ServerURL.
	Servers []string
}

func (l Launch) existing(name string) []byte {
	if l.Existing == nil {
		return nil
	}
	return l.Existing(name)
}

// patience is how long an agent is told to wait for the model or a server: the gateway has the limits that count.
const patience = 24 * time.Hour

// A Command starts an agent.
type Command struct {
	Args  []string
	Env   []string // beyond that of Launch.Environ
	Stdin string
	Files map[string]string // to write first, by their paths in the home folder
}

// Environ returns the variables by which programs find the gateway.
func (l Launch) Environ() []string {
	anthropicKey := "ANTHROPIC_API_KEY"
	if l.Subscription {
		anthropicKey = "CLAUDE_CODE_OAUTH_TOKEN"
	}
	return []string{
		"ANTHROPIC_BASE_URL=" + l.Gateway, anthropicKey + "=" + l.Token,
		"OPENAI_BASE_URL=" + l.Gateway + "/v1", "OPENAI_API_KEY=" + l.Token,
		"GOOGLE_GEMINI_BASE_URL=" + l.Gateway, "GEMINI_API_KEY=" + l.Token,
	}
}

// Reserved reports whether a variable is one that an arm must not set, since it leads to the gateway.
func Reserved(name string) bool {
	return name == ServersVariable || name == ServersFileVariable || slices.ContainsFunc(slices.Concat(Launch{}.Environ(), Launch{Subscription: true}.Environ()),
		func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// A Transcript reads an agent's standard output in bounded memory. It is safe for concurrent use.
type Transcript interface {
	io.Writer
	// Progress says where the agent stands.
	Progress() Progress
	// Outcome says what the output came to. Call it once, after the agent is dead.
	Outcome() Outcome
}

// Progress is what an agent's output says of it so far.
type Progress struct {
	// Working is set while a tool may be running, so that silence means nothing.
	Working bool
	// Done is set once the agent has given its result, and has nothing left in progress.
	Done bool
	// MayResume is set while a command that it left in the background could yet give it more to do.
	MayResume bool
	// Since is the time of its last output.
	Since time.Time
}

// An Outcome is how an agent says that it ended.
type Outcome struct {
	Answer string
	Given  bool     // it got as far as a result
	Cut    bool     // the answer was too long to keep whole
	Tools  []string // that it says it has
	// Trouble is what the agent says went wrong, and Claim what kind of thing that was.
	Trouble string
	Claim   Claim
	// Recovered is set if it went on after an error, for which it will exit with status 1 all the same.
	Recovered bool
	// Loaded is what it says that it started with, by kind, if it says. Problems are its own words on what it could
	// not load.
	Loaded   map[Kind][]string
	Problems []string
	Hooks    []HookRun
	// Cost is what it says that all its work cost, in dollars at its own prices. It is 0 unless it got to the end and says.
	Cost float64
}

// A HookRun is an agent's word that it ran a hook.
type HookRun struct {
	Event  string // such as SessionStart
	Output string // the start of the text that the hook gave for the model
	// Failure says how it failed, if it did. To block on purpose is no failure.
	Failure string
	Broken  bool // the failure is such that it has not done its work, as when its program is not there
}

// A Claim is the kind of an agent's trouble.
type Claim int

// The claims.
const (
	NoTrouble Claim = iota
	OwnFailure
	APIFailure
	ContextOverflow
	NeverAsked // it ended without a turn, as when a hook blocks the prompt
	Refused    // it ended because it denied itself the permission for a tool
	Looped     // it gave up on a model that repeated itself
)

// MaxAnswer bounds an answer. Of a longer one, half of this is kept from each end.
const MaxAnswer = 1 << 20

// A Build is an npm package of an agent for Linux, in which {cpu} and {version} are to be filled in.
type Build struct {
	Package  string
	Programs map[string]string // by name, a pattern of its path in the package
}
