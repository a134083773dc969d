package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/ablate/ablate/internal/sandbox/notify"
)

// An Observer is told what the commands of a sandbox do.
type Observer struct {
	// Attempt is told of each program that is started and each connection, and of each change to a path for which
	// Writes, if set, is true.
	// The process waits for it, and if it returns false, waits to be killed.
	Attempt func(notify.Attempt) bool
	Writes  func(path string) bool
	// Read is told when one of Files, which are paths of the workspace, has been read. With no name,
	// some reads were lost. It must not call Peek.
	Read  func(name string)
	Files []string
}

// An Observation lasts as long as its sandbox.
type Observation interface {
	// Blind says why attempts, and perhaps reads, are not reported, or is nil.
	Blind() error
	// Peek returns the start of a file of the workspace as it is now, and reports false if there is none. The observer
	// is first told of any reads so far, and not of this one.
	Peek(name string, limit int64) ([]byte, bool)
}

// A peeker is the observation of a sandbox that reports nothing.
type peeker struct {
	workspace string // on the host
	why       error
}

func (p peeker) Blind() error { return p.why }

func (p peeker) Peek(name string, limit int64) ([]byte, bool) {
	root, err := os.OpenRoot(p.workspace)
	if err != nil {
		return nil, false
	}
	defer root.Close()
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a pipe
	if err != nil {
		return nil, false
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	data, err := io.ReadAll(io.LimitReader(f, limit))
	return data, err == nil
}

func (e *local) Observe(ctx context.Context, o Observer) Observation {
	p := peeker{workspace: e.onHost[Workspace]}
	if !e.caps.Isolated {
		p.why = errors.New("there is no sandbox")
		return p
	}
	return e.observe(ctx, o, p)
}
