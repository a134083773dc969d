//go:build !linux

package supervisor

import (
	"errors"
	"syscall"
)

func (s *server) confine([]int) error {
	if s.start.Root != "" {
		return errors.New("namespaces need Linux")
	}
	return nil
}

func (s *server) limited(spawn func() error) error { return spawn() }

// killAll misses a process that has left its group: nothing here can find it.
func (s *server) killAll() {
	for _, group := range s.groups {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
}

func (s *server) observe(m Message) { s.answer(m.ID, errors.ErrUnsupported) }
