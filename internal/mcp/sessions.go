package mcp

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	maxSessions = 256
	backlog     = 64       // notifications that wait for one reader; later ones are dropped
	maxNote     = 64 << 10 // a longer one is dropped too, since they are kept
)

// A session is one of the agent's. All share the one session with the server.
type session struct {
	id        string
	notes     chan *jsonrpc.Request
	listeners atomic.Int32
	cancels   sync.Map // of its requests in hand, by their jsonrpc.ID
}

func (s *session) cancel(id jsonrpc.ID) {
	if cancel, ok := s.cancels.Load(id); ok {
		cancel.(context.CancelFunc)()
	}
}

type sessions struct {
	mu   sync.Mutex
	list []*session // the last used is last
}

func (ss *sessions) open() *session { return ss.get(rand.Text()) }

// get returns the session of an id, and makes it if need be: one that was dropped for room loses nothing but its
// backlog, and a client that sends no id is served too.
func (ss *sessions) get(id string) *session {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s := ss.take(id)
	if s == nil {
		s = &session{id: id, notes: make(chan *jsonrpc.Request, backlog)}
	}
	if len(ss.list) == maxSessions {
		ss.list = slices.Delete(ss.list, 0, 1)
	}
	ss.list = append(ss.list, s)
	return s
}

func (ss *sessions) end(id string) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.take(id)
}

func (ss *sessions) take(id string) *session {
	i := slices.IndexFunc(ss.list, func(s *session) bool { return s.id == id })
	if i < 0 {
		return nil
	}
	s := ss.list[i]
	ss.list = slices.Delete(ss.list, i, i+1)
	return s
}

func (ss *sessions) broadcast(note *jsonrpc.Request) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	for _, s := range ss.list {
		// Logs may fill half of a backlog, so that they never crowd out a change of tools.
		if len(note.Params) <= maxNote && (note.Method != "notifications/message" || len(s.notes) < backlog/2) {
			offer(s.notes, note)
		}
	}
}
