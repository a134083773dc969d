package experiment

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/hint"
)

// The kinds of service.
const (
	PostgresService = "postgres"
	StubService     = "stub"
	CommandService  = "command"
)

// DefaultStartTimeout is how long a service or a solution may take to listen.
const DefaultStartTimeout = Duration(30 * time.Second)

// SolutionPort is the value of PORT, wherever a sandbox has its own network.
const SolutionPort = 8080

// A Service runs beside the agent, and afresh beside each check that runs something. It has exactly one of the kinds.
type Service struct {
	Postgres *Postgres `json:"postgres,omitempty" doc:"A database of its own, with a role that can change rows and create nothing."`
	Stub     string    `json:"stub,omitempty" doc:"A file of rules for an HTTP server, whose calls an http check can read."`
	Command  string    `json:"command,omitempty" doc:"A shell line that listens on $PORT, in a sandbox of its own."`

	Files        string   `json:"files,omitempty" doc:"For a command, the folder in which it starts."`
	Ready        Ready    `json:"ready,omitzero" doc:"For a command, how to tell that it is ready. By default, when it takes a connection."`
	StartTimeout Duration `json:"start_timeout,omitempty" doc:"By default 30s."`
	Port         int      `json:"port,omitempty" doc:"Where the agent finds it. By default from 5432 for a database, and from 9001 for the others."`
}

// Postgres says what a database starts with.
type Postgres struct {
	Seed []string `json:"seed,omitempty" scalar:"too" doc:"Files of SQL, which psql runs in order as the owner."`
}

// Ready is a readiness probe.
type Ready struct {
	Path string `json:"path,omitempty" doc:"A GET of this gives a status under 400."`
	Run  string `json:"run,omitempty" doc:"This shell line, beside the command, exits with 0."`
}

// Kind returns that of a valid service.
func (s Service) Kind() string {
	switch {
	case s.Postgres != nil:
		return PostgresService
	case s.Stub != "":
		return StubService
	}
	return CommandService
}

// validateServices also makes their paths absolute, and gives each a port.
func (t *Task) validateServices() error {
	var errs []error
	taken := map[int]string{SolutionPort: "the solution"}
	names := slices.Sorted(maps.Keys(t.Services))
	for i, name := range names {
		s, key := t.Services[name], "services."+name
		fault := func(key, mend, format string, args ...any) {
			errs = append(errs, hint.With(t.Doc.Errorf(key, format, args...), "%s", mend))
		}
		file := func(key string, name *string) {
			written := *name
			if *name = resolve(t.Dir, written); !isFile(*name) {
				fault(key, "paths are relative to this file", "there is no file %s", written)
			}
		}
		switch kinds := slices.DeleteFunc([]bool{s.Postgres != nil, s.Stub != "", strings.TrimSpace(s.Command) != ""}, func(is bool) bool { return !is }); {
		case !IsVariableName(name) || strings.HasPrefix(strings.ToUpper(name), "ABLATE") || strings.HasSuffix(strings.ToUpper(name), "_BASE") ||
			slices.ContainsFunc(names[:i], func(other string) bool { return strings.EqualFold(other, name) }):
			fault(key, "its name starts its variables, as db does DB_URL: use letters, digits and _", "a service cannot be called %q", name)
		case len(kinds) != 1:
			fault(key, "write postgres: {seed: FILE}, stub: FILE or command: LINE", "a service has exactly one kind, and this has %d", len(kinds))
		case s.Command == "" && (s.Files != "" || s.Ready != Ready{}):
			fault(key, "take them out", "files and ready are for a command")
		case s.Ready.Path != "" && (s.Ready.Run != "" || s.Ready.Path[0] != '/'):
			fault(key+".ready", "write ready: {path: /health} or ready: {run: LINE}", "a probe has either a path that starts with /, or a line")
		case t.Doc.Has(key+".port") && (s.Port < 1024 || s.Port > 32767):
			fault(key+".port", "or leave it out", "a port must be from 1024 to 32767")
		case taken[s.Port] != "":
			fault(key+".port", "give it another", "%s has the port %d", taken[s.Port], s.Port)
		case s.Postgres != nil:
			for j := range s.Postgres.Seed {
				file(fmt.Sprintf("%s.postgres.seed.%d", key, j), &s.Postgres.Seed[j])
			}
		case s.Stub != "":
			file(key+".stub", &s.Stub)
		case s.Files != "":
			files := Source{Path: s.Files}
			errs, s.Files = append(errs, files.locate(t.Doc, key+".files", t.Dir)), resolve(t.Dir, s.Files)
		}
		if t.Services[name] = s; s.Port != 0 {
			taken[s.Port] = name
		}
	}
	for _, name := range names {
		s := t.Services[name]
		for port := map[bool]int{true: 5432, false: 9001}[s.Postgres != nil]; s.Port == 0; port++ {
			if taken[port] == "" {
				s.Port, taken[port] = port, name
			}
		}
		t.Services[name] = s
	}
	return errors.Join(errs...)
}

// ServiceFiles lists the seeds, stubs and folders of the task's services, which may lie outside its own folder.
func (t *Task) ServiceFiles() (paths []string) {
	for _, s := range t.Services {
		if paths = append(paths, s.Stub, s.Files); s.Postgres != nil {
			paths = append(paths, s.Postgres.Seed...)
		}
	}
	return slices.DeleteFunc(paths, func(name string) bool { return name == "" })
}
