// Package service starts what a task's agent and checks need beside them: databases, HTTP stubs and any other server.
//
// Each start is fresh, and is reached through a port on the loopback of the one sandbox that it is for. A database or a
// command runs in a sandbox of its own, so the agent can do nothing to it but talk to it.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/stub"
	"github.com/ablate/ablate/internal/tree"
)

// A Fault is the failure of a service, which is never the agent's.
type Fault struct{ error }

func (f Fault) Unwrap() error { return f.error }

// A Provider starts services. It keeps each seeded database for the next start. The zero value is ready, and it is safe
// for concurrent use.
type Provider struct {
	mu       sync.Mutex
	scratch  *scratch.Dir
	clusters map[evidence.Layer]*cluster
}

// Close removes the databases that it keeps.
func (p *Provider) Close() error {
	if p.scratch == nil {
		return nil
	}
	return p.scratch.Close()
}

// A Site is where services are wanted, and the means to start them.
type Site struct {
	Main    sandbox.Env
	Inputs  evidence.Store
	Secrets *secret.Set
	Home    []evidence.Placed // what set-up has installed, for a command
	Open    func(context.Context, []evidence.Placed) (sandbox.Env, error)
}

// A running service takes the connections of any listener that it is given.
type running struct {
	evidence.Service
	serve    func(net.Listener)
	process  *process   // nil for a stub
	stub     *stub.Stub // or else nil
	database *database  // likewise
}

// kinds start a service. They are in the order of their starts, so that a command can use the others.
var kinds = []struct {
	name  string
	start func(ctx context.Context, p *Provider, set *Set, r *running) error
}{
	{experiment.PostgresService, startPostgres},
	{experiment.StubService, startStub},
	{experiment.CommandService, startCommand},
}

// A Set is a task's services, started. A nil Set has none.
type Set struct {
	site    Site
	list    []*running
	env     []string
	closers []func()
	sharing sync.Mutex
}

// Start starts the services, and waits until all are ready.
func (p *Provider) Start(ctx context.Context, site Site, services []evidence.Service) (_ *Set, err error) {
	set := &Set{site: site}
	for _, kind := range kinds {
		for _, s := range services {
			if s.Kind != kind.name {
				continue
			}
			r := &running{Service: s}
			if err := kind.start(ctx, p, set, r); err != nil {
				set.Close()
				return nil, cmp.Or(ctx.Err(), error(Fault{fmt.Errorf("the service %s did not start: %w", s.Name, err)}))
			}
			set.list = append(set.list, r)
		}
	}
	if len(set.list) < len(services) {
		err = Fault{errors.New("this version of ablate has no such kind of service")}
	} else {
		set.env, err = set.attach(ctx, site.Main, set.list)
	}
	if err != nil {
		set.Close()
		return nil, err
	}
	return set, nil
}

// attach puts some services on a sandbox's loopback, and returns the variables that say where.
func (s *Set) attach(ctx context.Context, env sandbox.Env, services []*running) (variables []string, _ error) {
	hasDatabase := false
	for _, r := range services {
		port := r.Port
		if !env.Capabilities().Isolated {
			port = 0
		}
		listener, err := env.Listen(ctx, port)
		if err != nil {
			return nil, err
		}
		s.closers = append(s.closers, func() { listener.Close() })
		r.serve(listener)
		port = listener.Addr().(*net.TCPAddr).Port
		url := fmt.Sprint("http://127.0.0.1:", port)
		if r.database != nil {
			if url = databaseURL(port); !hasDatabase {
				variables, hasDatabase = append(usualVariables(port), variables...), true
			}
		}
		name := strings.ToUpper(r.Name)
		variables = append(variables, name+"_URL="+url, fmt.Sprint(name, "_PORT=", port))
	}
	return variables, nil
}

// Share puts the services on another sandbox's loopback too, and returns its variables.
func (s *Set) Share(ctx context.Context, env sandbox.Env) ([]string, error) {
	if s == nil {
		return nil, nil
	}
	s.sharing.Lock()
	defer s.sharing.Unlock()
	return s.attach(ctx, env, s.list)
}

// Env returns the variables by which a program finds the services.
func (s *Set) Env() []string { return cmp.Or(s, &Set{}).env }

// Databases returns, by name, a function that runs SQL as each one's owner.
func (s *Set) Databases() map[string]func(context.Context, string) ([]map[string]any, error) {
	all := map[string]func(context.Context, string) ([]map[string]any, error){}
	for _, r := range s.list {
		if r.database != nil {
			all[r.Name] = r.database.query
		}
	}
	return all
}

// Stubs returns those, by name.
func (s *Set) Stubs() map[string]*stub.Stub {
	all := map[string]*stub.Stub{}
	for _, r := range s.list {
		if r.stub != nil {
			all[r.Name] = r.stub
		}
	}
	return all
}

// Err returns the fault of a service that has died, or nil.
func (s *Set) Err() error {
	for _, r := range cmp.Or(s, &Set{}).list {
		if err := r.process.died(); err != nil {
			return Fault{fmt.Errorf("the service %s died: %w", r.Name, err)}
		}
	}
	return nil
}

// Close ends the services, and with them all that they held.
func (s *Set) Close() {
	if s != nil {
		for _, end := range slices.Backward(s.closers) {
			end()
		}
		s.closers = nil
	}
}

func startStub(_ context.Context, _ *Provider, set *Set, r *running) error {
	rules, err := Rules(set.site.Inputs.Read(r.Files, set.site.Secrets))
	if err == nil {
		r.stub = stub.New(rules)
		r.serve, set.closers = r.stub.Serve, append(set.closers, func() { r.stub.Close() })
	}
	return err
}

// Rules reads a stub's from its layer, which has one file.
func Rules(files tree.Source) (*stub.Rules, error) {
	for e, err := range files {
		var text strings.Builder
		if err == nil {
			err = e.WriteTo(&text)
		}
		if err != nil {
			return nil, err
		}
		return stub.Parse(e.Path, []byte(text.String()))
	}
	return nil, errors.New("the stub has no rules")
}
