package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/hint"
)

// A Server is an MCP server as it is written. Its keys include those of an .mcp.json.
type Server struct {
	Short   Template            `json:"short,omitempty" scalar:"only"` // its URL or its command
	URL     Template            `json:"url,omitempty" doc:"Where it listens. Beside a command, on the loopback of that command's sandbox."`
	Type    string              `json:"type,omitempty" enum:"stdio,http,sse" doc:"The transport. By default it is found out."`
	Headers map[string]Template `json:"headers,omitempty" doc:"Added by the gateway, so that the agent does not see them."`
	Command Template            `json:"command,omitempty" doc:"A shell line that starts it, or with args the program alone."`
	Args    []Template          `json:"args,omitempty" doc:"The program's arguments."`
	Setup   Template            `json:"setup,omitempty" doc:"A shell line that installs it, run once with the registries in reach."`
	Needs
	Services     bool     `json:"services,omitempty" doc:"Gives a command the task's services, with their variables."`
	StartTimeout Duration `json:"start_timeout,omitempty" doc:"How long it is awaited. By default 30s."`
	CallTimeout  Duration `json:"call_timeout,omitempty" doc:"After this a call counts as hung. By default 5m, or half the trial's time."`

	// Dir is the folder that its relative paths start from. It is empty where they are the workspace's.
	Dir string `json:"-"`
}

// Needs is what a command gets in its own sandbox, besides the workspace.
type Needs struct {
	Env   map[string]Template `json:"env,omitempty" doc:"Its variables, which the agent does not get."`
	Allow []Template          `json:"allow,omitempty" doc:"The hosts that it may reach."`
	Files []string            `json:"files,omitempty" doc:"Files and folders to copy for it, besides the scripts that the command names."`
}

// Prepare loads or resets an arm's servers.
type Prepare struct {
	Run      Template `json:"run" scalar:"also" doc:"A shell line, run in a sandbox of its own once the servers are up."`
	Optional bool     `json:"optional,omitempty" doc:"A failure is reported, and the run goes on."`
	Per      string   `json:"per,omitempty" enum:"run,workspace,trial" doc:"How often. By default once for each distinct workspace."`
	Needs
}

// How often a Prepare runs.
const (
	PerRun       = "run"
	PerWorkspace = "workspace"
	PerTrial     = "trial"
)

// IsServerName reports whether every agent can make a tool's name of a server's.
func IsServerName(name string) bool {
	return IsVariableName("_"+strings.ReplaceAll(name, "-", "_")) && name != "" && len(name) <= 48 && !strings.Contains(name, "__")
}

// address matches what starts with a scheme, or with a host and a port.
var address = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w+://|[\w.-]+:\d+(/|$)|localhost/)`) })

// Complete checks a server, and spells out its short form.
func (s *Server) Complete() error {
	if text := string(s.Short); strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
		s.URL = s.Short
	} else if address().MatchString(text) {
		return hint.With(errors.New("it is neither a command nor an HTTP address"), "start the address with http:// or https://; a server is reached over streamable HTTP or SSE")
	} else if text != "" {
		s.Command = s.Short
	}
	s.Short = ""
	switch local := strings.TrimSpace(string(s.Command)) != ""; {
	case !local && s.URL == "":
		return hint.With(errors.New("it has neither a url nor a command"), `write {url: "https://..."} or {command: "node server.js"}`)
	case !local && (len(s.Args)+len(s.Env)+len(s.Allow)+len(s.Files) > 0 || s.Setup != "" || s.Services || s.Type == "stdio"):
		return hint.With(errors.New("it has settings for a command, and no command"), "a remote server takes url, type and headers")
	case s.URL == "" && (len(s.Headers) > 0 || s.Type != "" && s.Type != "stdio"):
		return hint.With(errors.New("it has settings for a url, and no url"), "add the url at which the command listens, or give the command env")
	case s.URL != "" && s.Type == "stdio":
		return hint.With(errors.New("a stdio server has no url"), "remove the url or the type")
	}
	return s.validate()
}

func (n Needs) validate() error {
	for name := range n.Env {
		if !IsVariableName(name) {
			return hint.With(errors.New("env takes the names of variables"), "write each as MY_VARIABLE: value")
		}
	}
	return nil
}

func (e *Experiment) validateServers(key string, arm *ArmFile) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(arm.MCP)) {
		s := arm.MCP[name]
		s.Dir = cmp.Or(s.Dir, e.Dir())
		err := s.Complete()
		if !IsServerName(name) {
			err = hint.With(errors.New("agents cannot use that name"), "use at most 48 letters, digits, - and single _")
		}
		if arm.MCP[name] = s; err != nil {
			errs = append(errs, e.Doc.Errorf(key+".mcp."+name, "the MCP server %q: %w", name, err))
		}
	}
	if p := arm.Prepare; p != nil {
		if p.Per = cmp.Or(p.Per, PerWorkspace); strings.TrimSpace(string(p.Run)) == "" {
			errs = append(errs, hint.With(e.Doc.Errorf(key+".prepare", "prepare has nothing to run"), `write prepare: {run: "sh load.sh"}`))
		} else if err := p.validate(); err != nil {
			errs = append(errs, e.Doc.Errorf(key+".prepare", "%w", err))
		}
	}
	return errors.Join(errs...)
}

// addServerArms adds an arm for each NAME=URL_OR_COMMAND, and returns their names.
func (e *Experiment) addServerArms(flags []string) (names []string, _ error) {
	for _, flag := range flags {
		name, server, _ := strings.Cut(flag, "=")
		if !IsServerName(name) || strings.TrimSpace(server) == "" {
			return nil, hint.With(errors.New("--mcp takes a name and a server"),
				`write --mcp graph=https://example.com/mcp or --mcp "memory=npx -y @modelcontextprotocol/server-memory"`)
		}
		if _, taken := e.File.Arms[name]; taken {
			return nil, hint.With(fmt.Errorf("there is an arm called %s already", name), "give the server another name")
		}
		e.File.Arms[name] = ArmFile{MCP: map[string]Server{name: {Short: Template(server), Dir: e.cwd}}}
		e.Variables, names = append(e.Variables, Variables(Template(server))...), append(names, name)
	}
	return names, nil
}
