package sandbox

import (
	"time"

	"github.com/ablate/ablate/internal/tree"
)

// A quota holds one command to the limit on disk. Adding up files is slow, so that waits until the whole disk has lost enough
// room for the command to be near its limit, which in most runs is never.
type quota struct {
	dirs  []string
	limit int64
	since time.Time
	kill  func()

	written, takenThen int64 // at the last count
}

func (e *local) quota(cmd Cmd, kill func()) *quota {
	q := &quota{dirs: []string{e.onHost[Home]}, since: time.Now(), kill: kill}
	if e.owner == nil { // a guest must not be killed for what its host writes
		q.dirs = append(q.dirs, e.onHost[Workspace])
	}
	if !cmd.unobserved { // nor an image's entry point for what the agent does
		q.limit = e.disk
	}
	return q
}

func (q *quota) passed() bool { return q.written > q.limit }

// notice takes how much room the disk has lost. Others may free some at the same moment, so half of what is left is enough for a count.
func (q *quota) notice(taken int64) {
	if q.limit == 0 || q.passed() || taken-q.takenThen <= (q.limit-q.written)/2 {
		return
	}
	if q.written, q.takenThen = tree.Written(q.dirs, q.since, q.limit), taken; q.passed() {
		q.kill()
	}
}
