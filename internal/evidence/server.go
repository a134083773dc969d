package evidence

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/experiment"
)

// FilesVariable stands, in a Program's templates and its sandbox, for the folder that holds its Files.
const FilesVariable = "ABLATE_FILES"

// A Program is a command of the experiment's that runs beside the agent, in a sandbox of its own.
type Program struct {
	Command experiment.Template            `json:"command,omitempty" doc:"A shell line, or with args a program."`
	Args    []experiment.Template          `json:"args,omitempty"`
	Env     map[string]experiment.Template `json:"env,omitempty"`
	Allow   []experiment.Template          `json:"allow,omitempty"`
	Files   Layer                          `json:"files,omitempty"`
}

// Templates lists all of the program's text that is expanded.
func (p Program) Templates() []experiment.Template {
	return slices.Concat([]experiment.Template{p.Command}, p.Args, p.Allow, slices.Collect(maps.Values(p.Env)))
}

// A Server is an MCP server as it ran.
type Server struct {
	Name    string                         `json:"name"`
	URL     experiment.Template            `json:"url,omitempty"`
	Type    string                         `json:"type,omitempty"`
	Headers map[string]experiment.Template `json:"headers,omitempty"`
	Program
	Setup        experiment.Template `json:"setup,omitempty"`
	Services     bool                `json:"services,omitempty"`
	StartTimeout experiment.Duration `json:"start_timeout"`
	CallTimeout  experiment.Duration `json:"call_timeout"`
}

// Remote reports whether the server is one that outlives a trial.
func (s Server) Remote() bool { return s.Command == "" }

// Templates lists all of the server's text that is expanded.
func (s Server) Templates() []experiment.Template {
	return slices.Concat(s.Program.Templates(), []experiment.Template{s.URL, s.Setup}, slices.Collect(maps.Values(s.Headers)))
}

// Prepare is the command that loads or resets an arm's servers.
type Prepare struct {
	Program
	Optional bool   `json:"optional,omitempty"`
	Per      string `json:"per"`
}

// ServerTemplates lists the text of the arm's servers, and of its Prepare, that is expanded.
func (s *Setting) ServerTemplates() (all []experiment.Template) {
	for _, server := range s.Servers {
		all = append(all, server.Templates()...)
	}
	if s.Prepare != nil {
		all = append(all, s.Prepare.Templates()...)
	}
	return all
}

// A ServerLine is a line of mcp.jsonl: a server that has started, with its tools, or a call of it.
type ServerLine struct {
	Time    time.Time `json:"time"`
	Server  string    `json:"server" doc:"As the arm names it."`
	Version string    `json:"version" doc:"The name and version that it gives itself."`

	Transport    string       `json:"transport,omitempty"`
	Instructions string       `json:"instructions,omitempty"`
	Resources    bool         `json:"resources,omitempty" doc:"It offers resources or prompts."`
	Tools        []ServerTool `json:"tools,omitempty"`

	Method  string          `json:"method,omitempty" doc:"Of a call, such as tools/call."`
	Name    string          `json:"name,omitempty" doc:"The tool, resource or prompt."`
	By      string          `json:"by,omitempty" doc:"prepare, for a call that is not the agent's."`
	Input   json.RawMessage `json:"input,omitempty"`
	Output  json.RawMessage `json:"output,omitempty"`
	IsError bool            `json:"is_error,omitempty"`
	Seconds float64         `json:"seconds,omitempty"`
}

// A ServerTool is a tool that a server lists.
type ServerTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema,omitempty"`
	ReadOnly    bool            `json:"read_only,omitempty" doc:"As the server says."`
}

// ServerLine appends a line to mcp.jsonl. Past a limit on the file's size, calls lose their input and output.
func (r *Recorder) ServerLine(line ServerLine) {
	_ = r.do(func() error {
		switch size := r.file(ServersFile).size; {
		case size > 2*maxServerLines:
			return nil
		case size+int64(len(line.Input)+len(line.Output)) > maxServerLines:
			r.cut[ServersFile], line.Input, line.Output = true, nil, nil
		}
		return r.line(ServersFile, line)
	})
}

// ServerLines calls each for the lines of mcp.jsonl.
func (t *Trial) ServerLines(each func(ServerLine)) error {
	if file, ok := t.sealed(ServersFile); ok {
		return readLines(file, each)
	}
	return nil
}
