package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/ablate/ablate/internal/sandbox/notify"
)

// A remote is the host's end of a relay.
type remote struct {
	session
	workspace string // as the relay sees it
	listeners sync.Map
	observer  atomic.Pointer[Observer]
	telling   sync.RWMutex // held while the observer is told, so that close can wait for that
	closed    bool
}

func newRemote(ctx context.Context, conn io.ReadWriteCloser, workspace string) (*remote, error) {
	r := &remote{workspace: workspace}
	r.session = newSession(conn, yamux.Client, r.handle)
	limited, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	defer context.AfterFunc(limited, func() { r.Close() })()
	a, err := r.ask(relayRequest{Op: opHello})
	if err == nil && a.Number != relayVersion {
		err = errors.New("the Linux build of ablate is of another version")
	}
	if err != nil {
		r.Close()
		return nil, errors.Join(ctx.Err(), err)
	}
	return r, nil
}

func (r *remote) handle(s *stream, request relayRequest) {
	if request.Op == opAccepted {
		if l, ok := r.listeners.Load(request.Port); ok {
			l.(*remoteListener).take(s)
		}
		return
	}
	r.telling.RLock()
	defer r.telling.RUnlock()
	o, a := r.observer.Load(), request.Attempt
	switch {
	case o == nil || r.closed:
	case request.Op == opRead:
		o.Read(request.Name)
		_ = s.send(relayAnswer{}) // the relay has gone
	case request.Op == opAttempt:
		_ = s.send(relayAnswer{OK: a.Kind == notify.Write && (o.Writes == nil || !o.Writes(a.Path)) || o.Attempt(a)})
	}
}

func (r *remote) exec(ctx context.Context, cmd Cmd) (Exit, error) {
	s, _, err := r.begin(relayRequest{Op: opExec, Args: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, Merged: cmd.Stdout == cmd.Stderr, User: cmd.user, Unobserved: cmd.unobserved})
	if err != nil {
		return Exit{}, err
	}
	defer context.AfterFunc(ctx, func() { _, _ = r.ask(relayRequest{Op: opKill, ID: s.StreamID()}) })() // it may have ended
	defer s.Close()
	go func() {
		if cmd.Stdin != nil {
			_, _ = io.Copy(s.Stream, cmd.Stdin) // a command need not read its input
		}
		s.Close()
	}()
	var failure error
	write := func(w io.Writer, data []byte) {
		if w != nil && len(data) > 0 && failure == nil {
			_, failure = w.Write(data)
		}
	}
	for {
		a, err := s.answer()
		if err != nil || a.Ended {
			return a.Exit, errors.Join(err, failure)
		}
		write(cmd.Stdout, a.Stdout)
		write(cmd.Stderr, a.Stderr)
	}
}

func (r *remote) sweep(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := r.ask(relayRequest{Op: opSweep})
	return err
}

// connection gives a stream a socket, with all that callers expect of one: deadlines, and closing one way or both.
func connection(s *stream) (_ net.Conn, pump func(), _ error) {
	a, b, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	ours, err := unixConn(a)
	if err != nil {
		return nil, nil, errors.Join(err, b.Close())
	}
	theirs, err := unixConn(b)
	if err != nil {
		return nil, nil, errors.Join(err, ours.Close())
	}
	return theirs, func() { splice(ours, s) }, nil
}

func (r *remote) dial(ctx context.Context, port int) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s, _, err := r.begin(relayRequest{Op: opDial, Port: port})
	if err != nil {
		return nil, err
	}
	conn, pump, err := connection(s)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	go pump()
	return conn, nil
}

func (r *remote) listen(ctx context.Context, port int) (net.Listener, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s, a, err := r.begin(relayRequest{Op: opListen, Port: port})
	if err != nil {
		return nil, err
	}
	l := &remoteListener{port: a.Number, conns: make(chan net.Conn), done: make(chan struct{})}
	l.end = sync.OnceFunc(func() {
		r.listeners.CompareAndDelete(l.port, l)
		close(l.done)
		s.Close()
		_, _ = io.Copy(io.Discard, s) // until the port is free
	})
	r.listeners.Store(l.port, l)
	return l, nil
}

type remoteListener struct {
	port  int
	conns chan net.Conn
	done  chan struct{}
	end   func()
}

func (l *remoteListener) take(s *stream) {
	conn, pump, err := connection(s)
	if err != nil {
		return
	}
	select {
	case l.conns <- conn:
	case <-l.done:
		conn.Close()
	}
	_ = s.send(relayAnswer{}) // then the pump ends at once
	pump()
}

func (l *remoteListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func (l *remoteListener) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: l.port}
}

func (l *remoteListener) Close() error {
	l.end()
	return nil
}

// A remoteObservation peeks through the relay, which alone can tell that read from a command's.
type remoteObservation struct {
	*remote
	why error
}

func (o remoteObservation) Blind() error { return o.why }

func (o remoteObservation) Peek(name string, limit int64) ([]byte, bool) {
	a, _ := o.ask(relayRequest{Op: opPeek, Name: name, Limit: limit}) // then it is not OK
	return a.Stdout, a.OK
}

func (r *remote) observe(_ context.Context, o Observer, _ peeker) Observation {
	r.observer.Store(&o)
	_, err := r.ask(relayRequest{Op: opObserve, Args: o.Files, Writes: o.Writes != nil, Dir: r.workspace})
	return remoteObservation{r, err}
}

func (r *remote) close() {
	r.Close()
	r.telling.Lock()
	defer r.telling.Unlock()
	r.closed = true
}
