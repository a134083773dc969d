package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/ablate/ablate/internal/sandbox/notify"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
)

// As with a supervisor, any program that opens sandboxes can be their relay.
func init() {
	if len(os.Args) == 2 && os.Args[1] == relayName && os.Getpid() == 1 {
		if err := runRelay(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

// A relay is the end in the container.
type relay struct {
	session
	*link
	steward steward
	ready   chan struct{}
	kills   sync.Map // by the ID of an exec's stream

	mu          sync.Mutex
	observation Observation
	listener    *notify.Listener
	writes      bool
}

func runRelay() error {
	spareThreads()
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	r := &relay{ready: make(chan struct{})}
	if r.link, err = newLink(ours); err != nil {
		return err
	}
	go r.receive()
	go supervisor.Serve(int(theirs.Fd()))
	v2, v1 := &cgroup{events: "/sys/fs/cgroup/memory.events"}, &cgroup{events: "/sys/fs/cgroup/memory/memory.oom_control"}
	r.oomKills = func() int { return v2.oomKills() + v1.oomKills() }
	r.starved = func() bool { return v2.starved() || v1.starved() }
	if _, err := r.call(context.Background(), supervisor.Message{Op: supervisor.OpStart, Start: &supervisor.Start{Contained: true}}); err != nil {
		return err
	}
	r.session = newSession(struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout}, yamux.Server, r.handle)
	close(r.ready)
	<-r.CloseChan()
	return r.leave()
}

// leave ends all commands and hands back their files, also after a host that was killed.
func (r *relay) leave() error {
	return errors.Join(r.sweep(context.Background()), r.steward.takeBack())
}

// spareThreads makes some while it can. The relay is under the container's limit on processes, and Go dies when it is
// refused a thread. It never gives one back.
func spareThreads() {
	const count = 12
	var locked, done sync.WaitGroup
	locked.Add(count)
	for range count {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}

func (r *relay) handle(s *stream, request relayRequest) {
	<-r.ready
	ctx := context.Background()
	var a relayAnswer
	switch request.Op {
	case opHello:
		a.Number = relayVersion
	case opExec:
		a = r.run(s, request)
	case opKill:
		if kill, ok := r.kills.Load(request.ID); ok {
			kill.(context.CancelFunc)()
		}
	case opSweep:
		count, swept, err := r.steward.sweepMarked()
		if !swept {
			err = r.sweep(ctx)
		}
		a = answerOf(err)
		a.Number = count
	case opLend:
		a = answerOf(r.steward.lend(request))
	case opTakeBack:
		a = answerOf(r.steward.takeBack())
	case opOwn:
		a = answerOf(own(request.Name, request.Owners))
	case opCensus:
		a = census()
	case opSpare:
		a = answerOf(r.steward.spare())
	case opLay:
		_ = s.send(a) // then nothing follows
		a = answerOf(layOverRoot(s.Stream))
	case opFetch:
		a = fetch(request.Name, request.Limit)
	case opLeave:
		a = answerOf(r.leave())
	case opObserve:
		a = answerOf(r.watch(request))
	case opPeek:
		r.mu.Lock()
		o := r.observation
		r.mu.Unlock()
		a.Stdout, a.OK = o.Peek(request.Name, request.Limit)
	case opDial:
		conn, err := (&net.Dialer{Timeout: dialTimeout, KeepAlive: -1}).Dial("tcp4", fmt.Sprint("127.0.0.1:", request.Port))
		if a = answerOf(errors.Unwrap(err)); err == nil {
			_ = s.send(a) // then the splice ends at once
			splice(conn, s)
			return
		}
	case opListen:
		listener, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", request.Port))
		if a = answerOf(err); err == nil {
			a.Number = listener.Addr().(*net.TCPAddr).Port
			go r.accept(listener, a.Number)
			_ = s.send(a)
			_, _ = io.Copy(io.Discard, s)
			listener.Close()
			return
		}
	}
	_ = s.send(a) // the host has gone
}

func (r *relay) accept(listener net.Listener, port int) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(10 * time.Millisecond) // as when a command has used up the descriptors
			continue
		}
		go func() {
			if s, _, err := r.begin(relayRequest{Op: opAccepted, Port: port}); err == nil {
				splice(conn, s)
			} else {
				conn.Close()
			}
		}()
	}
}

// An output sends what a command prints.
type output struct {
	*stream
	isError bool
}

func (o output) Write(p []byte) (int, error) {
	if o.isError {
		return len(p), o.send(relayAnswer{Stderr: p})
	}
	return len(p), o.send(relayAnswer{Stdout: p})
}

func (r *relay) run(s *stream, request relayRequest) relayAnswer {
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	r.kills.Store(s.StreamID(), kill)
	defer r.kills.Delete(s.StreamID())
	_ = s.send(relayAnswer{}) // from now on it can be killed
	exec := r.exec
	r.mu.Lock()
	if listener, writes := r.listener, r.writes; listener != nil && !request.Unobserved {
		exec = func(ctx context.Context, cmd Cmd) (Exit, error) { return r.enter(ctx, cmd, listener, writes) }
	}
	r.mu.Unlock()
	exit, err := exec(ctx, Cmd{
		Args: request.Args, Env: request.Env, Dir: request.Dir, Stdin: s.Stream, Stdout: output{s, false}, Stderr: output{s, !request.Merged},
		user: request.User,
	})
	a := answerOf(err)
	a.Exit, a.Ended = exit, true
	return a
}

func (r *relay) watch(request relayRequest) error {
	o := Observer{
		Files: request.Args,
		Read:  func(name string) { _, _ = r.session.ask(relayRequest{Op: opRead, Name: name}) }, // the host has gone
		Attempt: func(attempt notify.Attempt) bool {
			a, _ := r.session.ask(relayRequest{Op: opAttempt, Attempt: attempt})
			return a.OK
		},
	}
	if request.Writes {
		o.Writes = func(string) bool { return true } // the host chooses
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observation, r.listener = r.listenFor(o, &peeker{workspace: request.Dir})
	r.writes = request.Writes
	return r.observation.Blind()
}
