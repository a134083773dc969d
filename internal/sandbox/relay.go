package sandbox

import (
	"encoding/gob"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/ablate/ablate/internal/sandbox/engine"
	"github.com/ablate/ablate/internal/sandbox/notify"
	"github.com/ablate/ablate/internal/sandbox/supervisor"
)

// A container shares no socket and no descriptor with the host. Its first process is a relay, which is a supervisor
// that is asked over standard input and output. Each request has a stream of its own there, and either end may open one.

// relayName is the argument under which a program becomes a relay.
const relayName = "ablate-relay"

// relayVersion changes with what the two ends say to each other, since on a Mac they are two builds.
const relayVersion = 3

type relayOp int

const (
	// The host asks for these.
	opHello   relayOp = iota
	opExec            // after the first answer, the command's input follows one way, and answers with its output the other
	opKill            // the exec on the stream ID
	opListen          // until the stream ends
	opDial            // after the answer, the stream is the connection
	opSweep           //
	opObserve         //
	opPeek            //

	// A Machine asks for these too.
	opLend
	opTakeBack
	opOwn
	opCensus
	opSpare
	opLay // after the first answer, a tar file follows
	opFetch
	opLeave

	// The relay tells of these.
	opAccepted // after the answer, the stream is the connection
	opAttempt
	opRead
)

type relayRequest struct {
	Op      relayOp
	ID      uint32
	Port    int
	Name    string
	Limit   int64
	Attempt notify.Attempt
	Owners  []engine.Owner // below the folder Name
	// Of an exec, or the files to observe.
	Args, Env      []string
	Dir            string
	Merged, Writes bool
	Unobserved     bool
	User, Keeper   *supervisor.User
}

type relayAnswer struct {
	Err            string
	OK, Ended      bool
	Number         int
	Stdout, Stderr []byte
	Exit           Exit
}

type relayError string

func (e relayError) Error() string { return string(e) }

// Unable reports whether an error is a working container's answer that it cannot do something, as when a program is gone.
func Unable(err error) bool {
	_, answered := errors.AsType[relayError](err)
	return answered
}

func answerOf(err error) relayAnswer {
	if err == nil {
		return relayAnswer{OK: true}
	}
	return relayAnswer{Err: err.Error()}
}

// A stream carries one request.
type stream struct {
	*yamux.Stream
	sending sync.Mutex
	out     *gob.Encoder
	in      *gob.Decoder
}

func newStream(s *yamux.Stream) *stream {
	st := &stream{Stream: s, out: gob.NewEncoder(s)}
	st.in = gob.NewDecoder(st)
	return st
}

// ReadByte keeps a decoder from reading ahead, into what follows its last value.
func (s *stream) ReadByte() (byte, error) {
	var b [1]byte
	_, err := io.ReadFull(s, b[:])
	return b[0], err
}

func (s *stream) send(v any) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.out.Encode(v)
}

func (s *stream) answer() (a relayAnswer, _ error) {
	if err := s.in.Decode(&a); err != nil {
		return a, errSupervisorGone
	}
	if a.Err != "" {
		return a, relayError(a.Err)
	}
	return a, nil
}

// A session is either end.
type session struct{ *yamux.Session }

func newSession(conn io.ReadWriteCloser, open func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), handle func(*stream, relayRequest)) session {
	config := yamux.DefaultConfig()
	// An end that is starved or asleep is not dead. One that is dead closes the connection.
	config.EnableKeepAlive, config.ConnectionWriteTimeout, config.StreamOpenTimeout, config.StreamCloseTimeout = false, 1000*time.Hour, 0, 0
	config.LogOutput = io.Discard
	s, _ := open(conn, config) // the configuration is valid
	go func() {
		for raw, err := s.AcceptStream(); err == nil; raw, err = s.AcceptStream() {
			go func() {
				defer raw.Close()
				var request relayRequest
				if st := newStream(raw); st.in.Decode(&request) == nil {
					handle(st, request)
				}
			}()
		}
	}()
	return session{s}
}

// begin makes a request, and returns its stream with the first answer.
func (s session) begin(request relayRequest) (*stream, relayAnswer, error) {
	raw, err := s.OpenStream()
	if err != nil {
		return nil, relayAnswer{}, errSupervisorGone
	}
	st := newStream(raw)
	_ = st.send(request) // then no answer comes
	a, err := st.answer()
	if err != nil {
		st.Close()
	}
	return st, a, err
}

func (s session) ask(request relayRequest) (relayAnswer, error) {
	st, a, err := s.begin(request)
	if err == nil {
		st.Close()
	}
	return a, err
}

// splice joins a connection to a stream, until both ways have ended. To close a stream ends only one.
func splice(conn net.Conn, s *stream) {
	defer conn.Close()
	var sent sync.WaitGroup
	sent.Go(func() {
		_, _ = io.Copy(s.Stream, conn)
		s.Close()
	})
	if _, err := io.Copy(conn, s.Stream); err != nil {
		conn.Close()
		_, _ = io.Copy(io.Discard, s.Stream)
	}
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // it may be closed
	}
	sent.Wait()
}
