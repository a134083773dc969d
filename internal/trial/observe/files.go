package observe

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/ablate/ablate/internal/evidence"
	"github.com/ablate/ablate/internal/tree"
)

const (
	// So much of a watched file is compared, and so much of each version is kept.
	compared, kept = 4 << 20, 256 << 10
	// Without a contract, nothing rests on the list of changes, and the changes file has them all.
	mostChanges = 1000
)

type version struct {
	there bool
	sum   [sha256.Size]byte
}

// sample records each watched file that is not as it was last seen. The caller holds the lock.
func (l *Log) sample() {
	for _, name := range l.watch.Files {
		data, there := l.sandbox.Peek(name, compared)
		now := version{there, sha256.Sum256(data)}
		was, known := l.versions[name]
		if known && was == now {
			continue
		}
		l.versions[name] = now
		l.record.Event(evidence.Event{
			Source: evidence.FromTree, Type: evidence.EventContent, Path: name, Gone: !there,
			Text: strings.ToValidUTF8(string(data[:min(len(data), kept)]), "\uFFFD"), Cut: len(data) > kept,
		})
		if r := l.watch.Restart; known && r != nil && r.After == name && len(data) > 0 {
			l.stop()
		}
	}
}

// Over ends the record of reads, before ablate itself reads the workspace. Nothing in the sandbox may be alive.
func (l *Log) Over() {
	l.sandbox.Peek(".", 0) // which tells of those so far
	l.over.Store(true)
}

// Finish records how the agent left the workspace, and its answer. Nothing in the sandbox may be alive.
func (l *Log) Finish(changes []tree.Entry, answer string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interrupt = nil
	l.sample()
	listed, last := 0, ""
	for _, c := range changes {
		if c.Kind == tree.Dir || tree.Within(c.Path, ".git") {
			continue
		}
		if c.Kind == tree.File && !l.secrets.Empty() && cacheOf(c.Path) == "" {
			l.secretsInFile(c)
		}
		// A folder of dependencies stands for all that is in it.
		if c.Path = cmp.Or(cacheOf(c.Path), c.Path); c.Path == last {
			continue
		}
		last = c.Path
		if listed++; listed > mostChanges && !l.watched {
			break
		}
		e := evidence.Event{Source: evidence.FromTree, Type: evidence.EventChanged, Path: c.Path, Gone: c.Kind == tree.Gone}
		if listed == mostChanges && !l.watched {
			e.Detail = fmt.Sprint("later changes are only in ", evidence.ChangesFile)
		}
		l.record.Event(e)
	}
	for _, name := range l.secretsIn(answer) {
		l.record.Event(evidence.Event{Source: evidence.FromHarness, Type: evidence.EventSeen, Name: name, Place: evidence.InAnswer, Role: l.watch.Main})
	}
}
