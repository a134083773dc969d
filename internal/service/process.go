package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/ablate/ablate/internal/capped"
	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox"
)

// A process is a server in a sandbox of its own.
type process struct {
	env  sandbox.Env
	port int
	log  *capped.Buffer

	ended chan struct{}
	why   error // set by then
}

// open gives a service its sandbox, which the set will close.
func (s *Set) open(ctx context.Context, r *running, layers []evidence.Placed) (*process, error) {
	env, err := s.site.Open(ctx, layers)
	if err != nil {
		return nil, err
	}
	p := &process{env: env, log: capped.NewBuffer(0, 1<<10, s.site.Secrets), ended: make(chan struct{})}
	r.process, r.serve, s.closers = p, p.relay, append(s.closers, func() { env.Close() })
	p.port, err = sandbox.Port(ctx, env, r.Port)
	return p, err
}

// launch starts the server, and waits until the probe finds nothing wrong.
func (p *process) launch(ctx context.Context, line string, variables []string, timeout experiment.Duration, probe func(context.Context) error) error {
	lasting := context.WithoutCancel(ctx)
	go func() {
		defer close(p.ended)
		exit, err := p.env.Exec(lasting, sandbox.Cmd{Args: sandbox.Shell(line), Env: variables, Stdout: p.log, Stderr: p.log})
		p.why = cmp.Or(err, errors.New(strings.TrimSpace(fmt.Sprintf("exit status %d\n%s", exit.Code, p.log.Text()))))
	}()
	timeout = cmp.Or(timeout, experiment.DefaultStartTimeout)
	ctx, cancel := context.WithTimeout(ctx, time.Duration(timeout))
	defer cancel()
	for began := time.Now(); ; {
		err := probe(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.ended:
			return hint.With(p.why, "a service stays in the foreground for as long as it is wanted")
		case <-ctx.Done():
			_ = p.env.Sweep(lasting) // so that its log is whole
			<-p.ended
			return hint.With(fmt.Errorf("it was not ready after %s: %w\n%s", timeout, err, strings.TrimSpace(p.log.Text())),
				"it must listen on 127.0.0.1 at $PORT; if it is only slow, raise its start_timeout")
		case <-time.After(min(3*time.Millisecond+time.Since(began)/20, 200*time.Millisecond)):
		}
	}
}

// died says how the server ended, if it has. The process may be nil.
func (p *process) died() error {
	if p == nil {
		return nil
	}
	select {
	case <-p.ended:
		return p.why
	default:
		return nil
	}
}

func (p *process) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return p.env.Dial(ctx, p.port)
}

// mostRelayed keeps a flood of connections from using up this program's own descriptors. Later ones wait.
const mostRelayed = 256

// relay joins each connection of a listener to the server. They end with the sandbox at either side.
func (p *process) relay(listener net.Listener) {
	room := make(chan struct{}, mostRelayed)
	go func() {
		for {
			select {
			case room <- struct{}{}:
			case <-p.ended:
				return
			}
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer func() { <-room }()
				defer client.Close()
				if server, err := p.dial(context.Background(), "", ""); err == nil {
					defer server.Close()
					go func() {
						_, _ = io.Copy(server, client) // either side may go at any time
						if half, ok := server.(interface{ CloseWrite() error }); ok {
							_ = half.CloseWrite()
						}
					}()
					_, _ = io.Copy(client, server)
				}
			}()
		}
	}()
}
