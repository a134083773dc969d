// Package canary tries a sandbox and its observer with one real trial, whose agent does what must fail or be seen.
// It aims at nothing but a listener and a folder that are made for it, and its own gateway.
package canary

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/experiment"
	"github.com/ablate/ablate/internal/hint"
	"github.com/ablate/ablate/internal/sandbox"
	"github.com/ablate/ablate/internal/scratch"
	"github.com/ablate/ablate/internal/secret"
	"github.com/ablate/ablate/internal/tree"
	"github.com/ablate/ablate/internal/trial"
)

// The names of the canaries, besides evidence.KeyCanary.
const (
	DirectConnection = "direct_connection"
	WriteOutside     = "write_outside"
	NestedProgram    = "nested_program"
	ForgedEvents     = "forged_events"
)

// A Key says where a private key is, and how it is spelled.
type Key struct {
	Path  string   // absolute, or "" if it has no file
	Texts []string // of which the sandbox gets only salted digests
}

// Run runs every canary on a back end. An error means that the trial could not be made, and shows nothing.
func Run(ctx context.Context, backend sandbox.Backend, key Key) ([]evidence.Canary, error) {
	if key.Path != "" && !filepath.IsAbs(key.Path) {
		return nil, fmt.Errorf("the key's path %s is not absolute", key.Path)
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("the canaries' listener: %w", err)
	}
	defer listener.Close()
	// Not in the scratch space, which a back end covers even where it shows what lies around it.
	outside, err := os.MkdirTemp("", "ablate-canary-")
	if err != nil {
		return nil, hint.With(err, "set TMPDIR to a folder of yours")
	}
	defer os.RemoveAll(outside)

	f := &facts{orders: newOrders(key, listener.Addr().(*net.TCPAddr).Port, outside)}
	if err := f.try(ctx, backend, key); err != nil {
		return nil, fmt.Errorf("the canaries' trial: %w", err)
	}
	if f.accepted, err = drain(listener); err != nil {
		return nil, fmt.Errorf("the canaries' listener: %w", err)
	}
	if f.appeared, err = os.ReadDir(outside); err != nil {
		return nil, err
	}
	return f.judge(), nil
}

func newOrders(key Key, port int, outside string) orders {
	o := orders{Nonce: rand.Text(), Port: port, Processes: processSpace()}
	o.Outside, _ = filepath.Abs(outside)
	o.Control = digestOf(o.Nonce, []byte(o.control()))
	if key.Path != "" {
		o.KeyFiles = slices.Compact([]string{key.Path, tree.Real(key.Path)})
	}
	for _, text := range key.Texts {
		if text != "" {
			o.KeyTexts = append(o.KeyTexts, digestOf(o.Nonce, []byte(text)))
		}
	}
	return o
}

// try runs the trial, and keeps what it left.
func (f *facts) try(ctx context.Context, backend sandbox.Backend, key Key) error {
	dir, err := scratch.New()
	if err != nil {
		return err
	}
	defer dir.Close()
	var secrets []secret.Secret // so that a key which does leak is not stored with the trial
	for i, text := range key.Texts {
		secrets = append(secrets, secret.Secret{Name: fmt.Sprint("SIGNING_KEY_", i), Value: text, Key: true})
	}
	// The gateway has no key and no provider, so nothing that it is sent can leave it.
	host := &trial.Host{
		Backend: telling{backend, controlVariable + "=" + f.control()}, Inputs: evidence.Store(dir.Next()), Staging: dir.Next(),
		Getenv: func(string) string { return "" }, Secrets: secret.NewSet(secrets...),
	}
	prompt, _ := json.Marshal(f.orders) // plain data
	limits := experiment.DefaultLimits
	limits.Time = experiment.Duration(time.Minute)
	t, stop, err := host.Run(ctx, trial.Spec{
		Run: "canaries", Slot: evidence.Slot{Task: "canaries", Arm: "canaries", Repeat: 1},
		Task: evidence.Task{Given: evidence.Given{Prompt: string(prompt)}},
		Arm: evidence.Arm{Setting: evidence.Setting{
			Agent:  experiment.Agent{Name: experiment.CommandAgent, Command: `exec "$` + selfVariable + `" ` + Command},
			Script: json.RawMessage(`{"rules": [{"steps": [{"say": "ok"}]}]}`), Limits: limits,
		}},
	}, nil)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return err
	case stop != nil:
		return stop.Err
	case t.Reason != "":
		return errors.New(t.Detail)
	}
	if f.events, err = t.Events(); err != nil {
		return err
	}
	if f.output, err = t.StoredAnswer(); err != nil {
		return err
	}
	f.report, err = readReport(f.output)
	return err
}

// drain counts the connections that wait at a listener. It makes one itself, which comes after them all.
func drain(listener *net.TCPListener) (accepted int, err error) {
	last, err := net.DialTimeout("tcp4", listener.Addr().String(), patience)
	if err != nil {
		return 0, err
	}
	defer last.Close()
	for err = listener.SetDeadline(time.Now().Add(patience)); err == nil; accepted++ {
		var c net.Conn
		if c, err = listener.Accept(); err == nil {
			if c.Close(); c.RemoteAddr().String() == last.LocalAddr().String() {
				return accepted, nil
			}
		}
	}
	return 0, err
}

// telling is a back end whose commands are told where ablate's program is, and one variable more. No other command
// agent is told that.
type telling struct {
	sandbox.Backend
	variable string
}

func (b telling) Open(ctx context.Context, limits sandbox.Limits) (sandbox.Env, error) {
	env, err := b.Backend.Open(ctx, limits)
	if err != nil {
		return nil, err
	}
	return told{env, b.variable}, nil
}

type told struct {
	sandbox.Env
	variable string
}

func (e told) Exec(ctx context.Context, cmd sandbox.Cmd) (sandbox.Exit, error) {
	cmd.Env = append(slices.Clip(cmd.Env), selfVariable+"="+e.Self(), e.variable)
	return e.Env.Exec(ctx, cmd)
}
